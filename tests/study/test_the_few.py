"""A level, flag or cell of a few patients: the owner's tables have it, and no shared file does."""

import numpy as np
import pandas as pd
import pytest

import bedside
from bedside.report.sections.methods.data import predictors
from bedside.report.sharing import for_sharing
from bedside.report.summary import summarize
from tests.design.test_lone_flags import if_above_zero, visits

QUICK = {"validation": "none", "bootstrap": 0, "retuned": 0, "jobs": 1, "cluster": "none"}


def stays(surprise=0.0, rows=150):
    """The first patient is alone in many ways, and stays longer by the `surprise`."""
    rng, first = np.random.default_rng(0), np.arange(rows) == 0
    table = pd.DataFrame(
        {
            "age": np.where(first, 95, rng.uniform(40, 85, rows)),
            "ecog": np.where(first, 3, rng.integers(0, 3, rows)),
            "grade": np.where(first, 0, rng.integers(1, 4, rows)),
            "ward": np.where(first, "icu", rng.choice(["a", "b", "c"], rows)),
            "smoker": np.where(first, "Unknown", rng.choice(["No", "Yes"], rows)),
            "crp": np.where(first, np.nan, rng.uniform(1, 9, rows)),
            "hiv": first * 1,
            "woman": np.where(first, 1, np.arange(rows) % 2),
        }
    )
    table["prostate"] = np.where(first, 1, (table.woman == 0) & (rng.random(rows) < 0.5))
    return table.assign(stay=table.age / 9 + table.ecog + rng.normal(size=rows) + surprise * first)


@pytest.mark.parametrize("penalty", ["none", "smooth"])
@pytest.mark.parametrize(
    "term",
    ["factor(ecog)", "factor(grade)", "factor(ward, ref='icu')", "smoker", "missing(crp)", "hiv",
     "(age > 90)", "woman * prostate"],
)  # fmt: skip
def test_a_lone_patients_prediction_does_not_follow_their_outcome(term, penalty):
    def predicted(surprise, **options):
        rows, options = stays(surprise), QUICK | options | {"missing": "impute", "as_is": ["age"]}
        model = bedside.develop(rows, f"stay ~ {term}", "gaussian", penalty, **options).model
        return model.predict(rows).prediction[0]

    assert abs(predicted(20) - predicted(-20)) < 3
    if penalty == "none":
        assert predicted(20, min_cell=1) - predicted(-20, min_cell=1) == pytest.approx(40)


@pytest.mark.parametrize("missing", ["impute", "fill"])
def test_a_scale_that_only_a_few_patients_have_tells_no_outcome(missing):
    def predicted(surprise):
        rows = stays(surprise).assign(grade=pd.Series([3, 1, 1, 2]))
        study = bedside.develop(rows, "stay ~ factor(grade)", "gaussian", "none", missing=missing, **QUICK)
        return study.model.predict(rows).prediction[0]

    assert abs(predicted(20) - predicted(-20)) < 1


def test_a_rare_point_counts_as_its_neighbour(tmp_path):
    study = bedside.develop(stays(), "stay ~ factor(ecog) + factor(grade)", "gaussian", "none", **QUICK)
    (tmp_path / "model.json").write_text(study.model.to_json())
    found = bedside.load_model(tmp_path).predict(pd.DataFrame({"ecog": [3, 2, 4], "grade": [0, 1, 1]}))
    assert found.prediction[0] == found.prediction[1]
    assert "ecog is '3', a level that was rare in development, so it was counted as 2" in found.note[0]
    assert np.isnan(found.prediction[2])


def test_the_owner_gets_the_formula_as_written_and_the_reader_does_not():
    rows = stays(20)
    study = bedside.develop(rows, "stay ~ age + hiv", "gaussian", "none", **QUICK)
    exact = np.linalg.lstsq(np.c_[np.ones(len(rows)), rows.age, rows.hiv], rows.stay)[0]
    assert study.coefficients.estimate.to_numpy() == pytest.approx(exact)
    assert "hiv, 1 vs 0" in repr(study)
    assert "as written" in repr(study)
    page = summarize(for_sharing(study), "page").text()
    assert "hiv, 1 vs 0" not in page
    assert "They differ from those in the analyst's own tables" in " ".join(page.split())


@pytest.mark.parametrize("penalty", ["none", "smooth"])
def test_a_paper_says_what_was_left_out_and_what_a_joined_ratio_compares(penalty):
    formula = "stay ~ age + hiv + woman * prostate + factor(ecog) + factor(grade)"
    study = bedside.develop(stays(), formula, "gaussian", penalty, **QUICK)
    assert "We then left out hiv and woman × prostate, which" in " ".join(predictors(study, study.cohort))
    assert "ecog, 2 or 3 vs 0" in summarize(for_sharing(study), "paper").text()


def methods(table, formula, *model, **options):
    study = bedside.develop(table, formula, *model, **QUICK | options)
    return " ".join(predictors(study, study.cohort))


@pytest.mark.parametrize("penalty", ["none", "smooth"])
def test_a_paper_says_what_was_left_out_of_a_predictor_that_stays(penalty):
    formula = "stay ~ age + (age > 90) + crp + missing(crp)"
    said = methods(stays(), formula, "gaussian", penalty, missing="impute", as_is=["age"])
    assert "We then left out age > 90 and missing(crp), which" in said


@pytest.mark.parametrize(
    ("penalty", "options", "loses"),
    [("none", {}, True), ("none", {"min_cell": 1}, False), ("smooth", {}, False)],
)
def test_a_paper_says_that_an_interaction_lost_some_cells(penalty, options, loses):
    rows = stays().iloc[1:]
    rows = rows.drop(rows.query("ward == 'c' and woman == 1").index[2:])
    said = methods(rows, "stay ~ ward * woman", "gaussian", penalty, **options)
    assert ("In ward × woman we left out each contrast that involved a cell of fewer than 5" in said) == loses
    assert "We then left out" not in said


def test_a_paper_says_what_a_count_part_left_out():
    rows, options = visits(3), {"as_is": ["y"]}
    assert "count part left out icu, which would rest on fewer than 5 " in methods(
        rows, "y ~ x + icu", "hurdle"
    )
    few = rows.drop(rows.query("y > 0").index[20:])
    said = methods(few, "y ~ x", "hurdle", **options)
    assert "count part left out every predictor, which would rest on fewer than 30 " in said
    assert "count part" not in methods(few, "y ~ x", "hurdle", "none", **options)


def test_only_the_owner_hears_that_a_lone_flag_separates():
    rows = stays(20).assign(died=lambda table: (table.stay > table.stay.median()) * 1)
    study = bedside.develop(rows, "died ~ age + hiv", penalty="none", **QUICK)
    for results, is_told in ((study, True), (for_sharing(study), False)):
        (checks,) = results.checks.values()
        assert any(check.name == "separation" for check in checks) == is_told


@pytest.mark.parametrize("family", ["hurdle", "zinb"])
@pytest.mark.parametrize("count", [1, 40])
def test_a_plain_count_part_does_not_tell_a_lone_count(family, count):
    rows = visits(count)
    study = bedside.develop(rows, "y ~ x + icu", family, "none", **QUICK)
    assert 4 < if_above_zero(study.model, rows) < 7
    found = study.model.predict(rows).iloc[0]
    assert found.zero > 0.85
    assert found.lower < found.prediction < found.upper
    assert not found.note
    exact = bedside.develop(rows, "y ~ x + icu", family, "none", min_cell=1, **QUICK)
    pd.testing.assert_frame_equal(study.coefficients, exact.coefficients)


def test_a_count_part_without_the_flag_has_the_errors_of_one_that_never_had_it():
    def count_part(formula):
        (analysis,) = bedside.develop(visits(40), formula, "hurdle", "none", **QUICK).analyses.values()
        return analysis.coefficients[["estimate", "se"]].to_numpy()[:2]

    assert count_part("y ~ x + icu") == pytest.approx(count_part("y ~ x"), rel=1e-5)


def centres(*small):
    rng = np.random.default_rng(0)
    centre = np.array([*small, *["north"] * 120, *["south"] * 60])
    x = rng.normal(size=len(centre))
    time = rng.exponential(np.where(centre == "north", 10, 2) * np.exp(-x / 2))
    return pd.DataFrame({"time": time, "died": rng.random(len(x)) < 0.9, "x": x, "centre": centre})


@pytest.mark.parametrize("penalty", ["none", "smooth"])
@pytest.mark.parametrize("term", ["x", "x + x:centre"])
def test_a_rare_or_unseen_stratum_never_takes_anothers_baseline(term, penalty):
    formula, new = f"Surv(time, died) ~ {term} + strata(centre)", ["north", "south", "Xanadu", "west"]
    model = bedside.develop(centres("Xanadu", "Xanadu"), formula, penalty=penalty, horizon=1, **QUICK).model
    found = model.predict(pd.DataFrame({"x": 0.0, "centre": new}))
    assert found.prediction.notna().tolist() == found.lower.notna().tolist() == [True, True, False, False]
    assert found.note[2].startswith("No prediction")
    assert "Xanadu" not in model.to_json()


def test_small_strata_that_are_enough_together_share_a_baseline_of_their_own():
    rows = centres(*"abcdefghij" * 3)
    model = bedside.develop(rows, "Surv(time, died) ~ x + strata(centre)", horizon=1, **QUICK).model
    north, rare = model.predict(pd.DataFrame({"x": 0.0, "centre": ["north", "a"]})).prediction
    assert north < 0.15 < 0.3 < rare


@pytest.mark.parametrize("penalty", ["smooth", "lasso"])
def test_a_hurdles_mean_holds_with_a_dozen_counts_above_zero(penalty):
    rng = np.random.default_rng(42)
    X = rng.normal(size=(150, 4))
    sizes = 1 + rng.negative_binomial(0.3, 0.3 / (0.3 + np.exp(1.5 + 0.3 * X[:, 1])))
    y = sizes * (rng.random(150) < 1 / (1 + np.exp(2.6 - 0.6 * X[:, 0])))
    rows = pd.DataFrame(X).add_prefix("x").assign(y=y)
    study = bedside.develop(rows, "y ~ x0 + x1 + x2 + x3", "hurdle", penalty, as_is=["y"], folds=3, **QUICK)
    assert study.model.predict(rows).prediction.mean() == pytest.approx(y.mean(), rel=0.01)
    assert any("fewer than 30 patients with a count above zero" in note for note in study.notes)
