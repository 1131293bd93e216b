"""How far predictions lie from what happened, as a mean over patients."""

import numpy as np

from bedside.core.arrays import Floats
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic, mean, ratio
from bedside.evaluation.metrics.sample import Sample


def brier(sample: Sample) -> Statistic:
    """For classes it is the sum over them all, from 0 to 2."""
    if sample.outcome.kind.has_classes:
        return _squared_distance(sample, sample.risk)
    known, risk = sample.known, sample.risk
    return known.correct(ratio(known.cases * (1 - risk) ** 2 + known.controls * risk**2, known.weights))


def scaled_brier(sample: Sample) -> Statistic:
    """The share of the Brier score that is saved, against giving these patients their own observed risk."""
    if sample.outcome.kind.has_classes:
        return r2(sample)
    sample.require_cases()
    sample.require_controls()
    return _explained(sample)


def log_loss(sample: Sample) -> Statistic:
    risk = sample.bounded_risk
    if sample.outcome.kind.has_classes:
        return mean(-np.log(risk[sample.outcome.indicators]), sample.outcome.weights)
    return mean(-np.where(sample.outcome.event, np.log(risk), np.log1p(-risk)), sample.outcome.weights)


def rps(sample: Sample) -> Statistic:
    """The ranked probability score: the Brier score, averaged over the cuts between levels."""
    at_most = np.cumsum(sample.predictions.value, axis=1)[:, :-1]
    observed = sample.outcome.values[:, None] <= np.arange(at_most.shape[1])
    return mean(np.square(at_most - observed).mean(axis=1), sample.outcome.weights)


def loglik(sample: Sample) -> Statistic:
    """The full log density for each patient, with θ or σ² as fitted."""
    outcome, dispersion = sample.outcome, sample.predictions.dispersion
    if outcome.kind.has_mean and dispersion.ndim == 1 and not (dispersion > 0).all():
        raise NotEstimable(
            "These predictions give a mean but no spread around it, so they have no likelihood."
        )
    return mean(sample.family.log_density(outcome.values, sample.bounded_value, dispersion), outcome.weights)


def deviance(sample: Sample) -> Statistic:
    """For each patient. Counts with no θ get Poisson's."""
    outcome, dispersion = sample.outcome, sample.predictions.dispersion
    return mean(sample.family.deviance(outcome.values, sample.bounded_value, dispersion), outcome.weights)


def rmse(sample: Sample) -> Statistic:
    squared = squared_error(sample)
    root = np.sqrt(squared.value)
    return Statistic(float(root), squared.influence / (2 * root or 1))


def mae(sample: Sample) -> Statistic:
    return mean(np.abs(sample.outcome.values - sample.predictions.value), sample.outcome.weights)


def r2(sample: Sample) -> Statistic:
    """Against these patients' own mean, so a poor model's is negative."""
    if np.ptp(sample.outcome.values) == 0:
        raise NotEstimable("These patients all have the same outcome.")
    return _explained(sample)


def squared_error(sample: Sample) -> Statistic:
    if not sample.outcome.kind.has_mean:
        return brier(sample)
    return mean((sample.outcome.values - sample.predictions.value) ** 2, sample.outcome.weights)


def outcome_variance(sample: Sample) -> Statistic:
    """The squared error of predicting the mean for everyone."""
    if sample.outcome.kind.has_event:
        risk = sample.known.observed_risk
        return Statistic(risk.value * (1 - risk.value), (1 - 2 * risk.value) * risk.influence)
    y, weights = sample.outcome.values, sample.outcome.weights
    if sample.outcome.kind.has_classes:
        return _squared_distance(sample, np.average(sample.outcome.indicators, 0, weights))
    return mean((y - np.average(y, weights=weights)) ** 2, weights)


def _squared_distance(sample: Sample, chances: Floats) -> Statistic:
    return mean(np.square(sample.outcome.indicators - chances).sum(axis=1), sample.outcome.weights)


def _explained(sample: Sample) -> Statistic:
    unexplained = squared_error(sample) / outcome_variance(sample)
    return Statistic(1 - unexplained.value, -unexplained.influence)
