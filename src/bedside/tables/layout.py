"""Finding the table in a grid of cells: its header row, its columns and its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Bools
from ..errors import InputError
from .levels import tidy
from .numerals import MISSING, is_numeral
from .origin import Shared, file_rows

_HEAD_ROWS = 50
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average)\b.{0,12}", re.IGNORECASE)


class TextTable(NamedTuple):
    """A file's cells as they were typed, or as numbers in a plain column. An empty cell may be null."""

    columns: dict[str, pa.ChunkedArray]
    rows: Shared
    separator: str | None = None
    notes: tuple[str, ...] = ()  # what a reader of the results should know about the file


def is_text(cells: pa.ChunkedArray) -> bool:
    return not pa.types.is_primitive(cells.type)


def head_of(rows: Iterable[list[str]]) -> list[list[str]]:
    """Enough of the first rows to show the table's shape."""
    head, filled = [], 0
    for row in rows:
        head.append(row)
        filled += any(row)
        if filled == _HEAD_ROWS:
            break
    return head


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The place of the header among the first rows, below any title or notes."""
    filled = {
        place: cells for place, row in enumerate(rows) if (cells := [c.strip() for c in row if c.strip()])
    }
    if not filled:
        raise InputError("The table is empty.")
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
    if all(map(is_numeral, filled[header])):
        raise InputError(
            f"The table has no header: row {header + 1} starts with '{filled[header][0]}'. "
            "Add a first row that names the columns."
        )
    return header


def assemble(names: Sequence[str], columns: Sequence[pa.ChunkedArray], first_row: int) -> TextTable:
    """The cells under a header as a table of text, without the rows and unnamed columns that are empty."""
    is_empty = empty_rows(columns)
    last_named = max(place for place, name in enumerate(names) if name.strip())
    kept = {}
    for place, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if not name.strip():
            if (blanks := _blanks(cells)).all():
                continue
            if place > last_named:
                row = int(np.argmin(blanks))
                raise too_many_cells(first_row + row, cells[row].as_py())
        kept[place] = cells
    if is_empty.all():
        raise InputError("The table has a header, but no rows of data.")
    last = int(np.flatnonzero(~is_empty)[-1])
    _refuse_summary_row(next(iter(kept.values()))[: last + 1], first_row)
    skipped = np.flatnonzero(is_empty[:last])
    filled = [cells.filter(~is_empty) if len(skipped) else cells[: last + 1] for cells in kept.values()]
    named = dict(zip(column_names([names[place] for place in kept]), filled, strict=True))
    return TextTable(named, file_rows(first_row, (first_row + skipped).tolist()))


def empty_rows(columns: Sequence[pa.ChunkedArray]) -> Bools:
    is_empty = _blanks(columns[0])
    for cells in columns[1:]:
        if not is_empty.any():
            break
        is_empty[is_empty] = _blanks(cells.filter(is_empty))
    return is_empty


def column_names(given: Sequence[object]) -> list[str]:
    """Tidy names, with `column_3` for a third column that has none. Two of one name are refused."""
    names = [tidy(str(name)) or f"column_{place + 1}" for place, name in enumerate(given)]
    for name, count in Counter(names).items():
        if count > 1:
            first, second, *_ = (place + 1 for place, other in enumerate(names) if other == name)
            raise InputError(
                f"Two columns are named '{name}' (columns {first} and {second}). Rename or remove one."
            )
    return names


def too_many_cells(row: int, surplus: str) -> InputError:
    return InputError(
        f"Row {row} has more cells than the header has names: '{surplus.strip()[:60]}' is left over. "
        "Put quotes around any value that holds the separator, or give the last column a name."
    )


def _blanks(cells: pa.ChunkedArray) -> Bools:
    if not is_text(cells):
        return np.array(cells.is_null(), dtype=bool)
    return np.array(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True), dtype=bool)


def _refuse_summary_row(first_column: pa.ChunkedArray, first_row: int) -> None:
    """A last row of totals would pass for one more patient."""
    label = str(first_column[-1].as_py()).strip()
    if len(first_column) < 3 or not _SUMMARY.fullmatch(label):
        return
    if not pc.any(pc.match_substring(first_column[:-1], label, ignore_case=True)).as_py():
        raise InputError(
            f"Row {first_row + len(first_column) - 1} starts with '{label}', "
            "so it looks like a summary and not a patient. Remove it."
        )
