"""Develop one model."""

from typing import Any

from bedside.core.choices import Family, Penalty
from bedside.core.errors import InputError
from bedside.core.parallel import workers
from bedside.core.settings import FitSettings
from bedside.study.conduct import conduct
from bedside.study.defaults import require_use
from bedside.study.preparation import enrol, plan_study, regression
from bedside.study.results import Study


def develop(
    table: object,
    formula: str,
    family: Family | None = None,
    penalty: Penalty | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Study:
    """Fit, tune and validate a prediction model, from a file or a pandas or Polars frame.

    The penalty is the lasso unless told. Options are those of `bedside fit`, with _ for -.
    """
    settings = FitSettings.of({"formula": formula, "family": family, "penalty": penalty, **options})
    penalty = settings.penalty or ("none" if settings.flexible else "lasso")
    if settings.flexible and penalty != "none":
        raise InputError("The flexible model is not penalized. Leave out --penalty, or --flexible.")
    require_use(settings, [penalty])
    # Filling gaps biases effect estimates, which are what a plain regression is for.
    plain = penalty == "none" and not settings.flexible
    settings = settings.updated(penalty=penalty, missing=settings.missing or ("drop" if plain else "fill"))

    with workers(jobs, scheduler):
        cohort, settings, notes = enrol(table, settings)
        plan, settings = plan_study(cohort, settings, [penalty], slow=settings.flexible)
        method = "flexible" if settings.flexible else penalty
        recipe = regression(method, cohort.family, method, settings)
        study, _ = conduct([recipe], cohort, plan, settings, notes)
        return study
