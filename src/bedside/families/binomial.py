"""An outcome of 0 or 1, with the logit link."""

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.compiling import compiled, entry, ordered
from bedside.core.elementary import exp, log1p_of_fraction
from bedside.families.base import Family
from bedside.families.kernel_contract import EVALUATE, PackedOutcome
from bedside.families.kinds import Kind
from bedside.families.likelihood import Likelihood, NothingToFit
from bedside.families.links import LOGIT


@ordered
def logistic(margin: float) -> tuple[float, float, float]:
    """For an outcome with these log odds: −log of its chance, the chance against it, and the variance."""
    return logistic_given(margin, exp(-abs(margin)))


@compiled
def lesser_odds(eta: Floats, intercept: float, out: Floats) -> None:
    """In a loop of its own, since the processor overlaps more rows of two short loops than of a long one."""
    for i in range(len(eta)):
        out[i] = exp(-abs(eta[i] + intercept))


@ordered
def logistic_given(margin: float, odds: float) -> tuple[float, float, float]:
    """The same as `logistic`, given the odds of the less likely outcome."""
    likelier = 1 / (1 + odds)
    loss = log1p_of_fraction(odds) - (margin if margin < 0 else 0.0)
    return loss, likelier if margin < 0 else odds * likelier, odds * likelier * likelier


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    y, weights, curvature, intercept = response.y, response.weights, response.memory[0], own[0]
    lesser_odds(eta, intercept, curvature)
    loss = total = 0.0
    for i in range(len(y)):
        sign, weight = 2 * y[i] - 1, weights[i]
        surprise, against, variance = logistic_given(sign * (eta[i] + intercept), curvature[i])
        score[i], curvature[i] = weight * sign * against, weight * variance
        loss += weight * surprise
        total += weight * sign * against
    own_score[0] = total
    return loss


def logistic_terms(margin: Floats) -> tuple[Floats, Floats, Floats]:
    """With p the chance at these log odds: log p, 1 − p and p(1 − p), all from one exp."""
    odds = np.exp(-np.abs(margin))
    likelier = 1 / (1 + odds)
    miss = np.where(margin < 0, likelier, odds * likelier)
    return np.minimum(margin, 0) - np.log1p(odds), miss, odds * likelier**2


class BinomialLikelihood(Likelihood):
    evaluate = _evaluate

    @staticmethod
    def invalid(y: Floats) -> tuple[Bools, str]:
        return (y != 0) & (y != 1), "A binomial outcome must be 0 or 1"

    def terms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        sign = 2 * self.y - 1
        loglik, miss, variance = logistic_terms(sign * eta)
        return loglik, sign * miss, variance

    def null_intercepts(self, offset: Floats) -> Floats:
        events, others = self._means(self.y), self._means(1 - self.y)
        if not (events.all() and others.all()):
            raise NothingToFit("The outcome has only one class. Rows with and without the event are needed.")
        return np.log(events / others) - self._means(offset)

    def orderings(self) -> tuple[Ints, Ints]:
        return self._between(np.where(self.y == 1, self.groups, -1), np.where(self.y == 0, self.groups, -1))


class Binomial(Family):
    name, kind, link, likelihood = "binomial", Kind.BINARY, LOGIT, BinomialLikelihood
    title, measure = "logistic regression", "odds ratio"
    reading = "An odds ratio above 1 means a higher risk."
    tuning_measures = ("deviance", "misclassification")

    def log_density(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        return np.log(np.where(y == 1, predicted, 1 - predicted))
