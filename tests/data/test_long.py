"""A long table reads as a short one does."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bedside.core.errors import InputError
from bedside.core.parallel import workers
from bedside.design.build_cohort import build_cohort
from bedside.design.learn_design import learn_design

ROWS = 60_000


def test_one_job_means_one_thread_until_the_work_ends():
    usual = pa.cpu_count()
    with workers(1):
        assert pa.cpu_count() == 1
    assert pa.cpu_count() == usual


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
