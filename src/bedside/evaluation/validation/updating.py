"""The ways of updating a model, as recipes, so that new patients can cross-validate them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from bedside.core.arrays import Ints
from bedside.core.choices import Update
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.compact import encode_compactly
from bedside.design.design import Design, Encoded
from bedside.evaluation.validation.hazard_recalibration import FEWEST_EVENTS
from bedside.evaluation.validation.recalibration import recalibrate, with_slope
from bedside.evaluation.validation.refitting import refitted, refitted_by_cut, refitted_jointly
from bedside.families.predictions import Predictions
from bedside.families.survival_curves import followed_to
from bedside.models.portable.external import External
from bedside.models.portable.hazards import part_outcome
from bedside.models.portable.model import Model
from bedside.models.portable.row_notes import RowNotes

REFITTED = "Each effect was then moved toward these patients' own, by a cross-validated ridge regression."


@dataclass(frozen=True)
class Updated:
    model: Model
    copies: Sequence[Columns]  # of the whole table's predictors: one, or one for each imputation
    change: str = ""  # in words

    def encode(self, rows: Ints, design: Design, compact: bool = False) -> Encoded:
        """These rows of the table, with the mean over any imputations."""
        encode = partial(encode_compactly, design, exact=True) if compact else design.encode
        first, *others = (encode(copy.take(rows)) for copy in self.copies)
        return first._replace(X=(first.X + sum(each.X for each in others)) / len(self.copies))

    def score(self, cohort: Cohort, horizon: float | None = None) -> Predictions:
        model, span = self.model.pruned(), cohort.outcome.span
        parts = model.parts_until(horizon)
        encoded = {each.part: self.encode(cohort.rows, each.design, compact=True) for each in parts}
        return model.combine(encoded, horizon, None if span is None else span[:, 0], exact=False)

    def observed(self, cohort: Cohort) -> External:
        predictors = self.model.pruned().linear_predictors
        parts = {p.part: p.linear(self.encode(cohort.rows, p.design, compact=True)) for p in predictors}
        predictions, notes = self.score(cohort), RowNotes(0)
        return External(cohort.response, cohort.outcome, predictions, cohort.rows, notes, parts)

    def with_model(self, model: Model, change: str) -> Self:
        return replace(self, model=model, change=f"{self.change} {change}".strip())


@dataclass(frozen=True)
class Updating:
    """It takes only outcomes and units from a cohort, whose `rows` say where the predictors are."""

    original: Updated
    how: Update | None  # None leaves the model as it is
    horizons: tuple[float, ...] = ()
    allows_optimism: bool = True

    @property
    def name(self) -> str:
        return self.how or "original"

    def fit(self, cohort: Cohort, seed: int) -> Updated:
        if self.how is None:
            return self.original
        model, patients = self.original.model, self.original.observed(cohort)
        updated = self.original.with_model(
            *recalibrate(model, patients, self.how != "intercept", self.horizons)
        )
        if self.how != "refit":
            return updated
        if self.horizons:
            cohort = replace(cohort, outcome=followed_to(cohort.outcome, max(self.horizons)))
        moved = updated.with_model(_with_effects_refitted(updated, cohort, seed), REFITTED)
        return moved.with_model(with_slope(moved.model, moved.observed(cohort), 1.0), "")


def _with_effects_refitted(updated: Updated, cohort: Cohort, seed: int) -> Model:
    """Each linear predictor on its own rows. A further hazard with few events is left as it is."""
    model, predictors, linear = updated.model, [], updated.observed(cohort).parts
    if model.is_joint:
        eta = np.array([each.fitted + each.offset for each in linear.values()])
        return refitted_jointly(model, partial(updated.encode, cohort.rows), eta, cohort, seed)
    if model.departures:
        return refitted_by_cut(model, partial(updated.encode, cohort.rows), linear, cohort, seed)
    for each in model.linear_predictors:
        rows, outcome = part_outcome(cohort.outcome, each.part, model.cut_of(each.part), model.family)
        known = np.isfinite(linear[each.part].fitted[rows])
        own, outcome = cohort.take(rows[known]), outcome.take(known)
        if each is model.main or outcome.event.sum() >= FEWEST_EVENTS:
            encode = partial(updated.encode, own.rows)
            each = refitted(each, encode, outcome, own.units, own.patients, cohort.min_cell, seed)
        predictors.append(each)
    return model.updated(linear_predictors=tuple(predictors))
