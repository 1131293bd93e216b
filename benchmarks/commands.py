"""Time what users run, beside the released commit: seconds by the clock, CPU seconds and peak memory.

    python -m benchmarks.commands [ROW ...] [--seed N] [--scale X] [--rounds N] [--alone] [--list]

A row is a name or a pattern, such as 'fit-*-small'. Without any it runs the table of docs/performance.md,
and '*' runs them all, which takes hours. The clock means little unless the computer is otherwise idle.
It needs Linux or a Mac.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks.commands_rows import HEADLINE, ROWS

RELEASED = "b3d8f9b"
ROOT = Path(__file__).parent.parent
MODEL_ROWS = 5000  # that the model for `validate` and `predict` is fitted to
QUICK = {"validation": "none", "bootstrap": 0}


class Cost(NamedTuple):
    clock: float
    cpu: float  # with that of the workers
    memory: float  # bytes, of all the processes together


def released_source():
    folder = ROOT / ".released" / RELEASED
    if not folder.exists():
        archive = subprocess.run(
            ["git", "archive", RELEASED, "src"], cwd=ROOT, capture_output=True, check=True
        )
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    return folder / "src"


def measure(arguments, source, **environment):
    """The cost of a Python process, and what it printed."""
    # An installed package has its bytecode, which the warm-up writes.
    environment = os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""} | environment
    peaks, done, start = [0], threading.Event(), time.perf_counter()
    with Path("stdout").open("w") as out, Path("stderr").open("w") as errors:
        process = psutil.Popen([sys.executable, *arguments], env=environment, stdout=out, stderr=errors)
    threading.Thread(target=watch_memory, args=(process, peaks, done), daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    clock = time.perf_counter() - start
    done.set()
    if status:
        raise ChildProcessError(Path("stderr").read_text().strip().rpartition("\n")[2])
    largest = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(clock, usage.ru_utime + usage.ru_stime, max(largest, *peaks)), Path("stdout").read_text()


def watch_memory(process, peaks, done):
    """A page that several processes share counts once."""
    while not done.wait(0.5):
        with suppress(psutil.Error):
            family = (each.memory_full_info() for each in [process, *process.children(recursive=True)])
            peaks.append(sum(getattr(each, "pss", each.uss) for each in family))


def command(*words, **options):
    return ["-m", "bedside", *words, *(f"--{name}={value}" for name, value in options.items())]


def arguments_for(row, model):
    """Of the timed process."""
    if row.command == "demo":
        return command("demo", row.formula, **row.options)
    is_fit, formula, options = row.command in ("fit", "compare"), [], row.options
    if is_fit:
        formula, options = [row.formula], row.fitting | options
    elif row.command == "validate":
        options = options | {"model": model}
    if row.python:
        call = json.dumps([row.command, model, formula, options])
        return ["-P", ROOT / "benchmarks/commands_call.py", call]
    saved = [model] if row.command == "predict" else []
    out = "out.csv" if row.command in ("predict", "describe") else f"{model}-out"
    return command(row.command, *saved, "table.csv", *formula, "--overwrite", out=out, **options)


def cost_of(row, side, source):
    arguments = arguments_for(row, side)
    with TemporaryDirectory() as empty:
        cost, printed = measure(arguments, source, **{"NUMBA_CACHE_DIR": empty} if row.first else {})
    return Cost(*json.loads(printed), cost.memory) if row.python else cost


@cache
def warm_up(source, family):
    """Compile the solver, which only the rows named 'first' are charged for."""
    row = ROWS[f"fit-{family}-small"]
    row.table(0, 0.3).to_csv("warm.csv", index=False)
    options = row.fitting | QUICK | {"penalty": "lasso", "out": "warm"}
    measure(command("fit", "warm.csv", row.formula, "--overwrite", **options), source)


def prepare(row, side, source):
    warm_up(source, family_of(row))
    if row.command in ("validate", "predict", "patient"):
        measure(
            command("fit", "head.csv", row.formula, "--overwrite", out=side, **row.fitting, **QUICK), source
        )


def race(row, sides, options):
    """Each side's least costs. The sides take turns."""
    costs = {side: [] for side in sides}
    if row.table:
        table = row.table(options.seed, options.scale)
        table.to_csv("table.csv", index=False)
        table.head(MODEL_ROWS).to_csv("head.csv", index=False)
        del table
    for _ in range(options.rounds):
        for side, source in sides.items():
            try:
                if not costs[side]:
                    prepare(row, side, source)
                costs[side].append(cost_of(row, side, source))
            except ChildProcessError as error:
                print(f"{side} failed: {error}", file=sys.stderr)
    return {side: Cost(*map(min, zip(*own, strict=True))) for side, own in costs.items() if own}


def family_of(row):
    demos = {"survival": "cox", "counts": "negbin", "ordinal": "ordinal"}
    return row.fitting.get("family") or demos.get(row.formula, "binomial")


def cells(costs):
    before, now = costs.get("released"), costs.get("now")
    for measured in ("clock", "cpu"):
        yield from (f"{getattr(side, measured):.3g}" if side else "–" for side in (before, now))
        yield f"{getattr(before, measured) / getattr(now, measured):.1f}×" if before and now else "–"
    yield from (f"{side.memory / 1e6:,.0f}" if side else "–" for side in (before, now))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=HEADLINE)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of each table")
    parser.add_argument("--rounds", type=int, default=1, help="how many turns each side gets")
    parser.add_argument("--alone", action="store_true", help="leave out the released side")
    parser.add_argument("--list", action="store_true", help="print the names of the rows")
    options = parser.parse_args()
    if options.list:
        print(*ROWS, sep="\n")
        return
    if unknown := [each for each in options.rows if not any(fnmatch(name, each) for name in ROWS)]:
        parser.error(f"no such row: {', '.join(unknown)}. --list names them.")

    head = ["row", "clock before", "now", "faster", "CPU before", "now", "faster", "MB before", "now"]
    print(f"| {' | '.join(head)} |\n{'|---' * len(head)}|")
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in dict.fromkeys(name for each in options.rows for name in ROWS if fnmatch(name, each)):
            sides = {"released": released_source()} if ROWS[name].released and not options.alone else {}
            costs = race(ROWS[name], sides | {"now": ROOT / "src"}, options)
            print(f"| {name} | {' | '.join(cells(costs))} |", flush=True)


if __name__ == "__main__":
    main()
