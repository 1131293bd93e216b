"""How a text file is written: its encoding, its separator, and whether R's row names start its rows."""

import bz2
import csv
import gzip
import io
import lzma
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from pathlib import Path

from bedside.core import memory
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.data.files.header import head_of, is_comment
from bedside.data.numerals import is_numeral

# A comma comes last, so that it loses a tie: it also turns up in numbers and in prose.
_SEPARATORS = "\t;|,"
_NAMES_PATIENTS = re.compile(r"(.*[\W_])?(id|mrn|patient|subject)([\W_]?(id|no))?", re.IGNORECASE)
_MEMORY = 6  # bytes while it is read, for each of a file's
UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}


class TextFile:
    """A text file's contents as UTF-8."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        memory.require(_MEMORY * path.stat().st_size, f"Reading '{path}'", "Leave out rows or columns")
        data = UNPACKERS.get(path.suffix.lower(), bytes)(path.read_bytes())
        named = option("encoding", "cp1252")
        remedy = f'Save it from Excel as "CSV UTF-8", or name its encoding, such as {named} or utf-16.'
        try:
            if encoding or not data.isascii():
                data = data.decode(encoding or "utf-8").encode()
        except LookupError:
            raise InputError(f"Unknown encoding '{encoding}'. Common ones are cp1252 and utf-16.") from None
        except UnicodeError as error:
            line = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                f"'{path}' is not {encoding or 'UTF-8'} text (see line {line}). {remedy}"
            ) from None
        if b"\0" in data:
            raise InputError(f"'{path}' holds null characters, so it is damaged or not UTF-8 text. {remedy}")
        self.data = data.removeprefix(BOM_UTF8)

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8", newline="")


def rows_in(file: TextFile, separator: str) -> Iterator[list[str]]:
    if separator == " " and _is_quoted(file):
        # R leaves one space between cells, even empty ones, and puts a backslash before a quote.
        return csv.reader(file.lines(), delimiter=separator, escapechar="\\")
    return csv.reader(file.lines(), delimiter=separator, skipinitialspace=True)


def is_one_column_from_r(file: TextFile) -> bool:
    """Its name would pass for a title, and its rows, such as "1" 600, for numbers with a thousands mark."""
    return re.match(r'"[^"]*"[\r\n]+"1" [^ ]', "".join(islice(file.lines(), 2))) is not None


def find_separator(file: TextFile) -> str:
    heads = {separator: _head(file, separator) for separator in _SEPARATORS + " "}
    if not _is_spaced(heads[" "], _is_quoted(file)):
        del heads[" "]
    return max(heads, key=lambda separator: _fit(heads[separator]))


def has_row_names(file: TextFile, separator: str, head: list[list[str]], header: int) -> bool:
    """R's `write.table` gives the row names no name. But a header may also have lost its last name, or a
    decimal comma may split a cell, and then every name would land on the wrong column."""
    names, rows = head[header], [row for row in head[header + 1 :] if any(row)]
    if not rows or {len(row) for row in rows} != {len(names) + 1} or not any(row[-1].strip() for row in rows):
        return False
    firsts = [row[0] for row in islice(rows_in(file, separator), header + 1, None) if any(row)]
    if len(set(firsts)) < len(firsts):
        return False
    line = next(line for line in islice(file.lines(), header + 1, None) if line.strip())
    if line.startswith('"') and is_numeral(firsts[0]) and not all(f'"{cell}"' in line for cell in rows[0]):
        return True  # only R quotes the first number of a row and not the others
    # Under a name such as `id`, the first cells may be the ids themselves.
    if _NAMES_PATIENTS.fullmatch(names[0]) and len({row[1] for row in rows}) < len(rows):
        return False
    is_counted = firsts == [str(row + 1) for row in range(len(firsts))]
    is_subset = len(firsts) > 20 and "".join(firsts).isdigit()
    are_names = is_counted or is_subset or not any(map(is_numeral, firsts))
    return are_names and (separator in " \t" or line.startswith('"'))


def _is_quoted(file: TextFile) -> bool:
    """Whether the first line is names in quotes, with one space between them."""
    return re.fullmatch(r'"[^"]*"( "[^"]*")*\s*', next(file.lines(), "")) is not None


def _head(file: TextFile, separator: str) -> list[list[str]]:
    try:
        rows = head_of(rows_in(file, separator))
    except csv.Error:
        return []  # under the wrong separator, a wide row is one endless cell
    plain = [row for row in rows if not is_comment(row)]
    # The last comment may be the header.
    return [*takewhile(is_comment, rows)][-1:] + plain if any(map(any, plain)) else rows


def _is_spaced(rows: list[list[str]], is_quoted: bool) -> bool:
    """Spaces are everywhere, so they separate only rows of one width whose names hold no other separator."""
    rows = [cells for row in rows if (cells := list(filter(None, row)))]
    numbered = [place for place, row in enumerate(rows) if place and any(map(is_numeral, row))]
    if len(rows) < 2 or not (numbered or is_quoted):
        return False
    [(width, count)] = Counter(map(len, rows[1:])).most_common(1)
    start = min(numbered, default=1)
    names = rows[start - 1]
    fits = len(names) > 1 and abs(len(names) - width) <= 1 and count >= (len(rows) - start) / 2
    return fits and not set("".join(names)) & set(_SEPARATORS)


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
