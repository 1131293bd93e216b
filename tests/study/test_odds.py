"""Partial proportional odds through every door: validation, the report, the calculator and new patients."""

# ruff: noqa: F811
import io
from functools import cache

import docx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bedside
from bedside import InputError, load_model
from bedside.core.findings import ConstantEffects
from bedside.evaluation.metrics import Sample, metric
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions
from bedside.report.added_value import added_value_sentences
from bedside.report.blocks import Equation
from bedside.report.sections.model import equation
from benchmarks.odds import chances, patients
from tests.browser import browser, page, show, shown  # noqa: F401
from tests.models.test_odds import FORMULA, developed, drawn, log_loss, steep
from tests.report.conftest import words  # noqa: F401
from tests.report.test_by_hand import by_hand, predicted
from tests.report.test_calculator_models import assert_equals_predict, with_gaps

RIGHT = "ordered(y) ~ arm + x1 + x2 + ward"


def clinic(rows=900, seed=0, **setting):
    table = drawn(rows, seed, **setting)
    arm, ward = np.where(table.pop("treated") == 1, "drug", "control"), np.resize(list("abc"), rows)
    return table.assign(arm=arm, ward=ward, x1=table.x1.mask(np.arange(rows) % 9 == 0), x2=60 + 10 * table.x2)


@cache
def study_of(penalty=None):
    options = {"odds": "partial", "bootstrap": 10, "retuned": 0} if penalty else {"bootstrap": 5}
    return bedside.develop(clinic(), RIGHT, penalty=penalty, folds=3, repeats=1, jobs=1, **options)


@pytest.mark.parametrize("penalty", [None, "none", "lasso"])
def test_the_report_gives_a_ratio_for_each_cut(words, penalty):
    study = study_of(penalty)
    text, ratios = words(study), study.tables["by_cut"].query("term == 'arm[drug]'")
    assert ratios.effect_lower.iloc[0] > 1 > ratios.effect_upper.iloc[-1]
    assert f"drug vs control, for 4 {ratios.effect.iloc[-1]:.2f} (" in text
    assert "partial proportional odds regression" in text and "no single total of points serves" in text
    (check,) = (each for each in next(iter(study.checks.values())) if isinstance(each, ConstantEffects))
    assert check.ok and check.p < 1e-4 and "differ between cuts" in text


def test_the_folder_repeats_it_and_word_has_it(tmp_path):
    clinic(400, crossing=1.2).to_csv(tmp_path / "patients.csv", index=False)
    developed(tmp_path / "patients.csv", RIGHT).save(tmp_path / "results")
    tables = docx.Document(io.BytesIO((tmp_path / "results/report.docx").read_bytes())).tables
    assert any("drug vs control, for 4" in row.cells[0].text for table in tables for row in table.rows)
    assert (tmp_path / "results/tables/by_cut.csv").exists()
    file = tmp_path / "results/study.toml"
    assert bedside.run(file).model == load_model(tmp_path / "results")
    file.write_text(file.read_text(encoding="utf-8").replace("format = 4", "format = 3"), encoding="utf-8")
    earlier = bedside.run(file)
    assert earlier.model == developed(tmp_path / "patients.csv", RIGHT, odds="proportional").model
    assert earlier.model.rule == "single" and earlier.settings.odds == "proportional"


@pytest.mark.parametrize("penalty", [None, "none"])
def test_the_printed_equation_gives_the_prediction(penalty):
    study, new = study_of(penalty), clinic(20, 1).dropna()
    assert_allclose(by_hand(study, new), predicted(study, new), rtol=2e-5)


def test_a_printed_equation_is_not_read_back_without_its_departures(tmp_path):
    (lines,) = (block.lines for block in equation(study_of("none")) if isinstance(block, Equation))
    text = 'outcome = "ordered(y, 0, 1, 2, 3, 4)"\nfamily = "ordinal"\nequation = """\n{}\n"""'
    (tmp_path / "equation.toml").write_text(text.format("\n".join(lines)), encoding="utf-8")
    with pytest.raises(InputError, match="differ between cuts"):
        bedside.define(tmp_path / "equation.toml")


@pytest.mark.parametrize("penalty", [None, "lasso"])
def test_the_calculator_equals_predict(show, penalty):
    model = study_of(penalty).model
    found = assert_equals_predict(show(model), model, with_gaps(model, clinic(), rows=6))
    assert found.filter(like="prediction").notna().all(axis=None) and ("lower[4]" in found) == (not penalty)


def test_the_calculator_holds_back_the_departures_of_a_patient_far_outside(show):
    model, new = steep("none"), pd.DataFrame({"x": [-9, -4, 0, 4, 9], "z": [1, -5, 0, 5, -1]})
    found = assert_equals_predict(show(model), model, new).filter(like="prediction")
    assert (found > 0).all(axis=None)


@pytest.mark.parametrize("stretch", [1, 2])
def test_the_calibration_slope_takes_every_cut_as_it_is(stretch):
    """The treatment's average effect is 0, and it is the only predictor."""
    table, truth = patients(20_000, np.random.default_rng(0), effects=np.zeros(3), crossing=0.6)
    odds = (1 / truth.cumsum(axis=1)[:, :-1] - 1) ** stretch
    given = -np.diff(odds / (1 + odds), prepend=1, append=0)
    outcome = Outcome(Kind.ORDINAL, table.y.to_numpy(float), np.ones(len(table)), levels=tuple("01234"))
    sample = Sample.of(outcome, Predictions.of(given, np.zeros(len(table))))
    assert metric("calibration_slope")(sample).value == approx(1 / stretch, rel=0.08)


def test_compare_lets_each_regression_have_them_if_told():
    options = {"folds": 3, "repeats": 1, "bootstrap": 0, "jobs": 1}
    usual, told = (
        bedside.compare(clinic(), RIGHT, "simple,smooth", **options, **more)
        for more in ({}, {"by_cut": "arm"})
    )
    assert {name: own.rule for name, own in usual.models.items()} == {"simple": "single", "smooth": "cuts"}
    assert {own.rule for own in told.models.values()} == {"cuts"}
    rps = (
        usual.tables["performance"]
        .query("metric == 'rps' and scheme == 'nested'")
        .set_index("model")
        .estimate
    )
    assert rps["smooth"] < rps["simple"]


def test_an_added_term_can_be_the_one_that_departs():
    options = {"validation": "none", "bootstrap": 0, "jobs": 1}
    study = bedside.compare(clinic(), "ordered(y) ~ x2", add="arm", by_cut="arm", **options)
    assert {name: own.rule for name, own in study.models.items()} == {"base": "single", "added": "cuts"}
    p = study.tables["added_value"].set_index("part").p
    assert p["departures"] < 1e-6 < 0.05 < p["outcome"]
    assert "brings information" in added_value_sentences(study)[0]


@pytest.mark.parametrize("options", [{}, {"cluster": "pair"}, {"gaps": True}])
def test_a_marker_does_not_get_the_credit_for_the_departures_of_the_base(options):
    table = clinic().assign(pair=np.arange(900) // 2)
    table["marker"] = (table.arm == "drug") + np.random.default_rng(0).normal(0, 0.5, 900)
    options = {"validation": "none", "bootstrap": 0, "jobs": 1, "cluster": "none"} | options
    other = "x1" if options.pop("gaps", False) else "x2"

    def p(base):
        study = bedside.compare(table, f"ordered(y) ~ {base}", add="marker", **options)
        return study.tables["added_value"].set_index("part").p["departures"]

    assert p(other) < 0.001
    assert p(f"{other} + arm") > 0.05


def test_a_few_large_clusters_do_not_hide_a_departure():
    assert developed(clinic().assign(site=np.arange(900) % 7), RIGHT, cluster="site").model.departures


@pytest.mark.parametrize("how", ["intercept", "slope", "refit"])
def test_recalibration_keeps_the_departures(how):
    setting = {"crossing": 0.5, "effects": np.array([0, 0.15, 0.3])}
    model, (new, truth) = developed(drawn(3000)).model, patients(1500, np.random.default_rng(1), **setting)
    study = bedside.validate(new, model=model, recalibrate=how, cluster="none")
    slope = (
        study.tables["performance"].query("metric == 'calibration_slope' and group == ''").estimate.iloc[0]
    )
    updated = study.model
    factor = updated.departures[0].coefficients["treated"] / model.departures[0].coefficients["treated"]
    assert slope == approx(0.5, abs=0.12)
    assert how == "refit" or factor == approx(1 if how == "intercept" else slope)
    assert_allclose(chances(updated, new).mean(axis=0), np.bincount(new.y) / len(new), atol=0.012)
    assert how == "intercept" or log_loss(chances(updated, new), truth) < log_loss(truth, truth) + 0.004


def test_a_refit_moves_a_departure_and_the_average_effect_of_a_term_that_only_departed():
    model = developed(drawn(3000)).model
    parts = tuple(each.updated(uncertainty=None) for each in model.linear_predictors)
    model = model.updated(linear_predictors=parts).with_main(coefficients=model.coefficients | {"treated": 0})
    new, truth = patients(2500, np.random.default_rng(1), crossing=-0.3, effects=np.array([0.5, 0.3, 0.6]))
    updated = bedside.validate(new, model=model, recalibrate="refit", cluster="none").model
    assert updated.departures[0].coefficients["treated"] > 0 > model.departures[0].coefficients["treated"]
    assert updated.coefficients["treated"] == approx(0.5, abs=0.2)
    sloped = bedside.validate(new, model=model, recalibrate="slope", cluster="none").model
    refit, slope = (log_loss(chances(own, new), truth) - log_loss(truth, truth) for own in (updated, sloped))
    assert refit < slope / 4


def test_new_patients_of_whom_one_is_at_a_level_cannot_recalibrate():
    new = drawn(400, 1)
    new.loc[new.index[new.y == 2][1:], "y"] = 3
    with pytest.raises(InputError, match="outcome 2 is far rarer here"):
        bedside.validate(new, model=developed(drawn(1500)).model, recalibrate="intercept", cluster="none")


def test_a_points_score_keeps_common_odds():
    assert developed(clinic(), RIGHT, points=2).model.rule == "single"


@pytest.mark.parametrize(
    ("formula", "options", "problem"),
    [
        ("y > 2 ~ x1", {"odds": "partial"}, "binary, and has no use for odds"),
        ("y > 2 ~ x1", {"by_cut": "x1"}, "binary, and has no use for by_cut"),
        (FORMULA, {"odds": "partial", "points": 2}, "not a points score's"),
        (FORMULA, {"odds": "proportional", "by_cut": "x1"}, "has no use with"),
        (FORMULA, {"by_cut": "x7"}, "names 'x7', which is not a term"),
    ],
)
def test_what_has_no_meaning_is_refused(formula, options, problem):
    with pytest.raises(InputError, match=problem):
        developed(drawn(200), formula, **options)


def test_a_request_that_the_patients_are_too_few_for_is_refused():
    with pytest.raises(InputError, match="needs 150 patients"):
        developed(drawn(149), by_cut="treated")
    table = drawn(200).assign(y=lambda own: (own.y > 1) + 0)
    table.loc[:3, "y"] = 2
    with pytest.raises(InputError, match="three levels need 5 patients each"):
        developed(table, odds="partial", penalty="none")
    assert developed(table).model.rule == "single"


def test_a_curve_that_departs_has_its_two_ends_as_columns():
    study = developed(clinic(), "ordered(y) ~ arm + rcs(x2, 3)", penalty="none", by_cut="x2")
    ((high, low),) = study.tables["by_cut"][["at", "against"]].drop_duplicates().to_numpy()
    assert [low, high] == approx(clinic().x2.quantile([0.25, 0.75]).tolist(), abs=1)
    assert f"{high:g} vs {low:g}" in str(study)
