"""Who the patients are: which column tells them apart, and which others only name things."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside.core.arrays import Ints
from bedside.core.errors import InputError
from bedside.core.phrases import some
from bedside.core.spelling import option
from bedside.data.checks import unusable_reason
from bedside.data.identifiers import are_labels, identified_by, is_named_as_place, is_named_as_quantity
from bedside.data.names import words_of

_SEX = re.compile(r"\b(sex|gender|male|female)\b")
_AGE = re.compile(r"\bage\b")
_IMPUTATION = re.compile(r"imp|imputation|imputation (no|number|id)|imp (no|num|id)|mi m|mj|impnum")
_FEWEST_UNNAMED = 10  # groups, before values alone can show that they are patients
_USUAL_VISITS, _MOST_VISITS = 20, 200  # rows a patient, on average
_MOST_COLUMNS = 40  # that are searched for an unnamed identifier, or for sex and age
_COMPARED, _MOST_ROWS = 15, 5_000  # the columns and rows that show whether a group's rows are alike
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


def repeated_patients(
    columns: Mapping[str, pd.Series], outcome: Collection[str], passed_over: Collection[str]
) -> list[Grouping]:
    """The columns that could identify patients who have several rows, the likeliest first."""
    free = [name for name in columns if name not in passed_over and name not in outcome]
    kinds = {name: identified_by(name) for name in free}
    named = [
        group
        for kind in ("patient", "record")
        for name in free
        if kinds[name] == kind and _may_be_labels(group := grouping(columns[name]))
    ]
    found = [
        group
        for group in named
        if group.size > 1
        and (
            kinds[group.name] == "patient"
            or group.size <= _USUAL_VISITS
            or words_of(group.name) == "id"
            or _rows_are_one_person(group, columns, outcome)
        )
    ]
    if found or any(kinds[group.name] == "patient" for group in named):
        return found
    # An identifier stands near either end of a wide table.
    others = dict.fromkeys([*free[:_MOST_COLUMNS], *free[-5:]])
    found = [
        labels
        for name in others
        if (labels := _unnamed_labels(columns[name])) and _rows_are_one_person(labels, columns, outcome)
    ]
    found.sort(key=lambda group: (kinds[group.name] is None, group.size))
    # A larger group that holds whole patients, such as their family, is no patient.
    return [group for group in found if group.lies_within(found[0]) or not found[0].lies_within(group)]


def the_patient(candidates: list[Grouping], columns: Mapping[str, pd.Series]) -> Grouping:
    """The one candidate that is the patient. The others may say the same, or number a patient's visits."""
    first, *others = candidates
    is_sure = identified_by(first.name) == "patient"
    for other in others:
        is_visit = is_sure and identified_by(other.name) != "patient"
        if not (other.lies_within(first) and (is_visit or first.lies_within(other))):
            counts = some([f"'{group.name}' ({len(group.values):,} values)" for group in candidates])
            choices = " or ".join(option("cluster", group.name) for group in candidates)
            raise InputError(
                f"Several columns could identify the patients, and they repeat in different rows: {counts}. "
                f"Say which does, with {choices}; or --cluster none if each row is another patient."
            )
    _refuse_numbering_by_site(first, columns)
    return first


def refuse_stacked_imputations(columns: Mapping[str, pd.Series], passed_over: Collection[str]) -> None:
    """Copies of one table, as mice, Stata, SPSS and SAS stack them, would count each patient many times."""
    for name in columns:
        if name in passed_over or not _IMPUTATION.fullmatch(words_of(name)):
            continue
        sizes = columns[name].value_counts().sort_index()
        copies = sizes[[str(number) not in ("0", "0.0", "Original data") for number in sizes.index]]
        if len(copies) > 1 and copies.nunique() == 1 and copies.iloc[0] > 1:
            raise InputError(
                f"Column '{name}' numbers {len(copies)} imputed copies of the same {copies.iloc[0]:,} rows, "
                "which would each count as patients. Use the original table with its gaps, which are filled "
                f"inside validation. If these are different patients, give {option('as_is', name)}."
            )


def _may_be_labels(group: Grouping) -> bool:
    """A few values are rather answers: PID is also a disease, and "patient" the opposite of "control"."""
    kind = group.values.dtype.kind
    is_measured = kind == "M" or (kind == "f" and " " not in words_of(group.name) and any(group.values % 1))
    return len(group.values) >= 5 and not is_measured


def _unnamed_labels(column: pd.Series) -> Grouping | None:
    """The column's groups, if they are small and many, and its values may be no more than labels."""
    name, kind = column.name, column.dtype.kind
    if kind == "M" or is_named_as_place(name) or is_named_as_quantity(name):
        return None
    if kind != "O" and (np.any(column.iloc[:100] % 1 > 0) or column.max() < len(column) / _MOST_VISITS):
        return None
    group = grouping(column)
    if len(group.values) < _FEWEST_UNNAMED or not 1 < group.size <= _MOST_VISITS:
        return None
    if kind == "O":
        return None if unusable_reason(column) == "holds dates" else group
    return group if identified_by(name) or are_labels(group.values.to_numpy(np.float64)) else None


def _rows_are_one_person(group: Grouping, columns: Mapping[str, pd.Series], outcome: Collection[str]) -> bool:
    """One person has one sex, and values that resemble each other. A hospital's patients do not."""
    rows = np.flatnonzero((group.codes >= 0) & (group.codes < _MOST_ROWS / group.size))
    shown, names = group._replace(codes=group.codes[rows]), list(islice(columns, _MOST_COLUMNS))

    def spreads(chosen: Iterable[str]) -> list[float]:
        return [ratio for name in chosen if (ratio := _spread(columns[name].iloc[rows], shown)) is not None]

    sex, age = (
        min(spreads(name for name in names if pattern.search(words_of(name))), default=np.nan)
        for pattern in (_SEX, _AGE)
    )
    if sex > _ALIKE or age > 2 * _ALIKE:
        return False
    if (
        sex < _CONSTANT
        or age < _CONSTANT
        or (max(spreads(outcome), default=1) < _CONSTANT and _is_serial(group))
    ):
        return True
    others = spreads(names[:: len(names) // _COMPARED + 1])
    return sum(ratio < _ALIKE for ratio in others) >= max(2, len(others) / 2)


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
    if len(sizes) < 2 or (repeats := np.sum(sizes - 1)) < _FEWEST_UNNAMED:
        return None
    means = np.bincount(member, scores) / sizes
    squares = np.bincount(member, (scores - means[member]) ** 2)
    between = np.mean(np.diff(means) ** 2) / 2 + np.mean(squares / sizes)
    return float(squares.sum() / repeats / between)


def _refuse_numbering_by_site(patient: Grouping, columns: Mapping[str, pd.Series]) -> None:
    """Where each hospital counts its patients from 1, a number that repeats is no patient who does."""
    for name in filter(is_named_as_place, columns if patient.size >= 1.5 else ()):
        sites = grouping(columns[name])
        pairs = pd.MultiIndex.from_arrays([patient.codes, sites.codes])
        if name != patient.name and len(sites.values) < len(patient.values) and pairs.is_unique:
            raise InputError(
                f"Column '{patient.name}' repeats, but never within one '{name}'. If each {name} numbers its "
                "own patients, give --cluster none. If the same patients were seen at several, give "
                f"{option('cluster', patient.name)}."
            )
