"""The numbers that Stata, SAS, SPSS and R store for dates and times. Only a display format marks them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bedside.core.arrays import Floats
from bedside.data.levels import TEXT

_MICROSECONDS = {"ms": 1e3, "s": 1e6, "D": 864e8}
_MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_FIRST, _LAST = np.datetime64("1583-01-01", "us"), np.datetime64("9999-12-31T23:59:59", "us")
_MOST = 8e18  # microseconds, which still fit in 64 bits
_LONGEST = 30 * 365 * _MICROSECONDS["D"]  # of durations that are shown as a time


class Clock(NamedTuple):
    """What a stored number counts, and from when."""

    unit: str
    origin: str = "1960-01-01"
    shows_date: bool = True


R_CLOCKS = {
    "Date": Clock("D", "1970-01-01"),
    "POSIXct": Clock("s", "1970-01-01"),
    "hms": Clock("s", "1970-01-01", shows_date=False),
}
_STATA_UNITS = {"d": "D", "w": "week", "m": "month", "q": "quarter", "h": "half"}
_SAS_CLOCKS = {
    "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC|WEEKV)|([BE]|IS)8601(D[NTXZ]|LX)|NLDATM.*"
    "|...DFDT": Clock("s"),
    "TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|([BE]|IS)8601(T[MXZ]|LZ)|NLTIM(E|AP)": Clock("s", shows_date=False),
    "DATE|DAY|DOWNAME|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON|MONYY|MONNAME|MONTH|QTRR?|YEAR"
    "|(PD)?JUL(IAN|DAY|[GI])|(WEEK|WORD)DAT[EX]|WEEKDAY|(YY)?WEEK[UVW]|([BE]|IS)8601DA|NLDATE.*"
    "|...DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO|H(EB)?DATE": Clock("D"),
}


def stata_clock(shown: str) -> Clock | None:
    """From a format such as %td, %-tdDD/NN/CCYY, %tcHH:MM or the older %d."""
    if not (found := re.match(r"%-?(?:t([cCdwmqhy])|d)(.*)", shown)):
        return None
    kind, details = found[1] or "d", found[2]
    if kind in "cC":
        is_time = details and not re.sub(r"[Hh]{2}|Hh|MM|mm|SS|ss|\.s+|[ap]\.?m|[AP]\.?M|[\W_]", "", details)
        return Clock("ms", shows_date=not is_time)
    return Clock("year", "0000-01-01") if kind == "y" else Clock(_STATA_UNITS[kind])


def sas_clock(shown: str) -> Clock | None:
    name = shown.upper().rstrip("0123456789.")
    return next((clock for names, clock in _SAS_CLOCKS.items() if re.fullmatch(names, name)), None)


def spss_clock(shown: str) -> Clock | None:
    name = shown.upper().rstrip("0123456789.")
    if not re.fullmatch("[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR|[DM]?TIME", name):
        return None
    return Clock("s", "1582-10-14", shows_date=name not in ("TIME", "DTIME", "MTIME"))


def as_moments(column: pd.Series, clock: Clock) -> tuple[pd.Series, str | None]:
    """Dates or durations. If one is impossible they are text, and come with words that point to it."""
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    is_known = np.isfinite(numbers)  # R's min of no dates is infinite
    numbers = np.where(is_known, numbers, 0)
    if clock.unit in _MICROSECONDS:
        elapsed = np.clip(numbers * _MICROSECONDS[clock.unit], -_MOST, _MOST).round()
        spans = np.where(is_known, elapsed.astype("m8[us]"), np.timedelta64("NaT", "us"))
        # A whole date and time is sometimes shown by its time alone.
        if not clock.shows_date and not (elapsed[is_known] > _LONGEST).any():
            return pd.Series(spans), None
        dates = np.datetime64(clock.origin, "us") + spans
    else:
        dates = np.where(is_known, _period_starts(numbers, clock), np.datetime64("NaT", "us"))
    impossible = np.flatnonzero((dates < _FIRST) | (dates > _LAST))
    if not len(impossible):
        return pd.Series(dates), None
    texts = pd.Series(np.datetime_as_string(dates, "s"), dtype=TEXT).str.removesuffix("T00:00:00")
    return texts.where(is_known), f"row {impossible[0] + 1} has the impossible date {texts[impossible[0]]}"


def _period_starts(numbers: Floats, clock: Clock) -> NDArray[np.datetime64]:
    periods = np.floor(np.clip(numbers, -200_000, 200_000)).astype(np.int64)
    if clock.unit == "week":  # each of Stata's years has 52
        months, days = periods // 52 * 12, periods % 52 * 7
    else:
        months, days = periods * _MONTHS[clock.unit], periods * 0
    starts = np.datetime64(clock.origin, "M") + months.astype("m8[M]")
    return np.asarray(starts.astype("M8[us]") + days.astype("m8[D]"))
