"""What a cell looks like beside the others of its column, before anything is read as a number."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, zip_longest

import pyarrow as pa

from bedside.data.levels import level_text, tidy
from bedside.data.numerals import MISSING, is_numeral

ROWS = 50  # enough to show a table's shape
COLUMNS = 200

_GAP = re.compile(
    r"\?+|[-–—]{1,2}|n\.?[adk]\.?|unk(nown)?|missing|none|refused|not \w+|pending", re.IGNORECASE
)
_FIGURE = re.compile(r"[<>≤≥=~ ]*[-+−$€£]?[.,]?\d[-+\d .,:/%TZ]*")
_STARTS_AS_NUMBER = re.compile(r"[<>≤≥=~ ]*[-+−$€£]?[.,]?\d[^=^]*")


def rows_of(columns: Sequence[pa.ChunkedArray], part: slice) -> list[list[str]]:
    """Some of a table's rows as text."""
    texts = [
        ["" if cell is None else tidy(level_text(cell)) for cell in cells[part].to_pylist()]
        for cells in columns[:COLUMNS]
    ]
    return [list(row) for row in zip(*texts, strict=True)]


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[list[str]]:
    """The values in each of the first columns, without their gaps."""
    columns = islice(zip_longest([""] * width, *rows, fillvalue=""), min(width, COLUMNS))
    return [[cell for cell in map(str.strip, cells) if not is_gap(cell)] for cells in columns]


@lru_cache(1 << 14)
def is_gap(cell: str) -> bool:
    return cell in MISSING or _GAP.fullmatch(cell) is not None


@lru_cache(1 << 14)
def is_figure(cell: str) -> bool:
    """Whether it is a number, a limit such as <5, a date or a time."""
    return _FIGURE.fullmatch(cell) is not None or is_numeral(cell)


def holds_figures(column: Sequence[str]) -> bool:
    return sum(map(is_figure, column)) > 0.75 * len(column)


def is_word_among_figures(cell: str, column: Sequence[str]) -> bool:
    """As a name or a unit is, and as `<5`, `12 mg` and `unknown` are not."""
    is_word = not (is_gap(cell) or is_numeral(cell) or _STARTS_AS_NUMBER.fullmatch(cell))
    return is_word and cell not in column and holds_figures(column)


def belongs(cell: str, column: Sequence[str]) -> bool:
    """Whether it could be one more of these values: a level, a number, or a code such as P-017."""
    if cell in column or (is_numeral(cell) and holds_figures(column)):
        return True
    shape = _shape(cell)
    return shape != cell and any(_shape(other) == shape for other in column)


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "\0", cell)
