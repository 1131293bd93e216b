"""Compare models on the same rows and the same splits."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bedside.core.choices import Family
from bedside.core.errors import InputError, require_choice
from bedside.core.parallel import workers
from bedside.core.settings import CompareSettings
from bedside.evaluation import validation
from bedside.evaluation.importance import HELD_OUT_ROWS, importance, shuffled_losses
from bedside.evaluation.metrics import Metric, metric, metrics_for
from bedside.report.display.names import in_sentence
from bedside.study.conduct import conduct
from bedside.study.defaults import require_use
from bedside.study.entrants import REGRESSIONS, Entrant, list_entrants
from bedside.study.preparation import enrol, plan_study
from bedside.study.results import Study


def compare(
    table: object,
    formula: str,
    models: Any,
    family: Family | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Study:
    """Fit, tune and validate several models alike, and test their differences.

    `models` lists names, such as "simple", "lasso", "negbin:mnet" or "forest", and scikit-learn estimators,
    bare or as (name, estimator). `against` names the references. Other options are those of `develop`.
    """
    entrants = list_entrants(models)
    names, penalties = [each.name for each in entrants], [each.penalty for each in entrants if each.penalty]
    family = family or next((each.family for each in entrants if each.family), None)
    settings = CompareSettings.of({"formula": formula, "family": family, "models": names, **options})
    for name in settings.against:
        require_choice("reference model", name, names)
    if settings.against and settings.scheme == "none":
        raise InputError("Models are only compared on held-out rows, so --against needs a --validation.")
    learners = len(penalties) < len(entrants)
    require_use(settings, penalties, learners)

    with workers(jobs, scheduler):
        cohort, settings, notes = enrol(table, settings)
        slow = learners or any(each.method == "flexible" for each in entrants)
        plan, settings = plan_study(cohort, settings, penalties, slow)
        recipes = [each.recipe(cohort, settings) for each in entrants]
        study, validated = conduct(recipes, cohort, plan, settings, notes, partial(shuffled_losses, plan))
        if len(study.models) > 1:
            study.notes.append(
                f"The main model file is that of {next(iter(study.models))}, the first regression listed."
            )
        if plan.scheme == "none":
            return study

        fitted = [each for each in entrants if each.name not in study.failed]
        simplest = min(fitted, key=_complexity).name
        usual = [each.name for each in fitted if each.method == "flexible"]
        against = [name for name in settings.against or usual if name not in study.failed]
        differences = validation.comparisons(validated, list(dict.fromkeys([simplest, *against])))
    if len(shuffled := importance(validated)):
        study.notes.append(
            f"Importance was measured on at most {HELD_OUT_ROWS:,} held-out rows in each repeat."
        )
        study.tables["importance"] = shuffled
    study.tables["comparisons"] = differences
    # Families for counts can predict the same means and differ only in their spread, which R² does not see.
    judge = metric("loglik") if cohort.outcome.kind == "count" else metrics_for(cohort.outcome)[0]
    return replace(study, verdict=_verdict(differences, simplest, judge))


def _complexity(entrant: Entrant) -> int:
    """Plain regression is simplest, then the penalties as listed, then the flexible model, then the rest."""
    if entrant.method not in REGRESSIONS:
        return 3
    return {"simple": 0, "none": 0, "flexible": 2}.get(entrant.method, 1)


def _verdict(differences: pd.DataFrame, simplest: str, judge: Metric) -> str:
    """By Holm's method, since the best of many models would otherwise win by chance."""
    tests = differences[(differences["against"] == simplest) & (differences["metric"] == judge.name)]
    label = in_sentence(judge.label)
    if tests.empty:
        return ""
    if tests["p"].isna().all():
        return f"The models could not be tested against the simplest, {simplest}, on the {label}."
    tests = tests.dropna(subset="p").sort_values("p")
    clear = np.logical_and.accumulate(tests["p"] * np.arange(len(tests), 0, -1) < 0.05)
    winners = tests[clear & (tests["difference"] > 0)]
    level = "at p < 0.05" + (", allowing for the number of models" if len(tests) > 1 else "")
    if winners.empty:
        return f"Nothing clearly beat the simplest model, {simplest}, on the {label} ({level})."
    gains = ", ".join(f"{row.model} (by {row.difference:.3f})" for row in winners.itertuples())
    return f"The simplest model, {simplest}, was beaten on the {label} by {gains} ({level})."
