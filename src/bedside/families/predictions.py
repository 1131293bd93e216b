"""What a fitted model says about each patient, in the form that metrics score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Ties


@dataclass(frozen=True)
class Eta:
    """A regression's η, as the part that its coefficients give and the parts that no slope multiplies.

    For a count with a zero part, `fitted` and `offset` have a column for each linear predictor.
    """

    family: str
    fitted: Floats
    offset: Floats
    strata: Ints
    ties: Ties = "efron"

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, fitted=self.fitted[rows], offset=self.offset[rows], strata=self.strata[rows])

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        return replace(
            parts[0],
            fitted=np.concatenate([part.fitted for part in parts]),
            offset=np.concatenate([part.offset for part in parts]),
            strata=np.concatenate([part.strata for part in parts]),
        )


@dataclass(frozen=True)
class Predictions:
    """A row for each patient, on the scale of the outcome's `values`; NaN where there is no prediction.

    For a count with a zero part, `dispersion` has the columns of `Counts`.
    """

    value: Floats  # a risk, a risk by the horizon, a mean, or a column for each ordinal level
    score: Floats  # orders the patients: higher means a higher risk or a larger outcome
    dispersion: Floats  # θ for counts (∞ is Poisson) or σ² for a measurement, as fitted; otherwise NaN
    linear: Eta | None = None  # if they come from a regression
    competing: Floats | None = None  # the risk of a competing event; no metric scores it, so `take` drops it

    def __len__(self) -> int:
        return len(self.score)

    def take(self, rows: Ints | Bools) -> Self:
        linear = self.linear and self.linear.take(rows)
        return type(self)(self.value[rows], self.score[rows], self.dispersion[rows], linear)

    @classmethod
    def of(cls, value: Floats, score: Floats | None = None, dispersion: float = np.nan) -> Self:
        """One model's predictions. Without a score, patients are ordered by the value itself."""
        return cls(value, value if score is None else score, np.full(len(value), dispersion))

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        linear = [part.linear for part in parts if part.linear]
        return cls(
            np.concatenate([part.value for part in parts]),
            np.concatenate([part.score for part in parts]),
            np.concatenate([part.dispersion for part in parts]),
            Eta.stack(linear) if len(linear) == len(parts) else None,
        )

    def placed(self, rows: Ints, size: int) -> Self:
        """At these positions among `size` rows, the rest of which have no prediction."""

        def spread(values: np.ndarray, gap: float = np.nan) -> np.ndarray:
            everyone = np.full((size, *values.shape[1:]), gap)
            everyone[rows] = values
            return everyone

        linear = self.linear and replace(
            self.linear,
            fitted=spread(self.linear.fitted),
            offset=spread(self.linear.offset),
            strata=spread(self.linear.strata, -1),
        )
        return type(self)(spread(self.value), spread(self.score), spread(self.dispersion), linear)
