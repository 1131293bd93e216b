"""Worker processes on this computer. Data reach them through memory or a pipe, and never through a file."""

import ctypes
import gc
import multiprocessing
import os
import platform
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from importlib import import_module
from time import monotonic
from typing import Any, TypeAlias

from joblib.externals.loky import ProcessPoolExecutor, process_executor

from bedside.core.errors import FitError
from bedside.core.option_names import option
from bedside.core.startup import ONE_THREAD, needed_later

Work: TypeAlias = Callable[[Any], Any]

START_SECONDS = 2.0  # about what a new interpreter takes to import the libraries
IDLE_SECONDS = 300
BATCHES = 24  # for each worker: enough for all to end together

_inherited: tuple[Work, Sequence[Any]]


@contextmanager
def forked(count: int, work: Work, tasks: Sequence[Any]) -> Iterator[Iterator[Any]]:
    """The results from copies of this process, which start at once and need nothing to be sent."""
    context, inheritance = multiprocessing.get_context("fork"), (work, tasks, *_lifeline())
    pool = ProcessPoolExecutor(count, context=context, initializer=_inherit, initargs=inheritance)
    with pool, _results(pool, count, _run_inherited, range(len(tasks))) as results:
        while needed_later:
            import_module(needed_later.pop())
        yield results


class Spawned:
    """One study's use of new interpreters. They are slow to start, so this one works until they are ready."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._seconds = 0.0  # of the last task that was done here

    def run(self, count: int, work: Work, tasks: Sequence[Any]) -> Generator[Any, None, None]:
        if self._seconds < START_SECONDS:  # it may have been mostly imports
            self._seconds = 0.0
        for done, task in enumerate(tasks):
            if (left := len(tasks) - done) > 1 and self._are_ready(count, left):
                with _results(_crew(count).pool, count, work, tasks[done:]) as results:
                    yield from results
                return
            start, result = monotonic(), work(task)
            self._seconds = monotonic() - start
            yield result

    def _are_ready(self, count: int, left: int) -> bool:
        """Or else worth waiting for. They are started once the tasks that are left would repay it."""
        crew = _crew(count)
        if not crew.greetings and left * self._seconds > 2 * START_SECONDS:
            crew.greetings = [crew.pool.submit(_load_libraries) for _ in range(count)]
            self._cleanup.callback(crew.dismiss_if_late)
        return crew.is_ready or self._seconds > START_SECONDS


class _Crew:
    """Spawned workers, which a session keeps from one study to the next."""

    def __init__(self, count: int) -> None:
        self.greetings: list[Future[None]] = []
        environment = ONE_THREAD | {"OMP_NUM_THREADS": "1"}
        self.pool = ProcessPoolExecutor(
            count, timeout=IDLE_SECONDS, env=environment, initializer=_serve, initargs=_lifeline()[:1]
        )

    @property
    def is_ready(self) -> bool:
        return any(each.done() for each in self.greetings)

    def dismiss_if_late(self) -> None:
        """Or the program would wait for them to start before it could end."""
        if not self.is_ready:
            _kill(self.pool)


_crew = lru_cache(maxsize=1)(_Crew)


@contextmanager
def _results(pool: Any, count: int, work: Work, tasks: Sequence[Any]) -> Iterator[Iterator[Any]]:
    """In order. An error or Ctrl-C ends the workers at once."""
    try:
        size = len(tasks) // (count * BATCHES) + 1
        batches = [pool.submit(_run_batch, work, tasks[k : k + size]) for k in range(0, len(tasks), size)]
        yield (result for batch in batches for result in batch.result())
    except BaseException as error:
        _kill(pool)
        if isinstance(error, BrokenExecutor):
            raise FitError(
                "A worker process ended without its result, as when memory runs out. "
                f"{option('jobs', 1)} needs the least."
            ) from error
        raise


def _kill(pool: Any) -> None:
    """The pool's own `kill_workers` prints a traceback if tasks are still queued."""
    for worker in list((pool._processes or {}).values()):
        worker.terminate()
    pool.shutdown()
    _crew.cache_clear()


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nobody writes to. The system closes it when this process ends, however it ends."""
    return multiprocessing.Pipe(duplex=False)


# The rest runs in the workers.


def _serve(lifeline: Any) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    # The pool would take a task that is larger than the first for a leak, and restart us with a warning.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to deal with
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _run_batch(work: Work, tasks: Sequence[Any]) -> list[Any]:
    return [work(task) for task in tasks]


def _load_libraries() -> None:
    import_module("bedside.study.develop")
    gc.freeze()  # since the pool collects garbage between tasks


def _inherit(work: Work, tasks: Sequence[Any], lifeline: Any, parents_end: Any) -> None:
    global _inherited
    _inherited = work, tasks
    gc.freeze()  # or the collector would touch, and so copy, every shared page
    parents_end.close()
    _keep_freed_memory()
    _serve(lifeline)


def _keep_freed_memory() -> None:
    """Each task needs the same large arrays, and the system would clear every page of them anew."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4  # as malloc.h numbers them
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(most_mappings, 0)


def _run_inherited(position: int) -> Any:
    work, tasks = _inherited
    return work(tasks[position])
