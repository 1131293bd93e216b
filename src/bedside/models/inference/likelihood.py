"""Each family's log-likelihood with its exact first and second derivatives.

The solver needs only a diagonal curvature in η. Standard errors and tests need the whole observed
information, with the thresholds, θ and Cox's risk sets in it, and each row's share of the score.
"""

import numpy as np
from scipy.special import betaln, digamma, expit, gammaln, log_expit, polygamma

from bedside.core.arrays import Floats, Ints
from bedside.models.inference.fit import Fit
from bedside.models.inference.risk_sets import RiskSets


class Likelihood:
    """Weighted derivatives at one fit, in η and in the family's own parameters (log θ, intercepts)."""

    loglik: float
    score: Floats  # ∂ℓ/∂η for each row
    curvature: Floats  # −∂²ℓ/∂η² for each row; for Cox an upper bound
    own_scores: Floats  # a column for each own parameter
    own_cross: Floats  # −∂²ℓ/∂η∂own, likewise
    own_information: Floats

    def curved(self, X: Floats) -> Floats:
        """The matrix −∂²ℓ/∂η∂ηᵀ times X."""
        return self.curvature[:, None] * X

    def gradient(self, X: Floats) -> Floats:
        return np.concatenate([self.own_scores.sum(0), self.score @ X])

    def gram(self, X: Floats) -> Floats:
        """The coefficients' block of the information."""
        rooted = np.sqrt(self.curvature)[:, None] * X
        return rooted.T @ rooted

    def information(self, X: Floats) -> Floats:
        cross = self.own_cross.T @ X
        return np.block([[self.own_information, cross], [cross.T, self.gram(X)]])

    def row_scores(self, X: Floats) -> Floats:
        return np.column_stack([self.own_scores, self.score[:, None] * X])


class Glm(Likelihood):
    """Gaussian (with σ² = 1), binomial, Poisson and negative binomial."""

    def __init__(self, fit: Fit) -> None:
        y, w, eta = fit.outcome.values, fit.outcome.weights, fit.eta + fit.intercepts[0]
        if fit.family == "gaussian":
            loglik, score, curvature = -0.5 * (y - eta) ** 2, y - eta, np.ones(len(y))
        elif fit.family == "binomial":
            sign = 2 * y - 1
            miss = expit(-sign * eta)
            loglik, score, curvature = log_expit(sign * eta), sign * miss, miss * (1 - miss)
        elif not fit.has_theta:
            mu = np.exp(eta)
            loglik, score, curvature = y * eta - mu - gammaln(y + 1), y - mu, mu
        else:
            mu, theta = np.exp(eta), fit.theta
            combinations = -betaln(theta, y + 1) - np.log(theta + y)
            loglik = combinations + y * (eta - np.log(theta)) - (y + theta) * np.log1p(mu / theta)
            score, curvature = (y - mu) / (1 + mu / theta), mu * (1 + y / theta) / (1 + mu / theta) ** 2
        self.loglik, self.score, self.curvature = float(w @ loglik), w * score, w * curvature
        self.own_scores, self.own_cross = self.score[:, None], self.curvature[:, None]
        self.own_information = np.array([[self.curvature.sum()]])
        if fit.has_theta:
            self._add_log_theta(y, w, np.exp(eta), fit.theta)

    def _add_log_theta(self, y: Floats, w: Floats, mu: Floats, theta: float) -> None:
        counts, position = np.unique(y, return_inverse=True)  # polygamma is slow, and counts repeat
        first = (digamma(counts + theta) - digamma(theta))[position] - np.log1p(mu / theta)
        first -= (y - mu) / (theta + mu)
        second = (polygamma(1, counts + theta) - polygamma(1, theta))[position]
        second += mu / (theta * (theta + mu)) + (y - mu) / (theta + mu) ** 2
        cross = -self.score * mu / (theta + mu)
        self.own_scores = np.column_stack([w * theta * first, self.score])
        self.own_cross = np.column_stack([cross, self.curvature])
        corner = -w @ (theta**2 * second + theta * first)
        self.own_information = np.array([[corner, cross.sum()], [cross.sum(), self.curvature.sum()]])


class CumulativeLogit(Likelihood):
    """A row's probability is F(u) − F(l) = F(u)·F(−l)·(1 − exp(l − u)), with u and l the thresholds
    above and below its level, less η. The product form loses no digits in the tails."""

    def __init__(self, fit: Fit) -> None:
        w, eta, k = fit.outcome.weights, fit.eta, len(fit.intercepts)
        self.level = level = ordinal_levels(fit)
        cuts = np.r_[-np.inf, fit.intercepts, np.inf]
        upper, lower, gap = cuts[level + 1] - eta, cuts[level] - eta, np.diff(cuts)[level]
        self.loglik = float(w @ (log_expit(upper) + log_expit(-lower) + np.log(-np.expm1(-gap))))
        q = 1 / np.expm1(gap)
        self.score = w * (expit(lower) - expit(-upper))
        at_upper, at_lower = w * expit(upper) * expit(-upper), w * expit(lower) * expit(-lower)
        self.curvature = at_upper + at_lower

        above, below = np.eye(k + 1, k)[level], np.eye(k + 1, k, -1)[level]  # which thresholds those are
        self.own_scores = (above.T * w * (expit(-upper) + q) - below.T * w * (expit(lower) + q)).T
        self.own_cross = -(above.T * at_upper + below.T * at_lower).T
        between = above - below
        self.own_information = (between.T * w * q * (1 + q)) @ between - np.diag(self.own_cross.sum(0))


class PartialLikelihood(Likelihood):
    """Cox's. Under Efron's rule the l-th of d tied deaths finds l/d of each of them gone from the risk
    set, and each death carries the mean of their weights."""

    def __init__(self, fit: Fit) -> None:
        self.sets = sets = RiskSets(fit.outcome, fit.strata)
        w, eta, at = fit.outcome.weights, fit.eta, sets.set_of_death
        top = np.full(sets.row_stratum.max() + 1, -np.inf)
        np.maximum.at(top, sets.row_stratum, np.where(sets.last < 0, -np.inf, eta))
        eta = np.clip(eta - top[sets.row_stratum], -600, 0)  # only complete separation reaches the floor
        self.risk = w * np.exp(eta)
        self.row_weight = w[sets.deaths]
        self.weight = (sets.dying @ self.row_weight / sets.tied)[at]
        self.gone = (np.arange(len(at)) - sets.first_death[at]) / sets.tied[at] * (fit.ties == "efron")
        self.total = self._sums(np.ones((len(w), 1)))[:, 0]

        self.loglik = float(self.row_weight @ eta[sets.deaths] - self.weight @ np.log(self.total))
        self.curvature = self._expected(np.ones((len(at), 1)))[:, 0]
        self.score = w * fit.outcome.event - self.curvature
        self.own_scores = self.own_cross = np.empty((len(w), 0))
        self.own_information = np.empty((0, 0))

    def curved(self, X: Floats) -> Floats:
        return self.curvature[:, None] * X - self._expected(self._means(X))

    def gram(self, X: Floats, factor: Floats | None = None) -> Floats:
        """The sum over deaths of X's covariance among those at risk, each times its `factor`."""
        factor = np.ones(len(self.total)) if factor is None else factor
        means = self._means(X)
        squares = (X * self._expected(factor[:, None])).T @ X
        return np.asarray(squares - (means.T * self.weight * factor) @ means)

    def row_scores(self, X: Floats, factor: Floats | None = None) -> Floats:
        """Score residuals of X, or of X times a `factor` that changes from one time of death to the next."""
        sets, means = self.sets, self._means(X)
        by_death = np.ones((len(means), 1)) if factor is None else factor[:, None]
        scores = self._expected(by_death * means) - self._expected(by_death) * X
        tied_means = (sets.dying @ means / sets.tied[:, None])[sets.set_of_death]
        scores[sets.deaths] += self.row_weight[:, None] * by_death * (X[sets.deaths] - tied_means)
        return scores

    def _sums(self, X: Floats) -> Floats:
        sets, weighted = self.sets, self.risk[:, None] * X
        dying = (sets.dying @ weighted[sets.deaths])[sets.set_of_death]
        return np.asarray(sets.at_risk(weighted)[sets.set_of_death] - self.gone[:, None] * dying)

    def _means(self, X: Floats) -> Floats:
        """For each death, the mean of X among those at risk, weighted by their hazards."""
        return self._sums(X) / self.total[:, None]

    def _expected(self, by_death: Floats) -> Floats:
        """For each row, the sum of `by_death` over the deaths, each times its chance of being this row's."""
        sets, hazard = self.sets, by_death * (self.weight / self.total)[:, None]
        sums = sets.leaving.T @ sets.so_far(sets.dying @ hazard)
        sums[sets.deaths] -= (sets.dying @ (self.gone[:, None] * hazard))[sets.set_of_death]
        return np.asarray(self.risk[:, None] * sums)


def likelihood(fit: Fit) -> Likelihood:
    if fit.family == "cox":
        return PartialLikelihood(fit)
    return CumulativeLogit(fit) if fit.family == "ordinal" else Glm(fit)


def ordinal_levels(fit: Fit) -> Ints:
    """Each row's position among the levels that occur."""
    y = fit.outcome.values
    return np.searchsorted(np.unique(y[fit.outcome.weights > 0])[:-1], y)
