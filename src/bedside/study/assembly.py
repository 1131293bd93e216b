"""Gather the fits, their validation and their analyses into a study."""

import pandas as pd

from bedside.core.findings import Check
from bedside.core.settings import ModelSettings
from bedside.evaluation.metrics import metrics_for
from bedside.evaluation.validation.checks import checks_on_follow_up
from bedside.evaluation.validation.resampling import Validation, sample_of
from bedside.evaluation.validation.scoring import apparent, by_resample, heterogeneity, performance
from bedside.models.analysis.result import Analysis
from bedside.models.points.recipe import as_fitted
from bedside.report.findings import checks_table
from bedside.study.cautions import checks_on_rows
from bedside.study.fitting import Fits
from bedside.study.model_metadata import for_saving, headline
from bedside.study.patient_tables import patient_tables
from bedside.study.points import card_tables
from bedside.study.regression_tables import regression_tables, stacked
from bedside.study.results import Study
from bedside.study.subgroups import with_groups


def assemble_study(
    settings: ModelSettings,
    fits: Fits,
    validated: Validation,
    analyses: dict[str, Analysis],
    notes: list[str],
) -> Study:
    cohort, plan = validated.cohort, validated.plan
    optimistic = [apparent(name, cohort, fit, plan) for name, fit in fits.fitted.items()]
    scores = stacked([*optimistic, performance(validated)])
    is_validated = plan.scheme != "none"
    scheme, metric = plan.scheme if is_validated else "apparent", metrics_for(cohort.outcome)[0].name
    samples = {
        name: validated.held_out(name) if is_validated else sample_of(cohort, fit.score(cohort), plan)
        for name, fit in fits.fitted.items()
    }
    written = {name: each.as_written for name, each in analyses.items() if each.as_written}
    shared_checks = {name: _checks(name, analyses.get(name), validated, settings) for name in fits.fitted}
    checks = shared_checks | {name: _checks(name, own, validated, settings) for name, own in written.items()}
    selected = [name for analysis in analyses.values() for name in analysis.model.pruned().inputs]
    tables = {
        "performance": scores,
        "heterogeneity": heterogeneity(validated),
        "checks": checks_table(checks),
        **regression_tables(analyses | written),
        **patient_tables(validated, settings, selected),
        "resamples": by_resample(validated) if plan.scheme == "split" else pd.DataFrame(),
        "failures": validated.failures,
    }
    models = {
        name: for_saving(
            each.model, settings, as_fitted(cohort, each.fitted), headline(scores, name, scheme, metric)
        )
        for name, each in analyses.items()
    }
    tables |= card_tables(models, settings.horizon)
    study = Study(
        settings=settings,
        response=cohort.response,
        outcome=cohort.outcome,
        census=cohort.census,
        scheme=scheme,
        tables={name: table for name, table in tables.items() if len(table) or name == "coefficients"},
        samples={name: sample for name, sample in samples.items() if sample},
        notes=list(dict.fromkeys([*cohort.notes, *notes, *(n for a in analyses.values() for n in a.notes)])),
        checks=checks,
        shared_checks={name: shared_checks[name] for name in written},
        models=models,
        cohort=cohort,
        plan=plan,
        analyses=analyses,
        tuning={name: fit.how for name, fit in fits.fitted.items() if name not in analyses},
        failed=fits.failed,
    )
    return with_groups(study, fits, validated)


def _checks(
    name: str, analysis: Analysis | None, validated: Validation, settings: ModelSettings
) -> list[Check]:
    checks = [*checks_on_rows(validated.cohort.census), *(analysis.checks if analysis else [])]
    if validated.plan.horizon is not None:
        checks += checks_on_follow_up(validated.cohort.outcome, settings.horizon)
    return checks + validated.checks(name)
