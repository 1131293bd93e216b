"""One row of `benchmarks.commands` from Python: a data frame to a saved folder, in a session under way.

It prints the least seconds by the clock, and of CPU, over the calls that fit in the budget.
"""

import json
import sys
import time
from functools import partial

import pandas as pd
import psutil

import bedside

BUDGET = 10  # seconds


def cpu_seconds():
    """With those of the workers, living or not."""
    own = psutil.Process()
    living = sum(sum(worker.cpu_times()[:2]) for worker in own.children(recursive=True))
    return time.process_time() + sum(own.cpu_times()[2:4]) + living


def call_for(command, model, formula, options):
    table = pd.read_csv("table.csv")
    if command == "describe":
        return partial(bedside.describe, table, **options)
    if command in ("predict", "patient"):
        rows = table if command == "predict" else table.dropna().head(1)
        return partial(bedside.load_model(model).predict, rows)
    study = getattr(bedside, "develop" if command == "fit" else command)
    return lambda: study(table, *formula, **options).save(f"{model}-out", overwrite=True)


if __name__ == "__main__":
    command, *rest = json.loads(sys.argv[1])
    call, costs, begun = call_for(command, *rest), [], time.perf_counter()
    batch = 100 if command == "patient" else 1
    while len(costs) < 3 and time.perf_counter() - begun < BUDGET:
        cpu, clock = cpu_seconds(), time.perf_counter()
        for _ in range(batch):
            call()
        costs.append([(time.perf_counter() - clock) / batch, (cpu_seconds() - cpu) / batch])
    print(list(map(min, zip(*costs, strict=True))))
