"""Ordered levels with proportional odds: logit P(Y ≤ k) = tₖ − η.

A level's probability is P(Y ≤ k)·P(Y ≥ k)·(1 − exp(tₖ₋₁ − tₖ)). So each threshold is a logistic regression
on the two levels beside it, and the last factor keeps the thresholds apart. Rows are sorted by level.
"""

from functools import cached_property

import numpy as np
from scipy.special import expit

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import compiled, entry
from bedside.core.vectors import fill, total
from bedside.families.base import Family
from bedside.families.binomial import logistic
from bedside.families.contract import CURVE, EVALUATE, Response
from bedside.families.kinds import Kind
from bedside.families.likelihood import NO_TABLE, Likelihood, NothingToFit
from bedside.families.links import LOGIT
from bedside.families.predictions import Predictions

_GAPS = 2  # the memory's rows: curvature at the threshold above each row, at the one below, and of the gaps


@compiled
def _one_side(
    eta: Floats, threshold: float, sign: float, weights: Floats, score: Floats, curvature: Floats
) -> tuple[float, float]:
    loss = pull = 0.0
    for i in range(len(eta)):
        weight = weights[i]
        surprise, against, variance = logistic(sign * (eta[i] - threshold))
        score[i] += sign * weight * against
        curvature[i] = weight * variance
        loss += weight * surprise
        pull -= sign * weight * against
    return loss, pull


@entry(EVALUATE)
def _evaluate(response: Response, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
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
def _curve(response: Response, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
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


class OrdinalLikelihood(Likelihood):
    evaluate = _evaluate
    curve = _curve

    @staticmethod
    def order(y: Floats, strata: Ints | None) -> Ints:
        return np.argsort(y, kind="stable")

    @cached_property
    def response(self) -> Response:
        """`rows` holds the row at which each level starts."""
        levels = np.unique(self.y) if self.levels is None else self.levels
        starts = np.append(np.searchsorted(self.y, levels), len(self.y)).astype(np.uint32)
        memory = np.zeros((3, max(len(self.y), len(levels))))
        return Response(self.y, self.shares, starts[None], NO_TABLE, memory)

    def start(self, offset: Floats) -> Floats:
        shares = np.add.reduceat(self.shares, self.response.rows[0, :-1])
        if len(shares) < 2:
            raise NothingToFit("The outcome has only one level. At least two are needed.")
        below, above = np.cumsum(shares)[:-1], np.cumsum(shares[::-1])[-2::-1]
        return np.asarray(np.log(below / above) + self.shares @ offset)

    def curvature(self) -> Floats:
        return np.asarray(self.response.memory[:_GAPS, : len(self.y)].sum(axis=0))

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        return own + shift[:, None]

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        return intercept - shift[:, None]


class Ordinal(Family):
    name, kind, link, likelihood = "ordinal", Kind.ORDINAL, LOGIT, OrdinalLikelihood
    title, measure = "proportional odds regression", "odds ratio"
    reading = "An odds ratio above 1 means higher odds of a higher level."
    assumption = "proportional odds"

    def predict(
        self, eta: Floats, dispersion: float = np.nan, thresholds: tuple[float, ...] = ()
    ) -> Predictions:
        """Each level's chance, as a product: a difference of cumulative chances loses the small ones."""
        below, above = np.array([-np.inf, *thresholds]), np.array([*thresholds, np.inf])
        chances = expit(above - eta[:, None]) * expit(eta[:, None] - below) * -np.expm1(below - above)
        return Predictions.of(chances, eta)

    def log_density(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        return np.asarray(np.log(predicted[np.arange(len(y)), y.astype(int)]))
