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
HAZARD_TREES, HAZARD_LEAVES = 300, (10, 30, 90)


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


def train_hazard_forest(sample: TrainingSet, rng: np.random.Generator) -> Trained:
    """An interval's events are rare, so it is the size of the leaves that matters."""
    seed, part, predictors = draw_seed(rng), sample.at_most(4 * LARGE, rng), max(2, sample.X.shape[1] // 3)
    grown_on, held_out = map(part.take, part.split(0.3, rng))

    def loss(leaf: int) -> float:
        return held_out.loss(predict(_grow(grown_on, HAZARD_TREES // 4, predictors, seed, leaf), held_out.X))

    leaf = min(HAZARD_LEAVES, key=loss)
    how = f"{HAZARD_TREES} trees and leaves of at least {leaf} rows, chosen on held-out patients"
    return Trained(_grow(sample, HAZARD_TREES, predictors, seed, leaf), how)


def _grow(sample: TrainingSet, trees: int, predictors: int, seed: int, leaf: int = SMALLEST_LEAF) -> Any:
    forest = RandomForestClassifier if sample.is_classified else RandomForestRegressor
    return sample.fit(forest(trees, max_features=predictors, min_samples_leaf=leaf, random_state=seed))


def _losses(forest: Any, grown_on: TrainingSet, held_out: TrainingSet | None) -> Iterator[tuple[int, float]]:
    """The loss after each number of trees, on the held-out rows or else out of bag."""
    scored = held_out or grown_on
    X = scored.X.astype(np.float32)
    width = len(scored.outcome.levels)
    total, votes = np.zeros((width, len(scored)) if width else len(scored)), np.zeros(len(scored))
    for count, (tree, drawn) in enumerate(
        zip(forest.estimators_, forest.estimators_samples_, strict=True), 1
    ):
        unseen = 1 if held_out else np.bincount(drawn, minlength=len(scored)) == 0
        if width:  # a tree numbers its forest's classes anew
            total[forest.classes_.astype(int)] += unseen * tree.predict_proba(X).T
        else:
            total += unseen * predict(tree, X)
        votes += unseen
        if count in TREES:
            voted = np.flatnonzero(votes)
            yield count, scored.take(voted).loss((total[..., voted] / votes[voted]).T)
