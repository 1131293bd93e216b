"""Which of a file's first rows names the columns."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile

from bedside.core.errors import InputError
from bedside.data.files.glance import (
    COLUMNS,
    ROWS,
    belongs,
    columns_of,
    is_figure,
    is_gap,
    is_word_among_figures,
)
from bedside.data.numerals import MISSING, is_numeral

Rows = Sequence[Sequence[str]]

_MOST_COMMENTS = 2000


def head_of(rows: Iterable[list[str]]) -> list[list[str]]:
    """Enough of the first rows to show the table's shape."""
    head: list[list[str]] = []
    filled = 0
    for row in rows:
        head.append(row)
        filled += any(row) and not (is_comment(row) and len(head) < _MOST_COMMENTS)
        if filled == ROWS:
            break
    return head


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith("#") and row[0] not in MISSING


def find_header(rows: Rows) -> int:
    """The place of the header among the first rows, below any title, notes or comments."""
    filled = {
        place: cells for place, row in enumerate(rows) if (cells := [c.strip() for c in row if c.strip()])
    }
    if not filled:
        raise InputError("The table is empty.")
    comments = list(takewhile(lambda place: is_comment(rows[place]), filled))
    plain = {place: cells for place, cells in filled.items() if place not in comments}
    header = _below_titles(plain or filled)
    if plain and comments and not _is_surely_names(rows, header):
        # The names may themselves follow a #.
        fitting = [place for place in comments if len(rows[place]) == len(rows[header])]
        names = [place for place in fitting if not _is_patient(rows, place)]
        header = max(names, key=lambda place: (len(filled[place]), place), default=header)
    if _is_patient(rows, header):
        raise InputError(
            f"The table has no header: row {header + 1} ('{', '.join(filled[header])[:60]}') looks like a "
            "patient. Add a first row that names the columns."
        )
    return header


def _below_titles(filled: dict[int, list[str]]) -> int:
    lengths = sorted(map(len, filled.values()))
    width = lengths[len(lengths) * 3 // 4]
    header, *later = [place for place, cells in filled.items() if len(cells) > width / 2]
    # A title can be wide too. It gives way to a fuller row of names, or to one set off by an empty row,
    # if numbers follow: in a table of text alone, any row might pass for names.
    has_numbers = any(is_numeral(cell) for place in later for cell in filled[place])
    for place in later if has_numbers else []:
        if any(is_numeral(cell) or cell in MISSING for cell in filled[place]):
            break
        is_set_off = place - 1 not in filled and place + 1 in filled
        if len(filled[place]) > len(filled[header]) or is_set_off:
            header = place
        if len(filled[header]) >= lengths[-1] - 1 and header + 1 in filled:
            break
    return header


def _over_columns(rows: Rows, place: int) -> list[tuple[str, list[str]]]:
    """Each filled cell of a row, with the values under it. A header that comes again is not among them."""
    row = rows[place]
    below = [other for other in rows[place + 1 :] if other != row or any(map(is_numeral, row[:COLUMNS]))]
    # A header above row names is one cell short.
    is_short = sum(len(other) == len(row) + 1 and other[-1] != "" for other in below) > len(below) / 2
    columns = columns_of([other[is_short:] for other in below], len(row))
    return [(cell.strip(), column) for cell, column in zip(row, columns, strict=False) if cell.strip()]


def _is_surely_names(rows: Rows, place: int) -> bool:
    pairs = _over_columns(rows, place)
    is_unlike = not any(is_numeral(cell) or belongs(cell, column) for cell, column in pairs)
    words = sum(is_word_among_figures(*pair) for pair in pairs)
    return is_unlike or words > sum(belongs(*pair) for pair in pairs)


def _is_patient(rows: Rows, place: int) -> bool:
    pairs = [(cell, column) for cell, column in _over_columns(rows, place) if not is_gap(cell)]
    if not pairs or any(is_word_among_figures(*pair) for pair in pairs):
        return False
    if all(is_figure(cell) for cell, _ in pairs):
        return True
    if _is_series([cell for cell, _ in pairs if is_numeral(cell)]):
        return any(cell in column for cell, column in pairs if not is_numeral(cell))
    return sum(belongs(*pair) for pair in pairs) > len(pairs) / 2


def _is_series(numerals: list[str]) -> bool:
    """Years, visits, items and genes are columns that go by a number."""
    if len(numerals) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in numerals):
        return False
    values = list(map(float, numerals))
    steps = [later - earlier for earlier, later in pairwise(values)]
    if min(steps) > 0:
        return len(steps) > 2 or steps == [steps[0]] * 2 or 1900 <= values[0] < values[-1] <= 2100
    return len(set(values)) == len(values) >= 20 and all(map(str.isdigit, numerals))
