import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bedside.core.errors import InputError
from bedside.design import limits
from bedside.design.build_cohort import build_cohort
from bedside.design.learn_design import learn_design
from bedside.design.terms import term_label
from tests.models.patients import FORMULAS, patients

TABLE = patients()


def test_the_dot_passes_over_columns_with_another_job():
    formula = "Surv(time, died) ~ . - score - grade - status - dose + strata(sex) + offset(log(days))"
    cohort = build_cohort(TABLE, formula, weights="stay", weight_kind="counts", cluster="ward", site="centre")
    assert cohort.predictors == ["age", "crp", "stage", "smoker"]


def test_the_dot_follows_the_rest_of_the_formula():
    cohort = build_cohort(TABLE[["died", "age", "ward", "crp"]], "died ~ . + rcs(age, 3) + factor(ward)")
    assert [term_label(term) for term in cohort.terms] == ["rcs(age)", "ward", "crp"]
    assert list(cohort.columns.categories) == ["ward"]


def test_dates_and_names_are_left_out_of_the_dot_and_refused_if_named():
    table = TABLE[["died", "age"]].assign(
        seen=pd.date_range("2020-01-01", periods=200), who=[f"P-{k}x" for k in range(200)], blank=np.nan
    )
    cohort = build_cohort(table, "died ~ .")
    assert cohort.predictors == ["age"]
    assert [note.split()[0] for note in cohort.notes[:3]] == ["seen", "who", "blank"]
    assert len(build_cohort(table, "died ~ . - seen - who - blank").notes) == 0
    for name in ("seen", "who", "factor(who)", "blank"):
        with pytest.raises(InputError, match=r"Leave it out"):
            build_cohort(table, f"died ~ age + {name}")


def test_a_faulty_number_is_refused_unless_it_is_left_out():
    table = TABLE[["died", "age"]].assign(crp=["<5", *map(str, range(199))])
    with pytest.raises(InputError, match="'<5'"):
        build_cohort(table, "died ~ .")
    assert build_cohort(table, "died ~ . - crp").predictors == ["age"]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("died ~ agee", {}, "Did you mean 'age'"),
        ("died ~ . - Sex", {}, "Did you mean 'sex'"),
        ("dead ~ age", {}, "no column 'dead'"),
        ("died ~ age + died", {}, "part of the outcome"),
        ("Surv(time, died) ~ log(time)", {}, "part of the outcome"),
        ("died ~ age + strata(sex)", {}, "survival models"),
        ("died ~ age + centre", {"site": "centre"}, "is the site"),
        ("died ~ age", {"cluster": "wardd"}, "cluster=.*Did you mean 'ward'"),
        ("died ~ age", {"missing": "mean"}, "fill, drop"),
        ("died ~ age", {"keep": ["sex"]}, "not a term"),
        ("died ~ offset(age)", {}, "no predictors"),
        ("died ~ log(sex)", {}, "should hold numbers"),
        ("died ~ log(dose)", {}, r"log\(dose \+ 1\)"),
        ("died ~ age + offset(log(dose))", {}, "empty the cell"),
        ("died ~ ward + factor(ward)", {}, "both as a number and as a category"),
        ("died ~ factor(stage, ref='IV')", {}, "no level 'IV'"),
        ("died ~ rcs(age, 3) + rcs(age, 4):sex", {}, "two different splines"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(InputError, match=message):
        build_cohort(TABLE, formula, **options)


def test_every_row_left_out_is_counted_once():
    table = pd.DataFrame(
        {
            "y": [None, 1, 1, 1, 1, 0, 1],
            "x": [None, 1, 2, None, 4, 5, 6],
            "n": [1, None, 1, 1, 1, 1, 1],
            "g": ["a", None, None, "a", "a", "b", "b"],
        }
    )
    filled = build_cohort(table, "y ~ x + offset(n)", cluster="g")
    assert (filled.census.rows_read, len(filled), filled.gaps) == (7, 4, {"x": 1, "n": 1})
    assert filled.census.left_out == {"no outcome": 1, "no cluster": 2}
    dropped = build_cohort(table, "y ~ x + offset(n)", missing="drop")
    assert dropped.census.left_out == {"no outcome": 1, "no value for n": 1, "a missing predictor": 1}
    assert sorted(dropped.rows) == [2, 4, 5, 6]


@given(st.integers(0, 1000), st.booleans(), st.sampled_from(["died", "Surv(time, died)"]))
@example(53, False, "died")
@example(292, True, "died")
@example(582, True, "died")
def test_the_order_of_rows_follows_from_their_contents(seed, balanced, left):
    table = patients(40, seed)[["died", "time", "age", "stage", "sex", "ward"]]
    table["age"] = table.age.round(-1)
    if balanced:
        table["died"] = np.arange(40) % 2
    other = table.sample(frac=1, random_state=seed).iloc[:, ::-1]
    other = other.assign(age=other.age * 1e-6 + 2000, stage=other.stage.replace("I", "Z"), ward=-other.ward)
    if left == "died":
        other["died"] = 1 - other.died
    first, second = (build_cohort(t, f"{left} ~ . - time", cluster="ward") for t in (table, other))
    # Two clusters that are alike in all but name may swap places, so it is their units that must agree.
    used = table.drop(columns=["ward"] if "time" in left else ["ward", "time"])
    pd.testing.assert_frame_equal(
        used.iloc[first.rows].reset_index(drop=True),
        used.loc[other.index[second.rows]].reset_index(drop=True),
    )
    np.testing.assert_array_equal(first.units, second.units)


def test_a_resample_keeps_its_units_and_survives_pickling():
    cohort = build_cohort(TABLE, FORMULAS["binomial"], site="centre")
    sample = pickle.loads(pickle.dumps(cohort.take(np.array([7, 7, 3]))))
    design = learn_design(cohort, penalized=True)
    assert sample.units.tolist() == [7, 7, 3]
    assert [sample.sites.levels[k] for k in sample.sites.codes] == TABLE.centre[sample.rows].tolist()
    np.testing.assert_array_equal(design.encode(sample).X, design.encode(cohort).X[[7, 7, 3]])


def test_other_terms_can_be_swapped_in():
    cohort = build_cohort(TABLE, "died ~ age + sex", keep=["age"])
    (age,), (sex,) = cohort.terms
    curve = age._replace(quantiles=(0.1, 0.5, 0.9))
    design = learn_design(cohort.with_terms([(curve, sex), (curve,), (sex,)]), penalized=False)
    assert design.names == ["age", "rcs(age)[1]", "sex[m]", "age:sex[m]", "rcs(age)[1]:sex[m]"]
    assert design.kept.tolist() == [True, True, False, False, False]


def test_limits_hold_before_anything_is_allocated():
    codes = np.arange(60_000)
    table = pd.DataFrame({"y": codes % 2, "a": codes // 2, "b": codes % 2000, "c": codes // 30})
    with pytest.raises(InputError, match="30,000 levels"):
        build_cohort(table, "y ~ factor(a)", as_is=["a", "b", "c"])
    with pytest.raises(InputError, match="4,004,001 columns"):
        build_cohort(table, "y ~ factor(b):factor(c)", as_is=["a", "b", "c"])
    limits.require_size(5_000_000, 500)
    limits.require_size(10_000, 200_000)
