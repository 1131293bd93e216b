"""Rows of words that would pass for patients: units, a second header, a header that comes again, notes."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Bools
from ..errors import InputError
from .glance import COLUMNS, ROWS, belongs, columns_of, holds_figures, is_gap, is_word_among_figures, rows_of
from .levels import tidy
from .numerals import MISSING, is_numeral

_NOTE = re.compile(
    r"(data )?(sources?|notes?|n\.?b\.?|abbreviations?|legend|key)\s*:.*|[*†‡§©].*[^\W\d]{2}.*|#+ .*"
    r"|\(\d+ rows?( affected)?\)|\d+ rows? selected\.?",
    re.IGNORECASE,
)


def repeated_headers(names: Sequence[str], columns: Sequence[pa.ChunkedArray], first_row: int) -> Bools:
    """The rows where files were joined end to end. They are refused if the columns change places there."""
    nowhere = np.zeros(len(columns[0]), dtype=bool)
    pairs = zip(map(tidy, names[:COLUMNS]), columns, strict=False)
    named = {name.lower().strip("# "): cells for name, cells in pairs if name and not is_numeral(name)}
    if len(named) < 2 or any(pa.types.is_primitive(cells.type) for cells in named.values()):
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
    words = [cell for cell, column in pairs if is_word_among_figures(cell, column)]
    if len(below) > 1 and words and len(set(words)) > 2 * sum(belongs(*pair) for pair in pairs):
        raise InputError(
            f"Row {number} looks like units or a second header, and not a patient: it has '{words[0][:60]}' "
            "where the rows below have numbers. Keep one row of names, and remove the other."
        )


def footnotes(columns: Sequence[pa.ChunkedArray]) -> list[str]:
    """The text of each of the last rows that is a note under the table."""
    rows = rows_of(columns, slice(-2 * ROWS, None))
    body = [row for row in rows if sum(map(bool, row)) > 1 and not is_marked_note(row)]
    if not body:
        return []
    width = len(body[0])
    start = min(next(place for place, cell in enumerate(row) if cell) for row in body)
    above = columns_of(body, width)[start]
    notes: list[str] = []
    for row in reversed(rows):
        text = " ".join(filter(None, row))
        is_alone = sum(map(bool, row)) == 1 and not any(row[start + 1 :])
        if not (
            _is_prose(text, above) if is_alone else is_marked_note(row) and not belongs(row[start], above)
        ):
            break
        notes.insert(0, text)
    return notes


def is_marked_note(row: Sequence[str]) -> bool:
    """Whether it has little but the likes of "Source: audit" or "* estimated"."""
    cells = [cell.strip() for cell in row if cell.strip()]
    is_sparse = len(cells) == 1 or (len(cells) == 2 < len(row) and not is_numeral(cells[1]))
    return is_sparse and bool(row[0].strip() or len(cells) == 1) and _NOTE.fullmatch(cells[0]) is not None


def _is_prose(text: str, column: Sequence[str]) -> bool:
    """A name or a code with nothing beside it is still a patient."""
    if is_gap(text) or belongs(text, column):
        return False
    longest = 0 if holds_figures(column) else max((len(cell.split()) for cell in column), default=0)
    is_long = len(text.split()) > max(2 * longest, 1) and re.search(r"[^\W\d]{3}", text)
    return bool(is_long) or is_marked_note([text])
