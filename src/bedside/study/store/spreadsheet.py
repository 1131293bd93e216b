"""Tables as CSV that is safe to open in a spreadsheet."""

import re

import pandas as pd

# Spreadsheets run a cell that starts like a formula, unless an apostrophe marks it as text.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?")


def to_csv(table: pd.DataFrame) -> str:
    """The table at full precision."""
    safe = table.apply(lambda column: column if column.dtype.kind in "fiub" else column.map(_as_text))
    return str(safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n"))


def csv_file(table: pd.DataFrame) -> bytes:
    """Excel reads a file as UTF-8 only if it starts with a byte-order mark. Plain ASCII needs none."""
    text = to_csv(table)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _as_text(cell: object) -> object:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
