"""A support vector machine with a radial kernel and sigmoid probabilities."""

from dataclasses import replace
from itertools import product

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bedside.core.arrays import Floats
from bedside.core.resampling import Split
from bedside.models.learners.training import LARGE, Trained, TrainingSet

GRID = list(product([1.0, 10.0, 100.0, 1000.0], [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]))
# Successive halving: the rows of each round, and the candidates that go on from it.
ROUNDS = [(1_500, 8), (4_000, 3), (10_000, 1)]
# Training time grows faster than the square of the rows.
MOST_ROWS = 35_000


def train_svm(sample: TrainingSet, rng: np.random.Generator) -> Trained:
    scaler = StandardScaler().fit(sample.X, sample_weight=sample.outcome.weights)
    sample = replace(sample, X=scaler.transform(sample.X))
    if len(sample) <= LARGE:
        splits = sample.cross_validation(rng)
        cost, gamma = _ranked(GRID, sample, splits)[0]
        how = f"by {len(splits)}-fold cross-validation"
    else:
        candidates = GRID
        for rows, survivors in ROUNDS:
            part = sample.at_most(rows, rng)
            candidates = _ranked(candidates, part, [part.split(0.3, rng)])[:survivors]
        cost, gamma = candidates[0]
        how = f"by successive halving, on stratified subsamples of up to {len(part):,} rows"
        if len(sample) > MOST_ROWS:
            how += f"; trained on a stratified subsample of {MOST_ROWS:,} rows"
        sample = sample.at_most(MOST_ROWS, rng)
        splits = sample.cross_validation(rng, folds=3)
    machine = CalibratedClassifierCV(_machine(cost, gamma), cv=splits, ensemble=False)
    return Trained(
        make_pipeline(scaler, sample.fit(machine)), f"C = {cost:g} and γ = {gamma:g}, chosen {how}"
    )


def _ranked(
    grid: list[tuple[float, float]], sample: TrainingSet, splits: list[Split]
) -> list[tuple[float, float]]:
    """The candidates, best first, by the loss of their held-out margins once a sigmoid makes them risks."""
    held_out = sample.take(np.concatenate([test for _, test in splits]))

    def loss(candidate: tuple[float, float]) -> float:
        margins = [_margins(sample.take(train), candidate, sample.X[test]) for train, test in splits]
        # Stretched, they all but escape the default penalty, whose option differs between versions.
        scored = replace(held_out, X=100 * np.concatenate(margins))
        return scored.loss(scored.predicted_by(scored.fit(LogisticRegression(max_iter=1000))))

    return sorted(grid, key=loss)


def _margins(train: TrainingSet, candidate: tuple[float, float], X: Floats) -> Floats:
    """One column, or one for each class. A class that the machine never saw has the least."""
    machine = train.fit(_machine(*candidate))
    found = machine.decision_function(X)
    if not train.outcome.kind.has_levels:
        return np.asarray(found[:, None])
    margins = np.full((len(X), len(train.outcome.levels)), found.min())
    margins[:, machine.classes_.astype(int)] = found if found.ndim == 2 else np.outer(found, [-1, 1])
    return margins


def _machine(cost: float, gamma: float) -> SVC:
    return SVC(C=cost, gamma=gamma, cache_size=500)
