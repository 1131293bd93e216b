"""Which rows had the event. It is never guessed: a coding that could mean two things is refused."""

import operator
import re

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats
from bedside.core.errors import InputError, did_you_mean
from bedside.core.phrases import count_of, some
from bedside.data.checks import as_numbers, require_readable
from bedside.data.levels import as_category, has_stored_order, is_category, level_text, match_levels
from bedside.data.names import quote_name, words_of
from bedside.data.origin import example, row_name, stored_codes
from bedside.data.screening.sentinels import is_code
from bedside.data.spellings import is_zero_led, mentions_no_answer, says_no_value
from bedside.design.formula import OutcomeExpression

PLAIN_CODINGS = (("no", "yes"), ("n", "y"), ("0", "1"))  # true and false match 1 and 0
_ORDERINGS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
COMPARISON_WORDS = {"==": "is", "!=": "is not", ">=": "is at least", "<=": "is at most"}
COMPARISON_WORDS |= {">": "is above", "<": "is below"}
_NUMERAL = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?")
_EVENT = re.compile(
    r"\b(dead|died|death|deceased|expired|yes|event|positive|pos|case|present|relaps|recur|progress|fail"
    r"|malignant|abnormal|readmit|disease)",
    re.IGNORECASE,
)
_NO_EVENT = re.compile(
    r"\b(surviv|alive|living|cens|no\b|not\b|non|neg|free\b|without|absent|control|benign|normal|healthy|well\b"
    r"|recover|discharg|cured)",
    re.IGNORECASE,
)
_NOT_SURVIVING = re.compile(r"\b(not|non|didn.?t)\W*(surviv|alive)", re.IGNORECASE)
# The names of flags that mark those without the event.
_CENSORING_FLAG = re.compile(r"cnsr|cens(or|ur)|\bcens(?!us)")
_SURVIVAL_FLAG = re.compile(r"\b(alive|living|survived|survivor|event free)\b")
LOST = re.compile(r"lost( to .*)?|ltfu|withdr[ae]wn?( consent)?", re.IGNORECASE)
_UNDECIDED = re.compile(r"not sure|indeterminate|(do not|don.?t) know", re.IGNORECASE)
_KNOWN = re.compile(r"\b(dead|died|death|deceased|alive|censored|cause)\b", re.IGNORECASE)


def known_outcomes(column: pd.Series, expression: OutcomeExpression) -> tuple[pd.Series, list[str]]:
    """The column with a gap where it says Unknown or "Not assessed", unless the formula names that level."""
    if not is_category(column) or lists_reasons(column, expression):
        return column, []
    levels = column.cat.categories.tolist()
    unknown = [level for level in levels if _is_unknown(level, levels, expression)]
    if has_stored_order(column):  # between two points of a scale, "Not sure" is another
        known = [place for place, level in enumerate(levels) if level not in unknown] or [0]
        midway = set(filter(_UNDECIDED.fullmatch, levels[known[0] : known[-1]]))
        unknown = [level for level in unknown if level not in midway]
    rows = column.isin(unknown) & (match_levels(column, expression.named_values) < 0)
    return (column.mask(rows), list(as_category(column[rows]).levels)) if rows.any() else (column, [])


def _is_unknown(level: str, levels: list[str], expression: OutcomeExpression) -> bool:
    word, words = level.casefold(), [other.casefold() for other in levels]
    is_answer = (
        word == "no response"  # to treatment
        or (word.startswith("not ") and word[4:] in words)
        or (word == "declined" and not {"improved", "stable"}.isdisjoint(words))
        or (word in ("-", "–", "−") and any("+" in other for other in words))
    )
    if is_answer or says_no_value(level):
        return not is_answer
    if LOST.fullmatch(level):
        return expression.time is None  # with a time, such a patient is censored
    # Of only two levels, "Refused" is the other half of "Accepted".
    return (
        len(levels) > 2 and (mentions_no_answer(level) or level in ("U", "NE")) and not _KNOWN.search(level)
    )


def refuse_doubtful_status(column: pd.Series, expression: OutcomeExpression) -> None:
    """In CDISC's CNSR, 1 is censored, while in many a textbook's cens it is the event."""
    if expression.time is None or expression.comparison:
        return
    codings = (match_levels(column, coding) for coding in PLAIN_CODINGS)
    places = next((found for found in codings if {0, 1} <= set(found)), None)
    if places is None:
        return
    low, high = (level_text(column.iloc[int(np.argmax(places == place))]) for place in (0, 1))
    is_named = _is_censoring_flag(column) or _SURVIVAL_FLAG.search(words_of(column.name))
    is_labelled_event = _EVENT.search(high) and high.casefold() != "yes"
    if is_well(high) or (is_named and not is_labelled_event):
        first, second = (
            expression.with_event(f"{quote_name(column.name)} == {as_written(level)}")
            for level in (low, high)
        )
        raise InputError(
            f"Column '{column.name}' seems to mark those without the event, but Surv(…) would take its "
            f"{high} as the event. If {high} means censored, write {first} instead. If {high} is the "
            f"event, write {second} to say so."
        )


def _is_censoring_flag(column: pd.Series) -> bool:
    """By its name, or by a variable label such as "Censor (1 = censored)"."""
    label = column.attrs.get("labels", {}).get(column.name, "")
    return bool(
        _CENSORING_FLAG.search(words_of(column.name)) or re.match(r"(?i)censor|.*1 ?= ?censor", label)
    )


def lists_reasons(column: pd.Series, expression: OutcomeExpression) -> bool:
    """Where a censoring flag's 0 is the event, its other codes are reasons for censoring."""
    if expression.time is None or not expression.comparison or not _is_censoring_flag(column):
        return False
    sign, value = expression.comparison
    return sign == "==" and np.array_equal(
        match_levels(column, [value]) == 0, match_levels(column, ["0"]) == 0
    )


def is_well(level: str) -> bool:
    return bool(_NO_EVENT.search(level) and not _NOT_SURVIVING.search(level))


def refuse_blank_for_no(column: pd.Series) -> None:
    """A flag that is Y or blank would lose everyone without the event."""
    blank = column.isna()
    if blank.any() and column.nunique() == 1:
        raise InputError(
            f"Column '{column.name}' has only one value ({example(column, ~blank)}), and is blank in "
            f"{count_of(int(blank.sum()), 'row')} ({row_name(column, int(blank.argmax()))} is the first). "
            "A blank means that the outcome is not known. If it means no event, type N or 0 in those cells."
        )


def likely_events(column: pd.Series) -> list[str]:
    """Comparisons to suggest. A word for being well is never one of them, unless nothing else is left."""
    levels = as_category(column).levels
    codes = [level for level in levels[2:] if _NUMERAL.fullmatch(level) and is_code(float(level))]
    ill = [level for level in levels if not is_well(level) and level not in codes] or list(levels)
    plain = [level for level in ill if _EVENT.search(level)]
    # Of two codes the higher is the event. Among more, any but 0 may be.
    numbered = ill[-1:] if len(ill) < 3 else [level for level in ill if level != "0"]
    chosen = plain or (numbered if all(map(_NUMERAL.fullmatch, ill)) else ill)
    return [f"{quote_name(column.name)} == {as_written(level)}" for level in chosen[:3]]


def read_event(column: pd.Series, expression: OutcomeExpression) -> tuple[Floats, str]:
    """1 for the event, 0 for none and NaN for a gap; and the event in words."""
    if expression.comparison is None:
        event = _plainly_coded(column, expression)
    else:
        sign, value = expression.comparison
        require_readable(column, as_category=not _NUMERAL.fullmatch(value))
        event = _ordering(column, sign, value) if sign in _ORDERINGS else _equality(column, sign, value)
        if sign != "==" or not is_category(column):  # a list of the levels might name a rare one
            return np.where(column.isna(), np.nan, event), f"{column.name} {COMPARISON_WORDS[sign]} {value}"
    levels = as_category(column[event == 1]).levels
    return np.where(column.isna(), np.nan, event), f"{column.name} is {' or '.join(levels)}"


def as_written(value: str) -> str:
    """A level as a formula must spell it."""
    if _NUMERAL.fullmatch(value) and not is_zero_led(value):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'


def _plainly_coded(column: pd.Series, expression: OutcomeExpression) -> Floats:
    for coding in PLAIN_CODINGS:
        places = match_levels(column, coding)
        if np.all(places != -2):
            return places.astype(float)
    require_readable(column)
    levels = as_category(column).levels
    written = " or ".join(map(expression.with_event, likely_events(column)))
    row = int(np.argmax(places == -2))
    raise InputError(
        f"Column '{column.name}' has the values {some(levels)} ({row_name(column, row)} has "
        f"'{levels[as_category(column).codes[row]]}'), so it is not clear which is the event. "
        f"Say which in the formula, for example: {written}"
    )


def _equality(column: pd.Series, sign: str, value: str) -> Floats:
    equal = match_levels(column, [value]) == 0
    if not equal.any():
        raise _no_such_value(column, value)
    return np.asarray(equal if sign == "==" else ~equal, dtype=float)


def _ordering(column: pd.Series, sign: str, value: str) -> Floats:
    compare = _ORDERINGS[sign]
    if _NUMERAL.fullmatch(value):
        numbers = as_numbers(column) if (codes := stored_codes(column)) is None else codes
        return np.asarray(compare(numbers, float(value)), dtype=float)
    if not is_category(column):
        raise _no_such_value(column, value)
    if not has_stored_order(column):
        raise InputError(
            f"Column '{column.name}' is text with no stored order ({some(as_category(column).levels)}), so "
            f"{sign} has no meaning for it. Name the event with == or !=, or code the column as numbers."
        )
    (place,) = match_levels(pd.Series([value], dtype="category"), column.cat.categories.tolist())
    if place < 0:
        raise _no_such_value(column, value)
    return np.asarray(compare(column.cat.codes.to_numpy(), place), dtype=float)


def _no_such_value(column: pd.Series, value: str) -> InputError:
    levels = as_category(column).levels
    return InputError(
        f"No row of column '{column.name}' has the value '{value}', so there are no events to tell from the "
        f"rest.{did_you_mean(value, levels)} Its values are {some(levels)}: compare with one of them."
    )
