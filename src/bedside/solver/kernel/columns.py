"""The predictors as the solver holds them, and the two products that it takes with them.

A column is stored whole, or as a list of rows. A list with no values is a flag: 1 in those rows and 0 in the
others. Columns are standardized on the fly, so that a list stays short.

The rows are taken a *stretch* at a time, so that a long vector stays in the processor's cache from one column
to the next. A list counts its rows from the start of their stretch, which takes only two bytes each.

Where a row has several linear predictors, each *part* has all the p columns to itself. Column j of part k is
numbered k·p + j, and a vector has all the rows of one part after another.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import VECTOR, compiled, entry, ordered
from bedside.core.vectors import fill, total

LISTED = -1
STRETCH = 2**16  # rows, at most


class PackedColumns(NamedTuple):
    place: Ints  # each column's row in `whole`, or LISTED
    whole: Floats
    edges: Ints  # of the stretches
    row_starts: Ints  # for each column, stretch after stretch
    rows: NDArray[np.uint16]
    value_starts: Ints
    values: Floats
    centre: Floats
    gain: Floats  # 1 over the standard deviation; 0 for a constant column
    sketch: NDArray[np.int8] = np.empty((0, 0), np.int8)  # the whole columns, centred and rounded
    step_size: Floats = np.empty(0)  # what 1 stands for in each row of the sketch


POSITIONS = types.int64[::1]
WHOLE = types.Array(types.float64, 2, "C", readonly=True)  # it may be the caller's own array
ROWS = types.uint16[::1]
_LISTS = POSITIONS, POSITIONS, ROWS, POSITIONS, VECTOR
COLUMNS = types.NamedTuple(
    [POSITIONS, WHOLE, *_LISTS, VECTOR, VECTOR, types.int8[:, ::1], VECTOR], PackedColumns
)

_NONE = np.empty(0, np.int64)
NO_COLUMNS = PackedColumns(
    _NONE, np.broadcast_to(0.0, (0, 0)), _NONE, _NONE, _NONE.astype(np.uint16), _NONE, *np.empty((3, 0))
)


def stretch_edges(rows: int) -> Ints:
    return np.array([*range(0, rows, STRETCH), rows])


@ordered
def listing(columns: PackedColumns, j: int, stretch: int) -> tuple[NDArray[np.uint16], Floats]:
    at = j * (len(columns.edges) - 1) + stretch
    rows = columns.rows[columns.row_starts[at] : columns.row_starts[at + 1]]
    return rows, columns.values[columns.value_starts[at] : columns.value_starts[at + 1]]


@compiled
def combine(columns: PackedColumns, which: Ints, amounts: Floats, out: Floats) -> None:
    """Add these amounts of these standardized columns to `out`."""
    n, p = columns.whole.shape[1], len(columns.place)
    for part in range(len(out) // n if n else 0):
        for stretch in range(len(columns.edges) - 1):
            _combine_stretch(columns, which, amounts, part * p, stretch, out[part * n : (part + 1) * n])


@compiled
def _combine_stretch(
    columns: PackedColumns, which: Ints, amounts: Floats, first: int, stretch: int, out: Floats
) -> None:
    start, end = columns.edges[stretch], columns.edges[stretch + 1]
    within, shift = out[start:end], 0.0
    for k in range(len(which)):
        j = np.uint64(which[k] - first)  # those of earlier parts wrap round, to beyond the last
        if amounts[k] == 0 or j >= np.uint64(len(columns.place)):
            continue
        amount, centre = amounts[k] * columns.gain[j], columns.centre[j]
        if columns.place[j] != LISTED:
            column = columns.whole[np.uint64(columns.place[j])]
            for i in range(len(within)):
                within[i] += amount * (column[np.uint64(start + i)] - centre)
            continue
        shift += amount * centre
        rows, values = listing(columns, int(np.int64(j)), stretch)
        if len(values):
            for i in range(len(rows)):
                within[rows[i]] += amount * values[i]
        else:
            for i in range(len(rows)):
                within[rows[i]] += amount
    if shift != 0:
        for i in range(len(within)):
            within[i] -= shift


@compiled
def project(columns: PackedColumns, which: Ints, vector: Floats, out: Floats) -> None:
    """The inner product of each of these standardized columns with the vector."""
    n, p = columns.whole.shape[1], len(columns.place)
    fill(out[: len(which)], 0.0)
    for part in range(len(vector) // n if len(which) else 0):
        for stretch in range(len(columns.edges) - 1):
            _project_stretch(columns, which, vector[part * n : (part + 1) * n], part * p, stretch, out)


@compiled
def _project_stretch(
    columns: PackedColumns, which: Ints, vector: Floats, first: int, stretch: int, out: Floats
) -> None:
    start, end = columns.edges[stretch], columns.edges[stretch + 1]
    within = vector[start:end]
    within_total = total(within) if len(columns.rows) else 0.0  # only a list needs it
    for k in range(len(which)):
        j = np.uint64(which[k] - first)
        if j >= np.uint64(len(columns.place)):
            continue
        product, centre = 0.0, columns.centre[j]
        if columns.place[j] != LISTED:
            column = columns.whole[np.uint64(columns.place[j])]
            for i in range(len(within)):
                product += (column[np.uint64(start + i)] - centre) * within[i]
        else:
            rows, values = listing(columns, int(np.int64(j)), stretch)
            for i in range(len(values)):
                product += values[i] * within[rows[i]]
            product += (0.0 if len(values) else total_at(within, rows)) - centre * within_total
        out[k] += product * columns.gain[j]


@ordered
def total_at(vector: Floats, rows: NDArray[np.uint16]) -> float:
    """Four sums side by side, which are faster than the processor's own instruction for gathering."""
    a = b = c = d = 0.0
    for quarter in range(len(rows) >> 2):
        i = np.uint64(4 * quarter)
        a, b = a + vector[rows[i]], b + vector[rows[i + np.uint64(1)]]
        c, d = c + vector[rows[i + np.uint64(2)]], d + vector[rows[i + np.uint64(3)]]
    for row in rows[len(rows) & ~3 :]:
        a += vector[row]
    return (a + b) + (c + d)


@entry(types.void(COLUMNS, POSITIONS, VECTOR, VECTOR))
def combination(columns: PackedColumns, which: Ints, amounts: Floats, out: Floats) -> None:
    combine(columns, which, amounts, out)


@entry(types.void(COLUMNS, POSITIONS, VECTOR, VECTOR))
def projection(columns: PackedColumns, which: Ints, vector: Floats, out: Floats) -> None:
    project(columns, which, vector, out)
