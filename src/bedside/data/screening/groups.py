"""A column's values as groups of rows, and how much the rows within a group resemble each other."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside.core.arrays import Ints
from bedside.data.names import words_of

_SEX = re.compile(r"\b(sex|gender|male|female)\b")
_AGE = re.compile(r"\bage\b")
MOST_COLUMNS = 40  # that are searched for an unnamed identifier, or for sex and age
_COMPARED, _MOST_ROWS = 15, 5_000  # the columns and rows that show whether a group's rows are alike
_FEWEST_REPEATS = 10
_CONSTANT, _ALIKE = 0.03, 0.3


class Grouping(NamedTuple):
    """A column's values as groups of rows."""

    name: str
    codes: Ints  # in the values' order; −1 for a gap
    values: pd.Index

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(self.codes >= 0))

    @property
    def size(self) -> float:
        """The mean number of rows in a group."""
        return self.rows / max(len(self.values), 1)

    def lies_within(self, other: "Grouping") -> bool:
        """Whether none of these groups is split between the other's."""
        both = (self.codes >= 0) & (other.codes >= 0)
        pairs = self.codes[both] * len(other.values) + other.codes[both]
        return len(pd.unique(pairs)) == len(pd.unique(self.codes[both]))


def grouping(column: pd.Series) -> Grouping:
    codes, values = pd.factorize(column, sort=True)
    return Grouping(str(column.name), codes, values)


class Likeness(NamedTuple):
    """How much the rows within a group resemble each other."""

    are_several_people: bool = False  # sex or age varies
    is_fixed: bool = False  # sex, age or the outcome does not
    alike: float = 0.0  # the share of the other columns that vary little

    @property
    def is_one_person(self) -> bool:
        return self.is_fixed or self.alike >= 0.5


def likeness_within(group: Grouping, columns: Mapping[str, pd.Series], outcome: Collection[str]) -> Likeness:
    rows = np.flatnonzero((group.codes >= 0) & (group.codes < _MOST_ROWS / group.size))
    shown, names = group._replace(codes=group.codes[rows]), list(islice(columns, MOST_COLUMNS))

    def spreads(chosen: Iterable[str]) -> list[float]:
        return [ratio for name in chosen if (ratio := _spread(columns[name].iloc[rows], shown)) is not None]

    sex, age = (
        min(spreads(name for name in names if pattern.search(words_of(name))), default=np.nan)
        for pattern in (_SEX, _AGE)
    )
    if sex > _ALIKE or (age > 2 * _ALIKE and not sex < _CONSTANT):  # children may be followed for years
        return Likeness(are_several_people=True)
    if (
        sex < _CONSTANT
        or age < _CONSTANT
        or (max(spreads(outcome), default=1) < _CONSTANT and _is_serial(group))
    ):
        return Likeness(is_fixed=True)
    alike = [ratio < _ALIKE for ratio in spreads(names[:: len(names) // _COMPARED + 1])]
    return Likeness(alike=float(np.mean(alike)) if sum(alike) >= 2 else 0.0)


def _is_serial(group: Grouping) -> bool:
    return all(any(map(str.isdigit, str(value))) for value in group.values[:100])


def _spread(column: pd.Series, group: Grouping) -> float | None:
    """A column's variance within a group over that between a group's rows and the next one's, if it tells.

    Neighbours are the yardstick because patients of one height are alike too, but no more than those of the
    next height.
    """
    other = grouping(column)
    known = other.codes >= 0
    codes, counts = other.codes[known], np.bincount(other.codes[known], minlength=1)
    if counts.max() >= 0.9 * len(codes) or (other.lies_within(group) and group.lies_within(other)):
        return None  # nearly constant, or the same column under another name
    # A flag for the commonest level, or ranks.
    scores = codes == counts.argmax() if column.dtype.kind == "O" else (np.cumsum(counts) - counts / 2)[codes]
    _, member, sizes = np.unique(group.codes[known], return_inverse=True, return_counts=True)
    if len(sizes) < 2 or (repeats := np.sum(sizes - 1)) < _FEWEST_REPEATS:
        return None
    means = np.bincount(member, scores) / sizes
    squares = np.bincount(member, (scores - means[member]) ** 2)
    between = np.mean(np.diff(means) ** 2) / 2 + np.mean(squares / sizes)
    return float(squares.sum() / repeats / between)
