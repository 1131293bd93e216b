"""What a design remembers about each column of the table that it reads."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from bedside.core.arrays import Ints
from bedside.design.columns import positions
from bedside.design.frozen import Frozen, require


class NumberInput(Frozen):
    median: float
    low: float
    high: float
    distinct: int  # how many different values the development rows had
    fills: bool  # whether a gap takes the median; otherwise it gives no prediction

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.low <= self.median <= self.high, "the median must lie between low and high")
        return self


class CategoryInput(Frozen):
    levels: tuple[str, ...]
    shares: tuple[float, ...]  # of the development rows, by weight
    unknown: str | None = None  # the level that a gap takes
    pool: str | None = None  # the level that rare and unseen values take
    pooled: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = {*self.levels, *self.pooled}
        require(len(named) == len(self.levels) + len(self.pooled), "a level is listed twice")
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
