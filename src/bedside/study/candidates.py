"""The models that a study is asked for: from their names to recipes, refusing any that does not suit."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast, get_args

from bedside import families
from bedside.core.choices import Fitting, Method, Penalty
from bedside.core.errors import InputError, require_choice
from bedside.core.option_names import option
from bedside.core.phrases import count_of
from bedside.core.settings import FitSettings, ModelSettings
from bedside.design.cohort import Cohort
from bedside.design.predictors import kept_terms
from bedside.families.kinds import WITH_EVENT, WITH_MEAN, Kind
from bedside.models.inference.firth import require_suitable
from bedside.models.learners.flexible import Flexible
from bedside.models.multiple.recipe import Multiple
from bedside.models.odds.departures import ByCut, free_terms, safe_shapes
from bedside.models.recipe import Firth, Recipe, Regression
from bedside.models.smooth.departures import FEWEST_PATIENTS
from bedside.models.smooth.recipe import MOST_PARAMETERS, Smooth, suits
from bedside.models.survival.recipe import Hazards, SurvivalRegression
from bedside.solver import penalties
from bedside.study.points import points_recipe
from bedside.study.survival_settings import require_suitable_family, settle_ties

LEARNERS: dict[str, tuple[Kind, ...]] = {
    "svm": (Kind.BINARY, Kind.NOMINAL),
    "forest": (*WITH_EVENT, *WITH_MEAN, Kind.NOMINAL),
    "boosting": (*WITH_EVENT, *WITH_MEAN, Kind.NOMINAL),
}
REGRESSIONS = ("simple", "flexible", "points", *get_args(Method))


class Candidate(NamedTuple):
    name: str
    method: str = ""  # empty for a user's estimator
    family: str | None = None
    estimator: Any = None

    @property
    def penalty(self) -> Fitting | None:
        """None for a model that is not a regression."""
        if self.method not in REGRESSIONS:
            return None
        return cast(Fitting, "none" if self.method in ("simple", "flexible") else self.method)

    @property
    def _penalty_kind(self) -> penalties.PenaltyKind:
        return penalties.kind_of(self.penalty or "none")

    @property
    def is_penalized(self) -> bool:
        return self._penalty_kind.shrinks

    @property
    def is_score(self) -> bool:
        return self._penalty_kind.is_score

    @property
    def is_tuned(self) -> bool:
        return self._penalty_kind.is_tuned

    @property
    def takes_alpha(self) -> bool:
        return self._penalty_kind.takes_alpha

    @property
    def takes_gamma(self) -> bool:
        return self._penalty_kind.is_concave

    @property
    def is_slow(self) -> bool:
        return self.penalty is None or self.method == "flexible"

    @property
    def complexity(self) -> int:
        """Plain regression is simplest, then the penalties, then the flexible model, then the rest."""
        return 3 if self.penalty is None else 2 if self.method == "flexible" else int(self.is_penalized)

    def grid_size(self, settings: ModelSettings) -> int:
        """The pairs of α and γ that it tries. One that its penalty cannot take is refused."""
        if not self.is_tuned:
            return 1
        alpha, gamma = settings.alpha * self.takes_alpha, settings.gamma * self.takes_gamma
        return len(penalties.grid(cast(Penalty, self.penalty), alpha or None, gamma or None))

    def recipe(self, cohort: Cohort, settings: ModelSettings) -> Recipe:
        if self.penalty is None:
            return self._learner(cohort, settings)
        family = self.family or cohort.family
        self._require_kind(cohort, (families.family(family).kind,))
        if self.is_score:
            require_suitable_family(cohort, family)
            return points_recipe(self.name, family, cohort, settings)
        regression: SurvivalRegression = self._regression(family, cohort, settings)
        if cohort.missing == "multiple":
            regression = Multiple(regression, self.is_penalized)
        if not settings.horizon:
            return regression
        require_suitable_family(cohort, family)
        # Without a penalty the model is as it was written, like R's.
        follow_up = settings.follow_up or (None if self.is_penalized else "all")
        return Hazards(regression, settings.horizon, follow_up)

    def _regression(
        self, family: str, cohort: Cohort, settings: ModelSettings
    ) -> Smooth | Firth | Regression:
        ties = settle_ties(cohort, family, settings) if cohort.outcome.kind.has_time else "efron"
        by_cut = self._by_cut(family, cohort, settings)
        if self._penalty_kind.is_smooth:
            return Smooth(self.name, family, ties, settings.main_horizon, by_cut=by_cut)
        if self.penalty == "firth":
            require_suitable(cohort.outcome.kind)
            return Firth(self.name, family, ties, settings.main_horizon)
        return (Flexible if self.method == "flexible" else Regression)(
            self.name,
            family,
            cast(Penalty, self.penalty),
            alpha=settings.alpha * self.takes_alpha,
            gamma=settings.gamma * self.takes_gamma,
            rule=settings.rule or "loglik",
            folds=settings.folds,
            ties=ties,
            horizon=settings.main_horizon,
            by_cut=by_cut,
        )

    def free_to_depart(self, cohort: Cohort, settings: ModelSettings) -> set[str]:
        """The terms whose odds this regression may let differ between cuts, in these rows."""
        terms = free_terms(cohort, self._by_cut(cohort.family, cohort, settings))
        is_small = self._penalty_kind.is_smooth and cohort.counts.sum() < FEWEST_PATIENTS
        return terms if terms and not is_small and len(safe_shapes(cohort)) else set()

    def _by_cut(self, family: str, cohort: Cohort, settings: ModelSettings) -> ByCut:
        """Only the smooth model has partial odds unless told. The others are as their names say."""
        usual = "partial" if settings.by_cut or self._penalty_kind.is_smooth else "proportional"
        if not families.family(family).kind.is_ordered or (settings.odds or usual) == "proportional":
            return None
        if settings.by_cut or settings.odds:
            _require_room_to_depart(cohort, self._penalty_kind.is_smooth)
        return kept_terms(settings.by_cut, cohort.terms, "by_cut")

    def _learner(self, cohort: Cohort, settings: ModelSettings) -> Recipe:
        from bedside.study.learners import learner_recipe

        self._require_kind(cohort, LEARNERS.get(self.method) or _kinds_of(self.estimator))
        return learner_recipe(self.name, self.method, self.estimator, cohort, settings)

    def _require_kind(self, cohort: Cohort, kinds: tuple[Kind, ...]) -> None:
        if cohort.outcome.kind not in kinds:
            raise InputError(
                f"'{self.name}' is for {' or '.join(kinds)} outcomes, and {cohort.response.text} is "
                f"{cohort.outcome.kind}. Leave that model out."
            )


def choose_model(cohort: Cohort, settings: FitSettings) -> tuple[Candidate, FitSettings, list[str]]:
    """The one that was asked for, or else the default, with a note if that is not the usual one."""
    penalty, notes = (
        settings.penalty or ("none" if settings.flexible else "lasso" if settings.rule else None),
        [],
    )
    if penalty is None and not suits(cohort):
        penalty = "lasso"
        notes.append(
            f"The lasso was used: the smooth model is the default only for at most {MOST_PARAMETERS} "
            "candidate parameters, and more rows than parameters."
        )
    settings = settings.updated(penalty=penalty or "smooth")
    method = "flexible" if settings.flexible else penalty or "smooth"
    refuse_unused_options(settings, [Candidate(method, method)])
    return Candidate(method, method), settings, notes


def choose_score(cohort: Cohort, settings: FitSettings) -> tuple[Candidate, Candidate]:
    """A points score, and the default model that it is measured against."""
    for name in ("penalty", "flexible"):
        if getattr(settings, name):
            raise InputError(f"A points score has a search of its own. Leave out {option(name)}.")
    score = Candidate("points", "points")
    refuse_unused_options(settings, [score])
    return score, choose_model(cohort, settings.updated(points=None))[0]


def candidate_for(model: Any) -> Candidate:
    """From a name, or from an estimator, bare or paired with a name."""
    return _named(model.strip()) if isinstance(model, str) else _estimator(model)


def _named(name: str) -> Candidate:
    family, _, method = name.rpartition(":")
    require_choice("model", method, [*REGRESSIONS, *LEARNERS])
    if family:
        require_choice("family", family, families.FAMILIES)
        if method in LEARNERS:
            raise InputError(f"Only a regression takes a family. Write '{method}' in place of '{name}'.")
    return Candidate(name, method, family or None)


def _estimator(model: Any) -> Candidate:
    name, estimator = model if isinstance(model, tuple) and len(model) == 2 else (type(model).__name__, model)
    if not _kinds_of(estimator):
        raise InputError(
            f"{estimator!r} is not a scikit-learn classifier or regressor, or a scikit-survival "
            "estimator that has predict_survival_function."
        )
    return Candidate(str(name), estimator=estimator)


def _kinds_of(estimator: Any) -> tuple[Kind, ...]:
    from bedside.models.learners.custom import kinds_of

    return kinds_of(estimator)


def refuse_unused_options(settings: ModelSettings, candidates: Sequence[Candidate]) -> None:
    """An option that none of the models can use, and an α or γ that any of them cannot."""
    is_penalized = any(each.is_penalized for each in candidates)
    tunes_learners = any(not each.penalty for each in candidates) and settings.rule in (
        "loglik",
        "misclassification",
    )
    if settings.missing == "multiple" and settings.rule in ("aic", "bic"):
        raise InputError(
            f"Imputed copies have no one likelihood, so {option('rule', settings.rule)} cannot tune them. "
            f"Leave it out, or give {option('missing', 'impute')}."
        )
    if settings.missing == "multiple" and not any(each.penalty for each in candidates):
        raise InputError(
            f"Only a regression is fitted to imputed copies. Give {option('missing', 'impute')}."
        )
    usable = {
        "alpha": (any(each.takes_alpha for each in candidates), "enet, mnet or snet"),
        "gamma": (any(each.takes_gamma for each in candidates), "mcp, scad, mnet or snet"),
        "follow_up": (any(each.penalty for each in candidates), "a regression"),
        "points": (any(each.is_score for each in candidates), "the model 'points'"),
        "keep": (is_penalized, "a penalty"),
        "rule": (any(each.is_tuned for each in candidates) or tunes_learners, "a penalty such as the lasso"),
    }
    for name, (is_used, users) in usable.items():
        if getattr(settings, name) and not is_used:
            raise InputError(
                f"{option(name)} is only used with {users}. Leave it out, or choose such a model."
            )
    is_partial = settings.by_cut or settings.odds == "partial"
    if is_partial and not any(each.penalty and not each.is_score for each in candidates):
        raise InputError(
            "Only a regression's effects can differ between cuts, and not a points score's, whose one total "
            f"serves them all. Leave out {option('by_cut' if settings.by_cut else 'odds')}."
        )
    for each in candidates:
        each.grid_size(settings)


def _require_room_to_depart(cohort: Cohort, is_smooth: bool) -> None:
    if not len(safe_shapes(cohort)):
        raise InputError(
            f"For an effect to differ between cuts, three levels need {count_of(cohort.min_cell, 'patient')} "
            f"each. Leave out {option('by_cut')} and {option('odds')}."
        )
    if is_smooth and cohort.counts.sum() < FEWEST_PATIENTS:
        raise InputError(
            f"The smooth model needs {FEWEST_PATIENTS} patients to let an effect differ between cuts. Use "
            f"the lasso or no penalty, or leave out {option('by_cut')} and {option('odds')}."
        )
