"""The flexible regression beside the simple one and tuned boosting, and what it adds by chance.

python -m benchmarks.flexible [accuracy] [chance]
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from bedside.design.build_cohort import build_cohort
from bedside.design.cohort import Cohort
from bedside.models.learners.boosting import train_boosting
from bedside.models.learners.flexible import Flexible
from bedside.models.learners.learner import Learner
from bedside.models.learners.stepwise import choose_interactions, with_splines
from bedside.models.recipe import Regression
from benchmarks import workloads

TRAINING_ROWS = 23_563  # 70% of the workload
TEST_ROWS = 50_000


def registry(planted: bool) -> tuple[Cohort, Cohort]:
    """Training and test rows of the registry workload, or of its predictors with a planted truth."""
    X, y = workloads.make("registry_logistic", rows=TRAINING_ROWS + TEST_ROWS)
    if planted:
        rng = np.random.default_rng(1)
        a, b, c = np.argsort(-X[:, 2:].mean(0))[:3] + 2
        linear = X @ (rng.normal(0, 0.6, X.shape[1]) * (rng.random(X.shape[1]) < 0.4))
        eta = linear + 1.5 * np.abs(X[:, 0]) + 1.2 * X[:, a] * X[:, b] + 0.8 * X[:, 1] * X[:, c]
        y = rng.random(len(X)) < expit(eta - eta.mean() - 3.3)
        print(f"Planted: a curve in x0, x{a}:x{b} and x1:x{c}; {y.mean():.0%} events")
    table = pd.DataFrame(X).add_prefix("x").assign(y=y.astype(int))
    return build_cohort(table[:TRAINING_ROWS], "y ~ ."), build_cohort(table[TRAINING_ROWS:], "y ~ .")


def accuracy() -> None:
    simple = Regression("simple", "binomial", "none")
    for planted in (False, True):
        train, test = registry(planted)
        simple.fit(train, 1)  # loads the compiled solver, so that no timing includes it
        for recipe in (simple, Flexible("flexible", "binomial"), Learner("boosting", train_boosting)):
            start = time.process_time()
            fitted = recipe.fit(train, 1)
            seconds = time.process_time() - start
            auc = roc_auc_score(test.outcome.values, fitted.score(test).value)
            print(f"{'planted' if planted else 'linear':8}{recipe.name:9} AUC {auc:.4f} {seconds:6.1f} s")
            if recipe.name == "flexible":
                print(f"    {fitted.note} First: {', '.join(fitted.stepwise[:3])}")


def chance(repeats: int = 30) -> None:
    """Main effects only, from 4 correlated numbers and 12 flags."""
    rng = np.random.default_rng(2)
    for family in ("binomial", "cox", "ordinal", "negbin", "gaussian"):
        for rows in (500, 2000):
            entered = tried = 0
            for _ in range(repeats):
                X = rng.normal(size=(rows, 16)) + 0.5 * rng.normal(size=(rows, 1))
                X[:, 4:] = X[:, 4:] > rng.uniform(0, 1, 12)
                outcome, left = outcome_of(family, X[:, 2:6] @ [0.4, -0.4, 0.6, -0.6], rng)
                table = pd.DataFrame(X).add_prefix("x").assign(**outcome)
                cohort = build_cohort(table, f"{left} ~ .", family=family)
                selection = choose_interactions(with_splines(cohort), "efron")
                entered, tried = entered + len(selection.terms), tried + selection.pairs
            print(f"{family:9}{rows:5} rows: {entered} of {tried:,} pairs entered, {entered / tried:.2%}")


def outcome_of(family: str, eta: np.ndarray, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], str]:
    n = len(eta)
    if family == "cox":
        death, censoring = rng.exponential(np.exp(-eta)), rng.exponential(1, n)
        return {"t": np.minimum(death, censoring), "d": (death <= censoring).astype(int)}, "Surv(t, d)"
    if family == "negbin":
        return {"y": rng.poisson(np.exp(eta + 1) * rng.gamma(2, 0.5, n))}, "y"
    if family == "gaussian":
        return {"y": eta + rng.normal(size=n)}, "y"
    cuts = [0.8] if family == "binomial" else [-1, 0, 1.5]
    return {"y": np.digitize(eta + rng.logistic(size=n), cuts)}, "y"


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["accuracy", "chance"]:
            {"accuracy": accuracy, "chance": chance}[part]()
