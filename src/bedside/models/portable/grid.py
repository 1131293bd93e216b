"""A baseline hazard at round times, so that a shared model gives away nobody's time of event."""

import math
from collections.abc import Collection
from itertools import pairwise

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.design.rounding import rounded
from bedside.families.outcomes import Outcome
from bedside.families.visits import is_coarse
from bedside.models.portable.baseline import Baseline

AIM = 0.0005  # the error in a risk at which the grid is fine enough
LIMIT = 0.005  # beyond this error, and two of the baseline's own steps, a stretch may hold fewer events
UNITS = (1, 0.5, 0.1, 0.05)  # of a time's first digit, from the roundest
FINER = (0.01, 0.005)  # under delayed entry, where every time is some patient's horizon


def on_grid(
    exact: Baseline, outcome: Outcome, eta: Floats, patients: Ints, horizons: Collection[float], least: int
) -> Baseline:
    """The baseline of these rows, exact at the horizons and at round times, and straight in between.

    A stretch is split only into two of at least `least` events or, past the `LIMIT`, so that no event is left
    alone. The last ends while `least` patients are still followed, or at a later horizon.
    """
    exits, event = outcome.y[:, -2], outcome.event
    leaving, events = _once_each(exits, patients), _once_each(exits[event], patients[event])
    last = leaving[-min(least, len(leaving))]
    is_public = outcome.span is None or exact.start in horizons
    start = exact.start if is_public else _start(outcome, patients, last, least)

    units = UNITS if is_public else UNITS + FINER
    times, roundness = _round_times(np.r_[events, last], last - start, units, _shared(leaving, least))
    usable = (
        (times > start) & (times <= last) & (~np.isin(times, events) | np.isin(times, _shared(events, least)))
    )
    grid = _Grid(exact, np.exp(eta - exact.centre), events, outcome.span is not None)
    stored = {times[usable].max(initial=start), *(h for h in horizons if start < h <= exact.follow_up)}
    stretches = list(pairwise(sorted({start, *stored})))
    while stretches:
        first, end = stretches.pop()
        if (middle := grid.split(first, end, times[usable], roundness[usable], least)) is not None:
            stored.add(middle)
            stretches += [(first, middle), (middle, end)]

    kept = np.array(sorted(stored))
    return Baseline(
        centre=exact.centre,
        start=start,
        follow_up=kept[-1],
        times=tuple(kept.tolist()),
        hazard=tuple((exact.at(kept) - exact.before(start)).tolist()),
        between="linear",
    )


def moves_in_steps(outcome: Outcome) -> bool:
    """Whether the baseline's own clock is coarse. Whole years since an exact age at entry are not."""
    exits = outcome.y[outcome.event | outcome.competing, -2]
    return is_coarse(outcome) and (outcome.span is None or len(np.unique(exits)) <= len(exits) / 3)


def ties_for(outcome: Outcome, is_product_limit: bool, usual: Ties) -> Ties:
    """The rule whose baseline gives true risks. It matters only where time is coarse.

    Breslow's step is the share who leave, as a product limit needs. Efron's is −log of the share who stay.
    """
    return usual if not is_coarse(outcome) else "breslow" if is_product_limit else "efron"


def in_steps(
    grid: Baseline, exact: Baseline, outcome: Outcome, patients: Ints, horizons: Collection[float], least: int
) -> Baseline:
    """The grid as steps: at the horizons, and at times that `least` patients share unless one makes it."""
    exits, event = outcome.y[:, -2], outcome.event
    events = _once_each(exits[event], patients[event])
    kept = {grid.follow_up, *(horizon for horizon in horizons if horizon in grid.times)}
    for time in _shared(_once_each(exits, patients), least).tolist():
        last, following = (
            max([-1, *(t for t in kept if t < time)]),
            min([np.inf, *(t for t in kept if t > time)]),
        )
        gained, left = np.diff(np.searchsorted(events, [last, time, following], side="right"))
        if time < grid.follow_up and gained > 1 and left != 1:
            kept.add(time)
    times = np.array(sorted(kept))
    hazard = exact.at(times) - exact.before(grid.start)
    return grid.updated(times=tuple(times.tolist()), hazard=tuple(hazard.tolist()), between="step")


def _start(outcome: Outcome, patients: Ints, last: float, least: int) -> float:
    """Under delayed entry: a round time, just before `least` patients have entered."""
    entries = _once_each(outcome.y[:, 0], patients)
    entry = float(entries[min(least, len(entries)) - 1])
    return (
        entry if entry == entries[0] and least <= len(entries) else rounded(entry, last - entry, math.floor)
    )


def _once_each(times: Floats, patients: Ints) -> Floats:
    """In order. A patient's rows with the same time are one."""
    return np.unique(np.column_stack([times, patients]), axis=0)[:, 0]


def _shared(times: Floats, least: int) -> Floats:
    """Those that so many patients have that they are nobody's own, such as the day on which a trial ends."""
    distinct, counts = np.unique(times, return_counts=True)
    return distinct[counts >= least]


def _round_times(near: Floats, span: float, units: tuple[float, ...], shared: Floats) -> tuple[Floats, Ints]:
    """Round times to either side of these; and for each, the first of the units that gives it."""
    near = near[near > 0]
    digit = 10 ** np.floor(np.log10(np.minimum(near, span if span > 0 else np.inf)))
    found = dict.fromkeys(shared.tolist(), 0)
    for rank, unit in enumerate(units):
        for time in np.unique((np.floor(near / (unit * digit)) + np.c_[[-1, 0, 1]]) * unit * digit).tolist():
            found.setdefault(float(f"{time:.12g}"), rank)
    times = sorted(time for time in found if time > 0)
    return np.array(times), np.array([found[time] for time in times])


class _Grid:
    """Douglas and Peucker's simplification of a line, with its corners confined to some times."""

    def __init__(self, exact: Baseline, ratios: Floats, events: Floats, delayed: bool) -> None:
        self._times, self._hazard, self._events = np.array(exact.times), np.r_[0, exact.hazard], events
        # How far a unit of hazard moves the risk of the patient whom it moves most.
        so_far = np.zeros(len(self._times)) if delayed else self._hazard[:-1]
        ratio = np.clip(1 / np.maximum(so_far, 1e-300), ratios.min(), ratios.max())
        self._leverage = ratio * np.exp(-ratio * so_far)

    def split(self, start: float, end: float, times: Floats, roundness: Ints, least: int) -> float | None:
        """Where to put a further corner between two, if one is needed and allowed."""
        inside = np.flatnonzero(
            (self._times > start) & (self._times <= end) | (self._times == 0) & (start == 0)
        )
        low, high = self._at(np.array([start, end])) * [start > 0, 1]

        def line(at: Floats) -> Floats:
            return np.asarray(np.interp(at, [start, end], [low, high]))

        before, after, straight = self._hazard[inside], self._hazard[inside + 1], line(self._times[inside])
        gaps = np.maximum(straight - before, after - straight)
        errors = gaps * self._leverage[inside]
        if errors.max(initial=0) <= AIM:
            return None
        first, final = np.searchsorted(self._events, [start or -1, end], side="right")
        so_far = np.searchsorted(self._events, times, side="right")
        fewer, within = np.minimum(so_far - first, final - so_far), (times > start) & (times < end)
        allowed = within & (fewer >= least)
        if not allowed.any() and np.any((errors > LIMIT) & (gaps > 2 * (after - before))):
            allowed = within & (roundness < len(UNITS)) & (so_far - first != 1) & (final - so_far != 1)
        if not allowed.any():
            return None
        times, roundness = times[allowed], roundness[allowed]
        gain = np.abs(self._at(times) - line(times))
        gain = (gain / (gain.max() or 1)).round(9)  # round times often tie, and rounding must not choose
        return float(times[np.lexsort((-gain, roundness, gain < 0.5))[0]])

    def _at(self, times: Floats) -> Floats:
        return np.asarray(self._hazard[np.searchsorted(self._times, times, side="right")])
