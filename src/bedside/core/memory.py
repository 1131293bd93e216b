"""How much memory is left to this process, and what to say when that is not enough."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from bedside.core.errors import InputError
from bedside.core.numbers import number
from bedside.core.option_names import option

LEEWAY = 1.5  # the factor by which an estimate may be out, either way
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For versions 2 and 1, by the controller's name: the files of the limit and the use, and a statistic's prefix
_GROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


class Room(NamedTuple):
    """In bytes, beyond what this process already has."""

    free: float  # for it and its workers together
    most: float  # for it alone, if need be by swapping


def room() -> Room:
    import psutil  # --help does without it

    memory, contained = psutil.virtual_memory(), min(_left_in_groups(), default=math.inf)
    # A Mac compresses other programs, and makes its swap only when it is needed.
    swap = memory.total if sys.platform == "darwin" else psutil.swap_memory().free
    most = min(memory.available + swap, contained, *_left_by_ulimit(psutil.Process()))
    return Room(min(memory.available, contained), most)


def require(need: float, work: str, remedy: str) -> None:
    """Refuse work that needs about this many more bytes, if they are clearly not to be had."""
    if need / LEEWAY > (most := room().most):
        raise InputError(
            f"{work} needs about {size(need)} of memory, and {size(most)} is free. {remedy}, "
            "or use a computer with more memory."
        )


@contextmanager
def shortage_explained() -> Iterator[None]:
    """For work that outgrows its estimate, or that other programs crowd out."""
    try:
        yield
    except MemoryError:
        raise InputError(
            f"The memory ran out. Use fewer rows or columns, give {option('jobs', 1)} where it applies, "
            "or use a computer with more memory."
        ) from None


def size(count: float) -> str:
    return f"{number(count / 1e9, 2)} GB" if count >= 1e9 else f"{max(count, 0) / 1e6:.0f} MB"


def _left_in_groups() -> Iterator[int]:
    """Containers and job schedulers on Linux set their limit on a control group, or on one above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _GROUP_FILES:
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # it is not mounted here, or its limit is "max"
                    yield _left_in(GROUPS / controller / group, *_GROUP_FILES[controller])


def _left_in(group: Path, limit: str, use: str, prefix: str) -> int:
    """Cached files count as used, but give way."""
    counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    cached = sum(int(counts.get(f"{prefix}{state}_file", 0)) for state in ("active", "inactive"))
    return int((group / limit).read_text()) - int((group / use).read_text()) + cached


def _left_by_ulimit(process: Any) -> Iterator[int]:
    if sys.platform == "linux":
        import resource

        used = process.memory_info()
        for kind, own in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - own
