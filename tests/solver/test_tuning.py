import numpy as np
import pytest

from bedside import cv_path, fit_path
from bedside.solver.path.observations import Data, Observations
from bedside.solver.tuning.folds import fold_ids
from tests.reference.cases import SURVIVAL
from tests.solver.problems import FAMILIES, assert_stationary, objective, simulate

each_family = pytest.mark.parametrize("family", FAMILIES)


def logliks(X, y, path):
    fits = zip(path.coef, path.intercept, path.dispersion, strict=True)
    return np.array([objective(X, y, path).loglik(*fit) for fit in fits])


@each_family
def test_cross_validation_equals_a_loop_by_hand(family):
    X, y = simulate(family, n=200)
    fold, options = np.arange(200) % 4, {"lambdas": np.geomspace(0.3, 0.001, 12), "tol": 1e-9}
    expected = 0
    for k in range(4):
        train = X[fold != k], y[fold != k]
        path = fit_path(*train, family, **options)
        if family in SURVIVAL:
            expected += logliks(X, y, path) - logliks(*train, path)
        else:
            expected += logliks(X[fold == k], y[fold == k], path)
    tuned = cv_path(X, y, family, folds=fold, **options)
    np.testing.assert_allclose(tuned.curves[0].loglik, expected, rtol=1e-7)
    assert tuned.index == expected.argmax()
    np.testing.assert_allclose(tuned.coef, fit_path(X, y, family, **options).coef[tuned.index], atol=1e-7)


@each_family
def test_a_validation_set_chooses_by_its_likelihood(family):
    X, y = simulate(family, n=240)
    tuned = cv_path(X[:120], y[:120], family, validation=(X[120:], y[120:]), n_lambdas=20)
    expected = logliks(X[120:], y[120:], tuned.path)
    assert tuned.index == expected.argmax()
    assert tuned.cv_loglik == pytest.approx(expected.max())


@each_family
@pytest.mark.parametrize("penalty", ["ridge", "lasso", "enet", "adaptive"])
def test_tuning_ignores_row_order_column_order_and_units(family, penalty):
    X, y = simulate(family)
    rows, unit = np.random.default_rng(0).permutation(len(X)), np.array([1e6, -1, 1e-6, 1, 3, -2])
    plain = cv_path(X, y, family, penalty, n_lambdas=20, tol=1e-8)
    moved = cv_path(((X + 2020) * unit)[rows, ::-1], y[rows], family, penalty, n_lambdas=20, tol=1e-8)
    np.testing.assert_allclose(moved.coef[..., ::-1] * unit, plain.coef, atol=1e-5)


@pytest.mark.parametrize("penalty", ["ridge", "enet", "adaptive", "mnet", "snet"])
def test_tuning_ignores_the_units_of_a_measurement(penalty):
    X, y = simulate("gaussian")
    plain, scaled = (cv_path(X, y * unit, "gaussian", penalty, n_lambdas=20, tol=1e-8) for unit in (1, 1e4))
    np.testing.assert_allclose(scaled.coef / 1e4, plain.coef, atol=1e-5)


@each_family
@pytest.mark.parametrize("shape", [{}, {"n": 50, "p": 300}])
def test_adaptive_factors_come_from_the_tuned_ridge(family, shape):
    X, y = simulate(family, **shape)
    tuned, ridge = (cv_path(X, y, family, penalty, tol=1e-8) for penalty in ("adaptive", "ridge"))
    size = np.abs(ridge.coef * X.std(axis=0))
    np.testing.assert_allclose(1 / tuned.path.penalty_factor, size, atol=1e-5 * size.max())
    assert_stationary(X, y, tuned.path, penalty_factor=tuned.path.penalty_factor)


@each_family
@pytest.mark.parametrize("penalty", ["ridge", "lasso", "adaptive", "mcp"])
def test_a_refit_on_the_same_rows_is_the_fit(family, penalty):
    X, y = simulate(family)
    tuned = cv_path(X, y, family, penalty, n_lambdas=30, tol=1e-8)
    coef, intercept = tuned.refit(X, y)
    np.testing.assert_allclose(np.append(coef, intercept), np.append(tuned.coef, tuned.intercept), atol=1e-5)


def test_the_default_grid_scales_gamma_by_the_null_curvature():
    X, y = simulate("binomial")
    curves, variance = cv_path(X, y, "binomial", "mnet", n_lambdas=5).curves, y.var()
    expected = [(alpha, gamma / variance) for alpha in (1, 0.8, 0.6, 0.4, 0.2) for gamma in (2.5, 3.7, 6)]
    np.testing.assert_allclose([(curve.alpha, curve.gamma) for curve in curves], expected)
    assert cv_path(X, y, "binomial", "mcp", gamma=3, n_lambdas=5).gamma == 3


def test_each_rule():
    X, y = simulate("binomial", n=300, p=25)
    best = cv_path(X, y, "binomial")
    (curve,), path = best.curves, best.path
    size = 1 + np.count_nonzero(path.coef, axis=1)
    chosen = {rule: cv_path(X, y, "binomial", rule=rule).index for rule in ("1se", "aic", "bic")}
    assert chosen == {
        "1se": np.argmax(curve.loglik >= curve.loglik.max() - curve.se[best.index]),
        "aic": np.argmin(-2 * path.loglik + 2 * size),
        "bic": np.argmin(-2 * path.loglik + np.log(300) * size),
    }
    fewest = cv_path(X, y, "binomial", rule="misclassification").index
    assert curve.misclassification[fewest] == pytest.approx(curve.misclassification.min())


@pytest.mark.parametrize("p", [6, 200])
def test_ridge_counts_the_trace_of_its_hat_matrix(p):
    X, y = simulate("gaussian", n=50, p=p, flags=0)
    tuned = cv_path(X, y, "gaussian", "ridge")
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(X.T))
    assert tuned.df == pytest.approx(2 + np.sum(eigenvalues / (eigenvalues + tuned.lambda_)))


def test_a_best_value_at_the_end_extends_the_path():
    X, y = simulate("poisson", n=400)
    tuned = cv_path(X, y, "poisson", min_ratio=0.3, n_lambdas=10)
    assert tuned.lambda_ < 0.29 * tuned.path.lambdas[0]


def test_an_unconverged_value_is_never_chosen():
    X, _ = simulate("gaussian")
    tuned = cv_path(X, X[:, 0] - X[:, 1], "gaussian")
    assert not tuned.path.converged.all()
    assert tuned.path.converged[tuned.index]


def test_folds_share_out_events_and_keep_groups_whole():
    X, y = simulate("binomial", n=300, level=-2.5)
    sample, groups = Observations.of(Data(X, y), "binomial", "efron"), np.arange(300) // 50
    assert np.ptp(np.bincount(fold_ids(sample, 10, None, 1), y)) <= 1
    fold = fold_ids(sample, 10, groups, 1)
    assert len(set(fold)) == len(set(zip(fold, groups, strict=True))) == 6
