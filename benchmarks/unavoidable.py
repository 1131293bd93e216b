"""The steps that some rows of `benchmarks.commands` cannot do without, timed alone.

    python -m benchmarks.unavoidable [one-patient] [predict-million] [wide] [demos]

A demo makes one fit and its report. No other row checks, cleans or imputes a value, or writes a report.
"""

import os
import sys
import time
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import bedside
from bedside.models.portable.reading import read_columns, read_for
from bedside.study.examples import NAMES, study_file
from benchmarks.commands import QUICK, ROOT, command, measure
from benchmarks.commands_rows import ROWS

# The model of this row has about 40 columns in its intervals.
PREDICT = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np, pandas, pyarrow as pa, pyarrow.csv, pydantic.main

table, root = pyarrow.csv.read_csv("table.csv"), np.random.default_rng(0).normal(size=(40, 40)) / 1e4

def lines(start):
    rows = table.slice(start, 25_000)
    numbers = [each.to_numpy() for each in rows.columns if each.type != pa.string()]
    X = np.nan_to_num(np.array((numbers * 4)[:40]), copy=False).T
    spread = X @ root
    eta, error = X @ root[0], np.sqrt(np.einsum("ij,ij->i", spread, spread))
    risks = [1 / (1 + np.exp(-eta - side * error)) for side in (0, -1, 1)]
    out, options = pa.BufferOutputStream(), pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.table(risks, names=["prediction", "lower", "upper"]), out, options)
    return out.getvalue()

with ThreadPoolExecutor(pa.cpu_count()) as pool, open("out.csv", "wb") as file:
    file.writelines(pool.map(lines, range(0, len(table), 25_000)))
"""

# A study tunes on all the rows, on 10 folds and on 20 bootstrap samples, and refits on 200 more.
PATHS = """
import numpy as np, pyarrow.csv, matplotlib.figure, bedside

*columns, y = (each.to_numpy() for each in pyarrow.csv.read_csv("table.csv").columns)
X, rng, n = np.array(columns).T, np.random.default_rng(0), len(y)
folds = np.arange(n) % 10
drawn = [1.0 * np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(220)]
tuned = bedside.cv_path(X, y, "binomial", folds=folds)
for weights in [*(1.0 * (folds != k) for k in range(10)), *drawn[:20]]:
    bedside.cv_path(X, y, "binomial", weights=weights, folds=rng.permutation(folds))
for weights in drawn[20:]:
    tuned.refit(X, y, weights=weights)
"""


def one_patient():
    table = ROWS["one-patient"].table(0, 1)
    row, model = table.dropna().head(1), bedside.develop(table, "y ~ .", **QUICK).model.pruned()
    columns, designs = (
        read_columns(read_for(model, row), model.design),
        (model.design, model.main.design_of_errors),
    )
    risk, note = np.zeros(1), pd.array([""], dtype="str")
    steps = {
        "the row's names and values out of its frame": lambda: (row.columns.tolist(), row.to_numpy()),
        "or its columns one by one, as a long table needs": lambda: [own.array for _, own in row.items()],
        "the design's columns from ready arrays": lambda: [each.encode(columns) for each in designs],
        "the answer into a frame": lambda: pd.DataFrame(
            {"prediction": risk, "note": note, "lower": risk, "upper": risk}, row.index, copy=False
        ),
    }
    for name, step in steps.items():
        least = min(timeit.repeat(step, timer=time.process_time, number=100, repeat=30)) / 100
        print(f"one-patient, {name}: {1000 * least:.3f} ms")


def process(name, program, rounds):
    ROWS[name].table(0, 1).to_csv("table.csv", index=False)
    print_least(name, ["-c", program], rounds)


def demos():
    for name in NAMES:
        study = study_file(name)
        Path("study.toml").write_bytes(b'validation = "none"\nbootstrap = 0\n' + study.read_bytes())
        arguments = command("run", "study.toml", "--overwrite", data=study.with_suffix(".csv"), out=name)
        print_least(f"demo-{name}", arguments, 5)


def print_least(name, arguments, rounds):
    costs = [measure(arguments, ROOT / "src", OPENBLAS_NUM_THREADS="1")[0] for _ in range(rounds)]
    clock, cpu, _ = map(min, zip(*costs, strict=True))
    print(f"{name}: {clock:.3g} s by the clock, and {cpu:.3g} CPU s")


STEPS = {
    "one-patient": one_patient,
    "predict-million": lambda: process("predict-million", PREDICT, 5),
    "wide": lambda: process("wide", PATHS, 2),  # the first may compile
    "demos": demos,
}

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or STEPS:
            STEPS[name]()
