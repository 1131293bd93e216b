"""Run independent tasks on local cores or a cluster, to the same numbers."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

import joblib
import pyarrow as pa
import scipy.linalg  # noqa: F401  (its BLAS escapes the thread limit unless it is loaded first)
from threadpoolctl import threadpool_limits

from bedside.core.errors import InputError
from bedside.core.progress import track

if TYPE_CHECKING:
    from bedside.core.scheduler import Cluster

Data = TypeVar("Data")
Task = TypeVar("Task")
Result = TypeVar("Result")

ALL_CORES = -1

_workers: ContextVar["int | Cluster"] = ContextVar("workers", default=1)


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Choose where `run_tasks` runs: the named cluster, `jobs` cores, an active Dask client, or all cores."""
    if jobs not in (None, ALL_CORES) and (not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"jobs is {jobs!r}. Give a number of cores from 1, or leave it out to use them all.")
    if jobs is not None and scheduler is not None:
        raise InputError("Give jobs or scheduler, not both: a cluster uses all of its workers.")
    with ExitStack() as stack:
        # Threaded BLAS would oversubscribe the cores, and would round differently for each `jobs`.
        stack.enter_context(threadpool_limits(1))
        if jobs and jobs != ALL_CORES:
            stack.callback(pa.set_cpu_count, pa.cpu_count())
            pa.set_cpu_count(min(jobs, pa.cpu_count()))
        stack.callback(_workers.reset, _workers.set(jobs or _cluster(scheduler, stack) or ALL_CORES))
        yield


def run_tasks(
    work: Callable[[Data, Task], Result], data: Data, tasks: Sequence[Task], description: str
) -> list[Result]:
    """`work(data, task)` for each task, in order. A cluster gets the same `data` only once in a study."""
    if not tasks:
        return []
    chosen = _workers.get()
    if not isinstance(chosen, int):
        return list(track(chosen.run(work, data, tasks), description, len(tasks)))
    # Shared arrays are copy-on-write, since compiled code does not take read-only ones.
    with joblib.parallel_config("loky", inner_max_num_threads=1, mmap_mode="c"):
        parallel = joblib.Parallel(chosen if len(tasks) > 1 else 1, return_as="generator")
        results = parallel(joblib.delayed(work)(data, task) for task in tasks)
        return list(track(results, description, len(tasks)))


def _cluster(address: str | None, cleanup: ExitStack) -> "Cluster | None":
    if address is None and "distributed" not in sys.modules:
        return None
    if find_spec("distributed") is None:
        raise InputError("A scheduler needs Dask. Install bedside with its 'cluster' extra.")
    from bedside.core.scheduler import join

    return join(address, cleanup)
