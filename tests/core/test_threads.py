"""Long columns are shared among threads, which changes no result."""

import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bedside.core.errors import InputError
from bedside.core.parallel import workers
from bedside.core.threads import map_columns
from bedside.design import build_cohort, learn_design

ROWS = 60_000


@pytest.fixture(autouse=True)
def four_cores():
    usual = pa.cpu_count()
    pa.set_cpu_count(4)
    yield
    pa.set_cpu_count(usual)


def threads_used():
    return set(map_columns(lambda _: threading.get_ident(), range(20), rows=ROWS))


def test_one_job_means_one_thread_until_the_work_ends():
    with workers(1):
        assert threads_used() == {threading.get_ident()}
    assert threading.get_ident() not in threads_used()


def test_numpy_treats_faults_in_a_thread_as_it_does_outside():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        map_columns(np.log, [np.zeros(1)], rows=ROWS)


def test_a_long_file_gives_the_design_that_plain_pandas_does(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "died": rng.integers(2, size=ROWS),
            "age": rng.integers(18, 99, ROWS),
            "cost": rng.integers(10**6, size=ROWS),
            "lab": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS).round(2)),
            "grade": rng.choice(list("abc"), ROWS),
        }
    )
    table.to_csv(tmp_path / "long.csv", index=False)
    cohort = build_cohort(tmp_path / "long.csv", "died ~ .")
    X = learn_design(cohort, penalized=True).encode(cohort).X
    expected = [table[["age", "cost"]], table.lab.fillna(table.lab.median()), table.lab.isna()]
    expected = np.column_stack([*expected, pd.get_dummies(table.grade)])
    assert np.array_equal(X, expected[cohort.rows])
    with workers(1):
        assert np.array_equal(build_cohort(table, "died ~ .").rows, cohort.rows)


def test_the_first_faulty_column_is_the_one_named():
    cells = np.arange(ROWS) % 50
    table = pd.DataFrame({"died": cells % 2, "a": ["<5", *map(str, cells[1:])], "b": np.inf})
    with pytest.raises(InputError, match=r"'a'.*'<5'"):
        build_cohort(table, "died ~ a + b")
