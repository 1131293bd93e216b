"""Ordered levels whose effects may differ between cuts: logit P(Y > k) = η + Σᵣ sᵣₖ·ηᵣ − tₖ.

η holds the common effects. Each further part ηᵣ is a *departure* from them, whose *shape* sᵣ over the cuts is
fixed and adds up to 0 (Peterson and Harrell, 1990). The thresholds tₖ stand in for those parts' intercepts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from bedside.core.arrays import Floats, Ints, cached_rows
from bedside.core.choices import Ties
from bedside.core.compiling import compiled, entry
from bedside.core.elementary import log1p
from bedside.core.vectors import dot, fill, total
from bedside.families.binomial import logistic
from bedside.families.kernel_contract import CURVE, EVALUATE, PackedOutcome
from bedside.families.likelihood import Likelihood
from bedside.families.ordinal import Ordinal, OrdinalLikelihood

LEAST_GAP = 0.05  # the share of the gap between two thresholds that departures must leave
STIFFNESS = 10.0  # A row gains about a quarter at most for each unit of overlap, so little is left of it.

# The memory's rows. The first four are by side: at the cut below a row's level, and at the one above.
# Only held-out rows and charged ones have the sixth. Charged ones then have a row for each middle level.
_MARGINS, _CURVATURES, _GAPS, _SCALES = 0, 2, 4, 5
_FAR = 600.0  # the margin at a cut that an end level lacks


def cut_shapes(sizes: Floats, most: int) -> Floats:
    """A row for each shape: a trend in the log odds of lying below a cut, then a bend, a wave and so on.

    They change little across a small level, whose narrow gap they would otherwise close, and not at all
    across one of size 0. With a shape for every cut but one, any change is possible.
    """
    if len(present := np.flatnonzero(sizes)) < 3:
        return np.empty((0, len(sizes) - 1))
    below = sizes[present].cumsum()[:-1] / sizes.sum()
    powers = [(2**r - 1) * (2 * below - 1) ** r for r in range(2, most + 1)]
    q, r = np.linalg.qr(np.column_stack([np.ones(len(below)), logit(below), *powers][: len(below)]))
    nearest = (np.searchsorted(present, np.arange(len(sizes) - 1), side="right") - 1).clip(0, len(below) - 1)
    return np.asarray((q * r.diagonal()).T[1:, nearest])


def allowed_share(eta: Floats, shapes: Floats, thresholds: Floats) -> Floats:
    """How much of each row's departures, whose η have a column for each shape, leaves every level its gap.

    It is 1 unless the row's log odds would cross, or all but cross.
    """
    closing = np.diff(shapes) / np.maximum((1 - LEAST_GAP) * np.diff(thresholds), 1e-100)
    most = np.ones(len(eta))
    for rows in cached_rows(len(eta), len(thresholds)):
        most[rows] = (closing.T @ eta[rows].T).max(axis=0, initial=1)
    return 1 / most


@compiled
def _gather(response: PackedOutcome, eta: Floats, own: Floats, at_ends: float) -> None:
    """Each row's log odds of lying above the cut below its level, and the cut above."""
    starts, loadings, memory, n = response.rows[0], response.table, response.memory, len(response.weights)
    fill(memory[_MARGINS][: starts[1]], at_ends)
    fill(memory[_MARGINS + 1][starts[len(own)] :], -at_ends)
    for k in range(len(own)):
        for side in range(2):
            first = np.int64(starts[k + 1 - side])
            out = memory[_MARGINS + side][first : starts[k + 2 - side]]
            fill(out, -own[k])
            for r in range(len(eta) // n):
                part, loading = eta[r * n + first :], loadings[r, k]
                for i in range(len(out)):
                    out[i] += loading * part[i]


@compiled
def _scatter(response: PackedOutcome, out: Floats, own_out: Floats) -> None:
    """The reverse, for derivatives that have taken the margins' place."""
    starts, loadings, memory, n = response.rows[0], response.table, response.memory, len(response.weights)
    fill(out, 0.0)
    fill(own_out, 0.0)
    for k in range(len(own_out)):
        for side in range(2):
            first = np.int64(starts[k + 1 - side])
            pulls = memory[_MARGINS + side][first : starts[k + 2 - side]]
            own_out[k] -= total(pulls)
            for r in range(len(out) // n):
                part, loading = out[r * n + first :], loadings[r, k]
                for i in range(len(pulls)):
                    part[i] += loading * pulls[i]


@compiled
def _add_closing(response: PackedOutcome, eta: Floats, k: int, out: Floats) -> None:
    """What each row's departures take from its gap at level k."""
    loadings, n = response.table, len(out)
    for r in range(1, len(eta) // n):
        part, change = eta[r * n :], loadings[r, k] - loadings[r, k - 1]
        for i in range(n):
            out[i] += change * part[i]


@compiled
def _hold(response: PackedOutcome, eta: Floats, own: Floats, out: Floats) -> None:
    """η with the `allowed_share` of each row's departures from those of the average row."""
    weights, memory, n = response.weights, response.memory, len(response.weights)
    closing, most = memory[_GAPS], memory[_SCALES]
    fill(most, 1.0)
    for k in range(1, len(own)):
        fill(closing, 0.0)
        _add_closing(response, eta, k, closing)
        usual = dot(closing, weights)
        room = (1 - LEAST_GAP) * (own[k] - own[k - 1] - usual)
        for i in range(n):
            most[i] = max(most[i], (closing[i] - usual) / room)
    for r in range(len(eta) // n):
        part, target = eta[r * n : (r + 1) * n], out[r * n :]
        usual = dot(part, weights)
        for i in range(n):
            target[i] = usual + (part[i] - usual) / most[i] if r else part[i]


@compiled
def _overlaps(response: PackedOutcome, eta: Floats, own: Floats, k: int, out: Floats) -> None:
    """How far each row's gap at level k falls short of the least."""
    fill(out, (1 - LEAST_GAP) * (own[k - 1] - own[k]))
    _add_closing(response, eta, k, out)


@compiled
def _push_apart(response: PackedOutcome, pulls: Floats, k: int, out: Floats, own_out: Floats) -> None:
    """The reverse, for derivatives in the overlaps. They are added to what is there."""
    loadings, n, whole = response.table, len(pulls), (1 - LEAST_GAP) * total(pulls)
    own_out[k - 1] += whole
    own_out[k] -= whole
    for r in range(1, len(out) // n):
        part, change = out[r * n :], loadings[r, k] - loadings[r, k - 1]
        for i in range(n):
            part[i] += change * pulls[i]


@compiled
def _charge(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    """The smooth model's charge for crossing: STIFFNESS · overlap² / 2 for each row and level."""
    weights, memory, charge = response.weights, response.memory, 0.0
    for k in range(1, len(memory) - _SCALES):
        overlaps, bends = memory[_MARGINS], memory[_SCALES + k]
        _overlaps(response, eta, own, k, overlaps)
        for i in range(len(bends)):
            bends[i] = STIFFNESS * weights[i] * (overlaps[i] > 0)
        memory[_SCALES][k] = total(bends)  # so that `_curve` can skip a level where nobody crosses
        if memory[_SCALES][k]:
            for i in range(len(bends)):
                charge += bends[i] * overlaps[i] ** 2 / 2
                overlaps[i] *= -bends[i]
            _push_apart(response, overlaps, k, score, own_score)
    return charge


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    weights, memory = response.weights, response.memory
    if len(memory) == _SCALES + 1:
        _hold(response, eta, own, score)
        _gather(response, score, own, _FAR)
    else:
        _gather(response, eta, own, _FAR)
    lower, upper, gaps = memory[_MARGINS], memory[_MARGINS + 1], memory[_GAPS]
    at_lower, at_upper, loss = memory[_CURVATURES], memory[_CURVATURES + 1], 0.0
    for i in range(len(weights)):
        weight, gap = weights[i], lower[i] - upper[i]
        if not gap > 0:
            return np.inf
        from_below, under, lower_variance = logistic(lower[i])
        from_above, over, upper_variance = logistic(-upper[i])
        push = 1 / np.expm1(min(gap, _FAR))
        loss += weight * (from_below + from_above + log1p(push))
        lower[i], upper[i] = weight * (under + push), -weight * (over + push)
        at_lower[i], at_upper[i] = weight * lower_variance, weight * upper_variance
        gaps[i] = weight * push * (1 + push)
    _scatter(response, score, own_score)
    return loss + _charge(response, eta, own, score, own_score)


@entry(CURVE)
def _curve(response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
    memory = response.memory
    _gather(response, step, own_step, 0.0)
    lower, upper, gaps = memory[_MARGINS], memory[_MARGINS + 1], memory[_GAPS]
    at_lower, at_upper = memory[_CURVATURES], memory[_CURVATURES + 1]
    for i in range(len(lower)):
        apart = gaps[i] * (lower[i] - upper[i])
        lower[i], upper[i] = at_lower[i] * lower[i] + apart, at_upper[i] * upper[i] - apart
    _scatter(response, out, own_out)
    for k in range(1, len(memory) - _SCALES):
        if memory[_SCALES][k]:
            pulls, bends = memory[_MARGINS], memory[_SCALES + k]
            _overlaps(response, step, own_step, k, pulls)
            for i in range(len(pulls)):
                pulls[i] *= bends[i]
            _push_apart(response, pulls, k, out, own_out)


@dataclass(frozen=True, kw_only=True)
class PartialLikelihood(OrdinalLikelihood):
    """The solver's side. y counts the levels from 0. Held-out rows are scored as new patients would be."""

    shapes: Floats
    is_charged: bool = False

    evaluate = _evaluate
    curve = _curve

    @property
    def parts(self) -> int:
        return 1 + len(self.shapes)

    @cached_property
    def loadings(self) -> Floats:
        """Of each part, at the cuts between the levels that occur."""
        shapes = self.shapes[:, self.scale[:-1].astype(np.int64)]
        return np.ascontiguousarray(np.vstack([np.ones(shapes.shape[1]), shapes]))

    @cached_property
    def response(self) -> PackedOutcome:
        further = 1 if self.levels is not None else self.is_charged * self.loadings.shape[1]
        memory = np.zeros((_SCALES + further, len(self.y)))
        return PackedOutcome(self.y, self.shares, self.starts[None], self.loadings, memory)

    def start(self, offset: Floats) -> Floats:
        """With gaps wide enough for whatever the offset's departures take from them."""
        closing = np.diff(self.loadings).T @ offset
        levels = zip(closing, self.starts[1:], self.starts[2:], strict=False)
        widening = np.cumsum([0, *(own[first:end].max(initial=0) for own, first, end in levels)])
        return np.asarray(self.null_intercepts(offset[0]) + widening - widening.mean())

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        return own + shift @ self.loadings

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        return intercept - shift @ self.loadings


class PartialOdds(Ordinal):
    """For the solver. Its model is saved in the family `ordinal`."""

    def __init__(self, shapes: Floats, is_charged: bool) -> None:
        self.shapes, self.is_charged = shapes, is_charged

    def likelihood_of(self, y: Floats, weights: Floats, strata: Ints | None, ties: Ties) -> Likelihood:
        return PartialLikelihood(y, weights, shapes=self.shapes, is_charged=self.is_charged)
