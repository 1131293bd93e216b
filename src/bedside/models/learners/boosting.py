"""Gradient-boosted trees with four splits each."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from bedside.core.arrays import Floats
from bedside.core.resampling import Split
from bedside.models.learners.training import LARGE, Trained, TrainingSet, draw_seed

MOST_TREES = 10_000
SHRINKAGES = (0.1, 0.01, 0.001)
# Each lower shrinkage costs ten times more, so it is tried only if the last step down gained this share.
WORTHWHILE = 0.02


def train_boosting(sample: TrainingSet, rng: np.random.Generator) -> Trained:
    seed, large = draw_seed(rng), len(sample) > LARGE
    splits = [sample.split(0.2, rng)] if large else sample.cross_validation(rng)
    tried: list[tuple[float, int, float]] = []
    for shrinkage in SHRINKAGES[:2] if large else SHRINKAGES:
        losses = _mean_losses([_losses(sample, split, shrinkage, seed) for split in splits])
        tried.append((losses.min(), int(losses.argmin()) + 1, shrinkage))
        if len(tried) > 1 and tried[-2][0] - tried[-1][0] < WORTHWHILE * abs(tried[-2][0]):
            break
    _, trees, shrinkage = min(tried)
    how = "on one inner split" if large else f"by {len(splits)}-fold cross-validation"
    return Trained(
        sample.fit(_booster(sample, shrinkage, seed, max_iter=trees, early_stopping=False)),
        f"{trees:,} trees with shrinkage {shrinkage:g}, chosen {how} with early stopping, "
        f"from shrinkages down to {tried[-1][2]:g}",
    )


def _losses(sample: TrainingSet, split: Split, shrinkage: float, seed: int) -> Floats:
    """One run's held-out loss at every number of trees from 1, until it has long stopped falling."""
    held_out = sample.take(split.test)
    if sample.outcome.kind.has_levels:  # no booster can score a class that it never saw
        seen = np.isin(held_out.outcome.values, sample.outcome.values[split.train])
        held_out = held_out.take(np.flatnonzero(seen))
    booster = _booster(sample, shrinkage, seed, max_iter=MOST_TREES, early_stopping=True, tol=0)
    booster.set_params(
        n_iter_no_change=round(2 / shrinkage), scoring="accuracy" if sample.by_misclassification else "loss"
    )
    sample.take(split.train).fit(
        booster, X_val=held_out.X, y_val=held_out.outcome.values, sample_weight_val=held_out.outcome.weights
    )
    return -np.asarray(booster.validation_score_[1:])


def _mean_losses(runs: list[Floats]) -> Floats:
    """A run that stopped early keeps its last loss."""
    longest = max(map(len, runs))
    return np.asarray(np.mean([np.pad(run, (0, longest - len(run)), "edge") for run in runs], axis=0))


def _booster(sample: TrainingSet, shrinkage: float, seed: int, **stopping: Any) -> Any:
    recipe = {"learning_rate": shrinkage, "max_leaf_nodes": 5, "random_state": seed, **stopping}
    if sample.is_classified:
        return HistGradientBoostingClassifier(**recipe)
    return HistGradientBoostingRegressor(
        "poisson" if sample.outcome.kind.is_whole else "squared_error", **recipe
    )
