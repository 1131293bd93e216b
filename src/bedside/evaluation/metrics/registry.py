"""Every metric, with the outcomes that it suits and the direction in which it is better."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from bedside.core.errors import InputError, require_choice
from bedside.evaluation.metrics import decisions, losses, ranks
from bedside.evaluation.metrics.calibration import calibration_intercept, calibration_slope, observed_expected
from bedside.evaluation.metrics.estimates import Estimate, NotEstimable, Scale, Statistic, interval
from bedside.evaluation.metrics.sample import BOUND_NOTE, Sample
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome

WITHIN_CLUSTERS = "No two clusters were held out together, so it compares only patients of the same cluster."


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    kinds: tuple[Kind, ...]
    better: Literal["higher", "lower", 0, 1]  # a number is the ideal value
    scale: Scale
    compute: Callable[[Sample], Statistic]

    def __call__(self, sample: Sample) -> Statistic:
        """Raises NotEstimable where these rows cannot give it."""
        if sample.outcome.kind not in self.kinds:
            raise InputError(f"The metric {self.name} does not suit a {sample.outcome.kind} outcome.")
        if len(sample) == 0:
            raise NotEstimable("None of these patients has a prediction.")
        with np.errstate(over="ignore", invalid="ignore"):
            statistic = self.compute(sample)
        if not np.isfinite(statistic.value):
            raise NotEstimable("Some predictions are too extreme to score.")
        if statistic.value in (0, 1) and sample.sampling.clusters is not None:
            # Nothing shows how alike a cluster's rows are, so each cluster counts as one patient.
            return replace(
                statistic, size=statistic.size * (sample.sampling.df + 1) / sample.sampling.copies.sum()
            )
        return statistic

    def estimate(self, sample: Sample) -> Estimate:
        """The value and its interval, for predictions from one fitted model."""
        try:
            statistic = self(sample)
        except NotEstimable as reason:
            return Estimate(note=str(reason))
        variance = sample.sampling.variance(statistic) if sample.sampling.copies.sum() > 1 else np.nan
        result = interval(statistic.value, variance, sample.sampling.df, self.scale, statistic.size)
        return result._replace(note=f"{result.note} {self.caution(sample)}".strip())

    def as_binary(self, sample: Sample) -> tuple["Metric", Sample]:
        """An ordinal cut's metric and sample as binary ones. Any others are left as they are."""
        base, _, level = self.name.partition("[>=")
        if not level:
            return self, sample
        return METRICS[base], sample.at_least(sample.outcome.levels.index(level.removesuffix("]")))

    def caution(self, sample: Sample) -> str:
        """A sentence, if this metric had to move any predictions, or lacked pairs across clusters."""
        value, kind = sample.predictions.value, sample.outcome.kind
        if self.scale == "rank" and sample.same_cluster == 0:
            return WITHIN_CLUSTERS
        if kind == "continuous" or not self.name.startswith(("log", "calibration", "deviance")):
            return ""
        if self.name.startswith("calibration_slope") and sample.predictions.linear:
            return ""
        if kind in ("binary", "survival"):
            return BOUND_NOTE if ((value == 0) | (value == 1)).any() else ""
        return "Predictions of exactly 0 were read as 0.000001." if (value == 0).any() else ""


_BINARY: tuple[Kind, ...] = (Kind.BINARY,)
_RISKS: tuple[Kind, ...] = (Kind.BINARY, Kind.SURVIVAL)
_MEANS: tuple[Kind, ...] = (Kind.COUNT, Kind.CONTINUOUS)
_LEVELS = (Kind.ORDINAL,)
_ALL: tuple[Kind, ...] = (*_RISKS, *_MEANS, Kind.ORDINAL)

# For each kind of outcome, the first that suits it is its headline.
METRICS = {
    metric.name: metric
    for metric in [
        Metric("c_index", "C-index", (Kind.SURVIVAL, Kind.ORDINAL), "higher", "rank", ranks.c_index),
        Metric("uno_c", "Uno's C-index", (Kind.SURVIVAL,), "higher", "rank", ranks.uno_c),
        Metric("auc", "AUC", _RISKS, "higher", "rank", ranks.auc),
        Metric("r2", "R²", _MEANS, "higher", "real", losses.r2),
        Metric("rmse", "Root mean square error", _MEANS, "lower", "ratio", losses.rmse),
        Metric("mae", "Mean absolute error", _MEANS, "lower", "ratio", losses.mae),
        Metric("brier", "Brier score", _RISKS, "lower", "loss", losses.brier),
        Metric("log_loss", "Log loss", _BINARY, "lower", "loss", losses.log_loss),
        Metric("rps", "Ranked probability score", (Kind.ORDINAL,), "lower", "loss", losses.rps),
        Metric("loglik", "Log-likelihood per patient", _MEANS + _LEVELS, "higher", "real", losses.loglik),
        Metric("deviance", "Deviance per patient", _MEANS, "lower", "ratio", losses.deviance),
        Metric("observed_expected", "Observed / expected", _RISKS + _MEANS, 1, "ratio", observed_expected),
        Metric("calibration_intercept", "Calibration intercept", _BINARY, 0, "real", calibration_intercept),
        Metric("calibration_slope", "Calibration slope", _ALL, 1, "real", calibration_slope),
        Metric("accuracy", "Accuracy", _BINARY, "higher", "proportion", decisions.accuracy),
        Metric("sensitivity", "Sensitivity", _BINARY, "higher", "proportion", decisions.sensitivity),
        Metric("specificity", "Specificity", _BINARY, "higher", "proportion", decisions.specificity),
        Metric("ppv", "Positive predictive value", _BINARY, "higher", "proportion", decisions.ppv),
        Metric("npv", "Negative predictive value", _BINARY, "higher", "proportion", decisions.npv),
        Metric("net_benefit", "Net benefit", _RISKS, "higher", "real", decisions.net_benefit),
    ]
}  # fmt: skip
AT_EACH_CUT = ("observed_expected", "calibration_intercept", "calibration_slope")


def metrics_for(outcome: Outcome, horizon: float | None = None) -> list[Metric]:
    """The metrics that suit an outcome, the headline first. An ordinal cut's reads `name[>=level]`."""
    if outcome.kind == "survival" and horizon is None:
        return [METRICS["c_index"]]
    cuts = [metric(f"{name}[>={level}]") for level in outcome.levels[1:] for name in AT_EACH_CUT]
    return [each for each in METRICS.values() if outcome.kind in each.kinds] + cuts


def metric(name: str) -> Metric:
    """The metric behind a name in a table of results."""
    base, _, level = name.partition("[>=")
    require_choice("metric", base, METRICS)
    if not level:
        return METRICS[base]
    binary, level = METRICS[base], level.removesuffix("]")
    label, compute = f"{binary.label}, {level} or higher", partial(_at_cut, binary, level)
    return replace(binary, name=name, label=label, kinds=(Kind.ORDINAL,), compute=compute)


def evaluate(sample: Sample) -> pd.DataFrame:
    """Every metric that suits the outcome, with the columns metric, estimate, lower, upper and note."""
    rows = [(each.name, *each.estimate(sample)) for each in metrics_for(sample.outcome, sample.horizon)]
    return pd.DataFrame(rows, columns=["metric", *Estimate._fields])


def _at_cut(binary: Metric, level: str, sample: Sample) -> Statistic:
    return binary.compute(sample.at_least(sample.outcome.levels.index(level)))
