"""What a saved model holds by default, and how little that moves its predictions."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bedside
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.models.portable.baseline import estimate_baselines
from bedside.models.portable.grid import on_grid
from tests.models.test_intervals import model_of


def followed(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    x, entry = rng.normal(size=rows), rng.uniform(5000, 6000, rows)
    times = np.column_stack(
        [rng.uniform(200, 2000, rows), *rng.exponential([900 * np.exp(-0.6 * x), 2000 + 0 * x])]
    )
    table = pd.DataFrame({"x": x, "time": times.min(axis=1), "status": times.argmin(axis=1), "entry": entry})
    return table.assign(
        exit=entry + table.time, ward=rng.choice(["a", "b"], rows), noise=rng.normal(731, 9, rows)
    )


@pytest.mark.parametrize("seed", [7, 9, 16])
def test_rounding_error_does_not_move_a_grid(seed):
    table = followed(300, seed)
    outcome = Outcome(Kind.SURVIVAL, np.ceil(table.time.values), np.ones(300), (table.status.values == 1) * 1)
    (exact,) = estimate_baselines(outcome, eta := 3 * table.x.values, None, "efron")
    alike = (exact.updated(hazard=tuple(np.array(exact.hazard) * (1 + k * 1e-14))) for k in range(6))
    assert len({on_grid(each, outcome, eta, np.arange(300), [365], 5).times for each in alike}) == 1


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(5, 300), st.sampled_from([None, 1, 30]), st.booleans())
def test_a_grid_is_exact_at_its_times_and_singles_out_no_event(seed, rows, unit, delayed):
    table = followed(rows, seed)[["x", "status", "entry", "time"]]
    time, entry = (np.ceil(each / unit) if unit else each for each in (table.time.values, table.entry.values))
    exits, horizons = time + entry * delayed, [] if delayed else [365 / (unit or 1)]
    span, died = np.column_stack([entry, exits]) if delayed else None, table.status.values == 1
    outcome = Outcome(Kind.SURVIVAL, time, np.ones(rows), died.astype(int), span=span)
    (exact,) = estimate_baselines(outcome, table.x.values, None, "efron")
    grid = on_grid(exact, outcome, table.x.values, np.arange(rows), horizons, 5)

    times, events = np.array(grid.times), exits[died]
    assert grid.hazard == pytest.approx(exact.at(times) - exact.at(grid.start))
    assert all(horizon in times for horizon in horizons if horizon <= exact.follow_up)
    for stored in set(times) - {grid.start, *horizons}:
        assert np.sum(exits >= stored) >= 5
        assert stored not in events or np.sum(exits == stored) >= 5
    given_ = {grid.start, *horizons, times[-1], *times[times > 0][-2:-1] * (times[-1] in horizons)}
    for start, end in pairwise([grid.start, *times]):
        assert np.sum((events > start) & (events <= end)) != 1 or {start, end} <= given_


@pytest.mark.parametrize(
    ("formula", "options", "tolerance"),
    [
        ("Surv(time, status > 0) ~ x + strata(ward)", {}, 1e-12),
        ("Surv(time, status > 0) ~ x", {"follow_up": 200}, 1e-12),
        ("Surv(time, status == 1) ~ x", {"competing": "fine-gray"}, 1e-12),
        ("Surv(time, status == 1) ~ x", {}, 0.001),
    ],
)
def test_risks_at_the_fitted_horizons_hardly_move(formula, options, tolerance):
    table = followed()
    exact, saved = (model_of(table, formula, horizon=[365, 730.5], min_cell=m, **options) for m in (1, 5))
    assert exact.main.baselines[0].between == "step" and saved.main.baselines[0].between == "linear"
    for horizon in (365, 730.5):
        risks = [model.predict(table, horizon).prediction.to_numpy() for model in (exact, saved)]
        assert risks[1] == pytest.approx(risks[0], abs=tolerance)


def test_a_patients_repeated_rows_do_not_make_their_time_a_shared_one():
    table = followed(60).rename_axis("patient_id").reset_index()
    (baseline,) = model_of(table.loc[table.index.repeat(6)], "Surv(time, status > 0) ~ x").main.baselines
    assert not np.isin(baseline.times, table.time).any()


def test_matched_pairs_keep_their_coefficient_and_lose_their_names():
    table = followed(120).sort_values("x").assign(x=lambda t: t.x + np.arange(120) % 2)
    table["pair"] = [f"twins {k // 2}" for k in range(120)]
    formula = "Surv(time, status > 0) ~ x + strata(pair)"
    exact, saved = (model_of(table, formula, min_cell=m, cluster="none", as_is="pair") for m in (1, 5))
    assert saved.coefficients == exact.coefficients and len(exact.main.baselines) == 60
    assert "twins" not in saved.to_json() and saved.predict(table).upper.notna().all()


def test_a_small_combination_of_strata_has_no_baseline():
    table = followed().assign(sex=lambda t: np.where((t.ward == "a") & (t.index % 2 == 0), "f", "m"))
    table.loc[0, ["ward", "sex"]] = "b", "f"
    predicted = model_of(table, "Surv(time, status > 0) ~ x + strata(ward, sex)", horizon=100).predict(table)
    assert "no baseline" in predicted.note[0] and predicted.upper[1:].notna().all()


@pytest.mark.parametrize("penalty", ["lasso", "smooth"])
def test_a_dropped_predictor_leaves_only_its_coefficient_of_zero(penalty):
    table = followed().assign(y=lambda t: t.x + np.random.default_rng(1).normal(0, 0.3, 400))
    rule = {"rule": "1se"} if penalty == "lasso" else {}
    exact, saved = (
        model_of(table, "y ~ x + noise", penalty, family="gaussian", min_cell=m, **rule) for m in (1, 5)
    )
    assert saved.coefficients["noise"] == 0 and "noise" in exact.design.numbers
    (predictor,) = json.loads(saved.to_json())["linear_predictors"]
    assert "noise" not in json.dumps(predictor | {"coefficients": None})


def test_a_recalibrated_baseline_holds_none_of_the_new_patients_times():
    model, new = model_of(followed(), "Surv(time, status == 1) ~ x", horizon=365), followed(seed=1)
    exact, saved = (
        bedside.validate(new, model=model, recalibrate="intercept", min_cell=m).model for m in (1, 5)
    )
    assert np.isin(exact.main.baselines[0].times, new.time).all()
    assert not any(np.isin(part.baselines[0].times, new.time).any() for part in saved.linear_predictors)
    assert saved.predict(new).prediction.values == pytest.approx(exact.predict(new).prediction, abs=0.002)


@pytest.mark.parametrize("options", [{}, {"follow_up": 1}])
def test_yearly_visits_and_events_at_time_zero_give_aalen_and_johansens_incidence(options):
    table = followed().assign(time=lambda t: t.time // 365)
    table = pd.concat([table.assign(x=0), table.assign(x=1)])  # so that x has no effect
    free, incidence = 1.0, 0.0
    for year in range(3):
        shares = table.status[table.time == year].value_counts() / (table.time >= year).sum()
        free, incidence = free * (1 - shares[1] - shares[2]), incidence + free * shares[1]
    for least in (1, 5):
        model = model_of(
            table, "Surv(time, status == 1) ~ x", horizon=2, ties="breslow", min_cell=least, **options
        )
        assert model.predict(table[:1]).prediction[0] == pytest.approx(incidence)
