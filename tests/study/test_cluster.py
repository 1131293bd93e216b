"""Against a real scheduler and two workers, on loopback."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from distributed import Client
from pandas.testing import assert_frame_equal

import bedside
from bedside.core.parallel import run_tasks, workers
from tests.study.patients import formula, patients

OPTIONS = {"repeats": 4, "bootstrap": 10}


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    address, dask = free_address(), [sys.executable, "-m", "dask"]
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *local]
    places = Path(__file__).parents[2], Path(bedside.__file__).parents[1]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, places))}
    processes = [
        subprocess.Popen(each, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL)
        for each in ([*dask, "scheduler", "--host", address, *local], worker, worker)
    ]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield address, client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def where_and_which(shared, _):
    time.sleep(0.05)
    return os.getpid(), shared.copy_number


class Counted:
    """Numbers each copy that a process receives."""

    copies = 0

    def __getstate__(self):
        return True

    def __setstate__(self, _):
        Counted.copies += 1
        self.copy_number = Counted.copies


def test_a_cluster_gives_the_local_numbers_even_if_a_worker_dies(cluster):
    address, client, (_, victim, _) = cluster
    with client.as_current(), workers():
        data = Counted()
        seen = {each for _ in range(2) for each in run_tasks(where_and_which, data, range(40), "Probing")}
    assert len(seen) == 2  # both workers, each with one copy of the data
    assert os.getpid() not in dict(seen)

    def kill_midway():
        while not any(client.processing().values()) or len(client.who_has()) < 8:
            time.sleep(0.01)
        victim.kill()

    local = bedside.develop(patients(), formula(), jobs=1, **OPTIONS)
    threading.Thread(target=kill_midway, daemon=True).start()
    remote = bedside.develop(patients(), formula(), scheduler=address, **OPTIONS)
    assert victim.poll() is not None
    for name, table in local.tables.items():
        assert_frame_equal(table, remote.tables[name], check_exact=True)


def test_the_loss_of_the_last_worker_and_then_of_the_scheduler_is_told(cluster, monkeypatch, caplog):
    address, client, (scheduler, *both) = cluster
    monkeypatch.setattr("bedside.core.scheduler.WATCH_SECONDS", 0.1)
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])

    def kill_once_at_work(victims, earlier):
        while not set(client.who_has()) - earlier:
            time.sleep(0.01)
        for victim in victims:
            victim.kill()

    for victims, patience, message in [
        (both, 0.3, "No worker joined"),
        ([scheduler], 60, "stopped answering"),
    ]:
        monkeypatch.setattr("bedside.core.scheduler.WORKER_SECONDS", patience)
        with pytest.raises(bedside.InputError, match=message), workers(scheduler=address):
            threading.Thread(
                target=kill_once_at_work, args=(victims, set(client.who_has())), daemon=True
            ).start()
            run_tasks(where_and_which, Counted(), range(400), "Probing")
    assert "The cluster has no worker" in caplog.text
    assert "Traceback" not in caplog.text


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("bedside.core.scheduler.CONNECT_SECONDS", 0.3)
    with pytest.raises(
        bedside.InputError, match=f"No Dask scheduler answers at {(address := free_address())}"
    ):
        bedside.develop(patients(), formula(), scheduler=address)
