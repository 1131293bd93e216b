"""The columns that a formula reads, converted once from the table to arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats, Ints
from bedside.data.levels import level_counts, level_text


class Category(NamedTuple):
    codes: Ints  # −1 is a gap; they may be as narrow as a byte
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Columns:
    matrix: Floats  # a row for each number, with NaN for a gap
    numbers: dict[str, int]  # each one's row
    categories: dict[str, Category]

    def __len__(self) -> int:
        return int(self.matrix.shape[1])

    def number(self, name: str) -> Floats:
        return self.matrix[self.numbers[name], :]

    def gaps(self, name: str) -> Bools:
        return np.isnan(self.number(name)) if name in self.numbers else self.categories[name].codes < 0

    @cached_property
    def gappy(self) -> list[str]:
        """The numbers that have a gap."""
        has_gap = np.isnan(self.matrix.min(axis=1, initial=0)).tolist()
        return [name for name, row in self.numbers.items() if has_gap[row]]

    def take(self, rows: Ints) -> Self:
        return type(self)(self.matrix.take(rows, axis=1), self.numbers, _take(self.categories, rows))

    def reordered(self, name: str, order: Ints) -> Self:
        """The same columns, but for one whose rows are in another order."""
        if name in self.categories:
            return replace(self, categories=self.categories | _take({name: self.categories[name]}, order))
        matrix = self.matrix.copy()
        matrix[self.numbers[name]] = self.number(name)[order]
        return replace(self, matrix=matrix)

    @classmethod
    def gather(cls, rows: Ints, numbers: dict[str, Floats], categories: dict[str, Category]) -> Self:
        """Some rows of separate arrays."""
        matrix = np.empty((len(numbers), len(rows)))
        for row, values in enumerate(numbers.values()):
            matrix[row] = values.take(rows)
        return cls(matrix, {name: row for row, name in enumerate(numbers)}, _take(categories, rows))


def _take(categories: dict[str, Category], rows: Ints) -> dict[str, Category]:
    return {name: Category(codes.take(rows), levels) for name, (codes, levels) in categories.items()}


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_category(column: pd.Series) -> Category:
    """The values that occur, in their stored order; numbers in increasing order."""
    if is_category(column) and level_counts(column.array).all():
        codes, values = column.array.codes, column.array.categories
    else:
        codes, values = pd.factorize(column, sort=True)
    return Category(codes, tuple(map(level_text, values.tolist())))


def positions(names: Sequence[str], among: Sequence[str]) -> Ints:
    """Where each name stands among the others, or −1."""
    place = {name: k for k, name in enumerate(among)}
    return np.array([place.get(name, -1) for name in names], dtype=np.int64)
