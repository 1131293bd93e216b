"""A copy of wide data in one byte a cell, which shows cheaply that most columns can stay at 0.

Its rounding error has a strict bound, and a column that the bound leaves in doubt is computed exactly.
"""

import numpy as np
from numpy.typing import NDArray

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import compiled
from bedside.core.elementary import as_bits, as_float
from bedside.core.vectors import total
from bedside.solver.kernel.columns import LISTED, PackedColumns, project_one

_LARGEST = 127
_BLOCK = 64  # rows; a whole number of blocks leaves vector instructions no remainder


def padded(rows: int) -> int:
    return -(-rows // _BLOCK) * _BLOCK


@compiled
def draw(columns: PackedColumns, j: int) -> None:
    place, centre = columns.place[j], columns.centre[j]
    column, out = columns.whole[place], columns.sketch[place]
    farthest = 0  # sizes are in the same order as their bits, and a maximum of integers is vectorized
    for i in range(len(column)):
        farthest = max(farthest, as_bits(abs(column[i] - centre)))
    columns.step_size[place] = step_size = max(as_float(farthest), 1e-300) / _LARGEST
    per_step = 1 / step_size
    for i in range(len(column)):
        out[i] = np.int32(np.rint((column[i] - centre) * per_step))


@compiled
def project_roughly(
    columns: PackedColumns,
    which: Ints,
    first: int,
    vector: Floats,
    rounded: NDArray[np.int16],
    limit: float,
    factor: Floats,
    out: Floats,
) -> None:
    """As `project` for the part whose columns start at `first`, but a product that is surely below `limit`
    times its factor may be a little off."""
    size, largest, vector_total = 0.0, 1e-300, total(vector)
    for i in range(len(vector)):
        size, largest = size + abs(vector[i]), max(largest, abs(vector[i]))
    step_size = max(largest / 2**14, size * _LARGEST / 2**30)  # a cell fits in 16 bits, and a product in 32
    for i in range(len(vector)):
        rounded[i] = np.rint(vector[i] / step_size)
    doubt = 0.5 * size / step_size + 0.5 * _LARGEST * len(vector)  # from rounding the column, and the vector
    for k in range(len(which)):
        j = which[k] - first
        if j < 0 or j >= len(columns.place):
            continue
        place = columns.place[j]
        if place != LISTED:
            column, product = columns.sketch[place], np.int32(0)
            for i in range(len(rounded)):
                product = np.int32(product + column[i] * rounded[i])
            unit = step_size * columns.step_size[place] * columns.gain[j]
            out[k] = product * unit
            if (abs(product) + doubt) * unit <= limit * factor[k]:
                continue
        out[k] = project_one(columns, j, vector, vector_total)
