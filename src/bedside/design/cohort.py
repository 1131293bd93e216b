"""The rows that a study uses, checked and typed once, so that every resample starts from arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Missing
from bedside.data.levels import Category
from bedside.design.census import Census
from bedside.design.columns import Columns
from bedside.design.limits import require_size
from bedside.design.response import Response
from bedside.design.rounding import safe_ranges
from bedside.design.terms import Term, Variable, term_quantities
from bedside.families.outcomes import Outcome
from bedside.families.weights import row_counts


@dataclass(frozen=True)
class Cohort:
    formula: str
    family: str
    response: Response
    outcome: Outcome
    terms: tuple[Term, ...]
    offsets: tuple[Variable, ...]
    strata: tuple[str, ...]
    kept: frozenset[frozenset[str]]  # the quantities of each unpenalized term
    missing: Missing
    columns: Columns
    units: Ints  # each row's cluster, or else its own number
    clustered: bool
    patients: Ints  # each row's patient, numbered from 0
    sites: Category | None
    rows: Ints  # positions in the table
    # The rest describes the whole cohort, and `take` leaves it as it is.
    census: Census
    gaps: dict[str, int]  # by column, among the rows with an outcome
    notes: tuple[str, ...]
    time_unit: str | None = None  # if the table shows it
    min_cell: int = 1  # the fewest patients that a model of these rows may describe
    subgroups: Category | None = None  # each row's, for scoring only
    as_written: bool = False  # whether flags and points of too few patients stay, for the owner's tables

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints) -> Self:
        """Some rows, by position. A repeated row keeps its unit."""
        return replace(
            self,
            outcome=self.outcome.take(rows),
            columns=self.columns.take(rows),
            units=self.units[rows],
            patients=self.patients[rows],
            sites=self.sites and self.sites.take(rows),
            subgroups=self.subgroups and self.subgroups.take(rows),
            rows=self.rows[rows],
        )

    @property
    def counted_repeats(self) -> Floats:
        """Weights under which a bootstrap sample has a third fewer rows: the first of a row's copies counts
        for all, and the others get 0.

        They stay apart where that would change the fit: as tied deaths, in clusters, and under other weights.
        """
        outcome = self.outcome
        if self.clustered or np.any(outcome.weights != 1):
            return outcome.weights
        is_copy = np.append(False, (np.diff(self.rows) == 0) & (np.diff(self.patients) == 0))
        if outcome.kind.has_time:
            is_copy &= ~outcome.event
        weights, first = np.zeros(len(self)), np.flatnonzero(~is_copy)
        weights[first] = np.diff(first, append=len(self))
        return weights

    def with_repeats_counted(self) -> "Cohort":
        if np.array_equal(weights := self.counted_repeats, self.outcome.weights):
            return self
        fewer = self.take(first := np.flatnonzero(weights))
        return replace(fewer, outcome=replace(fewer.outcome, weights=weights[first]))

    @property
    def as_observed(self) -> "Cohort":
        """The rows that a design is learned from. For a stack of imputed copies, those with the gaps."""
        return self

    def by_observed_row(self, values: Floats) -> Floats:
        """The sum over each one's copies."""
        return values

    @property
    def counts(self) -> Floats:
        """How many patients each row stands for."""
        return row_counts(self.outcome.weights)

    @property
    def predictors(self) -> list[str]:
        """The table's columns that the terms use."""
        return list(dict.fromkeys(name for term in self.terms for v in term for name in v.inputs))

    def safe_ranges(self, names: Iterable[str], least: int) -> tuple[Floats, Floats]:
        """Of these numbers: round ends with `least` patients at or beyond each."""
        if least not in self._ranges:
            # A bootstrap sample's repeats move no end. A counted row's do, since they are other patients.
            once = np.unique(self.rows * (self.patients.max() + 1) + self.patients, return_index=True)[1]
            self._ranges[least] = safe_ranges(self.columns.matrix, self.patients, least, once)
        (low, high), which = self._ranges[least], [self.columns.numbers[name] for name in names]
        return low[which], high[which]

    @cached_property
    def _ranges(self) -> dict[int, tuple[Floats, Floats]]:
        return {}

    def with_terms(self, terms: Iterable[Term]) -> Self:
        """The same rows under other terms, built from the variables of the present ones.

        A number becomes a spline through `variable._replace(quantiles=…)`.
        """
        terms = tuple(sorted(terms, key=len))
        widths = {name: len(category.levels) + 1 for name, category in self.columns.categories.items()}
        require_size(len(self), count_columns(terms, widths))
        return replace(self, terms=terms)

    def keeps(self, term: Term) -> bool:
        return bool(self.kept) and term_quantities(term) in self.kept


def count_columns(terms: Iterable[Term], levels: dict[str, int]) -> int:
    """The most design columns that these terms can make, given each category's number of levels."""
    return sum(
        prod(levels.get(v.column) or max(1, len(v.knots or v.quantiles) - 1) for v in term if not v.gap)
        for term in terms
    )
