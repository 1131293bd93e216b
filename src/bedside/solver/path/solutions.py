"""What the solver finds, in its own units."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from bedside.core.arrays import Floats


class Point(NamedTuple):
    """The family's own parameters and the coefficients, for standardized columns, part after part."""

    own: Floats
    coef: Floats


class Solutions(NamedTuple):
    """A row, or a value, for each λ."""

    own: Floats
    coef: Floats
    loss: Floats
    violation: Floats  # infinite after the path has stopped

    def point(self, at: int) -> Point:
        return Point(self.own[at].copy(), self.coef[at].copy())

    @classmethod
    def joined(cls, stretches: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*stretches, strict=True)))

    def stopped(self, done: int, count: int) -> Self:
        """For `count` values of λ, of which some are done. The last solution stands for the rest."""
        every = type(self)(*(part[np.arange(count).clip(max=done - 1)] for part in self))
        every.violation[done:] = np.inf
        return every
