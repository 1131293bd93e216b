"""Survival models with no options given, against a known truth; and what a status must say plainly."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV

import bedside
from bedside.core.option_names import on_command_line
from bedside.design.build_cohort import build_cohort
from bedside.families.predictions import Eta
from bedside.models.survival.fading import time_of_change

QUICK = {"validation": "none", "bootstrap": 0, "jobs": 1}


def elderly(seed, n, lost=0.04):
    """Constant hazards, so the incidence has a closed form. Death grows far faster with age."""
    rng = np.random.default_rng(seed)
    age, marker = rng.uniform(45, 90, n).round(), rng.normal(size=n).round(2)
    own, other = 0.03 * np.exp(0.01 * (age - 70) + 0.5 * marker), 0.06 * np.exp(0.08 * (age - 70))
    times = rng.exponential(1 / np.array([np.full(n, lost), own, other]))
    left = -np.expm1(-10 * (own + other)) / (own + other)
    table = pd.DataFrame(
        {"t": times.min(axis=0), "status": times.argmin(axis=0), "age": age, "marker": marker}
    )
    return table, own * left, other * left


def surgery(seed, n):
    """It triples the hazard in the first year, and cuts it afterwards."""
    rng = np.random.default_rng(seed)
    operated, age = rng.integers(2, size=n), rng.normal(65, 8, n).round()
    early, late = np.where(operated, 0.33, 0.11), np.where(operated, 0.05, 0.11)
    spent = rng.exponential(size=n) / np.exp(0.03 * (age - 65))
    time, end = np.where(spent < early, spent / early, 1 + (spent - early) / late), rng.uniform(4, 14, n)
    return pd.DataFrame(
        {"t": np.minimum(time, end), "died": (time < end) * 1, "surgery": operated, "age": age}
    )


def test_the_mean_risk_is_true_in_each_third_of_age():
    table, event, other = elderly(0, 40_000)
    predicted = bedside.develop(table, "Surv(t, status == 1) ~ .", horizon=10, **QUICK).model.predict(table)
    gaps = (
        (predicted[["prediction", "competing"]] - np.c_[event, other]).groupby(pd.qcut(table.age, 3)).mean()
    )
    assert gaps.abs().max(axis=None) < 0.01


@pytest.mark.parametrize("penalty", [None, "lasso"])
def test_effects_that_cross_are_fitted_to_the_horizon_and_still_predict_later(penalty):
    study = bedside.develop(surgery(0, 12_000), "Surv(t, died) ~ .", horizon=1, penalty=penalty, **QUICK)
    both = pd.DataFrame({"surgery": [1, 0], "age": 65})
    assert_allclose(study.model.predict(both).prediction, -np.expm1([-0.33, -0.11]), atol=0.015)
    assert_allclose(study.model.predict(both, 8).prediction, -np.expm1([-0.68, -0.88]), atol=0.025)
    assert list(study.coefficients.part.unique()) == ["event", "later event"]


@pytest.mark.parametrize("horizons", [(1, 5), (5, 1), (0.5, 1, 8)])
def test_a_later_horizon_does_not_hide_an_earlier_change(horizons):
    model = bedside.develop(surgery(0, 12_000), "Surv(t, died) ~ .", horizon=horizons, **QUICK).model
    both = pd.DataFrame({"surgery": [1, 0], "age": 65})
    assert model.cut == 1
    assert_allclose(model.predict(both, 1).prediction, -np.expm1([-0.33, -0.11]), atol=0.015)
    assert_allclose(model.predict(both, 5).prediction, -np.expm1([-0.53, -0.55]), atol=0.025)


def visits(seed, n):
    """Events are found at a visit every five years, and nobody is lost before the third."""
    table, event, _ = elderly(seed, n, lost=1e-9)
    found = np.ceil(table.t / 5) * 5
    return table.assign(t=found.clip(upper=15), status=table.status * (found <= 15)), event


@pytest.mark.parametrize("competing", ["cause-specific", "fine-gray"])
def test_coarse_times_give_the_true_mean_risk_also_after_recalibration(competing):
    table, truth = visits(0, 8000)
    formula, options = "Surv(t, status == 1) ~ age + marker", QUICK | {"horizon": 10, "competing": competing}
    fine = bedside.develop(elderly(1, 1000)[0], formula, **options).model
    for model in (
        bedside.develop(table, formula, **options).model,
        bedside.validate(table, model=fine, recalibrate="intercept").model,
    ):
        assert model.predict(table).prediction.mean() == pytest.approx(truth.mean(), abs=0.01)


def test_a_saved_model_is_true_with_coarse_delayed_entry():
    table, truth = visits(0, 8000)
    table = table.assign(entry=np.arange(8000) % 6 * 5 + 50).eval("exit = entry + t")
    model = bedside.develop(table, "Surv(entry, exit, status == 1) ~ age + marker", horizon=10, **QUICK).model
    assert model.predict(table).prediction.mean() == pytest.approx(truth.mean(), abs=0.01)


@pytest.mark.parametrize(("competing", "digits"), [(0, 6), (0, 1), (0.1, 6)])
def test_whole_years_from_an_exact_age_give_the_true_risk_also_after_recalibration(competing, digits):
    rng, n = np.random.default_rng(0), 6000
    entry, x = rng.uniform(50, 80, n).round(digits), rng.integers(2, size=n)
    rate = 0.15 * (1 + x)
    time = rng.exponential(1 / (rate + competing))
    status = np.where(rng.random(n) < rate / (rate + competing), 1, 2) * (time <= 6)
    table = pd.DataFrame(
        {"entry": entry, "exit": entry + np.ceil(time).clip(max=6), "status": status, "x": x}
    )
    model = bedside.develop(table, "Surv(entry, exit, status == 1) ~ x", horizon=3, **QUICK).model
    for each in (model, bedside.validate(table, model=model, recalibrate="intercept").model):
        observed = np.mean((status == 1) & (time <= 3))
        assert observed / each.predict(table).prediction.mean() == pytest.approx(1, abs=0.015)


def whole_years(rate, entry):
    time = np.random.default_rng(1).exponential(1 / rate, len(entry))
    table = pd.DataFrame({"entry": entry, "exit": entry + np.ceil(time).clip(max=6), "died": (time <= 6) * 1})
    return table.assign(x=np.arange(len(entry)) % 2), time


def test_whole_years_give_the_true_risk_of_a_rare_event_too():
    table, time = whole_years(0.025, np.random.default_rng(0).uniform(50, 80, 20_000).round(2))
    model = bedside.develop(table, "Surv(entry, exit, died) ~ x", horizon=3, **QUICK).model
    assert np.mean(time <= 3) / model.predict(table).prediction.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("blemish", ["single precision", "censoring between visits"])
def test_whole_years_are_seen_through_a_blemish(blemish):
    rng = np.random.default_rng(0)
    table, time = whole_years(0.15, rng.uniform(50, 80, 10_000))
    if blemish == "single precision":
        table = table.astype({"entry": "float32", "exit": "float32"})
    else:
        leaves = table.entry + np.where(rng.random(len(time)) < 0.03, rng.integers(1, 60, len(time)) / 10, 6)
        table = table.assign(died=table.died * (table.exit <= leaves), exit=table.exit.clip(upper=leaves))
    model = bedside.develop(table, "Surv(entry, exit, died) ~ x", horizon=3, **QUICK).model
    assert np.mean(time <= 3) / model.predict(table).prediction.mean() == pytest.approx(1, abs=0.015)


def test_an_exit_a_rounding_error_after_the_cut_is_fitted():
    table, _ = whole_years(0.2, np.random.default_rng(0).uniform(50, 80, 300).round(2))
    table.loc[0, ["entry", "exit", "died"]] = 60.001, 63.0010005, 0
    options = QUICK | {"penalty": "ridge", "folds": 3, "horizon": 3, "follow_up": 3}
    study = bedside.develop(table, "Surv(entry, exit, died) ~ x", **options)
    assert len(study.model.linear_predictors) == 2


def test_each_family_has_the_ties_that_suit_it_and_no_penalty_keeps_those_of_r():
    table, formula = visits(0, 500)[0], "Surv(t, status == 1) ~ age + marker"
    study = bedside.compare(table, formula, ["cox:ridge", "finegray:ridge"], horizon=10, **QUICK)
    assert [model.main.ties for model in study.models.values()] == ["breslow", "efron"]
    plain = bedside.develop(table, formula, horizon=10, penalty="none", **QUICK)
    assert plain.model.main.ties == "efron" and 'ties="breslow"' in str(plain)


def test_without_a_penalty_all_follow_up_is_used_unless_told():
    table, options = surgery(0, 2000), QUICK | {"horizon": 1, "penalty": "none"}
    whole = bedside.develop(table, "Surv(t, died) ~ .", **options)
    assert (
        whole.model.cut is None and not whole.tables["checks"].set_index("check").ok["proportional hazards"]
    )
    cut = bedside.develop(table, "Surv(t, died) ~ .", follow_up=1, **options)
    by_hand = table.assign(t=table.t.clip(upper=1), died=table.died * (table.t <= 1))
    assert_allclose(cut.model.coef, bedside.develop(by_hand, "Surv(t, died) ~ .", **options).model.coef)


def test_constant_effects_are_seldom_cut():
    def is_cut(seed):
        cohort = build_cohort(elderly(seed, 400)[0], "Surv(t, status == 2) ~ .")
        eta, zeros = 0.08 * cohort.columns.number("age"), np.zeros(400, np.int64)
        return time_of_change(cohort, Eta("cox", eta, zeros * 0.0, zeros), [1, 2, 4], 4) is not None

    assert 0 < np.mean([is_cut(seed) for seed in range(100)]) <= 0.13


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.integers(0, 1000), st.sampled_from(["smooth", "mcp", "none"]), st.booleans(), st.sampled_from([1, 5])
)
def test_chances_are_possible_and_grow_with_time(seed, penalty, is_delayed, min_cell):
    table = elderly(seed, 250)[0].assign(entry=np.arange(250) % 4, ward=np.arange(250) % 2)
    formula = f"Surv({'entry, exit' if is_delayed else 't'}, status == 1) ~ age + marker + strata(ward)"
    table["exit"] = table.entry + table.t
    options = QUICK | {"penalty": penalty, "follow_up": 3, "horizon": 6, "min_cell": min_cell}
    model = bedside.develop(table, formula, **options).model
    chances = np.array([model.predict(table, h)[["prediction", "competing"]] for h in (0, 1, 3, 3.5, 8)])
    assert not chances[0].any() and (np.diff(chances, axis=0) >= -1e-12).all()
    assert (chances.sum(axis=2) <= 1 + 1e-12).all()


def test_delayed_entry_gives_the_risk_from_each_patients_own_entry():
    rng, n = np.random.default_rng(0), 20_000
    entry, x = rng.uniform(50, 80, n), rng.integers(2, size=n)
    rate = 0.02 * np.exp(0.7 * x)  # Gompertz's law, at age 65
    death = 65 + 10 * np.log(np.exp((entry - 65) / 10) + rng.exponential(size=n) / (10 * rate))
    table = pd.DataFrame(
        {"entry": entry, "exit": np.minimum(death, entry + 12), "died": death < entry + 12, "x": x}
    )
    study = bedside.develop(table, "Surv(entry, exit, died) ~ x", horizon=5, **QUICK)
    new = pd.DataFrame({"entry": [55, 75, 90, np.nan], "x": 1})
    truth = -np.expm1(-0.2 * np.exp(0.7) * np.exp([-1, 1]) * np.expm1(0.5))
    assert_allclose(study.model.predict(new).prediction, [*truth, np.nan, np.nan], atol=0.015)
    with pytest.raises(bedside.InputError, match="needs the column 'entry'"):
        study.model.predict(new[["x"]])


@pytest.mark.parametrize(
    ("codes", "status", "competing"),
    [
        ((0, 1, 2), "s == 1", ("2",)),
        ((3, 1, 2), "s == 1, censored=3", ("2",)),
        ((3, 1, 2), "s == 1, censored=c(2, 3)", ()),
        ((2, 1, 2), "s == 1, censored=0", ("2",)),
        (("Alive", "Relapse", "Death"), 's == "Relapse"', ("Death",)),
        (("Death", "Relapse", "Death"), 's == "Relapse"', ("Death",)),
        (("Alive", "Dead", "Emigrated"), 's == "Dead"', ()),
        (("Home", "Ill", "Ward"), 's == "Ill", censored="home"', ("Ward",)),
    ],
)
def test_plain_and_named_censoring(codes, status, competing):
    table = elderly(0, 200)[0].assign(s=lambda d: np.array(codes)[d.status])
    model = bedside.develop(table, f"Surv(t, {status}) ~ age", **QUICK).model
    assert model.response.competing == competing and len(model.linear_predictors) == 1 + len(competing)


def coded(censored, competing):
    table = elderly(0, 200)[0]
    levels = [censored, ["Relapse"], competing]
    return table.assign(s=[levels[code][k % len(levels[code])] for k, code in enumerate(table.status)])


@pytest.mark.parametrize(
    "censored",
    [["Completed", "Withdrew consent"], ["Alive", "AWD", "NED", "Moved"], ["Alive without transplant"]],
)
def test_every_plain_word_is_censoring_and_the_reading_is_shown(censored):
    study = bedside.develop(coded(censored, ["Transplant"]), 'Surv(t, s == "Relapse") ~ age', **QUICK)
    assert study.model.response.competing == ("Transplant",) and "competing is Transplant" in str(study)


@pytest.mark.parametrize(
    ("censored", "competing", "hint"),
    [
        (["In remission", "Lost"], ["Dead"], 'c("In remission", "Lost")'),
        (["Unrevised"], ["Dead"], '"Unrevised"'),
        (["Waiting"], ["Living donor transplant"], '"Waiting"'),
        (["Censored"], ["Discharged alive"], '"Censored"'),
        (["Alive"], ["Relapse-free death"], '"Alive"'),
        (["Censored"], ["Withdrawal of life support"], '"Censored"'),
    ],
)
def test_a_misleading_word_is_refused_with_the_right_hint(censored, competing, hint):
    table = coded(censored, competing)
    with pytest.raises(bedside.InputError, match=re.escape(f"censored={hint})")):
        bedside.develop(table, 'Surv(t, s == "Relapse") ~ age', **QUICK)
    model = bedside.develop(table, f'Surv(t, s == "Relapse", censored={hint}) ~ age', **QUICK).model
    assert list(model.response.competing) == competing


@pytest.mark.parametrize("codes", [(None, "Cancer", "Heart"), (None, "Cancer", "Other death"), (None, 1, 2)])
def test_a_cause_that_is_blank_for_the_living_is_refused(codes):
    table = elderly(0, 200)[0].assign(s=lambda d: [codes[k] for k in d.status])
    formula = f"Surv(t, s == {codes[1]!r}) ~ age"
    with pytest.raises(bedside.InputError, match=r"blank in \d+ rows with a follow-up time"):
        bedside.develop(table, formula, **QUICK)
    bedside.develop(table.assign(t=table.t.mask(table.s.isna())), formula, **QUICK)


def test_a_named_code_does_not_make_another_tables_plain_censoring_compete():
    table = elderly(0, 300)[0]
    renamed = table.assign(status=table.status.replace(0, 3))
    model = bedside.develop(renamed, "Surv(t, status == 1, censored=3) ~ age", **QUICK).model
    assert_allclose(*(bedside.validate(each, model=model).performance.estimate for each in (table, renamed)))


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ("t, s == 2", {}, r"not plain.*Surv\(t, s == 2, censored=1\).*--competing censor"),
        ("t, s == 2, censored=4", {}, "No row .* has the value '4'"),
        ("t, s == 2, censored=2", {}, "both the event and censoring"),
        ("t, status > 0", {"competing": "fine-gray"}, "has none here"),
        ("t, status == 1", {"competing": "censor", "family": "finegray"}, "does not go with"),
        ("start, t, status == 1", {"competing": "fine-gray"}, "delayed entry"),
        ("t, start, status == 1", {}, "entry that is after the exit"),
        ("t, status == 1", {"follow_up": 1e-9}, "no event by time"),
    ],
)
def test_refusals(outcome, options, message):
    table = elderly(0, 200)[0].assign(s=lambda d: d.status + 1, start=lambda d: d.t / 2)
    with on_command_line(), pytest.raises(bedside.InputError, match=message):
        bedside.develop(table, f"Surv({outcome}) ~ age", **QUICK | options)


def test_censoring_other_events_needs_no_code_and_is_the_plain_cox_model():
    table = elderly(0, 300)[0].assign(s=lambda d: d.status + 1, event=lambda d: d.status == 1)
    options = QUICK | {"horizon": 10, "penalty": "none"}
    censored = bedside.develop(table, "Surv(t, s == 2) ~ age + marker", competing="censor", **options)
    plain = bedside.develop(table, "Surv(t, event) ~ age + marker", **options)
    assert_allclose(censored.model.predict(table).prediction, plain.model.predict(table).prediction)
    assert_allclose(censored.performance.estimate, plain.performance.estimate)
    assert "could not happen" in censored.model.predict(table).note[0]


class Exponential(BaseEstimator):
    """With scikit-survival's interface: one rate for each half of the first column."""

    def fit(self, X, y):
        old = (X.iloc[:, 0] > 67).to_numpy()
        self.rates_ = np.bincount(old, y["event"]) / np.bincount(old, y["time"])
        return self

    def predict_survival_function(self, X):
        times = np.arange(1, 2001) / 100
        curve = type("Curve", (), {"x": times, "__call__": lambda self, t: np.exp(-self.rate * t)})
        return [type("Own", (curve,), {"rate": rate})() for rate in self.rates_[(X.iloc[:, 0] > 67) * 1]]


class Unpenalized(Exponential):
    """Like scikit-survival's Cox models: one needs independent columns, and one a setting to give curves."""

    def __init__(self, has_curves=True):
        self.has_curves = has_curves

    def fit(self, X, y):
        assert np.linalg.matrix_rank(X - X.mean()) == X.shape[1]
        return super().fit(X, y)

    def score(self, X, y):
        return float(self.has_curves)

    def predict_survival_function(self, X):
        if not self.has_curves:
            raise ValueError("No baseline was fitted.")
        return super().predict_survival_function(X)


def test_an_estimator_may_be_unpenalized_or_tuned_and_one_without_curves_fails_alone():
    table = elderly(0, 300)[0].assign(ward=list("abc") * 100)
    tuned = GridSearchCV(Unpenalized(), {"has_curves": [False, True]}, cv=2)
    models = ["simple", ("plain", Unpenalized()), ("tuned", tuned), ("none", Unpenalized(False))]
    study = bedside.compare(table, "Surv(t, status == 1) ~ .", models, horizon=5, **QUICK)
    assert set(study.performance.dropna(subset="estimate").model) == {"simple", "plain", "tuned"}
    assert "No baseline was fitted" in str(study)


@pytest.mark.parametrize("outcome", ["Surv(t, status == 1)", "t"])
def test_an_estimators_own_folds_are_alike(outcome):
    class Curves(Exponential):
        def fit(self, X, y):
            halves.append([half.mean() for half in np.array_split(y["event"], 2)])
            return super().fit(X, y)

    class Means(LinearRegression):
        def fit(self, X, y):
            halves.append([half.mean() for half in np.array_split(y, 2)])
            return super().fit(X, y)

    halves, (estimator, family) = [], (Means(), "gaussian") if outcome == "t" else (Curves(), "cox")
    bedside.compare(elderly(0, 1000)[0], f"{outcome} ~ age", [estimator], family=family, **QUICK)
    assert halves[0][0] == pytest.approx(halves[0][1], rel=0.3)


@pytest.mark.parametrize("learner", ["forest", "boosting", Exponential()], ids=str)
def test_learners_predict_the_incidence_at_each_horizon(learner, monkeypatch):
    monkeypatch.setattr("bedside.models.learners.forest.HAZARD_TREES", 40)
    monkeypatch.setattr("bedside.models.learners.boosting.SHRINKAGES", (0.1,))
    table = elderly(1, 2500)[0]
    options = {"horizon": [10, 3], "validation": "split", "test_share": 0.5, "bootstrap": 0, "jobs": 1}
    study = bedside.compare(table, "Surv(t, status == 1) ~ .", [learner], **options)
    scores = study.performance.set_index(["scheme", "metric"]).sort_index().estimate
    assert_allclose(scores["apparent", "observed_expected"], [1, 1], atol=0.07)
    assert (scores["split", "auc"] > (0.6 if isinstance(learner, str) else 0.45)).all()
