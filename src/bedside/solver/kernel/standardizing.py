"""Packed columns with mean 0 and variance 1, and the products that Python takes with them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import types

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import MATRIX, VECTOR, compiled, entry
from bedside.solver.kernel.columns import (
    COLUMNS,
    LISTED,
    POSITIONS,
    PackedColumns,
    combination,
    combine,
    listing,
    projection,
    total_at,
)
from bedside.solver.kernel.packing import Packed
from bedside.solver.kernel.sketch import draw, padded

_ROUNDING = 1e-14  # a column that varies by less than this share of its mean is constant
_FEWEST_SKETCHED = 500  # columns; fewer are read from the processor's cache as they are


@dataclass(frozen=True)
class Standardized:
    columns: PackedColumns
    mean: Floats
    unit: Floats  # turns a standardized coefficient into the user's units; 0 for a constant column
    parts: int  # each has all the columns, as in `columns`

    @classmethod
    def of(cls, packed: Packed, weights: Floats, parts: int = 1) -> Self:
        """With mean 0 and variance 1, under weights that sum to 1."""
        base, height, (count, n) = packed.base, packed.height, packed.columns.whole.shape
        columns = packed.columns._replace(centre=np.empty_like(base), gain=np.empty_like(base))
        if np.count_nonzero(columns.place != LISTED) >= max(n, _FEWEST_SKETCHED):
            columns = columns._replace(
                sketch=np.zeros((count, padded(n)), np.int8), step_size=np.empty(count)
            )
        standardize.run(columns, weights, base / height)
        return cls(columns, base + height * columns.centre, columns.gain / height, parts)

    def times(self, coef: Floats) -> Floats:
        """For the coefficients of one part, or of several."""
        out = np.zeros(
            (len(coef) // len(self.mean) if len(coef) else self.parts) * self.columns.whole.shape[1]
        )
        combination.run(self.columns, np.arange(len(coef)), coef, out)
        return out

    def written_out(self, which: Ints, parts: int = 1) -> Floats:
        """These columns of so many parts, as the rows of a matrix."""
        out = np.zeros((len(which), parts * self.columns.whole.shape[1]))
        _write_out.run(self.columns, which, np.ones(1), out)
        return out

    def gram(self, which: Ints, weigh: Callable[[Floats], Floats]) -> Floats:
        """ZᵀWZ over these columns, where `weigh` multiplies by W."""
        out = np.empty((len(which), len(which)))
        for k in range(len(which)):
            weighted = weigh(self.written_out(which[k : k + 1], self.parts)[0])
            projection.run(self.columns, which[: k + 1], weighted, out[k, : k + 1])
            out[:k, k] = out[k, :k]
        return out

    def transpose_times(self, vector: Floats) -> Floats:
        out = np.empty(len(vector) // self.columns.whole.shape[1] * len(self.mean))
        projection.run(self.columns, np.arange(len(out)), vector, out)
        return out


@entry(types.void(COLUMNS, POSITIONS, VECTOR, MATRIX))
def _write_out(columns: PackedColumns, which: Ints, one: Floats, out: Floats) -> None:
    for k in range(len(which)):
        combine(columns, which[k : k + 1], one, out[k])


@entry(types.void(COLUMNS, VECTOR, VECTOR))
def standardize(columns: PackedColumns, weights: Floats, origin: Floats) -> None:
    for j in range(len(columns.place)):
        if columns.place[j] == LISTED:
            mean, variance = _list_moments(columns, j, weights)
        else:
            mean, variance = _whole_moments(columns.whole[columns.place[j]], weights)
        deviation = np.sqrt(variance)
        columns.centre[j] = mean
        columns.gain[j] = 1 / deviation if deviation > _ROUNDING * abs(origin[j] + mean) else 0.0
        if len(columns.sketch) and columns.place[j] != LISTED:
            draw(columns, j)


@compiled
def _whole_moments(column: Any, weights: Floats) -> tuple[float, float]:
    mean = error = squares = 0.0
    for i in range(len(column)):
        mean += weights[i] * column[i]
    for i in range(len(column)):
        deviation = column[i] - mean
        error += weights[i] * deviation
        squares += weights[i] * deviation * deviation
    return mean + error, abs(squares - error * error)


@compiled
def _list_moments(columns: PackedColumns, j: int, weights: Floats) -> tuple[float, float]:
    count = valued = 0
    share = mean = squares = 0.0
    for stretch in range(len(columns.edges) - 1):
        (rows, values), within = listing(columns, j, stretch), weights[columns.edges[stretch] :]
        count, valued, share = count + len(rows), valued + len(values), share + total_at(within, rows)
        for i in range(len(values)):
            mean += within[rows[i]] * values[i]
    rest = 0.0 if count == len(weights) else max(1 - share, 0.0)
    if not valued:
        return share, share * rest
    for stretch in range(len(columns.edges) - 1):
        (rows, values), within = listing(columns, j, stretch), weights[columns.edges[stretch] :]
        for i in range(len(values)):
            squares += within[rows[i]] * (values[i] - mean) ** 2
    return mean, squares + rest * mean**2
