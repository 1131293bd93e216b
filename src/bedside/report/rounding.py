"""Round values and bins, from which no one patient can be read."""

import math
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.disclosure import SmallCells
from bedside.report.results import Results

MOST_BARS = 40


class Bins(NamedTuple):
    """Equal steps, joined into runs where patients are few. The first and the last take the tails."""

    steps: Floats  # the edges before any were joined
    starts: Ints  # the step at which each run starts

    @property
    def edges(self) -> Floats:
        return self.steps[np.r_[self.starts, -1]]

    @property
    def widths(self) -> Ints:
        """Of the runs, in steps."""
        return np.asarray(np.diff(np.r_[self.starts, len(self.steps) - 1]))

    def place(self, values: Floats) -> Ints:
        return np.asarray(np.searchsorted(self.edges[1:-1], values, side="right"))

    def shares(self, values: Floats, weights: Floats) -> Floats:
        """In one step of each run, so that a bar's area is its share."""
        return np.bincount(self.place(values), weights / weights.sum(), len(self.starts)) / self.widths


def small_rows(results: Results) -> SmallCells:
    """The rule for small cells, in rows: where patients repeat, more than too few of them could have."""
    if results.census.patients is None:
        return results.small_cells
    clusters = next((each.sampling.clusters for each in results.samples.values()), None)
    patients = results.cohort.patients if results.cohort else clusters
    rows = np.sort(np.unique(np.arange(0) if patients is None else patients, return_counts=True)[1])[::-1]
    return SmallCells(max(int(rows[: results.small_cells.least - 1].sum()) + 1, results.small_cells.least))


def round_step(rough: float) -> float:
    """The next 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(rough))
    return power * next(factor for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))


def round_values(low: float, high: float, count: int = 8) -> Floats:
    """At most about so many multiples of a round step, from low to high."""
    step = round_step((high - low) / count)
    multiples = np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step
    return np.array([float(f"{value:.14g}") for value in multiples])  # 0.3, and not 0.30000000000000004


def reach(values: Floats, cells: SmallCells) -> tuple[float, float]:
    """How far the values run, with enough patients at or beyond each end. Round it before it is shown."""
    ordered = np.sort(values[~np.isnan(values)])
    inward = min(cells.least - 1, (len(ordered) - 1) // 2)
    return float(ordered[inward]), float(ordered[-1 - inward])


def runs(counts: Ints, cells: SmallCells) -> Ints:
    """Where each run of bins starts, so that none holds a small count.

    A run of several bins takes in the empty ones before it, which would show where its first patient is.
    """
    starts = cells.merged(counts)
    sizes = np.add.reduceat(counts.reshape(len(counts), -1).sum(axis=1), starts)
    joined = np.diff(np.r_[starts, len(counts)]) > 1
    kept = [True] * len(starts)
    for k in range(len(starts) - 1, 0, -1):
        if joined[k] and not sizes[k - 1]:
            kept[k], joined[k - 1] = False, True
    return starts[kept]


def binned(steps: Floats, groups: list[Floats], cells: SmallCells) -> Bins:
    """These steps, joined until no group has a small count in any."""
    apart = Bins(steps, np.arange(len(steps) - 1))
    counts = [np.bincount(apart.place(values), minlength=len(steps) - 1) for values in groups]
    return Bins(steps, runs(np.column_stack(counts), cells))


def count_steps(counts: Floats, cells: SmallCells) -> Floats:
    """Zero has the first step to itself, which is as wide as the others so that areas compare."""
    steps, zeros = histogram_steps(counts, cells), np.count_nonzero(counts == 0)
    if steps[0] > steps[-1] / 2 and zeros < cells.least:  # far from zero, most of the axis would be empty
        return steps
    step = max(round_step((steps[-1] - 0.5) / (MOST_BARS + 5) or 1), steps[1] - steps[0])
    return 0.5 + step * np.arange(-1, math.ceil((steps[-1] - 0.5) / step) + 1)


def histogram_steps(values: Floats, cells: SmallCells) -> Floats:
    """Whole numbers fall in the middle of a bar. The furthest of a long tail are left to the end bars."""
    low, high = reach(values, cells)
    inner = np.quantile(values, [0.005, 0.995], method="nearest")
    far = np.ptp(inner) / 4 or np.inf
    low, high = inner[0] if inner[0] - low > far else low, inner[1] if high - inner[1] > far else high
    whole = bool(np.all(values == np.round(values)))
    bars = MOST_BARS if whole else int(np.clip(3 * len(values) ** (1 / 3), 10, MOST_BARS))
    step = max(round_step((high - low or abs(high) or 1) / bars), whole)
    first, last = math.floor(low / step + 1e-9), math.floor(high / step + 1e-9) + 1
    return np.round(np.arange(first, last + 1) * step - whole / 2, 2 - math.floor(math.log10(step)))
