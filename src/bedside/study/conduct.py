"""The course of every study that fits models: fit to all the rows, validate, then draw inferences."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bedside.core.errors import FitError
from bedside.core.findings import Check
from bedside.core.parallel import run_tasks
from bedside.core.settings import ModelSettings
from bedside.design import Cohort
from bedside.evaluation import validation
from bedside.evaluation.metrics import Sample, metrics_for
from bedside.evaluation.validation import Inspect, Plan, Validation
from bedside.evaluation.validation.checks import followed_to_horizon
from bedside.models.analysis import Analysis, analyse
from bedside.models.portable import Model, Performance
from bedside.models.recipe import FittedRegression, Recipe
from bedside.report.findings import checks_table
from bedside.study.cautions import checks_on_rows
from bedside.study.patients import patient_tables
from bedside.study.reading import with_codes
from bedside.study.results import Study


def conduct(
    recipes: Sequence[Recipe],
    cohort: Cohort,
    plan: Plan,
    settings: ModelSettings,
    notes: list[str],
    inspect: Inspect | None = None,
) -> tuple[Study, Validation]:
    validation.require_suitable(recipes, plan)
    fits, failed = _fit_all(recipes, cohort, plan.seed)
    recipes = [recipe for recipe in recipes if recipe.name in fits]
    validated = validation.resample(recipes, cohort, plan, inspect)
    analyses = {
        recipe.name: analyse(
            recipe,
            fit,
            cohort,
            samples=settings.bootstrap or 0,
            retuned=settings.retuned or 0,
            seed=plan.seed,
        )
        for recipe in recipes
        if isinstance(fit := fits[recipe.name], FittedRegression)
    }

    own = {name: fit.score(cohort) for name, fit in fits.items()}
    apparent = [validation.apparent(name, cohort, predictions, plan) for name, predictions in own.items()]
    performance = _stack([*apparent, validation.performance(validated)])
    scheme = "apparent" if plan.scheme == "none" else plan.scheme
    samples: dict[str, Sample] = {
        name: sample
        for name in fits
        if (
            sample := validation.sample_of(cohort, own[name], plan)
            if plan.scheme == "none"
            else validated.held_out(name)
        )
    }
    selected = [name for analysis in analyses.values() for name in analysis.model.pruned().design.inputs]
    checks = {name: _checks(name, analyses.get(name), validated) for name in fits}
    tables = {
        "performance": performance,
        "heterogeneity": validation.heterogeneity(validated),
        "checks": checks_table(checks),
        **_regression_tables(analyses),
        **patient_tables(validated, settings, selected),
        "resamples": validation.by_resample(validated) if plan.scheme == "split" else pd.DataFrame(),
        "failures": validated.failures,
    }
    study = Study(
        settings=settings,
        response=cohort.response,
        outcome=cohort.outcome,
        census=cohort.census,
        scheme=scheme,
        tables={name: table for name, table in tables.items() if len(table) or name == "coefficients"},
        samples=samples,
        notes=list(dict.fromkeys([*cohort.notes, *notes, *(n for a in analyses.values() for n in a.notes)])),
        checks=checks,
        models={
            name: _presented(
                with_codes(analysis.model, settings, cohort.census.header),
                settings,
                _headline(performance, name, scheme, cohort),
            )
            for name, analysis in analyses.items()
        },
        cohort=cohort,
        plan=plan,
        analyses=analyses,
        tuning={name: fit.how for name, fit in fits.items() if name not in analyses},
        failed=failed,
    )
    return study, validated


def _fit_all(recipes: Sequence[Recipe], cohort: Cohort, seed: int) -> tuple[dict[str, Any], dict[str, str]]:
    """The fits to all the rows, and why any failed. One model's failure loses none of the others."""
    if len(recipes) == 1:
        return {recipes[0].name: run_tasks(_fit, cohort, [(recipes[0], seed)], "Fitting")[0]}, {}
    results = run_tasks(_try_fit, cohort, [(recipe, seed) for recipe in recipes], "Fitting")
    fits = {recipe.name: result for recipe, result in zip(recipes, results, strict=True)}
    failed = {name: reason for name, reason in fits.items() if isinstance(reason, str)}
    if len(failed) == len(fits):
        raise FitError(" ".join(f"{name}: {reason}" for name, reason in failed.items()))
    return {name: fit for name, fit in fits.items() if name not in failed}, failed


def _fit(cohort: Cohort, task: tuple[Recipe, int]) -> Any:
    return task[0].fit(cohort, task[1])


def _try_fit(cohort: Cohort, task: tuple[Recipe, int]) -> Any:
    try:
        return _fit(cohort, task)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _checks(name: str, analysis: Analysis | None, validated: Validation) -> list[Check]:
    checks = [*checks_on_rows(validated.cohort.census), *(analysis.checks if analysis else [])]
    if validated.plan.horizon is not None:
        checks.append(followed_to_horizon(validated.cohort.outcome, validated.plan.horizon))
    return checks + validated.checks(name)


def _regression_tables(analyses: dict[str, Analysis]) -> dict[str, pd.DataFrame]:
    def long(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
        return _stack([part.assign(model=name)[["model", *part.columns]] for name, part in parts.items()])

    if not analyses:
        return {}
    stable = {name: analysis.stability for name, analysis in analyses.items() if analysis.stability}
    selection = {
        name: pd.DataFrame(
            [
                (term, stability.terms.get(term, 0.0))
                for term in {**analyses[name].model.design.terms, **dict(sorted(stability.terms.items()))}
            ],
            columns=["term", "selected"],
        )
        for name, stability in stable.items()
        if analyses[name].fitted.penalized or analyses[name].fitted.stepwise
    }
    return {
        "coefficients": long({name: analysis.coefficients for name, analysis in analyses.items()}),
        "fit": pd.DataFrame(
            [{"model": name, **analysis.goodness_of_fit} for name, analysis in analyses.items()]
        ),
        "joint_tests": long({name: analysis.joint_tests for name, analysis in analyses.items()}),
        "marginal": long({name: analysis.marginal for name, analysis in analyses.items()}),
        "selection": long(selection),
        "instability": long({name: stability.patients for name, stability in stable.items()}),
    }


def _stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)] or tables
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def _headline(performance: pd.DataFrame, model: str, scheme: str, cohort: Cohort) -> Performance | None:
    metric = metrics_for(cohort.outcome)[0].name
    row = (
        performance.set_index(["model", "scheme", "group", "metric"])
        .sort_index()
        .loc[model, scheme, "", metric]
    )
    figures = row[["estimate", "lower", "upper"]].dropna().to_dict()
    return Performance(scheme=scheme, metric=metric, **figures) if "estimate" in figures else None


def _presented(model: Model, settings: ModelSettings, performance: Performance | None) -> Model:
    inputs = set(model.design.inputs)
    return model.updated(
        title=settings.title,
        outcome_label=settings.outcome_label,
        time_unit=settings.time_unit,
        labels={name: text for name, text in settings.labels.items() if name in inputs},
        units={
            name: text
            for name, text in settings.units.items()
            if name in inputs | set(model.response.expression.time_columns)
        },
        performance=performance,
    )
