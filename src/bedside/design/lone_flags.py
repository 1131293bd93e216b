"""Predictors on which all but a few patients agree. Their ratios would tell those few patients' outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Self

import numpy as np

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.disclosure import SmallCells
from bedside.data.levels import Category, level_key
from bedside.design.cohort import Cohort
from bedside.design.inputs import UNKNOWN, CategoryInput
from bedside.design.learn_levels import count_patients, hides_the_few
from bedside.design.parts import Part
from bedside.design.terms import Term, Variable, measure, term_label

if TYPE_CHECKING:
    from bedside.design.design import Column, Design


def lone_flags(cohort: Cohort) -> list[str]:
    return _lone(cohort) if hides_the_few(cohort) else []


def lone_terms(cohort: Cohort, design: "Design") -> list[Term]:
    """Those that the design lacks altogether, since they would describe too few patients."""
    if not hides_the_few(cohort := cohort.as_observed):
        return []
    flags = set(_lone(cohort))

    def is_lone(term: Term) -> bool:
        inputs = {name for variable in term for name in variable.inputs}
        is_readable = all(name in design.categories or name in cohort.columns.numbers for name in inputs)
        return bool(inputs & flags or (is_readable and LoneCells(cohort, term, design.categories)))

    return [term for term in cohort.terms if term_label(term) not in design.terms and is_lone(term)]


def thinned_terms(cohort: Cohort, design: "Design") -> list[Term]:
    """The interactions of which it has only some columns, for the same reason."""
    if not hides_the_few(cohort := cohort.as_observed):
        return []

    def is_thinned(term: Term) -> bool:
        if not (places := design.terms.get(term_label(term))):
            return False
        cells = LoneCells(cohort, term, design.categories)
        return bool(cells) and not any(cells.covers(design.columns[j].parts) for j in places)

    return [term for term in cohort.terms if len(term) > 1 and is_thinned(term)]


class LoneCells:
    """The combinations of a term's categories, flags and comparisons that only a few patients have."""

    def __init__(self, cohort: Cohort, term: Term, categories: Mapping[str, CategoryInput]) -> None:
        self._categories = categories
        coded = {j: own for j, v in enumerate(term) if (own := _coded(cohort, v, categories)) is not None}
        self._axes, shape = list(coded), [size for _, size in coded.values()]
        self._small = np.zeros(shape, bool)
        if coded:
            codes = np.array([codes for codes, _ in coded.values()])
            known = (codes >= 0).all(axis=0)
            cells = np.ravel_multi_index(tuple(codes[:, known]), shape)
            if len(cells):
                patients = count_patients(cells, cohort.patients[known], self._small.size)
                if patients.max() >= cohort.min_cell:  # otherwise the rows are groups, as in a table of rates
                    self._small = SmallCells(cohort.min_cell).is_small(patients).reshape(shape)

    def __bool__(self) -> bool:
        return bool(self._small.any())

    def covers(self, parts: Sequence[Part]) -> bool:
        """Whether the ratio for this product compares such a cell with others."""
        return bool(self and self._small[np.ix_(*(self._sides(parts[j]) for j in self._axes))].any())

    def _sides(self, part: Part) -> list[int]:
        if part.level is None:
            return [0, 1]
        levels = self._categories[part.column].levels
        return [levels.index(level) for level in (part.level, part.against) if level is not None]


def _coded(
    cohort: Cohort, variable: Variable, categories: Mapping[str, CategoryInput]
) -> tuple[Ints, int] | None:
    """Each row's level or side, with −1 for none, and how many there are. None for a measurement."""
    columns, name = cohort.columns, variable.column
    if variable.gap:
        return columns.were_gaps(name).astype(np.int64), 2
    if name in categories:
        codes, levels = columns.categories[name]
        return categories[name].places(levels)[codes], len(categories[name].levels)
    values = measure(name, variable.steps, columns.number)
    is_low, is_high = values == np.fmin.reduce(values), values == np.fmax.reduce(values)
    return (
        (np.select([is_low, is_high], [0, 1], -1), 2) if (is_low | is_high | np.isnan(values)).all() else None
    )


@dataclass(frozen=True)
class LoneCounts:
    """What sets apart only a few of the patients whose count is above 0, however many others have it.

    Beside a zero part, the count part's ratio for it would be those patients' counts. Where all such patients
    are too few to learn from, it is every predictor.
    """

    part: int = 0  # the count's
    inputs: frozenset[str] = frozenset()
    levels: frozenset[tuple[str, str]] = frozenset()
    gaps: frozenset[str] = frozenset()
    commonest: frozenset[tuple[str, str]] = frozenset()  # in each category that has such a level
    fewest: int = 1  # what the counts that it would rest on fall short of

    @classmethod
    def of(cls, cohort: Cohort, categories: Mapping[str, CategoryInput], penalized: bool = True) -> Self:
        family, cohort = families.family(cohort.family), cohort.as_observed
        if (part := family.part_above_zero) is None or not cohort.outcome.values.any():
            return cls()
        if penalized and cohort.counts @ (cohort.outcome.values > 0) < family.fewest_above_zero:
            every = frozenset(cohort.predictors)
            return cls(part, inputs=every, gaps=every, fewest=family.fewest_above_zero)
        if cohort.min_cell == 1 or cohort.as_written:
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
        inputs = frozenset(_lone(above))
        return cls(part, inputs, frozenset(levels), frozenset(gaps), frozenset(commonest), cohort.min_cell)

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

    def held(self, columns: Sequence["Column"]) -> Bools | None:
        """The coefficients that stay at 0, with a row for each part; None if all are free."""
        if not self:
            return None
        out = self.among(columns) | self.anchors(columns, add_up_to_zero=False)
        return np.outer(np.arange(2) == self.part, out) if out.any() else None

    def _covers(self, part: Part) -> bool:
        if part.missing:
            return part.column in self.gaps
        return self.inputs.issuperset(part.inputs) or (part.column, part.level) in self.levels


def _lone(cohort: Cohort) -> list[str]:
    columns, least = cohort.columns, cohort.min_cell
    few = least * np.bincount(cohort.patients).max()  # so many rows are surely of enough patients

    def are_lone(matrix: Floats) -> list[bool]:
        # In nearly every column, the first rows already differ enough.
        head = matrix[:, : 3 * few]
        doubtful = np.flatnonzero(np.min([own.sum(axis=1) for own in _off_the_ends(head)], axis=0) < few)
        lone = np.zeros(len(matrix), bool)
        for differs in _off_the_ends(matrix[doubtful]):
            rows = np.count_nonzero(differs, axis=1)
            for k in np.flatnonzero((rows > 0) & (rows < few)):
                lone[doubtful[k]] |= len(np.unique(cohort.patients[differs[k]])) < least
        return lone.tolist()

    pairs = {
        name: own for name, category in columns.categories.items() if (own := _as_flag(category)) is not None
    }
    flags = np.reshape([*pairs.values()], (-1, len(cohort)))
    verdicts = are_lone(columns.matrix) + are_lone(flags)
    return [name for name, is_lone in zip([*columns.numbers, *pairs], verdicts, strict=True) if is_lone]


def _off_the_ends(matrix: Floats) -> tuple[Bools, Bools]:
    """The values above their row's least, and those below its greatest."""
    low, high = np.fmin.reduce(matrix, axis=1), np.fmax.reduce(matrix, axis=1)
    return matrix > low[:, None], matrix < high[:, None]


def _as_flag(category: Category) -> Floats | None:
    """Where it has two levels besides Unknown. Rare levels among more are pooled or joined."""
    if len(category.levels) > 3:
        return None
    known = [k for k, level in enumerate(category.levels) if level_key(level) != level_key(UNKNOWN)]
    return np.where(np.isin(category.codes, known), category.codes, np.nan) if len(known) == 2 else None
