"""Rows of data, checked and laid out for the solver."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from bedside import families
from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.core.errors import InputError, require_choice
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
    offset: Floats
    rows: Ints  # where each one stands among the caller's
    given: int  # how many the caller gave

    @classmethod
    def of(cls, data: Data, name: str, ties: Ties) -> Self:
        family = families.family(name)
        require_choice("ties", ties, ("efron", "breslow"))
        if not family.kind.has_time and (data.strata is not None or ties != "efron"):
            raise InputError(f"strata and ties belong to the family 'cox', not to '{name}'. Leave them out.")
        X = checks.matrix(data.X)
        n, kind = X.shape[0], family.likelihood
        y = checks.time_and_event(data.y, n) if family.kind.has_time else checks.vector("y", data.y, n)
        wrong, rule = kind.invalid(y)
        checks.refuse(wrong, y, rule)
        weights = checks.nonnegative("weights", data.weights, n)
        offset = np.zeros(n) if data.offset is None else checks.vector("offset", data.offset, n)
        strata = None if data.strata is None else checks.labels("strata", data.strata, n)

        rows = kind.order(y, strata)
        rows = rows[weights[rows] > 0]
        if not len(rows):
            raise InputError("Every weight is 0, so there are no rows to use.")
        if not are_counts(weights):
            weights = weights / weights[rows].mean()
        packed = Packed.from_sparse(X, rows) if sparse.issparse(X) else Packed.from_dense(X, rows)
        return cls(family, kind(y, weights, strata, ties).take(rows), packed, offset[rows], rows, n)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.packed.base)

    @cached_property
    def design(self) -> Standardized:
        return Standardized.of(self.packed, self.likelihood.shares)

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
