"""Set a study's estimate of its memory beside the peak that it then reaches, on one core.

    python -m benchmarks.memory [SHAPE ...]

Each runs in a new process, with few resamples, since their number hardly moves the peak. It needs Linux.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import bedside
from bedside.core import memory
from benchmarks.commands_tables import FORMULAS, clinical, coded, genes

SHAPES = {
    "binary": (partial(clinical, "binomial", 100_000, 50), {}),
    "lasso": (partial(clinical, "binomial", 100_000, 50), {"penalty": "lasso"}),
    "plain": (partial(clinical, "binomial", 100_000, 50), {"penalty": "none", "missing": "impute"}),
    "cox": (partial(clinical, "cox", 100_000, 25), {"formula": FORMULAS["cox"], "horizon": 1000}),
    "classes": (partial(clinical, "multinomial", 100_000, 15), {"family": "multinomial"}),
    "tall": (partial(clinical, "gaussian", 500_000, 5), {"family": "gaussian"}),
    "copies": (partial(clinical, "binomial", 20_000, 20), {"penalty": "lasso", "missing": "multiple"}),
    "codes": (partial(coded, 200_000, 3000), {}),
    "plain-codes": (partial(coded, 20_000, 600), {"penalty": "none"}),
    "wide": (partial(genes, 1500, 10_000), {}),
    "boosting": (partial(clinical, "binomial", 100_000, 50), {"models": "boosting"}),
}


def peak_since_last_asked():
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    Path("/proc/self/clear_refs").write_text("5")
    return 1024 * int(status["VmHWM"].split()[0])


def measure(name):
    table, options = SHAPES[name]
    table, noted = table(0, 1), []
    memory.require = lambda need, *_: noted.extend([need, peak_since_last_asked(), peak_since_last_asked()])
    study = bedside.compare if "models" in options else bedside.develop
    quick = {"formula": "y ~ .", "validation": "split", "bootstrap": 1, "folds": 2, "jobs": 1}
    with TemporaryDirectory() as folder:
        study(table, **quick | options).save(folder)
    need, _, start = noted
    peak = peak_since_last_asked() - start
    shape = f"{len(table):,} × {table.shape[1] - 1:,}"
    print(f"| {name} | {shape} | {need / 1e6:,.0f} | {peak / 1e6:,.0f} | {need / peak:.2f} |")


if __name__ == "__main__":
    if len(names := sys.argv[1:] or list(SHAPES)) == 1:
        measure(names[0])
    else:
        print("| study | table | estimate, MB | peak, MB | ratio |\n|---|---|---|---|---|", flush=True)
        for name in names:
            subprocess.run([sys.executable, "-m", "benchmarks.memory", name], check=False)
