"""Files that were cut short, in the two formats whose reader does not notice."""

import mmap
import re
from pathlib import Path

from bedside.core.errors import InputError

_CARD = 80  # bytes, to a multiple of which a SAS transport file is filled with spaces
_ROWS_START = re.compile(rb"HEADER RECORD\*{7}OBS(?:V8| {2}) {3}HEADER RECORD!{7}(.{15}).{17}", re.DOTALL)


def require_whole_xpt(path: Path, row_bytes: int) -> None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [(found.end(), found[1].strip()) for found in _ROWS_START.finditer(data)]
        if len(starts) > 1:
            raise InputError(f"'{path}' holds {len(starts)} tables. In SAS, export the one that you need.")
        [(start, stated)] = starts
        rows, spare = divmod(len(data) - start, row_bytes)
        is_filled = len(data) % _CARD == 0 and spare < _CARD and not data[len(data) - spare :].strip(b" \0")
    # Only version 8 says how many rows there are.
    if not is_filled or (stated.isdigit() and int(stated) > rows):
        raise _cut_short(path, f"after row {rows}")


def require_whole_dta(path: Path) -> None:
    """The value labels come last, so they would be lost without a sign."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:11] == b"<stata_dta>" and b"</value_labels>" not in data[-64:]:
            raise _cut_short(path, "before the end of its labels")


def _cut_short(path: Path, place: str) -> InputError:
    return InputError(f"'{path}' is cut short: it breaks off {place}. Copy or export it again.")
