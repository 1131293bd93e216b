"""Telling dates, however they are stored, and the days between two columns of them."""

import re

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats
from bedside.core.errors import InputError
from bedside.data.levels import TEXT
from bedside.data.names import words_of
from bedside.data.origin import example

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(r?uary|ch|il|e|y|ust|[eo]?m?ber)?\.?"
_CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?( ?(z|utc|[-+]\d\d:?(\d\d)?))?"
_DAY_AND_MONTH = r"(\d\d?)(?:[-/]|\. ?)(\d\d?)(?:[-/]|\. ?)\d\d(?:\d\d)?(?!\d)"  # in either order
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    rf"|\d\d?(st|nd|rd|th)?[-/. ]*{_MONTH}[-/, ]*\d\d(\d\d)?|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}"
)
_MONTH_ALONE = rf"(19|20)\d\d-(0\d|1[0-2])|\d\d?/(19|20)\d\d|{_MONTH}[-/, ]*\d\d(\d\d)?"
_WHOLE_DATE = re.compile(rf"([a-z]+day,? )?({_DAY})([t :,]+{_CLOCK})?", re.IGNORECASE)
DATE = re.compile(f"{_WHOLE_DATE.pattern}|{_MONTH_ALONE}", re.IGNORECASE)

_DATE_NAME = re.compile(
    r"(?<!candi)(?<!vali)(?<!man)date|datum|fecha|timestamp|birthday|\b(dob|dod|dos)\b|dt(m|tm|c)?\b"
)
_EXCEL_DAYS = 32_874, 51_136  # the years 1990 to 2039
_REMEDY = "Write the dates as 2024-01-31."


def numbers_are_dates(name: object, values: Floats) -> bool:
    """Any program's day counts under a date's name; under any name, recent Excel days and 20240131."""
    if not len(values) or np.abs(values[:50]).max() < 1000:
        return False
    words = words_of(name)
    if _DATE_NAME.search(words):
        # Counted from 1960 or 1970, a birthday may be any number of either sign.
        is_birthday = re.search(r"\bdob\b|birth|brth", words) is not None and np.ptp(values) > 1000
        if is_birthday or np.median(values) > 10_000:
            return True
    is_other = re.search(r"zip|post|salary|wage|income|cost|\bcharge|price|load|count", words)
    low, high = values.min(), values.max()
    if _EXCEL_DAYS[0] <= low and high <= _EXCEL_DAYS[1] and not is_other:
        days = np.unique(np.floor(values))
        return bool(len(days) >= 20 and np.mean(days % 10 == 0) < 0.5)
    return bool(low >= 1900_01_01 and high <= 2099_12_31 and _packed(values).notna().all())


def time_between(start: pd.Series, end: pd.Series) -> Floats | None:
    """The days from each start to its end, if the columns hold dates; None if both are plain numbers."""
    first, second = (_unpacked(column) for column in (start, end))
    if first.dtype.kind in "if" and second.dtype.kind in "if":
        if all(map(_are_short_dates, (first, second))):
            raise InputError(
                f"Column '{end.name}' seems to hold dates ({example(end, end.notna())}). {_REMEDY}"
            )
        return None
    day_first = _day_comes_first([column for column in (first, second) if column.dtype.kind == "O"])
    days = (_as_dates(second, day_first) - _as_dates(first, day_first)) / pd.Timedelta(days=1)
    return np.asarray(days, dtype=np.float64)


def _packed(values: Floats | pd.Series) -> pd.Series:
    digits = pd.Series(values).map("{:.0f}".format, na_action="ignore")
    return pd.to_datetime(digits, format="%Y%m%d", errors="coerce")


def _are_short_dates(column: pd.Series) -> bool:
    """As 240131 and 202401 are. Of so many true counts of days, some would end in an impossible day."""
    values = column.dropna().to_numpy()
    return bool(
        len(values) >= 10 and values.max() > 10_000 and np.all((values % 100 >= 1) & (values % 100 <= 31))
    )


def _unpacked(column: pd.Series) -> pd.Series:
    """Numbers such as 20240131 as dates, since their differences are no days."""
    if column.dtype.kind not in "if" or not 1900_01_01 <= column.median() <= 2099_12_31:
        return column
    return _checked(column, _packed(column))


def _day_comes_first(columns: list[pd.Series]) -> bool:
    """Whether 03/04/2024 is in April, as the dates with a day past the 12th show."""
    shown: dict[str, str] = {}
    for column in columns:
        first, second = column.astype(TEXT).str.extract(f"^{_DAY_AND_MONTH}").astype(float).to_numpy().T
        signs = {"day": first > 12, "month": second > 12, "either": abs(first - second) > 0}
        for order, rows in signs.items():
            if rows.any():
                shown.setdefault(order, f"in '{column.name}', {example(column, rows)}")
    if {"day", "month"} <= shown.keys():
        raise InputError(f"The dates mix two orders: {shown['day']}, and {shown['month']}. {_REMEDY}")
    if shown.keys() == {"either"}:
        raise InputError(f"Day and month could be swapped in every date: {shown['either']}. {_REMEDY}")
    return "day" in shown


def _as_dates(column: pd.Series, day_first: bool) -> pd.Series:
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True)
    if column.dtype.kind != "O":
        raise InputError(
            f"Column '{column.name}' holds numbers ({example(column, column.notna())}), and the other end of "
            f"follow-up holds dates. {_REMEDY}"
        )

    def parse(text: str) -> pd.Timestamp:
        if not _WHOLE_DATE.fullmatch(text):
            return pd.NaT
        # A year that leads is followed by its month, whatever the other dates do.
        leads = day_first and not text[:4].isdigit()
        text = re.sub(r"(?<=\d{4}):", " ", text)  # as in SAS's 31JAN2024:10:30:00
        return pd.to_datetime(text, format="mixed", dayfirst=leads, errors="coerce", utc=True)

    dates = pd.to_datetime([*map(parse, column.cat.categories), pd.NaT], utc=True)
    return _checked(column, pd.Series(dates[column.array.codes], column.index))


def _checked(column: pd.Series, dates: pd.Series) -> pd.Series:
    if (faulty := dates.isna() & column.notna()).any():
        raise InputError(
            f"Column '{column.name}' should hold dates, but {example(column, faulty)}. "
            "Write it as 2024-01-31, or empty the cell."
        )
    return dates
