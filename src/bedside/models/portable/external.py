"""A model's predictions beside the outcomes of a new table."""

from typing import NamedTuple, Self

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.design import Encoded, Observed, Response
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions
from bedside.models.portable.new_rows import RowNotes


class External(NamedTuple):
    """The rows of a new table that have both an outcome and a prediction."""

    response: Response  # as this table has it: its competing statuses may differ from the model's
    outcome: Outcome
    predictions: Predictions
    rows: Ints  # positions in the table
    linear: Floats  # η without the offset, which is what a recalibration regresses on
    offset: Floats | None
    strata: Ints | None
    left_out: dict[str, int]
    row_notes: list[str]  # for every row of the table

    def only(self, rows: Ints) -> Self:
        """Those at these positions in the table."""
        kept = np.isin(self.rows, rows)
        return self._replace(
            outcome=self.outcome.take(kept),
            predictions=self.predictions.take(kept),
            rows=self.rows[kept],
            linear=self.linear[kept],
            offset=None if self.offset is None else self.offset[kept],
            strata=None if self.strata is None else self.strata[kept],
        )

    @classmethod
    def of(
        cls, observed: Observed, encoded: Encoded, linear: Floats, predictions: Predictions, notes: RowNotes
    ) -> Self:
        """From arrays that cover every row of the table."""
        rows = np.flatnonzero(observed.usable & ~notes.blocked)
        absent = np.isnan(observed.outcome.values)
        reasons = {
            "no outcome": absent,
            "no weight": ~observed.usable & ~absent,
            "no prediction": observed.usable & notes.blocked,
        }
        return cls(
            response=observed.response,
            outcome=observed.outcome.take(rows),
            predictions=predictions.take(rows),
            rows=rows,
            linear=linear[rows],
            offset=None if encoded.offset is None else encoded.offset[rows],
            strata=None if encoded.strata is None else encoded.strata[rows],
            left_out={reason: int(mask.sum()) for reason, mask in reasons.items() if mask.any()},
            row_notes=notes.texts(),
        )
