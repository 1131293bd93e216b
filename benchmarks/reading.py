"""What it costs to get from a CSV file to a design matrix.

    python -m benchmarks.reading [--rows N] [--rounds N]

A tall registry is timed beside `pandas.read_csv`, and a wide table at several widths. The jobs take turns, so
that a busy spell slows them all. CPU times, summed over threads, are medians; ratios come with their range.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bedside.data.reading import read_table
from bedside.design.build_cohort import build_cohort
from bedside.design.learn_design import learn_design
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


def seconds(job: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    job(path)
    return time.process_time() - start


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
        times = np.array([[seconds(job, path) for job in jobs.values()] for _ in range(options.rounds)])
        for name, own in zip(jobs, times.T, strict=True):
            ratio, least, most = np.quantile(own / times[:, 0], [0.5, 0, 1])
            print(f"  {name:24}{np.median(own):6.2f} s, {ratio:.2f}× ({least:.2f}–{most:.2f})")

        print("y ~ . on 200 rows, from the file, CPU time")
        for width in WIDTHS:
            save(omics(width), path)
            taken = min(seconds(design_matrix, path) for _ in range(3))
            print(f"  {width:6,} columns {taken:6.2f} s {1e6 * taken / width:6.0f} µs a column")


if __name__ == "__main__":
    main()
