"""What a metric is computed from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bedside.arrays import Bools, Floats, Ints
from bedside.metrics.censoring import Known, KnownByHorizon
from bedside.metrics.estimates import NotEstimable, Sampling
from bedside.outcomes import Outcome
from bedside.predictions import Predictions

BOUND = 1e-6
BOUND_NOTE = "Risks of exactly 0 or 1 were read as 0.000001 and 0.999999 where a logarithm was needed."


@dataclass(frozen=True)
class Sample:
    """Patients' outcomes beside one model's predictions for them."""

    outcome: Outcome
    predictions: Predictions
    sampling: Sampling
    folds: Ints  # which fitted model scored each row; patients are ranked only within a fold
    horizon: float | None = None
    threshold: float = 0.5

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        predictions: Predictions,
        *,
        clusters: Ints | None = None,
        horizon: float | None = None,
        threshold: float = 0.5,
    ) -> Self:
        """The rows that have a prediction and a weight above zero."""
        sampling = Sampling.of(outcome.weights, clusters)
        whole = cls(outcome, predictions, sampling, np.zeros(len(outcome), np.int64), horizon, threshold)
        return whole.take(scored(predictions) & (outcome.weights > 0))

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Ints | Bools) -> Self:
        return replace(
            self,
            outcome=self.outcome.take(rows),
            predictions=self.predictions.take(rows),
            sampling=self.sampling.take(rows),
            folds=self.folds[rows],
        )

    def reweighted(self, factors: Floats) -> Self:
        outcome = replace(self.outcome, weights=self.outcome.weights * factors)
        return replace(self, outcome=outcome).take(factors > 0)

    def at_least(self, level: int) -> Self:
        """An ordinal outcome as a binary one: this level or a higher."""
        outcome = Outcome("binary", (self.outcome.values >= level).astype(float), self.outcome.weights)
        chances = self.predictions.value
        above, below = chances[:, level:].sum(axis=1), chances[:, :level].sum(axis=1)
        predictions = replace(Predictions.of(above / (above + below)), linear=self.predictions.linear)
        return replace(self, outcome=outcome, predictions=predictions)

    @property
    def risk(self) -> Floats:
        if self.outcome.kind == "survival" and self.horizon is None:
            raise NotEstimable("This needs a horizon.")
        if np.isnan(self.predictions.value).any():
            raise NotEstimable("The model gave some of these patients no risk by the horizon.")
        return self.predictions.value

    @property
    def bounded_risk(self) -> Floats:
        return bounded(self.risk)

    @cached_property
    def known(self) -> Known:
        """The cases and controls: for survival, by the horizon."""
        if self.outcome.kind != "survival":
            return Known(self.outcome)
        if self.horizon is None:
            raise NotEstimable("This needs a horizon.")
        return KnownByHorizon(self.outcome, self.horizon)

    def require_cases(self) -> None:
        if not self.known.cases.any():
            raise NotEstimable(f"None of these patients had the event{self._when}.")

    def require_controls(self) -> None:
        if not self.known.controls.any():
            raise NotEstimable(f"None of these patients stayed free of the event{self._when}.")

    @property
    def _when(self) -> str:
        return " by the horizon" if self.outcome.kind == "survival" else ""


def scored(predictions: Predictions) -> Bools:
    """The rows that have a prediction."""
    return ~np.isnan(predictions.score)


def bounded(risk: Floats) -> Floats:
    """Risks with a finite logit. Only exact zeros and ones move."""
    return np.where(risk <= 0, BOUND, np.where(risk >= 1, 1 - BOUND, risk))
