"""What a metric is computed from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints, cached_rows
from bedside.evaluation.metrics.censoring import CasesAndControls, CensoringWeights
from bedside.evaluation.metrics.estimates import NotEstimable, Sampling, effective_size, mean
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions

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
    same_cluster: float = 1.0  # in a ranking, what a pair from one cluster weighs beside a pair from two
    imputations: tuple[Predictions, ...] = ()  # under multiple imputation, those whose mean is scored

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        predictions: Predictions,
        *,
        clusters: Ints | None = None,
        horizon: float | None = None,
        threshold: float = 0.5,
        imputations: tuple[Predictions, ...] = (),
    ) -> Self:
        """The rows that have a prediction and a weight above zero."""
        sampling = Sampling.of(outcome.weights, clusters)
        whole = cls(outcome, predictions, sampling, np.zeros(len(outcome), np.int64), horizon, threshold)
        return replace(whole, imputations=imputations).take(scored(predictions) & (outcome.weights > 0))

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Ints | Bools) -> Self:
        return replace(
            self,
            outcome=self.outcome.take(rows),
            predictions=self.predictions.take(rows),
            sampling=self.sampling.take(rows),
            folds=self.folds[rows],
            imputations=tuple(each.take(rows) for each in self.imputations),
        )

    def reweighted(self, factors: Floats) -> Self:
        outcome = replace(self.outcome, weights=self.outcome.weights * factors)
        return replace(self, outcome=outcome, imputations=()).take(factors > 0)

    def completed(self) -> list[Self]:
        """With each imputation's own predictions."""
        return [replace(self, predictions=each, imputations=()) for each in self.imputations]

    def unclustered(self) -> Self:
        return replace(self, sampling=replace(self.sampling, clusters=None))

    def dichotomized(self, level: int) -> Self:
        """As a binary outcome: this class against the rest, or on a scale this level or a higher."""
        values, chances = self.outcome.values, self.predictions.value
        if self.outcome.kind.has_classes:
            event, predictions = values == level, Predictions.of(chances[:, level])
        else:
            event, above = values >= level, self.chances_above[level - 1]
            predictions = replace(Predictions.of(above), linear=self.predictions.linear)
        outcome = Outcome(Kind.BINARY, event.astype(float), self.outcome.weights)
        return replace(self, outcome=outcome, predictions=predictions, imputations=())

    @cached_property
    def chances_above(self) -> Floats:
        """A row for each cut of a scale."""
        chances = self.predictions.value
        above = np.empty((chances.shape[1] - 1, len(chances)))
        for rows in cached_rows(*chances.shape):
            sums = chances[rows, ::-1].cumsum(axis=1)
            above[::-1, rows] = (sums[:, :-1] / sums[:, -1:]).T
        return above

    @cached_property
    def only_ranks(self) -> bool:
        """Whether the predictions are a score that orders the patients, and gives no risk at a horizon."""
        is_asked = self.horizon is not None or not self.outcome.kind.has_time
        return (
            is_asked
            and len(self) > 0
            and self.predictions.linear is None
            and bool(np.isnan(self.predictions.value).all())
        )

    @property
    def risk(self) -> Floats:
        if self.outcome.kind.has_time and self.horizon is None:
            raise NotEstimable("This needs a horizon.")
        if np.isnan(self.predictions.value).any():
            raise NotEstimable("The model gave some of these patients no risk by the horizon.")
        return self.predictions.value

    @property
    def ranking(self) -> Floats:
        """What orders the patients by their chance of the event: the risk, or a score that gives none."""
        return self.predictions.score if self.only_ranks else self.risk

    @property
    def bounded_risk(self) -> Floats:
        return bounded(self.risk)

    @property
    def bounded_value(self) -> Floats:
        """The predictions, with a finite link: a forest can predict a count of exactly 0."""
        kind, value = self.outcome.kind, self.predictions.value
        if kind.has_event:
            return self.bounded_risk
        return value if kind.is_measured else np.where(value > 0, value, BOUND)

    @property
    def family(self) -> families.Family:
        """The regression's own, or for any other predictions the usual one."""
        linear, kind = self.predictions.linear, self.outcome.kind
        if linear and (own := families.family(linear.family)).kind == kind:  # an ordinal cut is binary
            return own
        return families.usual_family(kind, dispersed=bool(np.isfinite(self.predictions.dispersion).any()))

    @cached_property
    def patients(self) -> float:
        return effective_size(self.outcome.weights, self.sampling.copies)

    @property
    def evidence(self) -> float:
        """What limits precision: the events, the rarest class or the patients, and at most the clusters."""
        outcome, copies = self.outcome, self.sampling.copies
        count = copies.sum()
        if outcome.kind.is_yes_or_no:
            count = min(copies[outcome.event].sum(), copies[~outcome.event].sum())
        elif outcome.kind.has_classes:
            count = np.bincount(outcome.values.astype(int), copies, len(outcome.levels)).min()
        elif outcome.kind.has_time:
            count = copies[outcome.event & (outcome.values <= (self.horizon or np.inf))].sum()
        return float(min(count, self.sampling.df + 1))

    @property
    def design_effect(self) -> float:
        """What clusters multiply the variance of observed less predicted risk by; NaN if nothing shows it."""
        if self.sampling.clusters is None:
            return 1.0
        known = self.known
        if not (known.cases.any() and known.controls.any()):
            return np.nan
        gap = known.observed_risk - mean(self.risk, self.outcome.weights)
        independent = self.unclustered().sampling.variance(gap)
        return self.sampling.variance(gap) / independent if independent > 0 else np.nan

    @cached_property
    def known(self) -> CasesAndControls:
        """The cases and controls: for survival, by the horizon."""
        if not self.outcome.kind.has_time:
            return CasesAndControls(self.outcome)
        if self.horizon is None:
            raise NotEstimable("This needs a horizon.")
        return CensoringWeights(self.outcome, self.horizon)

    def require_cases(self) -> None:
        if not self.known.cases.any():
            raise NotEstimable(f"None of these patients had the event{self._when}.")

    def require_controls(self) -> None:
        if not self.known.controls.any():
            raise NotEstimable(f"None of these patients stayed free of the event{self._when}.")

    @property
    def _when(self) -> str:
        return " by the horizon" if self.outcome.kind.has_time else ""


def bounded(risks: Floats) -> Floats:
    """With a finite logit. Only exact zeros and ones move."""
    return np.where(risks <= 0, BOUND, np.where(risks >= 1, 1 - BOUND, risks))


def scored(predictions: Predictions) -> Bools:
    """The rows that have a prediction."""
    return ~np.isnan(predictions.score)
