"""A Cox model's baseline hazard."""

from bisect import bisect_right
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.core.errors import FitError
from bedside.design.frozen import Frozen, require
from bedside.families.outcomes import Outcome
from bedside.families.risk_sets import RiskSets


class Baseline(Frozen):
    """One stratum's cumulative hazard, for a patient whose η equals `centre`."""

    centre: float = 0.0
    follow_up: float  # the latest time that it speaks for
    times: tuple[float, ...]
    hazard: tuple[float, ...]
    between: Literal["step", "linear", "unknown"] = "step"  # at event times, on a grid, or as published

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.times) == len(self.hazard), "each time needs one hazard")
        require(np.all(np.diff([0, *self.times, self.follow_up]) >= 0), "times must rise from 0 to follow_up")
        require(np.all(np.diff([0, *self.hazard]) >= 0), "a cumulative hazard cannot fall")
        require(self.between == "step" or self.follow_up in self.times, "follow_up must be the last time")
        return self

    def covers(self, time: float) -> bool:
        return time in self.times if self.between == "unknown" else time <= self.follow_up

    def at(self, time: float) -> float:
        """Level past the last time; or NaN, if it is known only at its times and this is not one."""
        if self.between == "unknown" and not self.covers(time):
            return np.nan
        k = bisect_right(self.times, time)
        start, hazard = (self.times[k - 1], self.hazard[k - 1]) if k else (0.0, 0.0)
        if self.between == "linear" and k < len(self.times):
            hazard += (self.hazard[k] - hazard) * (time - start) / (self.times[k] - start)
        return hazard


def estimate_baselines(
    outcome: Outcome, eta: Floats, strata: Ints | None, ties: Ties
) -> tuple[Baseline, ...]:
    """One for each stratum that has rows, in the order of their codes."""
    if strata is None:
        return (_estimate(outcome, eta, ties),)
    order = np.argsort(strata, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(strata[order])) + 1)
    return tuple(_estimate(outcome.take(rows), eta[rows], ties) for rows in groups)


def _estimate(outcome: Outcome, eta: Floats, ties: Ties) -> Baseline:
    sets = RiskSets(outcome.values, outcome.event, outcome.weights, ties=ties)
    centre = float(np.average(eta, weights=outcome.weights))
    with np.errstate(all="ignore"):
        risk = outcome.weights * np.exp(eta - centre)
        hazard = sets.cumulative_hazard(risk)
    if not (np.isfinite(risk).all() and np.isfinite(hazard).all()):
        raise FitError("The coefficients are too extreme to give a baseline hazard.")
    return Baseline(
        centre=centre,
        follow_up=outcome.values.max(),
        times=tuple(outcome.values[sets.leader].tolist()),
        hazard=tuple(hazard.tolist()),
    )
