"""The Kaplan–Meier and Aalen–Johansen estimators."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import InputError
from bedside.core.sums import from_the_end, totals
from bedside.families.outcomes import Outcome


@dataclass(frozen=True)
class LifeTable:
    """Each distinct time, with the weight at risk, of the events and of the competing events.

    Each curve holds from one of these times until the next.
    """

    times: Floats
    at_risk: Floats
    events: Floats
    competing: Floats

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        if not outcome.kind.has_time:
            raise InputError(f"This curve needs a survival outcome, and this one is {outcome.kind}.")
        outcome = outcome.take(outcome.weights > 0)
        times, position = np.unique(outcome.values, return_inverse=True)
        events, competing = (totals(position, outcome.weights * (outcome.status == code)) for code in (1, 2))
        return cls(times, from_the_end(totals(position, outcome.weights)), events, competing)

    def kaplan_meier(self) -> Floats:
        """Survival, with competing events counted as censoring."""
        return product_limit(self.events, self.at_risk)[1:]

    def aalen_johansen(self) -> tuple[Floats, Floats]:
        """The cumulative incidence of the event, and of the competing events."""
        share = product_limit(self.events + self.competing, self.at_risk)[:-1] / self.at_risk
        return np.cumsum(share * self.events), np.cumsum(share * self.competing)


def product_limit(leaving: Floats, at_risk: Floats) -> Floats:
    """The share that is left before each step, and after the last."""
    return np.append(1.0, np.cumprod(1 - leaving / at_risk))


def followed_to(outcome: Outcome, horizon: float) -> Outcome:
    """Survival, with everyone who outlasts the horizon censored there."""
    assert outcome.status is not None
    status = np.where(outcome.values > horizon, 0, outcome.status)
    span = outcome.span
    if span is not None:
        span = np.column_stack(
            [span[:, 0], np.where(outcome.values > horizon, span[:, 0] + horizon, span[:, 1])]
        )
    return replace(outcome, values=np.minimum(outcome.values, horizon), status=status, span=span)


def followed_from(outcome: Outcome, start: float) -> tuple[Ints, Outcome]:
    """The rows of those who outlast this time, and their survival, with a delayed entry there."""
    rows = np.flatnonzero(outcome.values > start)
    outcome = outcome.take(rows)
    entry, exit = (0, outcome.values) if outcome.span is None else outcome.span.T
    # An entry within rounding error of its exit would be tied to it, and leave the row no time at risk.
    span = np.column_stack([np.minimum(entry + start, exit - 1e-7 * exit.max(initial=0)).clip(0), exit])
    return rows, replace(outcome, values=outcome.values - start, span=span)
