"""Classes with no order: each class's chance is in proportion to exp(η), with an η for each class.

The solver has a part for every class, so that a penalty treats them all alike. Without a penalty only their
differences are determined, so an η with fewer parts, as on the exact side, is against the first class.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import log_softmax, softmax

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.compiling import entry
from bedside.core.elementary import exp, log
from bedside.core.sums import totals
from bedside.core.vectors import copy, fill
from bedside.families.base import Family, Predictor
from bedside.families.kernel_contract import CURVE, EVALUATE, PackedOutcome
from bedside.families.kinds import Kind
from bedside.families.likelihood import NO_ROWS, NO_TABLE, NothingToFit
from bedside.families.links import LOG
from bedside.families.predictions import Predictions
from bedside.families.stacked import Stacked, expand, part_of, with_other_parts

_ABSENT = -1000.0  # added to the η of a class that a stratum lacks, which leaves it no chance


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    """It leaves each class's chances in its row of the memory."""
    y, weights, memory, classes, n = response.y, response.weights, response.memory, len(own), len(response.y)
    top, scale, first = memory[classes], memory[classes + 1], int(len(eta) < classes * n)
    expand(response, eta, own, first)
    copy(top, memory[0])
    for k in range(1, classes):
        odds = memory[k]
        for i in range(n):
            top[i] = odds[i] if odds[i] > top[i] else top[i]
    fill(scale, 0.0)
    loss = 0.0
    for k in range(classes):
        odds = memory[k]
        for i in range(n):
            margin = odds[i] - top[i]
            odds[i] = value = exp(margin)
            scale[i] += value
            loss -= weights[i] * (y[i] == k) * margin
    for i in range(n):
        loss += weights[i] * log(scale[i])
        scale[i] = 1 / scale[i]
    for k in range(classes):
        chance, out, pull = memory[k], part_of(score, k - first, n), 0.0
        out = out if len(out) else top
        for i in range(n):
            chance[i] = value = chance[i] * scale[i]
            out[i] = surprise = weights[i] * ((y[i] == k) - value)
            pull += surprise
        own_score[k] = pull
    return loss


@entry(CURVE)
def _curve(response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
    """A row's curvature is diag(p) − ppᵀ, which takes one pass over the classes and not two nested ones."""
    weights, memory, classes, n = response.weights, response.memory, len(own_step), len(response.y)
    mean, spare, still = memory[classes], memory[classes + 1], memory[classes + 2]
    first = int(len(step) < classes * n)
    fill(mean, 0.0)
    for k in range(classes):
        chance, moved, shift = memory[k], part_of(step, k - first, n), own_step[k]
        moved = moved if len(moved) else still
        for i in range(n):
            mean[i] += chance[i] * (moved[i] + shift)
    for k in range(classes):
        chance, moved, shift, pull = memory[k], part_of(step, k - first, n), own_step[k], 0.0
        moved, target = (moved, part_of(out, k - first, n)) if len(moved) else (still, spare)
        for i in range(n):
            target[i] = product = weights[i] * chance[i] * (moved[i] + shift - mean[i])
            pull += product
        own_out[k] = pull


class MultinomialLikelihood(Stacked):
    evaluate = _evaluate
    curve = _curve
    is_symmetric = True

    @cached_property
    def classes(self) -> Floats:
        return np.unique(self.y) if self.levels is None else self.levels

    @property
    def parts(self) -> int:
        return len(self.classes)

    @cached_property
    def position(self) -> Ints:
        """Of each row's class."""
        return np.searchsorted(self.classes, self.y)

    @cached_property
    def class_shares(self) -> Floats:
        """For each class and stratum."""
        strata = self.groups.max() + 1
        return totals(self.position * strata + self.groups, self.shares, self.parts * strata).reshape(
            -1, strata
        )

    @cached_property
    def has_intercept(self) -> Bools:
        """In each stratum, the classes that occur, but for the first of them."""
        present = self.class_shares > 0
        return np.asarray(present & (present.cumsum(axis=0) > 1))

    @cached_property
    def intercept_numbers(self) -> Ints:
        has = self.has_intercept[1:]
        return np.where(has, has.cumsum().reshape(has.shape) - 1, -1)

    def null_intercepts(self, offset: Floats) -> Floats:
        if not self.has_intercept.any():
            raise NothingToFit("The outcome has only one class. At least two are needed.")
        shares = self.class_shares
        guess = np.log(np.where(shares > 0, shares, 1)) - [self._means(row) for row in self.stacked(offset)]
        first = guess[(shares > 0).argmax(axis=0), np.arange(shares.shape[1])]
        return np.asarray((guess - first)[self.has_intercept])

    def part_terms(self, eta: Floats, log_theta: Floats) -> tuple[Floats, Floats, Floats]:
        absent = np.where(self.class_shares > 0, 0, _ABSENT)[:, self.groups]
        log_chances = log_softmax(self.stacked(eta) + absent, axis=0)
        chances, others = np.exp(log_chances[1:]), np.arange(self.parts - 1)
        bends = -chances * chances[:, None]
        bends[others, others] += chances
        loglik = log_chances[self.position, np.arange(len(self.y))]
        return loglik, (self.position == others[:, None] + 1) - chances, bends

    def part_orderings(self, eta: Floats) -> tuple[Ints, Ints]:
        """Each row's own class against every other."""
        other, rows = np.nonzero((np.arange(self.parts)[:, None] != self.position) & (self.weights > 0))
        pairs = np.array([self.position[rows], other])
        higher, lower = np.where(pairs > 0, (pairs - 1) * len(self.y) + rows, -1)
        return higher, lower

    def stacked(self, eta: Floats) -> Floats:
        given = np.atleast_2d(eta)
        missing = self.parts - len(given)
        return np.pad(given, [(1, missing - 1), (0, 0)]) if missing > 0 else given

    def start(self, offset: Floats) -> Floats:
        return np.append(0, self.null_intercepts(offset))

    @cached_property
    def response(self) -> PackedOutcome:
        """After the chances, the memory has two rows of scratch and one of zeros."""
        memory = np.zeros((self.parts + 3, len(self.y)))
        return PackedOutcome(self.position.astype(float), self.shares, NO_ROWS, NO_TABLE, memory)

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        intercept = own - shift
        return np.asarray(intercept - intercept.mean(axis=1, keepdims=True))

    def at_levels(self, levels: Floats, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """A class that these rows lack has an intercept of −∞."""
        own = np.where(np.isin(levels, self.classes), np.searchsorted(self.classes, levels), -1)
        return np.vstack([coef, np.zeros_like(coef[0])])[own], np.append(intercept, -np.inf)[own]


class Multinomial(Family):
    name, kind, link, likelihood = "multinomial", Kind.NOMINAL, LOG, MultinomialLikelihood
    title, measure = "multinomial logistic regression", "odds ratio"
    reading = "An odds ratio above 1 means higher odds of that class against the first."
    is_joint = True

    def parts(self, levels: Sequence[str]) -> tuple[Predictor, ...]:
        return tuple(Predictor(level, LOG, self.measure, self.reading, False) for level in levels[1:])

    def predict(
        self, eta: Floats, dispersion: float = np.nan, thresholds: tuple[float, ...] = ()
    ) -> Predictions:
        """η is against the first class. The classes give the patients no order."""
        against_first = with_other_parts(eta, thresholds)
        chances = softmax(np.pad(against_first, [(1, 0), (0, 0)]), axis=0).T
        return Predictions.of(chances, 0 * chances[:, 0])
