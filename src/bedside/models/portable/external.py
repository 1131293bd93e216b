"""A model's predictions beside the outcomes of a new table."""

from typing import NamedTuple, Self

import numpy as np

from bedside.core.arrays import Ints
from bedside.design.response import Response
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions
from bedside.models.portable.model import Model
from bedside.models.portable.predicting import score_new
from bedside.models.portable.reading import read_for
from bedside.models.portable.row_notes import RowNotes


class External(NamedTuple):
    """The rows of a new table that have both an outcome and a prediction."""

    response: Response  # as this table has it: its competing statuses may differ from the model's
    outcome: Outcome
    predictions: Predictions
    rows: Ints  # positions in the table
    notes: RowNotes  # on every row of the table

    def only(self, rows: Ints) -> Self:
        """Those at these positions in the table."""
        kept = np.isin(self.rows, rows)
        return self._replace(
            outcome=self.outcome.take(kept), predictions=self.predictions.take(kept), rows=self.rows[kept]
        )


def observe(
    model: Model, table: object, horizon: float | None = None, weights: str | None = None
) -> External:
    frame = read_for(model, table)
    observed = model.response.observe(frame, weights)
    predictions, notes = score_new(model, frame, horizon)
    rows = np.flatnonzero(observed.usable & ~notes.blocked)
    return External(observed.response, observed.outcome.take(rows), predictions.take(rows), rows, notes)
