"""The AUC under `--cluster`, against the final model's AUC among the patients of new clusters.

    python -m benchmarks.clusters [--repetitions N] [--seed N] [--settings NAME ...] [--schemes NAME ...]

A logistic regression has one predictor that describes the patient and one that describes the hospital.
Hospitals also differ in a way that no predictor shows.
"""

import argparse
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from bedside import metrics
from bedside.design.build_cohort import build_cohort
from bedside.evaluation.validation.plan import plan_for
from bedside.evaluation.validation.resampling import resample
from bedside.evaluation.validation.scoring import overall
from benchmarks.sites import Logistic

SCHEMES = ["nested", "split", "bootstrap"]


class Setting(NamedTuple):
    sizes: list[int]
    patient: float = 0.6  # the log odds ratio of the patient's predictor
    hospital: float = 0.8  # and of the hospital's
    unexplained: float = 0.3  # the standard deviation of the hospitals' intercepts
    described: int = 1  # the hospital's predictors, of which only the first can have an effect


SETTINGS = {
    "10 of 100": Setting([100] * 10),
    "10 of 30 to 300": Setting(np.geomspace(30, 300, 10).astype(int).tolist()),
    "1,500 and 9 of 150": Setting([1500] + [150] * 9),
    "5 of 150": Setting([150] * 5),
    "20 of 50": Setting([50] * 20),
    "200 of 5": Setting([5] * 200),
    "10 of 100, noise": Setting([100] * 10, 0, 0, 0.8, 3),
    "60 of 5, noise": Setting([5] * 60, 0, 0, 2, 10),
}


def simulate(setting, sizes, rng):
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    X = np.column_stack(
        [rng.normal(size=len(cluster)), rng.normal(size=(len(sizes), setting.described))[cluster]]
    )
    eta = (
        X[:, :2] @ [setting.patient, setting.hospital]
        + setting.unexplained * rng.normal(size=len(sizes))[cluster]
    )
    table = pd.DataFrame(X).add_prefix("x").assign(y=rng.binomial(1, expit(eta - 1)), cluster=cluster)
    return build_cohort(table, "y ~ .", cluster="cluster")


def study(setting, scheme, population, rng):
    cohort = simulate(setting, setting.sizes, rng)
    plan = plan_for(cohort, 2, scheme, 25 if scheme == "bootstrap" else None, seed=int(rng.integers(2**31)))
    (auc,) = overall(resample([Logistic()], cohort, plan), "model", [metrics.metric("auc")])
    truth = metrics.auc(population.outcome.values, Logistic().fit(cohort, 0).score(population).score).estimate
    return truth, *auc[:3]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--settings", nargs="+", default=list(SETTINGS), choices=list(SETTINGS))
    parser.add_argument("--schemes", nargs="+", default=SCHEMES, choices=SCHEMES)
    options = parser.parse_args()

    print(
        f"| clusters | truth | {' | '.join(options.schemes)} |\n" + "|---" * (2 + len(options.schemes)) + "|"
    )
    for name in options.settings:
        setting, cells = SETTINGS[name], []
        for scheme in options.schemes:
            rng = np.random.default_rng([options.seed, *name.encode()])
            population = simulate(setting, [1] * 30_000, rng)
            studies = [study(setting, scheme, population, rng) for _ in range(options.repetitions)]
            truth, estimate, lower, upper = np.transpose(studies)
            error, covered = estimate - truth, (lower <= truth) & (truth <= upper)
            bias, spread, width = np.nanmean(error), np.nanstd(error), np.nanmean(upper - lower)
            cells.append(f"{bias:+.3f}, {spread:.3f}, {covered.mean():.0%}, {width:.2f}")
        print(f"| {name} | {truth.mean():.3f} | " + " | ".join(cells) + " |", flush=True)
    print("\nThe error's mean and standard deviation, and the interval's coverage and width.")
    print(f"{options.repetitions} studies a cell; {time.process_time():.0f} CPU s.")


if __name__ == "__main__":
    main()
