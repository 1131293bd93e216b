"""What a validation of survival settles: its horizons, how other events count, and the censoring weights."""

import numpy as np
import pandas as pd

from bedside.core.choices import Competing
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.settings import ValidateSettings
from bedside.design.compact import without_rare_codes
from bedside.evaluation.metrics.censoring_model import censoring_columns, with_censoring
from bedside.families import FAMILIES
from bedside.families.links import CLOGLOG
from bedside.families.outcomes import COMPETING, DISREGARDED
from bedside.models.portable.horizon import choose_horizon
from bedside.models.portable.model import Model
from bedside.models.portable.reading import read_columns
from bedside.study.new_patient_checks import Screened
from bedside.study.new_patients import NewPatients


def settle_survival(
    screened: Screened, model: Model | None, settings: ValidateSettings
) -> tuple[Screened, ValidateSettings]:
    """Other events compete, unless the model itself took them for censoring, and so makes no such claim."""
    horizons = _horizons(model, settings)
    observed, how = screened.observed, settings.competing
    if own := model and _treatment(model):
        if how and own not in (how, "censor"):
            raise InputError(
                f"This model allows for competing events as {own}. Leave out {option('competing')}."
            )
        how = how or own
    if model and how == "fine-gray" != own:
        raise InputError(
            f"This is not a Fine–Gray model. To judge it by the observed incidence, give "
            f"{option('competing', 'cause-specific')}."
        )
    if how == "censor":
        observed = observed._replace(outcome=observed.outcome.recoded({COMPETING: DISREGARDED}))
    elif observed.outcome.competing[observed.usable].any():
        how = how or "cause-specific"
    elif own and own != "censor":
        note = (
            "The model allows for competing events, and this table has none. If they were recorded as "
            "censoring, the observed risk is too high: give them a code of their own."
        )
        screened = screened._replace(notes=[*screened.notes, note])
    return screened._replace(observed=observed), settings.updated(horizon=horizons, competing=how)


def settle_censoring(
    patients: NewPatients, models: list[tuple[Model, pd.DataFrame]], settings: ValidateSettings
) -> tuple[NewPatients, ValidateSettings]:
    """One set of weights serves every score: from all their risks, and each model's predictors."""
    columns = [
        own.ranking if own.only_ranks else CLOGLOG.link(own.bounded_risk) for own in patients.samples.values()
    ]
    for model, frame in models:
        for design in (without_rare_codes(each.design) for each in model.pruned().linear_predictors):
            columns.append(censoring_columns(design.encode(read_columns(frame, design)))[patients.rows])
    outcome, choice = with_censoring(
        patients.outcome, np.column_stack(columns), max(settings.horizon), settings.censoring, settings.seed
    )
    return patients.with_outcome(outcome), settings.updated(censoring=choice)


def _horizons(model: Model | None, settings: ValidateSettings) -> tuple[float, ...]:
    horizons = tuple(dict.fromkeys(settings.horizon))
    if model:
        horizons = tuple(filter(None, (choose_horizon(model, each) for each in horizons or [None])))
    if not horizons:
        raise InputError(
            f"Say what time these risks are for: give {option('horizon')}, in the units of the time column."
        )
    if len(horizons) > 1 and settings.risks:
        raise InputError(f"A column of risks is for one time. Give that one {option('horizon')}.")
    return horizons


def _treatment(model: Model) -> Competing | None:
    """Of competing events, in development; None if there were none."""
    if FAMILIES[model.family].allows_for_competing:
        return "fine-gray"
    if model.disregards_competing:
        return "censor"
    return "cause-specific" if any(each.part == "competing" for each in model.linear_predictors) else None
