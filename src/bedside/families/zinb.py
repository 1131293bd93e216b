"""A zero-inflated count: some patients have a zero for certain, and the others a negative binomial count.

The zero part's η is the log odds of such an excess zero, as in R's `pscl::zeroinfl`.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, log_expit

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import entry
from bedside.families.base import Predictor
from bedside.families.binomial import logistic
from bedside.families.counts import Counts, log_chance_of_zero
from bedside.families.kernel_contract import EVALUATE, PackedOutcome
from bedside.families.links import LOG, LOGIT
from bedside.families.negbin import HIGHEST, phi_at, row_of
from bedside.families.stacked import expand
from bedside.families.two_part import Change, TwoPart, TwoPartLikelihood, finish, record


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    y, weights, memory = response.y, response.weights, response.memory
    expand(response, eta, own[:2], 0)
    (phi, slope), loglik, highest = phi_at(response, own[2]), 0.0, 0.0
    for i in range(len(y)):
        log_mean, zero, above = memory[0, i], memory[1, i], y[i] > 0
        f, (surprise, excess, variance) = row_of(0.0, log_mean, phi), logistic(-zero)
        # Of a zero that was seen: the chance that it is the count's own.
        doubt, share, spread = logistic(zero - f.loglik)
        own_zero, spread = 0.0 if above else share, 0.0 if above else spread
        g = Change(
            (0.0 if above else zero + doubt) - surprise,
            own_zero,
            (0.0 if above else 1 - share) - excess,
            -spread,
            spread,
            variance - spread,
        )
        loglik += record(memory, i, weights[i], y[i], log_mean, phi, f, g)
        highest += log_mean > HIGHEST
    loglik += finish(response, phi, slope, score, own_score)
    return np.inf if highest else -loglik


class ZeroInflatedLikelihood(TwoPartLikelihood):
    evaluate = _evaluate

    def change(self, log_f: Floats, zero: Floats) -> Change:
        is_zero, excess = self.y == 0, expit(zero)
        counted, certain = (
            is_zero * expit(log_f - zero),
            is_zero * expit(zero - log_f),
        )  # the chances of a zero's source
        loglik, spread = is_zero * np.logaddexp(zero, log_f) + log_expit(-zero), counted * certain
        return Change(loglik, counted, certain - excess, -spread, spread, excess * (1 - excess) - spread)

    def part_orderings(self) -> tuple[Ints, Ints]:
        is_zero = self.y == 0
        return self._free_to(fall=np.array([is_zero, ~is_zero]), rise=np.array([self.y < 0, is_zero]))

    def zero_intercepts(self, zeros: Floats, offset: Floats) -> Floats:
        """Half of the zeros are in excess."""
        return np.log(zeros / (2 - zeros)) - self._means(offset)


class ZeroInflated(TwoPart):
    name, title, likelihood = "zinb", "zero-inflated negative binomial regression", ZeroInflatedLikelihood

    def parts(self, levels: Sequence[str]) -> tuple[Predictor, ...]:
        size = "A rate ratio above 1 means a higher count among those who are not an excess zero."
        none = "An odds ratio above 1 means higher odds of an excess zero, and so more zeros."
        return Predictor("count", LOG, "rate ratio", size, True), Predictor(
            "zero", LOGIT, "odds ratio", none, False
        )

    @staticmethod
    def counts(mu: Floats, theta: Floats, zero: Floats) -> Counts:
        log_f = log_chance_of_zero(mu, theta)
        with np.errstate(divide="ignore"):
            return Counts(mu, theta, np.log(-np.expm1(log_f)) - np.logaddexp(zero, log_f))
