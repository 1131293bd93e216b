"""Run independent tasks on local cores or a cluster, to the same numbers."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

import joblib
import pyarrow as pa
import scipy.linalg  # noqa: F401  (its BLAS escapes the thread limit unless it is loaded first)
from threadpoolctl import threadpool_limits

from bedside.core import startup
from bedside.core.errors import InputError
from bedside.core.memory import shortage_explained
from bedside.core.processes import Spawned, forked
from bedside.core.progress import track

if TYPE_CHECKING:
    from bedside.core.scheduler import Cluster

Data = TypeVar("Data")
Task = TypeVar("Task")
Result = TypeVar("Result")

ALL_CORES = -1


@dataclass
class _Workers:
    count: int = 1  # on this computer
    spawned: Spawned | None = None
    cluster: "Cluster | None" = None
    cleanup: ExitStack | None = None  # at the end of the study


_workers: ContextVar[_Workers | None] = ContextVar("workers", default=None)


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Choose where `run_tasks` runs: the named cluster, `jobs` cores, an active Dask client, or all cores."""
    if jobs not in (None, ALL_CORES) and (not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"jobs is {jobs!r}. Give a number of cores from 1, or leave it out to use them all.")
    if jobs is not None and scheduler is not None:
        raise InputError("Give jobs or scheduler, not both: a cluster uses all of its workers.")
    with shortage_explained(), ExitStack() as stack:
        if jobs and jobs != ALL_CORES:
            stack.callback(pa.set_cpu_count, pa.cpu_count())
            pa.set_cpu_count(min(jobs, pa.cpu_count()))
        cluster = None if jobs else _cluster(scheduler, stack)
        chosen = _Workers(cluster=cluster) if cluster else _Workers(_cores(jobs), Spawned(stack))
        chosen.cleanup = stack
        stack.callback(_workers.reset, _workers.set(chosen))
        limit_threads()
        yield


def limit_threads() -> None:
    """In the libraries loaded so far. They would oversubscribe the cores, and round by their number."""
    if cleanup := _chosen().cleanup:
        cleanup.enter_context(threadpool_limits(1))


def count() -> int:
    """How many tasks may run at once on this computer."""
    return _chosen().count


def at_most(most: int) -> None:
    """Use no more workers on this computer, for the rest of the study."""
    _chosen().count = max(1, min(count(), most))


def run_tasks(
    work: Callable[[Data, Task], Result], data: Data, tasks: Sequence[Task], description: str
) -> list[Result]:
    """`work(data, task)` for each task, in order. A cluster gets the same `data` only once in a study."""
    if not tasks:
        return []
    chosen = _chosen()
    running: AbstractContextManager[Iterator[Result]]
    if chosen.cluster:
        running = nullcontext(chosen.cluster.run(work, data, tasks))
    elif chosen.spawned and chosen.count > 1 and not startup.may_fork:
        running = closing(chosen.spawned.run(chosen.count, partial(work, data), tasks))
    else:
        running = _forked_or_here(chosen.count, partial(work, data), tasks)
    with running as results:
        return list(track(results, description, len(tasks)))


def run_quick_tasks(work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int | None) -> list[Result]:
    """For tasks that are not worth sending anywhere: side by side only where a fork makes that free."""
    with _forked_or_here(_cores(jobs), work, tasks) as results:
        return list(results)


def _forked_or_here(
    cores: int, work: Callable[[Task], Result], tasks: Sequence[Task]
) -> AbstractContextManager[Iterator[Result]]:
    cores = min(cores, len(tasks))
    if cores > 1 and startup.may_fork:
        return forked(cores, partial(_alone, work), tasks)
    return nullcontext(map(work, tasks))


def _alone(work: Callable[[Task], Result], task: Task) -> Result:
    """A copy of this process starts no workers of its own."""
    _workers.set(None)
    return work(task)


def _chosen() -> _Workers:
    return _workers.get() or _Workers()


def _cores(jobs: int | None) -> int:
    return jobs if jobs and jobs != ALL_CORES else int(joblib.cpu_count())


def _cluster(address: str | None, cleanup: ExitStack) -> "Cluster | None":
    if address is None and "distributed" not in sys.modules:
        return None
    if find_spec("distributed") is None:
        raise InputError("A scheduler needs Dask. Install bedside with its 'cluster' extra.")
    from bedside.core.scheduler import join

    return join(address, cleanup)
