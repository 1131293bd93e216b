"""Every metric, with the outcomes that it suits, its direction, its range and what it needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from bedside.core.errors import InputError, require_choice
from bedside.core.phrases import capital
from bedside.evaluation.metrics import classification, concordance, losses, smoothing
from bedside.evaluation.metrics.calibration import calibration_intercept, calibration_slope, observed_expected
from bedside.evaluation.metrics.classical_tests import DELONG, PairedTest, leisenring, mcnemar
from bedside.evaluation.metrics.estimates import (
    RANGE,
    Estimate,
    NotEstimable,
    Scale,
    Statistic,
    interval,
    noted,
)
from bedside.evaluation.metrics.polytomous import pdi
from bedside.evaluation.metrics.rubin import with_imputations
from bedside.evaluation.metrics.sample import BOUND_NOTE, Sample
from bedside.families.kinds import WITH_EVENT, WITH_MEAN, Kind
from bedside.families.outcomes import Outcome

WITHIN_CLUSTERS = "No two clusters were held out together, so it compares only patients of the same cluster."
NOISY_CURVE = "Chance in the calibration curve adds to it, so it has no interval."


@dataclass(frozen=True)
class Metric:
    name: str
    in_sentence: str  # its label, for the middle of a sentence
    kinds: tuple[Kind, ...]
    better: Literal["higher", "lower", 0, 1]  # a number is the ideal value
    scale: Scale
    compute: Callable[[Sample], Statistic]
    # What sort of statistic it is, which decides how sites are pooled.
    form: Literal["mean", "root", "explained", "over expected", "intercept", "slope", "curve"] = "mean"
    needs_horizon: bool = True  # for survival
    takes_logs: bool = False  # of the predictions, which must then be moved off 0 and 1
    comparable: bool = True  # between models
    test: PairedTest | None = None
    quick: Callable[[Sample], Statistic] | None = None  # the same value, without the influences
    level: str | None = None  # it scores the chance of this class, or of this ordinal level or a higher

    @property
    def label(self) -> str:
        return capital(self.in_sentence)

    @property
    def range(self) -> tuple[float, float]:
        return RANGE[self.scale]

    @property
    def is_rank(self) -> bool:
        """Whether it is a share of pairs, or of sets with one of each class, in the right order."""
        return self.scale == "rank"

    def by_chance(self, outcome: Outcome) -> float:
        """What a rank is for predictions that know nothing."""
        return 1 / len(outcome.levels) if outcome.kind.has_classes and self.level is None else 0.5

    def __call__(self, sample: Sample) -> Statistic:
        """Raises NotEstimable where these rows cannot give it."""
        if sample.outcome.kind not in self.kinds:
            raise InputError(f"The metric {self.name} does not suit a {sample.outcome.kind} outcome.")
        if len(sample) == 0:
            raise NotEstimable("None of these patients has a prediction.")
        if sample.only_ranks and not self.is_rank:
            raise NotEstimable("A score that is not a risk can only rank the patients.")
        with np.errstate(over="ignore", invalid="ignore"):
            statistic = self.compute(self.as_binary(sample)[1])
        if not np.isfinite(statistic.value):
            raise NotEstimable("Some predictions are too extreme to score.")
        if statistic.value in (0, 1) and sample.sampling.clusters is not None:
            # Nothing shows how alike a cluster's rows are, so each cluster counts as one patient.
            clusters, patients = sample.sampling.df + 1, sample.sampling.copies.sum()
            return replace(statistic, size=statistic.size * clusters / patients)
        return statistic

    def estimate(self, sample: Sample) -> Estimate:
        """The value and its interval, for predictions from one fitted model."""
        try:
            statistic = self(sample)
        except NotEstimable as reason:
            return Estimate(note=str(reason))
        if self.form == "curve":
            return Estimate(statistic.value, note=NOISY_CURVE)
        variance = sample.sampling.variance(statistic) if sample.sampling.copies.sum() > 1 else np.nan
        result = interval(
            statistic.value, *with_imputations(self, variance, sample), self.scale, statistic.size
        )
        return noted(result, self.caution(sample))

    def at_cut(self, level: str) -> "Metric":
        name, label = f"{self.name}[>={level}]", f"{self.in_sentence}, {level} or higher"
        return replace(self, name=name, in_sentence=label, kinds=_LEVELS, level=level)

    def of_class(self, level: str) -> "Metric":
        """A class whose name starts like a cut's is marked with =."""
        name = f"{self.name}[{'=' * level.startswith(('>=', '='))}{level}]"
        label = f"{self.in_sentence}, {level}"
        return replace(
            self, name=name, in_sentence=label, kinds=_CLASSES, level=level, comparable=self.is_rank
        )

    def as_binary(self, sample: Sample) -> tuple["Metric", Sample]:
        """A cut's or a class's metric and sample as binary ones. Any others are left as they are."""
        if self.level is None:
            return self, sample
        binary = sample.dichotomized(sample.outcome.levels.index(self.level))
        return replace(self, kinds=_BINARY, level=None), binary

    def caution(self, sample: Sample) -> str:
        """A sentence, if this metric had to move any predictions, or lacked pairs across clusters."""
        if self.level is not None and sample.outcome.kind.is_ordered:
            binary, sample = self.as_binary(sample)
            return binary.caution(sample)
        value, kind = sample.predictions.value, sample.outcome.kind
        if self.is_rank and sample.same_cluster == 0:
            return WITHIN_CLUSTERS
        if not self.takes_logs or kind.is_measured or (self.form == "slope" and sample.predictions.linear):
            return ""
        if kind.has_event:
            return BOUND_NOTE if ((value == 0) | (value == 1)).any() else ""
        return "Predictions of exactly 0 were read as 0.000001." if (value == 0).any() else ""


_BINARY, _TIMES, _LEVELS, _CLASSES = (Kind.BINARY,), (Kind.SURVIVAL,), (Kind.ORDINAL,), (Kind.NOMINAL,)
OF_EACH_CLASS = ("auc", "observed_expected", "calibration_intercept", "calibration_slope", "ici")

# For each kind of outcome, the first that suits it is its headline.
METRICS = {
    metric.name: metric
    for metric in [
        Metric("c_index", "C-index", _TIMES + _LEVELS, "higher", "rank", concordance.c_index,
               needs_horizon=False),
        Metric("pdi", "PDI", _CLASSES, "higher", "rank", pdi, quick=partial(pdi, influences=False)),
        Metric("uno_c", "Uno's C-index", _TIMES, "higher", "rank", concordance.uno_c),
        Metric("auc", "AUC", WITH_EVENT, "higher", "rank", concordance.auc, test=DELONG),
        Metric("average_precision", "average precision", WITH_EVENT, "higher", "proportion",
               classification.average_precision),
        Metric("r2", "R²", WITH_MEAN, "higher", "real", losses.r2, "explained"),
        Metric("rmse", "root mean square error", WITH_MEAN, "lower", "ratio", losses.rmse, "root"),
        Metric("mae", "mean absolute error", WITH_MEAN, "lower", "ratio", losses.mae),
        Metric("brier", "Brier score", WITH_EVENT + _CLASSES, "lower", "loss", losses.brier),
        Metric("scaled_brier", "scaled Brier score", WITH_EVENT + _CLASSES, "higher", "real",
               losses.scaled_brier, "explained"),
        Metric("log_loss", "log loss", _BINARY + _CLASSES, "lower", "loss", losses.log_loss, takes_logs=True),
        Metric("rps", "ranked probability score", _LEVELS, "lower", "loss", losses.rps),
        Metric("loglik", "log-likelihood per patient", WITH_MEAN + _LEVELS, "higher", "real", losses.loglik,
               takes_logs=True),
        # Under two families, or two values of θ, deviances are on different scales.
        Metric("deviance", "deviance per patient", WITH_MEAN, "lower", "ratio", losses.deviance,
               takes_logs=True, comparable=False),
        Metric("observed_expected", "observed / expected", WITH_EVENT + WITH_MEAN, 1, "ratio",
               observed_expected, "over expected"),
        Metric("calibration_intercept", "calibration intercept", _BINARY, 0, "real", calibration_intercept,
               "intercept", takes_logs=True),
        Metric("calibration_slope", "calibration slope", tuple(Kind), 1, "real", calibration_slope, "slope",
               takes_logs=True),
        Metric("ici", "integrated calibration index", WITH_EVENT, "lower", "loss", smoothing.ici, "curve",
               comparable=False),
        Metric("e90", "E90", WITH_EVENT, "lower", "loss", smoothing.e90, "curve", comparable=False),
        Metric("accuracy", "accuracy", _BINARY, "higher", "proportion", classification.accuracy,
               test=mcnemar(0, 1)),
        Metric("sensitivity", "sensitivity", _BINARY, "higher", "proportion", classification.sensitivity,
               test=mcnemar(1)),
        Metric("specificity", "specificity", _BINARY, "higher", "proportion", classification.specificity,
               test=mcnemar(0)),
        Metric("ppv", "positive predictive value", _BINARY, "higher", "proportion", classification.ppv,
               test=leisenring(positive=True)),
        Metric("npv", "negative predictive value", _BINARY, "higher", "proportion", classification.npv,
               test=leisenring(positive=False)),
        Metric("net_benefit", "net benefit", WITH_EVENT, "higher", "real", classification.net_benefit),
    ]
}  # fmt: skip


def metrics_for(outcome: Outcome, horizon: float | None = None) -> list[Metric]:
    """The metrics that suit an outcome, the headline first, and then those of each cut or class."""
    suited = [m for m in METRICS.values() if outcome.kind in m.kinds]
    if outcome.kind.has_time and horizon is None:
        return [m for m in suited if not m.needs_horizon]
    if outcome.kind.has_classes:
        return suited + [METRICS[name].of_class(level) for level in outcome.levels for name in OF_EACH_CLASS]
    calibration = [m for m in METRICS.values() if m.better in (0, 1)]
    return suited + [m.at_cut(level) for level in outcome.levels[1:] for m in calibration]


def metric(name: str) -> Metric:
    """The metric behind a name in a table. A cut's reads `name[>=level]`, and a class's `name[level]`."""
    base, _, level = name.removesuffix("]").partition("[")
    require_choice("metric", base, METRICS)
    if level.startswith(">="):
        return METRICS[base].at_cut(level[2:])
    return METRICS[base].of_class(level.removeprefix("=")) if level else METRICS[base]


def evaluate(sample: Sample) -> pd.DataFrame:
    """Every metric that suits the outcome, with the columns metric, estimate, lower, upper and note."""
    rows = [(each.name, *each.estimate(sample)) for each in metrics_for(sample.outcome, sample.horizon)]
    return pd.DataFrame(rows, columns=["metric", *Estimate._fields])
