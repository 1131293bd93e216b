"""A model's predictions beside the outcomes of a new table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bedside.core.arrays import Ints, row_batches
from bedside.design.compact import encode_compactly
from bedside.design.response import Response
from bedside.families.counts import Counts
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Eta, Predictions
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.model import Model
from bedside.models.portable.predicting import score_new
from bedside.models.portable.reading import read_columns, read_for
from bedside.models.portable.row_notes import RowNotes


class External(NamedTuple):
    """The rows of a new table that have both an outcome and a prediction."""

    response: Response  # as this table has it: its competing statuses may differ from the model's
    outcome: Outcome
    predictions: Predictions
    rows: Ints  # positions in the table
    notes: RowNotes  # on every row of the table
    parts: dict[str, Eta]  # each linear predictor's η
    imputations: tuple[Predictions, ...] = ()  # if there are any, the predictions are their mean

    def only(self, rows: Ints) -> Self:
        """Those at these positions in the table."""
        kept = np.isin(self.rows, rows)
        return self._replace(
            outcome=self.outcome.take(kept),
            predictions=self.predictions.take(kept),
            rows=self.rows[kept],
            parts={part: own.take(kept) for part, own in self.parts.items()},
            imputations=tuple(each.take(kept) for each in self.imputations),
        )

    def with_classes(self, levels: tuple[str, ...]) -> Self:
        """With its chances in another model's order of the same classes. The parts keep their reference."""
        if levels == self.outcome.levels:
            return self
        columns = [self.outcome.levels.index(level) for level in levels]
        predictions, *imputations = (
            replace(each, value=each.value[:, columns]) for each in (self.predictions, *self.imputations)
        )
        return self._replace(
            outcome=self.outcome.with_classes(levels), predictions=predictions, imputations=tuple(imputations)
        )


def observe(
    model: Model,
    table: object,
    horizon: float | None = None,
    weights: str | None = None,
    imputed: Sequence[pd.DataFrame] = (),
) -> External:
    """`imputed` has copies of the table with its gaps filled, which are scored in its place."""
    model, frame = model.pruned(), read_for(model, table)
    observed, frames = model.response.observe(frame, weights), imputed or [frame]
    copies, notes, linear = zip(*(score_new(model, each, horizon) for each in frames), strict=True)
    for found, each in zip(linear, frames, strict=True):  # a part that starts after the horizon is not scored
        found |= {own.part: _linear(own, each) for own in model.linear_predictors if own.part not in found}
    parts = {own.part: _mean_eta([found[own.part] for found in linear]) for own in model.linear_predictors}
    predictions, imputations = (_mean(copies), copies) if imputed else (copies[0], ())
    everyone = External(
        observed.response, observed.outcome, predictions, np.arange(len(frame)), notes[0], parts, imputations
    )
    return everyone.only(np.flatnonzero(observed.usable & ~np.any([each.blocked for each in notes], axis=0)))


def _linear(predictor: LinearPredictor, frame: pd.DataFrame) -> Eta:
    design, columns = predictor.design, read_columns(frame, predictor.design)
    batches = map(columns.take, row_batches(len(frame), design.batch_size))
    return Eta.stack([predictor.linear(encode_compactly(design, each, exact=True)) for each in batches])


def _mean(copies: Sequence[Predictions]) -> Predictions:
    value, score = (
        np.mean([getattr(each, field) for each in copies], axis=0) for field in ("value", "score")
    )
    linear = [each.linear for each in copies if each.linear]
    spread = copies[0].dispersion
    with np.errstate(invalid="ignore"):  # a row that cannot be scored
        spread = (
            spread if spread.ndim == 1 else np.column_stack(Counts.averaged(list(map(Counts.of, copies))))
        )
    return Predictions(
        value,
        value if value.ndim == 1 else score,
        spread,
        _mean_eta(linear) if linear else None,
    )


def _mean_eta(copies: Sequence[Eta]) -> Eta:
    return replace(copies[0], fitted=np.mean([each.fitted for each in copies], axis=0))
