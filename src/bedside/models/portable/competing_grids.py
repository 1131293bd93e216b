"""Grids for competing hazards, whose incidence depends on the order of events that a grid forgets."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy

from bedside.core.arrays import Floats
from bedside.core.sums import totals
from bedside.design.rounding import rounded
from bedside.models.portable.baseline import Baseline
from bedside.models.portable.grid import AIM
from bedside.models.portable.hazards import Hazard, chances

STIFFNESS = 0.001  # the error in one patient's risk that is worth multiplying a stretch's hazard by e
RANKS = np.array([0, 0.002, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99, 0.998, 1])


def typical_jump(exact: Baseline, horizon: float) -> float:
    """The mean step up to the horizon, with each weighted by its size."""
    steps = np.diff([0, *exact.hazard])[np.array(exact.times) <= horizon]
    return rounded(float(steps @ steps / steps.sum()), 0) if steps.any() else 0.0


def matched(
    grids: Mapping[str, Baseline],
    exact: Mapping[str, Baseline],
    relative: Mapping[str, Floats],
    cut: float | None,
    horizons: Sequence[float],
) -> dict[str, Baseline]:
    """One stratum's grids, with a little hazard moved between stretches so that the risks at the horizons are
    those of the exact baselines. The hazards at the horizons and the cut stay as they are."""
    logs = np.log(list(relative.values()))
    orders = np.argsort([*logs, logs[0] + logs[1], logs[0] - logs[1]])
    probes = np.unique(orders[:, (RANKS * (logs.shape[1] - 1)).astype(int)])  # patients of every kind
    zeros, fixed = np.zeros(len(probes), np.int64), sorted({*horizons, *filter(None, [cut])})
    sizes = [np.searchsorted(grid.times, max(horizons), side="right") for grid in grids.values()]

    def risks(baselines: Mapping[str, Baseline]) -> Floats:
        hazards = {part: Hazard((each,), zeros, relative[part][probes]) for part, each in baselines.items()}
        return np.concatenate(
            [chances(hazards, cut, horizon, np.zeros(len(probes))).value for horizon in horizons]
        )

    def moved(shifts: Floats) -> dict[str, Baseline]:
        by_part = zip(grids.items(), np.split(shifts, np.cumsum(sizes)), strict=False)
        return {part: _shifted(grid, own, fixed) for (part, grid), own in by_part}

    def misfit(shifts: Floats) -> Floats:
        return np.concatenate([risks(moved(shifts)) - target, STIFFNESS * shifts]) / AIM

    target = risks(exact)
    if not np.abs(risks(grids) - target).max() > AIM:
        return dict(grids)
    return moved(scipy.optimize.least_squares(misfit, np.zeros(sum(sizes)), max_nfev=4, ftol=0.01).x)


def _shifted(grid: Baseline, shifts: Floats, fixed: Sequence[float]) -> Baseline:
    """The first stretches' hazards times exp(shift), rescaled to the same total between fixed times."""
    hazard, count = np.array(grid.hazard), len(shifts)
    times, steps = np.array(grid.times[:count]), np.diff(hazard[:count], prepend=0)
    block, tilted = np.searchsorted(fixed, times), steps * np.exp(shifts)
    scale = totals(block, steps) / np.maximum(totals(block, tilted), 1e-300)
    hazard[:count] = np.where(np.isin(times, fixed), hazard[:count], np.cumsum(tilted * scale[block]))
    return grid.model_copy(update={"hazard": tuple(np.minimum.accumulate(hazard[::-1])[::-1].tolist())})
