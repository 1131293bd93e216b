"""A likelihood with several linear predictors a row, its *parts*, each of which has an intercept.

A row depends on a few *slots*: each part's η, and then any further parameter, such as θ. The solver's own
parameters are in the same order. An η may hold only the first parts; the others are then at their intercepts.
"""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import compiled, entry, inlined
from bedside.core.sums import Groups, totals
from bedside.core.vectors import copy, dot, fill, total
from bedside.families.derivatives import Derivatives, Own, PartDerivatives
from bedside.families.kernel_contract import CURVE, PackedOutcome
from bedside.families.likelihood import Likelihood


@inlined
def part_of(values: Floats, k: int, n: int) -> Floats:
    """Empty for a part that is left out."""
    return values[max(k, 0) * n : max(k + 1, 0) * n]


@compiled
def expand(response: PackedOutcome, eta: Floats, intercepts: Floats, first: int) -> None:
    """Put each part, with its intercept, in its row of the memory. η begins with the part `first`."""
    for k in range(len(intercepts)):
        out, given = response.memory[k], part_of(eta, k - first, len(response.weights))
        intercept = intercepts[k]
        fill(out[len(given) :], intercept)
        for i in range(len(given)):
            out[i] = given[i] + intercept


@compiled
def collect(response: PackedOutcome, score: Floats, own_score: Floats, first: int) -> None:
    """Hand over the scores, which the memory has in a row for each slot."""
    for k in range(len(own_score)):
        copy(part_of(score, k - first, len(response.weights)), response.memory[k])
        own_score[k] = total(response.memory[k])


@compiled
def curve_of_slots(
    response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats
) -> None:
    """After the scores, the memory has the curvature of each two slots j ≤ k, ordered by k and then j."""
    n, slots = len(response.weights), len(own_step)
    fill(out, 0.0)
    for j in range(slots):
        target, pull = part_of(out, j, n), 0.0
        for k in range(slots):
            low, high = min(j, k), max(j, k)
            bend, moved = response.memory[slots + high * (high + 1) // 2 + low], part_of(step, k, n)
            shift = own_step[k]
            if shift != 0:
                pull += shift * total(bend)
                for i in range(len(target)):
                    target[i] += shift * bend[i]
            pull += dot(moved, bend)
            for i in range(min(len(target), len(moved))):
                target[i] += bend[i] * moved[i]
        own_out[j] = pull


@entry(CURVE)
def _curve(response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
    curve_of_slots(response, step, own_step, out, own_out)


class Stacked(Likelihood):
    curve = _curve

    @abstractmethod
    def part_terms(self, eta: Floats, log_theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's log-likelihood, its derivative in each slot, and minus the second in each two slots.

        η has its intercepts. `log_theta` is empty, or else log θ is the last slot.
        """

    def part_orderings(self, eta: Floats) -> tuple[Ints, Ints]:
        """The rule for separation, as in `orderings`. The numbers are rows' η with their intercepts, in one
        saved part after another; −1 is a constant 0. `eta` has their values at the fit."""
        return np.empty(0, np.int64), np.empty(0, np.int64)

    @cached_property
    def intercept_numbers(self) -> Ints:
        """For each part and stratum, which of the intercepts it has; −1 for none."""
        return np.arange(self.parts * (self.groups.max() + 1)).reshape(self.parts, -1)

    def derivatives(self, eta: Floats, own: Floats) -> Derivatives:
        numbers, groups = self.intercept_numbers, self.groups
        log_theta, intercepts = np.split(own, [len(own) - numbers.max() - 1])
        whole = np.append(intercepts, 0)[numbers][:, groups]
        whole[: len(np.atleast_2d(eta))] += eta
        loglik, slopes, bends = (self.weights * term for term in self.part_terms(whole, log_theta))

        parts, places = len(numbers), np.where(numbers < 0, -1, numbers + len(log_theta))
        places = np.vstack([places, np.zeros((len(log_theta), numbers.shape[1]), np.int64)])
        owns = [Own(place[groups], slopes[k], bends[k, :parts]) for k, place in enumerate(places)]
        diagonal = np.sum([Groups(o.which, len(own)).sum(bends[k, k]) for k, o in enumerate(owns)], axis=0)
        j, k = np.triu_indices(len(places), 1)
        shared = np.array([totals(groups, bends[pair]) for pair in zip(j, k, strict=True)])
        both = (places[j] >= 0) & (places[k] >= 0)
        beside = (places[j][both], places[k][both], shared[both]) if both.any() else None
        at = PartDerivatives(loglik.sum(), slopes[:parts], bends[:parts, :parts], owns, diagonal, beside)
        return at if eta.ndim == 2 else at.first_part()

    def new_memory(self, slots: int) -> Floats:
        return np.zeros((slots + slots * (slots + 1) // 2, len(self.y)))

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        return own[:, : self.parts] - shift

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        return intercept + shift


def with_other_parts(eta: Floats, intercepts: tuple[float, ...]) -> Floats:
    """A row for each part, where η may be the first part alone."""
    if eta.ndim == 2:
        return eta
    return np.vstack([eta, *(np.full(len(eta), intercept) for intercept in intercepts[1:])])
