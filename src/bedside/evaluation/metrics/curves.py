"""The data behind the figures. However many patients there are, a curve has a few hundred rows at most."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import InputError
from bedside.core.sums import from_the_end, totals
from bedside.evaluation.metrics.estimates import NotEstimable, Sampling, Statistic, interval, quantile, wilson
from bedside.evaluation.metrics.sample import Sample
from bedside.families.outcomes import Outcome
from bedside.families.survival_curves import LifeTable

POINTS = 300
SPAN = 2 / 3  # the share of the patients in each of lowess's windows, as in R


def calibration_curve(sample: Sample) -> pd.DataFrame:
    """Lowess of the outcome on the prediction, with a pointwise 95% band.

    Columns: cut (for an ordinal outcome, the level that is reached), predicted, observed, lower, upper.
    Empty if the curve cannot be estimated.
    """
    cuts = {level: sample.at_least(k) for k, level in enumerate(sample.outcome.levels) if k} or {"": sample}
    try:
        rows = [(cut, *point) for cut, part in cuts.items() for point in _lowess(part)]
    except NotEstimable:
        rows = []
    return pd.DataFrame(rows, columns=["cut", "predicted", "observed", "lower", "upper"])


def roc_curve(sample: Sample) -> pd.DataFrame:
    """Columns: threshold, sensitivity, specificity. Empty unless there are both cases and controls."""
    try:
        sample.require_cases()
        sample.require_controls()
        thresholds, cases, controls = _at_or_above(sample)
    except NotEstimable:
        return pd.DataFrame(columns=["threshold", "sensitivity", "specificity"], dtype=float)
    sensitivity, specificity = cases / cases[0], 1 - controls / controls[0]
    curve = pd.DataFrame({"threshold": thresholds, "sensitivity": sensitivity, "specificity": specificity})
    return curve.iloc[_thin(specificity - sensitivity)].reset_index(drop=True)


def decision_curve(sample: Sample) -> pd.DataFrame:
    """Net benefit at thresholds from 1% to 99%. Columns: threshold, net_benefit, treat_all, treat_none."""
    try:
        risks, cases, controls = _at_or_above(sample)
    except NotEstimable:
        return pd.DataFrame(columns=["threshold", "net_benefit", "treat_all", "treat_none"], dtype=float)
    thresholds = np.arange(1, 100) / 100
    treated, odds = np.searchsorted(risks, thresholds), thresholds / (1 - thresholds)
    patients = cases[0] + controls[0]
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "net_benefit": (cases[treated] - odds * controls[treated]) / patients,
            "treat_all": (cases[0] - odds * controls[0]) / patients,
            "treat_none": 0.0,
        }
    )


def kaplan_meier(outcome: Outcome) -> pd.DataFrame:
    """Columns: time, at_risk, survival, lower, upper. Each row holds from its time until the next row's.

    The band is Greenwood's, on the log(−log) scale, and takes patients as independent.
    """
    table = LifeTable.of(outcome)
    at_risk, deaths, survival = table.at_risk, table.events, table.kaplan_meier()
    weights = outcome.weights
    # Sampling weights count for as many patients as their effective number at risk.
    squared = LifeTable.of(replace(outcome, weights=weights**2 / Sampling.of(weights).copies.clip(1))).at_risk
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.cumsum(deaths / (at_risk * (at_risk - deaths)) * squared / at_risk)
        reach = np.exp(quantile(np.inf) * np.sqrt(variance) / -np.log(survival))
        band = {"lower": survival**reach, "upper": survival ** (1 / reach)}
    return _steps(
        pd.DataFrame({"time": table.times, "at_risk": at_risk, "survival": survival} | band), survival
    )


def aalen_johansen(outcome: Outcome) -> pd.DataFrame:
    """The event's incidence when competing events can prevent it, beside 1 − Kaplan–Meier.

    Columns: time, at_risk, incidence, competing (the other events' incidence), kaplan_meier.
    """
    table = LifeTable.of(outcome)
    (incidence, competing), risk = table.aalen_johansen(), 1 - table.kaplan_meier()
    curve = {"time": table.times, "at_risk": table.at_risk, "incidence": incidence, "competing": competing}
    return _steps(pd.DataFrame(curve | {"kaplan_meier": risk}), -risk - competing)


def survival_by_risk_group(sample: Sample, groups: int = 3) -> pd.DataFrame:
    """Kaplan–Meier curves for equal shares of the patients. In the column `group`, 1 is the lowest risk.

    Patients with the same prediction stay together, so there may be fewer groups.
    """
    risk, weights = sample.predictions.value, sample.outcome.weights
    score = sample.predictions.score if np.isnan(risk).any() or np.ptp(risk) == 0 else risk
    cuts = np.quantile(score, np.arange(1, groups) / groups, weights=weights, method="inverted_cdf")
    group = np.unique(np.searchsorted(cuts, score), return_inverse=True)[1] + 1
    curves = {k: kaplan_meier(sample.outcome.take(group == k)) for k in np.unique(group)}
    return pd.concat(curves, names=["group"]).reset_index("group").reset_index(drop=True)


def _lowess(sample: Sample) -> list[tuple[float, float, float, float]]:
    """Local linear regression with tricube weights. Robustness iterations would take events for outliers."""
    if len(sample) == 0:
        return []
    risks = sample.outcome.kind.has_event
    if risks:
        x, y, weights = sample.risk, (sample.known.cases > 0).astype(float), sample.known.weights
    else:
        x, y, weights = sample.predictions.value, sample.outcome.values, sample.outcome.weights
    order = np.flatnonzero(weights > 0)
    order = order[np.argsort(x[order])]
    x, y, weights, sampling = x[order], y[order], weights[order], sample.sampling.take(order)

    # Each run of patients from a `left` to a `right` that holds the span's share of the weight.
    total = np.cumsum(weights)
    ends = np.searchsorted(total, total - weights + SPAN * total[-1] * (1 - 1e-9))
    left, right = x[ends < len(x)], x[ends[ends < len(x)]]
    # The curve stops short of the extreme predictions, where a few patients would carry it alone.
    low, high = x[np.searchsorted(total, np.array([0.005, 0.995]) * total[-1])]
    distinct = np.unique(x)
    points: list[tuple[float, float, float, float]] = []
    for centre in distinct if len(distinct) <= 50 else np.unique(np.linspace(low, high, 50)):
        width = np.maximum(centre - left, right - centre).min()
        pull, tilt = _local_line(x - centre, weights, width)
        fit = float(pull @ y)
        variance = sampling.variance(Statistic(fit, pull * (y - fit - (tilt @ y) * (x - centre))))
        if not risks:
            points.append((centre, *interval(fit, variance, sampling.df, "real")[:3]))
            continue
        # Wilson's band, on the effective number of patients, stays open where a window has no events.
        fit, size = min(max(fit, 0), 1), 1 / float(np.sum(pull**2 / sampling.copies))
        if 1e-9 < fit < 1 - 1e-9 and variance > 0:
            size = min(size, fit * (1 - fit) / variance)
        points.append((centre, fit, *wilson(fit, size, sampling.df)))
    return points


def _local_line(distance: Floats, weights: Floats, width: float) -> tuple[Floats, Floats]:
    """What each outcome is multiplied by to give the line's height at distance 0, and its slope."""
    closeness = 1 - np.minimum(np.abs(distance) / (width * 1.0001), 1) ** 3 if width else distance == 0
    kernel = weights * closeness * closeness * closeness
    kernel /= kernel.sum()
    offset = kernel @ distance
    spread = kernel @ (distance - offset) ** 2
    if spread <= (0.001 * width) ** 2:  # all at one prediction
        return kernel, np.zeros(len(kernel))
    tilt = kernel * (distance - offset) / spread
    return kernel - offset * tilt, tilt


def _at_or_above(sample: Sample) -> tuple[Floats, Floats, Floats]:
    """Each distinct risk and then ∞, with the weight of the cases and of the controls that reach it."""
    if not sample.outcome.kind.has_event:
        raise InputError(
            f"This curve needs a binary or survival outcome, and this one is {sample.outcome.kind}."
        )
    if len(sample) == 0:
        raise NotEstimable("None of these patients has a prediction.")
    risks, position = np.unique(sample.risk, return_inverse=True)
    cases, controls = (
        from_the_end(totals(position, weights, len(risks) + 1))
        for weights in (sample.known.cases, sample.known.controls)
    )
    return np.r_[risks, np.inf], cases, controls


def _steps(curve: pd.DataFrame, falling: Floats) -> pd.DataFrame:
    """Thin a curve over time, and start it at time 0."""
    kept = curve.iloc[_thin(curve["time"].to_numpy() / (curve["time"].max() or 1) - falling)]
    if kept["time"].iloc[0] > 0:
        start = {name: float(name in ("survival", "lower", "upper")) for name in curve}
        kept = pd.concat([pd.DataFrame([start | {"at_risk": curve["at_risk"].iloc[0]}]), kept])
    return kept.reset_index(drop=True)


def _thin(travelled: Floats) -> Ints:
    """Points about evenly spaced along a curve, with its two ends and both sides of every long jump."""
    if len(travelled) <= POINTS:
        return np.arange(len(travelled))
    marks = np.searchsorted(travelled, np.linspace(travelled[0], travelled[-1], POINTS // 2))
    return np.unique(np.r_[marks - 1, marks, len(travelled) - 1].clip(0, len(travelled) - 1))
