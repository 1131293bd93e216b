"""How a study resamples, and how much: unless told, the larger the table the less."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bedside.core.settings import ModelSettings
from bedside.design.cohort import Cohort, count_columns
from bedside.design.compact import without_rare_codes
from bedside.design.draft import draft_design
from bedside.evaluation.metrics.censoring_model import censoring_columns, with_censoring
from bedside.evaluation.validation.plan import Plan, plan_for
from bedside.study.candidates import Candidate

S = TypeVar("S", bound=ModelSettings)

# Up to this many cells (rows × design columns), the bootstrap samples at the chosen tuning.
BOOTSTRAP_EFFORT = [(5e6, 500), (math.inf, 100)]
# Up to this many cells × pairs of α and γ, the bootstrap samples that repeat the tuning.
RETUNING_EFFORT = [(1e5, 200), (1e6, 100), (1e7, 20), (math.inf, 10)]


def plan_resampling(cohort: Cohort, settings: S, candidates: Sequence[Candidate]) -> tuple[Plan, S]:
    """The plan of validation, and the settings with it and the bootstrap samples recorded."""
    levels = {name: len(category.levels) for name, category in cohort.columns.categories.items()}
    columns = max(1, count_columns(cohort.terms, levels))
    is_slow = any(each.is_slow for each in candidates)
    usual = {"bootstrap": settings.bootstrap, "nested": 1 if is_slow else None}.get(settings.scheme)
    given = settings.values("folds", "test_share", "seed", "threshold")
    given |= {"horizon": settings.main_horizon, "other_horizons": settings.horizon[1:]}
    plan = plan_for(cohort, columns, settings.scheme, settings.repeats or usual, **given)

    cells = len(cohort) * columns
    paths = sum(each.grid_size(settings) for each in candidates if each.is_penalized)
    bootstrap, retuned = settings.bootstrap, settings.retuned
    if retuned is None:  # a number that the user gives serves both bootstraps
        retuned = bootstrap if bootstrap is not None else paths and _effort(RETUNING_EFFORT, cells * paths)
    return plan, settings.updated(
        repeats=None if plan.scheme in ("site", "none") else plan.repeats,
        test_share=plan.test_share if plan.scheme == "split" else None,
        rule=settings.rule or ("loglik" if any(each.is_tuned for each in candidates) else None),
        bootstrap=_effort(BOOTSTRAP_EFFORT, cells) if bootstrap is None else bootstrap,
        retuned=retuned,
    )


def settle_censoring(cohort: Cohort, settings: S) -> tuple[Cohort, S]:
    """Survival with any model of its censoring, which serves only to score, and the choice recorded."""
    if not settings.horizon or settings.censoring == "km":
        return cohort, settings
    filled = replace(cohort, missing="fill")
    X = censoring_columns(without_rare_codes(draft_design(filled)).encode(filled))
    outcome, choice = with_censoring(
        cohort.outcome, X, max(settings.horizon), settings.censoring, settings.seed
    )
    return replace(cohort, outcome=outcome), settings.updated(censoring=choice)


def _effort(rule: list[tuple[float, int]], size: int) -> int:
    return next(samples for most, samples in rule if size <= most)
