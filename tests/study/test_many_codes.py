"""Whole studies on a design that is sparse."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bedside
from bedside.design import compact
from bedside.design.build_cohort import build_cohort
from bedside.report.effects.ratios import ratios, strongest
from tests.models.patients import made_up

QUICK = {"penalty": "lasso", "validation": "split", "bootstrap": 2, "folds": 2, "jobs": 1}


def coded(rows=2500):
    rng = np.random.default_rng(0)
    code, age = rng.integers(120, size=rows), rng.normal(size=rows)
    eta = age + 3 * (code == 110)
    table = pd.DataFrame({"age": age, "code": [f"c{k:03}" for k in code]}).mask(rng.random((rows, 2)) < 0.03)
    return table.assign(
        y=(rng.random(rows) < expit(eta - 1)) * 1,
        t=rng.exponential(np.exp(-eta)).round(3),
        w=rng.uniform(0.5, 2, rows),
    )


@pytest.mark.parametrize(
    ("outcome", "options"), [("y", {"weights": "w"}), ("Surv(t, y)", {"horizon": 1, "censoring": "km"})]
)
def test_a_study_is_that_of_the_dense_design(outcome, options, monkeypatch):
    study = bedside.develop(coded(), f"{outcome} ~ age + code", **QUICK, **options)
    assert compact.code_flags(study.analyses["lasso"].model.design)
    monkeypatch.setattr(compact, "MANY_FLAGS", 10**6)
    dense = bedside.develop(coded(), f"{outcome} ~ age + code", **QUICK, **options)
    for name in ("coefficients", "performance"):
        pd.testing.assert_frame_equal(study.tables[name], dense.tables[name], rtol=2e-3, atol=2e-3)
    # A list with room for few shows the code that matters, and not the first in the alphabet.
    assert [row.column for row in strongest(ratios(study, "lasso").selected, 2)] == ["age", "code[c110]"]


def test_a_recalibration_is_that_of_the_dense_design(monkeypatch):
    table = coded()
    model = made_up(build_cohort(table, "y ~ age + code", missing="impute"), {"age": 1, "code[c110]": 2})
    model = model.with_main(coefficients={name: b or 0.1 for name, b in model.coefficients.items()})
    assert compact.code_flags(model.pruned().design)
    sparse = bedside.validate(table, model=model, recalibrate="slope").model
    monkeypatch.setattr(compact, "MANY_FLAGS", 10**6)
    dense = bedside.validate(table, model=model, recalibrate="slope").model
    assert sparse.coefficients == pytest.approx(dense.coefficients)
