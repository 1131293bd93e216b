"""Draw inferences from the regressions among a study's fits."""

from dataclasses import replace

from bedside.core.disclosure import Private
from bedside.core.errors import FitError, InputError
from bedside.core.findings import Check, OfPart, PatientCheck, RequiredRows
from bedside.core.option_names import option
from bedside.core.settings import ModelSettings
from bedside.design.cohort import Cohort
from bedside.design.learn_design import leaves_out_the_few
from bedside.models.analysis.bootstrap import Stability, stability
from bedside.models.analysis.regression import analyse
from bedside.models.analysis.result import Analysis
from bedside.models.learners.flexible import FittedFlexible
from bedside.models.points.recipe import as_fitted
from bedside.models.recipe import Fitted, FittedRegression, Recipe
from bedside.models.survival.recipe import FittedHazards, Hazards, joined, part_cohort
from bedside.study.fitting import Fits


def analyse_regressions(fits: Fits, cohort: Cohort, settings: ModelSettings) -> dict[str, Analysis]:
    analyses = {}
    for recipe in fits.recipes:
        if isinstance(fit := fits.fitted[recipe.name], FittedRegression | FittedHazards):
            stable = stability(recipe, fit.model, cohort, settings.retuned or 0, settings.seed)
            analysis = _analyse_any(recipe, fit, cohort, stable, settings)
            analyses[recipe.name] = _with_as_written(analysis, recipe, cohort, settings)
    return analyses


def _with_as_written(analysis: Analysis, recipe: Recipe, cohort: Cohort, settings: ModelSettings) -> Analysis:
    """A plain regression is promised to match R, though what is shared may not describe a few patients."""
    fitted = analysis.fitted
    if fitted.penalized or fitted.stepwise or isinstance(fitted, FittedFlexible):
        return analysis
    if not leaves_out_the_few(replace(cohort, family=fitted.model.family)):
        return analysis
    cohort = replace(cohort, as_written=True)
    try:
        written = _analyse_any(
            recipe, recipe.fit(cohort, settings.seed), cohort, analysis.stability, settings
        )
    except (FitError, InputError) as error:
        note = Private(f"With what describes too few patients left in, the model cannot be fitted. {error}")
        return replace(analysis, notes=[*analysis.notes, note])
    note = Private(
        "There are two fits. The ratios and checks here, and the tables of coefficients and fit, are of the "
        "formula as written, as in R. The model that predicts, its performance, the figures and the report "
        f"are of a fit without what describes fewer than {cohort.min_cell:,} patients, whose ratios differ. "
        f"For one fit, to keep to yourself, give {option('min_cell', 1)}.",
        "The ratios in this report are those of the model that predicts. They differ from those in the "
        "analyst's own tables, where the formula is fitted as written.",
    )
    return replace(analysis, notes=[*analysis.notes, note], as_written=written)


def _analyse_any(
    recipe: Recipe, fit: Fitted, cohort: Cohort, stable: Stability | None, settings: ModelSettings
) -> Analysis:
    if isinstance(fit, FittedRegression):
        return _analyse(fit, as_fitted(cohort, fit), stable, settings)
    assert isinstance(recipe, Hazards) and isinstance(fit, FittedHazards)
    return _analyse_parts(recipe, fit, cohort, stable, settings)


def _analyse(
    fit: FittedRegression, cohort: Cohort, stable: Stability | None, settings: ModelSettings
) -> Analysis:
    samples, retuned = settings.bootstrap or 0, settings.retuned or 0
    return analyse(fit, cohort, stable, samples=samples, retuned=retuned, seed=settings.seed)


def _analyse_parts(
    recipe: Hazards, fit: FittedHazards, cohort: Cohort, stable: Stability | None, settings: ModelSettings
) -> Analysis:
    """That of the event, holding the whole model, the other parts' analyses, and their cautions."""
    whole, parts = recipe.completed(fit, cohort, settings.seed), {}
    for part, own in whole.parts.items():
        rows = part_cohort(cohort, part, fit.cuts, own.model.family)
        parts[part] = _analyse(own, rows, stable, settings)
        stable, settings = None, settings.updated(retuned=0)
    model, main = joined({part: each.model for part, each in parts.items()}, fit.cuts), parts.pop("event")
    cautions: list[Check] = [
        OfPart(f"{check.name}, {part} hazard", False, part, check, p=check.p)
        for part, each in parts.items()
        for check in each.checks
        if part in fit.parts and check.ok is False and not isinstance(check, PatientCheck | RequiredRows)
    ]
    return replace(main, fitted=replace(main.fitted, model=model), parts=parts, checks=main.checks + cautions)
