"""Work on blocks and columns side by side. NumPy and Arrow let go of Python's lock, so threads will do."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

Result = TypeVar("Result")

_LONG = 50_000  # rows; on fewer, threads would mostly wait for the lock


def map_threads(work: Callable[..., Result], *items: Iterable[Any]) -> list[Result]:
    """As `map`: results come in order, and so does the first error. NumPy's `errstate` carries over."""
    # Arrow's count follows OMP_NUM_THREADS, which is 1 in a worker process.
    if pa.cpu_count() == 1:
        return list(map(work, *items))
    with ThreadPoolExecutor(pa.cpu_count(), initializer=partial(np.seterr, **np.geterr())) as pool:
        return list(pool.map(work, *items))


def map_columns(work: Callable[..., Result], *columns: Iterable[Any], rows: int) -> list[Result]:
    """In threads only if the columns are long."""
    return map_threads(work, *columns) if rows >= _LONG else list(map(work, *columns))


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """Limit these threads, and Arrow's own."""
    usual = pa.cpu_count()
    pa.set_cpu_count(min(threads, usual))
    try:
        yield
    finally:
        pa.set_cpu_count(usual)
