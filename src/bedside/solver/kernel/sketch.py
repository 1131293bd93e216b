"""A copy of wide data in one byte a cell, which shows cheaply that most columns can stay at 0.

Its rounding error has a strict bound, and a column that the bound leaves in doubt is computed exactly.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from bedside.core.arrays import Floats
from bedside.core.compiling import compiled
from bedside.core.elementary import as_bits, as_float
from bedside.solver.kernel.columns import PackedColumns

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
def round_off(vector: Floats, rounded: NDArray[np.int16]) -> tuple[float, float]:
    """What 1 stands for in the rounded vector, and the most by which its product with a sketch can be off."""
    size, largest = 0.0, 1e-300
    for i in range(len(vector)):
        size, largest = size + abs(vector[i]), max(largest, abs(vector[i]))
    step_size = max(largest / 2**14, size * _LARGEST / 2**30)  # a cell fits in 16 bits, and a product in 32
    for i in range(len(vector)):
        rounded[i] = np.rint(vector[i] / step_size)
    return step_size, 0.5 * size + 0.5 * _LARGEST * len(vector) * step_size


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        given = [pointer, *map(cgutils.int32_t, (0, 3, 1))]  # to be read, and kept near, as data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)

    return types.void(address), generate


@compiled
def fetch(columns: PackedColumns, j: int) -> None:
    """Start this column on its way from memory, since the processor cannot guess which ones are skipped."""
    column = columns.sketch[max(columns.place[j], 0)]
    for i in range(0, len(column), _BLOCK):
        _prefetch(np.int64(column.ctypes.data) + i)


@compiled
def project_roughly(
    columns: PackedColumns, j: int, rounded: NDArray[np.int16], step_size: float, error: float
) -> tuple[float, float]:
    """A whole column's product with the vector, and the most by which that is off."""
    column, product = columns.sketch[columns.place[j]], np.int32(0)
    for i in range(len(rounded)):
        product = np.int32(product + column[i] * rounded[i])
    unit = columns.step_size[columns.place[j]] * columns.gain[j]
    return float(product * step_size * unit), error * unit
