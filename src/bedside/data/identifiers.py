"""Columns that name things and measure nothing: told by their names, and by their values."""

import re
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from bedside.core.arrays import Floats
from bedside.data.names import words_of

# What a column's name says that it identifies. A record is a patient in most tables, but not in all.
Identified: TypeAlias = Literal["patient", "record", "row", "place", "thing"]

_LABEL = r"(id|uid|uuid|guid|identifier|no|nr|nbr|num|number|code|key|name|barcode|#)"
_NUMBER = r"(id|no|nr|nbr|num|number|#)"
_PERSON = (
    r"(patient|paciente|pat|pt|u?subj|u?subject|participant|ppt|person|individual|respondent|volunteer"
    r"|bene|beneficiary|enrollee|rand|nhs|unique patient|uniquep)"
)
_RECORD = r"(record|rec|case|study|child|infant|baby|member|client|recipient|animal|trial participant)"
_EVENT = (
    r"(enc|encounter|visit|admission|adm|hadm|(icu ?|patientunit)?stay|episode|sample|specimen|accession)"
)
_PLACE = (
    r"(hosp|hospital|site|centre|center|clinic|prov|provider|ward|unit|icu|surgeon|doctor|physician|practice"
    r"|gp|facility|institution|inst|region|district|country|state|county|village|school|trial)"
)
_NAMES: dict[Identified, re.Pattern[str]] = {
    "patient": re.compile(
        rf"(.* )?{_PERSON} ?{_LABEL}( (\d+|x|y|hash|hashed|anon|deid))?|(medical record|chart) ?{_NUMBER}"
        rf"|(id|code) ?{_PERSON}|(.* )?(mrn|ssn|seqn)( \d+| {_LABEL})?"
        r"|(f )?eid|patient|subj|subject|participant|person|upn|nhs"
    ),
    "record": re.compile(rf"(unique |anon |new |original )?(id|uid|uuid|pid|idno)|{_RECORD} ?{_LABEL}"),
    "row": re.compile(
        rf"row ?({_LABEL}|names)?|column 1|unnamed 0( \d)?|index|obs|serial( no)?|sl? ?no|no|#"
    ),
    "place": re.compile(rf"{_PLACE} ?{_LABEL}|.* {_PLACE} ?(id|code)|id {_PLACE}"),
    "thing": re.compile(rf".* (id|uid|uuid|identifier)|id .*|{_EVENT} ?{_LABEL}|csn"),
}
# A table may have a row for each age or year, and such a column then looks like a numbering.
_QUANTITY = re.compile(
    r"\b(age|years?|yrs?|days?|weeks?|months?|hours?|minutes?|times?|period|dose|score|rank|count|total|size"
    r"|weight|height|cost|charges?|income|price|pop|population)\b"
)
_FEWEST = 5
_FEWEST_UNNAMED = 20


@cache
def identified_by(name: object) -> Identified | None:
    if re.fullmatch(r"X|X\.1|V1|\.\.\.1", str(name)):  # what R calls a column of row names
        return "row"
    words = words_of(name)
    return next((kind for kind, pattern in _NAMES.items() if pattern.fullmatch(words)), None)


def is_named_as_code(name: object) -> bool:
    """In such a column 250.0 and 250.00 are two diagnoses."""
    return re.search(r"\b(icd|code|dx|diag|diagnosis|cpt|opcs)\b", words_of(name)) is not None


def is_named_as_place(name: object) -> bool:
    return re.search(rf"\b{_PLACE}", words_of(name)) is not None


def is_named_as_quantity(name: object) -> bool:
    return _QUANTITY.search(words_of(name)) is not None


def holds_record_numbers(name: object, values: Floats) -> bool:
    """Whether name and values agree that the column numbers the rows. It has no gaps here."""
    kind = identified_by(name)
    if kind is None or len(values) < _FEWEST or np.any(values % 1):
        return False
    if kind == "row":  # X and "index" may as well be measurements
        return numbers_the_rows("", values) or bool(np.all(np.diff(values) == 1) and name != "X")
    distinct = len(np.unique(values))
    return distinct == len(values) or (distinct > _FEWEST_UNNAMED and distinct > len(values) / 2)


def numbers_the_rows(name: object, values: Floats) -> bool:
    """Whether the values alone show it: whole numbers that were handed out, one to a row."""
    glance = values[:100]
    if (
        len(values) < _FEWEST_UNNAMED
        or glance[0] % 1
        or np.any(glance % 1)
        or len(np.unique(glance)) < 0.9 * len(glance)
    ):
        return False
    distinct = np.unique(values)
    ties = len(values) - len(distinct)
    if distinct[0] < 0 or np.any(distinct % 1) or ties > len(values) / 20 or is_named_as_quantity(name):
        return False
    # Measurements that lay this close together would often have tied, as birthdays do.
    chance_ties = np.sum(5 / (distinct[5:] - distinct[:-5])) / 2
    if chance_ties >= 7 * (ties + 1):
        return True
    evenness = np.abs((distinct - distinct[0]) / np.ptp(distinct) - np.linspace(0, 1, len(distinct))).max()
    # A short table cannot tell a numbering with holes from a measurement, even one that it is sorted by.
    is_even = len(values) >= 100 and evenness < 1.5 / np.sqrt(len(distinct))
    return bool(is_even and (np.all(np.diff(values) >= 0) or _are_long_labels(distinct)))


def are_labels(distinct: Floats) -> bool:
    """Whether sorted numbers could have been handed out: a run with few holes, or long and of one width."""
    if distinct[0] < 0 or np.isinf(distinct[-1]) or np.any(distinct % 1):
        return False
    return bool(np.mean(np.diff(distinct) == 1) >= 0.7) or _are_long_labels(distinct, digits=4)


def _are_long_labels(distinct: Floats, digits: int = 7) -> bool:
    widths = {len(str(int(end))) for end in distinct[[0, -1]]}
    return bool(len(widths) == 1 and min(widths) >= digits and np.mean(distinct % 10 == 0) < 0.5)
