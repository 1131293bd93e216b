"""The shapes that a number's effect may take: a line, and ways to bend it between round knots."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bedside.core.arrays import Floats
from bedside.core.sums import shared_between
from bedside.design.cohort import Cohort
from bedside.design.parts import Part
from bedside.design.terms import Step, transform
from bedside.families.kinds import Kind
from bedside.models.smooth.knots import Grid, place_grids

FAINTEST = 0.005  # a bend with less of the largest one's prior variance is not worth a column
NEARER = 0.02  # to normal, that a log must be to be worth its awkwardness
STRAIGHTER = 10.0  # the χ² by which x itself must then fit better, to be the line all the same
MOST_CURVES, PLAIN_BEND = 50, 12.0  # the second is a χ²


class Shapes(NamedTuple):
    line: Part
    knots: tuple[float, ...] = ()
    bends: Floats = np.empty((0, 0))  # a row of heights at the knots for each
    limits: tuple[float, float] | None = None  # of a curve
    promise: float = 0.0  # the χ² of its tie with the outcome

    def curve(self, heights: Floats) -> Part:
        return Part(column=self.line.column, knots=self.knots, heights=heights.tolist(), limits=self.limits)

    def heights(self, coef: Floats) -> Floats:
        """At the knots, from the coefficients of the line and of each bend."""
        return np.asarray(coef[0] * transform(np.array(self.knots), self.line.steps) + coef[1:] @ self.bends)


def learn_shapes(names: list[str], cohort: Cohort, scores: Floats) -> dict[str, Shapes]:
    """`scores` are the rows' in each part of the null model. Of very many numbers, only the most promising
    may bend."""
    sizes, directions = np.linalg.eigh(scores / cohort.counts.clip(1) @ scores.T)
    scores = scores.T @ (directions / np.sqrt(np.maximum(sizes, 1e-12 * sizes.max() + 1e-300)))
    shapes = {name: _shapes(name, grid, cohort, scores) for name, grid in place_grids(names, cohort).items()}
    most = min(MOST_CURVES, 2 * MOST_CURVES // len(sizes))  # each part has its own
    passed_over = sorted(sorted(names), key=lambda name: -shapes[name].promise)[most:]
    return shapes | {name: Shapes(shapes[name].line) for name in passed_over}


def _shapes(name: str, grid: Grid, cohort: Cohort, scores: Floats) -> Shapes:
    rows, knots, limits, far = grid
    values, shares, scores = cohort.columns.number(name)[rows], cohort.outcome.weights[rows], scores[rows]
    shares /= shares.sum()
    patients = float(cohort.counts.clip(1).sum())

    def chi_squared(x: Floats) -> float:
        """Of the likelihood ratio for this column alone, as in a linear regression of the scores on it."""
        x = x - shares @ x
        explained = float(np.square(x @ scores).sum()) / (float(shares @ x**2) or 1.0) / patients
        return -patients * math.log(max(1 - explained, 1e-12))

    line = Part(column=name, limits=limits)
    # No link bounds a measurement, so a line that is cut short can miss it by any amount.
    if cohort.outcome.kind is Kind.CONTINUOUS and chi_squared(line.at(values)) < chi_squared(values) + 1:
        line, limits = Part(column=name), far if values[0] < limits[0] or values[-1] > limits[1] else limits
    if len(knots) < 3:
        return Shapes(line)
    promise = chi_squared(line.at(values))
    mass = shared_between(values, shares, knots)

    def standard(heights: Floats) -> Floats:
        centred = heights - mass @ heights
        return centred / math.sqrt(mass @ centred**2)

    straight, normal = standard(knots), standard(_normal_scores(values, shares, knots))
    if values[0] >= 0:
        steps: tuple[Step, ...] = (("log", None),) if knots[0] > 0 else (("+", knots[1]), ("log", None))
        logged = standard(transform(knots, steps))
        if mass @ (logged - normal) ** 2 < mass @ (straight - normal) ** 2 - NEARER:
            positive = max(grid.near[0], knots[0] / 2), grid.near[1]
            log = Part(column=name, steps=steps, limits=positive)
            if promise < (own := chi_squared(log.at(values))) + STRAIGHTER:
                line, limits, promise = log, positive, own

    bends = _bends((straight + normal) / 2, mass)
    # Choosing curves by their own faint scores would make noise look like curvature.
    bend = chi_squared(np.interp(values, knots, bends[0]))
    return Shapes(line, tuple(knots.tolist()), bends, limits, max(promise, bend * (bend > PLAIN_BEND)))


def _normal_scores(values: Floats, shares: Floats, knots: Floats) -> Floats:
    """Of the knots, among values that are in order."""
    below = np.concatenate([[0], shares.cumsum()])
    ranks = (below[values.searchsorted(knots)] + below[values.searchsorted(knots, "right")]) / 2
    return np.asarray(ndtri(ranks.clip(1e-6, 1 - 1e-6)))


def _bends(place: Floats, mass: Floats) -> Floats:
    """Independent draws from a cubic smoothing spline's prior, less their straight part, the largest first.

    `place` is halfway between x and its normal score, so a long tail gets less freedom than its length.
    """
    straight = 1 + np.outer(place, place) / (mass @ place**2)
    bend = np.eye(len(place)) - straight * mass
    sizes, shapes = np.linalg.eigh(bend @ np.abs(place[:, None] - place) ** 3 @ bend.T)
    kept = sizes > FAINTEST * sizes[-1]
    return np.asarray((shapes[:, kept] * np.sqrt(sizes[kept])).T[::-1])
