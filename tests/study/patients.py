"""Simulated patients, and a quick way to run the command in this process."""

import sys

import numpy as np
import pandas as pd
import pytest

from bedside.cli import main

QUICK = {"validation": "none", "bootstrap": 0, "jobs": 1}
OUTCOMES = {
    "binomial": "died",
    "cox": "Surv(time, event)",
    "ordinal": "ordered(grade)",
    "poisson": "visits",
    "negbin": "visits",
    "gaussian": "score",
}


def patients(n=300, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n).round(),
            "marker": rng.lognormal(size=n),
            "noise": rng.normal(size=n),
            "sex": rng.choice(["f", "m"], n),
            "stage": rng.choice(["I", "II", "III"], n),
        }
    )
    eta = (table.age - 60) / 12 + (table.stage == "III") - 0.5
    death, censoring = rng.exponential(np.exp(-eta)), rng.exponential(2, n)
    return table.assign(
        died=(eta + rng.logistic(size=n) > 0).astype(int),
        time=np.ceil(20 * np.minimum(death, censoring)),
        event=(death <= censoring).astype(int),
        grade=np.digitize(eta + rng.logistic(size=n), [-1.5, 0, 1.5]),
        visits=rng.poisson(np.exp(eta / 2) * rng.gamma(2, 1, n)),
        score=eta + rng.normal(size=n),
    )


def formula(family="binomial", right="age + marker + noise + sex + stage"):
    return f"{OUTCOMES[family]} ~ {right}"


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `bedside …` in a scratch folder, and gives the exit status, the output and the errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("bedside.cli.take_over_process", lambda: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bedside", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
