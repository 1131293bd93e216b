"""Rows of totals, means and the like, which would pass for patients."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import InputError
from bedside.data.files.glance import COLUMNS, ROWS, columns_of, holds_figures, is_gap, rows_of
from bedside.data.levels import TEXT
from bedside.data.numerals import readings_of

_LAST_ROWS = 12
_MOST_CELLS = 12  # of a row, which are evidence enough

_SURE = r"(grand |sub-?)?totals?|sum|means?|averages?|avg|medians?|std?\.? ?dev|standard deviation"
# These are also names, states, answers and responses to treatment.
_UNSURE = r"n|count|s\.?d|std|sem?|var(iance)?|min(imum)?|max(imum)?|range|iqr|q[13]|overall|all|summary"
_SURE_LABEL = re.compile(rf"({_SURE})\W*(\(.*\)|sd|n ?= ?\d+|patients)?:?", re.IGNORECASE)
_LABEL = re.compile(rf"(.* )?({_SURE})\b.{{0,20}}|({_UNSURE})(\W*|\W*[(=].*| patients)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+−]?[0-9.,]*[0-9]([eE][-+]?[0-9]+)?(?=$|[ %(±])")


class _Demand(NamedTuple):
    share: float  # of a row's numbers that must equal a statistic
    rarity: float  # the highest chance that a patient's would do so


class _Match(NamedTuple):
    """How a cell stands to the numbers above it."""

    statistics: set[str]  # those that it equals, as far as it was rounded
    chance: float  # of a patient's having this value
    counts_on: bool  # as a row number does


def refuse_summary_rows(columns: Sequence[pa.ChunkedArray], numbers: Ints) -> None:
    """`numbers` has each row's number in the file."""
    _refuse_last(columns, numbers, _LAST_ROWS)
    # Some sheets keep their totals in sight, under the header.
    if any(_SURE_LABEL.fullmatch(cell) for row in rows_of(columns, slice(1)) for cell in row):
        turned = [pa.chunked_array(cells[1:].chunks + cells[:1].chunks) for cells in columns]
        _refuse_last(turned, np.roll(numbers, -1), 1)


def _refuse_last(columns: Sequence[pa.ChunkedArray], numbers: Ints, count: int) -> None:
    rows = rows_of(columns, slice(-ROWS - _LAST_ROWS, None))
    values = cache(lambda place: _values(columns[place]))
    for back in range(min(count, len(rows) - 2), 0, -1):
        row, above = rows[-back], columns_of(rows[:-back], len(rows[0]))
        if label := _plain_label(rows[-back:], above, columns):
            raise _refusal(numbers[-back:], f"{'starts with' if row[0] == label else 'has'} '{label}'")
        cells = {p: cell for p, cell in enumerate(row) if _NUMBER.match(cell) and holds_figures(above[p])}
        for demand in _demands(row, above, rows=len(rows) - back, is_last=back == 1):
            if found := _statistic(cells, values, slice(-back), demand):
                shown = ", ".join(cell for cell in row if not is_gap(cell))[:60]
                raise _refusal(numbers[-back:], f"('{shown}') holds the {found} of the other rows")
            start = _after_last_subtotal(row, columns) if back == 1 else 0
            if start and (found := _statistic(cells, values, slice(start, -1), demand)):
                raise InputError(
                    f"Rows {numbers[start - 1]} and {numbers[-1]} look like subtotals and not patients: the "
                    f"second holds the {found} of the rows between. Remove every such row."
                )


def _after_last_subtotal(row: list[str], columns: Sequence[pa.ChunkedArray]) -> int:
    """Where the last group starts, if this last row has a word such as Total that an earlier one has too."""
    for cell, cells in zip(row, columns, strict=False):
        if word := re.search(rf"\b({_SURE})\b", cell, re.IGNORECASE):
            earlier = pc.match_substring(cells[:-1], word[0], ignore_case=True).fill_null(False)
            places = np.flatnonzero(earlier.to_numpy())
            return int(places[-1]) + 1 if len(places) and places[-1] < len(cells) - 4 else 0
    return 0


def refuse_stored_summaries(table: pd.DataFrame) -> None:
    """The same for a file whose columns have types."""
    columns = [
        pa.chunked_array(pa.array(column if column.dtype.kind in "if" else column.astype(TEXT)))
        for _, column in table.iloc[:, :COLUMNS].items()
        if column.dtype.kind in "if" or isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype)
    ]
    refuse_summary_rows(columns, np.arange(len(table)) + 1)


def _plain_label(
    last_rows: list[list[str]], above: list[list[str]], columns: Sequence[pa.ChunkedArray]
) -> str | None:
    """A word such as Total in the first of these rows, if it stands where it can be no patient's value."""
    row = last_rows[0]
    label = next(filter(_SURE_LABEL.fullmatch, row), None)
    if label is None or not all(any(map(_LABEL.fullmatch, later)) for later in last_rows):
        return None
    place = row.index(label)
    others = [row[p] for p, column in enumerate(above) if p != place and column and not holds_figures(column)]
    values = [cell for cell in above[place] if not _LABEL.fullmatch(cell)]
    if holds_figures(values) or len(set(values)) == len(values) > 10:
        return label  # among numbers or identifiers, however many subtotals there are
    count = pc.sum(pc.match_substring(columns[place], label, ignore_case=True), min_count=0).as_py()
    is_bare = not any(others) and bool(others or (place == 0 and count == 1))
    return label if count <= len(last_rows) and (is_bare or any(map(_dwarfs, row, above))) else None


def _dwarfs(cell: str, column: list[str]) -> bool:
    """As the total of a group does its members."""
    wholes = [int(whole[0]) for text in [cell, *column] if (whole := re.match("[0-9]{1,15}", text))]
    return len(wholes) == len(column) + 1 > 20 and wholes[0] > 5 * max(1, *wholes[1:])


def _demands(row: list[str], above: list[list[str]], rows: int, is_last: bool) -> list[_Demand]:
    """The less a row looks like a patient, the less its numbers have to prove."""
    pairs = list(zip(row, above, strict=True))
    if any(_LABEL.fullmatch(cell) and cell not in column for cell, column in pairs):
        return [_Demand(1 / 2, 1e-2)]
    texts = [(cell, column) for cell, column in pairs if column and not holds_figures(column)]
    if any(cell in column and not _LABEL.fullmatch(cell) for cell, column in texts):
        return []
    if is_last and texts and all(not cell and len(column) == rows for cell, column in texts):
        return [_Demand(2 / 3, 1e-3), _Demand(1, 5e-2)]
    lacks_what_all_have = any(not cell and len(column) == rows for cell, column in pairs)
    return [_Demand(2 / 3, 1e-3) if lacks_what_all_have else _Demand(1, 1e-4)]


def _refusal(numbers: Ints, sign: str) -> InputError:
    later = f", and any like it down to row {numbers[-1]}" if len(numbers) > 1 else ""
    return InputError(
        f"Row {numbers[0]} {sign}, so it looks like a summary and not a patient. Remove it{later}. "
        "If it is a patient, move it to the middle of the table."
    )


def _statistic(
    cells: dict[int, str], values: Callable[[int], Floats], above: slice, demand: _Demand
) -> str | None:
    """The statistic of the rows above that these cells hold, if any."""
    share, rarity = demand
    places = list(cells)[:_MOST_CELLS]
    has_fractions = any(re.search("[.,]", cells[place]) for place in places)
    matches: list[_Match] = []
    for place in places:
        if match := _match(cells[place], values(place)[above], has_fractions):
            matches.append(match)
        if sum(not (each.statistics or each.counts_on) for each in matches) > min(len(places) / 2, 3):
            return None  # which spares most columns of a long table
    if any(match.counts_on for match in matches):
        matches, rarity = [match for match in matches if not match.counts_on], rarity / 100
    # One row often has the sum of some columns and the mean of others.
    kinds = {name: {name} for match in matches for name in sorted(match.statistics)}
    for name, kind in (kinds | {"sums and means": {"sums", "means", "counts"}}).items():
        chances = [match.chance for match in matches if match.statistics & kind]
        # Common values are no evidence: they come together, as the zeros of a healthy patient do.
        is_rare = prod(chance for chance in chances if chance < 0.2) < rarity
        if is_rare and len(chances) >= share * len(matches):
            return name
    return None


def _match(cell: str, column: Floats, has_fractions: bool) -> _Match | None:
    values = column[np.isfinite(column)]
    number = _NUMBER.match(cell)
    if not number or len(values) < 3 or np.ptp(values) == 0:
        return None
    low, high = float(values.min()), float(values.max())
    statistics = _statistics(values, len(column))
    matches = []
    for mark, numbers in readings_of(pa.array([number[0]])):
        value, step = float(numbers[0]), 10.0 ** -len(number[0].partition(mark)[2])
        if cell.endswith("%") and high <= 1:
            value, step = value / 100, step / 100
        elif has_fractions and np.isin(values, (low, high)).all():
            step = min(step, 0.1)  # beside 62.54, a 0 is an answer and not a rounded share
        slack = max(0.51 * step, 1e-9 * abs(value))
        is_far = not 2 * low - high <= value <= 2 * high - low
        names = {name for name, stat in statistics if abs(stat - value) <= slack + is_far * 1e-3 * abs(stat)}
        ties = int(np.count_nonzero(values == value))
        chance = (ties + 1) / (len(values) + 1)
        if not ties:
            chance = min(chance, step / (max(high, value) - min(low, value))) / (10 if is_far else 1)
        matches.append(_Match(names, chance, value == high + 1 and bool((np.diff(values) == 1).all())))
    return max(matches, key=lambda match: len(match.statistics), default=None)


def _statistics(values: Floats, rows: int) -> list[tuple[str, float]]:
    total, spread = float(values.sum()), float(values.std(ddof=1))
    return [
        ("sums", total),
        ("sums", total / 2),  # with subtotals, the rows above count everything twice
        ("means", total / len(values)),
        ("counts", len(values)),
        ("counts", rows),
        ("standard deviations", spread),
        ("standard deviations", float(values.std())),
        ("standard errors", spread / len(values) ** 0.5),
        ("variances", spread**2),
        ("medians", float(np.median(values))),
        ("minima", float(values.min())),
        ("maxima", float(values.max())),
    ]


def _values(cells: pa.ChunkedArray) -> Floats:
    """The column's numbers, and NaN for its other cells."""
    if pa.types.is_primitive(cells.type):
        return np.asarray(cells.to_numpy(), dtype=np.float64)
    texts = pc.utf8_trim(cells, " %")
    is_number = pc.match_substring_regex(texts, r"^-?([0-9]+([.,][0-9]{3})*([.,][0-9]*)?)([eE][-+]?[0-9]+)?$")
    texts = pc.if_else(is_number, texts, None).combine_chunks()
    return next((values for _, values in readings_of(texts)), np.full(len(texts), np.nan))
