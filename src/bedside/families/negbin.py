"""A count with variance μ + μ²/θ, and the log link.

With φ = 1/θ, and leaving out log y!, a row's log-likelihood is

    Σₖ log(1 + kφ) + y·η − (y + 1/φ)·log(1 + μφ),    k = 0 … y − 1,

which is smooth down to Poisson's at φ = 0. The solver's parameter is log(1 + φȳ) ≥ 0: like φ near 0, and like
log φ further out, whatever the size of the counts.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, digamma, polygamma, xlogy

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import compiled, entry, ordered
from bedside.core.elementary import exp, log1p
from bedside.core.sums import from_the_end, totals
from bedside.families.derivatives import Derivatives, Own
from bedside.families.kernel_contract import CURVE, EVALUATE, PackedOutcome
from bedside.families.likelihood import NO_ROWS, curve_with_intercept
from bedside.families.poisson import Poisson, PoissonLikelihood

HIGHEST = 200.0  # log of a mean, whose cube must not overflow
_SUMMED = 48  # terms of Σₖ that are added one by one; the Euler–Maclaurin formula gives the rest


@ordered
def _log_ratio(u: float) -> tuple[float, float, float, float]:
    """log(1 + u); then L = log(1 + u)/u, −L′ and L″, by their series where the quotients lose digits."""
    logarithm, shrink = log1p(u), 1 / (1 + u)
    small = u < 1e-3
    over = 1 / (1.0 if small else u)
    ratio = 1 - u * (1 / 2 - u * (1 / 3 - u * (1 / 4 - u / 5))) if small else logarithm * over
    first = 1 / 2 - u * (2 / 3 - u * (3 / 4 - u * 0.8)) if small else (ratio - shrink) * over
    second = 2 / 3 - u * (3 / 2 - u * 2.4) if small else (2 * first - shrink * shrink) * over
    return logarithm, ratio, first, second


@compiled
def sum_over_counts(table: Floats, phi: float) -> tuple[float, float, float]:
    """The weighted sum of Σₖ log(1 + kφ) over the rows, and its two derivatives in φ."""
    counts, single, onward = table[0], table[1], table[2]
    value = first = second = 0.0
    for i in range(len(counts)):
        k = counts[i]
        logarithm, ratio, fall, bend = _log_ratio(k * phi)
        growth = 1 + k * phi
        shrink = 1 / growth
        q, term = phi * shrink, single[i] - 0.5 * onward[i]
        value += term * logarithm + onward[i] * (k * (growth * ratio - 1) + q * (1 / 12 - q * q * (1 / 360)))
        first += term * k * shrink
        first += onward[i] * (k * k * (ratio - growth * fall) + shrink**2 * (1 / 12 - q * q * (1 / 120)))
        second += onward[i] * k * (k * k * (growth * bend - 2 * fall) - shrink**3 * (1 / 6))
        second -= term * (k * shrink) ** 2
    return value, first, second


class Row(NamedTuple):
    """A log-likelihood without Σₖ, its derivatives in η and φ, and minus its second derivatives."""

    loglik: float
    by_eta: float
    by_phi: float
    eta_eta: float
    eta_phi: float
    phi_phi: float


@ordered
def row_of(count: float, log_mean: float, phi: float) -> Row:
    mean = exp(log_mean)
    logarithm, ratio, fall, bend = _log_ratio(mean * phi)
    shrink = 1 / (1 + mean * phi)
    return Row(
        count * (log_mean - logarithm) - mean * ratio,
        (count - mean) * shrink,
        mean * (mean * fall - count * shrink),
        mean * (1 + count * phi) * shrink * shrink,
        mean * (count - mean) * shrink * shrink,
        mean * mean * (mean * bend - count * shrink * shrink),
    )


@compiled
def phi_at(response: PackedOutcome, parameter: float) -> tuple[float, float]:
    """φ, and its slope in the solver's parameter."""
    mean_count = response.table[3, 0]
    phi = np.expm1(parameter) / mean_count
    return phi, phi + 1 / mean_count


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    y, weights, curvature, intercept = response.y, response.weights, response.memory[0], own[0]
    phi, slope = phi_at(response, own[1])
    loglik, first, second = sum_over_counts(response.table, phi)
    total = highest = 0.0
    for i in range(len(y)):
        log_mean, weight = eta[i] + intercept, weights[i]
        row = row_of(y[i], log_mean, phi)
        score[i], curvature[i] = weight * row.by_eta, weight * row.eta_eta
        total += weight * row.by_eta
        loglik += weight * row.loglik
        first += weight * row.by_phi
        second -= weight * row.phi_phi
        highest += log_mean > HIGHEST
    own_score[0], own_score[1] = total, first * slope
    # The loss need not be convex in this parameter. Where it is not, step by at most 1.
    response.memory[1, 0] = max(-second * slope * slope - first * slope, abs(first * slope))
    return np.inf if highest else -loglik


@entry(CURVE)
def _curve(response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
    # η and θ are taken as orthogonal, which they are in expectation.
    own_out[0] = curve_with_intercept(response.memory[0], step, own_step[0], out)
    own_out[1] = response.memory[1, 0] * own_step[1]


class NegativeBinomialLikelihood(PoissonLikelihood):
    evaluate = _evaluate
    curve = _curve

    @cached_property
    def mean_count(self) -> float:
        return float(self.shares @ self.y) or 1.0

    @cached_property
    def response(self) -> PackedOutcome:
        """The table holds values of k, the weight of the term at k, and that of the sum of terms up to k."""
        capped = np.minimum(self.y, _SUMMED).astype(int)
        beyond = from_the_end(totals(capped, self.shares))[1:]
        large = self.y > _SUMMED
        counts, which = np.unique(self.y[large], return_inverse=True)
        onward = np.bincount(which, self.shares[large])
        table = np.zeros((4, len(beyond) + 1 + len(counts)))
        table[0] = np.concatenate([np.arange(len(beyond) + 1), counts])
        table[1, : len(beyond)] = beyond
        table[2, len(beyond)], table[2, len(beyond) + 1 :] = -onward.sum(), onward
        table[3] = self.mean_count
        return PackedOutcome(self.y, self.shares, NO_ROWS, table, np.empty((2, len(self.y))))

    @property
    def floor(self) -> Floats:
        return np.array([-np.inf, 0.0])

    def start(self, offset: Floats) -> Floats:
        intercept = self.null_intercepts(offset)
        return np.append(intercept, np.log1p(max(self._excess(offset + intercept), 0) * self.mean_count))

    def dispersion(self, own: Floats, loss: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.mean_count / np.expm1(np.abs(own[:, -1]))

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        return np.column_stack([intercept + shift, np.log1p(self.mean_count / dispersion)])

    def perfect_fits(self, own: Floats) -> tuple[Floats, Floats] | None:
        """Each with the same θ."""
        return np.log(self.y.clip(min=1e-100)), own * [0, 1]

    def guess_log_theta(self, eta: Floats, intercepts: Floats) -> Floats:
        excess = self._excess(eta + intercepts[self.groups])
        return -np.log([excess] if excess >= 1e-9 else [])

    def derivatives(self, eta: Floats, own: Floats) -> Derivatives:
        if len(own) == self.groups.max() + 1:  # θ = ∞
            return super().derivatives(eta, own)
        group = self.groups + 1
        terms = terms_with_theta(self.distinct, eta + own[group], own[0])
        loglik, (score, by_theta), bends = (self.weights * term for term in terms)
        curvature, bend = bends[0, 0], bends[1, 1].sum()
        log_theta = Own(np.zeros_like(group), by_theta, bends[0, 1])
        total, cross = totals(self.groups, curvature), totals(self.groups, log_theta.cross)
        beside = np.zeros(len(cross), np.int64), np.arange(1, len(own)), cross
        # Far from its maximum the likelihood need not be concave in log θ. There, step by about 1.
        shortfall = max(abs(log_theta.score.sum()) + cross @ (cross / total) - bend, 0)
        owns = [log_theta, Own(group, score, curvature)]
        return Derivatives(loglik.sum(), score, curvature, owns, np.append(bend, total), beside, shortfall)

    @cached_property
    def distinct(self) -> tuple[Floats, Ints]:
        """The gamma functions are slow, and counts repeat."""
        return np.unique(self.y, return_inverse=True)

    def _excess(self, eta: Floats) -> float:
        """1/θ, by moments."""
        mean = np.exp(eta)
        return float(self.shares @ ((self.y - mean) ** 2 - mean) / (self.shares @ mean**2))


def terms_with_theta(y: tuple[Floats, Ints], eta: Floats, log_theta: float) -> tuple[Floats, Floats, Floats]:
    """Each row's log-likelihood, its derivatives in η and log θ, and minus its second derivatives.

    y is the distinct counts, and each row's place among them.
    """
    (counts, position), theta, mu = y, np.exp(log_theta), np.exp(eta)
    count, shrink = counts[position], 1 / (theta + mu)
    residual, logarithm = (count - mu) * shrink, np.log1p(mu / theta)
    loglik = _log_ways(counts, theta)[position] + count * (eta - log_theta - logarithm) - theta * logarithm
    first = theta * ((digamma(counts + theta) - digamma(theta))[position] - logarithm - residual)
    second = (polygamma(1, counts + theta) - polygamma(1, theta))[position] + (mu / theta + residual) * shrink
    curvature, cross = theta * mu * (theta + count) * shrink**2, -theta * residual * mu * shrink
    bends = [[curvature, cross], [cross, -(theta**2) * second - first]]
    return loglik, np.array([theta * residual, first]), np.array(bends)


def _log_ways(y: Floats, theta: Floats) -> Floats:
    return np.asarray(-betaln(theta, y + 1) - np.log(theta + y))


class NegativeBinomial(Poisson):
    name, title, likelihood = "negbin", "negative binomial regression", NegativeBinomialLikelihood
    dispersion, may_overdisperse = "theta", False
    # The deviance moves with θ along the path, and can rise as the model improves.
    tuning_measures = ("loglik",)

    def log_density(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        """Poisson's where θ is not finite."""
        finite = np.isfinite(dispersion)
        mu, theta = predicted, np.where(finite, dispersion, 1)
        density = _log_ways(y, theta) + xlogy(y, mu / (theta + mu)) - theta * np.log1p(mu / theta)
        return density if finite.all() else np.where(finite, density, super().log_density(y, mu, dispersion))
