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
from bedside.families.kernel_contract import CURVE, EVALUATE, PackedOutcome
from bedside.families.links import LOG, LOGIT
from bedside.families.negbin import HIGHEST, phi_at, row_of
from bedside.families.stacked import curve_of_slots, expand
from bedside.families.two_part import Change, TwoPart, TwoPartLikelihood, finish, record

_HARDLY_ANY, _NONE = -6.0, -12.0  # log odds of an excess zero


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


@entry(CURVE)
def _steady_curve(
    response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats
) -> None:
    """Take the negative eigenvalue out of each row's curvature in its two η."""
    count, shared, zero = response.memory[3], response.memory[4], response.memory[5]
    for i in range(len(count)):
        a, b, d = count[i], shared[i], zero[i]
        gap = np.sqrt((a - d) * (a - d) / 4 + b * b) + 1e-300
        least = min((a + d) / 2 - gap, 0.0) / (2 * gap)
        count[i], zero[i] = a - least * (gap - (a - d) / 2), d - least * (gap + (a - d) / 2)
        shared[i] = b + least * b
    curve_of_slots(response, step, own_step, out, own_out)


class ZeroInflatedLikelihood(TwoPartLikelihood):
    evaluate = _evaluate
    steady_curve = _steady_curve

    def change(self, log_f: Floats, zero: Floats) -> Change:
        is_zero, excess = self.y == 0, expit(zero)
        counted, certain = (
            is_zero * expit(log_f - zero),
            is_zero * expit(zero - log_f),
        )  # the chances of a zero's source
        loglik, spread = is_zero * np.logaddexp(zero, log_f) + log_expit(-zero), counted * certain
        return Change(loglik, counted, certain - excess, -spread, spread, excess * (1 - excess) - spread)

    def other_starts(self, own: Floats, coef: Floats, offset: Floats) -> list[tuple[Floats, Floats]]:
        """If the average patient has hardly any chance of an excess zero, give every patient a fair one:
        the same, or more where the count is low."""
        can_fit_zeros = np.count_nonzero(coef[0]) > self.counts[self.y == 0].sum()  # by the count part alone
        if own[1] > _HARDLY_ANY or can_fit_zeros:
            return []
        return [(self.start(offset), coef[0] * np.array([[1], [lean]])) for lean in (0, -1)]

    def part_orderings(self, eta: Floats) -> tuple[Ints, Ints]:
        """A zero that the fit leaves to the count part loses nothing if its zero part falls further."""
        is_zero = self.y == 0
        may_be_excess = is_zero & (eta[1] > _NONE)
        return self._free_to(
            fall=np.array([is_zero, ~may_be_excess]), rise=np.array([self.y < 0, may_be_excess])
        )

    def zero_intercepts(self, zeros: Floats, offset: Floats) -> Floats:
        """Half of the zeros are in excess."""
        return np.log(zeros / (2 - zeros)) - self._means(offset)


class ZeroInflated(TwoPart):
    name, title, likelihood = "zinb", "zero-inflated negative binomial regression", ZeroInflatedLikelihood
    method = (
        "The zero-inflated model joined a logistic regression for being an excess zero with a negative "
        "binomial regression for the other patients' counts."
    )
    equations = "π + (1 − π) × f", "(1 − π) × μ"

    def parts(self, levels: Sequence[str]) -> tuple[Predictor, ...]:
        size = "A rate ratio above 1 means a higher count, among those who are not an excess zero."
        none = "An odds ratio above 1 means higher odds of an excess zero, and so more zeros."
        return (
            Predictor("count", LOG, "rate ratio", size, True, "the count"),
            Predictor("zero", LOGIT, "odds ratio", none, False, "being an excess zero"),
        )

    @staticmethod
    def counts(mu: Floats, theta: Floats, zero: Floats) -> Counts:
        log_f = log_chance_of_zero(mu, theta)
        with np.errstate(divide="ignore"):
            return Counts(mu, theta, np.log(-np.expm1(log_f)) - np.logaddexp(zero, log_f))

    @staticmethod
    def likeliest(y: Floats, theta: Floats) -> Counts:
        return Counts.plain(y, theta)
