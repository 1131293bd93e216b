"""A text file's contents as UTF-8."""

import bz2
import gzip
import io
import lzma
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path

from bedside.core.errors import InputError
from bedside.core.spelling import option

UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        data = UNPACKERS.get(path.suffix.lower(), bytes)(path.read_bytes())
        named = option("encoding", "cp1252")
        remedy = f'Save it from Excel as "CSV UTF-8", or name its encoding, such as {named} or utf-16.'
        try:
            text = data.decode(encoding or "utf-8")
        except LookupError:
            raise InputError(f"Unknown encoding '{encoding}'. Common ones are cp1252 and utf-16.") from None
        except UnicodeError as error:
            line = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                f"'{path}' is not {encoding or 'UTF-8'} text (see line {line}). {remedy}"
            ) from None
        if "\0" in text:
            raise InputError(f"'{path}' holds null characters, so it is damaged or not UTF-8 text. {remedy}")
        self.data = (text.encode() if encoding else data).removeprefix(BOM_UTF8)

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8", newline="")
