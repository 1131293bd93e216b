"""The rows that a machine-learning method is tuned on, and what comes of the tuning."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bedside.core.arrays import Floats, Ints
from bedside.core.resampling import Split, assign_folds, leave_out, random_split
from bedside.families.outcomes import Outcome

# Above this many rows the full grids take too long, and each method says what it did instead.
LARGE = 3_000
# A forest can predict exactly 0, which no loss should punish without bound.
SMALLEST_RISK = 1e-3


class Trained(NamedTuple):
    estimator: Any
    how: str  # what was tuned and chosen, for the report


@dataclass(frozen=True)
class TrainingSet:
    X: Any  # an array, or a frame with the design's names
    outcome: Outcome
    units: Ints
    folds: int
    by_misclassification: bool

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Ints) -> Self:
        return replace(
            self, X=self.X.take(rows, axis=0), outcome=self.outcome.take(rows), units=self.units[rows]
        )

    def at_most(self, rows: int, rng: np.random.Generator) -> Self:
        """A stratified subsample of about this size, or all of a smaller sample."""
        return self if len(self) <= rows else self.take(self.split(rows / len(self), rng).test)

    def split(self, share: float, rng: np.random.Generator) -> Split:
        return random_split(self.outcome.stratifier, self.units, share, rng)

    def cross_validation(self, rng: np.random.Generator, folds: int | None = None) -> list[Split]:
        return leave_out(assign_folds(self.outcome.stratifier, self.units, folds or self.folds, rng))

    def fit(self, estimator: Any, y: Any = None, **more: Any) -> Any:
        # Some estimators take no weights, and a forest draws its samples differently when given any.
        if np.any(self.outcome.weights != 1):
            weights = self.outcome.weights / self.outcome.weights.mean()
            more |= dict.fromkeys(weight_keywords(estimator), weights)
        return estimator.fit(self.X, self.outcome.values if y is None else y, **more)

    def predicted_by(self, estimator: Any) -> Floats:
        levels = len(self.outcome.levels)
        return level_chances(estimator, self.X, levels) if levels else predict(estimator, self.X)

    @property
    def is_classified(self) -> bool:
        return self.outcome.kind.is_yes_or_no or self.outcome.kind.has_levels

    def loss(self, predicted: Floats) -> float:
        """The mean held-out loss, up to terms that no prediction changes."""
        y = self.outcome.values
        if self.by_misclassification:
            losses = (predicted >= 0.5) != y
        elif self.outcome.kind.is_yes_or_no:
            losses = -np.log(np.maximum(np.where(y == 1, predicted, 1 - predicted), SMALLEST_RISK))
        elif self.outcome.kind.has_levels:
            losses = -np.log(np.maximum(predicted[self.outcome.indicators], SMALLEST_RISK))
        elif self.outcome.kind.is_whole:
            losses = predicted - xlogy(y, np.maximum(predicted, SMALLEST_RISK * y.mean()))
        else:
            losses = (y - predicted) ** 2
        return float(np.average(losses, weights=self.outcome.weights))


def predict(estimator: Any, X: ArrayLike) -> Floats:
    """A classifier's risk, or a regressor's mean."""
    is_classifier = hasattr(estimator, "predict_proba")
    return np.asarray(
        estimator.predict_proba(X)[:, 1] if is_classifier else estimator.predict(X), dtype=float
    )


def level_chances(estimator: Any, X: Any, levels: int) -> Floats:
    """A level that its training rows lacked has none."""
    chances = np.zeros((len(X), levels))
    chances[:, estimator.classes_.astype(int)] = estimator.predict_proba(X)
    return chances


def weight_keywords(estimator: Any, last: bool = True) -> list[str]:
    """How `fit` is given weights. A pipeline's go to its last step, and to each other that takes them."""
    if isinstance(estimator, Pipeline):
        return [
            f"{name}__{keyword}"
            for name, step in estimator.steps
            for keyword in weight_keywords(step, last and step is estimator[-1])
        ]
    takes_them = hasattr(estimator, "fit") and has_fit_parameter(estimator, "sample_weight")
    return ["sample_weight"] if last or takes_them else []


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
