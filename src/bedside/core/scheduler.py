"""A Dask cluster as a place to run tasks. Only this module needs the `cluster` extra."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import Client, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from bedside.core.errors import InputError
from bedside.core.progress import log

CONNECT_SECONDS = 5


class Held(WorkerPlugin):  # type: ignore[misc]
    """Data that each worker gets once, also one that joins late. Scattered data would die with a worker."""

    def __init__(self, data: object) -> None:
        self.data, self.name = data, f"bedside-{uuid4()}"


class Cluster:
    def __init__(self, client: Client, cleanup: ExitStack) -> None:
        self._client, self._cleanup = client, cleanup
        self._held: dict[int, Held] = {}

    def run(self, work: Callable[[Any, Any], Any], data: object, tasks: Sequence[object]) -> Iterator[Any]:
        if not self._client.nthreads():
            log.warning("Waiting for a worker to join the cluster. Start one with `dask worker`.")
        if id(data) not in self._held:
            held = self._held[id(data)] = Held(data)
            self._client.register_plugin(held)
            self._cleanup.callback(self._client.unregister_worker_plugin, held.name)
        name = self._held[id(data)].name
        futures = [self._client.submit(partial(_run, work, name, task), pure=False) for task in tasks]
        return (future.result() for future in futures)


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
    cleanup.callback(client.close)
    return Cluster(client, cleanup)


def _run(work: Callable[[Any, Any], Any], name: str, task: object) -> Any:
    threadpool_limits(1)  # never undone, since the worker's other threads may still be at work
    return work(get_worker().plugins[name].data, task)
