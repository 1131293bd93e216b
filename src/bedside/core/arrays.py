"""Names for the kinds of array that everyone passes around."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


def cached_rows(rows: int, columns: int) -> list[slice]:
    """Runs of a matrix's rows that fit in the processor's cache, where further passes cost little."""
    size = max(1, 30_000 // columns)
    return [slice(start, start + size) for start in range(0, rows, size)]


def row_batches(rows: int, size: int) -> list[Ints]:
    """Positions in runs of this size. There is always one run, if only an empty one."""
    return [np.arange(start, min(start + size, rows)) for start in range(0, max(rows, 1), size)]
