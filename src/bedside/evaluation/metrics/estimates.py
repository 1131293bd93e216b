"""A metric's value, what each patient contributes to its error, and the interval that follows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.special import expit, logit, ndtri, stdtr, stdtrit

from bedside.core.arrays import Bools, Floats, Ints
from bedside.families.weights import are_counts

# How an interval is built: the last three are plain intervals, kept within the values that are possible.
Scale: TypeAlias = Literal["proportion", "ratio", "rank", "loss", "real"]
RANGE: dict[Scale, tuple[float, float]] = {
    "proportion": (0, 1),
    "ratio": (0, np.inf),
    "rank": (0, 1),
    "loss": (0, np.inf),
    "real": (-np.inf, np.inf),
}
NO_INTERVAL = "There are too few patients, events or clusters for an interval."


class NotEstimable(Exception):
    """These rows cannot give this metric. The message is a sentence for the user."""


class Estimate(NamedTuple):
    """A value with its 95% interval. What cannot be estimated is NaN, and the note says why."""

    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    note: str = ""


def noted(estimate: Estimate, *sentences: str) -> Estimate:
    return estimate._replace(note=" ".join(filter(None, [estimate.note, *sentences])))


@dataclass(frozen=True)
class Statistic:
    """A value, with each row's influence: its derivative by the logarithm of that row's weight.

    The value's error is about the sum of the influences. So one array serves for an interval, for clusters
    (add it up within each), and for the difference between two models (subtract).
    """

    value: float
    influence: Floats
    size: float = np.nan  # the patients behind a proportion, for when it is 0 or 1 and nobody has influence
    model_variance: float = np.nan  # a regression's usual variance, which holds for independent patients
    pairs: float = 1.0  # the weight of all the pairs behind a rank

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value - other.value, self.influence - other.influence, pairs=self.pairs)

    def __truediv__(self, other: "Statistic") -> "Statistic":
        value = self.value / other.value
        return Statistic(value, (self.influence - value * other.influence) / other.value)


def ratio(numerator: Floats, denominator: Floats) -> Statistic:
    """Σ numerator / Σ denominator, where each row's terms include its weight."""
    total = denominator.sum()
    value = numerator.sum() / total
    return Statistic(float(value), (numerator - value * denominator) / total)


def mean(values: Floats, weights: Floats) -> Statistic:
    return ratio(weights * values, weights)


def effective_size(weights: Floats, copies: Floats) -> float:
    """The number of patients; under sampling weights, Kish's effective number."""
    used = weights > 0
    return float(weights.sum() ** 2 / (weights[used] ** 2 / copies[used]).sum()) if used.any() else 0.0


@dataclass(frozen=True)
class Sampling:
    """How the rows came about: each stands for some identical patients, and may belong to a cluster."""

    copies: Floats
    clusters: Ints | None
    frequencies: bool  # whole weights count patients; any others are sampling weights

    @classmethod
    def of(cls, weights: Floats, clusters: Ints | None = None) -> Self:
        whole = are_counts(weights)
        return cls(weights if whole else np.ones(len(weights)), clusters, whole)

    def take(self, rows: Ints | Bools) -> Self:
        clusters = None if self.clusters is None else self.clusters[rows]
        return replace(self, copies=self.copies[rows], clusters=clusters)

    @property
    def simple(self) -> bool:
        """Whether the textbook formulas for independent, equally likely patients hold."""
        return self.frequencies and self.clusters is None

    @cached_property
    def units(self) -> Ints:
        """Each row's cluster, or the row itself, numbered from 0."""
        if self.clusters is None:
            return np.arange(len(self.copies))
        return np.unique(self.clusters, return_inverse=True)[1]

    @property
    def df(self) -> float:
        return np.inf if self.clusters is None else float(self.units.max())

    def deviations(self, influence: Floats) -> Floats:
        """One number for each unit, whose squares add up to the variance."""
        if self.clusters is None:
            return influence / np.sqrt(self.copies)
        if self.df == 0:
            return np.full(1, np.nan)
        # The jackknife: how far the value moves when a whole cluster is left out.
        share = np.bincount(self.units, self.copies) / self.copies.sum()
        moves: Floats = np.bincount(self.units, influence) / (1 - share) * np.sqrt(self.df / (self.df + 1))
        return moves

    @np.errstate(over="ignore")  # a separated count model can predict 1e100
    def variance(self, statistic: Statistic) -> float:
        if self.simple and np.isfinite(statistic.model_variance):
            return statistic.model_variance
        return float(np.square(self.deviations(statistic.influence)).sum())

    def redraw(self, rng: np.random.Generator) -> Floats:
        """What a bootstrap sample multiplies each row's weight by."""
        if self.clusters is None:
            patients = self.copies.sum()
            return rng.multinomial(int(patients), self.copies / patients) / self.copies
        count = int(self.df) + 1
        return np.bincount(rng.integers(count, size=count), minlength=count)[self.units].astype(float)


def quantile(df: float) -> float:
    """How many standard errors a 95% interval reaches to each side."""
    return float(ndtri(0.975) if np.isinf(df) else stdtrit(df, 0.975))


def wald_p(difference: float, variance: float, df: float) -> float:
    if variance == 0:
        return 1.0 if difference == 0 else np.nan
    return float(2 * stdtr(df, -abs(difference) / np.sqrt(variance)))


def wilson(share: float, size: float, df: float) -> tuple[float, float]:
    """Wilson's interval for a proportion of `size` patients."""
    prior = quantile(df) ** 2 / size
    centre, reach = share + prior / 2, np.sqrt(prior * (share * (1 - share) + prior / 4))
    return max(0.0, (centre - reach) / (1 + prior)), min(1.0, (centre + reach) / (1 + prior))


def interval(
    value: float, variance: float, df: float, scale: Scale, size: float = np.nan, stretch: float | None = None
) -> Estimate:
    """The 95% interval. With `stretch` a rank's is on the logit scale, its upper half that much wider."""
    reach = quantile(df) * np.sqrt(variance)
    spread = value * (1 - value)
    if not np.isfinite(reach) or (scale == "ratio" and value <= 0):
        return Estimate(value, note=NO_INTERVAL)
    if scale in ("proportion", "rank") and spread < 1e-12:
        lower, upper = wilson(round(value), size, df)
    elif scale == "proportion" and variance > 0:
        lower, upper = wilson(value, spread / variance, df)
    elif scale == "rank" and stretch:
        lower, upper = expit(logit(value) + np.array([-1, stretch]) * reach / spread)
    elif scale == "ratio":
        lower, upper = value * np.exp(np.clip(np.array([-1, 1]) * reach / value, -700, 700))
    else:
        lower, upper = np.clip([value - reach, value + reach], *RANGE[scale])
    return Estimate(value, float(min(lower, value)), float(max(upper, value)))
