"""What a design knows of each column that it reads."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from bedside.core.arrays import Floats, Ints
from bedside.design.frozen import Frozen, require
from bedside.families.weights import are_counts

UNKNOWN = "Unknown"
POOL = "Other"


class NumberInput(Frozen):
    """A published model has no development rows, and leaves out what it does not know."""

    median: float | None = None
    low: float = -math.inf
    high: float = math.inf
    distinct: int = 0  # how many different values the development rows had
    fills: bool = False  # whether a gap takes the median; otherwise it gives no prediction
    plausible: tuple[float, float] | None = None  # a value beyond these gives no prediction

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.has_range == math.isfinite(self.high), "low and high go together")
        require(self.low <= self.high, "low cannot be above high")
        require(self.limits[0] <= self.limits[1], "the plausible values must be in order")
        if self.median is None:
            require(not self.fills, "filling a gap needs the median")
        else:
            require(self.low <= self.median <= self.high, "the median must lie between low and high")
        return self

    @property
    def has_range(self) -> bool:
        return math.isfinite(self.low)

    @property
    def limits(self) -> tuple[float, float]:
        return self.plausible or (-math.inf, math.inf)


class CategoryInput(Frozen):
    levels: tuple[str, ...] = Field(min_length=1)
    shares: tuple[float, ...] = ()  # of the development rows, by weight
    unknown: str | None = None  # the level that a gap takes
    pool: str | None = None  # the level that rare and unseen values take
    pooled: tuple[str, ...] = ()
    joins: dict[str, str] = Field(default={})  # the level that each named one of too few patients takes
    unnamed: bool = False  # whether some levels had too few patients to be listed; any pool has them
    joined: bool = False  # whether the pool is the commonest level, for being too small alone
    random: bool = False  # as in (1 | site): any other value, and a gap, has every flag 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(set(self.named)) == len(self.named), "a level is listed twice")
        require(set(self.joins.values()) <= set(self.levels), "a level can only join one of the levels")
        if self.shares:
            require(len(self.shares) == len(self.levels), "each level needs one share")
            require(abs(sum(self.shares) - 1) < 1e-6, "the shares must add up to 1")
        require({self.unknown, self.pool} <= {None, *self.levels}, "unknown and pool must be levels")
        require(self.pool is not None or not (self.pooled or self.joined), "pooled levels need a pool")
        return self

    @property
    def named(self) -> tuple[str, ...]:
        """Every value that the model knows."""
        return (*self.levels, *self.pooled, *self.joins)

    @property
    def counted_as(self) -> dict[str, str]:
        """The level that each of the other named values takes."""
        return dict.fromkeys(self.pooled, self.pool or "") | self.joins

    def with_joined(self, level: str) -> str:
        """All that a level's effect is of: `2 or 3`."""
        return " or ".join([level, *(name for name, other in self.joins.items() if other == level)])

    def places(self, levels: Sequence[str]) -> Ints:
        """Where each of these stands among the levels, and last where a gap does; −1 for nowhere."""
        place: dict[str | None, int] = {level: k for k, level in enumerate(self.levels)}
        place |= {level: place[other] for level, other in self.joins.items()}
        pool, unknown = place.get(self.pool, -1), place.get(self.unknown, -1)
        return np.array([*(place.get(level, pool) for level in levels), unknown], dtype=np.int64)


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
