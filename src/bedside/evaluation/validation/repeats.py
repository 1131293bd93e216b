"""One estimate and variance from repeats that score the same patients again and again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bedside.core.sums import totals
from bedside.evaluation.metrics.estimates import NotEstimable, Sampling, Statistic
from bedside.evaluation.validation.resampling import Repeat


@dataclass(frozen=True)
class OverRepeats:
    """A statistic over the repeats in which it could be estimated."""

    mean: float
    between: float  # the variance between the repeats
    within: float  # the mean of the repeats' own variances
    once: float  # the variance of the mean over repeats, counting each patient or cluster once
    size: float
    note: str

    @classmethod
    def of(cls, statistic: Callable[..., Statistic], repeats: Iterable[Repeat], sampling: Sampling) -> Self:
        """`statistic` takes a repeat's samples. Raises NotEstimable if no repeat gives it."""
        influence = np.zeros(len(sampling.copies))
        values, variances, sizes, weights, reasons = [], [], [], [], []
        for rows, samples in repeats:
            try:
                result = statistic(*samples)
            except NotEstimable as reason:
                reasons.append(str(reason))
                continue
            values.append(result.value)
            variances.append(samples[0].sampling.variance(result))
            sizes.append(result.size)
            # Unlike clusters make more pairs, and rank better, so a plain mean of the repeats would be low.
            weights.append(1 if sampling.clusters is None else result.pairs)
            # A repeat with a single event has a value, but says nothing about the error.
            own = weights[-1] * np.nan_to_num(totals(rows, result.influence, len(influence)))
            # Influences are measured from the repeat's own value, which few clusters pull toward them.
            influence += own * (1 + 1 / max(samples[0].sampling.df, 1)) / (1 + 1 / max(sampling.df, 1))
        if not values:
            raise NotEstimable(reasons[0] if reasons else "No model was fitted.")
        note = ""
        if reasons:
            note = f"From {len(values)} of {len(values) + len(reasons)} resamples. In the rest: {reasons[0]}"
        informative = np.isfinite(variances) @ np.array(weights)
        once = sampling.variance(Statistic(0, influence / informative)) if informative else np.nan
        between = float(np.var(values, ddof=1)) if len(values) > 1 else 0.0
        mean = float(np.average(values, weights=weights))
        return cls(mean, between, float(np.mean(variances)), once, float(np.mean(sizes)), note)
