"""The predictors as the solver holds them, and the two products that it takes with them.

A column is stored whole, or as a list of rows. A list with no values is a flag: 1 in those rows and 0 in the
others. Columns are standardized on the fly, so that a list stays short.

Where a row has several linear predictors, each *part* has all the p columns to itself. Column j of part k is
numbered k·p + j, and a vector has all the rows of one part after another.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import INDICES, VECTOR, compiled, entry
from bedside.core.vectors import total

LISTED = -1


class PackedColumns(NamedTuple):
    place: Ints  # each column's row in `whole`, or LISTED
    whole: Floats
    row_starts: Ints
    rows: NDArray[np.uint32]
    value_starts: Ints
    values: Floats
    centre: Floats
    gain: Floats  # 1 over the standard deviation; 0 for a constant column
    sketch: NDArray[np.int8] = np.empty((0, 0), np.int8)  # the whole columns, centred and rounded
    step_size: Floats = np.empty(0)  # what 1 stands for in each row of the sketch


POSITIONS = types.int64[::1]
WHOLE = types.Array(types.float64, 2, "C", readonly=True)  # it may be the caller's own array
_LISTS = POSITIONS, INDICES, POSITIONS, VECTOR
COLUMNS = types.NamedTuple(
    [POSITIONS, WHOLE, *_LISTS, VECTOR, VECTOR, types.int8[:, ::1], VECTOR], PackedColumns
)

_NONE = np.empty(0, np.int64)
NO_COLUMNS = PackedColumns(
    _NONE, np.broadcast_to(0.0, (0, 0)), _NONE, _NONE.astype(np.uint32), _NONE, *np.empty((3, 0))
)


@compiled
def listing(columns: PackedColumns, j: int) -> tuple[NDArray[np.uint32], Floats]:
    rows = columns.rows[columns.row_starts[j] : columns.row_starts[j + 1]]
    return rows, columns.values[columns.value_starts[j] : columns.value_starts[j + 1]]


@compiled
def combine(columns: PackedColumns, which: Ints, amounts: Floats, out: Floats) -> None:
    """Add these amounts of these standardized columns to `out`."""
    n = columns.whole.shape[1]
    for part in range(len(out) // n if n else 0):
        _combine_part(columns, which, amounts, part * len(columns.place), out[part * n : (part + 1) * n])


@compiled
def _combine_part(columns: PackedColumns, which: Ints, amounts: Floats, first: int, out: Floats) -> None:
    shift = 0.0
    for k in range(len(which)):
        j = which[k] - first
        if j < 0 or j >= len(columns.place):
            continue
        amount, centre = amounts[k] * columns.gain[j], columns.centre[j]
        if amount == 0:
            continue
        if columns.place[j] != LISTED:
            column = columns.whole[columns.place[j]]
            for i in range(len(out)):
                out[i] += amount * (column[i] - centre)
            continue
        shift += amount * centre
        rows, values = listing(columns, j)
        if len(values):
            for i in range(len(rows)):
                out[rows[i]] += amount * values[i]
        else:
            for i in range(len(rows)):
                out[rows[i]] += amount
    if shift != 0:
        for i in range(len(out)):
            out[i] -= shift


@compiled
def project(columns: PackedColumns, which: Ints, vector: Floats, out: Floats) -> None:
    """The inner product of each of these standardized columns with the vector."""
    n, p = columns.whole.shape[1], len(columns.place)
    for part in range(len(vector) // n if len(which) else 0):
        own = vector[part * n : (part + 1) * n]
        own_total = total(own)
        for k in range(len(which)):
            j = which[k] - part * p
            if j >= 0 and j < p:
                out[k] = _project_one(columns, j, own, own_total)


@compiled
def _project_one(columns: PackedColumns, j: int, vector: Floats, vector_total: float) -> float:
    product, centre = 0.0, columns.centre[j]
    if columns.place[j] != LISTED:
        column = columns.whole[columns.place[j]]
        for i in range(len(vector)):
            product += (column[i] - centre) * vector[i]
    else:
        rows, values = listing(columns, j)
        if len(values):
            for i in range(len(rows)):
                product += values[i] * vector[rows[i]]
        else:
            for i in range(len(rows)):
                product += vector[rows[i]]
        product -= centre * vector_total
    return float(product * columns.gain[j])


@entry(types.void(COLUMNS, POSITIONS, VECTOR, VECTOR))
def combination(columns: PackedColumns, which: Ints, amounts: Floats, out: Floats) -> None:
    combine(columns, which, amounts, out)


@entry(types.void(COLUMNS, POSITIONS, VECTOR, VECTOR))
def projection(columns: PackedColumns, which: Ints, vector: Floats, out: Floats) -> None:
    project(columns, which, vector, out)
