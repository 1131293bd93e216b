"""A logistic model for whether a count is above 0, and a negative binomial without its zeros for how far.

The zero part's η is the log odds of a count above 0, as in R's `pscl::hurdle`.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import lambertw

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import entry, ordered
from bedside.core.elementary import exp, log
from bedside.core.sums import totals
from bedside.families.base import Predictor
from bedside.families.binomial import BinomialLikelihood, logistic
from bedside.families.counts import Counts
from bedside.families.kernel_contract import EVALUATE, PackedOutcome
from bedside.families.links import LOG, LOGIT
from bedside.families.negbin import HIGHEST, phi_at, row_of
from bedside.families.stacked import expand
from bedside.families.two_part import Change, TwoPart, TwoPartLikelihood, finish, record

_LEAST_THETA = 0.01


@ordered
def _one_minus(f: float, log_f: float) -> float:
    """By its series where the difference would lose digits."""
    x = log_f
    series = -x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    return series if x > -0.01 else 1 - f


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    y, weights, memory = response.y, response.weights, response.memory
    expand(response, eta, own[:2], 0)
    (phi, slope), loglik, highest = phi_at(response, own[2]), 0.0, 0.0
    for i in range(len(y)):
        above, log_mean = 1.0 if y[i] > 0 else 0.0, memory[0, i]
        log_mean, sign = above * (-HIGHEST if log_mean < -HIGHEST else log_mean), 2 * above - 1
        f, (surprise, against, variance) = row_of(0.0, log_mean, phi), logistic(sign * memory[1, i])
        chance = exp(f.loglik)
        rest = _one_minus(chance, f.loglik)
        odds = above * chance / rest
        g = Change(
            -above * log(rest) - surprise,
            odds,
            sign * against,
            -odds * (1 + odds),
            0.0,
            variance,
        )
        loglik += record(memory, i, weights[i], y[i], log_mean, phi, f, g)
        highest += log_mean > HIGHEST
    loglik += finish(response, phi, slope, score, own_score)
    return np.inf if highest else -loglik


class HurdleLikelihood(TwoPartLikelihood):
    evaluate = _evaluate

    @cached_property
    def crossing(self) -> BinomialLikelihood:
        """Whether each count is above 0."""
        return BinomialLikelihood(np.sign(self.y), self.weights)

    def part_terms(self, eta: Floats, log_theta: Floats) -> tuple[Floats, Floats, Floats]:
        """A zero says nothing of the count part, which so must not overflow there."""
        count = np.where(self.y > 0, eta[0].clip(min=-HIGHEST), 0)
        return super().part_terms(np.array([count, eta[1]]), log_theta)

    def change(self, log_f: Floats, zero: Floats) -> Change:
        (loglik, score, curvature), above, rest = self.crossing.terms(zero), self.y > 0, -np.expm1(log_f)
        odds = above * np.exp(log_f) / rest
        return Change(loglik - above * np.log(rest), odds, score, -odds * (1 + odds), 0, curvature)

    def other_starts(self, own: Floats, coef: Floats, offset: Floats) -> list[tuple[Floats, Floats]]:
        """If θ and the mean have fallen together towards 0, where the likelihood is flat."""
        return [(self.start(offset), coef)] if self.dispersion(own[None], own) < _LEAST_THETA else []

    def part_orderings(self, eta: Floats) -> tuple[Ints, Ints]:
        """A count of 1 is fitted ever better by a mean that falls."""
        y = self.y
        return self._free_to(fall=np.array([y <= 1, y == 0]), rise=np.array([y == 0, y > 0]))

    def zero_intercepts(self, zeros: Floats, offset: Floats) -> Floats:
        return np.log((1 - zeros) / zeros) - self._means(offset)

    def stacked(self, eta: Floats) -> Floats:
        """A longer exposure raises the odds of any count, as it does the count's size."""
        return eta if eta.ndim == 2 else np.array([eta, eta])

    @cached_property
    def saturated_loss(self) -> float:
        """That of `Hurdle.likeliest`, which at θ = ∞ has a closed form. A count of 0 or 1 can be certain."""
        counts, position = self.distinct
        y = counts[counts > 1]
        mu = y + lambertw(-y * np.exp(-y)).real
        return float(totals(position, self.shares)[counts > 1] @ (mu - y * np.log(mu) + np.log(mu / y)))


class Hurdle(TwoPart):
    name, title, likelihood = "hurdle", "hurdle regression", HurdleLikelihood
    method = (
        "The hurdle model joined a logistic regression for whether the count was above zero with a "
        "zero-truncated negative binomial regression for its size."
    )
    # The count part sees no other rows, and its exponent runs wild on values that those few do not span.
    fewest_above_zero = 30
    equations = "1 − π", "π × μ / (1 − f)"

    def parts(self, levels: Sequence[str]) -> tuple[Predictor, ...]:
        size = (
            "A rate ratio above 1 means a higher count, among those whose count is above zero; where counts "
            "are small, their mean changes by less than the ratio."
        )
        some = "An odds ratio above 1 means higher odds of a count above zero, and so fewer zeros."
        return (
            Predictor("count", LOG, "rate ratio", size, True, "the count, once above zero"),
            Predictor("zero", LOGIT, "odds ratio", some, True, "having a count above zero"),
        )

    @staticmethod
    def counts(mu: Floats, theta: Floats, zero: Floats) -> Counts:
        return Counts(mu.clip(min=np.exp(-HIGHEST)), theta, zero)

    @staticmethod
    def likeliest(y: Floats, theta: Floats) -> Counts:
        """Their mean is y. The μ for that is found by halving, and for a count of 1 is as good as 0."""
        certain, low, high = np.where(y > 0, np.inf, -np.inf), np.full(len(y), -50.0), np.log(y + 1)
        for _ in range(35):
            middle = (low + high) / 2
            is_short = Counts(np.exp(middle), theta, certain).mean < y
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return Counts(np.exp(low), theta, certain)
