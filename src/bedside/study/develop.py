"""Develop one model: the whole story, from a table to a study."""

from bedside.core.declaring import takes_table_and
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.parallel import workers
from bedside.core.settings import FitSettings
from bedside.evaluation.validation.resampling import resample
from bedside.study.analyses import analyse_regressions
from bedside.study.assembly import assemble_study
from bedside.study.candidates import choose_model, choose_score
from bedside.study.effects_only import without_risks
from bedside.study.fitting import fit_recipes
from bedside.study.memory_need import budget
from bedside.study.points import cost_of_points
from bedside.study.preparation import prepare_cohort
from bedside.study.resampling_plan import plan_resampling, settle_censoring
from bedside.study.results import Study


@takes_table_and(FitSettings)
def develop(table: object, settings: FitSettings) -> Study:
    """Fit, tune and validate a prediction model, from a file or a pandas or Polars frame."""
    if settings.flexible and settings.penalty not in (None, "none"):
        raise InputError(
            f"The flexible model is not penalized. Leave out {option('penalty')}, or {option('flexible')}."
        )
    # Filling gaps biases effect estimates, which are what a plain regression is for.
    is_plain = settings.penalty == "none" and not settings.flexible
    settings = settings.updated(missing=settings.missing or ("drop" if is_plain else "impute"))

    with workers(settings.jobs, settings.scheduler):
        cohort, settings, notes = prepare_cohort(table, settings)
        if settings.points:
            (candidate, full), why = choose_score(cohort, settings), list[str]()
        else:
            candidate, settings, why = choose_model(cohort, settings)
        budget(cohort, [candidate, full] if settings.points else [candidate])
        if settings.horizon:
            cohort, settings = settle_censoring(cohort, settings)
        plan, settings = plan_resampling(cohort, settings, [candidate])
        fits = fit_recipes([candidate.recipe(cohort, settings)], cohort, plan)
        validated = resample(fits.recipes, cohort, plan)
        analyses = analyse_regressions(fits, cohort, settings)
        study = assemble_study(settings, fits, validated, analyses, notes + why)
        if settings.points and plan.scheme != "none":
            study.tables["points_cost"] = cost_of_points(
                validated, candidate.name, full.recipe(cohort, settings)
            )
        return without_risks(study) if study.outcome.kind.has_time and not study.horizon else study
