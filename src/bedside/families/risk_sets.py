"""Who is at risk at each death."""

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Ties
from bedside.core.sums import Groups, totals


def tied_deaths(tie: Ints, weights: Floats, ties: Ties) -> tuple[Floats, Floats]:
    """For each death, the share of its tie that has gone from the risk set, and the weight that it carries.

    Under Efron's rule the l-th of d tied deaths finds l/d of each of them gone, and under Breslow's none.
    Each carries the mean of their weights. `tie` numbers the ties from 0, and rises.
    """
    sizes = np.bincount(tie)
    earlier = np.arange(len(tie)) - (np.cumsum(sizes) - sizes)[tie]
    return earlier / sizes[tie] * (ties == "efron"), (totals(tie, weights) / sizes)[tie]


class RiskSets:
    """One set for each distinct time of death in each stratum, in order of stratum and then time.

    A row is in its stratum's sets up to its `last`. `died` marks one cause, and any other censors.
    Values may be a vector or a matrix, with a row for each row or for each death.
    """

    def __init__(
        self, time: Floats, died: Bools, weights: Floats, strata: Ints | None = None, ties: Ties = "efron"
    ) -> None:
        n = len(time)
        self.row_stratum = (
            np.zeros(n, np.int64) if strata is None else np.unique(strata, return_inverse=True)[1]
        )
        moment = self.row_stratum * n + np.unique(time, return_inverse=True)[1]
        deaths = np.flatnonzero(died & (weights > 0))
        self.deaths = deaths[np.argsort(moment[deaths], kind="stable")]
        moments, first, self.set_of_death = np.unique(
            moment[self.deaths], return_index=True, return_inverse=True
        )
        self.leader, self.stratum = self.deaths[first], moments // n  # of each set: one of its deaths
        last = np.searchsorted(moments, moment, side="right") - 1
        at_risk = (np.append(self.stratum, -1)[last] == self.row_stratum) & (weights > 0)
        self.last = np.where(at_risk, last, -1)  # −1 for a row that is in no set
        self.gone, self.weight = tied_deaths(self.set_of_death, weights[self.deaths], ties)
        self._leaving, self._dying = Groups(self.last, len(moments)), Groups(self.set_of_death, len(moments))
        self._starts = np.flatnonzero(np.diff(self.stratum)) + 1  # the sets that open a later stratum

    def over_ties(self, by_death: Floats) -> Floats:
        """For each death, the sum over those tied with it."""
        return self._dying.sum(by_death)[self.set_of_death]

    def over_rows_at_risk(self, by_row: Floats) -> Floats:
        """For each death, the sum over its risk set."""
        by_set = self._running_sums(self._leaving.sum(by_row), backwards=True)
        return by_set[self.set_of_death] - (self.gone * self.over_ties(by_row[self.deaths]).T).T

    def over_deaths_faced(self, by_death: Floats) -> Floats:
        """For each row, the sum over the deaths at which it was at risk."""
        by_set = self.so_far(by_death)
        sums = np.concatenate([by_set, np.zeros((1, *by_set.shape[1:]))])[self.last]
        sums[self.deaths] -= self.over_ties((self.gone * by_death.T).T)
        return sums

    def so_far(self, by_death: Floats) -> Floats:
        """For each set, the sum over its stratum's deaths up to then."""
        return self._running_sums(self._dying.sum(by_death))

    def cumulative_hazard(self, risk: Floats) -> Floats:
        """At each set's time, for a patient whose η is 0. `risk` is each row's weight times exp(η)."""
        return self.so_far(self.weight / self.over_rows_at_risk(risk))

    def _running_sums(self, by_set: Floats, backwards: bool = False) -> Floats:
        """Within each stratum: differences of one long running sum would lose a small stratum's digits."""
        way = slice(None, None, -1 if backwards else 1)
        if len(self._starts) > 100 and by_set.size:  # too many for a loop
            sums = pd.DataFrame(by_set[way]).groupby(self.stratum[way]).cumsum()
            return np.asarray(sums).reshape(by_set.shape)[way]
        return np.concatenate([part[way].cumsum(axis=0)[way] for part in np.split(by_set, self._starts)])
