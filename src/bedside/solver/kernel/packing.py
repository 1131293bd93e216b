"""Put a dense or sparse matrix into the solver's layout, and take rows from it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numba import types

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import INDICES, MATRIX, VECTOR, compiled, entry
from bedside.solver.kernel.columns import COLUMNS, LISTED, POSITIONS, WHOLE, PackedColumns, listing

_ANY_MATRIX = types.Array(types.float64, 2, "A", readonly=True)
_LISTS = "row_starts", "rows", "value_starts", "values"
_BLOCK = 8  # columns read together: one cache line of a matrix that is stored by rows


@dataclass(frozen=True)
class Packed:
    """The user's column j is `base[j] + height[j] × the stored column`."""

    columns: PackedColumns
    base: Floats
    height: Floats

    @classmethod
    def from_dense(cls, X: Floats, rows: Ints) -> Self:
        """These rows of X. A column with two values becomes a flag for the rarer."""
        n, p = len(rows), X.shape[1]
        # Only the pages that get written to take up memory.
        listed = np.empty(p * (n // 2) + 1, np.uint32)
        place, starts = np.empty(p, np.int64), np.zeros(p + 1, np.int64)
        base, height = np.zeros(p), np.ones(p)
        if X.flags.f_contiguous and X.flags.aligned and _are_all(rows, len(X)):
            whole = frozen(X.T)  # no copy is needed
            _list_flags.run(whole, place, starts, listed, base, height)
        else:
            whole = np.empty((p, n))
            whole = frozen(whole[: _pack.run(X, rows, place, whole, starts, listed, base, height)])
        lists = starts, listed[: starts[-1]], np.zeros(p + 1, np.int64), np.empty(0)
        return cls(PackedColumns(place, whole, *lists, np.zeros(p), np.ones(p)), base, height)

    @classmethod
    def from_sparse(cls, X: Any, rows: Ints) -> Self:
        """These rows of a SciPy array. Only a column that is more than half full is stored whole."""
        X = X.tocsc(copy=True) if _are_all(rows, X.shape[0]) else X.tocsr()[rows].tocsc()
        X.sum_duplicates()
        X.eliminate_zeros()
        n, p = X.shape
        counts = np.diff(X.indptr).astype(np.int64)
        full = counts > n // 2
        valued = ~full & (np.diff(np.searchsorted(np.flatnonzero(X.data != 1), X.indptr)) > 0)
        columns = PackedColumns(
            np.where(full, np.cumsum(full) - 1, LISTED),
            frozen(X[:, full].T.toarray(order="C")),
            np.r_[0, np.cumsum(counts * ~full)],
            X.indices[np.repeat(~full, counts)].astype(np.uint32),
            np.r_[0, np.cumsum(counts * valued)],
            X.data[np.repeat(valued, counts)],
            np.zeros(p),
            np.ones(p),
        )
        return cls(columns, np.zeros(p), np.ones(p))

    def take(self, rows: Ints) -> Self:
        """Some of the rows, each once and in rising order."""
        old = self.columns
        position = np.full(old.whole.shape[1], -1)
        position[rows] = np.arange(len(rows))
        lists = {name: np.empty_like(getattr(old, name)) for name in _LISTS}
        is_whole = old.place != LISTED
        whole = np.empty((np.count_nonzero(is_whole), len(rows)))
        place = np.where(is_whole, np.cumsum(is_whole) - 1, LISTED)
        new = old._replace(place=place, whole=frozen(whole.view()), **lists)
        _take.run(old, rows.astype(np.uint32), position, whole, new)
        return replace(self, columns=new)


def _are_all(rows: Ints, count: int) -> bool:
    return len(rows) == count and bool((rows[1:] > rows[:-1]).all())


def frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


@entry(types.int64(_ANY_MATRIX, POSITIONS, POSITIONS, MATRIX, POSITIONS, INDICES, VECTOR, VECTOR))
def _pack(
    X: Floats, rows: Ints, place: Ints, whole: Floats, starts: Ints, listed: Any, base: Floats, height: Floats
) -> int:
    stored, width = 0, 1 if X.strides[0] < X.strides[1] else _BLOCK
    for first in range(0, X.shape[1], width):
        source = X[:, first : first + width]
        block = whole[stored : stored + source.shape[1]]
        if width == 1:
            _gather(source[:, 0], rows, block[0])
        else:
            for i in range(len(rows)):
                row = source[rows[i]]
                for k in range(len(row)):
                    block[k, i] = row[k]
        for k in range(len(block)):
            j, column = first + k, block[k]
            if _list_flag(column, j, starts, listed, base, height):
                place[j] = LISTED
            else:
                place[j], target = stored, whole[stored]
                if target.ctypes.data != column.ctypes.data:
                    for i in range(len(column)):
                        target[i] = column[i]
                stored += 1
    return stored


@entry(types.void(WHOLE, POSITIONS, POSITIONS, INDICES, VECTOR, VECTOR))
def _list_flags(whole: Floats, place: Ints, starts: Ints, listed: Any, base: Floats, height: Floats) -> None:
    for j in range(len(whole)):
        place[j] = LISTED if _list_flag(whole[j], j, starts, listed, base, height) else j


@compiled
def _gather(column: Floats, rows: Any, out: Floats) -> None:
    for i in range(len(rows)):
        out[i] = column[np.uint64(rows[i])]


@compiled
def _list_flag(column: Floats, j: int, starts: Ints, listed: Any, base: Floats, height: Floats) -> bool:
    """List the column if it is a flag, and say whether it was."""
    usual, rare = _two_values(column)
    end = np.uint64(starts[j])
    if not np.isnan(usual):
        base[j], height[j] = usual, rare - usual if rare != usual else 1.0
        for i in range(len(column)):
            listed[end] = i  # written every time, since a branch here would be mispredicted
            end += np.uint64(column[i] != usual)
    starts[j + 1] = end
    return not np.isnan(usual)


@compiled
def _two_values(column: Floats) -> tuple[float, float]:
    """The more and the less common value; NaN if there are over two."""
    a = b = column[0]
    for value in column:
        if value != a:
            b = value
            break
    like_a = like_b = 0
    for start in range(0, len(column), 256):
        part = column[start : start + 256]
        for i in range(len(part)):
            like_a += part[i] == a
            like_b += part[i] == b
        if like_a + like_b < start + len(part):
            return np.nan, np.nan
    return (a, b) if like_a >= like_b else (b, a)


@entry(types.void(COLUMNS, INDICES, POSITIONS, MATRIX, COLUMNS))
def _take(old: PackedColumns, kept: Any, position: Ints, whole: Floats, new: PackedColumns) -> None:
    row_end = value_end = new.row_starts[0] = new.value_starts[0] = 0
    for j in range(len(old.place)):
        if old.place[j] != LISTED:
            _gather(old.whole[old.place[j]], kept, whole[new.place[j]])
        rows, values = listing(old, j)
        for i in range(len(values)):
            new.values[value_end] = values[i]
            value_end += position[rows[i]] >= 0
        for i in range(len(rows)):
            new.rows[row_end] = position[rows[i]]
            row_end += position[rows[i]] >= 0
        new.row_starts[j + 1], new.value_starts[j + 1] = row_end, value_end
