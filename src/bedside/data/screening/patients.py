"""Who the patients are: which column tells them apart, and which others only name things."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.data.checks import unusable_reason
from bedside.data.identifiers import are_labels, identified_by, is_named_as_place, is_named_as_quantity
from bedside.data.names import words_of
from bedside.data.origin import row_name
from bedside.data.screening.groups import MOST_COLUMNS, Grouping, grouping, likeness_within
from bedside.data.screening.sentinels import is_code
from bedside.data.spellings import says_no_value

_IMPUTATION = re.compile(r"imp|imputation|imputation (no|number|id)|imp (no|num|id)|mi m|mj|impnum")
_FEWEST_UNNAMED = 10  # groups, before values alone can show that they are patients
_USUAL_VISITS, _MOST_VISITS = 20, 200  # rows a patient, on average


def as_patients(column: pd.Series) -> Grouping:
    """An identifier's groups, without a stand-in such as 0 or "unknown" that many patients share."""
    sizes = column.value_counts()
    crowded = sizes.index[sizes >= 10 * sizes[sizes > 0].median()]
    stand_ins = [
        value for value in crowded if value in (0, "0") or is_code(value) or says_no_value(str(value))
    ]
    return grouping(column.mask(column.isin(stand_ins)) if stand_ins else column)


def repeated_patients(
    columns: Mapping[str, pd.Series], outcome: Collection[str], passed_over: Collection[str]
) -> list[Grouping]:
    """The columns that could identify patients who have several rows, the likeliest first."""
    free = [name for name in columns if name not in passed_over and name not in outcome]
    named = [
        group
        for kind in ("patient", "record")
        for name in free
        if identified_by(name) == kind and _may_be_labels(group := as_patients(columns[name]))
    ]
    one_row_each = any(group.size == 1 and identified_by(group.name) == "patient" for group in named)

    def is_patient(group: Grouping) -> bool:
        # The patient's own name is enough, unless another such column says that no patient repeats.
        is_plain = identified_by(group.name) == "patient" or words_of(group.name) in ("id", "record id")
        if is_plain and not one_row_each:
            return True
        likeness = likeness_within(group, columns, outcome)
        return likeness.is_one_person or (group.size <= _USUAL_VISITS and not likeness.are_several_people)

    found = [group for group in named if group.size > 1 and is_patient(group)]
    return found if found or one_row_each else _unnamed_patients(columns, outcome, free)


def _unnamed_patients(
    columns: Mapping[str, pd.Series], outcome: Collection[str], free: list[str]
) -> list[Grouping]:
    """The columns whose values alone show it. An identifier stands near either end of a wide table."""
    found, measured = [], []
    for name in dict.fromkeys([*free[:MOST_COLUMNS], *free[-5:]]):
        if (group := _small_groups(columns[name])) is None:
            continue
        numbers = None if group.values.dtype.kind == "O" else group.values.to_numpy(np.float64)
        if numbers is None or identified_by(name) or are_labels(numbers):
            likeness = likeness_within(group, columns, outcome)
            # A hospital's patients share much, but a "hospital number" may be the patient's own.
            is_place = is_named_as_place(name) and not likeness.is_fixed and likeness.alike < 0.8
            found += [group] if likeness.is_one_person and not is_place else []
        elif len(numbers) >= 2 * _FEWEST_UNNAMED and np.ptp(numbers) > 5 * len(numbers):
            measured += [group] if likeness_within(group, columns, outcome).is_fixed else []
    # Scattered numbers may be a measurement at entry. If so they still tell the patients apart.
    found = sorted(found, key=lambda group: (identified_by(group.name) is None, group.size))
    found = found or sorted(measured, key=lambda group: group.size)[:1]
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
                f"Say which does, with {choices}; or {option('cluster', 'none')} if no patient repeats."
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


def refuse_unfilled_identifiers(columns: Mapping[str, pd.Series], passed_over: Collection[str]) -> None:
    """Typed only on each patient's first row, an identifier hides that the rows under it are theirs."""
    for name, column in columns.items():
        if name in passed_over or identified_by(name) not in ("patient", "record"):
            continue
        blank = column.isna()
        if blank.iloc[0] or blank.mean() < 0.2 or not column.dropna().is_unique:
            continue
        if likeness_within(grouping(column.ffill()), columns, ()).is_one_person:
            raise InputError(
                f"Column '{name}' is blank in {blank.sum():,} rows ({row_name(column, int(blank.argmax()))} "
                "is the first) that seem to belong to the patient above. Fill it in on every row, or give "
                f"{option('cluster', 'none')} if each row is another patient."
            )


def _may_be_labels(group: Grouping) -> bool:
    """A few values are rather answers: PID is also a disease, and "patient" the opposite of "control"."""
    kind = group.values.dtype.kind
    is_measured = kind == "M" or (kind == "f" and " " not in words_of(group.name) and any(group.values % 1))
    return len(group.values) >= 5 and not is_measured


def _small_groups(column: pd.Series) -> Grouping | None:
    """The column's groups, if they are small and many, and it holds text or whole numbers."""
    kind = column.dtype.kind
    if kind == "M" or is_named_as_quantity(column.name):
        return None
    if kind != "O" and (np.any(column.iloc[:100] % 1 > 0) or column.max() < len(column) / _MOST_VISITS):
        return None
    group = grouping(column)
    is_small = len(group.values) >= _FEWEST_UNNAMED and 1 < group.size <= _MOST_VISITS
    return group if is_small and unusable_reason(column) != "holds dates" else None


def _refuse_numbering_by_site(patient: Grouping, columns: Mapping[str, pd.Series]) -> None:
    """Where each hospital counts its patients from 1, a number that repeats is no patient who does."""
    for name in filter(is_named_as_place, columns):
        sites = grouping(columns[name])
        if len(sites.values) >= len(patient.values):
            continue
        joined = patient.codes * (len(sites.values) + 1) + sites.codes + 1
        pairs = Grouping(patient.name, *pd.factorize(pd.Index(joined).where(patient.codes >= 0)))
        splits_many = len(pairs.values) >= len(patient.values) + _FEWEST_UNNAMED
        if not splits_many or likeness_within(patient, columns, ()).is_one_person:
            continue
        if pairs.size == 1 or likeness_within(pairs, columns, ()).is_fixed:
            raise InputError(
                f"Column '{patient.name}' has the same values in several of '{name}', whose rows do not "
                f"look like one patient's. If each {name} numbers its own patients, add a column that joins "
                f"the two, and name it in {option('cluster')}; or give {option('cluster', 'none')} if each "
                f"has one row. If they are the same patients, give {option('cluster', patient.name)}."
            )
