"""The sparse matrix of a design with many codes is the dense one."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from bedside.design import design as design_module
from bedside.design.build_cohort import build_cohort
from bedside.design.compact import encode_compactly
from bedside.design.learn_design import learn_design
from bedside.design.parts import Part


def coded(rows: int, levels: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    share = 1 / (np.arange(levels) + 2)
    code, age = rng.choice(levels, rows, p=share / share.sum()), rng.normal(60, 10, rows)
    table = pd.DataFrame(
        {
            "age": age + 5 * (code == 0),
            "code": [f"c{k}" for k in code],
            "sex": rng.choice(["f", "m"], rows),
            "ward": rng.choice([f"w{k}" for k in range(40)], rows),
            "y": rng.integers(2, size=rows),
        }
    )
    return table.mask((rng.random(table.shape) < 0.05) & (table.columns != "y"))


@pytest.mark.parametrize("missing", ["impute", "fill", "drop"])
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ code + rcs(age, 3) * sex + (1 | ward)"])
@pytest.mark.parametrize("min_cell", [1, 5])
def test_held_out_rows_get_the_same_matrix(formula, missing, min_cell, monkeypatch):
    monkeypatch.setattr(design_module, "BATCH", 4000)
    cohort = build_cohort(coded(9000, 300, min_cell), formula, missing=missing, min_cell=min_cell)
    design = learn_design(cohort.take(np.arange(0, len(cohort), 2)), penalized=True)
    for own in (design, design.without(design.names[::7])):
        compact, whole = encode_compactly(own, cohort, exact=True), own.encode(cohort)
        assert sparse.issparse(compact.X)
        np.testing.assert_allclose(compact.X.toarray(), whole.X, rtol=1e-14)
        np.testing.assert_array_equal(compact.scorable, whole.scorable)


def test_gaps_among_very_many_levels_are_spread_over_a_sample_that_keeps_their_shares():
    cohort = build_cohort(coded(20_000, 700, 0), "y ~ code", missing="impute")
    design, gaps = learn_design(cohort, penalized=True), np.flatnonzero(cohort.columns.gaps("code"))
    sampled, exact = (encode_compactly(design, cohort, exact).X[gaps] for exact in (False, True))
    assert sampled.nnz <= 20 * len(gaps) < exact.nnz / 30
    np.testing.assert_allclose(sampled.sum(axis=1), 1)
    np.testing.assert_allclose(sampled.mean(axis=0), exact.mean(axis=0), atol=2e-4)


def test_a_design_of_few_levels_stays_dense():
    cohort = build_cohort(coded(500, 20, 0), "y ~ .")
    assert isinstance(encode_compactly(learn_design(cohort, penalized=True), cohort).X, np.ndarray)


def test_a_copy_of_a_design_does_not_keep_the_names_of_the_original():
    design = learn_design(build_cohort(coded(500, 20, 0), "y ~ ."), penalized=True)
    first, *rest = design.names
    assert design.without([first]).names == rest
    assert design == design.model_validate_json(design.model_dump_json(exclude_defaults=True))


@pytest.mark.parametrize("missing", ["impute", "fill", "drop"])
@pytest.mark.parametrize("limits", [None, (-0.5, 3.0)])
def test_curves_on_the_same_knots_are_encoded_together_as_they_are_alone(missing, limits):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(100, 3)), columns=["x", "z", "y"]).assign(y=np.arange(100) % 2)
    design = learn_design(build_cohort(table, "y ~ x + z", missing=missing), penalized=True)
    rows = build_cohort(table.assign(x=(3 * table.x).mask(table.z > 1)), "y ~ x + z", missing="impute")
    parts = [Part(column="x", knots=(-1, 0, 2), heights=h, limits=limits) for h in [(0, 1, 5), (2, -1, 0)]]
    columns = [design_module.Column(name=str(k), term="x", parts=(part,)) for k, part in enumerate(parts)]
    alone = np.hstack([design.with_columns([column]).encode(rows).X for column in columns])
    np.testing.assert_allclose(design.with_columns(columns).encode(rows).X, alone, atol=1e-12)
