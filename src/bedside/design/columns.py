"""The columns that a formula reads, converted once from the table to arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bedside.arrays import Bools, Floats, Ints
from bedside.tables import level_counts, level_text
from bedside.threads import map_columns


class Category(NamedTuple):
    codes: Ints  # −1 is a gap; they may be as narrow as a byte
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Columns:
    numbers: Floats  # Fortran-ordered, with NaN for a gap
    position: dict[str, int]
    categories: dict[str, Category]

    def __len__(self) -> int:
        return len(self.numbers)

    def number(self, name: str) -> Floats:
        return self.numbers[:, self.position[name]]

    def gaps(self, name: str) -> Bools:
        return np.isnan(self.number(name)) if name in self.position else self.categories[name].codes < 0

    def take(self, rows: Ints) -> Self:
        categories = {
            name: Category(codes[rows], levels) for name, (codes, levels) in self.categories.items()
        }
        return type(self)(self.numbers.T.take(rows, axis=1).T, self.position, categories)

    @classmethod
    def gather(cls, rows: Ints, numbers: dict[str, Floats], categories: dict[str, Category]) -> Self:
        """Some rows of separate arrays."""

        def pick(values: Floats | Ints, target: Floats) -> None:
            # A fresh copy is in the processor's cache, where picking rows is four times as fast.
            values.astype(np.float64).take(rows, out=target, mode="clip")

        matrix = np.empty((len(rows), len(numbers)), order="F")
        map_columns(pick, numbers.values(), matrix.T, rows=len(rows))
        taken = {name: Category(codes.take(rows), levels) for name, (codes, levels) in categories.items()}
        return cls(matrix, {name: j for j, name in enumerate(numbers)}, taken)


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
