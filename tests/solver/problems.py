"""Seeded random problems for every family, and the independent objective to check a fit against."""

import numpy as np
from scipy.special import expit

from bedside import families, fit_path
from tests.reference.cases import SURVIVAL, TWO_PART, Objective

FAMILIES = list(families.FAMILIES)
PATH_PENALTIES = ["none", "ridge", "lasso", "enet", "mcp", "scad", "mnet", "snet"]
SHAPE_OF = {"mcp": "mnet", "mnet": "mnet", "scad": "snet", "snet": "snet"}


def simulate(family, seed=0, n=120, p=6, rho=0.3, signal=1.0, level=0.0, flags=0.3):
    """`level` moves the intercept: up for large counts, down for rare events. `flags` is their share."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(rho) * rng.standard_normal((n, 1)) + np.sqrt(1 - rho) * rng.standard_normal((n, p))
    is_flag = np.arange(p) >= p - int(flags * p)
    X[:, is_flag] = X[:, is_flag] > rng.uniform(-1, 1.5, is_flag.sum())
    truth = np.where(rng.permutation(p) < 4, rng.choice([-1, 1], p) * rng.uniform(0.5, 1, p), 0)
    eta = X @ truth
    eta = level + signal * (eta - eta.mean()) / (eta.std() or 1)
    if family == "gaussian":
        return X, eta + rng.standard_normal(n)
    if family == "ordinal":
        return X, np.digitize(eta - max(level, 0) + rng.logistic(size=n), [-1.5, 0, 1.5]).astype(float)
    if family == "multinomial":
        other = signal * (X[:, 0] - X[:, 0].mean())
        y = np.argmax(np.c_[0 * eta, eta - max(level, 0), other] + rng.gumbel(size=(n, 3)), axis=1)
        return X, np.r_[0, 1, 2, y[3:]].astype(float)
    if family in SURVIVAL:
        death, censoring = rng.exponential(np.exp(-eta)), rng.exponential(2, n)
        death[0] = 0
        status = np.where(death <= censoring, 1, 2 * (family == "finegray") * (rng.random(n) < 0.5))
        return X, np.column_stack([np.floor(10 * np.minimum(death, censoring)), status])
    if family in TWO_PART:
        counts = rng.poisson(np.exp(eta + 2) * rng.gamma(2, 0.5, n))
        return X, counts * (rng.random(n) < expit(0.5 + signal * (X[:, 0] - X[:, 0].mean()) / 2)).astype(
            float
        )
    if family == "binomial":
        y = rng.random(n) < expit(eta)
    else:
        y = rng.poisson(np.exp(eta + 1) * (rng.gamma(2, 0.5, n) if family == "negbin" else 1))
    return X, np.r_[max(y[0], 1), y[1:-1], y[-1] * (family != "binomial")].astype(float)


def objective(X, y, path, **options):
    shape = path.shape
    alpha = 1.0 if shape.name == "none" else shape.alpha
    return Objective(X, y, path.family, SHAPE_OF.get(shape.name, "enet"), alpha, shape.gamma, **options)


def assert_stationary(X, y, path, tol=1e-5, **options):
    """Every λ that is called converged is so, against the root mean square of the null model's scores."""
    check = objective(X, y, path, **options)
    rows = {name: value for name, value in options.items() if name != "penalty_factor"}
    null = fit_path(np.zeros_like(X[:, :1]), y, path.family, lambdas=[1], **rows)
    score, _ = check.scores(np.zeros_like(path.coef[0]), null.intercept[0], null.theta[0])
    assert check.worst_violation(path) <= tol * np.sqrt(np.mean(score**2 @ check.share)) * (1 + 1e-6)


def assert_finished(path):
    """Only a path that has stopped for good, at a nearly perfect fit, may leave a λ unconverged."""
    last = np.flatnonzero(path.converged)[-1]
    assert path.converged[: last + 1].all()
    assert (path.coef[last:] == path.coef[last]).all()
