from contextvars import ContextVar

import pyarrow as pa
import pytest

from bedside.core.errors import InputError
from bedside.core.threads import in_threads


@pytest.fixture(autouse=True)
def several_cores(monkeypatch):
    monkeypatch.setattr(pa, "cpu_count", lambda: 3)


def test_results_come_in_order_and_work_sees_the_callers_context():
    step = ContextVar("step", default=0)
    step.set(2)
    assert list(in_threads(lambda task: task * step.get(), range(50))) == list(range(0, 100, 2))


def test_the_first_error_reaches_the_caller():
    def refuse(task):
        raise InputError(f"row {task}")

    with pytest.raises(InputError, match="row 0"):
        list(in_threads(refuse, range(9)))
