"""The models of a comparison: from what the user lists to recipes, refusing any that does not suit."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, cast, get_args

from bedside.core.choices import Family, Penalty
from bedside.core.errors import InputError, require_choice
from bedside.core.settings import CompareSettings
from bedside.design import Cohort
from bedside.families.kinds import KIND_OF, Kind
from bedside.models.learners import custom
from bedside.models.learners.boosting import train_boosting
from bedside.models.learners.forest import train_forest
from bedside.models.learners.learner import Learner
from bedside.models.learners.svm import train_svm
from bedside.models.recipe import Recipe
from bedside.study.preparation import penalty_of, regression

LEARNERS: dict[str, tuple[Any, tuple[Kind, ...]]] = {
    "svm": (train_svm, (Kind.BINARY,)),
    "forest": (train_forest, (Kind.BINARY, Kind.COUNT, Kind.CONTINUOUS)),
    "boosting": (train_boosting, (Kind.BINARY, Kind.COUNT, Kind.CONTINUOUS)),
}
REGRESSIONS = ("simple", "flexible", *get_args(Penalty))


class Entrant(NamedTuple):
    name: str
    method: str = ""  # empty for a user's estimator
    family: Family | None = None
    estimator: Any = None

    @property
    def penalty(self) -> Penalty | None:
        """None for a model that is not a regression."""
        return penalty_of(self.method) if self.method in REGRESSIONS else None

    def recipe(self, cohort: Cohort, settings: CompareSettings) -> Recipe:
        if self.penalty is None:
            return self._learner(cohort, settings)
        self._require_kind(cohort, (KIND_OF[self.family or cohort.family],))
        return regression(self.name, self.family or cohort.family, self.method, settings)

    def _learner(self, cohort: Cohort, settings: CompareSettings) -> Learner:
        own = partial(custom.train_custom, self.estimator), custom.kinds_of(self.estimator)
        train, kinds = LEARNERS.get(self.method, own)
        self._require_kind(cohort, kinds)
        if cohort.offsets:
            raise InputError(
                f"'{self.name}' cannot use an offset. Make it a predictor, or compare regressions only."
            )
        if not cohort.terms:
            raise InputError(f"'{self.name}' needs at least one predictor.")
        if settings.weights and not self.method and not custom.takes_weights(self.estimator):
            raise InputError(
                f"'{self.name}' cannot use weights. Leave them out, or choose another estimator."
            )
        return Learner(
            self.name, train, settings.folds, settings.rule == "misclassification", not self.method
        )

    def _require_kind(self, cohort: Cohort, kinds: tuple[Kind, ...]) -> None:
        if cohort.outcome.kind not in kinds:
            raise InputError(
                f"'{self.name}' is for {' or '.join(kinds)} outcomes, and {cohort.response.text} is "
                f"{cohort.outcome.kind}. Leave that model out."
            )


def list_entrants(models: Any) -> list[Entrant]:
    """From names, in a list or with commas; and from estimators: bare, paired with a name, or in a dict."""
    if isinstance(models, str):
        models = models.split(",")
    elif isinstance(models, Mapping):
        models = models.items()
    elif not isinstance(models, list | tuple):
        raise InputError("List the models to compare, such as models=['simple', 'lasso'].")
    entrants = [_named(model.strip()) if isinstance(model, str) else _estimator(model) for model in models]
    if not entrants:
        raise InputError("List the models to compare, such as --models simple,lasso.")
    return entrants


def _named(name: str) -> Entrant:
    family, _, method = name.rpartition(":")
    require_choice("model", method, [*REGRESSIONS, *LEARNERS])
    if family:
        require_choice("family", family, KIND_OF)
        if method in LEARNERS:
            raise InputError(f"Only a regression takes a family. Write '{method}' in place of '{name}'.")
    return Entrant(name, method, cast(Family, family) or None)


def _estimator(model: Any) -> Entrant:
    name, estimator = model if isinstance(model, tuple) and len(model) == 2 else (type(model).__name__, model)
    if not custom.kinds_of(estimator):
        raise InputError(f"{estimator!r} is not a scikit-learn classifier or regressor.")
    return Entrant(str(name), estimator=estimator)
