"""Compare models on the same rows and the same splits."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bedside.core.declaring import takes_table_and
from bedside.core.errors import InputError, require_choice
from bedside.core.findings import ADDED, BASE, LEVEL, Winners
from bedside.core.option_names import option
from bedside.core.parallel import workers
from bedside.core.settings import CompareSettings
from bedside.evaluation.importance import HELD_OUT_ROWS, importance, shuffled_losses
from bedside.evaluation.metrics import metrics_for
from bedside.evaluation.recommendation import recommend
from bedside.evaluation.validation.differences import comparisons
from bedside.evaluation.validation.horizons import at_horizon
from bedside.evaluation.validation.nested_models import nested_comparisons
from bedside.evaluation.validation.resampling import Validation, resample
from bedside.models.analysis.result import Analysis
from bedside.study.added_value import (
    Narrowed,
    added_tests,
    base_cohort,
    benefit_differences,
    named_method,
    two_formulas,
    usual_method,
)
from bedside.study.analyses import analyse_regressions
from bedside.study.assembly import assemble_study
from bedside.study.candidates import Candidate, candidate_for, refuse_unused_options
from bedside.study.fitting import Fits, fit_recipes
from bedside.study.memory_need import budget
from bedside.study.points import cost_of_points
from bedside.study.preparation import prepare_cohort
from bedside.study.resampling_plan import plan_resampling, settle_censoring
from bedside.study.results import Study


@takes_table_and(CompareSettings)
def compare(table: object, settings: CompareSettings) -> Study:
    """Fit, tune and validate several models alike, and test their differences.

    Beside names, such as "lasso" or "negbin:mnet", `models` may list scikit-learn estimators, bare or as
    (name, estimator). With `add`, the models are `base` and `added`: the formula without and
    with those terms.
    """
    if settings.add:
        with workers(settings.jobs, settings.scheduler):
            return _compare_terms(table, settings)
    candidates = [candidate_for(model) for model in settings.models]
    settings = settings.updated(
        models=tuple(each.name for each in candidates),
        family=settings.family or next((each.family for each in candidates if each.family), None),
        missing=settings.missing or "impute",
    )
    for name in settings.against:
        require_choice("reference model", name, settings.models)
    if settings.against and settings.scheme == "none":
        raise InputError(
            f"Models are only compared on held-out rows, so {option('against')} "
            f"needs a {option('validation')}."
        )
    refuse_unused_options(settings, candidates)

    with workers(settings.jobs, settings.scheduler):
        cohort, settings, notes = prepare_cohort(table, settings)
        budget(cohort, candidates)
        cohort, settings = settle_censoring(cohort, settings)
        plan, settings = plan_resampling(cohort, settings, candidates)
        fits = fit_recipes([each.recipe(cohort, settings) for each in candidates], cohort, plan)
        validated = resample(fits.recipes, cohort, plan, partial(shuffled_losses, plan))
        analyses = analyse_regressions(fits, cohort, settings)
        study = assemble_study(settings, fits, validated, analyses, notes)
        if plan.scheme == "none":
            if len(analyses) > 1:
                study.notes.append(f"The main model is {next(iter(analyses))}, the first regression listed.")
            return study
        fitted = [each for each in candidates if each.name in fits.fitted]
        score = next((each.name for each in fitted if each.is_score), None)
        if score and (full := next((each for each in fits.recipes if each.name == "smooth"), None)):
            study.tables["points_cost"] = cost_of_points(validated, score, full)
        study = _with_differences(study, validated, fitted, settings.against)
        complexity = {each.name: each.complexity for each in fitted}
        return _with_recommendation(study, validated, complexity) if len(fitted) > 1 else study


def _compare_terms(table: object, settings: CompareSettings) -> Study:
    """One way of fitting, on the rows that the larger formula can use."""
    method, written, formulas = named_method(settings), settings.formula, two_formulas(settings)
    settings = settings.updated(
        formula=formulas[1],
        family=settings.family or (method and method.family),
        missing=settings.missing or "impute",
    )
    cohort, settings, notes = prepare_cohort(table, settings)
    method = method or usual_method(cohort, settings)
    settings = settings.updated(formula=written, models=(method.name,))
    refuse_unused_options(settings, [method])
    budget(cohort, [method])
    cohort, settings = settle_censoring(cohort, settings)
    plan, settings = plan_resampling(cohort, settings, [method])
    cohorts = {BASE: base_cohort(cohort, formulas[0]), ADDED: cohort}
    everyone, analyses = Fits([], {}, {}), dict[str, Analysis]()
    for name, own in cohorts.items():
        fits = fit_recipes([method._replace(name=name).recipe(cohort, settings)], own, plan)
        everyone = Fits(everyone.recipes + fits.recipes, everyone.fitted | fits.fitted, {})
        analyses |= analyse_regressions(fits, own, settings)
    base, added = everyone.recipes
    validated = resample([Narrowed(base, cohorts[BASE]), added], cohort, plan)
    study = assemble_study(settings, everyone, validated, analyses, notes)
    tested = replace(cohort, family=method.family or cohort.family)
    departing = method.free_to_depart(tested, settings)
    study.tables["added_value"] = added_tests(tested, cohorts[BASE], settings, departing)
    if plan.scheme == "none":
        return study
    columns = study.tables["added_value"].query("part != 'departures'")["df"].fillna(1).max()
    differences = partial(nested_comparisons, fitted=everyone.fitted, columns=columns)
    study.tables["comparisons"] = differences(validated)
    if len(benefits := benefit_differences(validated, differences, settings.threshold)):
        study.tables["added_net_benefit"] = benefits
    return _with_recommendation(study, validated, {BASE: 0, ADDED: 1})


def _with_recommendation(study: Study, validated: Validation, complexity: dict[str, int]) -> Study:
    """The recommended regression comes first, which makes it the study's own model."""
    found = recommend(validated, study.performance, complexity, study.analyses)
    order = sorted(study.analyses, key=lambda name: name != found.regression)
    models, analyses = {k: study.models[k] for k in order}, {k: study.analyses[k] for k in order}
    return replace(study, recommendation=found, models=models, analyses=analyses)


def _with_differences(
    study: Study, validated: Validation, fitted: list[Candidate], against: tuple[str, ...]
) -> Study:
    simplest = min(fitted, key=lambda each: each.complexity).name
    usual = [each.name for each in fitted if each.method == "flexible"]
    references = [simplest, *(name for name in against or usual if name not in study.failed)]
    differences = comparisons(validated, list(dict.fromkeys(references)))
    if len(shuffled := importance(validated)):
        study.notes.append(
            f"Importance was measured on at most {HELD_OUT_ROWS:,} held-out rows in each repeat."
        )
        study.tables["importance"] = shuffled
    study.tables["comparisons"] = differences
    # Families for counts can predict the same means and differ only in their spread, which R² does not see.
    metric = "loglik" if study.outcome.kind.is_whole else metrics_for(study.outcome)[0].name
    winners = _winners(at_horizon(differences, study.horizon), simplest, metric)
    return replace(study, winners=winners)


def _winners(differences: pd.DataFrame, simplest: str, metric: str) -> Winners | None:
    """By Holm's method, since the best of many models would otherwise win by chance."""
    tests = differences[(differences["against"] == simplest) & (differences["metric"] == metric)]
    if tests.empty:
        return None
    tests = tests.dropna(subset="p").sort_values("p")
    is_clear = np.logical_and.accumulate(tests["p"] * np.arange(len(tests), 0, -1) < LEVEL)
    better = tests[is_clear & (tests["difference"] > 0)]
    return Winners(
        simplest, metric, len(tests), dict(zip(better["model"], better["difference"], strict=True))
    )
