"""The two kinds of weight: counts of patients, and sampling weights."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import WeightKind
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.data.checks import as_numbers
from bedside.data.origin import example, refuse_rows
from bedside.design.limits import MAX_ROWS


class Weighting(NamedTuple):
    """A count becomes that many rows, so that folds split its patients. Only sampling weights remain."""

    kind: WeightKind | None
    copies: Ints  # the rows that each of the table's stands for; 1 for one that its weight leaves out

    def expanded(self, rows: Ints) -> Ints:
        return np.repeat(rows, self.copies[rows]) if self.kind == "counts" else rows

    def scaled(self, weights: Floats) -> Floats:
        """For the expanded rows. With a mean of 1, the scale of sampling weights changes nothing."""
        is_even = self.kind == "counts" or np.ptp(weights) == 0
        return np.ones(len(weights)) if is_even else weights / weights.mean()

    def applied(self, frame: pd.DataFrame, name: str) -> pd.DataFrame:
        """The same for a whole table, in which rows without a weight above 0 stay to be counted out."""
        frame = frame.iloc[self.expanded(np.arange(len(frame)))]
        weights = read_weights(frame[name]).copy()
        if (positive := weights > 0).any():
            weights[positive] = self.scaled(weights[positive])
        return frame.assign(**{name: weights})

    def notes(self, name: str | None) -> list[str]:
        if self.kind == "counts":
            return [f"{name} counts patients, so the table's {len(self.copies):,} rows were repeated by it."]
        return [f"{name} holds sampling weights, whose scale does not matter."] if self.kind else []


def read_weights(column: pd.Series) -> Floats:
    weights = as_numbers(column)
    refuse_rows(
        column, weights < 0, "has a negative weight", "Correct it, or make it 0 to leave the row out."
    )
    return weights


def settle_weighting(column: pd.Series | None, kind: WeightKind | None, rows: int) -> Weighting:
    once = np.ones(rows, dtype=np.int64)
    if column is None:
        if kind is not None:
            raise InputError(
                f"{option('weight_kind')} says what the weights are, so it needs {option('weights')}."
            )
        return Weighting(None, once)
    weights = read_weights(column)
    fractional = weights % 1 > 0
    if kind == "counts":
        refuse_rows(
            column, fractional, "has a weight that is no count", f"Give {option('weight_kind', 'sampling')}."
        )
    if kind == "sampling" or fractional.any():
        return Weighting("sampling", once)
    if kind is None and np.any(weights > 1):
        raise InputError(
            f"The weights in '{column.name}' are whole numbers ({example(column, weights > 1)}), which could "
            f"mean two things. If the {rows:,} rows are patients who were sampled, as in a survey, give "
            f"{option('weight_kind', 'sampling')}. If they stand for {np.nansum(weights):,.0f} patients "
            f"who were all observed, give {option('weight_kind', 'counts')}."
        )
    if np.nansum(weights) > MAX_ROWS:
        raise InputError(
            f"The counts in '{column.name}' add up to {np.nansum(weights):,.0f} patients, and the limit is "
            f"{MAX_ROWS:,}. If they are a survey's weights, give {option('weight_kind', 'sampling')}."
        )
    return Weighting("counts", np.where(weights > 0, weights, 1).astype(np.int64))
