"""A Cox model's baseline hazard."""

from bisect import bisect_right
from typing import Self

import numpy as np
from pydantic import model_validator

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.core.errors import FitError
from bedside.design.frozen import Frozen, require
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions


class Baseline(Frozen):
    """One stratum's cumulative hazard, a step function, for a patient whose η equals `centre`."""

    centre: float
    follow_up: float  # the longest in the stratum
    times: tuple[float, ...]
    hazard: tuple[float, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.times) == len(self.hazard), "each time needs one hazard")
        require(np.all(np.diff([0, *self.times, self.follow_up]) >= 0), "times must rise from 0 to follow_up")
        require(np.all(np.diff([0, *self.hazard]) >= 0), "a cumulative hazard cannot fall")
        return self

    def at(self, time: float) -> float:
        steps = bisect_right(self.times, time)
        return self.hazard[steps - 1] if steps else 0.0


def risks(
    baselines: tuple[Baseline, ...], eta: Floats, strata: Ints | None, horizon: float | None
) -> Predictions:
    """Risks by the horizon. Across strata, patients are ordered by their log cumulative hazard there."""
    if horizon is None:
        return Predictions.of(np.full(len(eta), np.nan), eta)
    stratum = 0 if strata is None else strata
    hazard = np.array([baseline.at(horizon) for baseline in baselines])[stratum]
    centre = np.array([baseline.centre for baseline in baselines])[stratum]
    # The floor keeps patients in order within a stratum that has had no event yet.
    log_hazard = np.log(np.maximum(hazard, 1e-300)) + eta - centre
    risk = -np.expm1(-np.exp(log_hazard)) * (hazard > 0)
    return Predictions.of(risk, eta if strata is None else log_hazard)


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
    """d tied deaths of mean weight w add w·Σ 1/(R − (l/d)·D) by Efron's rule, and w·d/R by Breslow's."""
    weights, died = outcome.weights, outcome.event
    centre = float(np.average(eta, weights=weights))
    times, slot = np.unique(outcome.values, return_inverse=True)
    deaths = np.bincount(slot[died], minlength=len(times))
    death = np.repeat(np.arange(len(times)), deaths)
    gone = (np.arange(len(death)) - (np.cumsum(deaths) - deaths)[death]) / deaths[death]
    with np.errstate(all="ignore"):
        risk = weights * np.exp(eta - centre)
        at_risk: Floats = np.cumsum(np.bincount(slot, risk)[::-1], dtype=float)[::-1][death]
        if ties == "efron":
            at_risk = at_risk - gone * np.bincount(slot, risk * died)[death]
        mean_weight = np.bincount(slot, weights * died)[death] / deaths[death]
        hazard = np.cumsum(np.bincount(death, mean_weight / at_risk, len(times)))
    if not (np.isfinite(risk).all() and np.isfinite(hazard).all()):
        raise FitError("The coefficients are too extreme to give a baseline hazard.")
    return Baseline(
        centre=centre,
        follow_up=times[-1],
        times=tuple(times[deaths > 0].tolist()),
        hazard=tuple(hazard[deaths > 0].tolist()),
    )
