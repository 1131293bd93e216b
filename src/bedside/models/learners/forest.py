"""A random forest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from bedside.models.learners.training import LARGE, Trained, TrainingSet, draw_seed, predict

TREES = (400, 600, 800, 1000)
PREDICTORS_A_SPLIT = (6, 11, 16)
# Leaves of one patient would give risks of 0 and 1.
SMALLEST_LEAF = 5


def train_forest(sample: TrainingSet, rng: np.random.Generator) -> Trained:
    seed, part = draw_seed(rng), sample.at_most(2 * LARGE, rng)
    # A tree that lacks a row has often seen its cluster, so out-of-bag error would flatter it.
    clustered = len(np.unique(part.units)) < len(part)
    grown_on, held_out = map(part.take, part.split(0.3, rng)) if clustered else (part, None)
    losses = {
        (trees, predictors): loss
        for predictors in sorted({min(count, sample.X.shape[1]) for count in PREDICTORS_A_SPLIT})
        for trees, loss in _losses(_grow(grown_on, max(TREES), predictors, seed), grown_on, held_out)
    }
    trees, predictors = min(losses, key=losses.__getitem__)
    how = "on held-out clusters" if clustered else "by out-of-bag error"
    if len(part) < len(sample):
        how += f" in a stratified subsample of {len(part):,} rows"
    return Trained(
        _grow(sample, trees, predictors, seed),
        f"{trees} trees and {predictors} predictors a split, chosen {how}",
    )


def _grow(sample: TrainingSet, trees: int, predictors: int, seed: int) -> Any:
    forest = RandomForestClassifier if sample.outcome.kind.is_yes_or_no else RandomForestRegressor
    return sample.fit(
        forest(trees, max_features=predictors, min_samples_leaf=SMALLEST_LEAF, random_state=seed)
    )


def _losses(forest: Any, grown_on: TrainingSet, held_out: TrainingSet | None) -> Iterator[tuple[int, float]]:
    """The loss after each number of trees, on the held-out rows or else out of bag."""
    scored = held_out or grown_on
    X = scored.X.astype(np.float32)
    total, votes = np.zeros((2, len(scored)))
    for count, (tree, drawn) in enumerate(
        zip(forest.estimators_, forest.estimators_samples_, strict=True), 1
    ):
        unseen = 1 if held_out else np.bincount(drawn, minlength=len(scored)) == 0
        total += unseen * predict(tree, X)
        votes += unseen
        if count in TREES:
            voted = np.flatnonzero(votes)
            yield count, scored.take(voted).loss(total[voted] / votes[voted])
