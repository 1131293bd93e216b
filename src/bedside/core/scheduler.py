"""A Dask cluster as a place to run tasks. Only this module needs the `cluster` extra."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
from distributed.comm import CommClosedError
from threadpoolctl import threadpool_limits

from bedside.core.errors import InputError
from bedside.core.progress import log

CONNECT_SECONDS = 5
WATCH_SECONDS = 2  # between looks at whether any worker is left
WORKER_SECONDS = 600  # the wait for one, which a queue on a shared cluster can need
_REMEDY = "Mend the cluster and run the study again, or leave the scheduler out to use this machine."


class Held(WorkerPlugin):  # type: ignore[misc]
    """Data that each worker gets once, also one that joins late. Scattered data would die with a worker."""

    def __init__(self, data: object) -> None:
        self.data, self.name = data, f"bedside-{uuid4()}"


class Cluster:
    def __init__(self, client: Client, cleanup: ExitStack) -> None:
        self._client, self._cleanup = client, cleanup
        self._held: dict[int, Held] = {}

    def run(self, work: Callable[[Any, Any], Any], data: object, tasks: Sequence[object]) -> Iterator[Any]:
        with self._explained():
            if id(data) not in self._held:
                held = self._held[id(data)] = Held(data)
                self._client.register_plugin(held)
                self._cleanup.callback(self._take_back, held.name)
            name = self._held[id(data)].name
            futures = [self._client.submit(partial(_run, work, name, task), pure=False) for task in tasks]
            yield from map(self._result, futures)

    def _result(self, future: Future) -> Any:
        while True:
            try:
                return future.result(WATCH_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
            if not self._client.nthreads():
                log.warning("The cluster has no worker. Waiting for one: start it with `dask worker`.")
                try:
                    self._client.wait_for_workers(1, WORKER_SECONDS)
                except TimeoutError:
                    raise InputError(
                        f"No worker joined the cluster in {WORKER_SECONDS} s. {_REMEDY}"
                    ) from None

    def _take_back(self, name: str) -> None:
        if self._client.status == "running":  # workers that lose their scheduler stop by themselves
            self._client.unregister_worker_plugin(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise InputError(f"A task killed its workers, perhaps for lack of memory. {_REMEDY}") from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, (CancelledError, CommClosedError)):
                raise
            raise InputError(f"The Dask cluster stopped answering. {_REMEDY}") from None


def join(address: str | None, cleanup: ExitStack) -> Cluster | None:
    """The cluster at this address, or else that of the user's open client. `cleanup` takes the data back."""
    if address is None:
        with suppress(ValueError):
            return Cluster(Client.current(), cleanup)
        return None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {error}. Check the address that `dask scheduler` "
            "printed, or leave the scheduler out to use this machine."
        ) from None
    # These would report a lost scheduler with tracebacks, ahead of our own message.
    for logger in map(logging.getLogger, ("distributed.client", "distributed.batched")):
        logger.addFilter(_has_no_traceback)
        cleanup.callback(logger.removeFilter, _has_no_traceback)
    cleanup.callback(client.close)
    return Cluster(client, cleanup)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def _run(work: Callable[[Any, Any], Any], name: str, task: object) -> Any:
    threadpool_limits(1)  # never undone, since the worker's other threads may still be at work
    return work(get_worker().plugins[name].data, task)
