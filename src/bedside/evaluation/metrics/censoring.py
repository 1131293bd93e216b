"""Who had the event by a horizon, with weights that make up for those who were lost before it."""

from dataclasses import replace

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.sums import from_the_end, totals
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic
from bedside.families.outcomes import Outcome
from bedside.families.survival_curves import product_limit


class CasesAndControls:
    """A binary outcome, as each row's weight among the `cases` and among the `controls`."""

    def __init__(self, outcome: Outcome) -> None:
        self.cases: Floats = outcome.weights * outcome.event
        self.controls: Floats = outcome.weights * ~outcome.event

    @property
    def weights(self) -> Floats:
        return self.cases + self.controls

    def correct(self, statistic: Statistic, through_weights: Floats | None = None) -> Statistic:
        """Add the influence that rows have by way of the weights of others."""
        return statistic


class CensoringWeights(CasesAndControls):
    """Inverse probability of censoring weights: 1/G(t−) for a death by the horizon h, and 1/G(h) past it.

    G is the Kaplan–Meier curve of censoring. At a tied time, deaths leave before censorings.
    """

    def __init__(self, outcome: Outcome, horizon: float) -> None:
        time, weights = outcome.values, outcome.weights
        died = outcome.event & (time <= horizon)
        past = time > horizon
        # Where follow-up ends at the horizon by design, those who reach it are the survivors.
        reached = (time == horizon) & ~died
        if weights[reached].sum() > weights[past].sum():
            past |= reached
        lost = ~died & ~past

        steps = np.unique(time[lost])
        passed = np.where(past, len(steps), np.searchsorted(steps, time))  # censoring times outlasted
        leaving = totals(passed[lost], weights[lost], len(steps))
        staying = from_the_end(totals(passed, weights, len(steps) + 1))[1:]
        if (staying == 0).any():
            raise NotEstimable(f"Nobody was followed as far as the horizon, {horizon:g}.")
        followed = product_limit(leaving, staying + leaving)[passed]

        self.cases, self.controls = died * weights / followed, past * weights / followed
        self.inflation: Floats = 1 / followed
        self._weights, self._lost, self._passed = weights, lost, passed
        self._leaving, self._staying = leaving, staying

    def correct(self, statistic: Statistic, through_weights: Floats | None = None) -> Statistic:
        """Allow for G being estimated. `through_weights` is the derivative by each log censoring weight."""
        direct = statistic.influence if through_weights is None else through_weights
        gain = from_the_end(totals(self._passed, direct, len(self._staying) + 1))[1:]
        gain /= self._staying + self._leaving
        on_leaving = np.r_[gain, 0][self._passed] * self._lost
        on_staying = np.r_[0, np.cumsum(gain * self._leaving / self._staying)][self._passed]
        return replace(statistic, influence=statistic.influence + self._weights * (on_leaving - on_staying))
