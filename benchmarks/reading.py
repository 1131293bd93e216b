"""What it costs to get from a CSV file to a design matrix.

    python -m benchmarks.reading [--rows N] [--rounds N]

A tall registry is timed beside `pandas.read_csv`, and a wide table at several widths. The jobs take turns, so
that a busy spell slows them all. Times and ratios are medians over the rounds, with the ratios' range.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bedside.data import read_table
from bedside.design import build_cohort, learn_design
from bedside.table_one import describe

WIDTHS = (2_500, 5_000, 10_000, 20_000)


def registry(rows: int) -> pd.DataFrame:
    """100 columns: an outcome, 49 measurements (10 with gaps), 35 flags and 15 categories."""
    rng = np.random.default_rng(0)
    columns = {"y": rng.integers(2, size=rows)}
    for j in range(49):
        values = rng.normal(100, 15, rows).round(j % 4)
        columns[f"lab{j}"] = np.where(rng.random(rows) < 0.05, np.nan, values) if j < 10 else values
    for j in range(35):
        columns[f"flag{j}"] = (rng.random(rows) < 0.2).astype(int)
    for j in range(15):
        levels = ["None", "Minor", "Major"] if j < 5 else ["No", "Yes"]
        columns[f"history{j}"] = pd.Categorical.from_codes(rng.integers(len(levels), size=rows), levels)
    return pd.DataFrame(columns)


def omics(width: int, rows: int = 200) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.normal(size=(rows, width)).round(4)).add_prefix("gene")
    return genes.assign(y=rng.integers(2, size=rows))


def design_matrix(source: object) -> np.ndarray:
    cohort = build_cohort(source, "y ~ .")
    return learn_design(cohort, penalized=True).encode(cohort).X


def seconds(job: Callable[[Path], object], path: Path) -> np.ndarray:
    """A row for each of three runs: the clock, and CPU time summed over threads."""
    runs = np.empty((3, 2))
    for run in runs:
        start = np.array([time.perf_counter(), time.process_time()])
        job(path)
        run[:] = [time.perf_counter(), time.process_time()] - start
    return runs


def on_its_own(job: Callable[[Path], object], path: Path) -> list[float]:
    """The first run, the best run and the least CPU time, in a new process."""
    # On a virtual machine, memory that the last job has only just freed is quicker to claim.
    time.sleep(3)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        runs = process.submit(seconds, job, path).result()
    return [runs[0, 0], *runs.min(axis=0)]


def save(table: pd.DataFrame, path: Path) -> None:
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), path, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        save(registry(options.rows), path)
        print(f"{options.rows:,} rows × 100 columns, {path.stat().st_size / 1e6:.0f} MB")
        jobs = {
            "pandas.read_csv": pd.read_csv,
            "read_table": read_table,
            "read_table and design": design_matrix,
            "read_table and describe": partial(describe, by="y"),
        }
        times = np.array([[on_its_own(job, path) for job in jobs.values()] for _ in range(options.rounds)])
        print(f"{'':26}{'first run':28}{'best of three':28}CPU time")
        for name, own in zip(jobs, times.swapaxes(0, 1), strict=True):
            taken, ratios = np.median(own, axis=0), np.quantile(own / times[:, 0], [0.5, 0, 1], axis=0).T
            cells = (
                "{:.2f} s, {:.2f}× ({:.2f}–{:.2f})".format(t, *r) for t, r in zip(taken, ratios, strict=True)
            )
            print(f"  {name:24}" + "".join(f"{cell:28}" for cell in cells))

        print("y ~ . on 200 rows, from the file, CPU time")
        for width in WIDTHS:
            save(omics(width), path)
            taken = seconds(design_matrix, path)[:, 1].min()
            print(f"  {width:6,} columns {taken:6.2f} s {1e6 * taken / width:6.0f} µs a column")


if __name__ == "__main__":
    main()
