"""Follow-up that was recorded at visits, or in whole years, and so only says in which interval it ended."""

from dataclasses import replace

import numpy as np

from bedside.core.arrays import Bools, Floats
from bedside.families.outcomes import Outcome
from bedside.families.ties import tied

MOST = 0.9  # of the rows
SEVERAL = 3
NEGLIGIBLE = 0.01  # a share of the mean follow-up, and so about the bias in the hazard


def is_coarse(outcome: Outcome) -> bool:
    """Whether time is in so few steps, such as yearly visits, that no straight line can stand for them."""
    ties = np.unique(outcome.values[outcome.event | outcome.competing], return_counts=True)[1]
    return bool(ties @ ties >= ties.sum() * max(3, 0.03 * len(outcome)))


def at_mid_interval(outcome: Outcome) -> Outcome | None:
    """With each event half-way through its last interval on the model's clock, as in an actuarial life table.

    That is for coarse follow-up from a finer delayed entry, and otherwise there is None. Such events are not
    tied on that clock, so no rule for ties allows for their having come sooner, and the hazard is too low,
    by the same share however rare the events are.
    """
    if outcome.span is None:
        return None
    (entry, exit), ended = outcome.span.T, outcome.event | outcome.competing
    # Ages in single precision, as Stata stores them, leave noise in the sixth digit of their differences.
    times = outcome.values.round(4 - int(np.floor(np.log10(outcome.values.max(initial=0) or 1))))
    visits = _visits(times, ended)
    moves = ended & np.isin(times, visits)
    if not moves.any() or moves.sum() < MOST * ended.sum():
        return None
    lengths = np.diff(visits, prepend=0)
    phases = np.unique(np.round(100 * entry / lengths.min()) % 100, return_counts=True)[1]
    if phases.max() >= MOST * len(entry):  # the entries keep step with the visits, so the events are tied
        return None
    sooner = np.zeros(len(exit))
    sooner[moves] = lengths[np.searchsorted(visits, times[moves])] / 2
    if sooner[moves].mean() < NEGLIGIBLE * times.mean():
        return None
    return replace(outcome, span=tied(np.column_stack([entry, exit - sooner])))


def _visits(times: Floats, ended: Bools) -> Floats:
    """The times that several rows share. As far as the events alone show the steps, censoring adds none."""
    distinct, place, rows = np.unique(times, return_inverse=True, return_counts=True)
    events = np.bincount(place, ended)
    is_tied = events >= SEVERAL
    shown_until = distinct[is_tied].max(initial=0) if events[is_tied].sum() >= MOST * events.sum() else 0
    is_visit = (rows >= SEVERAL) & ((events > 0) | (distinct > shown_until))
    return np.asarray(distinct[is_visit & (distinct > 0)])
