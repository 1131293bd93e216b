"""Fit the models to all the rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bedside.core.errors import FitError
from bedside.core.parallel import run_tasks
from bedside.design.cohort import Cohort
from bedside.evaluation.validation.plan import Plan
from bedside.evaluation.validation.resampling import require_suitable
from bedside.models.recipe import Recipe


class Fits(NamedTuple):
    recipes: list[Recipe]  # those that could be fitted
    fitted: dict[str, Any]  # by the recipe's name
    failed: dict[str, str]  # why the others could not


def fit_recipes(recipes: Sequence[Recipe], cohort: Cohort, plan: Plan) -> Fits:
    """Of several models, one's failure loses none of the others."""
    require_suitable(recipes, plan)
    tasks = [(recipe, plan.seed) for recipe in recipes]
    results = run_tasks(_try_fit if len(tasks) > 1 else _fit, cohort, tasks, "Fitting")
    fitted = {recipe.name: result for recipe, result in zip(recipes, results, strict=True)}
    failed = {name: str(fitted.pop(name)) for name in list(fitted) if isinstance(fitted[name], FitError)}
    if not fitted:
        raise FitError(" ".join(f"{name}: {reason}" for name, reason in failed.items()))
    return Fits([recipe for recipe in recipes if recipe.name in fitted], fitted, failed)


def _fit(cohort: Cohort, task: tuple[Recipe, int]) -> Any:
    return task[0].fit(cohort, task[1])


def _try_fit(cohort: Cohort, task: tuple[Recipe, int]) -> Any:
    try:
        return _fit(cohort, task)
    except MemoryError:
        raise
    except Exception as error:
        return FitError(f"{type(error).__name__}: {error}")
