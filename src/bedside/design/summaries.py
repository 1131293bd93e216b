"""Weighted medians, ranges, knots and levels of the development rows."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.threads import map_columns
from bedside.data import level_key
from bedside.design.columns import Category, Columns
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.design.terms import Variable

UNKNOWN = "Unknown"
POOL = "Other"
_BLOCK_CELLS = 1 << 18  # columns are sorted a block at a time, which bounds the copy


def are_frequencies(weights: Floats) -> bool:
    return bool(np.all(weights == np.round(weights)))


def row_counts(weights: Floats) -> Floats:
    """How many patients each row stands for: a whole weight repeats a row, and a fractional one does not."""
    return weights if are_frequencies(weights) else np.ones(len(weights))


def quantiles(values: Floats, weights: Floats, probabilities: Sequence[float]) -> Floats:
    """R's default quantiles of the values that are present, as if each were repeated by its weight."""
    present = ~np.isnan(values)
    order = np.argsort(values[present])
    values, weights = values[present][order], weights[present][order]
    reach = np.cumsum(weights if are_frequencies(weights) else weights / weights.mean())
    position = (reach[-1] - 1) * np.asarray(probabilities)
    below = np.floor(position)
    # The margin keeps rounding in the sum from moving a quantile to the next value.
    ranks = np.searchsorted(reach, [below + 1e-6, below + 1 + 1e-6])
    lower, upper = values[np.minimum(ranks, len(values) - 1)]
    return np.asarray(lower + (position - below) * (upper - lower))


def summarize_numbers(
    columns: Columns, weights: Floats, fillable: Collection[str]
) -> Iterator[tuple[str, NumberInput]]:
    """Every number that has a value in some row."""
    weighted = np.any(weights != 1)
    statistics = {kind: _order_statistics(matrix) for kind, matrix in columns.matrices.items()}
    for name, (kind, row) in columns.numbers.items():
        low, median, high, count = statistics[kind][row]
        if low <= high:
            if weighted:
                median = quantiles(columns.number(name), weights, [0.5])[0]
            yield name, NumberInput(median=median, low=low, high=high, distinct=count, fills=name in fillable)


def _order_statistics(matrix: NDArray[Any]) -> list[tuple[float, float, float, int]]:
    """The least, median and greatest value in each row of the matrix, and how many values differ."""
    length = matrix.shape[1]

    def of_block(block: NDArray[Any]) -> Iterator[tuple[float, float, float, int]]:
        block = block.astype(np.promote_types(block.dtype, np.int32))  # most processors sort int16 slowly
        block.sort()  # gaps go last
        present = length - _count(np.isnan(block))
        distinct = 1 + _count(block[:, 1:] > block[:, :-1])
        ranks = np.column_stack([0 * present, (present - 1) // 2, present // 2, present - 1])
        low, lower, upper, high = np.take_along_axis(block, ranks, axis=1).T.astype(float)
        return zip(
            low.tolist(), ((lower + upper) / 2).tolist(), high.tolist(), distinct.tolist(), strict=True
        )

    step = max(1, _BLOCK_CELLS // length)
    blocks = (matrix[start : start + step] for start in range(0, len(matrix), step))
    return list(chain.from_iterable(map_columns(of_block, blocks, rows=length)))


def _count(flags: Bools) -> Ints:
    """For each row. NumPy counts bits several times as fast as it sums booleans along an axis."""
    return np.asarray(np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64))


def place_knots(values: Floats, weights: Floats, variable: Variable, distinct: int) -> tuple[float, ...]:
    """A spline's knots. Tied ones merge, and there are never more knots than different values."""
    if variable.knots:
        return variable.knots
    knots = np.unique(quantiles(values, weights, variable.quantiles))
    if len(knots) > distinct:
        knots = np.unique(values[~np.isnan(values)])
    return tuple(knots.tolist()) if len(knots) >= 3 else ()


def summarize_category(category: Category, weights: Floats, variable: Variable, fills: bool) -> CategoryInput:
    """The levels that these rows have, with gaps as Unknown and rare levels pooled."""
    names, codes = category.levels, category.codes
    keys = {level_key(name): k for k, name in enumerate(names)}
    unknown = keys.get(level_key(UNKNOWN), len(names))
    names = (*names, UNKNOWN)
    codes = np.where(codes < 0, unknown, codes)
    mass = np.bincount(codes, weights, len(names))
    share = mass / weights.sum()
    rows = mass if are_frequencies(weights) else np.bincount(codes, minlength=len(names))
    seen = np.flatnonzero(rows).tolist()
    rare = {k for k in seen if rows[k] < variable.min_rows and names[k] != variable.ref}
    shares = {names[k]: share[k] for k in seen if k not in rare}
    pool = None
    if rare:
        pool = POOL
        while level_key(pool) in keys:
            pool += " (pooled)"
        shares[pool] = share[sorted(rare)].sum()
    return CategoryInput(
        levels=tuple(shares),
        shares=tuple(shares.values()),
        unknown=(pool if unknown in rare else names[unknown]) if fills and rows[unknown] else None,
        pool=pool,
        pooled=tuple(names[k] for k in sorted(rare)),
    )
