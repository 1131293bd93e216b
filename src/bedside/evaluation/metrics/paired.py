"""Tests on one set of held-out patients: one model against another, or against perfect calibration."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside.core.choices import DEFAULT_SEED
from bedside.core.errors import InputError, require_choice
from bedside.core.phrases import capital
from bedside.evaluation.metrics.classical_tests import PairedTest
from bedside.evaluation.metrics.estimates import NO_INTERVAL, NotEstimable, Statistic, interval, wald_p
from bedside.evaluation.metrics.registry import Metric, metrics_for
from bedside.evaluation.metrics.rubin import with_imputations
from bedside.evaluation.metrics.sample import Sample
from bedside.families.outcomes import Outcome

BOOTSTRAP_SAMPLES = 500
BOOTSTRAP_ROWS = 2000  # past this the influences give what the bootstrap would, in a 500th of the time
ROUNDING = 1e-9  # a difference below this share of a metric is rounding error


class Difference(NamedTuple):
    """One model's metric minus another's. The note names the test, or says why there is none."""

    difference: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    p: float = np.nan
    note: str = ""

    @classmethod
    def wald(cls, value: float, variance: float, df: float, note: str, of: list[Statistic]) -> "Difference":
        """`of` holds some of the values that were subtracted, since rounding error grows with their size."""
        # A metric may itself be about 0, and then its influences show the size.
        size = max(abs(each.value) + np.nan_to_num(np.linalg.norm(each.influence)) for each in of)
        rounding = ROUNDING * size
        if abs(value) <= rounding and variance <= rounding**2:  # their ratio would be noise over noise
            return cls(0.0, 0.0, 0.0, 1.0, note)
        p = wald_p(value, variance, df)
        if np.isnan(p):
            return cls(value, note=NO_INTERVAL)
        return cls(*interval(value, variance, df, "real")[:3], p, note)


def comparable_metrics(outcome: Outcome, horizon: float | None, only: Sequence[str] = ()) -> list[Metric]:
    metrics = {metric.name: metric for metric in metrics_for(outcome, horizon) if metric.comparable}
    for name in only:
        require_choice("metric", name, metrics)
    return [metrics[name] for name in only or metrics]


def paired_tests(
    first: Sample, second: Sample, *, only: Sequence[str] = (), seed: int = DEFAULT_SEED
) -> pd.DataFrame:
    """First minus second, with the columns metric, difference, lower, upper, p and note."""
    if (
        not np.array_equal(first.outcome.y, second.outcome.y)
        or (first.outcome.competing != second.outcome.competing).any()
    ):
        raise InputError("A paired test needs both models' predictions for the same patients, in one order.")
    if second.imputations and not first.imputations:  # the first decides the tests
        first = replace(first, imputations=(first.predictions,) * len(second.imputations))
    metrics = comparable_metrics(first.outcome, first.horizon, only)
    drawn = [metric for metric in metrics if _is_bootstrapped(metric, first)]
    bootstrapped = _bootstrap_variances(drawn, first, second, seed) if drawn else {}
    rows = [(each.name, *_test(each, first, second, bootstrapped.get(each.name))) for each in metrics]
    return pd.DataFrame(rows, columns=["metric", *Difference._fields])


def calibration_tests(sample: Sample) -> dict[str, float]:
    """The p-values of Wald's tests that each calibration intercept is 0 and each slope is 1."""
    tests = {}
    for metric in metrics_for(sample.outcome, sample.horizon):
        if metric.form in ("intercept", "slope"):
            with suppress(NotEstimable):
                statistic = metric(sample)
                gap = statistic.value - float(metric.better)
                tests[metric.name] = wald_p(
                    gap, *with_imputations(metric, sample.sampling.variance(statistic), sample)
                )
    return {name: p for name, p in tests.items() if np.isfinite(p)}


def paired_method(metric: Metric, sample: Sample) -> str:
    """The name of the test that `paired_tests` uses on such patients."""
    if test := _classical(metric, sample):
        return test.name
    if _is_bootstrapped(metric, sample):
        return f"paired bootstrap of {'patients' if sample.sampling.clusters is None else 'clusters'}"
    return "paired bootstrap, in its large-sample form"


def _classical(metric: Metric, sample: Sample) -> PairedTest | None:
    is_binary = sample.outcome.kind.is_yes_or_no or metric.level is not None
    is_plain = is_binary and sample.sampling.simple and not sample.imputations
    return metric.test if is_plain else None


def _is_bootstrapped(metric: Metric, sample: Sample) -> bool:
    return not _classical(metric, sample) and 0 < len(sample) <= BOOTSTRAP_ROWS


def _test(metric: Metric, first: Sample, second: Sample, bootstrapped: float | None) -> Difference:
    try:
        own, other = metric(first), metric(second)
    except NotEstimable as reason:
        return Difference(note=str(reason))
    gap, sampling = own - other, first.sampling
    variance = sampling.variance(gap) if bootstrapped is None else bootstrapped
    note = f"{capital(paired_method(metric, first))}."
    variance, df = with_imputations(lambda a, b: metric(a) - metric(b), variance, first, second)
    result = Difference.wald(gap.value, variance, df, note, [own])
    test = _classical(metric, first)
    return result._replace(p=test.p(first, second), note=note) if test and test.p else result


def _bootstrap_variances(metrics: list[Metric], first: Sample, second: Sample, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    metrics = [replace(metric, compute=metric.quick or metric.compute) for metric in metrics]
    gaps: dict[str, list[float]] = {metric.name: [] for metric in metrics}
    for _ in range(BOOTSTRAP_SAMPLES):
        factors = first.sampling.redraw(rng)
        a, b = first.reweighted(factors), second.reweighted(factors)
        for metric in metrics:
            with suppress(NotEstimable):
                gaps[metric.name].append(metric(a).value - metric(b).value)
    # Drawing G clusters understates the variance by (G − 1)/G.
    correction = 1 + 1 / first.sampling.df if first.sampling.df else np.nan
    return {
        name: correction * float(np.var(values, ddof=1)) if len(values) >= BOOTSTRAP_SAMPLES / 2 else np.nan
        for name, values in gaps.items()
    }
