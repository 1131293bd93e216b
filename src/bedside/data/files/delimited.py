"""CSV and its kin: splitting the text into cells."""

import csv
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import reduce
from itertools import islice, zip_longest
from operator import and_
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bedside.core.errors import InputError
from bedside.core.threads import map_columns, map_threads
from bedside.data.files.dialect import find_separator, has_row_names, is_one_column_from_r, rows_in
from bedside.data.files.header import find_header, head_of
from bedside.data.files.layout import TextTable, assemble, empty_rows, too_many_cells
from bedside.data.files.stray_rows import is_marked_note
from bedside.data.files.text_file import TextFile
from bedside.data.levels import tidy
from bedside.data.numerals import EXACT_LIMIT, MISSING, plain_type


class _Irregular(Exception):
    """Arrow cannot be trusted with these lines, or a cell does not fit its column's type."""


def read_delimited(path: Path, encoding: str | None, as_text: Collection[str]) -> TextTable:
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
        columns = None if separator == " " else _split_regular(file, separator, head, header, as_text)
        if columns is None:
            columns = _split_irregular(file, separator, header, names)
    except csv.Error as error:
        raise InputError(
            f"'{path}' cannot be split into cells ({error}). Look for an unclosed quote."
        ) from None
    table = assemble(names, columns, first_row=header + 2)
    return table._replace(separator=separator, notes=notes + table.notes)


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
        # Arrow would keep a quote that follows a space, drop a leading BOM, and take codes for numbers.
        if _pads_quotes(block, separator) or block.startswith(BOM_UTF8):
            raise _Irregular
        if is_typed and _has_codes(block, separator):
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


def _has_codes(block: bytes, separator: str) -> bool:
    """Whether a cell starts with a zero that a number would not have, as 042 and 0x10 do."""
    return bool(pc.match_substring_regex(pa.scalar(block), f'(^|[{separator}\r\n])[ "]*-?0[0-9xX]').as_py())


def _pads_quotes(block: bytes, separator: str) -> bool:
    """Whether a cell starts with spaces and then a quote. The quick count spares most files the pattern."""
    pattern = f'(^|[{separator}\r\n]) +"'
    return _occurrences(b' "', block) > 0 and pc.match_substring_regex(pa.scalar(block), pattern).as_py()


def _quote_spans_lines(block: bytes, table: pa.Table) -> bool:
    """Rows are then fewer than lines, unless the quote opens in the block's very last cell."""
    lines = _occurrences(b"\n", block) + (not block.endswith(b"\n"))
    return len(table) != lines or "\n" in str(table.column(-1)[-1].as_py())


def _only_notes(rows: list[list[str]]) -> bool:
    return all(is_marked_note(row) for row in rows if any(cell.strip() for cell in row))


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
        if length != usual and not (length < usual and _only_notes(rows[place:])):
            raise InputError(
                f"Row {header + 2 + place} has the wrong number of cells ({length}, not {usual}): "
                f"'{separator.join(rows[place])[:60]}'. Give it one cell for each column, with quotes around "
                f"any value that holds the separator, or remove the row if it is not a patient."
            )
    rows = [row[:width] + [""] * (width - len(row)) for row in rows]
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.chunked_array([cells], pa.large_string()) for cells in columns]
