"""Ordered levels with proportional odds: logit P(Y ≤ k) = tₖ − η.

A level's probability is P(Y ≤ k)·P(Y ≥ k)·(1 − exp(tₖ₋₁ − tₖ)). So each threshold is a logistic regression
on the two levels beside it, and the last factor keeps the thresholds apart. The solver sorts rows by level.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bedside.core.arrays import Floats, Ints, cached_rows
from bedside.core.compiling import compiled, entry
from bedside.core.sums import Groups, totals
from bedside.core.vectors import fill, total
from bedside.families.base import Family
from bedside.families.binomial import lesser_odds, logistic_given, logistic_terms
from bedside.families.derivatives import Derivatives, Own
from bedside.families.kernel_contract import CURVE, EVALUATE, PackedOutcome
from bedside.families.kinds import Kind
from bedside.families.likelihood import NO_TABLE, Likelihood, NothingToFit
from bedside.families.links import LOGIT
from bedside.families.predictions import Predictions

_GAPS = 2  # the memory's rows: curvature at the threshold above each row, at the one below, and of the gaps


@compiled
def _one_side(
    eta: Floats, threshold: float, sign: float, weights: Floats, score: Floats, curvature: Floats
) -> tuple[float, float]:
    lesser_odds(eta, -threshold, curvature)
    loss = pull = 0.0
    for i in range(len(eta)):
        weight = weights[i]
        surprise, against, variance = logistic_given(sign * (eta[i] - threshold), curvature[i])
        score[i] += sign * weight * against
        curvature[i] = weight * variance
        loss += weight * surprise
        pull -= sign * weight * against
    return loss, pull


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    starts, weights, memory = response.rows[0], response.weights, response.memory
    fill(score, 0.0)
    fill(own_score, 0.0)
    loss = 0.0
    for k in range(len(own)):
        for side in range(2):
            rows = slice(starts[k + side], starts[k + side + 1])
            part, pull = _one_side(
                eta[rows], own[k], 2.0 * side - 1, weights[rows], score[rows], memory[side][rows]
            )
            loss += part
            own_score[k] += pull
    for k in range(1, len(own)):
        gap, share = own[k] - own[k - 1], total(weights[starts[k] : starts[k + 1]])
        if not gap > 0:
            return np.inf
        push = 1 / np.expm1(gap)
        loss += share * np.log1p(push)
        own_score[k] += share * push
        own_score[k - 1] -= share * push
        memory[_GAPS, k] = share * push * (1 + push)
    return loss


@entry(CURVE)
def _curve(response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
    starts, memory = response.rows[0], response.memory
    fill(out, 0.0)
    for k in range(len(own_step)):
        pull, threshold_step = 0.0, own_step[k]
        for side in range(2):
            rows = slice(starts[k + side], starts[k + side + 1])
            curvature, moved, target = memory[side][rows], step[rows], out[rows]
            for i in range(len(target)):
                product = curvature[i] * (moved[i] - threshold_step)
                target[i] += product
                pull -= product
        own_out[k] = pull
    for k in range(1, len(own_step)):
        product = memory[_GAPS, k] * (own_step[k] - own_step[k - 1])
        own_out[k] += product
        own_out[k - 1] -= product


def gap_terms(gap: Floats) -> tuple[Floats, Floats]:
    """What the gap between a level's two thresholds adds to its log chance, and the derivative of that."""
    share = -np.expm1(-gap)
    return np.log(share), np.exp(-gap) / share


class Cuts(NamedTuple):
    """A stratum has a threshold between each two neighbouring levels that occur in it."""

    below: Ints  # the one just below each row's level; −1 if there is none
    above: Ints
    stratum: Ints  # of each threshold
    log_odds: Floats  # of lying below each


class OrdinalLikelihood(Likelihood):
    evaluate = _evaluate
    curve = _curve

    @staticmethod
    def order(y: Floats, strata: Ints | None) -> Ints:
        return np.argsort(y, kind="stable")

    @cached_property
    def scale(self) -> Floats:
        """The levels that have thresholds between them."""
        return np.unique(self.y) if self.levels is None else self.levels

    @property
    def starts(self) -> NDArray[np.uint32]:
        """The row at which each level starts."""
        return np.append(np.searchsorted(self.y, self.scale), len(self.y)).astype(np.uint32)

    @cached_property
    def response(self) -> PackedOutcome:
        memory = np.zeros((3, max(len(self.y), len(self.scale))))
        return PackedOutcome(self.y, self.shares, self.starts[None], NO_TABLE, memory)

    @cached_property
    def cuts(self) -> Cuts:
        levels = np.unique(self.y)
        cell, shape = self.groups * len(levels) + np.searchsorted(levels, self.y), (-1, len(levels))
        shares = totals(cell, self.shares, (self.groups.max() + 1) * len(levels)).reshape(shape)
        up_to, beyond = shares.cumsum(1), np.zeros_like(shares)
        beyond[:, :-1] = shares[:, :0:-1].cumsum(1)[:, ::-1]
        is_cut = (shares > 0) & (beyond > 0)
        earlier = is_cut.cumsum() - is_cut.ravel()
        below = np.where((shares > 0).cumsum(1).ravel() > 1, earlier - 1, -1)
        above = np.where(is_cut.ravel(), earlier, -1)
        return Cuts(below[cell], above[cell], is_cut.nonzero()[0], np.log(up_to[is_cut] / beyond[is_cut]))

    def null_intercepts(self, offset: Floats) -> Floats:
        if not len(self.cuts.stratum):
            raise NothingToFit("The outcome has only one level. At least two are needed.")
        return self.cuts.log_odds + self._means(offset)[self.cuts.stratum]

    def derivatives(self, eta: Floats, own: Floats) -> Derivatives:
        w, (below, above, *_) = self.weights, self.cuts
        lower, upper = np.append(own, -np.inf)[below], np.append(own, np.inf)[above]
        past_lower, under, at_lower = logistic_terms(eta - lower)
        short_of_upper, over, at_upper = logistic_terms(upper - eta)
        between, push = gap_terms(upper - lower)
        loglik = float(w @ (past_lower + short_of_upper + between))
        at_lower, at_upper, apart = w * at_lower, w * at_upper, w * push * (1 + push)
        cuts = [Own(below, -w * (under + push), -at_lower), Own(above, w * (over + push), -at_upper)]
        by_lower, by_upper = Groups(below, len(own)), Groups(above, len(own))
        diagonal = by_lower.sum(at_lower + apart) + by_upper.sum(at_upper + apart)
        beside = np.arange(len(own) - 1), np.arange(1, len(own)), -by_upper.sum(apart)[1:]
        return Derivatives(loglik, w * (under - over), at_lower + at_upper, cuts, diagonal, beside)

    def orderings(self) -> tuple[Ints, Ints]:
        return self._between(self.cuts.below, self.cuts.above)

    def curvature(self) -> Floats:
        return np.asarray(self.response.memory[:_GAPS, : len(self.y)].sum(axis=0))

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        return own + shift[:, None]

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        return intercept - shift[:, None]

    def at_levels(self, levels: Floats, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """The thresholds beside a level that these rows lack are equal, or infinite at an end."""
        seen = np.searchsorted(np.unique(self.y), levels[:-1], side="right")
        return coef, np.r_[-np.inf, intercept, np.inf][seen]


class Ordinal(Family):
    name, kind, link, likelihood = "ordinal", Kind.ORDINAL, LOGIT, OrdinalLikelihood
    title, measure = "proportional odds regression", "odds ratio"
    reading = "An odds ratio above 1 means higher odds of a higher level."
    assumption = "proportional odds"

    def predict(
        self, eta: Floats, dispersion: float = np.nan, thresholds: tuple[float, ...] = ()
    ) -> Predictions:
        return Predictions.of(level_chances(eta, np.array(thresholds)), eta)


def level_chances(eta: Floats, thresholds: Floats) -> Floats:
    """As products: a difference of cumulative chances loses the small ones. Each row may have thresholds
    of its own."""
    chances = np.ones((len(eta), thresholds.shape[-1] + 1))
    for rows in cached_rows(*chances.shape):
        own, part = thresholds if thresholds.ndim == 1 else thresholds[rows], chances[rows]
        with np.errstate(over="ignore", divide="ignore"):
            odds = np.exp(eta[rows, None] - own)  # of lying above each cut
            part[:, :-1] /= 1 + odds
            part[:, 1:] /= 1 + 1 / odds
        part[:, 1:-1] *= -np.expm1(own[..., :-1] - own[..., 1:])
    return chances
