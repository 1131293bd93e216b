"""Predictors on which all but a few patients agree. Their ratios would tell those few patients' outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Self

import numpy as np

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.data.levels import Category, level_key
from bedside.design.cohort import Cohort
from bedside.design.inputs import UNKNOWN, CategoryInput
from bedside.design.learn_levels import count_patients
from bedside.design.parts import Part

if TYPE_CHECKING:
    from bedside.design.design import Column


def lone_flags(cohort: Cohort) -> list[str]:
    least = cohort.min_cell
    return [] if least == 1 or np.count_nonzero(np.bincount(cohort.patients)) < 2 * least else _lone(cohort)


@dataclass(frozen=True)
class LoneCounts:
    """What sets apart only a few of the patients whose count is above 0, however many others have it.

    Beside a zero part, the count part's ratio for it would be those patients' counts.
    """

    part: int = 0  # the count's
    inputs: frozenset[str] = frozenset()
    levels: frozenset[tuple[str, str]] = frozenset()
    gaps: frozenset[str] = frozenset()
    commonest: frozenset[tuple[str, str]] = frozenset()  # in each category that has such a level

    @classmethod
    def of(cls, cohort: Cohort, categories: Mapping[str, CategoryInput]) -> Self:
        part, cohort = families.family(cohort.family).part_above_zero, cohort.as_observed
        if part is None or cohort.min_cell == 1 or not cohort.outcome.values.any():
            return cls()
        above = cohort.take(np.flatnonzero(cohort.outcome.values))
        columns, levels, commonest = above.columns, list[tuple[str, str]](), []

        def are_few(places: Ints, size: int) -> Bools:
            patients = count_patients(places, above.patients, size)
            return (patients > 0) & (patients < above.min_cell)

        for name, category in categories.items():
            codes, known = columns.categories[name]
            places, size = category.places(known)[codes] + 1, len(category.levels) + 1
            if (few := are_few(places, size)[1:]).any():
                levels += [(name, level) for level in compress(category.levels, few)]
                commonest.append((name, category.levels[np.bincount(places, minlength=size)[1:].argmax()]))
        gaps = (k for k in (*columns.gappy, *categories) if are_few(1 * columns.gaps(k), 2).any())
        return cls(part, frozenset(_lone(above)), frozenset(levels), frozenset(gaps), frozenset(commonest))

    def __bool__(self) -> bool:
        return bool(self.inputs or self.levels or self.gaps)

    def among(self, columns: Sequence["Column"]) -> Bools:
        """Those that the count part leaves out."""
        return np.array([not each.kept and any(map(self._covers, each.parts)) for each in columns], bool)

    def anchors(self, columns: Sequence["Column"], *, add_up_to_zero: bool) -> Bools:
        """The flags to leave out with them. Otherwise the intercept would stand for a lone level alone.

        That is so where it is the reference; and where every level has a flag, unless their coefficients
        must add up to zero.
        """
        full = {column.term for column in columns if column.is_reference or not column.parts[0].against}

        def anchors(column: "Column") -> bool:
            part, *others = column.parts
            if column.kept or others or (part.column, part.level) not in self.commonest:
                return False
            return not add_up_to_zero if column.term in full else (part.column, part.against) in self.levels

        return np.array([*map(anchors, columns)], bool)

    def _covers(self, part: Part) -> bool:
        if part.missing:
            return part.column in self.gaps
        return self.inputs.issuperset(part.inputs) or (part.column, part.level) in self.levels


def _lone(cohort: Cohort) -> list[str]:
    columns, least = cohort.columns, cohort.min_cell
    rows_each = np.bincount(cohort.patients)

    def are_lone(matrix: Floats) -> list[bool]:
        low, high = np.fmin.reduce(matrix, axis=1), np.fmax.reduce(matrix, axis=1)
        lone = np.zeros(len(matrix), bool)
        for differs in (matrix > low[:, None], matrix < high[:, None]):
            rows = np.count_nonzero(differs, axis=1)
            for k in np.flatnonzero((rows > 0) & (rows < least * rows_each.max())):
                lone[k] |= len(np.unique(cohort.patients[differs[k]])) < least
        return list(lone)

    pairs = {
        name: own for name, category in columns.categories.items() if (own := _as_flag(category)) is not None
    }
    flags = np.reshape([*pairs.values()], (-1, len(cohort)))
    verdicts = are_lone(columns.matrix) + are_lone(flags)
    return [name for name, is_lone in zip([*columns.numbers, *pairs], verdicts, strict=True) if is_lone]


def _as_flag(category: Category) -> Floats | None:
    """Where it has two levels besides Unknown. Rare levels among more are pooled."""
    if len(category.levels) > 3:
        return None
    known = [k for k, level in enumerate(category.levels) if level_key(level) != level_key(UNKNOWN)]
    return np.where(np.isin(category.codes, known), category.codes, np.nan) if len(known) == 2 else None
