"""Put a dense or sparse matrix into the solver's layout, and take rows from it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numba import types

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import INDICES, MATRIX, VECTOR, compiled, entry
from bedside.solver.kernel.columns import (
    COLUMNS,
    LISTED,
    POSITIONS,
    WHOLE,
    PackedColumns,
    listing,
    stretch_edges,
)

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
        columns, base, height = _blank(n, p, p * (n // 2), 0), np.zeros(p), np.ones(p)
        if X.flags.f_contiguous and X.flags.aligned and _are_all(rows, len(X)):
            whole = frozen(X.T)  # no copy is needed
            list_flags.run(whole, columns, base, height)
        else:
            whole = np.empty((p, n))
            whole = frozen(whole[: pack_rows.run(X, rows, whole, columns, base, height)])
        return cls(columns._replace(whole=whole, rows=columns.rows[: columns.row_starts[-1]]), base, height)

    @classmethod
    def from_sparse(cls, X: Any, rows: Ints) -> Self:
        """These rows of a SciPy array. Only a column that is more than half full is stored whole."""
        X = X.tocsc() if _are_all(rows, X.shape[0]) else X.tocsr()[rows].tocsc()
        if not (X.has_canonical_format and X.data.all()):
            X = X.copy()
            X.sum_duplicates()
            X.eliminate_zeros()
        n, p = X.shape
        full = np.diff(X.indptr) > n // 2
        whole, place = frozen(X[:, full].T.toarray(order="C")), np.where(full, np.cumsum(full) - 1, LISTED)
        columns = _blank(n, p, X.nnz, X.nnz)._replace(whole=whole, place=place)
        _list_cells.run(X.indptr.astype(np.int64), X.indices.astype(np.uint32), X.data, columns)
        listed, values = columns.rows[: columns.row_starts[-1]], columns.values[: columns.value_starts[-1]]
        return cls(columns._replace(rows=listed, values=values), np.zeros(p), np.ones(p))

    def take(self, rows: Ints) -> Self:
        """Some of the rows, each once and in rising order. Each stays in its stretch."""
        old = self.columns
        edges = np.searchsorted(rows, old.edges)
        position = np.full(old.whole.shape[1], -1)
        position[rows] = np.arange(len(rows)) - np.repeat(edges[:-1], np.diff(edges))
        lists = {name: np.empty_like(getattr(old, name)) for name in _LISTS}
        is_whole = old.place != LISTED
        whole = np.empty((np.count_nonzero(is_whole), len(rows)))
        place = np.where(is_whole, np.cumsum(is_whole) - 1, LISTED)
        new = old._replace(place=place, whole=frozen(whole.view()), edges=edges, **lists)
        take_rows.run(old, rows.astype(np.int64), position, whole, new)
        return replace(self, columns=new)


def _blank(n: int, p: int, rows: int, values: int) -> PackedColumns:
    """With room to list so many rows and values. Only the pages that get written to take up memory."""
    edges = stretch_edges(n)
    row_starts, value_starts = np.zeros((2, p * (len(edges) - 1) + 1), np.int64)
    lists = edges, row_starts, np.empty(rows + 1, np.uint16), value_starts, np.empty(values)
    return PackedColumns(np.empty(p, np.int64), frozen(np.empty((0, n))), *lists, np.zeros(p), np.ones(p))


def _are_all(rows: Ints, count: int) -> bool:
    return len(rows) == count and bool((rows[1:] > rows[:-1]).all())


def frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


@entry(types.int64(_ANY_MATRIX, POSITIONS, MATRIX, COLUMNS, VECTOR, VECTOR))
def pack_rows(
    X: Floats, rows: Ints, whole: Floats, columns: PackedColumns, base: Floats, height: Floats
) -> int:
    place = columns.place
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
            if _list_flag(column, j, columns, base, height):
                place[j] = LISTED
            else:
                place[j], target = stored, whole[stored]
                if target.ctypes.data != column.ctypes.data:
                    for i in range(len(column)):
                        target[i] = column[i]
                stored += 1
    return stored


@entry(types.void(WHOLE, COLUMNS, VECTOR, VECTOR))
def list_flags(whole: Floats, columns: PackedColumns, base: Floats, height: Floats) -> None:
    for j in range(len(whole)):
        columns.place[j] = LISTED if _list_flag(whole[j], j, columns, base, height) else j


@entry(types.void(POSITIONS, INDICES, types.Array(types.float64, 1, "A", readonly=True), COLUMNS))
def _list_cells(starts: Ints, rows: Any, values: Floats, columns: PackedColumns) -> None:
    """From compressed sparse columns."""
    stretches, row_end, value_end = len(columns.edges) - 1, 0, 0
    for j in range(len(columns.place)):
        at, is_flag = starts[j], True
        end = starts[j + 1] if columns.place[j] == LISTED else at
        for value in values[at:end]:
            is_flag &= value == 1
        for stretch in range(stretches):
            first, edge = columns.edges[stretch], columns.edges[stretch + 1]
            while at < end and rows[at] < edge:
                columns.rows[row_end], columns.values[value_end] = rows[at] - first, values[at]
                at, row_end, value_end = at + 1, row_end + 1, value_end + (not is_flag)
            columns.row_starts[j * stretches + stretch + 1] = row_end
            columns.value_starts[j * stretches + stretch + 1] = value_end


@compiled
def _gather(column: Floats, rows: Ints, out: Floats) -> None:
    for i in range(len(rows)):
        out[i] = column[np.uint64(rows[i])]


@compiled
def _list_flag(column: Floats, j: int, columns: PackedColumns, base: Floats, height: Floats) -> bool:
    """List the column if it is a flag, and say whether it was."""
    usual, rare = _two_values(column)
    is_flag, stretches = not np.isnan(usual), len(columns.edges) - 1
    if is_flag:
        base[j], height[j] = usual, rare - usual if rare != usual else 1.0
    listed, end = columns.rows, np.uint64(columns.row_starts[j * stretches])
    for stretch in range(stretches):
        within = column[columns.edges[stretch] : columns.edges[stretch + 1]]
        for i in range(len(within) if is_flag else 0):
            listed[end] = i  # written every time, since a branch here would be mispredicted
            end += np.uint64(within[i] != usual)
        columns.row_starts[j * stretches + stretch + 1] = end
    return is_flag


@compiled
def _two_values(column: Floats) -> tuple[float, float]:
    """The more and the less common value; NaN if there are over two."""
    a = b = column[0]
    for value in column:
        if value != a:
            b = value
            break
    like_a = like_b = start = 0
    while start < len(column):
        part = column[start : 2 * start + 8]  # most columns show a third value at once
        for i in range(len(part)):
            like_a += part[i] == a
            like_b += part[i] == b
        start += len(part)
        if like_a + like_b < start:
            return np.nan, np.nan
    return (a, b) if like_a >= like_b else (b, a)


@entry(types.void(COLUMNS, POSITIONS, POSITIONS, MATRIX, COLUMNS))
def take_rows(old: PackedColumns, kept: Ints, position: Ints, whole: Floats, new: PackedColumns) -> None:
    stretches = len(old.edges) - 1
    row_end = value_end = new.row_starts[0] = new.value_starts[0] = 0
    for j in range(len(old.place)):
        if old.place[j] != LISTED:
            _gather(old.whole[old.place[j]], kept, whole[new.place[j]])
        for stretch in range(stretches):
            (rows, values), within = listing(old, j, stretch), position[old.edges[stretch] :]
            for i in range(len(values)):
                new.values[value_end] = values[i]
                value_end += within[rows[i]] >= 0
            for i in range(len(rows)):
                new.rows[row_end] = within[rows[i]]
                row_end += within[rows[i]] >= 0
            at = j * stretches + stretch + 1
            new.row_starts[at], new.value_starts[at] = row_end, value_end
