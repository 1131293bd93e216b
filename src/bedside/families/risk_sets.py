"""Who is at risk at each death."""

from functools import cached_property
from typing import Self

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Ties
from bedside.core.sums import Groups, running_sums, totals
from bedside.families.amendments import Amendment, delayed_entry, lingering, moment
from bedside.families.outcomes import CENSORED, COMPETING, EVENT


def tied_deaths(tie: Ints, weights: Floats, ties: Ties) -> tuple[Floats, Floats]:
    """For each death, the share of its tie that has gone from the risk set, and the weight that it carries.

    Under Efron's rule the l-th of d tied deaths finds l/d of each of them gone, and under Breslow's none.
    Each carries the mean of their weights. `tie` numbers the ties from 0, and rises.
    """
    sizes = np.bincount(tie)
    earlier = np.arange(len(tie)) - (np.cumsum(sizes) - sizes)[tie]
    return earlier / sizes[tie] * (ties == "efron"), (totals(tie, weights) / sizes)[tie]


def amendment(y: Floats, weights: Floats, stratum: Ints) -> Amendment | None:
    """`y` has the columns time and status, after any of entry times."""
    time, status = y[:, -2], y[:, -1]
    if y.shape[1] == 3:
        return delayed_entry(y[:, 0], time, stratum)
    if (competing := status == COMPETING).any():
        return lingering(time, status == CENSORED, competing, weights, stratum)
    return None


class RiskSets:
    """One set for each distinct time of death in each stratum, in order of stratum and then time.

    A row is in the sets from its `first` to its `last`. `died` marks one cause, and any other censors.
    Values may be a vector or a matrix, with a row for each row or for each death.
    """

    def __init__(
        self, time: Floats, died: Bools, weights: Floats, strata: Ints | None = None, ties: Ties = "efron"
    ) -> None:
        n = len(time)
        self.row_stratum = (
            np.zeros(n, np.int64) if strata is None else np.unique(strata, return_inverse=True)[1]
        )
        leaves = moment(time, self.row_stratum)
        deaths = np.flatnonzero(died & (weights > 0))
        self.deaths = deaths[np.argsort(leaves[deaths], kind="stable")]
        moments, first, self.set_of_death = np.unique(
            leaves[self.deaths], return_index=True, return_inverse=True
        )
        self.leader, self.stratum = self.deaths[first], moments // n  # of each set: one of its deaths
        last = np.searchsorted(moments, leaves, side="right") - 1
        at_risk = (np.append(self.stratum, -1)[last] == self.row_stratum) & (weights > 0)
        self.first = np.searchsorted(self.stratum, self.row_stratum)
        self.last = np.where(at_risk, last, -1)  # −1 for a row that is in no set
        self.gone, self.weight = tied_deaths(self.set_of_death, weights[self.deaths], ties)
        self.amendment: Amendment | None = None
        self._leaving, self._dying = self.last, Groups(self.set_of_death, len(moments))
        # For each set, those who leave alive and then those who die.
        self._fates = Groups(np.where(at_risk, 2 * last + died, -1), 2 * len(moments))

    @classmethod
    def of(cls, y: Floats, weights: Floats, strata: Ints | None = None, ties: Ties = "efron") -> Self:
        """From a survival family's y, with any delayed entry or lingering competing events."""
        sets = cls(y[:, -2], y[:, -1] == EVENT, weights, strata, ties)
        sets.amendment, stratum = amendment(y, weights, sets.row_stratum), sets.row_stratum
        if y.shape[1] == 3:
            enters, leaves = np.split(moment(y[:, :2].T.ravel(), np.r_[stratum, stratum]), 2)
            sets.first = np.searchsorted(leaves[sets.leader], enters, side="right")
        final = np.searchsorted(sets.stratum, stratum, side="right") - 1
        last = np.where((y[:, -1] == COMPETING) & (weights > 0), final, sets.last)
        sets.last = np.where(sets.first <= last, last, -1)
        return sets

    def over_ties(self, by_death: Floats) -> Floats:
        """For each death, the sum over those tied with it."""
        return self._dying.sum(by_death)[self.set_of_death]

    def over_sets(self, by_row: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """For each set, the weighted sums over its rows and over its deaths."""
        sums = self._fates.sum(by_row, weights)
        by_set = running_sums(sums[::2] + sums[1::2], self.stratum, backwards=True)
        if self.amendment:
            joining, stratum, reached = self._joining
            added = _padded(running_sums(joining.sum(by_row, self.amendment.multiplier * weights), stratum))
            by_set += (self.amendment.factor[self.leader] * added[reached].T).T
        return by_set, sums[1::2]

    def over_rows_at_risk(self, by_row: Floats, weights: Floats | None = None) -> Floats:
        """For each death, the sum over its risk set."""
        whole, dying = self.over_sets(by_row, np.ones(len(by_row)) if weights is None else weights)
        return whole[self.set_of_death] - (self.gone * dying[self.set_of_death].T).T

    def over_deaths_faced(self, by_death: Floats) -> Floats:
        """For each row, the sum over the deaths at which it was at risk."""
        sums = _padded(self.so_far(by_death))[self._leaving]
        sums[self.deaths] -= self.over_ties((self.gone * by_death.T).T)
        if self.amendment:
            order, _, multiplier, factor = self.amendment
            steps = self._reaching.sum((factor[self.deaths] * by_death.T).T)[:-1]
            sums[order] += (multiplier[order] * running_sums(steps, self.row_stratum[order], True).T).T
            sums[self.last < 0] = 0  # and not the rounding error of a difference
        return sums

    def so_far(self, by_death: Floats) -> Floats:
        """For each set, the sum over its stratum's deaths up to then."""
        return running_sums(self._dying.sum(by_death), self.stratum)

    def cumulative_hazard(self, risk: Floats) -> Floats:
        """At each set's time, for a patient whose η is 0. `risk` is each row's weight times exp(η)."""
        return self.so_far(self.weight / self.over_rows_at_risk(risk))

    def pairs(self) -> tuple[Ints, Ints]:
        """Deaths, each beside a row that was then at risk: a few such pairs, whose chains give the rest."""
        rows = np.flatnonzero(self.last >= 0)
        sets = self.last[rows] - np.isin(rows, self.leader)
        higher, lower = [self.deaths], [self.leader[self.set_of_death]]
        while (inside := sets >= self.first[rows]).any():
            rows, leaders = rows[inside], self.leader[sets[inside]]
            higher.append(leaders)
            lower.append(rows)
            sets = self.first[leaders] - 1  # the leader's own pairs cover the sets that it was in
        return np.concatenate(higher), np.concatenate(lower)

    @cached_property
    def _joining(self) -> tuple[Groups, Ints, Ints]:
        """The amendment's rows, in runs that join the same sets; each run's stratum; and each set's last."""
        assert self.amendment
        order, reach = self.amendment.order, self.amendment.reach[self.leader]
        ends = np.unique(reach[reach < len(order)])
        run, stratum = np.searchsorted(ends, np.argsort(order)), self.row_stratum[order[ends]]
        run[np.append(stratum, -1)[run] != self.row_stratum] = -1
        return Groups(run, len(ends)), stratum, np.searchsorted(ends, reach)

    @cached_property
    def _reaching(self) -> Groups:
        assert self.amendment
        return Groups(self.amendment.reach[self.deaths], len(self.last) + 1)


def _padded(values: Floats) -> Floats:
    """With a last row of zeros, for the positions that mean none."""
    return np.concatenate([values, np.zeros((1, *values.shape[1:]))])
