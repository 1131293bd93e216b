"""Whether effects differ before and after a time, so that later follow-up would mislead a model for it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from bedside import families
from bedside.core.arrays import Floats, Ints
from bedside.core.findings import LEVEL
from bedside.core.sums import standard_rows
from bedside.design.cohort import Cohort
from bedside.families.predictions import Eta
from bedside.families.weights import row_counts
from bedside.models.inference.uncertainty import independent_units, sum_by_unit
from bedside.models.portable.hazards import part_outcome

FEWEST_EVENTS = 5  # that an effect must rest on, on each side, for its test to be trusted
COMMONEST_LEVELS = 10
EARLIER_LEVEL = 0.01  # shared by horizons before the last, where a cut divides the later ones' events
_CELLS, _COLUMNS = 2**22, 64  # of a block


class Steps(NamedTuple):
    """For each column, Newton's step from the common fit to one period's own effect."""

    size: Floats
    variance: Floats
    events: Floats  # about how many it rests on


def effects_change(cohort: Cohort, linear: Eta, time: float) -> bool:
    return time_of_change(cohort, linear, [time], time) is not None


def time_of_change(cohort: Cohort, linear: Eta, times: Sequence[float], last_horizon: float) -> float | None:
    """Of these times, the one at which effects most clearly change, if they do at any."""
    earlier_level = EARLIER_LEVEL / max(1, sum(time < last_horizon for time in times))
    margins = {
        time: _log_p_of_change(cohort, linear, time) - np.log(earlier_level if time < last_horizon else LEVEL)
        for time in times
    }
    return min((time for time in times if margins[time] < 0), key=margins.__getitem__, default=None)


def _log_p_of_change(cohort: Cohort, linear: Eta, time: float) -> float:
    """By a score test of η, or of any one predictor with Bonferroni's allowance for their number.

    Effects that cross cancel in η, and may even have been dropped from it.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        periods = [_Period(cohort, linear, part, time) for part in ("event", "later event")]
    units = independent_units(cohort.outcome, cohort.units if cohort.clustered else None)
    eta = _log_p_values(periods, units, _standard(linear.fitted[None]))
    each = [p for block in _predictors(cohort) for p in _log_p_values(periods, units, block)]
    return float(min([0, *eta, *(p + np.log(len(each)) for p in each)]))


class _Period:
    """The common fit, in the follow-up on one side of a time."""

    def __init__(self, cohort: Cohort, linear: Eta, part: str, time: float) -> None:
        self.rows, outcome = part_outcome(cohort.outcome, part, time, linear.family)
        family, linear = families.family(linear.family), linear.take(self.rows)
        likelihood = family.likelihood(family.y(outcome), outcome.weights, linear.strata, linear.ties)
        self.at = likelihood.derivatives(linear.fitted + linear.offset, np.empty(0))
        self.events = row_counts(outcome.weights)[outcome.event].sum()

    def steps(self, X: Floats) -> Steps:
        at, Z = self.at, X[self.rows]
        information, share = at.gram(Z).diagonal(), at.curvature / at.curvature.sum()
        squares = np.square(Z - share @ Z)
        # For a flag this is the events that its rarer side would be expected to have.
        events = self.events * (share @ squares) ** 2 / (share @ squares**2)
        return Steps(at.score @ Z / information, 1 / information, events * (information > 1e-9))

    def scores(self, X: Floats) -> Floats:
        """Of each of the cohort's rows."""
        scores = np.zeros(X.shape)
        scores[self.rows] = self.at.coefficient_scores(X[self.rows])
        return scores


def _log_p_values(periods: list[_Period], units: Ints | None, X: Floats) -> Floats:
    """For the columns that can be tested."""
    with np.errstate(divide="ignore", invalid="ignore"):
        early, late = (period.steps(X) for period in periods)
        variance = early.variance + late.variance
        if units is not None:
            influence = periods[0].scores(X) * early.variance - periods[1].scores(X) * late.variance
            scatter = np.square(sum_by_unit(influence, units)).sum(axis=0)
            variance = np.maximum(variance, scatter)  # few events make the scatter too small
        p = np.log(2) + log_ndtr(-np.abs(early.size - late.size) / np.sqrt(variance))
    return np.asarray(p[(np.minimum(early.events, late.events) >= FEWEST_EVENTS) & np.isfinite(p)])


def _predictors(cohort: Cohort) -> Iterator[Floats]:
    """Blocks of columns: each number, and a flag for each common level."""
    columns, step = cohort.columns, min(max(1, _CELLS // len(cohort)), _COLUMNS)
    numbers = [columns.numbers[name] for name in cohort.predictors if name in columns.numbers]
    flags = []
    for name in cohort.predictors:
        if category := columns.categories.get(name):
            counts = np.bincount(category.codes + 1, minlength=2)[1:]
            common = np.argsort(-counts)[: 1 if len(counts) == 2 else COMMONEST_LEVELS]
            flags += [np.where(category.codes < 0, np.nan, category.codes == k) for k in common]
    rows = [*(columns.matrix[k] for k in numbers), *flags]
    return (_standard(np.array(rows[start : start + step])) for start in range(0, len(rows), step))


def _standard(rows: Floats) -> Floats:
    """As columns, with a gap at the mean, and with outliers drawn in."""
    return standard_rows(rows).clip(-4, 4).T
