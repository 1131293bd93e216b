"""The columns that a formula reads, converted once from the table to arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.threads import map_columns
from bedside.data import level_counts, level_text


class Category(NamedTuple):
    codes: Ints  # −1 is a gap; they may be as narrow as a byte
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Columns:
    """Numbers are rows of a few matrices, one for each type: flags and scores take a quarter of the room."""

    matrices: dict[type, NDArray[Any]]
    numbers: dict[str, tuple[type, int]]  # each one's matrix and row
    categories: dict[str, Category]

    def __len__(self) -> int:
        return int(self.matrices[np.float64].shape[1])

    def number(self, name: str) -> Floats:
        """With NaN for a gap."""
        return self._stored(name).astype(np.float64, copy=False)

    def gaps(self, name: str) -> Bools:
        return np.isnan(self._stored(name)) if name in self.numbers else self.categories[name].codes < 0

    @cached_property
    def gappy(self) -> list[str]:
        """The numbers that have a gap."""
        has_gap = np.isnan(self.matrices[np.float64].min(axis=1, initial=0)).tolist()
        return [name for name, (kind, row) in self.numbers.items() if kind is np.float64 and has_gap[row]]

    def take(self, rows: Ints) -> Self:
        matrices = {kind: matrix.take(rows, axis=1) for kind, matrix in self.matrices.items()}
        return type(self)(matrices, self.numbers, _take(self.categories, rows))

    def reordered(self, name: str, order: Ints) -> Self:
        """The same columns, but for one whose rows are in another order."""
        if name in self.categories:
            return replace(self, categories=self.categories | _take({name: self.categories[name]}, order))
        kind, row = self.numbers[name]
        matrix = self.matrices[kind].copy()
        matrix[row] = matrix[row, order]
        return replace(self, matrices=self.matrices | {kind: matrix})

    @classmethod
    def gather(cls, rows: Ints, numbers: dict[str, Floats], categories: dict[str, Category]) -> Self:
        """Some rows of separate arrays."""
        counts: dict[type, int] = {np.float64: 0, np.int16: 0}
        places = {}
        for name, kind in zip(numbers, map_columns(_kind, numbers.values(), rows=len(rows)), strict=True):
            places[name] = kind, counts[kind]
            counts[kind] += 1
        room: dict[type, NDArray[Any]] = {kind: np.empty((n, len(rows)), kind) for kind, n in counts.items()}
        columns = cls(room, places, _take(categories, rows))

        def pick(name: str) -> None:
            target = columns._stored(name)
            # A fresh copy is in the processor's cache, where picking rows is four times as fast.
            numbers[name].astype(target.dtype).take(rows, out=target, mode="clip")

        map_columns(pick, numbers, rows=len(rows))
        return columns

    def _stored(self, name: str) -> NDArray[Any]:
        kind, row = self.numbers[name]
        return self.matrices[kind][row, :]


def _kind(values: Floats | Ints) -> type:
    is_short = (
        values.dtype.kind == "i" and values.min(initial=0) >= -(2**15) and values.max(initial=0) < 2**15
    )
    return np.int16 if is_short else np.float64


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
