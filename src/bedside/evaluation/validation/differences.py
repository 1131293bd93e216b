"""Paired differences between models that were validated on the same resamples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bedside.core.errors import require_choice
from bedside.evaluation.metrics import Metric, Sample, paired_tests
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic
from bedside.evaluation.metrics.paired import Difference, comparable_metrics
from bedside.evaluation.validation.fitting import Repeat, Validation
from bedside.evaluation.validation.pooling import Pooled
from bedside.evaluation.validation.sites import difference_over_sites

COLUMNS = ["model", "against", "metric", *Difference._fields]


def comparisons(validation: Validation, against: Sequence[str], only: Sequence[str] = ()) -> pd.DataFrame:
    """Each model minus each reference, on the held-out rows that both scored. A pair appears once."""
    for name in against:
        require_choice("reference model", name, validation.attempts)
    rows = [
        (model, reference, *row)
        for position, reference in enumerate(against)
        for model in validation.attempts
        if model not in against[: position + 1] and validation.resamples
        for row in _differences(validation, model, reference, only)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _differences(
    validation: Validation, model: str, reference: str, only: Sequence[str]
) -> list[tuple[object, ...]]:
    plan, repeats = validation.plan, validation.repeats(model, reference)
    metrics = comparable_metrics(validation.cohort.outcome, plan.horizon, only)
    if not repeats:
        return [
            (metric.name, *Difference(note="No resample had a fit of both models.")) for metric in metrics
        ]
    if len(validation.resamples) == 1:
        return list(paired_tests(*repeats[0].samples, only=only, seed=plan.seed).itertuples(index=False))
    refitting = 1 + (validation.instability(model) + validation.instability(reference)) / 2
    return [(metric.name, *_across_resamples(metric, repeats, validation, refitting)) for metric in metrics]


def _across_resamples(
    metric: Metric, repeats: list[Repeat], validation: Validation, refitting: float
) -> Difference:
    def gap(first: Sample, second: Sample) -> Statistic:
        return metric(first) - metric(second)

    scheme, sampling = validation.plan.scheme, validation.sampling
    try:
        if scheme == "site":
            first, second = repeats[0].samples
            return difference_over_sites(metric, first, second, refitting)
        pooled = Pooled.of(gap, repeats, sampling)
    except NotEstimable as reason:
        return Difference(note=str(reason))
    unit = "cluster" if validation.cohort.clustered else "patient"
    rows = " on the rows that each bootstrap sample left out" if scheme == "bootstrap" else ""
    note = f"Paired{rows}, counting each {unit} once and allowing for the refitting. {pooled.note}"
    size = np.nan_to_num(abs(metric.estimate(repeats[0].samples[0]).estimate), nan=1.0)
    return Difference.wald(pooled.mean, pooled.once * refitting, sampling.df, note.strip(), size)
