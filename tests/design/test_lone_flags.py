import numpy as np
import pandas as pd
import pytest

import bedside
from bedside.design.build_cohort import build_cohort
from bedside.design.draft import draft_design
from bedside.design.lone_flags import lone_flags


def table(flagged, rows=120):
    """The flagged patients' outcomes are far from everyone else's."""
    rng, flag = np.random.default_rng(0), np.arange(rows) < flagged
    age = rng.normal(60, 9, rows)
    return pd.DataFrame(
        {
            "stay": age / 9 + rng.normal(size=rows) + 8 * flag,
            "age": age,
            "hiv": flag * 1,
            "walks": np.where(flag, "No", np.where(np.arange(rows) > 100, "Unknown", "Yes")),
            "dose": flag * rng.uniform(1, 5, rows),
        }
    )


@pytest.mark.parametrize("penalty", ["smooth", "lasso", "ridge", "none"])
@pytest.mark.parametrize("flag", ["hiv", "walks", "dose"])
def test_a_model_says_nothing_of_the_few_patients_with_a_flag(flag, penalty):
    def effect(flagged, **options):
        rows = table(flagged).assign(age=lambda t: t.age.where(t.index > 0, t.age[9]))
        options |= {"family": "gaussian", "penalty": penalty, "validation": "none", "bootstrap": 0}
        predicted = bedside.develop(rows, f"stay ~ age + {flag}", **options).model.predict(rows).prediction
        return predicted[0] - predicted[9]

    assert effect(4) == pytest.approx(0, abs=1e-12)
    assert effect(5) > 2
    assert effect(4, **({"min_cell": 1} if penalty == "none" else {"keep": [flag]})) > 2


def test_a_patient_with_many_rows_counts_once():
    rows = table(12).assign(patient_id=np.arange(120) // 4)
    cohort = build_cohort(rows, "stay ~ age + hiv", family="gaussian", min_cell=5)
    assert lone_flags(cohort) == ["hiv"]


def test_a_very_wide_table_leaves_them_out_too():
    genes = pd.DataFrame(np.random.default_rng(1).normal(size=(120, 1001))).add_prefix("g")
    cohort = build_cohort(table(2).join(genes), "stay ~ .", family="gaussian", min_cell=5)
    assert set(draft_design(cohort).terms) == {"age", *genes}


def visits(count, others=0):
    """Of the twelve in intensive care, one has this count, and so have some others."""
    rng, flag = np.random.default_rng(0), np.arange(300) < 12
    x = rng.normal(size=300) * ~flag
    y = rng.poisson(5 * np.exp(0.4 * x)) * (rng.random(300) > 0.4) * ~flag
    y[: 1 + others] = count
    ward = np.where(flag, "icu", rng.choice(["a", "b", "c"], 300))
    return pd.DataFrame({"y": y, "x": x, "icu": flag * 1, "ward": ward})


def if_above_zero(model, rows):
    found = model.predict(rows).iloc[0]
    return found.prediction / (1 - found.zero)


@pytest.mark.parametrize(
    ("family", "penalty"), [("hurdle", "smooth"), ("zinb", "smooth"), ("hurdle", "lasso")]
)
@pytest.mark.parametrize("term", ["icu", "ward", "factor(ward, ref='icu')", "(1 | ward)"])
def test_a_count_part_does_not_tell_a_lone_count(family, penalty, term):
    options = {"validation": "none", "bootstrap": 0, "retuned": 0, "cluster": "none", "folds": 3}
    lone, many = (
        bedside.develop(rows, f"y ~ x + {term}", family, penalty, **options).model
        for rows in (visits(40), visits(40, others=4))
    )
    assert if_above_zero(lone, visits(40)) < 7
    assert not any(0 < abs(b) < 1e-9 for b in lone.main.coef)
    assert if_above_zero(many, visits(40)) > 25


def test_the_zero_part_keeps_the_flag_and_a_refit_does_not_tell_the_count():
    options = {"validation": "none", "bootstrap": 0, "retuned": 0}
    study = bedside.develop(visits(40), "y ~ x + icu", "hurdle", **options)
    assert study.model.predict(visits(40)).zero[0] > 0.7
    assert any("Left out of the count part" in note and "icu" in note for note in study.notes)
    old = bedside.develop(visits(5, others=5), "y ~ x + icu", "hurdle", "none", **options).model
    new = bedside.validate(visits(80), model=old, recalibrate="refit").model
    assert if_above_zero(new, visits(80)) < 10
