"""A family's compiled side, its NumPy side and its predictions describe one model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bedside.core.sums import centred
from bedside.families import FAMILIES
from bedside.families.slopes import fit_slope, is_separated
from tests.families.probit import Probit
from tests.solver.problems import simulate

EVERY = [*FAMILIES.values(), Probit()]
each_family = pytest.mark.parametrize("family", EVERY, ids=lambda family: family.name)


def rows_for(family, seed=0, n=120):
    """A covariate and an outcome of the family's kind, in the solver's order."""
    X, y = simulate(family.name if family.name in FAMILIES else "binomial", seed, n, p=1)
    order = family.likelihood.order(y, None)
    return X[order, 0], y[order]


@each_family
def test_a_link_has_its_inverse_and_slope(family):
    eta, link = np.linspace(-2, 2, 9), family.link
    assert_allclose(link.link(link.inverse(eta)), eta, atol=1e-12)
    assert_allclose(link.slope(eta), (link.inverse(eta + 1e-6) - link.inverse(eta - 1e-6)) / 2e-6, rtol=1e-6)


@each_family
def test_both_sides_and_the_density_agree(family):
    x, y = rows_for(family)
    eta, weights = x / 3, np.random.default_rng(0).uniform(0.5, 2, len(x))
    likelihood = family.likelihood(y, weights)
    own, intercepts = likelihood.start(eta), likelihood.null_intercepts(eta)
    loss, score, _ = likelihood.at(eta, own)
    spread = likelihood.dispersion(own[None], np.array([0.5]))  # a loss of ½ is σ² = 1
    exact = likelihood.derivatives(eta, np.r_[np.log(spread[: family.dispersion == "theta"]), intercepts])
    loglik = likelihood.loglik(np.array([loss]), spread).item()

    assert_allclose(exact.score, likelihood.total * score, atol=1e-10)
    constant = likelihood.total * np.log(2 * np.pi) / 2 * family.kind.is_measured
    assert exact.loglik - constant == pytest.approx(loglik, rel=1e-10)
    if family.name in FAMILIES and not family.kind.has_time:
        predicted = family.predict(
            eta + intercepts[0] * family.has_intercept, spread.item(), tuple(intercepts)
        )
        density = family.log_density(y, predicted.value, predicted.dispersion)
        assert weights @ density == pytest.approx(loglik, rel=1e-10)


@each_family
def test_many_copies_of_a_stratum_have_its_slope(family):
    (x, y), copies = rows_for(family, n=40), 110
    x = x - x.mean()
    one = fit_slope(family.likelihood(y, np.ones(40)), x, x**2 / 5)
    rows, strata = np.tile(np.arange(40), copies), np.repeat(np.arange(copies), 40)
    many = fit_slope(family.likelihood(y[rows], np.ones(len(rows)), strata), x[rows], x[rows] ** 2 / 5)
    assert many.value == pytest.approx(one.value, abs=1e-9)
    assert many.variance * copies == pytest.approx(one.variance, rel=1e-8)
    assert_allclose(many.influence * copies, one.influence[rows], atol=1e-9)


@each_family
@pytest.mark.parametrize("seed", range(3))
def test_small_strata_with_wild_offsets_reach_the_maximum(family, seed):
    """There, adding a multiple of x to the offset takes just so much off the slope."""
    (x, y), rng = rows_for(family, seed, 900), np.random.default_rng(seed)
    strata = rng.permutation(900) // 6
    if not family.kind.has_time:
        varied = np.bincount(strata, np.abs(centred(y, np.ones(900), strata))) > 1e-9
        x, y, strata = x[varied[strata]], y[varied[strata]], (varied.cumsum() - 1)[strata[varied[strata]]]
    likelihood, offset = family.likelihood(y, np.ones(len(x)), strata), rng.normal(0, 4, len(x))
    x = centred(x, likelihood.weights, strata)
    assert not is_separated(likelihood, x)
    slope = fit_slope(likelihood, x, offset).value
    assert fit_slope(likelihood, x, offset + 3 * x).value == pytest.approx(slope - 3, abs=1e-7)
