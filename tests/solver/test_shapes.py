"""The shapes of data that take a way of their own through the solver."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from bedside import cv_path, fit_path
from bedside.solver.kernel.columns import STRETCH
from bedside.solver.kernel.packing import Packed
from bedside.solver.kernel.standardizing import Standardized
from bedside.solver.path.fitting import pose
from bedside.solver.path.observations import Data
from bedside.solver.penalties import LASSO
from tests.solver.problems import FAMILIES, assert_finished, assert_stationary, simulate

each_family = pytest.mark.parametrize("family", FAMILIES)


@each_family
@pytest.mark.parametrize(
    ("penalty", "alpha"), [("lasso", None), ("enet", 0.005), ("mnet", 0.005), ("ridge", None)]
)
def test_very_wide_data(family, penalty, alpha):
    rng, (X, y) = np.random.default_rng(0), simulate(family, n=70, p=1500, rho=0.1, flags=0.1)
    X[:, :200] = np.exp(2 * X[:, :200])  # skewed columns are the hardest to round
    options = {"weights": rng.uniform(0.1, 3, 70), "penalty_factor": np.r_[rng.uniform(0.5, 2, 1499), 0]}
    path = fit_path(X, y, family, penalty, alpha=alpha, n_lambdas=30, **options)
    assert_finished(path)
    assert_stationary(X, y, path, **options)
    assert penalty == "lasso" or np.count_nonzero(path.coef[-1]) > 300


def test_wide_ridge_has_its_closed_form():
    X, y = simulate("gaussian", n=30, p=400)
    X = X[:, X.std(axis=0) > 0]
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = Z.T @ np.linalg.solve(Z @ Z.T + 30 * 0.7 * np.eye(30), y - y.mean())
    path = fit_path(X, y, "gaussian", "ridge", lambdas=[0.7], tol=1e-10)
    np.testing.assert_allclose(path.coef[0] * X.std(axis=0), expected, atol=1e-8)


@each_family
@pytest.mark.parametrize("penalty", ["lasso", "ridge", "snet"])
def test_many_rare_flags(family, penalty):
    _, y = simulate(family, n=2500)
    X = sparse.random_array((2500, 600), density=0.02, rng=0) > 0
    path = fit_path(X, y, family, penalty, n_lambdas=12, min_ratio=0.02)
    assert path.converged.all()
    assert np.count_nonzero(path.coef[-1]) > 400
    assert_stationary(X.toarray().astype(float), y, path)


def test_sparse_input_stays_sparse():
    X, (_, y) = sparse.random_array((20_000, 3_000), density=0.001, rng=0), simulate("binomial", n=20_000)
    fit_path(X.tocsc()[:, :3], y, "binomial")  # so that compiling is not counted
    tracemalloc.start()
    path = fit_path(X, y, "binomial", "ridge", n_lambdas=5, min_ratio=0.001)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert path.converged.all()
    assert peak < 0.1 * 8 * 20_000 * 3_000


@each_family
def test_no_penalty_finds_the_maximum_on_nearly_collinear_columns(family):
    X, y = simulate(family, n=400, p=8)
    mixed = X.copy()
    mixed[:, 1:5] = X[:, :1] + X[:, 1:5] * [1e-3, 1e-5, 1e-7, 1e-8]  # the same model
    plain, path = fit_path(X, y, family, "none"), fit_path(mixed, y, family, "none")
    assert path.converged.all()
    assert path.loglik[0] == pytest.approx(plain.loglik[0], abs=1e-5)
    assert np.ptp(mixed @ path.coef[0].T - X @ plain.coef[0].T, axis=0).max() < 1e-5


@each_family
@pytest.mark.parametrize("penalty", ["none", "ridge", "lasso", "mcp"])
def test_identical_and_constant_columns(family, penalty):
    X, y = simulate(family)
    X = np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2], X[:, -1], np.full(len(X), 0.1)])
    path = fit_path(X, y, family, penalty)
    assert path.converged.all()
    assert not path.coef[..., -1].any()
    assert_stationary(X, y, path)


def test_counts_without_overdispersion_get_poissons_fit():
    X, _ = simulate("poisson")
    y = np.random.default_rng(0).binomial(6, 1 / (1 + np.exp(-0.3 * X[:, 0])))
    negbin, poisson = (fit_path(X, y, family, tol=1e-9) for family in ("negbin", "poisson"))
    assert negbin.converged.all()
    assert np.isinf(negbin.theta).all()
    np.testing.assert_allclose(negbin.coef, poisson.coef, atol=1e-7)


def test_a_path_stops_at_a_nearly_perfect_fit():
    X, _ = simulate("gaussian")
    y = X[:, 0] - X[:, 1]
    path = fit_path(X, y, "gaussian")
    explained = 1 - (y[:, None] - X @ path.coef.T).var(axis=0) / y.var()
    assert np.flatnonzero(path.converged)[-1] == np.argmax(explained >= 0.999) < 99


@pytest.mark.parametrize("penalty", ["mnet", "snet"])
def test_local_convexity_follows_the_least_eigenvalue(penalty):
    X, y = simulate("gaussian", p=12, rho=0.7)
    path = fit_path(X, y, "gaussian", penalty, alpha=0.8, gamma=3)
    correlation, bend = np.corrcoef(X.T), 1 / 3 if penalty == "mnet" else 1 / 2
    least = [np.linalg.eigvalsh(correlation[np.ix_(b != 0, b != 0)]).min(initial=9) for b in path.coef]
    expected = least > bend - 0.2 * path.lambdas
    assert 0 < expected.sum() < 100
    np.testing.assert_array_equal(path.convex(X, y), expected)


@pytest.mark.parametrize("flags", [0.1, 0.9])
def test_columns_that_are_read_in_place_give_the_same_fit(flags):
    X, y = simulate("binomial", n=60, p=700, flags=flags)
    copied, in_place = (
        cv_path(each, y, "binomial", n_lambdas=10, folds=3, tol=1e-9) for each in (X, np.asfortranarray(X))
    )
    np.testing.assert_allclose(in_place.curves[0].loglik, copied.curves[0].loglik)
    np.testing.assert_allclose(in_place.path.coef, copied.path.coef, atol=1e-8)


def test_a_sparse_matrix_is_left_as_it_was_given():
    cells = np.array([1.0, 0, 2, 1, 1, 1]), np.array([3, 0, 3, 1, 2, 5]), np.array([0, 3, 6])
    X, y = sparse.csc_array(cells, shape=(8, 2)), np.arange(8.0)  # unsorted, with a 0 and a cell given twice
    before = [each.copy() for each in cells]
    path = fit_path(X, y, "gaussian", "none")
    np.testing.assert_equal([X.data, X.indices, X.indptr], before)
    np.testing.assert_allclose(path.coef, fit_path(X.toarray(), y, "gaussian", "none").coef)


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_rare_flags_that_go_together(penalty):
    rng = np.random.default_rng(0)
    X = 1.0 * (np.repeat(rng.random((1500, 20)) < 0.03, 20, axis=1) & (rng.random((1500, 400)) < 0.95))
    y = X[:, ::7] @ rng.normal(size=58) + rng.normal(size=1500)
    path = fit_path(sparse.csc_array(X), y, "gaussian", penalty, n_lambdas=30)
    assert path.converged.all()
    assert_stationary(X, y, path)


def test_a_fit_that_runs_out_of_steps_owns_up_to_the_columns_that_it_left_out():
    X, y = simulate("binomial", n=300, p=100)
    problem = pose(Data(X, y), "binomial", "efron", None, tol=1e-30)
    assert problem.follow(LASSO, np.array([1e-3])).violation[0] > 1e-3


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sparse.csc_array])
@pytest.mark.parametrize("n", [STRETCH, STRETCH + 1, 2 * STRETCH + 700])
def test_products_are_right_across_stretches_of_rows(layout, n):
    rng = np.random.default_rng(n)
    X = 1.0 * (rng.random((n, 6)) < [0.01, 0.3, 0.9, 0.1, 0, 1])
    X[:, [3, 5]] *= rng.normal(size=(n, 2))  # a list with values, and a whole column
    X[-5:, :5] = 1  # so that one flag is only in the last rows
    packed = (Packed.from_sparse if layout is sparse.csc_array else Packed.from_dense)(
        layout(X), np.arange(n)
    )
    some = np.flatnonzero((rng.random(n) < 0.7) | (X[:, 4] == 1))
    for rows in (np.arange(n), some, some[(some < 9000) | (X[some, 4] == 1)]):
        weights, vector, coef = (
            rng.dirichlet(np.ones(len(rows))),
            rng.normal(size=len(rows)),
            rng.normal(size=6),
        )
        design, Z = Standardized.of(packed.take(rows), weights), X[rows] - weights @ X[rows]
        Z /= np.sqrt(weights @ Z**2)
        np.testing.assert_allclose(design.times(coef * np.sign(design.unit)), Z @ coef, atol=1e-9)
        np.testing.assert_allclose(
            design.transpose_times(vector) * np.sign(design.unit), vector @ Z, atol=1e-7
        )
