"""The columns that a formula reads, converted once from the table to arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.data.levels import Category


@dataclass(frozen=True)
class Columns:
    matrix: Floats  # a row for each number, with NaN for a gap
    numbers: dict[str, int]  # each one's row
    categories: dict[str, Category]
    imputed: dict[str, Bools] = field(default_factory=dict)  # in a completed copy, where the gaps were

    def __len__(self) -> int:
        return int(self.matrix.shape[1])

    def number(self, name: str) -> Floats:
        return self.matrix[self.numbers[name], :]

    def gaps(self, name: str) -> Bools:
        return np.isnan(self.number(name)) if name in self.numbers else self.categories[name].codes < 0

    def were_gaps(self, name: str) -> Floats:
        """The flag of `missing(name)`."""
        return (self.imputed[name] if name in self.imputed else self.gaps(name)).astype(float)

    @cached_property
    def gappy(self) -> list[str]:
        """The numbers that have a gap."""
        has_gap = np.isnan(self.matrix.min(axis=1, initial=0)).tolist()
        return [name for name, row in self.numbers.items() if has_gap[row]]

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        """Each number's least and greatest value."""
        return np.fmin.reduce(self.matrix, axis=1), np.fmax.reduce(self.matrix, axis=1)

    def take(self, rows: Ints) -> Self:
        categories = {name: category.take(rows) for name, category in self.categories.items()}
        imputed = {name: gaps[rows] for name, gaps in self.imputed.items()}
        return type(self)(self.matrix.take(rows, axis=1), self.numbers, categories, imputed)

    def only(self, names: Iterable[str]) -> Self:
        """Some of the columns."""
        wanted = set(names)
        numbers = {name: row for name, row in self.numbers.items() if name in wanted}
        return replace(
            self,
            matrix=self.matrix[list(numbers.values())],
            numbers={name: row for row, name in enumerate(numbers)},
            categories={name: category for name, category in self.categories.items() if name in wanted},
        )

    def reordered(self, name: str, order: Ints) -> Self:
        """The same columns, but for one whose rows are in another order."""
        if name in self.categories:
            return replace(self, categories=self.categories | {name: self.categories[name].take(order)})
        matrix = self.matrix.copy()
        matrix[self.numbers[name]] = self.number(name)[order]
        return replace(self, matrix=matrix)

    @classmethod
    def gather(cls, rows: Ints, numbers: dict[str, Floats], categories: dict[str, Category]) -> Self:
        """Some rows of separate arrays."""
        matrix = np.empty((len(numbers), len(rows)))
        for row, values in enumerate(numbers.values()):
            matrix[row] = values.take(rows)
        matrix[np.isnan(matrix)] = np.nan  # R's NA is a signalling NaN, of which arithmetic warns
        taken = {name: category.take(rows) for name, category in categories.items()}
        return cls(matrix, {name: row for row, name in enumerate(numbers)}, taken)
