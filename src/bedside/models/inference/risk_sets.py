"""Who is at risk at each death."""

import numpy as np
import pandas as pd
from scipy import sparse

from bedside.core.arrays import Floats, Ints
from bedside.families.outcomes import Outcome


def summing_matrix(groups: Ints, count: int) -> sparse.csr_array:
    """Multiplying by it adds up the rows of each group. Group −1 is left out."""
    rows = np.flatnonzero(groups >= 0)
    return sparse.csr_array((np.ones(len(rows)), (groups[rows], rows)), shape=(count, len(groups)))


class RiskSets:
    """One set for each distinct time of death in each stratum, in order of stratum and then time."""

    def __init__(self, outcome: Outcome, strata: Ints | None) -> None:
        n = len(outcome)
        stratum = np.zeros(n, np.int64) if strata is None else np.unique(strata, return_inverse=True)[1]
        moment = stratum * n + np.unique(outcome.values, return_inverse=True)[1]
        deaths = np.flatnonzero(outcome.event & (outcome.weights > 0))
        self.deaths = deaths[np.argsort(moment[deaths], kind="stable")]
        moments, self.first_death, self.set_of_death, self.tied = np.unique(
            moment[self.deaths], return_index=True, return_inverse=True, return_counts=True
        )
        self.stratum = moments // n
        last = np.searchsorted(moments, moment, side="right") - 1
        at_risk = (np.append(self.stratum, -1)[last] == stratum) & (outcome.weights > 0)
        self.last = np.where(at_risk, last, -1)  # the last set that each row is in; −1 if it is in none
        self.row_stratum = stratum
        self.leaving = summing_matrix(self.last, len(moments))
        self.dying = summing_matrix(self.set_of_death, len(moments))

    def so_far(self, by_set: Floats) -> Floats:
        """Running sums over each stratum's sets, forwards in time."""
        return _running_sums(by_set, self.stratum)

    def at_risk(self, by_row: Floats) -> Floats:
        """Sums over the rows in each set."""
        return _running_sums((self.leaving @ by_row)[::-1], self.stratum[::-1])[::-1]


def _running_sums(values: Floats, groups: Ints) -> Floats:
    if not values.size or groups[0] == groups[-1]:
        return np.cumsum(values, axis=0)
    # Differences of one long running sum would lose a small stratum's digits.
    return np.asarray(pd.DataFrame(values).groupby(groups).cumsum())
