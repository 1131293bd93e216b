"""A text file as UTF-8, read a block at a time: holding a large one whole costs time as well as memory."""

import bz2
import gzip
import io
import lzma
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path

from bedside.core.errors import InputError

UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_BLOCK = 1 << 18  # bytes, which fit in the processor's cache
_REMEDY = 'Save it from Excel as "CSV UTF-8", or name its encoding, such as --encoding cp1252 or utf-16.'


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path, self._encoding = path, encoding
        self._held = None
        unpack = UNPACKERS.get(path.suffix.lower(), bytes)
        if encoding is not None or unpack is not bytes or not path.is_file():  # a pipe can be read only once
            self._held = self._decoded(unpack(path.read_bytes()), encoding or "utf-8").encode()
        with self._open() as file:
            self._origin = len(BOM_UTF8) if file.read(len(BOM_UTF8)) == BOM_UTF8 else 0

    def lines(self) -> Iterator[str]:
        for span in self.spans(0, _BLOCK):
            yield from io.TextIOWrapper(io.BytesIO(self.block(span)), encoding="utf-8", newline="")

    def spans(self, start: int, size: int) -> Iterator[range]:
        """Where runs of whole lines lie from this byte on, each of about this size."""
        with self._open() as file:
            start, end = self._origin + start, file.seek(0, os.SEEK_END)
            while start < end:
                stop = file.seek(min(start + size, end)) + len(file.readline())
                yield range(start, stop)
                start = stop

    def block(self, span: range) -> bytes:
        """The bytes there, checked to be text. Several threads may ask at once."""
        with self._open() as file:
            file.seek(span.start)
            block = file.read(len(span))
        if not block.isascii():
            self._decoded(block, "utf-8", offset=span.start)
        if b"\0" in block:
            raise InputError(
                f"'{self._path}' holds null characters, so it is damaged or not UTF-8 text. {_REMEDY}"
            )
        return block

    def _open(self) -> io.BufferedIOBase:
        return self._path.open("rb") if self._held is None else io.BytesIO(self._held)

    def _decoded(self, data: bytes, encoding: str, offset: int = 0) -> str:
        try:
            return data.decode(encoding)
        except LookupError:
            raise InputError(f"Unknown --encoding '{encoding}'. Common ones are cp1252 and utf-16.") from None
        except UnicodeError as error:
            line = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
            if offset:
                with self._open() as file:
                    line += file.read(offset).count(b"\n")
            raise InputError(
                f"'{self._path}' is not {self._encoding or 'UTF-8'} text (see line {line}). {_REMEDY}"
            ) from None
