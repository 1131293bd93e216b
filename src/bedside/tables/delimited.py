"""CSV and its kin: finding the separator, and splitting the text into cells."""

import csv
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice, zip_longest
from operator import and_
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError
from ..threads import map_columns, map_threads
from .layout import TextTable, assemble, empty_rows, find_header, head_of, too_many_cells
from .levels import tidy
from .numerals import EXACT_LIMIT, MISSING, is_numeral, plain_type
from .text_file import TextFile

# A comma comes last, so that it loses a tie: it also turns up in numbers and in prose.
_SEPARATORS = "\t;|,"


class _Irregular(Exception):
    """Arrow cannot be trusted with these lines, or a cell does not fit its column's type."""


def read_delimited(path: Path, encoding: str | None, as_text: Collection[str]) -> TextTable:
    file = TextFile(path, encoding)
    try:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(_head(file, candidate)))
        head = head_of(_rows(file, separator))
        header = find_header(head)
        names = head[header]
        columns = _split_regular(file, separator, head, header, as_text)
        if columns is None:
            columns = _split_irregular(file, separator, header, names)
    except csv.Error as error:
        raise InputError(
            f"'{path}' cannot be split into cells ({error}). Look for an unclosed quote."
        ) from None
    return assemble(names, columns, first_row=header + 2)._replace(separator=separator)


def _rows(file: TextFile, separator: str) -> Iterator[list[str]]:
    return csv.reader(file.lines(), delimiter=separator, skipinitialspace=True)


def _head(file: TextFile, separator: str) -> list[list[str]]:
    try:
        return head_of(_rows(file, separator))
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
    file: TextFile, separator: str, head: list[list[str]], header: int, as_text: Collection[str]
) -> list[pa.ChunkedArray] | None:
    """Split at Arrow's speed if every line is one row of the header's width; otherwise None."""
    if any("\n" in cell or "\r" in cell for row in head[: header + 1] for cell in row):
        return None
    start = sum(len(line.encode()) for line in islice(file.lines(), header + 1))
    with suppress(_Irregular):
        columns = _parse(file, start, separator, _likely_types(head[header:], as_text))
        if not _spelling_matters(columns):
            return columns
    with suppress(_Irregular):
        return _parse(file, start, separator, [pa.string()] * len(head[header]))
    return None


def _occurrences(mark: bytes, block: bytes) -> int:
    """Several times as fast as `block.count`, which matters for a file of gigabytes."""
    if len(block) < len(mark) or any(byte not in block for byte in mark):
        return 0
    codes, places = np.frombuffer(block, np.uint8), len(block) - len(mark) + 1
    return int(np.count_nonzero(reduce(and_, (codes[k : k + places] == byte for k, byte in enumerate(mark)))))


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


def _parse(file: TextFile, start: int, separator: str, types: list[pa.DataType]) -> list[pa.ChunkedArray]:
    """One thread sees each block through: Arrow's own would pass it between processors, which is slower."""
    spans = list(file.spans(start, _block_size(len(types))))
    if not spans:
        raise _Irregular
    names = [str(place) for place in range(len(types))]
    whole = pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 29, use_threads=False)
    lines = pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    cells = pyarrow.csv.ConvertOptions(
        column_types=dict(zip(names, types, strict=True)), null_values=sorted(MISSING), check_utf8=False
    )
    is_typed = set(types) != {pa.string()}

    def parse(span: range) -> pa.Table:
        block = file.block(span)
        # Arrow would keep a quote that follows a space, drop a leading BOM, and take 0x10 for 16.
        if _pads_quotes(block, separator) or block.startswith(BOM_UTF8):
            raise _Irregular
        if is_typed and _occurrences(b"0x", block) + _occurrences(b"0X", block):
            raise _Irregular
        try:
            table = pyarrow.csv.read_csv(pa.BufferReader(block), whole, lines, cells)
        except pa.ArrowInvalid:
            raise _Irregular from None
        if b'"' in block and _quote_spans_lines(block, table):
            raise _Irregular
        return table

    return list(pa.concat_tables(map_threads(parse, spans)).columns)


def _block_size(columns: int) -> int:
    """The bytes of a few thousand rows. They stay in the processor's cache, which halves the time."""
    return min(max(columns, 64) << 15, 1 << 28)


def _pads_quotes(block: bytes, separator: str) -> bool:
    """Whether a cell starts with spaces and then a quote. The quick count spares most files the pattern."""
    pattern = f'(^|[{separator}\r\n]) +"'
    return _occurrences(b' "', block) > 0 and pc.match_substring_regex(pa.scalar(block), pattern).as_py()


def _quote_spans_lines(block: bytes, table: pa.Table) -> bool:
    """Rows are then fewer than lines, unless the quote opens in the block's very last cell."""
    lines = _occurrences(b"\n", block) + (not block.endswith(b"\n"))
    return len(table) != lines or "\n" in str(table.column(-1)[-1].as_py())


def _split_irregular(file: TextFile, separator: str, header: int, names: list[str]) -> list[pa.ChunkedArray]:
    """Split row by row, allowing for spare separators and cells of several lines."""
    width = len(names)
    named = max(place for place, name in enumerate(names) if name.strip()) + 1
    rows = []
    for number, row in enumerate(islice(_rows(file, separator), header + 1, None), start=header + 2):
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
