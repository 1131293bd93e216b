"""Update a model on new patients, and cross-validate each way of doing so."""

from itertools import compress
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from bedside.core.choices import Update
from bedside.core.errors import InputError
from bedside.core.phrases import some
from bedside.core.settings import ValidateSettings
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.statuses import shareable
from bedside.evaluation.metrics import metric
from bedside.evaluation.validation.differences import comparisons
from bedside.evaluation.validation.plan import plan_for
from bedside.evaluation.validation.resampling import Validation, resample
from bedside.evaluation.validation.scoring import performance
from bedside.evaluation.validation.updating import Updated, Updating
from bedside.families.survival_curves import followed_to
from bedside.models.portable.model import Model
from bedside.models.portable.reading import read_for_all
from bedside.models.portable.row_notes import RowNotes
from bedside.study.model_metadata import recalibrated_for_saving
from bedside.study.new_patients import NewPatients

LEAST_SHARE = 0.2  # of the patients expected at a level
NOT_EXTERNAL = (
    "The performance shown is the original model's: the new one has yet to be validated in other patients."
)


class Updates(NamedTuple):
    model: Model  # the one that was asked for
    tables: dict[str, pd.DataFrame]
    note: str


def update(
    model: Model, frames: list[pd.DataFrame], patients: NewPatients, settings: ValidateSettings
) -> Updates:
    """`frames` has the table, or its completed copies."""
    designs = [each.design for each in model.pruned().linear_predictors]
    original = Updated(model, [read_for_all(frame, designs, RowNotes(len(frame))) for frame in frames])
    cohort = _as_cohort(model, patients, settings.min_cell)
    _require_room_for_departures(original, cohort)
    ways = {how: Updating(original, how, settings.horizon) for how in (None, *get_args(Update))}
    chosen = ways[settings.recalibrate].fit(cohort, settings.seed)
    tables = _cross_validated(list(ways.values()), cohort, settings) if cohort.units.max() > 0 else {}
    saved = _for_saving(chosen.model, frames[0], patients, settings)
    return Updates(saved, tables, f"{chosen.change} {NOT_EXTERNAL}")


def _require_room_for_departures(original: Updated, cohort: Cohort) -> None:
    """They were sized for the old gaps between thresholds, and would swamp a far narrower one."""
    if not (departures := original.model.departures):
        return
    levels, outcome = original.model.response.levels, cohort.outcome
    observed = np.bincount(outcome.values.astype(np.int64), outcome.weights, len(levels))
    is_scarce = (observed > 0) & (observed < LEAST_SHARE * (outcome.weights @ original.score(cohort).value))
    has_step = np.diff([each.shape for each in departures]).any(axis=0)
    if scarce := list(compress(levels[1:-1], has_step & is_scarce[1:-1])):
        raise InputError(
            f"The outcome {some(scarce)} is far rarer here than the model expects, and effects that differ "
            "between cuts cannot be recalibrated so far. Check its coding, or fit a new model."
        )


def _as_cohort(model: Model, patients: NewPatients, least: int) -> Cohort:
    count = len(patients.rows)
    return Cohort(
        formula=model.formula or "",
        family=model.family,
        response=patients.response,
        outcome=patients.outcome,
        terms=(),
        offsets=(),
        strata=(),
        kept=frozenset(),
        missing="impute",
        columns=Columns(np.empty((0, count)), {}, {}),
        units=np.arange(count) if patients.clusters is None else patients.clusters,
        clustered=patients.clusters is not None,
        patients=patients.patients,
        sites=None,
        rows=patients.rows,
        census=patients.census,
        gaps={},
        notes=(),
        min_cell=least,
    )


def _cross_validated(
    ways: list[Updating], cohort: Cohort, settings: ValidateSettings
) -> dict[str, pd.DataFrame]:
    """Once, unless clusters are held out, of which one round would pair too few."""
    plan = plan_for(
        cohort,
        len(ways[0].original.model.coefficients),
        repeats=None if cohort.clustered else 1,
        horizon=settings.main_horizon,
        other_horizons=settings.horizon[1:],
        **settings.values("seed", "threshold"),
    )
    validated = resample(ways, cohort, plan)
    return {
        "updating": _with_pooled_slopes(performance(validated), validated),
        "updating_differences": comparisons(validated, [ways[0].name]),
    }


def _with_pooled_slopes(table: pd.DataFrame, validated: Validation) -> pd.DataFrame:
    """An intercept for each small fold would steepen them, and give the original a second slope."""
    for k, row in table[table["estimate"].notna()].iterrows():
        if (own := metric(row["metric"])).form == "slope":
            sample = validated.at(row["horizon"] if validated.plan.horizon else None).held_out(row["model"])
            table.loc[k, ["estimate", "lower", "upper"]] = own.estimate(sample)[:3] if sample else np.nan
    return table


def _for_saving(
    model: Model, frame: pd.DataFrame, patients: NewPatients, settings: ValidateSettings
) -> Model:
    if statuses := patients.response.competing:
        named = shareable(
            statuses, frame[model.response.expression.column].iloc[patients.rows], settings.min_cell
        )
        model = model.updated(response=model.response.updated(competing=named))
    outcome = patients.outcome
    if (
        settings.horizon and settings.recalibrate != "intercept"
    ):  # its baselines end there, and so must their grid
        outcome = followed_to(outcome, max(settings.horizon))
    return recalibrated_for_saving(model, settings, frame.iloc[patients.rows], outcome, patients.patients)
