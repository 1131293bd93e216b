"""Run glmnet and adelie, each in a process of its own, on the same numbers as bedside."""

import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.speed_clock import BATCH, BUDGET

ROOT = Path(__file__).parent.parent
_ADELIE_PYTHON = str(ROOT / ".venv-adelie/bin/python")
_COMMANDS = {
    "glmnet": ["Rscript", str(ROOT / "benchmarks/speed_glmnet.R")],
    "adelie": [_ADELIE_PYTHON, "-m", "benchmarks.speed_adelie"],
}
_VERSION_COMMANDS = {
    "glmnet": ["Rscript", "-e", "cat(format(packageVersion('glmnet')))"],
    "adelie": [_ADELIE_PYTHON, "-c", "import adelie; print(adelie.__version__)"],
}
REMEDIES = {
    "glmnet": "install glmnet 5 (conda-forge's r-glmnet), and put Rscript on PATH",
    "adelie": "`make bench` installs it in .venv-adelie",
}


class Run(NamedTuple):
    seconds: float
    intercept: np.ndarray
    coef: np.ndarray


def version(peer: str) -> str | None:
    """None if the peer is absent."""
    command = _VERSION_COMMANDS[peer]
    if shutil.which(command[0]) is None:
        return None
    answer = subprocess.run(command, capture_output=True, text=True)
    return answer.stdout.strip() if answer.returncode == 0 else None


def run(peer, X, y, family, alpha, lambdas, task="path", sparse=False) -> Run:
    # The Cox fits of both peers converge badly unless X is centred, and glmnet refuses a time of 0.
    centre = X.mean(axis=0) if family == "cox" else 0
    y = y + [1, 0] if family == "cox" else y  # noqa: RUF005
    job = {"task": task, "family": family, "rows": len(X), "alpha": alpha, "sparse": int(sparse)}
    job |= {"batch": BATCH, "budget": BUDGET}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for label, array in {"X": X - centre, "y": y, "lambdas": lambdas}.items():
            array.ravel(order="F").tofile(folder / label)
        (folder / "job.json").write_text(json.dumps(job))
        (folder / "job.R").write_text(
            f"list({', '.join(f'{key} = {value!r}' for key, value in job.items())})\n"
        )
        answer = subprocess.run([*_COMMANDS[peer], name], cwd=ROOT, capture_output=True, text=True)
        if answer.returncode:
            raise RuntimeError(f"{peer} failed:\n{answer.stderr}")
        result = np.fromfile(folder / "result")
    classes = [len(np.unique(y))] if family == "multinomial" else []
    fits = result[1:].reshape(-1, *classes, X.shape[1] + 1)
    return Run(result[0], fits[..., 0], fits[..., 1:])


def pscl_fit(frame, family: str) -> tuple[float, float]:
    """pscl's time and log-likelihood for the first column on the others; NaN if it is absent."""
    return tuple(_answer_of("speed_pscl.R", frame, family) or [np.nan, np.nan])


def cause_specific_seconds(frame, horizon: float) -> float:
    """riskRegression's time for the study; NaN if it is absent. The columns start with time and status."""
    return (_answer_of("speed_competing.R", frame, horizon) or [np.nan])[0]


def _answer_of(script: str, frame, argument) -> list[float]:
    """The numbers on the last line that an R script prints; none if it cannot run."""
    if shutil.which("Rscript") is None:
        return []
    with TemporaryDirectory() as name:
        frame.to_csv(table := Path(name, "table.csv"), index=False)
        command = ["Rscript", ROOT / "benchmarks" / script, table, str(argument)]
        answer = subprocess.run(command, capture_output=True, text=True)
    return [] if answer.returncode else [float(word) for word in answer.stdout.splitlines()[-1].split()]
