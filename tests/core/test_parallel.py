"""Worker processes, forked as by the command on Linux and spawned as everywhere else."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from bedside.core import parallel, processes
from bedside.core.errors import FitError
from bedside.core.parallel import run_tasks, workers

WAYS = ["spawned", *["forked"] * (sys.platform == "linux")]

BUSY_STUDY = """
import os, sys, time
import numpy as np
from bedside.core import processes, startup
from bedside.core.parallel import run_tasks, workers

startup.may_fork, processes.START_SECONDS = sys.argv[1] == "forked", -1

def work(data, task):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

with workers(2):
    run_tasks(work, np.full(500_000, float(os.getpid())), range(4), "Waiting")
"""


@pytest.fixture(params=WAYS)
def at_once(request, monkeypatch):
    """Every task goes to a worker, however quick it is."""
    monkeypatch.setattr("bedside.core.startup.may_fork", request.param == "forked")
    monkeypatch.setattr(processes, "START_SECONDS", -1)


def test_workers_return_the_results_in_order_and_a_lost_one_is_a_message(at_once):
    with workers(2):
        results = run_tasks(lambda data, task: (data * task, os.getpid()), 3, range(101), "Working")
        assert [product for product, _ in results] == list(range(0, 303, 3))
        assert os.getpid() not in {pid for _, pid in results}
        with pytest.raises(FitError, match=r"memory runs out\. jobs=1"):
            run_tasks(lambda data, task: os._exit(9), None, range(40), "Working")
        with pytest.raises(ZeroDivisionError):
            run_tasks(lambda data, task: data / task, 1, range(40), "Working")


def test_a_worker_starts_no_workers(at_once):
    with workers(2):
        assert run_tasks(lambda *_: parallel.count(), None, range(2), "Working") == [1, 1]


def test_quick_tasks_start_no_interpreter():
    processes._crew.cache_clear()
    with workers(2):
        assert set(run_tasks(lambda *_: os.getpid(), None, range(20), "Working")) == {os.getpid()}
    assert not processes._crew(2).greetings


def test_the_workers_can_be_capped(at_once):
    with workers(4):
        parallel.at_most(8)
        assert parallel.count() == 4
        parallel.at_most(0)
        assert set(run_tasks(lambda *_: os.getpid(), None, range(4), "Working")) == {os.getpid()}


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGKILL.")
@pytest.mark.parametrize("way", WAYS)
def test_a_killed_parent_leaves_no_worker_and_no_file(way, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONWARNINGS": "ignore"}
    with psutil.Popen(
        [sys.executable, "-c", BUSY_STUDY, way], stdout=subprocess.PIPE, env=environment
    ) as run:
        busy = {int(run.stdout.readline()) for _ in range(2)}
        family = run.children(recursive=True)
        assert busy <= {each.pid for each in family}
        run.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 60
    while any(map(is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_alive, family))
    assert not [*tmp_path.iterdir(), *Path("/dev/shm").glob(f"*[-_]{run.pid}[-_]*")]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
