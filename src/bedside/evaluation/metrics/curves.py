"""The data behind the figures. However many patients there are, a curve has a few hundred rows at most."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import InputError
from bedside.core.sums import from_the_end, totals
from bedside.evaluation.metrics.censoring import CensoringWeights
from bedside.evaluation.metrics.estimates import NotEstimable, Sampling, quantile
from bedside.evaluation.metrics.sample import Sample
from bedside.evaluation.metrics.smoothing import Lowess
from bedside.families.outcomes import Outcome
from bedside.families.survival_curves import LifeTable

POINTS = 300


def calibration_curve(sample: Sample, at: ArrayLike | None = None) -> pd.DataFrame:
    """Lowess of the outcome on the prediction, with a pointwise 95% band, perhaps `at` given predictions.

    Columns: cut (the class, or the ordinal level that is reached), predicted, observed, lower, upper.
    Empty if the curve cannot be estimated.
    """
    cuts = {level: sample.dichotomized(k) for level, k in sample.outcome.dichotomies.items()} or {"": sample}
    centres = None if at is None else np.asarray(at, dtype=float)
    try:
        rows = [
            (cut, *point) for cut, part in cuts.items() if len(part) for point in Lowess(part).points(centres)
        ]
    except NotEstimable:
        rows = []
    return pd.DataFrame(rows, columns=["cut", "predicted", "observed", "lower", "upper"])


def roc_curve(sample: Sample) -> pd.DataFrame:
    """Columns: threshold, sensitivity, specificity. Empty unless there are both cases and controls."""
    try:
        sample.require_cases()
        sample.require_controls()
        thresholds, cases, controls = _at_or_above(sample, ranks=True)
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


def survival_curve(
    outcome: Outcome, times: ArrayLike | None = None, sampling: Sampling | None = None
) -> pd.DataFrame:
    """The observed risk, as the metrics have it, at each of the times that follow-up reaches.

    Columns: time, at_risk, incidence, competing (the other events' incidence), and survival (1 − incidence)
    with its 95% band, lower and upper. The band is on the log(−log) scale.
    """
    sampling, rows = sampling or Sampling.of(outcome.weights), []
    times = np.asarray(aalen_johansen(outcome)["time"] if times is None else times, dtype=float)
    for time in times[times <= outcome.values.max()]:
        known = CensoringWeights(outcome, time)
        risk, other = known.observed_risk, known.controls @ (outcome.competing & (outcome.values <= time))
        free, error = 1 - risk.value, quantile(sampling.df) * np.sqrt(sampling.variance(risk))
        reach = np.exp(min(error / -(free * np.log(free)), 700)) if 0 < free < 1 else 1
        at_risk, band = outcome.weights @ (outcome.values >= time), (free**reach, free ** (1 / reach))
        rows.append((time, at_risk, risk.value, other / known.weights.sum(), free, *band))
    columns = ["time", "at_risk", "incidence", "competing", "survival", "lower", "upper"]
    return pd.DataFrame(rows, columns=columns, dtype=float)


def risk_group(sample: Sample, groups: int = 3) -> Ints:
    """Equal shares of the patients, from 1 for the lowest risk. Equal predictions stay together."""
    risk, weights = sample.predictions.value, sample.outcome.weights
    score = sample.predictions.score if np.isnan(risk).any() or np.ptp(risk) == 0 else risk
    cuts = np.quantile(score, np.arange(1, groups) / groups, weights=weights, method="inverted_cdf")
    return np.unique(np.searchsorted(cuts, score), return_inverse=True)[1] + 1


def survival_by_risk_group(sample: Sample, groups: int = 3, times: ArrayLike | None = None) -> pd.DataFrame:
    """The `survival_curve` of each `group`. Tied predictions can leave fewer groups."""
    group = risk_group(sample, groups)
    members = {k: sample.take(group == k) for k in np.unique(group)}
    curves = {k: survival_curve(each.outcome, times, each.sampling) for k, each in members.items()}
    return pd.concat(curves, names=["group"]).reset_index("group").reset_index(drop=True)


def _at_or_above(sample: Sample, ranks: bool = False) -> tuple[Floats, Floats, Floats]:
    """Each distinct risk and then ∞, with the weight of the cases and of the controls that reach it."""
    if not sample.outcome.kind.has_event:
        raise InputError(
            f"This curve needs a binary or survival outcome, and this one is {sample.outcome.kind}."
        )
    if len(sample) == 0:
        raise NotEstimable("None of these patients has a prediction.")
    risks, position = np.unique(sample.ranking if ranks else sample.risk, return_inverse=True)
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
