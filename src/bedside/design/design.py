"""The frozen encoding of a table's columns as a matrix, to be replayed on any rows."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import product
from math import prod
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from bedside.core.arrays import Bools, Floats, Ints, row_batches
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.frozen import Frozen, require
from bedside.design.imputer import Imputer
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.design.part_reader import PartReader
from bedside.design.parts import Part
from bedside.design.runs import Run, runs_of
from bedside.design.terms import measure

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BATCH = 25_000  # rows imputed at a time, since each has a covariance matrix of its gaps
CHANCES = 10_000_000  # and fewer if the chances of a category's levels, for all of them, could be more

# Designs with one imputer may share a reader, which imputes its rows only once.
Rows: TypeAlias = Cohort | Columns | PartReader


class Column(Frozen):
    name: str
    term: str
    parts: tuple[Part, ...] = Field(min_length=1)
    kept: bool = False  # left unpenalized

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts for name in part.inputs))

    @property
    def is_curve(self) -> bool:
        return len(self.parts) == 1 and bool(self.parts[0].heights)

    @property
    def is_reference(self) -> bool:
        """Whether this is the flag of a level that the others are shown against."""
        return any(part.level is not None and part.level == part.against for part in self.parts)


class Encoded(NamedTuple):
    X: Floats  # from `encode_compactly`, it may be sparse
    offset: Floats | None
    strata: Ints | None  # positions in the design's `stratum_levels`, or −1
    scorable: Bools


class Design(Frozen):
    numbers: dict[str, NumberInput] = Field(default={})
    categories: dict[str, CategoryInput] = Field(default={})
    columns: tuple[Column, ...] = ()
    offsets: tuple[Part, ...] = ()
    strata: tuple[str, ...] = ()
    stratum_levels: tuple[tuple[str, ...], ...] = ()  # each combination that was seen
    imputer: Imputer | None = None
    scores_gaps: bool = False  # as on a card: at a gap every part is 0 but the gap's own flag
    notes: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(set(self.names)) == len(self.columns), "two columns have one name")
        require(self.numbers.keys().isdisjoint(self.categories), "an input is both a number and a category")
        levels = {name: {None, *category.levels} for name, category in self.categories.items()}
        for part in self.parts:
            if part.level is None:
                for name in part.inputs:
                    if name not in self.numbers:
                        require(part.missing and name in levels, f"'{name}' is not among the numbers")
            else:
                known = {part.level, part.against} <= levels.get(part.column, set())
                require(known, f"'{part.name}' is not among the categories' levels")
        for offset in self.offsets:
            require(offset == Part(column=offset.column, steps=offset.steps), "an offset has only steps")
            require(
                not any(self.numbers[k].fills for k in offset.inputs), "an offset's gaps cannot be filled"
            )
        require(not (self.scores_gaps and self.imputer), "a gap is scored or imputed, and not both")
        require(not self.scores_gaps or all(len(p.inputs) == 1 for p in self.parts), "a score has no ratios")
        fixed = {*self.strata, *(name for offset in self.offsets for name in offset.inputs)}
        for name, margin in self.imputer.margins.items() if self.imputer else ():
            states = 0 if margin.values or name not in levels else len(self.categories[name].levels)
            suits = bool(margin.values) if name in self.numbers else len(margin.shares) == states
            require(suits and name not in fixed, f"the imputer's states do not suit '{name}'")
        require(bool(self.strata) == bool(self.stratum_levels), "strata and stratum_levels go together")
        require(len(set(self.stratum_levels)) == len(self.stratum_levels), "a stratum is listed twice")
        for stratum in self.stratum_levels:
            require(len(stratum) == len(self.strata), "a stratum needs a level of each of the strata")
            for name, level in zip(self.strata, stratum, strict=True):
                require(level in levels.get(name, ()), f"'{level}' is not a level of '{name}'")
        return self

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def kept(self) -> Bools:
        return np.array([column.kept for column in self.columns], dtype=bool)

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """The positions of each term's columns."""
        positions: dict[str, list[int]] = {}
        for j, column in enumerate(self.columns):
            positions.setdefault(column.term, []).append(j)
        return positions

    @cached_property
    def parts(self) -> list[Part]:
        return [*(part for column in self.columns for part in column.parts), *self.offsets]

    @cached_property
    def inputs(self) -> list[str]:
        """The table's columns that the design reads, in the formula's order."""
        return list(dict.fromkeys([*(name for part in self.parts for name in part.inputs), *self.strata]))

    @cached_property
    def quantities(self) -> list[Part]:
        """What is computed from the inputs, and may not exist for some values.

        Limits come before the steps, so a log that the smooth model chose has a value at 0.
        """
        own = (
            Part(column=each.column, steps=each.steps, limits=each.limits)
            for each in self.parts
            if each.steps
        )
        return list(dict.fromkeys(own))

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """Other columns of the same inputs, unchecked."""
        return self.model_copy(update={"columns": tuple(columns)})

    def without(self, names: Collection[str]) -> Self:
        """The design less some columns, and less the inputs that only they read."""
        gone = set(names)
        rest = self.with_columns(c for c in self.columns if c.name not in gone)
        read = set(rest.inputs)
        numbers = {name: number for name, number in self.numbers.items() if name in read}
        categories = {name: category for name, category in self.categories.items() if name in read}
        imputer = self.imputer and self.imputer.among(read)
        return rest.model_copy(update={"numbers": numbers, "categories": categories, "imputer": imputer})

    def imputes(self, name: str) -> bool:
        return self.imputer is not None and name in self.imputer.margins

    def reader(self, columns: Columns) -> PartReader:
        return PartReader(columns, self.numbers, self.categories, self.imputer, self.scores_gaps)

    def encode(self, rows: Rows) -> Encoded:
        """The matrix for some rows.

        A held-out row whose level the training rows lacked is imputed, or else gets their average flags: it
        is scored as a patient of no particular level, whatever the levels are called.
        """
        columns = columns_of(rows)
        X = np.empty((len(columns), len(self.columns)), order="F")
        scorable = np.empty(len(columns), dtype=bool)
        with np.errstate(invalid="ignore", over="ignore"):
            for batch, read in self.batches(rows):
                for span, fill, parts in self._runs:
                    fill(read, parts, X.T[span, batch])
                scorable[batch] = np.isfinite(X[batch]).all(axis=1)
            offset = np.zeros(len(columns))
            for part in self.offsets:
                offset += measure(part.column, part.steps, columns.number)
        scorable &= np.isfinite(offset)
        strata = None
        if self.strata:
            seen, combination_of = self.reader(columns).combinations(self.strata)
            index = {levels: k for k, levels in enumerate(self.stratum_levels)}
            strata = np.array([index.get(levels, -1) for levels in seen], dtype=np.int64)[combination_of]
            scorable &= strata >= 0
        return Encoded(X, offset if self.offsets else None, strata, scorable)

    @cached_property
    def _runs(self) -> list[Run]:
        return runs_of([column.parts for column in self.columns], self.scores_gaps)

    def gap_variance(self, rows: Rows, coef: Floats) -> Floats:
        """The variance of X @ coef that is due to each row's imputed gaps."""
        terms = [(b, column.parts) for b, column in zip(coef.tolist(), self.columns, strict=True) if b]
        with np.errstate(invalid="ignore", over="ignore"):
            return np.concatenate([read.variance(terms) for _, read in self.batches(rows)])

    @property
    def batch_size(self) -> int:
        return min([BATCH, *(CHANCES // len(category.levels) for category in self.categories.values())])

    def batches(self, rows: Rows) -> Iterator[tuple[slice, PartReader]]:
        columns, size = columns_of(rows), self.batch_size
        if isinstance(rows, PartReader):
            yield slice(None), rows
        elif self.imputer is None or len(columns) <= size:
            yield slice(None), self.reader(columns)
        else:
            for batch in row_batches(len(columns), size):
                yield slice(batch[0], batch[-1] + 1), self.reader(columns.take(batch))

    def contrast(self) -> "csr_array":
        """C, such that C @ coef compares each level with its reference even where every level has a flag.

        Other columns pass through, and a column that `is_reference` comes out as 0.
        """
        from scipy.sparse import csr_array

        position = {column.name: j for j, column in enumerate(self.columns)}
        rows, sources, signs = [], [], []
        for j, column in enumerate(self.columns):
            for choice in product(*map(_difference, column.parts)):
                names, own = zip(*choice, strict=True)
                if (source := position.get(":".join(names))) is not None:
                    rows.append(j)
                    sources.append(source)
                    signs.append(float(prod(own)))
        return csr_array((signs, (rows, sources)), shape=(len(position), len(position)))


def columns_of(rows: Rows) -> Columns:
    return rows if isinstance(rows, Columns) else rows.columns


def _difference(part: Part) -> list[tuple[str, int]]:
    if part.against is None:
        return [(part.name, 1)]
    return [(part.name, 1), (part.model_copy(update={"level": part.against}).name, -1)]
