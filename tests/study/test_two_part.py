"""Hurdle and zero-inflated models in whole studies."""

# ruff: noqa: F811
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

import bedside
from bedside.families.counts import Counts
from bedside.models.portable.external import observe
from bedside.report.blocks import Equation
from bedside.report.equation import written_out
from bedside.report.summary import summarize
from tests.browser import browser, enter, page, scrolls_sideways, show, shown  # noqa: F401
from tests.report.test_calculator_models import assert_equals_predict, with_gaps

QUICK = {"validation": "none", "retuned": 0, "bootstrap": 0, "jobs": 1}
FORMULA = "visits ~ age + frail + offset(log(years))"
each_family = pytest.mark.parametrize("family", ["hurdle", "zinb"])


def patients(rows=600, seed=0, away=0.0):
    """Frail patients seldom stay away."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, rows),
            "frail": rng.integers(2, size=rows),
            "years": rng.uniform(1, 2, rows),
        }
    )
    mean = table.years * np.exp(1.3 + 0.04 * (table.age - 60))
    comes = rng.random(rows) < expit(1.5 * table.frail - 0.3 - away)
    return table.assign(visits=rng.poisson(mean * rng.gamma(3, 1 / 3, rows)) * comes)


@cache
def plain(family):
    return bedside.develop(patients(), FORMULA, family, "none", **QUICK)


def figure(study, metric, **where):
    table = study.performance.query(
        " and ".join(f"{k} == {v!r}" for k, v in {"metric": metric, **where}.items())
    )
    return table.estimate.iloc[0]


@each_family
def test_the_log_likelihood_of_new_patients_is_the_models_own(family):
    model, new = plain(family).model, patients(seed=1)
    count = model.main
    mu = new.years * np.exp(count.intercept + new[["age", "frail"]] @ count.coef)
    shape, zero = stats.nbinom(count.theta, count.theta / (count.theta + mu)), model.predict(new).zero
    chances = np.where(new.visits > 0, (1 - zero) * shape.pmf(new.visits) / shape.sf(0), zero)
    assert figure(bedside.validate(new, model=model), "loglik") == approx(np.log(chances).mean())


@each_family
def test_imputations_all_count_towards_the_distribution(family):
    model, new = plain(family).model, patients(seed=1)
    copies = [new.assign(frail=0), new.assign(frail=1)]
    found = Counts.of(observe(model, new, imputed=copies).predictions)
    assert found.zero == approx(np.mean([model.predict(each).zero for each in copies], axis=0))


@each_family
@pytest.mark.parametrize("how", ["intercept", "slope", "refit"])
def test_recalibration_mends_the_zeros(family, how):
    model, new = plain(family).model, patients(500, 2, away=1.0)
    study = bedside.validate(new, model=model, recalibrate=how)
    assert "There are excess zeros" in summarize(study).text()
    assert study.model.predict(new).zero.mean() == approx(np.mean(new.visits == 0), abs=0.005)
    if how == "slope":
        assert figure(bedside.validate(new, model=study.model), "calibration_slope") == approx(1, abs=1e-6)


def test_a_comparison_prefers_a_zero_part_where_there_are_excess_zeros():
    models = ["negbin:none", "hurdle:none", "zinb:lasso"]
    study = bedside.compare(patients(), FORMULA, models, repeats=1, folds=3, bootstrap=0, jobs=1)
    negbin, *others = (figure(study, "loglik", model=name, scheme="nested") for name in models)
    assert min(others) > negbin + 0.05


@pytest.mark.parametrize(
    ("family", "words"), [("hurdle", "having a count above zero"), ("zinb", "being an excess zero")]
)
def test_the_summary_says_which_way_the_zero_part_points(family, words):
    study = plain(family)
    assert f"Odds ratio for {words}" in summarize(study).text()
    assert (study.model.linear_predictors[1].coefficients["frail"] > 0) == (family == "hurdle")


@each_family
@pytest.mark.parametrize("theta", [1.7, np.inf])
def test_the_printed_equation_gives_the_predictions(family, theta):
    model = bedside.develop(patients(), FORMULA, family, "ridge", folds=2, **QUICK).model.with_main(
        theta=theta
    )
    (lines,) = [block.lines for block in written_out(model) if isinstance(block, Equation)]
    text = (
        "\n".join(lines)
        .replace("\n  ", " ")
        .replace("chance of zero", "zero")
        .replace("expected count", "mean")
    )
    for old, new in {"−": "-", "×": "*", "^": "**", "η(count)": "one", "η(zero)": "two"}.items():
        text = text.replace(old, new)
    exec(text, known := {"exp": np.exp, "log": np.log, "age": 70, "frail": 1, "years": 1.5})
    expected = model.predict(pd.DataFrame({"age": [70], "frail": [1], "years": [1.5]})).iloc[0]
    assert (known["mean"], known["zero"]) == approx((expected.prediction, expected.zero), rel=1e-4)


@pytest.mark.parametrize("family", ["hurdle", "zinb", "negbin"])
@pytest.mark.parametrize("penalty", ["smooth", "none", "lasso"])
def test_the_calculator_equals_predict(show, family, penalty):
    table = patients().eval("visits = visits + 1")
    table["age"] = table.age.mask(table.index % 9 == 0)
    model = bedside.develop(table, FORMULA.replace("~", "- 1 ~"), family, penalty, **QUICK).model
    tab, new = show(model), with_gaps(model, table, 6).fillna({"years": 40})
    expected = assert_equals_predict(tab, model, new)
    for label, patient in zip(new.index, new.to_dict("records"), strict=True):
        enter(tab, patient)
        for name in ("zero", "likely_low", "likely_high"):
            assert shown(tab, name) == approx(expected[name][label], rel=1e-9, nan_ok=True), name
    enter(tab, {"age": 60, "frail": 1, "years": 1})
    assert "Chance of 1, the lowest count" in tab.inner_text("main")
    assert not scrolls_sideways(tab)


def test_the_summary_does_not_call_a_predictor_dropped_for_having_another_form():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(-2, 2, 1500)})
    table["y"] = (1 + rng.poisson(np.exp(2 + 0.3 * table.age))) * (rng.random(1500) < expit(table.age**2 - 1))
    text = summarize(bedside.develop(table, "y ~ age", "hurdle", **QUICK)).text()
    assert "not selected" not in text and text.count("in another form") == 2


@each_family
def test_few_counts_above_zero_are_too_few_however_many_the_rows(family):
    table = patients(away=4.0)
    text = summarize(bedside.develop(table, FORMULA, family, **QUICK)).text()
    assert f"With {np.count_nonzero(table.visits)} counts above zero" in text
