"""Numba's cache on disk, made to survive damage: what cannot be read is compiled again."""

import hashlib
import pickle
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


def keep_on_disk(dispatcher: Any) -> None:
    with suppress(RuntimeError):  # with no writable folder, each process compiles for itself
        cache = FunctionCache(dispatcher.py_func)
        stamp = cache._impl.locator.get_source_stamp()
        cache._cache_file = _CheckedFiles(cache.cache_path, cache._impl.filename_base, stamp)
        dispatcher._cache = cache


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """The code is saved with a checksum, since damaged machine code might run and give wrong numbers.

    It also has its key, since the index is written first and may be left naming another signature's code.
    """

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # a damaged pickle can raise anything
            own_key, checksum, code = super().load(key)
            if own_key == key and checksum == hashlib.sha256(code).digest():
                return pickle.loads(code)
        return None

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        with suppress(OSError):  # a full disk need not stop the fit
            try:
                self._load_index()
            except Exception:
                self.flush()
            super().save(key, (key, hashlib.sha256(code).digest(), code))
