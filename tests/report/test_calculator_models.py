"""The calculator equals `predict` for fitted models of every kind, with their gaps and intervals."""

# ruff: noqa: F811
import re

import numpy as np
import pandas as pd
import pytest

import bedside
from bedside.design.build_cohort import build_cohort
from bedside.report.calculator.fields import form_fields
from bedside.report.calculator.page import render_calculator
from tests.browser import browser, enter, page, predicted, scrolls_sideways, show, shown  # noqa: F401
from tests.design.test_compact import coded
from tests.models.patients import made_up, patients
from tests.models.test_skewed import marker_model

TABLE = patients(400).assign(exit=lambda table: table.age + table.time / 20)
RIGHT = "age + sex + crp + stage"
SURVIVAL = f"Surv(time, status == 1) ~ {RIGHT}"


def developed(formula, table=TABLE, **options):
    return bedside.develop(table, formula, validation="none", bootstrap=0, jobs=1, **options).model


def with_gaps(model, table=TABLE, rows=10):
    """Whole rows, and then rows with ever more gaps. None is all gaps, which the page takes for nobody."""
    new = table[model.pruned().inputs].dropna().head(rows)
    gaps = np.random.default_rng(0).random(new.shape) < np.linspace(-0.2, 0.7, rows)[:, None]
    gaps[gaps.all(axis=1), 0] = False
    return new.mask(gaps)


def assert_equals_predict(tab, model, new, horizon=None):
    """Returns the predictions."""
    expected = model.predict(new, horizon)
    if horizon is not None:
        tab.fill("#horizon", str(horizon))
    for label, patient in zip(new.index, new.to_dict("records"), strict=True):
        enter(tab, patient)
        for name, column in {"value": "prediction"}.items() | {
            (k, k) for k in ("lower", "upper", "competing")
        }:
            values = expected.filter(regex=f"^{column}").loc[label].to_numpy(float)
            np.testing.assert_allclose(
                values if len(values) else np.nan, shown(tab, name), rtol=1e-9, err_msg=f"{name} of {patient}"
            )
    return expected


@pytest.mark.parametrize(
    ("formula", "options", "parts"),
    [
        (f"{SURVIVAL} + strata(centre)", {"min_cell": 1}, 2),
        (SURVIVAL, {"follow_up": 30}, 4),
        (SURVIVAL, {"follow_up": 30, "competing": "fine-gray"}, 2),
        (SURVIVAL, {"competing": "censor"}, 1),
    ],
)
def test_competing_events_and_cuts(show, formula, options, parts):
    model = developed(formula, penalty="none", missing="fill", horizon=20, **options)
    assert len(model.linear_predictors) == parts
    tab, new = show(model), with_gaps(model, rows=5)
    for horizon in (0, 20, 30, 77.7):
        assert assert_equals_predict(tab, model, new, horizon).prediction.notna().any()
    assert ("could not happen" in tab.inner_text(".headline")) == (parts == 1)


@pytest.mark.parametrize(
    ("event", "options"), [("status == 1", {}), ("status > 0", {"follow_up": 1, "min_cell": 1})]
)
def test_events_at_time_zero_count(show, event, options):
    table = TABLE.assign(time=TABLE.time // 20)
    model = developed(f"Surv(time, {event}) ~ age + sex", table, penalty="none", horizon=2, **options)
    tab = show(model)
    for horizon in (0, 2):
        assert (assert_equals_predict(tab, model, with_gaps(model, rows=2), horizon).prediction > 0).any()


@pytest.mark.parametrize(("event", "options"), [("status > 0", {}), ("status == 1", {"follow_up": 1})])
def test_delayed_entry(show, event, options):
    model = developed(f"Surv(age, exit, {event}) ~ sex + crp", penalty="none", horizon=1, **options)
    tab, new = show(model), with_gaps(model, rows=6)
    new["age"] = [50.5, 61, 12, 99, None, 70]
    for horizon in (1, 2.5):
        assert assert_equals_predict(tab, model, new, horizon).prediction[:2].notna().all()


def test_a_later_part_refuses_the_values_that_it_never_learned(show):
    late = TABLE.time > 30
    late_third = late & (TABLE.stage == "III")
    table = TABLE.assign(
        stage=TABLE.stage.mask(late_third & (late_third.cumsum() > 3), "I"),
        age=TABLE.age.mask(late, 50 + TABLE.age / 20),
    )
    model = developed(
        "Surv(time, status > 0) ~ age + stage", table, penalty="ridge", follow_up=30, horizon=20
    )
    assert model.linear_predictors[1].design.categories["stage"].joined
    tab, new = show(model), pd.DataFrame({"age": [53, None, 53, 85], "stage": ["I", "I", "III", "I"]})
    assert assert_equals_predict(tab, model, new, 20).prediction.notna().all()
    assert assert_equals_predict(tab, model, new, 50).prediction.notna().tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_the_three_chances_are_drawn_and_add_up(show):
    model = developed(SURVIVAL, penalty="none", horizon=60)
    tab = show(model)
    risk = enter(tab, {"age": 70, "sex": "m", "crp": 5, "stage": "I"})
    competing = shown(tab, "competing")
    dots = [tab.locator(f"#picture svg:first-child .{kind}").count() for kind in ("strong", "rival", "faint")]
    assert dots[:2] == [round(100 * risk), round(100 * competing)]
    assert sum(dots) == 100
    assert f"Neither: {1 - risk - competing:.0%}." in tab.inner_text("#detail")
    assert not scrolls_sideways(tab)


def curved(rows=900):
    """Correlated predictors with gaps, a curve, a pair, and sites of which one is tiny."""
    rng, table = np.random.default_rng(3), patients(rows, seed=3)
    table["crp"] *= np.exp((table.age - 60) / 30)
    table["stage"] = table.stage.mask((table.age > 70) & table.stage.notna(), "III")
    table["site"] = ["tiny", *rng.choice(list("ABCDEFGH"), rows - 1)]
    man, age = table.sex == "m", (table.age - 60) / 17
    eta = (
        age**2
        - 1
        + man * (1 + 1.5 * np.log(table.crp.fillna(7) / 7))
        + (table.site < "D")
        + (table.stage == "I")
    )
    latent = eta + rng.logistic(size=rows)
    return table.assign(
        died=(latent > 1).astype(int),
        score=latent,
        stay=1 + rng.poisson(np.exp(eta / 4)),
        grade=np.array(["low", "mid", "high"])[np.digitize(latent, [0, 2])],
        time=(rng.exponential(50 * np.exp(-eta / 2))).round(1) + 1,
    )


CURVED = curved()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (f"died ~ {RIGHT} + (1 | site)", {"penalty": "smooth"}),
        (f"Surv(time, status == 1) ~ {RIGHT}", {"penalty": "smooth", "horizon": 20, "follow_up": 15}),
        (f"ordered(grade, low, mid, high) ~ {RIGHT}", {"penalty": "smooth"}),
        (f"stay - 1 ~ {RIGHT} + offset(log(days))", {"penalty": "smooth", "family": "poisson"}),
        (
            "score ~ rcs(age, 4) * stage + log(crp) * sex * dose + crp:age",
            {"penalty": "none", "family": "gaussian"},
        ),
        ("died ~ age + crp + stage + missing(crp) + missing(stage) + missing(dose)", {"penalty": "firth"}),
    ],
)
def test_imputed_gaps_curves_pairs_and_intervals(show, formula, options):
    model = developed(formula, CURVED, missing="impute", **options)
    assert model.design.imputer.groups
    new = with_gaps(model, CURVED[1:])
    new.iloc[:2, new.columns.get_loc("age")] = [5, 140]  # where a curve runs on, and then levels off
    assert assert_equals_predict(show(model), model, new).filter(like="prediction").notna().sum().min() >= 5


def test_another_or_an_unknown_site_gets_the_average(show):
    model = developed("died ~ age + (1 | site)", CURVED, penalty="smooth")
    tab = show(model)
    assert tab.locator("[name=site] option").all_inner_texts() == ["", *"ABCDEFGH", "Another"]
    average = predicted(model, age=50, site="elsewhere")
    assert enter(tab, {"age": 50, "site": "A"}) != average
    assert enter(tab, {"site": "Another"}) == average
    assert tab.inner_text("#status") == ""
    assert enter(tab, {"site": None}) == average
    assert "Assumed: the average." in tab.inner_text("form")


@pytest.mark.parametrize("name", ["crp", "stage"])
def test_not_measured_is_told_from_not_entered(show, name):
    model = developed(f"died ~ age + {name} + missing({name})", CURVED, penalty="none", missing="impute")
    unflagged = model.with_main(coefficients=model.coefficients | {f"{name}[missing]": 0.0}, uncertainty=None)
    tab = show(model)
    for _ in range(2):
        tab.locator("[name=age]").press_sequentially("64")
        assert np.isnan(shown(tab))
        tab.get_by_label("Not measured").check()
        assert shown(tab) == predicted(model, age=64, **{name: None})
        tab.get_by_label("Measured, but not to hand").check()
        assert (
            shown(tab)
            == predicted(unflagged, age=64, **{name: None})
            != predicted(model, age=64, **{name: None})
        )
        tab.click("#clear")


def test_what_is_said_of_an_imputed_blank_is_what_predict_says(show):
    model = developed(f"died ~ {RIGHT}", CURVED, penalty="smooth", missing="impute")
    tab, patient = show(model), {"age": None, "sex": "m", "crp": 3, "stage": None}
    enter(tab, patient)
    said = model.predict(pd.DataFrame([patient])).note[0]
    age, stage = (
        tab.locator(f"[data-column={name}] .matters", has_text="would") for name in ("age", "stage")
    )
    assert re.search(r"about [\d.]*\d", said)[0] in age.inner_text()
    assert re.search(r"most likely .*?\)", said)[0] in re.sub("[“”]", "", stage.inner_text())
    # The least risk is in the middle of the range, at a knot.
    number = model.design.numbers["age"]
    risks = model.predict(
        pd.DataFrame(patient | {"age": np.linspace(number.low, number.high, 999)})
    ).prediction
    ends = [float(end) for end in re.findall(r"([\d.]+)%", age.inner_text())]
    assert 0 < risks.idxmin() < 998
    assert ends == pytest.approx([100 * risks.min(), 100 * risks.max()], abs=0.6)


@pytest.mark.parametrize(
    ("known", "unknown"),
    [
        ('"rule": "single"', '"rule": "hurdle"'),
        ('"column": "age"', '"column": "age", "power": 2'),
        ('"log"', '"exp"'),
    ],
)
def test_what_the_page_does_not_know_gives_no_number(page, tmp_path, known, unknown):
    html = render_calculator(made_up(build_cohort(TABLE, "died ~ log(age)")))
    (tmp_path / "page.html").write_text(html.replace(known, unknown, 1), encoding="utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    assert np.isnan(enter(page, {"age": 60}))
    assert "cannot compute" in page.inner_text("#status")


def test_each_of_the_studys_horizons_has_its_risk(show):
    model = made_up(build_cohort(TABLE, "Surv(time, status > 0) ~ age"))
    tab = show(model, horizons=(20, 5, 60))
    enter(tab, {"age": 70})
    risks = [float(row.get_attribute("data-value")) for row in tab.locator("#horizons li").all()]
    assert risks == [predicted(model, horizon, age=70) for horizon in (5, 20, 60)]


def test_a_marker_of_zero_under_a_log_that_the_model_chose(show):
    model = marker_model()
    assert assert_equals_predict(show(model), model, pd.DataFrame({"marker": [0.0]})).prediction.notna().all()


def test_a_blank_among_hundreds_of_codes_is_predicted_and_explained(show):
    table = coded(9000, 700, 0)
    model = made_up(build_cohort(table, "y ~ age + code", missing="impute"))
    tab, new = show(model), pd.DataFrame({"age": [50, None, 70], "code": ["c300", "c1", None]})
    assert assert_equals_predict(tab, model, new).prediction.notna().all()
    tab.get_by_text("Depending on the answer").wait_for()


def test_a_rare_point_is_offered_in_its_place_and_counted_as_its_neighbour(show):
    table = TABLE.assign(ecog=np.r_[0, 4, np.resize([1, 2, 3], len(TABLE) - 2)])
    model = developed("died ~ age + factor(ecog)", table, penalty="none")
    tab, new = show(model), pd.DataFrame({"age": 60, "ecog": list("01234")})
    assert assert_equals_predict(tab, model, new).prediction.nunique() == 3
    assert "Counted as “3”." in tab.inner_text("body")
    assert form_fields(model)[1].levels == tuple("01234")
