"""What hurdle and zero-inflated counts share: a negative binomial `count` part, and a logistic `zero` part.

In both, a row's log-likelihood is a function g of the zero part's η and of log f, where f is the negative
binomial's chance of zero; plus, above 0, the negative binomial's own. A family gives g, and the chain
rule the rest.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_expit

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.compiling import compiled, ordered
from bedside.families.counts import Counts
from bedside.families.derivatives import Derivatives
from bedside.families.kernel_contract import PackedOutcome
from bedside.families.likelihood import NothingToFit
from bedside.families.negbin import (
    NegativeBinomial,
    NegativeBinomialLikelihood,
    Row,
    row_of,
    sum_over_counts,
    terms_with_theta,
)
from bedside.families.predictions import Eta, Predictions
from bedside.families.stacked import Stacked, collect, with_other_parts

_LARGEST_LOG_THETA = 18.0  # a step beyond it is refused, since rounding would swamp θ's score there


class Change(NamedTuple):
    """g, its derivatives in log f and in the zero part's η, and minus its second derivatives."""

    loglik: Any
    by_f: Any
    by_zero: Any
    f_f: Any
    f_zero: Any
    zero_zero: Any


@ordered
def record(
    memory: Floats, i: int, weight: float, count: float, log_mean: float, phi: float, f: Row, g: Change
) -> float:
    """Leave a row's scores and curvatures in the memory, and give its log-likelihood. All are weighted."""
    own, above = row_of(count, log_mean, phi), weight if count > 0 else 0.0
    by_f, f_f, f_zero = weight * g.by_f, weight * g.f_f, weight * g.f_zero
    memory[0, i] = above * own.by_eta + by_f * f.by_eta
    memory[1, i] = weight * g.by_zero
    memory[2, i] = above * own.by_phi + by_f * f.by_phi
    memory[3, i] = above * own.eta_eta + by_f * f.eta_eta + f_f * f.by_eta * f.by_eta
    memory[4, i] = f_zero * f.by_eta
    memory[5, i] = weight * g.zero_zero
    memory[6, i] = above * own.eta_phi + by_f * f.eta_phi + f_f * f.by_eta * f.by_phi
    memory[7, i] = f_zero * f.by_phi
    memory[8, i] = above * own.phi_phi + by_f * f.phi_phi + f_f * f.by_phi * f.by_phi
    return float(above * own.loglik + weight * g.loglik)


@compiled
def finish(response: PackedOutcome, phi: float, slope: float, score: Floats, own_score: Floats) -> float:
    """Go from φ to the solver's parameter, hand over the scores, and give Σₖ.

    Only totals over the rows are ever taken of that parameter's own entries, so the first row carries Σₖ's.
    """
    memory = response.memory
    loglik, first, second = sum_over_counts(response.table, phi)
    memory[2, 0] += first
    memory[8, 0] -= second
    for i in range(memory.shape[1]):
        memory[2, i] *= slope
        memory[6, i] *= slope
        memory[7, i] *= slope
        memory[8, i] = memory[8, i] * slope * slope - memory[2, i]
    collect(response, score, own_score, 0)
    return loglik


class TwoPartLikelihood(Stacked, NegativeBinomialLikelihood):
    curve = Stacked.curve
    has_several_maxima = True

    @abstractmethod
    def change(self, log_f: Floats, zero: Floats) -> Change:
        """For each row."""

    @abstractmethod
    def zero_intercepts(self, zeros: Floats, offset: Floats) -> Floats:
        """A guess for each stratum, from its share of zeros."""

    @property
    def parts(self) -> int:
        return 2

    def part_terms(self, eta: Floats, log_theta: Floats) -> tuple[Floats, Floats, Floats]:
        count, zero = eta
        if len(log_theta):
            none = np.zeros(1), np.zeros(len(count), np.int64)
            own, f = (terms_with_theta(y, count, log_theta[0]) for y in (self.distinct, none))
        else:
            (loglik, score, mu) = self.terms(count)
            own, f = (loglik, score[None], mu[None, None]), (-mu, -mu[None], mu[None, None])
        g, slots, size = self.change(f[0], zero), np.array([0, 2][: len(f[1])]), 2 + len(log_theta)
        above = [np.where(self.y > 0, term, 0) for term in own]
        slopes, bends = np.empty((size, len(zero))), np.empty((size, size, len(zero)))
        slopes[slots], slopes[1] = above[1] + g.by_f * f[1], g.by_zero
        bends[np.ix_(slots, slots)] = above[2] + g.by_f * f[2] + g.f_f * f[1] * f[1][:, None]
        bends[1, slots] = bends[slots, 1] = g.f_zero * f[1]
        bends[1, 1] = g.zero_zero
        return above[0] + g.loglik, slopes, bends

    def derivatives(self, eta: Floats, own: Floats) -> Derivatives:
        """Far from its maximum the likelihood need not be concave, in a stratum's two intercepts or in θ."""
        at, strata = super().derivatives(eta, own), self.groups.max() + 1
        if len(own) > 2 * strata and own[0] > _LARGEST_LOG_THETA:
            at.loglik = -np.inf
        assert at.beside
        shared, *with_theta = at.beside[2].reshape(-1, strata)
        count, zero = at.diagonal[-2 * strata :].reshape(2, -1)
        least = (count + zero) / 2 - np.hypot((count - zero) / 2, shared)
        at.shortfall = np.r_[np.zeros(len(own) - 2 * strata), np.tile(2 * (-least).clip(0), 2)]
        if with_theta:
            (a, b), (count, zero) = with_theta, (at.diagonal + at.shortfall)[1:].reshape(2, -1) + 1e-12
            with np.errstate(all="ignore"):
                explained = (a * a * zero - 2 * a * b * shared + b * b * count) / (count * zero - shared**2)
            at.shortfall[0] = max(abs(at.own[-1].score.sum()) + explained.sum() - at.diagonal[0], 0)
        return at

    def _free_to(self, fall: Bools, rise: Bools) -> tuple[Ints, Ints]:
        """The orderings, given which η can fall at no cost and which can rise. Each is part × row."""
        up, down = (np.flatnonzero(~free & (self.weights > 0)) for free in (fall, rise))
        return np.r_[up, np.full(len(down), -1)], np.r_[np.full(len(up), -1), down]

    def null_intercepts(self, offset: Floats) -> Floats:
        count, zero = with_other_parts(offset, (0, 0))
        level, above = super().null_intercepts(count), self._means(np.sign(self.y))
        if self.y.all():
            raise NothingToFit(
                "No count is 0, so there is nothing for a zero part to fit. If a count cannot be 0, take "
                "off its least value in the formula, as in days - 1 ~ …; or else use the family 'negbin'."
            )
        if self.y.max() == 1:
            raise NothingToFit(
                "Every count is 0 or 1, so there is nothing for a count part to fit. "
                "Use the family 'binomial'."
            )
        return np.append(level - np.log(above), self.zero_intercepts((1 - above).clip(1e-3), zero))

    def start(self, offset: Floats) -> Floats:
        return np.append(self.null_intercepts(offset), np.log1p(self.mean_count / 2))  # θ = 2

    def guess_log_theta(self, eta: Floats, intercepts: Floats) -> Floats:
        """None, if the likelihood falls as φ leaves 0."""
        whole = intercepts.reshape(2, -1)[:, self.groups]
        whole[: len(np.atleast_2d(eta))] += eta
        mu = np.exp(whole[0])
        by_phi = np.sign(self.y) * ((self.y - mu) ** 2 - self.y) + self.change(-mu, whole[1]).by_f * mu**2
        return np.zeros(int(self.shares @ by_phi > 1e-9 * self.mean_count**2))

    @cached_property
    def response(self) -> PackedOutcome:
        return super().response._replace(memory=self.new_memory(3))

    @property
    def floor(self) -> Floats:
        return np.array([-np.inf, -np.inf, 0.0])

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        return NegativeBinomialLikelihood.own(self, intercept, dispersion, shift)

    def perfect_fits(self, own: Floats) -> None:
        return None


class TwoPart(NegativeBinomial):
    is_joint, part_above_zero = True, 0
    method: str  # a sentence for a paper
    equations: tuple[str, str]  # the chance of zero and the mean, from μ, f and the zero part's π

    @staticmethod
    @abstractmethod
    def counts(mu: Floats, theta: Floats, zero: Floats) -> Counts:
        """Each patient's distribution, given the zero part's η."""

    @staticmethod
    @abstractmethod
    def likeliest(y: Floats, theta: Floats) -> Counts:
        """The distributions with this θ that give each count its highest chance."""

    def predict(
        self, eta: Floats, dispersion: float = np.nan, thresholds: tuple[float, ...] = ()
    ) -> Predictions:
        count, zero = with_other_parts(eta, thresholds)
        counts = self.counts(np.exp(count), np.full(len(count), dispersion), zero)
        with np.errstate(divide="ignore"):
            return Predictions(counts.mean, np.log(counts.mean), np.column_stack(counts))

    def combine(self, parts: Sequence[Eta], dispersion: float) -> Predictions:
        fitted, offset = np.transpose([(each.fitted, each.offset) for each in parts], (1, 2, 0))
        return replace(
            super().combine(parts, dispersion), linear=replace(parts[0], fitted=fitted, offset=offset)
        )

    def deviance(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        best = np.column_stack(self.likeliest(y, Counts(*dispersion.T).theta))
        return 2 * (self.log_density(y, y, best) - self.log_density(y, predicted, dispersion))

    def log_density(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        counts = Counts(*dispersion.T)
        above = super().log_density(y, counts.mu, counts.theta) + counts.log_scale
        return np.where(y > 0, above, log_expit(-counts.log_odds))
