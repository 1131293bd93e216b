"""Times that differ only by rounding error."""

import numpy as np

from bedside.core.arrays import Floats

_TOLERANCE = float(np.sqrt(np.finfo(float).eps))  # as in R's coxph


def tied(times: Floats, horizon: float | None = None) -> Floats:
    """The times, with each run of nearly equal ones given one value. NaN and ∞ pass through.

    That value is the horizon or a short decimal where the run is a rounding error from one, and otherwise its
    earliest. So 60.6 − 60 is 0.6, and falls on the right side of a horizon that is chosen later.
    """
    if horizon is None and (times == times.round()).all() and np.abs(times).max(initial=0) * _TOLERANCE < 1:
        return times + 0.0  # whole days are never so near each other
    finite = np.isfinite(times)
    distinct, position = np.unique(times[finite], return_inverse=True)
    if not distinct.any():
        return times
    # A difference carries the error of the dates behind it, which does not shrink with the difference.
    sizes = np.sort(np.abs(distinct[distinct != 0]))
    typical = (sizes[len(sizes) // 2] + sizes[~(len(sizes) // 2)]) / 2  # np.median would slow a small path
    reach = _TOLERANCE * np.maximum(np.abs(distinct), typical)
    opens = np.concatenate([[True], distinct[1:] - distinct[:-1] > reach[1:]])
    run, values, reach = opens.cumsum() - 1, distinct[opens], reach[opens]

    # With a far smaller allowance, since a time may lie near some decimal by chance.
    short = values.round(min(5 - int(np.floor(np.log10(typical))), 22)) + 0.0
    values = np.where(np.abs(short - values) <= reach / 100, short, values)
    if horizon is not None:
        values[run[np.abs(distinct - horizon) <= reach[run]]] = horizon
    result = np.array(times, dtype=float)
    result[finite] = values[run][position]
    return result
