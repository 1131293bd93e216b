"""How the smooth model's parameters move a joint model's parts.

Parts are in groups. Each block of columns has parameters, and a prior variance, for each group, and stays in
it or leaves it as a whole. A count and its zeros are two groups. Classes are one, whose prior treats every
two of them alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg, sparse

from bedside.core.arrays import Bools, Floats, Ints
from bedside.design.lone_flags import LoneCounts
from bedside.families.crossing import charged_for_crossing
from bedside.families.derivatives import Derivatives
from bedside.families.likelihood import Likelihood
from bedside.families.sides import SidedLikelihood
from bedside.models.inference.fit import Fit

if TYPE_CHECKING:
    from bedside.models.smooth.blocks import Block


def groups_of(fit: Fit) -> tuple[Floats, ...]:
    """For each group, its directions: a row for each part. There are none for one linear predictor."""
    if not fit.is_joint:
        return ()
    unit = np.eye(len(fit.coef))
    if not fit.likelihood.is_symmetric:
        return tuple(unit[..., None])
    # The log odds of any class against any other then vary as much as one parameter does.
    return (np.asarray(np.linalg.cholesky((unit + 1) / 2), float),)


def seen_along(at: Derivatives, directions: Floats) -> Derivatives:
    """Scores with a row for each direction, and their curvatures' sum. No rotation changes their sizes."""
    curvature = np.tensordot(directions @ directions.T, at.curvature)
    return Derivatives(at.loglik, directions.T @ at.score, np.maximum(curvature, 1e-100))


@dataclass(frozen=True)
class Mixing:
    """Parameters go by block, then group, then column, then direction."""

    groups: tuple[Floats, ...]
    shared: Sequence["Block"]  # the blocks of columns
    lone: LoneCounts = field(default_factory=LoneCounts)

    @cached_property
    def blocks(self) -> list["Block"]:
        """Of parameters."""
        groups = list(enumerate(self.groups))
        each = [
            replace(block, group=g, directions=own.shape[1]) for block in self.shared for g, own in groups
        ]
        return each or list(self.shared)

    @cached_property
    def group(self) -> Ints:
        """Of each parameter."""
        return np.repeat([block.group for block in self.blocks], [block.size for block in self.blocks])

    @cached_property
    def column(self) -> Ints:
        """Of each parameter."""
        column = np.arange(len(self.group))
        for g, directions in enumerate(self.groups):
            column[self.group == g] = np.arange(np.sum(self.group == g)) // directions.shape[1]
        return column

    def by_direction(self, values: Floats, group: int) -> Floats:
        """A value for each parameter, as a row for each column."""
        return np.asarray(values[self.group == group].reshape(-1, self.groups[group].shape[1]))

    def coef(self, parameters: Floats) -> Floats:
        """The first axis becomes one of columns; in a joint model, after one of parts."""
        if not self.groups:
            return parameters
        parts = len(self.groups[0])
        return np.reshape(
            self._matrix @ parameters, (parts, self._matrix.shape[0] // parts, *parameters.shape[1:])
        )

    def derivatives(
        self, likelihood: Likelihood, X: Floats, parameters: Floats, offset: Floats | float
    ) -> Derivatives:
        """At the own parameters, and then the blocks'. Any departures from proportional odds come last."""
        if shapes := [b.over_cuts for b in self.shared if b.over_cuts is not None for _ in range(b.size)]:
            sided = SidedLikelihood(likelihood.y, likelihood.weights)
            return charged_for_crossing(sided, X, np.array(shapes), parameters, offset)
        own, coef = np.split(parameters, [len(parameters) - len(self.group)])
        return likelihood.derivatives(self.coef(coef) @ X.T + offset, own)

    def gathered(self, slopes: Floats) -> Floats:
        """Derivatives in the own parameters and coefficients, along the last axis, as ones in parameters."""
        if not self.groups:
            return slopes
        own, rest = np.split(slopes, [slopes.shape[-1] - self._matrix.shape[0]], axis=-1)
        return np.concatenate([own, rest @ self._learned], axis=-1)

    def acts_on(self, part: int) -> Bools:
        """Which blocks of parameters do."""
        return np.array([not self.groups or self.groups[b.group][part].any() for b in self.blocks], bool)

    def lone_columns(self, block: "Block", part: int) -> Bools:
        """Those of the block's that this part leaves out."""
        if not self.lone or part != self.lone.part:
            return np.zeros(len(block.columns), bool)
        return self.lone.among(block.columns) | self.lone.anchors(block.columns, add_up_to_zero=True)

    @cached_property
    def _learned(self) -> sparse.csr_array:
        """The matrix, less what would move a lone column. That stays at 0, as uncertain as its prior."""
        if not self.lone:
            return self._matrix
        free = []
        for block in self.blocks:
            lone = self.lone_columns(block, block.group)
            basis = linalg.null_space(block.loading[lone]) if lone.any() else np.eye(block.size)
            free.append(basis @ basis.T)
        return sparse.csr_array(self._matrix @ sparse.block_diag(free))

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        width = sum(block.size for block in self.shared)
        by_group = sparse.hstack(
            [sparse.kron(own, sparse.eye_array(width)) for own in self.groups], format="csc"
        )
        places, first = np.empty(len(self.group), np.int64), 0
        for g, own in enumerate(self.groups):
            places[self.group == g] = (
                first + np.arange(own.shape[1] * width).reshape(own.shape[1], width).T.ravel()
            )
            first += own.shape[1] * width
        return sparse.csr_array(by_group[:, places])
