"""A user's own scikit-learn estimator or pipeline."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bedside.families.kinds import Kind
from bedside.models.learners.training import Trained, TrainingSet, draw_seed, weight_keywords


class WeightedPipeline(Pipeline):  # type: ignore[misc]
    """A pipeline that takes `sample_weight`, without which a calibrator would train it unweighted."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        keywords = [] if sample_weight is None else weight_keywords(self)
        return super().fit(X, y, **dict.fromkeys(keywords, sample_weight))


def kinds_of(estimator: Any) -> tuple[Kind, ...]:
    if not hasattr(estimator, "__sklearn_tags__") or isinstance(estimator, type):
        return ()
    tuned = estimator.estimator if hasattr(estimator, "refit") else estimator  # by a search
    if hasattr(tuned, "predict_survival_function"):
        return (Kind.SURVIVAL,)
    if is_classifier(estimator):
        return (Kind.BINARY, Kind.ORDINAL, Kind.NOMINAL)
    return (Kind.COUNT, Kind.CONTINUOUS) if is_regressor(estimator) else ()


def takes_weights(estimator: Any) -> bool:
    """Whether they reach whatever predicts. A wrapper may accept them, yet not pass them to what it wraps."""
    if isinstance(estimator, Pipeline):
        return takes_weights(estimator[-1])
    wrapped = [part for part in estimator.get_params().values() if kinds_of(part)]
    return all(has_fit_parameter(part, "sample_weight") for part in [estimator, *wrapped])


def seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """An unfitted copy, whose random choices the study's seed fixes."""
    unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, draw_seed(rng)))


def shuffled(sample: TrainingSet, rng: np.random.Generator) -> TrainingSet:
    """A cohort is in order of its outcome, and an estimator's own folds are often runs of rows."""
    return sample.take(rng.permutation(len(sample)))


def train_custom(estimator: Any, sample: TrainingSet, rng: np.random.Generator) -> Trained:
    estimator, how = seeded(estimator, rng), "as given"
    if is_classifier(estimator) and not hasattr(estimator, "predict_proba"):
        estimator = WeightedPipeline(estimator.steps) if isinstance(estimator, Pipeline) else estimator
        estimator = CalibratedClassifierCV(estimator, cv=sample.cross_validation(rng, 5), ensemble=False)
        how += ", with sigmoid probabilities"
    return Trained(sample.fit(estimator), how)
