"""The textbook tests of two models on the same independent patients, for a binary outcome."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bedside.evaluation.metrics.classification import positive_calls
from bedside.evaluation.metrics.sample import Sample


class PairedTest(NamedTuple):
    name: str
    p: Callable[[Sample, Sample], float] | None = None  # without it, Wald's test on the influences


def _mcnemar(first: Sample, second: Sample, among: tuple[int, ...]) -> float:
    """That both are right equally often among patients with these outcomes. With continuity correction."""
    outcome = first.outcome
    a, b = (positive_calls(sample) == outcome.event for sample in (first, second))
    weights = first.sampling.copies * np.isin(outcome.values, among)
    only_first, only_second = weights[a & ~b].sum(), weights[b & ~a].sum()
    excess = abs(only_first - only_second) - 1
    return float(chdtrc(1, excess**2 / (only_first + only_second))) if excess > 0 else 1.0


def _leisenring(first: Sample, second: Sample, positive: bool) -> float:
    """Leisenring, Alonzo and Pepe's score test that both have the same predictive value."""
    a, b = (positive_calls(sample) == positive for sample in (first, second))
    right, weights, calls = first.outcome.event == positive, first.sampling.copies, a.astype(float) + b
    share = weights @ b / (weights @ calls)
    rate = weights @ (calls * right) / (weights @ calls)
    scores = (right - rate) * (b - calls * share)
    variance = weights @ scores**2
    return float(chdtrc(1, (weights @ scores) ** 2 / variance)) if variance > 0 else 1.0


def mcnemar(*among: int) -> PairedTest:
    return PairedTest("McNemar's test", partial(_mcnemar, among=among))


def leisenring(*, positive: bool) -> PairedTest:
    return PairedTest("Leisenring's score test", partial(_leisenring, positive=positive))


DELONG = PairedTest("DeLong's test")
