"""A machine-learning method as a recipe. It sees the same design columns as a penalized regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bedside import families
from bedside.core.arrays import Floats
from bedside.design.cohort import Cohort
from bedside.design.design import Design
from bedside.design.learn_design import learn_design
from bedside.families import Family
from bedside.families.predictions import Predictions
from bedside.models.learners.custom import shuffled
from bedside.models.learners.training import Trained, TrainingSet, level_chances, predict
from bedside.solver.path.fitting import fit_path

# A count's mean must be positive, whatever a regressor says.
SMALLEST_MEAN = 1e-3


@dataclass(frozen=True)
class FittedLearner:
    design: Design
    estimator: Any
    how: str
    dispersion: float

    def score(self, cohort: Cohort, horizon: float | None = None) -> Predictions:
        X = features(self.design, cohort, hasattr(self.estimator, "feature_names_in_"))
        outcome = cohort.outcome
        if outcome.kind.has_levels:
            chances = level_chances(self.estimator, X, len(outcome.levels))
            return Predictions.of(chances, chances @ np.arange(len(outcome.levels)) * outcome.kind.is_ordered)
        value = predict(self.estimator, X)
        return Predictions.of(
            np.maximum(value, SMALLEST_MEAN) if outcome.kind.is_whole else value, value, self.dispersion
        )


@dataclass(frozen=True)
class Learner:
    name: str
    train: Callable[[TrainingSet, np.random.Generator], Trained]
    folds: int = 10
    by_misclassification: bool = False
    named_columns: bool = False  # so that a user's pipeline can pick columns by name
    allows_optimism: bool = False

    def fit(self, cohort: Cohort, seed: int) -> FittedLearner:
        design, rng = learn_design(cohort, penalized=True), np.random.default_rng(seed)
        X = features(design, cohort, self.named_columns)
        sample = TrainingSet(X, cohort.outcome, cohort.units, self.folds, self.by_misclassification)
        sample = shuffled(sample, rng) if self.named_columns else sample
        estimator, how = self.train(sample, rng)
        family = families.family(cohort.family)
        if family.is_joint:  # a learner gives only a mean, so it has no zero part
            family = families.usual_family(family.kind, dispersed=True)
        dispersion = _dispersion(estimator, sample, family, rng)
        return FittedLearner(design, estimator, how, dispersion)


def features(design: Design, cohort: Cohort, named: bool) -> Any:
    # In name order, so that the order of the table's columns changes no random choice.
    order = np.argsort(design.names)
    X = design.encode(cohort).X[:, order]
    return pd.DataFrame(X, columns=np.array(design.names)[order]) if named else X


def _dispersion(estimator: Any, sample: TrainingSet, family: Family, rng: np.random.Generator) -> float:
    """σ² or θ, from held-out rows: a forest's residuals on its own rows are far too small."""
    if family.dispersion is None:
        return np.inf if family.kind.is_whole else np.nan
    train, test = map(sample.take, sample.split(0.25, rng))
    mean: Floats = predict(train.fit(clone(estimator)), test.X)
    y, weights = test.outcome.values, test.outcome.weights
    if family.dispersion == "variance":
        return float(np.average((y - mean) ** 2, weights=weights))
    offset = family.link.link(np.maximum(mean, SMALLEST_MEAN))
    return float(
        fit_path(np.empty((len(y), 0)), y, family.name, "none", weights=weights, offset=offset).theta[0]
    )
