"""Weighted medians, ranges, knots and levels of the development rows."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from bedside.core.arrays import Floats
from bedside.data.levels import level_key
from bedside.design.columns import Category, Columns
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.design.terms import Variable
from bedside.families.weights import are_counts

UNKNOWN = "Unknown"
POOL = "Other"


def quantiles(values: Floats, weights: Floats, probabilities: Sequence[float]) -> Floats:
    """R's default quantiles of the values that are present, as if each were repeated by its weight."""
    present = ~np.isnan(values)
    order = np.argsort(values[present])
    values, weights = values[present][order], weights[present][order]
    reach = np.cumsum(weights if are_counts(weights) else weights / weights.mean())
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
    ordered = np.sort(columns.matrix)  # gaps go last
    present = len(columns) - np.count_nonzero(np.isnan(ordered), axis=1)
    distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    for name, values, n, count in zip(columns.numbers, ordered, present, distinct.tolist(), strict=True):
        if n:
            median = (values[(n - 1) // 2] + values[n // 2]) / 2
            if weighted:
                median = quantiles(columns.number(name), weights, [0.5])[0]
            low, high = values[0], values[n - 1]
            yield name, NumberInput(median=median, low=low, high=high, distinct=count, fills=name in fillable)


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
    rows = mass if are_counts(weights) else np.bincount(codes, minlength=len(names))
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
