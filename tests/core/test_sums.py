import numpy as np
import pytest
from numpy.testing import assert_allclose

from bedside.core import sums


@pytest.mark.parametrize("shift", [-1, -0.5, 0])
def test_a_gram_matrix_in_pieces_takes_weights_of_any_sign(shift):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(9000, 4)), rng.random(9000) + shift
    expected = (X.T * weights) @ X
    assert_allclose(sums.weighted_gram(X, weights), expected, atol=1e-9)
    assert_allclose(sums.weighted_gram(X, weights, rough=True), expected, atol=1e-2)
    assert_allclose(sums.weighted_gram(X[:, 0], weights), expected[0, 0])


def test_a_large_matrix_is_summed_by_group_column_by_column(monkeypatch):
    rng = np.random.default_rng(0)
    X, weights, groups = rng.normal(size=(3, 50)).T, rng.random(50), rng.integers(-1, 4, 50)
    monkeypatch.setattr(sums, "COPIED_CELLS", 0)
    expected = [weights[groups == k] @ X[groups == k] for k in range(5)]
    assert_allclose(sums.Groups(groups, 5).sum(X, weights), expected)


@pytest.mark.parametrize("columns", [3, 100])
def test_rows_in_runs_are_summed_by_group(columns):
    rng = np.random.default_rng(0)
    groups = np.repeat([2, -1, 0, 2, 3], 30)
    X, weights = rng.normal(size=(150, columns)), rng.random(150)
    expected = np.array([weights[groups == k] @ X[groups == k] for k in range(5)])
    assert_allclose(sums.Groups(groups, 5).sum(X, weights), expected)
    assert_allclose(sums.Groups(groups, 5).sum(X[:, 0], weights), expected[:, 0])


@pytest.mark.parametrize("values", [[-3, 0, 0.5, 1, 1, 9], [4.5, 5], [0.2], [0, 8]])
def test_rows_are_shared_between_knots_as_by_interpolation(values):
    knots, weights = np.array([0.0, 1, 4, 6, 8]), np.arange(1.0, len(values) + 1)
    expected = [weights @ np.interp(values, knots, heights) for heights in np.eye(5)]
    assert_allclose(sums.shared_between(np.array(values), weights, knots), expected, atol=1e-14)
