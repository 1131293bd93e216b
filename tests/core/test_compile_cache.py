"""Damaged compiled code is compiled again, and saved whole."""

import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from bedside.core.compile_cache import keep_on_disk


def square(x):
    return x * x


def is_read_from_disk():
    dispatcher = numba.njit(square)
    keep_on_disk(dispatcher)
    assert dispatcher(3.0) == 9
    return bool(dispatcher.stats.cache_hits)


def flipped(saved):
    at = len(saved) // 4
    return saved[:at] + bytes([saved[at] ^ 0xFF]) + saved[at + 1 :]


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda saved: b"", lambda saved: saved[: len(saved) // 2], lambda saved: bytes(len(saved)), flipped],
)
def test_damage_costs_one_compilation(tmp_path, pattern, damage):
    assert [is_read_from_disk(), is_read_from_disk()] == [False, True]
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert [is_read_from_disk(), is_read_from_disk()] == [False, True]


def test_a_full_disk_costs_only_the_cache(monkeypatch):
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert [is_read_from_disk(), is_read_from_disk()] == [False, False]


def test_code_for_other_arguments_is_not_taken_for_that_which_was_never_saved(tmp_path, monkeypatch):
    for_integers = numba.njit(square)
    keep_on_disk(for_integers)
    for_integers(3)
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    with monkeypatch.context() as patch:  # the new index names the old file, which then stays
        patch.setattr(IndexDataCacheFile, "_save_data", full)
        is_read_from_disk()
    assert [is_read_from_disk(), is_read_from_disk()] == [False, True]
