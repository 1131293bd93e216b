"""Score saved models, or given risks, on new patients."""

from collections import Counter

import numpy as np
import pandas as pd

from bedside.core.declaring import takes_table_and
from bedside.core.errors import InputError
from bedside.core.findings import Check
from bedside.core.option_names import option
from bedside.core.parallel import workers
from bedside.core.settings import ValidateSettings
from bedside.evaluation.validation.checks import checks_on_patients, checks_on_predictions
from bedside.evaluation.validation.groups import calibration_by_group
from bedside.families.visits import at_mid_interval
from bedside.models.portable.external import External, observe
from bedside.models.portable.model import Model
from bedside.report.findings import checks_table
from bedside.study.cautions import checks_on_rows
from bedside.study.given_scores import as_model, given_values
from bedside.study.new_patient_checks import Screened, screen_new_patients
from bedside.study.new_patient_gaps import imputed_tables
from bedside.study.new_patient_survival import settle_censoring, settle_survival
from bedside.study.new_patient_tables import score_tables
from bedside.study.new_patient_updates import update
from bedside.study.new_patients import NewPatients, new_patients
from bedside.study.patient_tables import new_patients_table
from bedside.study.points import card_tables
from bedside.study.preparation import refuse_unsuited_options
from bedside.study.reading import as_counted, read_patients
from bedside.study.results import Study
from bedside.study.saved_models import load_models, require_alike
from bedside.study.survival_settings import AT_MID_INTERVAL


@takes_table_and(ValidateSettings)
def validate(table: object, settings: ValidateSettings) -> Study:
    """Score models, columns of risks, or both, on the patients in a file or a pandas or Polars frame.

    `model` is one model or a list. Columns of risks alone need the `outcome`. Two or more scores are compared
    by paired tests.
    """
    saved, given = load_models(settings)
    _require_scores(saved, given)
    read = [_read(table, model, given) for model in saved.values()] or [_read(table, None, given)]
    screened, settled = (
        dict(zip(saved or [""], (own for own, _ in read), strict=True)),
        [own for _, own in read],
    )
    require_alike(screened, settled)
    settings = settled[0]
    if any(own.competing != settings.competing for own in settled):
        settings = settings.updated(competing=given.competing)
    with workers(1):
        return _study(screened, saved, settings)


def _read(
    table: object, model: Model | None, settings: ValidateSettings
) -> tuple[Screened, ValidateSettings]:
    """With this model's own codes and units."""
    frame, settings, notes = read_patients(table, settings, model)
    screened = screen_new_patients(frame, model, settings)
    screened = screened._replace(notes=notes + screened.notes)
    kind = screened.observed.outcome.kind
    refuse_unsuited_options(settings, kind)
    if model:
        settings = settings.updated(
            outcome_label=settings.outcome_label or model.outcome_label,
            time_unit=settings.time_unit or model.time_unit,
        )
    return settle_survival(screened, model, settings) if kind.has_time else (screened, settings)


def _study(screened: dict[str, Screened], saved: dict[str, Model], settings: ValidateSettings) -> Study:
    first, notes = next(iter(screened.values())), []
    imputed: dict[str, list[pd.DataFrame]] = {name: [] for name in saved}
    for name in saved if settings.missing else ():
        imputed[name], note = imputed_tables(screened[name], saved[name], settings.seed)
        notes.append(note)
    copies = min(filter(None, map(len, imputed.values())), default=0)  # a paired test needs as many of each
    frames = {name: imputed[name][:copies] or [screened[name].frame] for name in saved}

    def observed_at(horizon: float | None) -> dict[str, External]:
        return {
            name: observe(
                model, screened[name].frame, horizon, settings.weights, imputed[name][:copies]
            ).with_classes(first.observed.outcome.levels)
            for name, model in saved.items()
        }

    patients = new_patients(first, observed_at(settings.main_horizon), settings)
    notes += [*patients.notes, *(note for own in screened.values() for note in own.notes)]
    settings = as_counted(settings, patients.census)
    if settings.horizon:
        patients, settings = settle_censoring(patients, [(saved[k], frames[k][0]) for k in saved], settings)
        if settings.recalibrate and (sooner := at_mid_interval(patients.outcome)):
            patients = patients.with_outcome(sooner)
            notes.append(AT_MID_INTERVAL)
    by_horizon, tables, models = {settings.main_horizon: patients}, {}, {}
    for horizon in settings.horizon[1:]:
        by_horizon[horizon] = patients.at(horizon, observed_at(horizon))
        notes += by_horizon[horizon].notes
    name = next(iter(patients.samples))
    if saved:
        repeated = patients.patients if patients.census.patients else None
        tables["patients"] = new_patients_table(first.frame, patients.rows, saved[name], settings, repeated)
    if settings.recalibrate:
        model = saved.get(name) or as_model(name, patients.samples[name], patients.response)
        model = model if saved else model.updated(**settings.values("outcome_label", "time_unit"))
        own = frames.get(name) or [first.frame.assign(**{name: given_values(first.frame, name)})]
        models["recalibrated"], compared, note = update(model, own, patients, settings)
        tables |= compared
        notes.append(note)
    checks = _checks(patients, settings)
    tables = score_tables(by_horizon, settings.seed) | {"checks": checks_table(checks)} | tables
    tables |= card_tables(models, settings.horizon)
    return Study(
        settings=settings,
        response=patients.response,
        outcome=patients.outcome,
        census=patients.census,
        scheme="external",
        tables={name: table for name, table in tables.items() if len(table)},
        samples=patients.samples,
        notes=list(dict.fromkeys(notes)),
        checks=checks,
        models=models,
        group_samples=patients.subgroup_samples,
        subgroup_sizes={k: len(np.unique(patients.patients[own])) for k, own in patients.subgroups.items()},
    )


def _require_scores(saved: dict[str, Model], settings: ValidateSettings) -> None:
    if saved and settings.outcome:
        outcome = next(iter(saved.values())).response.text
        raise InputError(f"The model knows its outcome, {outcome}. Leave out {option('outcome')}.")
    if not saved and not (settings.outcome and settings.risks):
        raise InputError(
            f"Say what to validate: {option('model', 'MODEL')}, "
            f"or {option('outcome', 'EXPR')} with one or more {option('risks', 'COL')}."
        )
    if settings.recalibrate and len(saved or settings.risks) > 1:
        raise InputError(
            f"{option('recalibrate')} writes one updated model, so it takes one "
            f"{option('model' if saved else 'risks')}."
        )
    if not saved and settings.missing:
        raise InputError(
            f"{option('missing')} imputes a saved model's predictors, so it needs {option('model')}."
        )
    for name, count in Counter(settings.risks).items():
        if count > 1:
            raise InputError(f"{option('risks', name)} is given {count} times. Give each column once.")


def _checks(patients: NewPatients, settings: ValidateSettings) -> dict[str, list[Check]]:
    checks: dict[str, list[Check]] = {}
    for name, sample in patients.samples.items():
        # What concerns the patients is said once, with the first score.
        shared = (
            []
            if checks
            else [*checks_on_rows(patients.census), *checks_on_patients(sample, settings.horizon)]
        )
        subgroups = {} if sample.only_ranks else patients.subgroup_samples[name]
        checks[name] = [*shared, *checks_on_predictions(sample), *calibration_by_group(subgroups, "subgroup")]
    return checks
