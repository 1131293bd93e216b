"""A text file as UTF-8, read a block at a time: holding a large one whole costs time as well as memory."""

import io
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from ..errors import InputError

_BLOCK = 1 << 18  # bytes, which fit in the processor's cache
_REMEDY = 'Save it from Excel as "CSV UTF-8", or name its encoding, such as --encoding cp1252 or utf-16.'


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path, self._encoding = path, encoding
        self._held = None
        if encoding is not None or not path.is_file():  # a pipe can be read only once
            self._held = self._decoded(path.read_bytes(), encoding or "utf-8").encode()
        with self._open() as file:
            self._origin = len(BOM_UTF8) if file.read(len(BOM_UTF8)) == BOM_UTF8 else 0

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            yield from io.TextIOWrapper(io.BytesIO(block), encoding="utf-8", newline="")

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        """Runs of whole lines from this byte on, each checked to be text."""
        with self._open() as file:
            file.seek(self._origin + start)
            while block := file.read(_BLOCK) + file.readline():
                if not block.isascii():
                    self._decoded(block, "utf-8", offset=file.tell() - len(block))
                if b"\0" in block:
                    raise InputError(
                        f"'{self._path}' holds null characters, so it is damaged or not UTF-8 text. {_REMEDY}"
                    )
                yield block

    def stream(self, start: int) -> pa.NativeFile:
        """For Arrow. Each reader needs its own, because one that has failed may still be reading ahead."""
        stream = pa.OSFile(os.fsencode(self._path)) if self._held is None else pa.BufferReader(self._held)
        stream.seek(self._origin + start)
        return stream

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
