"""How far a linear predictor may be from the truth, as the roots of covariances.

A root has a row for each estimate and a column for each independent source of error, so the variance of any
sum of estimates is the squared length of the same sum of rows.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from bedside.core.arrays import Floats
from bedside.design.design import Column
from bedside.design.frozen import Frozen, require

Matrix: TypeAlias = tuple[tuple[float, ...], ...]


class BaselineError(Frozen):
    """A baseline's uncertainty where it reaches each `hazard`. Both parts are straight in between, from 0."""

    hazard: tuple[float, ...] = ()
    variance: tuple[float, ...] = ()  # if the coefficients were known
    root: Matrix = ()  # what their errors add

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.hazard) == len(self.variance) == len(self.root), "each hazard needs its errors")
        require(np.all(np.diff([0, *self.hazard]) > 0), "the hazards must rise from 0")
        require(np.all(np.diff([0, *self.variance]) >= 0), "a baseline's variance cannot fall")
        return self

    def at(self, hazard: Floats, rank: int) -> tuple[Floats, Floats]:
        """The variance at each of these hazards, and the root along a further axis."""
        table = np.zeros((1 + len(self.hazard), 1 + rank))
        table[1:, 0], table[1:, 1:] = self.variance, np.reshape(self.root, (len(self.hazard), rank))
        found = np.stack([np.interp(hazard, [0, *self.hazard], column) for column in table.T], axis=-1)
        return found[..., 0], found[..., 1:]

    def beyond(self, start: float) -> Self:
        """The errors of the hazard that is gained after it has reached `start`."""
        if not (start and self.hazard):
            return self
        hazard = np.array([start, *(each for each in self.hazard if each > start)])
        variance, root = self.at(hazard, len(self.root[0]))
        return type(self)(
            hazard=tuple(hazard[1:] - start),
            variance=tuple(variance[1:] - variance[0]),
            root=tuple(map(tuple, root[1:] - root[0])),
        )


class Uncertainty(Frozen):
    columns: tuple[Column, ...] | None = None  # if not the design's that have a coefficient other than 0
    root: Matrix = ()  # for the intercept or each threshold, and then each column
    theta: tuple[float, ...] = ()  # the row for log θ, where the prediction depends on it
    variance: float = Field(default=0.0, ge=0)  # of η, besides that: the same for every patient
    multiplier: float = Field(gt=0)  # the standard errors to each side of a 95% interval
    baselines: tuple[BaselineError, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(all(len(row) == self.rank for row in self.rows), "the rows of the roots must be equally long")
        return self

    @property
    def rows(self) -> Matrix:
        """Of all its roots."""
        theta = (self.theta,) * bool(self.theta)
        return (*self.root, *theta, *(row for baseline in self.baselines for row in baseline.root))

    def with_rows(self, rows: Iterator[tuple[float, ...]]) -> Self:
        """With as many others in their place."""
        return self.updated(
            root=tuple(next(rows) for _ in self.root),
            theta=self.theta and next(rows),
            baselines=tuple(
                each.updated(root=tuple(next(rows) for _ in each.root)) for each in self.baselines
            ),
        )

    @property
    def rank(self) -> int:
        return len(self.root[0]) if self.root else 0

    @cached_property
    def matrix(self) -> Floats:
        return np.array(self.root, dtype=float).reshape(len(self.root), self.rank)


def rounded(root: Floats, steps: Floats) -> Matrix:
    """Each row without the digits that are finer than its step, which halves the file."""
    places = np.ceil(-np.log10(steps)).astype(int).tolist()
    return tuple(tuple(round(x, k) + 0.0 for x in row) for row, k in zip(root.tolist(), places, strict=True))
