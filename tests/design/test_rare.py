"""Rare levels, extreme values and sites: what a design keeps of them, and what a new patient gets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bedside
from bedside.design.build_cohort import build_cohort
from bedside.design.learn_design import learn_design
from bedside.design.rounding import safe_range
from tests.design.tables import fit, refusal
from tests.models.patients import patients

TABLE = patients()


def design_of(right, table=TABLE, min_cell=5, penalized=True, **options):
    cohort = build_cohort(table, f"died ~ {right}", min_cell=min_cell, **{"missing": "impute", **options})
    return learn_design(cohort, penalized=penalized)


def with_levels(*rare, common=("medical", "surgical")):
    return TABLE.assign(k=[*rare, *[common[0]] * (140 - len(rare)), *[common[1]] * 60])


def test_rare_levels_are_pooled_and_not_named():
    table = with_levels(*["Zebedee"] * 3, *["Quillfeather"] * 3)
    design = design_of("k", table)
    assert design.categories["k"].levels == ("medical", "surgical", "Other")
    assert not {"Zebedee", "Quillfeather"} & set(design.model_dump_json().replace(",", '"').split('"'))
    assert "Zebedee" not in design.notes[0]
    assert "Zebedee" in design_of("k", table, min_cell=1).categories["k"].levels


def test_a_small_pool_joins_the_commonest_level():
    design = design_of("k", with_levels("Zebedee"))
    assert (design.categories["k"].pool, design.categories["k"].shares) == ("medical", (0.7, 0.3))
    assert "counted as the commonest, medical" in design.notes[0]
    two = design_of("k + age", with_levels("Zebedee", common=("none", "none")))
    assert "Zebedee" not in two.model_dump_json()


@pytest.mark.parametrize("values", [("No", "Yes"), ("F", "M"), (0, 1)])
@pytest.mark.parametrize("penalized", [False, True])
def test_a_rare_yes_is_never_counted_and_has_no_column(values, penalized):
    tables = [TABLE.assign(k=[values[1]] * n + [values[0]] * (200 - n)) for n in (1, 3)]
    designs = [design_of("k + age", table, penalized=penalized) for table in tables]
    assert designs[0].names == ["age"]
    assert designs[0].model_dump_json() == designs[1].model_dump_json()


def test_a_number_that_few_patients_have_is_left_out():
    design = design_of("age + x", TABLE.assign(x=[7.0, 8.0, *[np.nan] * 198]))
    assert list(design.numbers) == ["age"]
    assert "fewer than 5 patients have a value: x" in design.notes[0]


def test_patients_are_counted_and_not_rows():
    table = with_levels("Zebedee").assign(patient_id=np.arange(200))
    table.loc[0, "age"] = 117.0
    design = design_of("k + age", table.loc[table.index.repeat(6)], as_is=["age"])
    assert "Zebedee" not in design.model_dump_json()
    assert design.numbers["age"].high == design_of("age", table, as_is=["age"]).numbers["age"].high < 90


@pytest.mark.parametrize("missing", ["impute", "fill"])
def test_no_patients_value_is_stored(missing):
    table = TABLE.head(61).assign(x=np.random.default_rng(0).lognormal(size=61))
    design = design_of("rcs(x, 5) + age", table, missing=missing)
    knots = design.columns[1].parts[0].knots
    assert min((table.x <= knots[0]).sum(), (table.x >= knots[-1]).sum()) >= 5
    assert knots[1:-1] == pytest.approx(table.x.quantile([0.275, 0.5, 0.725]))
    text = design.without([name for name in design.names if "rcs" in name]).model_dump_json()
    assert not any(f"{value:.7f}"[:-1] in text for value in table.x)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 4)), min_size=10), st.integers(1, 5))
def test_a_range_has_enough_patients_at_or_beyond_each_end(values, least):
    values = np.array(values)
    low, high = safe_range(values, np.arange(len(values)), least)
    assert low <= high
    assert low == high or min((values <= low).sum(), (values >= high).sum()) >= least


def test_where_nothing_is_pooled_the_rule_changes_no_prediction():
    first, second = (
        fit(TABLE, "died ~ rcs(age, 4) + log(crp) * sex + stage", missing="impute", min_cell=m).model.predict(
            TABLE
        )
        for m in (1, 5)
    )
    assert first["prediction"].to_numpy() == pytest.approx(second["prediction"].to_numpy(), abs=1e-12)


@pytest.mark.parametrize(
    ("common", "level", "words"),
    [
        (("medical", "surgical"), "dental", "counted as medical"),
        (("medical", "surgical"), "surgcal", "No prediction. k is 'surgcal', which the model does not know"),
        (("Texas Children Hospital", "Mayo"), "Mott Children Hospital", "counted as Texas"),
        (("Texas Children Hospital", "Mayo"), "Texas Chidren Hospital", "Did you mean 'Texas Children"),
        (("Stage I", "Stage II"), "Stage IV", "No prediction. k is 'Stage IV', a level that was too rare"),
    ],
)
def test_a_level_that_the_model_does_not_name(common, level, words):
    model = fit(with_levels("Zebedee", common=common), "died ~ k").model
    assert words in model.predict(pd.DataFrame({"k": [level]}))["note"].item()


def test_levels_can_be_put_in_order():
    for term in ('ordered(grade, "low", "mid", "high")', "factor(grade, levels=c(low, mid, high))"):
        cohort = build_cohort(TABLE, f"died ~ {term}")
        design = learn_design(cohort, penalized=False)
        assert design.names == ["grade[mid]", "grade[high]"]
        assert np.array_equal(design.encode(cohort).X[:, 1], TABLE.grade.iloc[cohort.rows] == "high")
    assert "without high" in refusal(TABLE, 'died ~ ordered(grade, "low", "mid")')


def sites(seed=0):
    rng = np.random.default_rng(seed)
    effects, site = rng.normal(0, 0.6, 40), np.r_[rng.integers(0, 39, 1198), 39, 39]
    x = rng.normal(size=1200)
    y = effects[site] + x + rng.normal(0, 2, 1200)
    return pd.DataFrame({"y": y, "x": x, "hospital": [f"H{k}" for k in site]}), effects


def test_site_intercepts_are_shrunk_as_a_mixed_model_shrinks_them():
    table, _ = sites()
    model = fit(table, "y ~ x + (1 | hospital)", family="gaussian", penalty="smooth").model
    names = sorted(set(table.hospital) - {"H39"})
    X = np.c_[np.ones(1200), table.x, np.equal.outer(table.hospital.to_numpy(str), names)]

    def henderson(ratio):
        """The restricted deviance, and the best linear predictions, at one ratio of the variances."""
        matrix = X.T @ X + np.diag([0, 0, *[ratio] * 39])
        coef = np.linalg.solve(matrix, X.T @ table.y)
        return 1198 * np.log(table.y @ (table.y - X @ coef)) + np.linalg.slogdet(matrix)[1] - 39 * np.log(
            ratio
        ), coef

    best = min(map(henderson, np.geomspace(1, 100, 100)), key=lambda pair: pair[0])[1][2:]
    assert [model.coefficients[f"hospital[{name}]"] for name in names] == pytest.approx(best, abs=0.05)
    assert "H39" not in model.to_json()
    new = model.predict(pd.DataFrame({"x": 0, "hospital": ["H39", "elsewhere", None, "H1"]}))["prediction"]
    assert new[:3].tolist() == [new[0]] * 3
    assert new[3] - new[0] == pytest.approx(model.coefficients["hospital[H1]"])


def test_site_intercepts_allow_validation_by_site():
    table = sites()[0].query("hospital < 'H14'")
    options = {"family": "gaussian", "site": "hospital", "bootstrap": 0, "jobs": 1}
    study = bedside.develop(table, "y ~ . + (1 | hospital)", **options)
    assert study.scheme == "site"
    assert len(study.samples["smooth"].outcome) == len(table)


@pytest.mark.parametrize(
    ("right", "options", "words"),
    [
        ("age + (1 | centre)", {}, "--penalty smooth"),
        ("age + (1 | centre)", {"penalty": "smooth", "keep": ["centre"]}, "meant to be shrunk"),
        ("(age | centre)", {}, "Only the intercept"),
        ("age * (1 | centre)", {}, "on its own"),
        ("centre + (1 | centre)", {}, "cannot use 'centre' again"),
        ("age + 1 | centre", {}, "belongs in brackets"),
    ],
)
def test_site_intercepts_that_have_no_meaning_are_refused(right, options, words):
    assert words in refusal(TABLE, f"died ~ {right}", **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"penalty": "smooth"}, {"missing": "fill"}],
    ids=str,
)
def test_a_very_rare_code_does_not_take_the_risk_of_the_commonest_in_a_long_list(options):
    codes = [*["hip"] * 30, *np.repeat(list("ABCDEFGHJKLM"), 14), "Zebedee", "Zebedee"]
    table = TABLE.assign(k=codes, age=TABLE.age.mask(np.arange(200) % 20 == 1), died=np.arange(200) % 3 == 0)
    options = {"missing": "impute", "keep": ["k"] if "penalty" in options else None} | options
    study = fit(table, "died ~ k + age", **options)
    assert study.model.rows == 200
    assert "Zebedee" not in study.model.model_dump_json()
    new = study.model.predict(pd.DataFrame({"k": ["hip", "Zebedee", "never seen"], "age": 60}))
    assert new.prediction.isna().tolist() == [False, True, True]
    assert "too rare in development" in new.note[1]
    design = design_of("k", table)
    shares = design.categories["k"].shares
    assert sorted(shares) == pytest.approx([0.07] * 12 + [0.16])
    cohort = build_cohort(table, "died ~ k")
    assert design.encode(cohort).X[cohort.rows.argmax()] == pytest.approx(shares)
