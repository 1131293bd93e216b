"""Rows of data, checked and laid out for the solver."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from bedside import families
from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.core.errors import FitError, InputError, require_choice
from bedside.families import Family
from bedside.families.likelihood import Likelihood
from bedside.families.weights import are_counts
from bedside.solver.kernel.packing import Packed
from bedside.solver.kernel.standardizing import Standardized
from bedside.solver.path import checks


class Data(NamedTuple):
    """Rows as the caller gives them."""

    X: Any
    y: Any
    weights: Any = None
    offset: Any = None
    strata: Any = None


@dataclass(frozen=True)
class Observations:
    """The rows with a positive weight, in the order that their family wants."""

    family: Family
    likelihood: Likelihood
    packed: Packed
    offset: Floats  # a value for each row, or for each row and part
    rows: Ints  # where each one stands among the caller's
    given: int  # how many the caller gave

    @classmethod
    def of(cls, data: Data, name: str | Family, ties: Ties) -> Self:
        family = families.family(name)
        require_choice("ties", ties, ("efron", "breslow"))
        if not family.kind.has_time and (data.strata is not None or ties != "efron"):
            raise InputError(
                f"strata and ties belong to the family 'cox', not to '{family.name}'. Leave them out."
            )
        X = checks.matrix(data.X)
        n, kind = X.shape[0], family.likelihood
        y = checks.time_and_event(data.y, n) if family.kind.has_time else checks.vector("y", data.y, n)
        wrong, rule = kind.invalid(y)
        checks.refuse(wrong, y, rule)
        weights = checks.nonnegative("weights", data.weights, n)
        strata = None if data.strata is None else checks.labels("strata", data.strata, n)

        rows = kind.order(y, strata)
        rows = rows[weights[rows] > 0]
        if not len(rows):
            raise InputError("Every weight is 0, so there are no rows to use.")
        if not are_counts(weights):
            weights = weights / weights[rows].mean()
        likelihood = family.likelihood_of(y, weights, strata, ties).take(rows)
        offset = checks.offset(data.offset, n, likelihood.parts)
        if likelihood.is_symmetric and likelihood.parts > 2 and offset.ndim == 1 and offset.any():
            raise InputError(
                f"offset needs a column for each of the {likelihood.parts} classes, in rising order of y. "
                "One value for a row would add the same to every class, and so change nothing."
            )
        packed = Packed.from_sparse(X, rows) if sparse.issparse(X) else Packed.from_dense(X, rows)
        return cls(family, likelihood, packed, offset[rows], rows, n)

    @property
    def family_given(self) -> str | Family:
        """Its name, where that is enough to find it again."""
        return self.family.name if families.FAMILIES.get(self.family.name) is self.family else self.family

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.packed.base)

    @cached_property
    def design(self) -> Standardized:
        return Standardized.of(self.packed, self.likelihood.shares, self.likelihood.parts)

    @cached_property
    def stacked_offset(self) -> Floats:
        """That of one part after another."""
        if self.offset.ndim == 1:
            return self.likelihood.stacked(self.offset).ravel()
        return self.flattened(self.offset.T)

    def intercepts(self) -> Floats:
        """For each part, what its intercept adds to the stacked η."""
        return np.eye(self.likelihood.parts).repeat(len(self), axis=1)

    def flattened(self, by_part: Floats) -> Floats:
        if len(by_part) != self.likelihood.parts:
            raise FitError("These rows lack a level that was given its own offset or penalty factors.")
        return by_part.ravel()

    def by_part(self, values: Floats) -> Floats:
        """With the last axis cut into its parts, if there are several."""
        parts = self.likelihood.parts
        return values if parts == 1 else values.reshape(*values.shape[:-1], parts, values.shape[-1] // parts)

    def take(self, rows: Ints) -> Self:
        """Some of these rows, each once and in rising order."""
        likelihood, packed = self.likelihood.take(rows), self.packed.take(rows)
        return replace(
            self, likelihood=likelihood, packed=packed, offset=self.offset[rows], rows=self.rows[rows]
        )

    def reweighted(self, weights: Floats) -> Self:
        """The rows whose new weight is above 0."""
        likelihood = replace(self.likelihood, weights=weights)
        return replace(self, likelihood=likelihood).take(np.flatnonzero(weights))
