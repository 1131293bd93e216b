"""Tables as CSV that is safe to open in a spreadsheet."""

import re
from codecs import BOM_UTF8

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bedside.core.threads import in_threads

# Spreadsheets run a cell that starts like a formula, unless an apostrophe marks it as text.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_BATCH = 50_000  # rows


def to_csv(table: pd.DataFrame) -> bytes:
    """The table at full precision, in UTF-8. Arrow spells numbers several times faster than pandas does."""
    head = ",".join(map(_as_cell, map(str, table.columns)))
    batches = [table.iloc[start : start + _BATCH] for start in range(0, len(table), _BATCH)]
    return b"\n".join([head.encode(), *in_threads(_lines, batches), b""])


def csv_file(table: pd.DataFrame) -> bytes:
    """Excel reads a file as UTF-8 only if it starts with a byte-order mark. Plain ASCII needs none."""
    text = to_csv(table)
    return text if text.isascii() else BOM_UTF8 + text


def _lines(table: pd.DataFrame) -> pa.Buffer:
    cells = [_cells(column) for _, column in table.items()]
    blank = "" if len(cells) > 1 else '""'  # a reader would skip an empty line
    rows = pc.binary_join_element_wise(*cells, ",", null_handling="replace", null_replacement=blank)
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0].as_buffer()


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype == "float64":
        numbers = pa.array(values := column.to_numpy(), from_pandas=True).cast(pa.string())
        is_whole = (values == values.round()).any()  # 1.0 must not be read back as an integer
        return pc.replace_substring_regex(numbers, r"^-?\d+$", r"\0.0") if is_whole else numbers
    places, texts = pd.factorize(column.astype("str").mask(column.isna()))
    cells = pa.array([_as_cell(text) or None for text in texts.tolist()], pa.string())
    return cells.take(pa.array(places, mask=places < 0))


def _as_cell(text: str) -> str:
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
