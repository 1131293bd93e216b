"""Side by side in one process, for work that is mostly done inside NumPy or Arrow."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import pyarrow as pa

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_THREADS = 4  # more would only wait for the interpreter, each with its own batch in memory


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """As `map`, on the cores that Arrow may use, which `jobs` limits."""
    if len(tasks) < 2 or (count := min(pa.cpu_count(), MOST_THREADS)) == 1:
        yield from map(work, tasks)
        return
    context = copy_context()
    with ThreadPoolExecutor(count) as pool:
        yield from pool.map(lambda task: context.copy().run(work, task), tasks)
