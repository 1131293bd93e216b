"""Faults of a single column. They stop only the work that uses that column."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.data.dates import DATE, numbers_are_dates
from bedside.data.identifiers import holds_record_numbers, identified_by
from bedside.data.levels import is_category, level_counts
from bedside.data.names import quote_name, words_of
from bedside.data.numerals import is_numeral, readings_of, reads_two_ways
from bedside.data.origin import example, is_typed, level_codes, stored_codes
from bedside.data.spellings import as_numerals, at_its_limit, mentions_no_answer

# A number with a bound, a currency or a unit: <5, $120, 12 mg, 40%, 120/80, 2:30.
_MEASUREMENT = re.compile(
    r"[<>≤≥=~$€£' ]*[-+−]?[\d.,]*\d ?(?:[%°$€£*+]|/\d+|(?::\d\d)+|(?P<unit>[^\W\d][\w/^.% ]{0,12}))?"
)
_PERSONAL = re.compile(r"\b(address|street|postcode|phone|email)\b")
_FEW_LEVELS = 10  # so few doses or ages, each with its unit, make a sound category
_FEW_STORED = 20  # with more levels, a stored category of numerals is a number that its program misread
_FEW_UNITS = 3
_SAMPLE = 1000  # levels that are enough to tell what a column holds


def as_numbers(column: pd.Series) -> Floats:
    """The column as floats, NaN where missing. True is 1. Text, dates and infinite values are refused."""
    if is_category(column):
        values = _levels_as_numbers(column)
    elif column.dtype.kind == "M" and column.notna().any():
        raise unusable(column, "holds dates")
    else:
        values = np.full(len(column), np.nan) if column.dtype.kind == "M" else column.to_numpy(np.float64)
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"Column '{column.name}' has an infinite value: {example(column, infinite)}. "
            "Correct it, or empty the cell."
        )
    return values


def known_values(column: pd.Series) -> Floats:
    """A column of numbers without its gaps."""
    values: Floats = column.to_numpy()
    return values[np.isfinite(values)] if values.dtype.kind == "f" else values


def unusable_reason(column: pd.Series) -> str | None:
    """Why a column is no predictor, as words that follow its name ("holds dates"); None if it may be one."""
    if column.dtype.kind == "M":
        return "holds dates"
    if not is_category(column):
        values = known_values(column)
        if numbers_are_dates(column.name, values):
            return "holds dates"
        return "holds record numbers" if holds_record_numbers(column.name, values) else None
    levels, counts = _observed(column)
    sample = _sample(levels)
    if sum(DATE.fullmatch(level) is not None for level in sample) > len(sample) / 2:
        return "holds dates"
    # The fewer the levels, the nearer to unique they must be: ten sites may well share twenty patients.
    share = 0.5 if len(levels) > 2 * _FEW_LEVELS else 0.8
    is_unique = len(levels) >= _FEW_LEVELS and len(levels) >= share * counts.sum()
    is_named = identified_by(column.name) or _PERSONAL.search(words_of(column.name))
    if is_unique and (is_named or not _meant_as_numbers(levels, counts)):
        return "holds text that is nearly unique to each row, such as names or record numbers"
    return None


def require_usable(column: pd.Series, *, as_category: bool = False) -> None:
    """Refuse dates, identifiers, infinite values, and numbers that did not all read as numbers.

    With `as_category` the user has asked for levels, as in `factor(stage)`, so 1, 2, 3 and 4a may mix.
    """
    if reason := unusable_reason(column):
        raise unusable(column, reason)
    require_readable(column, as_category=as_category)


def require_readable(column: pd.Series, *, as_category: bool = False) -> None:
    """Refuse what can be neither numbers nor levels, whatever the user says that it is."""
    if column.dtype.kind in "fM" or (not as_category and has_faulty_numbers(column)):
        as_numbers(column)


def has_faulty_numbers(column: pd.Series) -> bool:
    """Whether a category looks like a column of numbers that could not be read."""
    if not is_category(column):
        return False
    levels, counts = _observed(column)
    codes = list(level_codes(column))
    has_far_label = bool(codes) and max(codes) - min(codes) > 3 * len(codes)  # 777 = as needed, among doses
    is_suspect = is_typed(column) or has_far_label or len(levels) > _FEW_STORED
    return is_suspect and _meant_as_numbers(levels, counts)


def unusable(column: pd.Series, reason: str) -> InputError:
    shown = f" ({example(column, column.notna())})" if column.notna().any() else ""
    remedy = ", or work out a number from it, such as an age or days since entry" if "dates" in reason else ""
    mistaken = "" if column.dtype.kind == "M" else f" If that is wrong, give {option('as_is', column.name)}."
    return InputError(f"Column '{column.name}' {reason}{shown}. Leave it out{remedy}.{mistaken}")


def _observed(column: pd.Series) -> tuple[list[str], Ints]:
    counts = level_counts(column.array)
    return column.array.categories[counts > 0].tolist(), counts[counts > 0]


def _sample(levels: list[str]) -> list[str]:
    return levels[:: len(levels) // _SAMPLE + 1]


def _meant_as_numbers(levels: list[str], counts: Ints) -> bool:
    numeral = np.array([is_numeral(level) for level in levels], dtype=bool)
    if numeral.all():
        # Numbers that were stored as a category, or are too long to be quantities, are meant as codes.
        return bool(levels) and len(_readings(levels)) != 1
    if counts[numeral].sum() > counts.sum() / 2 or numeral.mean() > 0.5:
        return True
    # Measurements share a few units, where house numbers have many streets.
    sample = _sample(levels)
    units = Counter(match["unit"] for level in sample if (match := _MEASUREMENT.fullmatch(level)))
    measured = units.pop(None, 0) + sum(count for _, count in units.most_common(_FEW_UNITS))
    return len(levels) > _FEW_LEVELS and measured > 0.8 * len(sample)


def _readings(numerals: list[str]) -> list[Floats]:
    """The different ways in which all these texts read as numbers: none, one or two."""
    readings = [values for _, values in readings_of(pa.array(numerals, pa.string()))]
    return readings[:1] if len(readings) == 2 and np.array_equal(readings[0], readings[1]) else readings


def _levels_as_numbers(column: pd.Series) -> Floats:
    category = column.array.remove_unused_categories()
    levels: list[str] = category.categories.tolist()
    if set(levels) <= {"false", "true"}:
        levels = [str(int(level == "true")) for level in levels]
    name, respelt = column.name, as_numerals(levels, surely=True)
    # Where every value has a label, the codes are the numbers. 777 = as needed, among doses, is not one.
    if respelt is None and not any(map(is_numeral, levels)) and (codes := stored_codes(column)) is not None:
        return np.where(column.isin(filter(mentions_no_answer, levels)), np.nan, codes)
    if respelt is None:
        raise _not_numbers(column, [level for level in levels if not is_numeral(level)])
    if len(readings := _readings([numeral or "0" for numeral in respelt.numerals])) == 1:
        values = np.where([numeral is None for numeral in respelt.numerals], np.nan, readings[0])
        return np.asarray(np.append(values, np.nan)[category.codes])
    if readings:
        doubtful = column.isin([level for level in levels if reads_two_ways(level.rstrip(" %"))])
        raise InputError(
            f"Column '{name}' is ambiguous: {example(column, doubtful)}, where the mark could separate "
            f"decimals or thousands. Name the file's decimal mark with {option('decimal', ',')} or "
            f"{option('decimal', '.')}."
        )
    commas, points = (column.isin([level for level in levels if mark in level]) for mark in ",.")
    raise InputError(
        f"Column '{name}' mixes decimal marks: {example(column, commas)}, "
        f"and {example(column, points)}. Use one of them throughout."
    )


def _not_numbers(column: pd.Series, texts: list[str]) -> InputError:
    name, stored = column.name, " (a value label)" if level_codes(column) else ""
    if not (faulty := [text for text in texts if as_numerals([text], surely=True) is None]):
        others = column.notna() & ~column.isin(texts)
        other = example(column, others if others.any() else column == texts[-1])
        return InputError(
            f"Column '{name}' mixes ways of writing a number: {example(column, column == texts[0])}, and "
            f"{other}. Use one of them throughout."
        )
    texts = faulty
    words = [text for text in texts if at_its_limit(text) == text]
    remedies = []
    if len(words) < len(texts):
        remedies.append(f"To read such a value at its limit, give {option('at_limit', name)}.")
    if 0 < len(words) <= _FEW_LEVELS:
        codes = option("na", *(f"{name}={word}" for word in words))
        remedies.append(f"If a word means that the value is missing, give {codes}.")
    remedies.append(f"{'Otherwise type' if remedies else 'Type'} a plain number in each such cell.")
    return InputError(
        f"Column '{name}' should hold numbers, but {example(column, column.isin(texts))}{stored}. "
        f"{' '.join(remedies)} If the column is a category, write factor({quote_name(name)}) when fitting."
    )
