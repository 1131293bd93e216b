"""What a design remembers about each column of the table that it reads."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from bedside.core.arrays import Ints
from bedside.design.columns import positions
from bedside.design.frozen import Frozen, require


class NumberInput(Frozen):
    """A published model has no development rows, and leaves out what it does not know."""

    median: float | None = None
    low: float = -math.inf
    high: float = math.inf
    distinct: int = 0  # how many different values the development rows had
    fills: bool = False  # whether a gap takes the median; otherwise it gives no prediction

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.has_range == math.isfinite(self.high), "low and high go together")
        require(self.low <= self.high, "low cannot be above high")
        if self.median is None:
            require(not self.fills, "filling a gap needs the median")
        else:
            require(self.low <= self.median <= self.high, "the median must lie between low and high")
        return self

    @property
    def has_range(self) -> bool:
        return math.isfinite(self.low)


class CategoryInput(Frozen):
    levels: tuple[str, ...] = Field(min_length=1)
    shares: tuple[float, ...] = ()  # of the development rows, by weight
    unknown: str | None = None  # the level that a gap takes
    pool: str | None = None  # the level that rare and unseen values take
    pooled: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = {*self.levels, *self.pooled}
        require(len(named) == len(self.levels) + len(self.pooled), "a level is listed twice")
        if self.shares:
            require(len(self.shares) == len(self.levels), "each level needs one share")
            require(abs(sum(self.shares) - 1) < 1e-6, "the shares must add up to 1")
        require({self.unknown, self.pool} <= {None, *self.levels}, "unknown and pool must be levels")
        require(self.pool is not None or not self.pooled, "pooled levels need a pool")
        return self

    def places(self, levels: Sequence[str]) -> Ints:
        """Where each of these stands among the levels, and last where a gap does; −1 for nowhere."""
        pool, unknown = (
            -1 if name is None else self.levels.index(name) for name in (self.pool, self.unknown)
        )
        found = positions(levels, self.levels)
        return np.append(np.where(found < 0, pool, found), unknown)
