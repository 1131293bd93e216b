"""Faults of a single column. They stop only the work that uses that column."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..errors import InputError
from .levels import level_counts
from .numerals import fitting_marks, is_numeral, parse_numerals, reads_two_ways
from .origin import level_codes, row_name

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(r?uary|ch|il|e|y|ust|[eo]?m?ber)?\.?"
_CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?( ?(z|utc|[-+]\d\d:?(\d\d)?))?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    rf"|(19|20)\d\d-(0\d|1[0-2])|\d\d?/(19|20)\d\d|(\d\d?(st|nd|rd|th)?[-/. ]*)?{_MONTH}[-/, ]*\d\d(\d\d)?"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}"
)
_DATE = re.compile(rf"([a-z]+day,? )?({_DAY})([t :,]+{_CLOCK})?", re.IGNORECASE)
# A number with a bound, a currency or a unit: <5, $120, 12 mg, 40%, 120/80.
_MEASUREMENT = re.compile(r"[<>≤≥=~$€£' ]*[-+−]?[\d.,]*\d ?([%°$€£*]|/\d+|[^\W\d][\w/^.% ]{0,12})?")
_RECORD_NUMBER = re.compile(
    r"(.*[\W_])?(id|mrn)|(pat|patient|subj|subject|record|case|study|row)[\W_]?(id|no|nr|number|names?)"
    r"|column_1|Unnamed: 0",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(r"(.*[\W_])?(date|dob)([\W_].*)?", re.IGNORECASE)
_FEW_LEVELS = 10  # so few doses or ages, each with its unit, make a sound category
_SAMPLE = 1000  # levels that are enough to tell what a column holds


def as_numbers(column: pd.Series) -> NDArray[np.float64]:
    """The column as floats, NaN where missing. True is 1. Text, dates and infinite values are refused."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = _levels_as_numbers(column)
    elif column.dtype.kind == "M" and column.notna().any():
        raise _unusable(column, "holds dates")
    else:
        values = np.full(len(column), np.nan) if column.dtype.kind == "M" else column.to_numpy(np.float64)
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"Column '{column.name}' has an infinite value: {_example(column, infinite)}. "
            "Correct it, or empty the cell."
        )
    return values


def unusable_reason(column: pd.Series) -> str | None:
    """Why a column is no predictor, as words that follow its name ("holds dates"); None if it may be one."""
    if column.dtype.kind == "M":
        return "holds dates"
    if not isinstance(column.dtype, pd.CategoricalDtype):
        # Excel's day counts and 20240131 are both this large.
        if _DATE_NAME.fullmatch(str(column.name)) and (column > 10_000).sum() > column.count() / 2:
            return "holds dates"
        return "holds record numbers" if _holds_record_numbers(column) else None
    levels, counts = _observed(column)
    if _share(levels, _DATE) > 0.5:
        return "holds dates"
    # The fewer the levels, the nearer to unique they must be: ten sites may well share twenty patients.
    share = 0.5 if len(levels) > 2 * _FEW_LEVELS else 0.8
    is_unique = len(levels) >= _FEW_LEVELS and len(levels) >= share * counts.sum()
    if is_unique and (is_named_as_identifier(column) or not _meant_as_numbers(levels, counts)):
        return "holds text that is nearly unique to each row, such as names or record numbers"
    return None


def require_usable(column: pd.Series, *, as_category: bool = False) -> None:
    """Refuse dates, identifiers, infinite values, and numbers that did not all read as numbers.

    With `as_category` the user has asked for levels, as in `factor(stage)`, so 1, 2, 3 and 4a may mix.
    """
    if reason := unusable_reason(column):
        raise _unusable(column, reason)
    if column.dtype.kind == "f" or (not as_category and has_faulty_numbers(column)):
        as_numbers(column)


def has_faulty_numbers(column: pd.Series) -> bool:
    """Whether a category looks like a column of numbers that could not be read."""
    return isinstance(column.dtype, pd.CategoricalDtype) and _meant_as_numbers(*_observed(column))


def is_named_as_identifier(column: pd.Series) -> bool:
    return _RECORD_NUMBER.fullmatch(str(column.name)) is not None


def _observed(column: pd.Series) -> tuple[list[str], NDArray[np.intp]]:
    counts = level_counts(column.array)
    return column.array.categories[counts > 0].tolist(), counts[counts > 0]


def _share(levels: list[str], pattern: re.Pattern[str]) -> float:
    sample = levels[:: len(levels) // _SAMPLE + 1]
    return sum(pattern.fullmatch(level) is not None for level in sample) / max(len(sample), 1)


def _meant_as_numbers(levels: list[str], counts: NDArray[np.intp]) -> bool:
    numeral = np.array([is_numeral(level) for level in levels], dtype=bool)
    if numeral.all():
        # Numbers that were stored as a category, or are too long to be quantities, are meant as codes.
        return bool(levels) and len(_readings(levels)) != 1
    if counts[numeral].sum() > counts.sum() / 2 or numeral.mean() > 0.5:
        return True
    return len(levels) > _FEW_LEVELS and _share(levels, _MEASUREMENT) > 0.8


def _readings(numerals: list[str]) -> list[NDArray[np.float64]]:
    """The different ways in which all these texts read as numbers: none, one or two."""
    texts = pa.array(numerals, pa.string())
    readings = [parse_numerals(texts, mark) for mark in fitting_marks(texts)]
    return readings[:1] if len(readings) == 2 and np.array_equal(readings[0], readings[1]) else readings


def _levels_as_numbers(column: pd.Series) -> NDArray[np.float64]:
    category = column.array.remove_unused_categories()
    levels: list[str] = category.categories.tolist()
    if set(levels) <= {"false", "true"}:
        levels = [str(int(level == "true")) for level in levels]
    if len(readings := _readings(levels)) == 1:
        values: NDArray[np.float64] = np.append(readings[0], np.nan)[category.codes]
        return values
    name = column.name
    if words := [level for level in levels if not is_numeral(level)]:
        stored = " (a value label)" if level_codes(column) else ""
        raise InputError(
            f"Column '{name}' should hold numbers, but {_example(column, column.isin(words))}{stored}. "
            "Type a plain number in each such cell, or empty it if the value is unknown. "
            f"If the column is a category, write factor({name}) when fitting."
        )
    if readings:
        doubtful = column.isin([level for level in levels if reads_two_ways(level)])
        raise InputError(
            f"Column '{name}' is ambiguous: {_example(column, doubtful)}, where the mark could separate "
            "decimals or thousands. Name the file's decimal mark with --decimal ',' or --decimal '.'."
        )
    commas, points = (column.isin([level for level in levels if mark in level]) for mark in ",.")
    raise InputError(
        f"Column '{name}' mixes decimal marks: {_example(column, commas)}, "
        f"and {_example(column, points)}. Use one of them throughout."
    )


def _holds_record_numbers(column: pd.Series) -> bool:
    return bool(
        is_named_as_identifier(column)
        and len(column) >= _FEW_LEVELS
        and (column % 1 == 0).all()
        and column.is_unique
    )


def _unusable(column: pd.Series, reason: str) -> InputError:
    example = f" ({_example(column, column.notna())})" if column.notna().any() else ""
    remedy = ", or work out a number from it, such as an age or days since entry" if "dates" in reason else ""
    return InputError(f"Column '{column.name}' {reason}{example}. Leave it out{remedy}.")


def _example(column: pd.Series, where: pd.Series | NDArray[np.bool_]) -> str:
    position = int(np.argmax(np.asarray(where)))
    return f"{row_name(column, position)} has '{str(column.iloc[position])[:60]}'"
