"""CSV and its kin: finding the separator, and splitting the text into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from ..errors import InputError
from ..threads import map_columns
from .layout import TextTable, assemble, empty_rows, find_header, head_of, too_many_cells
from .levels import tidy
from .numerals import EXACT_LIMIT, MISSING, is_numeral, plain_type

# A comma comes last, so that it loses a tie: it also turns up in numbers and in prose.
_SEPARATORS = "\t;|,"
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n)?")


def read_delimited(path: Path, encoding: str | None, as_text: Collection[str]) -> TextTable:
    data = _as_utf8(path, encoding)
    try:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(_head(data, candidate)))
        head = head_of(_rows(data, separator))
        header = find_header(head)
        names = head[header]
        columns = _split_regular(data, separator, head, header, as_text)
        if columns is None:
            columns = _split_irregular(data, separator, header, names)
    except csv.Error as error:
        raise InputError(
            f"'{path}' cannot be split into cells ({error}). Look for an unclosed quote."
        ) from None
    return assemble(names, columns, first_row=header + 2)._replace(separator=separator)


def _as_utf8(path: Path, encoding: str | None) -> bytes:
    data = path.read_bytes()
    remedy = 'Save it from Excel as "CSV UTF-8", or name its encoding, such as --encoding cp1252 or utf-16.'
    try:
        if encoding is not None or not data.isascii():
            data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"Unknown --encoding '{encoding}'. Common ones are cp1252 and utf-16.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"'{path}' is not {encoding or 'UTF-8'} text (see line {line}). {remedy}") from None
    if b"\0" in data:
        raise InputError(f"'{path}' holds null characters, so it is damaged or not UTF-8 text. {remedy}")
    return data


def _rows(data: bytes, separator: str) -> Iterator[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    return csv.reader(text, delimiter=separator, skipinitialspace=True)


def _head(data: bytes, separator: str) -> list[list[str]]:
    try:
        return head_of(_rows(data, separator))
    except csv.Error:
        return []  # under the wrong separator, a wide row is one endless cell


def _fit(rows: list[list[str]]) -> tuple[bool, int, int]:
    """How well a separator splits: whether names head the rows, how many numbers it frees, and failing
    numbers how many rows share one width."""
    numerals = [sum(is_numeral(cell.strip()) for cell in row[:200]) for row in rows]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return False, sum(numerals), 0
    [(width, regular)] = widths.most_common(1)
    names = [count == 0 for row, count in zip(rows, numerals, strict=True) if len(row) > max(width / 2, 1)]
    return any(names), sum(numerals), 1 if any(numerals) else regular


def _split_regular(
    data: bytes, separator: str, head: list[list[str]], header: int, as_text: Collection[str]
) -> list[pa.ChunkedArray] | None:
    """Split at Arrow's speed if every line is one row of the header's width; otherwise None."""
    if any("\n" in cell or "\r" in cell for row in head[: header + 1] for cell in row):
        return None
    start = max(line.end() for line in islice(_LINE.finditer(data), header + 1))
    has_quotes = data.find(b'"', start) >= 0
    if has_quotes and data.find(f'{separator} "'.encode(), start) >= 0:
        return None
    body = pa.py_buffer(data)[start:]
    columns = None
    # Arrow would take 0x10 for 16. The letter alone is far quicker to look for.
    if not any(data.find(x, start) >= 0 and data.find(b"0" + x, start) >= 0 for x in (b"x", b"X")):
        columns = _parse(body, separator, _likely_types(head[header:], as_text))
    if columns is None or _spelling_matters(columns):
        columns = _parse(body, separator, [pa.string()] * len(head[header]))
    if columns and has_quotes and len(columns[0]) != data.count(b"\n", start) + (not data.endswith(b"\n")):
        return None
    return columns


def _likely_types(rows: list[list[str]], as_text: Collection[str]) -> list[pa.DataType]:
    """Reading plain numbers while splitting takes half as long as reading them from text afterwards."""
    return [
        plain_type(cells) if tidy(name) and tidy(name) not in as_text else pa.string()
        for name, *cells in islice(zip_longest(*rows, fillvalue=""), len(rows[0]))
    ]


def _spelling_matters(columns: list[pa.ChunkedArray]) -> bool:
    """A row of NA is a patient though it now looks empty, and a long code has lost its last digits."""
    floats = [cells for cells in columns if pa.types.is_floating(cells.type)]
    is_huge = map_columns(lambda cells: (cells.to_numpy() >= EXACT_LIMIT).any(), floats, rows=len(columns[0]))
    return any(is_huge) or bool(empty_rows(columns).any())


def _parse(body: pa.Buffer, separator: str, types: list[pa.DataType]) -> list[pa.ChunkedArray] | None:
    """None if a row has another width, or a cell does not fit its type."""
    names = [str(place) for place in range(len(types))]
    # Blocks of a few thousand rows stay in the processor's cache, which halves the time.
    blocks = pyarrow.csv.ReadOptions(column_names=names, block_size=min(max(len(types), 64) << 14, 1 << 28))
    lines = pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    cells = pyarrow.csv.ConvertOptions(
        column_types=dict(zip(names, types, strict=True)), null_values=sorted(MISSING), check_utf8=False
    )
    try:
        return list(pyarrow.csv.read_csv(pa.BufferReader(body), blocks, lines, cells).columns)
    except pa.ArrowInvalid:
        return None


def _split_irregular(data: bytes, separator: str, header: int, names: list[str]) -> list[pa.ChunkedArray]:
    """Split row by row, allowing for spare separators and cells of several lines."""
    width = len(names)
    named = max(place for place, name in enumerate(names) if name.strip()) + 1
    rows = []
    for number, row in enumerate(islice(_rows(data, separator), header + 1, None), start=header + 2):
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
        rows.append(row)
    # Spare separators are harmless only if every row has them. In one row, a cell may have been split.
    lengths = {place: len(row) for place, row in enumerate(rows) if any(cell.strip() for cell in row)}
    usual = max(Counter(lengths.values()).most_common(1)[0][0] if lengths else 0, named)
    for place, length in lengths.items():
        if length != usual:
            raise InputError(
                f"Row {header + 2 + place} has the wrong number of cells ({length}, not {usual}): "
                f"'{separator.join(rows[place])[:60]}'. Give it one cell for each column, with quotes around "
                f"any value that holds the separator, or remove the row if it is not a patient."
            )
    rows = [row[:width] + [""] * (width - len(row)) for row in rows]
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.chunked_array([cells], pa.large_string()) for cells in columns]
