"""How good predictions are: metrics with intervals, curves and paired tests.

    sample = metrics.binary(died, risk)     # or survival, counts, continuous, ordinal, nominal
    metrics.evaluate(sample)                # every metric, with its interval
    metrics.calibration_curve(sample)
    metrics.paired_tests(sample, metrics.binary(died, other_risk))

A higher prediction always means a higher risk or a larger outcome. No metric flips a score.
"""

from bedside.evaluation.metrics.curves import (
    aalen_johansen,
    calibration_curve,
    decision_curve,
    kaplan_meier,
    risk_group,
    roc_curve,
    survival_by_risk_group,
    survival_curve,
)
from bedside.evaluation.metrics.estimates import Estimate
from bedside.evaluation.metrics.from_arrays import (
    auc,
    binary,
    c_index,
    continuous,
    counts,
    nominal,
    ordinal,
    survival,
)
from bedside.evaluation.metrics.paired import calibration_tests, paired_tests
from bedside.evaluation.metrics.registry import METRICS, Metric, evaluate, metric, metrics_for
from bedside.evaluation.metrics.sample import Sample

__all__ = [
    "METRICS",
    "Estimate",
    "Metric",
    "Sample",
    "aalen_johansen",
    "auc",
    "binary",
    "c_index",
    "calibration_curve",
    "calibration_tests",
    "continuous",
    "counts",
    "decision_curve",
    "evaluate",
    "kaplan_meier",
    "metric",
    "metrics_for",
    "nominal",
    "ordinal",
    "paired_tests",
    "risk_group",
    "roc_curve",
    "survival",
    "survival_by_risk_group",
    "survival_curve",
]
