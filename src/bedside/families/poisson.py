"""A count whose variance is its mean, with the log link."""

from functools import cached_property

import numpy as np
from scipy.special import gammaln, xlogy

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.compiling import entry
from bedside.core.elementary import exp
from bedside.families.base import Family
from bedside.families.kernel_contract import EVALUATE, PackedOutcome
from bedside.families.kinds import Kind
from bedside.families.likelihood import Likelihood, NothingToFit
from bedside.families.links import LOG


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    y, weights, curvature, intercept = response.y, response.weights, response.memory[0], own[0]
    loss = total = 0.0
    for i in range(len(y)):
        log_mean, weight, count = eta[i] + intercept, weights[i], y[i]
        mean = exp(log_mean)
        score[i], curvature[i] = weight * (count - mean), weight * mean
        loss += weight * (mean - count * log_mean)
        total += weight * (count - mean)
    own_score[0] = total
    return loss


class PoissonLikelihood(Likelihood):
    evaluate = _evaluate

    @staticmethod
    def invalid(y: Floats) -> tuple[Bools, str]:
        return (y < 0) | (y != np.rint(y)), "A count must be a whole number, 0 or more"

    def terms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        mu = np.exp(eta)
        return self.y * eta - mu - self.log_factorials, self.y - mu, mu

    def null_intercepts(self, offset: Floats) -> Floats:
        if not self.y.any():
            raise NothingToFit("Every count is 0, so there is nothing to predict.")
        largest = offset.max()
        return np.asarray(np.log(self._means(self.y) / self._means(np.exp(offset - largest))) - largest)

    def orderings(self) -> tuple[Ints, Ints]:
        """Only a count of 0 can be fitted ever better, by a mean that falls."""
        return self._between(np.where(self.y > 0, self.groups, -1), self.groups)

    @cached_property
    def log_factorials(self) -> Floats:
        return np.asarray(gammaln(self.y + 1))

    @cached_property
    def saturated_loss(self) -> float:
        return float(self.shares @ (self.y - xlogy(self.y, self.y)))

    def loglik(self, loss: Floats, dispersion: Floats) -> Floats:
        return -self.total * loss - float(self.weights @ self.log_factorials)


class Poisson(Family):
    name, kind, link = "poisson", Kind.COUNT, LOG
    likelihood = PoissonLikelihood
    title, measure = "Poisson regression", "rate ratio"
    reading = "A rate ratio above 1 means a higher count."
    assumption, may_overdisperse = "overdispersion", True

    def log_density(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        return np.asarray(xlogy(y, predicted) - predicted - gammaln(y + 1))
