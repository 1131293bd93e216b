"""From a table and settings to a cohort, recipes and a plan. All refusing is done here, before any work."""

from collections.abc import Sequence
from typing import TypeVar, cast

from bedside.core.choices import Family, Penalty
from bedside.core.settings import ModelSettings
from bedside.design import Cohort, build_cohort
from bedside.design.cohort import count_columns
from bedside.evaluation.validation import Plan, plan_for
from bedside.models.learners.flexible import Flexible
from bedside.models.recipe import Recipe, Regression
from bedside.study import defaults
from bedside.study.reading import as_counted, read_patients

S = TypeVar("S", bound=ModelSettings)


def enrol(table: object, settings: S) -> tuple[Cohort, S, list[str]]:
    frame, settings, notes = read_patients(table, settings)
    settings = settings.updated(missing=settings.missing or "fill")
    roles = settings.model_dump(
        include={"family", "weights", "weight_kind", "cluster", "site", "missing", "keep", "as_is"}
    )
    cohort = build_cohort(frame, settings.formula, **roles)
    settings, chosen = defaults.for_outcome(as_counted(settings, cohort.census), cohort)
    return cohort, settings, notes + chosen


def plan_study(
    cohort: Cohort, settings: S, penalties: Sequence[Penalty], slow: bool = False
) -> tuple[Plan, S]:
    """How much to resample. Slow models get one round of cross-validation unless told otherwise."""
    levels = {name: len(category.levels) for name, category in cohort.columns.categories.items()}
    columns = max(1, count_columns(cohort.terms, levels))
    usual = {"bootstrap": settings.bootstrap, "nested": 1 if slow else None}.get(settings.scheme)
    plan = plan_for(
        cohort,
        columns,
        settings.scheme,
        settings.repeats or usual,
        **settings.model_dump(include={"folds", "test_share", "seed", "horizon", "threshold"}),
    )
    settings = defaults.with_bootstraps(settings, len(cohort) * columns, penalties)
    return plan, settings.updated(
        repeats=None if plan.scheme in ("site", "none") else plan.repeats,
        test_share=plan.test_share if plan.scheme == "split" else None,
        threshold=plan.threshold if cohort.outcome.kind in ("binary", "survival") else None,
        rule=settings.rule or ("loglik" if set(penalties) - {"none"} else None),
    )


def regression(name: str, family: Family, method: str, settings: ModelSettings) -> Recipe:
    """`method` is a penalty, "simple" or "flexible"."""
    penalty = penalty_of(method)
    return (Flexible if method == "flexible" else Regression)(
        name,
        family,
        penalty,
        alpha=settings.alpha * defaults.takes_alpha(penalty),
        gamma=settings.gamma * defaults.takes_gamma(penalty),
        rule=settings.rule or "loglik",
        folds=settings.folds,
        ties=settings.ties or "efron",
        horizon=settings.horizon,
    )


def penalty_of(method: str) -> Penalty:
    return cast(Penalty, "none" if method in ("simple", "flexible") else method)
