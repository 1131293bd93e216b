"""The memory that is left, on made-up computers."""

import sys
from types import SimpleNamespace

import psutil
import pytest

import bedside
from bedside.core import memory

GB = 10**9


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """A computer with 8 GB free and 2 of swap, and a function that puts this process in control groups."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8 * GB, total=16 * GB))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=2 * GB))
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


@pytest.mark.parametrize(("platform", "most"), [("win32", 10), ("darwin", 24)])
def test_swap_counts_toward_the_most_but_is_not_free(groups, platform, most, monkeypatch):
    monkeypatch.setattr(memory, "sys", SimpleNamespace(platform=platform))
    assert memory.room() == (8 * GB, most * GB)


def test_a_limit_on_a_group_above_counts_and_cached_files_do_not(groups):
    stat = f"anon {GB}\nactive_file {GB // 2}\ninactive_file {GB // 2}"
    for group, limit in (("job", 4 * GB), ("job/step", "max")):
        groups(
            {f"{group}/memory.max": limit, f"{group}/memory.current": 2 * GB, f"{group}/memory.stat": stat}
        )
    groups({"own": "0::/job/step"})
    assert memory.room() == (3 * GB, 3 * GB)


def test_an_older_container_sees_its_own_group_as_the_root(groups):
    files = {"limit_in_bytes": 2 * GB, "usage_in_bytes": GB, "stat": f"total_inactive_file {GB // 2}"}
    groups({"own": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/"})
    groups({f"memory/memory.{name}": content for name, content in files.items()})
    assert memory.room() == (1.5 * GB, 1.5 * GB)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_a_ulimit_bounds_the_process_and_not_its_workers(groups, monkeypatch):
    import resource

    limits = {resource.RLIMIT_AS: psutil.Process().memory_info().vms + GB}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (limits.get(kind, resource.RLIM_INFINITY),) * 2)
    assert memory.room() == pytest.approx((8 * GB, GB), rel=0.1)


def test_a_file_too_large_to_read_is_refused_unread(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("age,died\n" + "61,0\n" * 400_000)
    monkeypatch.setattr(memory, "room", lambda: memory.Room(3e6, 3e6))
    with pytest.raises(bedside.InputError, match=r"a\.csv' needs about 12 MB of memory, and 3 MB is free"):
        bedside.read_table(tmp_path / "a.csv")
