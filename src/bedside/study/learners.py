"""The recipes that need scikit-learn. It is slow to import, so this file loads only if one is asked for."""

from functools import partial
from typing import Any

from bedside.core.errors import InputError
from bedside.core.parallel import limit_threads
from bedside.core.settings import ModelSettings
from bedside.design.cohort import Cohort
from bedside.models.learners import custom
from bedside.models.learners.boosting import train_boosting
from bedside.models.learners.forest import train_forest, train_hazard_forest
from bedside.models.learners.learner import Learner
from bedside.models.learners.survival import DiscreteHazards, SurvivalCurves, SurvivalLearner
from bedside.models.learners.svm import train_svm
from bedside.models.recipe import Recipe

TRAINERS = {"svm": train_svm, "forest": train_forest, "boosting": train_boosting}


def learner_recipe(name: str, method: str, estimator: Any, cohort: Cohort, settings: ModelSettings) -> Recipe:
    """Of a named method; or without one, of the user's estimator."""
    limit_threads()  # scikit-learn's OpenMP may only now have loaded
    train: Any = TRAINERS.get(method) or partial(custom.train_custom, estimator)
    if cohort.offsets:
        raise InputError(f"'{name}' cannot use an offset. Make it a predictor, or compare regressions only.")
    if not cohort.terms:
        raise InputError(f"'{name}' needs at least one predictor.")
    if settings.weights and not method and not custom.takes_weights(estimator):
        raise InputError(f"'{name}' cannot use weights. Leave them out, or choose another estimator.")
    if cohort.outcome.kind.has_time:
        hazards = partial(DiscreteHazards.trained, train_hazard_forest if train is train_forest else train)
        train = hazards if method else partial(SurvivalCurves.trained, estimator)
        return SurvivalLearner(name, train, settings.horizon, settings.folds, not method)
    return Learner(name, train, settings.folds, settings.rule == "misclassification", not method)
