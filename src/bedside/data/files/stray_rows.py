"""Rows of words that would pass for patients: units, a second header, a header that comes again, notes."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bedside.core.arrays import Bools, Ints
from bedside.core.errors import InputError
from bedside.data.files.glance import (
    COLUMNS,
    ROWS,
    belongs,
    columns_of,
    holds_figures,
    is_gap,
    is_word_among_figures,
    rows_of,
)
from bedside.data.levels import tidy
from bedside.data.numerals import MISSING, is_numeral

_NOTE = re.compile(
    r"(data )?(sources?|notes?|n\.?b\.?|abbreviations?|legend|key)\s*:.*|[*†‡§©].*[^\W\d]{2}.*"
    r"|#+ ?[^\W\d]{2}.*|\(\d+ rows?( affected)?\)|\d+ rows? selected\.?"
    r"|n ?= ?\d+|(exported|generated|printed)\b.*",
    re.IGNORECASE,
)


def repeated_headers(names: Sequence[str], columns: Sequence[pa.ChunkedArray], first_row: int) -> Bools:
    """The rows where files were joined end to end. They are refused if the columns change places there."""
    nowhere = np.zeros(len(columns[0]), dtype=bool)
    pairs = zip(map(tidy, names[:COLUMNS]), columns, strict=False)
    named = {name.lower().strip("# "): cells for name, cells in pairs if name and not is_numeral(name)}
    if len(named) < 2:
        return nowhere
    is_repeat, is_moved, has_values = ~nowhere, nowhere, False
    for place, cells in enumerate(named.values()):
        texts = pc.utf8_lower(pc.utf8_trim(cells, ' \t"#\u00a0\ufeff'))
        found = pc.index_in(texts, pa.array(list(named))).fill_null(-1).to_numpy()
        is_repeat, is_moved = is_repeat & (found >= 0), is_moved | (found != place)
        if not is_repeat.any():
            return nowhere
        has_values |= len(set(texts.filter(found < 0).unique().to_pylist()) - MISSING) > 1
    # A tick is sometimes spelt as its column's name, and a patient may have every tick.
    if not has_values:
        return nowhere
    if len(moved := np.flatnonzero(is_repeat & is_moved)):
        raise InputError(
            f"Row {first_row + moved[0]} is the header again, with the columns in another order. "
            "Join the files by the names of their columns."
        )
    return is_repeat


def refuse_second_header(columns: Sequence[pa.ChunkedArray], number: int) -> None:
    """The first row, which has this number, may hold units, labels or the true names."""
    first, *below = rows_of(columns, slice(ROWS))
    pairs = list(zip(first, columns_of(below, len(first)), strict=True))
    alike = sum(belongs(*pair) for pair in pairs)
    words = {cell: None for cell, column in pairs if is_word_among_figures(cell, column)}
    strangers = [cell for cell, column in pairs if not is_gap(cell) and _has_few_levels(column)]
    if len(words) > 2 * alike:
        odd = next(iter(words))
    elif len(strangers) > 1 and not alike and not any(map(is_numeral, first)):
        odd = strangers[0]
    else:
        odd = "-" if set(first) - {""} == {"-"} else ""
    if odd and len(below) > 1:
        raise InputError(
            f"Row {number} looks like units or a second header, and not a patient: its '{odd[:60]}' is "
            "unlike the cells below. Keep one row of names, and remove the other."
        )


def _has_few_levels(column: Sequence[str]) -> bool:
    return len(column) >= 20 and not holds_figures(column) and min(Counter(column).values()) > 2


def footnotes(columns: Sequence[pa.ChunkedArray], numbers: Ints) -> list[str]:
    """The text of each of the last rows that is a note under the table, given each row's number."""
    rows = rows_of(columns, slice(-2 * ROWS, None))
    body = [row for row in rows if sum(map(bool, row)) > 1 and not is_marked_note(row)]
    if not body:
        return []
    width = len(body[0])
    start = min(next(place for place, cell in enumerate(row) if cell) for row in body)
    above = columns_of(body, width)[start]
    notes: list[str] = []
    gaps = np.flatnonzero(np.diff(numbers[-len(rows) :]) > 1)
    set_off = gaps[0] + 1 if 0 < len(gaps) <= 3 else len(rows)  # more gaps are only the file's spacing
    for place, row in reversed(list(enumerate(rows))):
        text = " ".join(filter(None, row))
        if sum(map(bool, row)) == 1 and not any(row[start + 1 :]):
            is_note = _is_prose(text, above, is_set_off=place >= set_off)
        else:
            is_note = is_marked_note(row) and not belongs(row[start], above)
        if not is_note:
            break
        notes.insert(0, text)
    return notes


def is_marked_note(row: Sequence[str]) -> bool:
    """Whether it has little but the likes of "Source: audit" or "* estimated"."""
    cells = [cell.strip() for cell in row if cell.strip()]
    is_sparse = len(cells) == 1 or (len(cells) == 2 < len(row) and not is_numeral(cells[1]))
    return is_sparse and bool(row[0].strip() or len(cells) == 1) and _NOTE.fullmatch(cells[0]) is not None


def _is_prose(text: str, column: Sequence[str], is_set_off: bool) -> bool:
    """A name or a code with nothing beside it is still a patient."""
    if is_gap(text) or belongs(text, column):
        return False
    longest = 0 if holds_figures(column) else max((len(cell.split()) for cell in column), default=0)
    stands_out = is_set_off or len(text.split()) > max(2 * longest, 1)
    return bool(stands_out and re.search(r"[^\W\d]{2}", text)) or is_marked_note([text])
