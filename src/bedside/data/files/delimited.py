"""CSV and its kin: splitting the text into cells."""

import csv
from codecs import BOM_UTF8
from collections import Counter
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bedside.core.errors import InputError
from bedside.data.files.dialect import TextFile, find_separator, has_row_names, is_one_column_from_r, rows_in
from bedside.data.files.header import find_header, head_of
from bedside.data.files.layout import TextTable, assemble, too_many_cells
from bedside.data.files.stray_rows import is_marked_note

_BLOCK_BYTES = 1 << 20  # which stay in the processor's cache
_COLUMN_BYTES = 4000  # a wide table's blocks are larger, since each column of each has its overhead


def read_delimited(path: Path, encoding: str | None) -> TextTable:
    file = TextFile(path, encoding)
    notes: tuple[str, ...] = ()
    try:
        is_single = is_one_column_from_r(file)
        separator = " " if is_single else find_separator(file)
        head = head_of(rows_in(file, separator))
        header = 0 if is_single else find_header(head)
        if has_row_names(file, separator, head, header):
            head[header].insert(0, "")
            notes = ("The header is one name short, as R writes it, so the first column holds row names.",)
        names = head[header]
        # Arrow would take each space of a run for a separator.
        columns = None if separator == " " else _split_regular(file, separator, head[: header + 1])
        if columns is None:
            columns = _split_irregular(file, separator, header, names)
    except csv.Error as error:
        raise InputError(
            f"'{path}' cannot be split into cells ({error}). Look for an unclosed quote."
        ) from None
    table = assemble(names, columns, first_row=header + 2)
    return table._replace(separator=separator, notes=notes + table.notes)


def _split_regular(file: TextFile, separator: str, head: list[list[str]]) -> list[pa.ChunkedArray] | None:
    """Split at Arrow's speed if every later line is one row of the header's width; otherwise None."""
    if any("\n" in cell or "\r" in cell for row in head for cell in row):
        return None
    start = sum(len(line.encode()) for line in islice(file.lines(), len(head)))
    has_quotes = file.data.find(b'"', start) >= 0
    # Arrow would drop a leading BOM, and keep a quote that follows a space.
    if file.data.startswith(BOM_UTF8, start) or (has_quotes and _pads_quotes(file.data[start:], separator)):
        return None
    types = {str(place): pa.string() for place in range(len(head[-1]))}
    block = min(max(_BLOCK_BYTES, _COLUMN_BYTES * len(types)), 1 << 30)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(file.data)[start:]),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=block),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return None if has_quotes and _quote_spans_lines(file.data[start:], table) else list(table.columns)


def _pads_quotes(body: bytes, separator: str) -> bool:
    """Whether a cell starts with spaces and then a quote."""
    pattern = f'(^|[{separator}\r\n]) +"'
    return b' "' in body and pc.match_substring_regex(pa.scalar(body, pa.large_binary()), pattern).as_py()


def _quote_spans_lines(body: bytes, table: pa.Table) -> bool:
    """Rows are then fewer than lines, unless the quote opens in the very last cell."""
    lines = body.count(b"\n") + (not body.endswith(b"\n"))
    return len(table) != lines or "\n" in table.column(-1)[-1].as_py()


def _split_irregular(file: TextFile, separator: str, header: int, names: list[str]) -> list[pa.ChunkedArray]:
    """Split row by row, allowing for spare separators and cells of several lines."""
    width = len(names)
    named = max(place for place, name in enumerate(names) if name.strip()) + 1
    rows = []
    for number, row in enumerate(islice(rows_in(file, separator), header + 1, None), start=header + 2):
        for cell in row:
            if "\n" in cell and any(
                line.count(separator) >= max(named - 1, 1) for line in cell.splitlines()[1:]
            ):
                raise InputError(
                    f"Row {number} opens a quote that takes in later rows: '{cell.splitlines()[0][:60]}'. "
                    "Close the quote, or remove it."
                )
        if surplus := [cell for cell in row[width:] if cell.strip()]:
            raise too_many_cells(number, surplus[0])
        rows.append(row[:-1] if separator == " " and row[-1:] == [""] and len(row) > width else row)
    # Spare separators are harmless only if every row has them. In one row, a cell may have been split.
    lengths = {place: len(row) for place, row in enumerate(rows) if any(cell.strip() for cell in row)}
    usual = max(Counter(lengths.values()).most_common(1)[0][0] if lengths else 0, named)
    for place, length in lengths.items():
        rest = (rows[later] for later in lengths if later >= place)
        if length > usual or (length < usual and not all(map(is_marked_note, rest))):
            raise InputError(
                f"Row {header + 2 + place} has the wrong number of cells ({length}, not {usual}): "
                f"'{separator.join(rows[place])[:60]}'. Give it one cell for each column, with quotes around "
                f"any value that holds the separator, or remove the row if it is not a patient."
            )
    rows = [row[:width] + [""] * (width - len(row)) for row in rows]
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.chunked_array([cells], pa.large_string()) for cells in columns]
