"""Cox's partial likelihood, with strata, delayed entry, and Efron's or Breslow's rule for ties.

y has the columns time and event, or entry, exit and event.
"""

from functools import cached_property

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.sums import group_max, totals, weighted_gram
from bedside.families import cox_kernel
from bedside.families.base import Family
from bedside.families.derivatives import Derivatives
from bedside.families.kernel_contract import PackedOutcome
from bedside.families.kinds import Kind
from bedside.families.likelihood import Likelihood, NothingToFit
from bedside.families.links import CLOGLOG
from bedside.families.outcomes import CENSORED, EVENT
from bedside.families.risk_sets import RiskSets


class CoxLikelihood(Likelihood):
    evaluate = cox_kernel.evaluate
    curve = cox_kernel.curve

    @staticmethod
    def invalid(y: Floats) -> tuple[Bools, str]:
        wrong = (y[:, 0] < 0) | ((y[:, -1] != CENSORED) & (y[:, -1] != EVENT))
        if y.shape[1] == 3:
            rule = "An entry must be 0 or more and before its exit, and an event must be 0 or 1"
            return wrong | (y[:, 0] >= y[:, 1]), rule
        return wrong, "A time must be 0 or more, and an event must be 0 or 1"

    @staticmethod
    def order(y: Floats, strata: Ints | None) -> Ints:
        keys = y[:, -1] == EVENT, -y[:, -2]
        return np.lexsort(keys if strata is None else (*keys, strata))

    @cached_property
    def response(self) -> PackedOutcome:
        return cox_kernel.pack(self.y, self.shares, self.strata, self.ties)

    def null_intercepts(self, offset: Floats) -> Floats:
        if not self.informative.any():
            raise NothingToFit("There are no events, so there is nothing to predict.")
        return np.empty(0)

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets.of(self.y, self.weights, self.strata, self.ties)

    def derivatives(self, eta: Floats, own: Floats) -> "CoxDerivatives":
        return CoxDerivatives(self.sets, self.weights, eta)

    def orderings(self) -> tuple[Ints, Ints]:
        """Together they say that each death has the highest η in its risk set."""
        higher, lower = self.sets.pairs()
        return higher[higher != lower], lower[higher != lower]

    @cached_property
    def saturated_loss(self) -> float:
        return cox_kernel.saturated_loss(self.response)

    @property
    def informative(self) -> Bools:
        return np.asarray(self.y[:, -1] == EVENT)

    def curvature(self) -> Floats:
        return cox_kernel.curvature(self.response, self.counts)

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        return np.zeros(len(own))

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        return np.empty((len(shift), 0))

    def loglik(self, loss: Floats, dispersion: Floats) -> Floats:
        return -self.total * (loss + cox_kernel.share_of_deaths(self.response) * float(np.log(self.total)))


class CoxDerivatives(Derivatives):
    def __init__(self, sets: RiskSets, weights: Floats, eta: Floats) -> None:
        top = group_max(np.where(sets.last < 0, -np.inf, eta), sets.row_stratum)
        eta = np.clip(eta - top, -600, 0)  # only complete separation reaches the floor
        self.sets, self.risk, self.died = sets, weights * np.exp(eta), weights[sets.deaths]
        self.total = sets.over_rows_at_risk(self.risk)
        expected = self.expected(np.ones(len(self.total)))
        loglik = self.died @ eta[sets.deaths] - sets.weight @ np.log(self.total)
        super().__init__(float(loglik), np.bincount(sets.deaths, self.died, len(eta)) - expected, expected)

    def curved(self, X: Floats) -> Floats:
        return super().curved(X) - self.expected(self.means(X))

    def gram(self, X: Floats, factor: Floats | None = None, *, rough: bool = False) -> Floats:
        """The sum over deaths of X's covariance among those at risk, each times its `factor`."""
        sets, expected = self.sets, self.curvature if factor is None else self.expected(factor)
        # A death's mean is (whole − gone × dying) / total, so tied deaths share three products.
        size = self.total[np.diff(sets.set_of_death, prepend=-1) > 0]  # of each set, lest a square underflow
        whole, dying = ((each.T / size).T for each in sets.over_sets(X, self.risk))
        weight = sets.weight * (1 if factor is None else factor) * (size[sets.set_of_death] / self.total) ** 2
        plain, once, twice = (totals(sets.set_of_death, weight * sets.gone**power) for power in range(3))
        tied = np.flatnonzero(totals(sets.set_of_death, sets.gone))
        shared = (dying[tied].T * twice[tied] / 2 - whole[tied].T * once[tied]) @ dying[tied]
        means = weighted_gram(whole, plain, rough) + shared + shared.T
        return np.asarray(weighted_gram(X, expected, rough) - means)

    def coefficient_scores(self, X: Floats, factor: Floats | None = None) -> Floats:
        """Score residuals of X, or of X times a `factor` that changes from one time of death to the next."""
        sets, means, ones = self.sets, self.means(X), np.ones(len(self.total))
        factor = ones if factor is None else factor
        scores = self.expected((factor * means.T).T) - (self.expected(factor) * X.T).T
        surprise = X[sets.deaths].T - sets.over_ties(means).T / sets.over_ties(ones)
        scores[sets.deaths] += (self.died * factor * surprise).T
        return scores

    def means(self, X: Floats) -> Floats:
        """For each death, the mean of X among those at risk, weighted by their hazards."""
        return (self.sets.over_rows_at_risk(X, self.risk).T / self.total).T

    def expected(self, by_death: Floats) -> Floats:
        """For each row, the sum of `by_death` over the deaths, each times its chance of being this row's."""
        hazard = (by_death.T * (self.sets.weight / self.total)).T
        return (self.risk * self.sets.over_deaths_faced(hazard).T).T


class Cox(Family):
    name, kind, link, likelihood = "cox", Kind.SURVIVAL, CLOGLOG, CoxLikelihood
    title, measure = "Cox regression", "hazard ratio"
    reading = "A hazard ratio above 1 means a higher risk."
    assumption = "proportional hazards"
