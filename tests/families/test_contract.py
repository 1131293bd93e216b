"""What every family promises under every penalty."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bedside import fit_path
from bedside.solver.path.observations import Data, Observations
from tests.reference.cases import SURVIVAL
from tests.solver.problems import (
    FAMILIES,
    PATH_PENALTIES,
    assert_finished,
    assert_stationary,
    objective,
    simulate,
)

each_family = pytest.mark.parametrize("family", FAMILIES)
each_penalty = pytest.mark.parametrize("penalty", PATH_PENALTIES)
HARD = {
    "plain": {},
    "wide": {"n": 40, "p": 90},
    "correlated": {"rho": 0.99, "p": 12},
    "large counts": {"level": 7.0},
    "rare events": {"level": -3.5, "n": 300},
    "one column": {"p": 1},
}


def extras(family, n, rng):
    rows = {"weights": rng.uniform(0.2, 3, n), "offset": rng.normal(0, 0.3, n)}
    if family == "multinomial":
        rows["offset"] = rng.normal(0, 0.3, (n, 3))
    if family in SURVIVAL:
        rows |= {"strata": rng.integers(3, size=n), "ties": str(rng.choice(["efron", "breslow"]))}
    return rows


def assert_same_fit(ours, theirs):
    np.testing.assert_allclose(ours.lambdas, theirs.lambdas, rtol=1e-7)
    for name in ("coef", "intercept", "loglik"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5)


@each_family
@pytest.mark.parametrize("seed", range(4))
def test_derivatives_match_finite_differences(family, seed):
    rng, (X, y), h = np.random.default_rng(seed), simulate(family, seed, level=seed), 1e-6
    rows = extras(family, len(X), rng)
    ties = rows.pop("ties", "efron")
    likelihood = Observations.of(Data(X, y, **rows), family, ties).likelihood
    eta = rng.normal(0, 0.5, len(X))
    own = likelihood.start(eta) + 0.1
    step, own_step = rng.normal(size=len(X)), rng.normal(size=len(own))

    def across(own_step):
        return (likelihood.at(eta + side * step, own + side * own_step) for side in (-h, h))

    (before, after), here = across(own_step), likelihood.at(eta, own)
    slope = here.score @ step + here.own_score @ own_step
    assert (before.loss - after.loss) / (2 * h) == pytest.approx(slope, rel=1e-5, abs=1e-7)

    exact = slice(0, 1 if family == "negbin" else None)  # θ's curvature is only a stand-in
    own_step[len(own_step[exact]) :] = 0
    before, after = across(own_step)
    likelihood.at(eta, own)
    curved, own_curved = np.empty_like(eta), np.empty_like(own)
    likelihood.curve.run(likelihood.response, step, own_step, curved, own_curved)
    np.testing.assert_allclose(curved, (before.score - after.score) / (2 * h), rtol=1e-5, atol=1e-8)
    own_change = (before.own_score - after.own_score) / (2 * h)
    np.testing.assert_allclose(own_curved[exact], own_change[exact], rtol=1e-5, atol=1e-8)


@each_family
@each_penalty
@pytest.mark.parametrize("kind", HARD)
def test_hard_problems_become_stationary(family, penalty, kind, request):
    if (family, penalty, kind) == ("finegray", "scad", "wide"):
        reason = "η runs past what exp can hold just before the fit counts as perfect; the path says so"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    X, y = simulate(family, seed=3, **HARD[kind])
    if penalty == "none":
        X = X[:, -12:]  # with more columns than rows there is no maximum
    path = fit_path(X, y, family, penalty)
    assert_finished(path)
    assert_stationary(X, y, path)


@pytest.mark.parametrize("seed", [13, 41, 75, 104])
def test_a_zero_inflated_path_gets_past_a_saddle(seed):
    X, y = simulate("zinb", seed, **HARD["wide"])
    path = fit_path(X, y, "zinb", "ridge")
    assert path.converged.all()
    assert_stationary(X, y, path)


@each_family
@settings(max_examples=40, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), penalty=st.sampled_from(PATH_PENALTIES), p=st.integers(1, 15))
def test_weights_offsets_strata_and_factors(family, seed, penalty, p):
    rng, (X, y) = np.random.default_rng(seed), simulate(family, seed, p=p)
    rows, factor = extras(family, len(X), rng), rng.choice([0, 0.5, 1, 3], p)
    path = fit_path(X, y, family, penalty, n_lambdas=20, penalty_factor=factor, **rows)
    assert path.converged.all()
    assert_stationary(X, y, path, penalty_factor=factor, **rows)
    rows["weights"] /= rows["weights"][rows["weights"] > 0].mean()  # as sampling weights are scaled
    loglik = objective(X, y, path, **rows).loglik(path.coef[-1], path.intercept[-1], path.dispersion[-1])
    assert path.loglik[-1] == pytest.approx(loglik, rel=1e-8)


@each_family
@pytest.mark.parametrize("penalty", ["lasso", "enet", "mcp", "scad", "mnet", "snet"])
def test_zeros_are_exact_and_the_path_starts_where_they_end(family, penalty):
    X, y = simulate(family, p=20)
    path = fit_path(X, y, family, penalty)
    assert not path.coef[0].any()
    assert 0 < np.count_nonzero(path.coef[1]) < 5
    assert np.abs(path.coef[path.coef != 0]).min() > 1e-9


@each_family
@each_penalty
class TestWhatMustNotMatter:
    def fit(self, X, y, family, penalty, **options):
        ties = "breslow" if family in SURVIVAL and "weights" in options else "efron"
        return fit_path(X, y, family, penalty, n_lambdas=25, tol=1e-9, ties=ties, **options)

    def test_integer_weights_or_repeated_rows(self, family, penalty):
        X, y = simulate(family)
        weights = np.random.default_rng(1).integers(4, size=len(X))
        rows = np.repeat(np.arange(len(X)), weights)
        repeated = self.fit(X[rows], y[rows], family, penalty, weights=None)
        assert_same_fit(self.fit(X, y, family, penalty, weights=weights), repeated)

    def test_row_order(self, family, penalty):
        X, y = simulate(family)
        rows = np.random.default_rng(1).permutation(len(X))
        assert_same_fit(self.fit(X[rows], y[rows], family, penalty), self.fit(X, y, family, penalty))

    def test_units_and_origins(self, family, penalty):
        X, y = simulate(family)
        unit = np.array([1e6, 1e-6, -1, 1, 1, -7])
        moved = self.fit((X + 2020) * unit, y, family, penalty)
        np.testing.assert_allclose(moved.coef * unit, self.fit(X, y, family, penalty).coef, atol=1e-5)

    def test_sparse_or_dense(self, family, penalty):
        X, y = simulate(family, p=9)
        X[:, :3] *= X[:, :3] > 0.5
        assert_same_fit(self.fit(sparse.csr_matrix(X), y, family, penalty), self.fit(X, y, family, penalty))
