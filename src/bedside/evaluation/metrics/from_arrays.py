"""The metrics on plain arrays, for predictions from anywhere. Bad input is refused."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bedside.core.arrays import Bools, Floats
from bedside.core.choices import Censoring
from bedside.core.errors import InputError, require_choice
from bedside.evaluation.metrics.censoring_model import with_censoring
from bedside.evaluation.metrics.estimates import Estimate
from bedside.evaluation.metrics.registry import METRICS
from bedside.evaluation.metrics.sample import Sample
from bedside.families.kinds import Kind
from bedside.families.links import CLOGLOG
from bedside.families.outcomes import COMPETING, Outcome
from bedside.families.predictions import Predictions
from bedside.families.ties import tied


def binary(
    y: ArrayLike,
    risk: ArrayLike,
    *,
    threshold: float = 0.5,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Sample:
    """Outcomes of 0 or 1 beside their predicted risks."""
    outcome = _outcome(Kind.BINARY, _flags("y", y), weights)
    return _sample(outcome, Predictions.of(_risks("risk", risk, len(outcome))), clusters, threshold=threshold)


def survival(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    competing: ArrayLike | None = None,
    censoring: Censoring = "km",
    threshold: float = 0.5,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Sample:
    """Follow-up times and events beside the predicted risks of the event by the horizon.

    `competing` is 1 where follow-up ended with another event, which rules this one out. With
    `censoring="model"`, the chance of being censored may depend on the risk.
    """
    require_choice("censoring", censoring, get_args(Censoring))
    outcome = _follow_up(time, event, competing, weights, horizon)
    require_horizon(outcome, horizon)
    predictions = Predictions.of(_risks("risk", risk, len(outcome)))
    sample = _sample(outcome, predictions, clusters, horizon, threshold)
    scale = CLOGLOG.link(sample.bounded_risk)[:, None]
    return replace(sample, outcome=with_censoring(sample.outcome, scale, horizon, censoring)[0])


def counts(
    y: ArrayLike,
    mean: ArrayLike,
    *,
    theta: float = np.inf,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Sample:
    """Counts beside their predicted means: Poisson, or negative binomial with variance μ + μ²/θ."""
    values = _numbers("y", y)
    _refuse("y", values, (values < 0) | (values % 1 != 0), "Counts are whole numbers from 0.")
    means = _numbers("mean", mean, len(values))
    _refuse("mean", means, means < 0, "Give the mean count, and not its logarithm.")
    if not theta > 0:
        raise InputError(f"theta is {theta}. Give a number above 0, or leave it out for Poisson.")
    return _sample(_outcome(Kind.COUNT, values, weights), Predictions.of(means, dispersion=theta), clusters)


def continuous(
    y: ArrayLike,
    mean: ArrayLike,
    *,
    variance: float | None = None,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Sample:
    """Measurements beside their predictions. The log-likelihood needs the model's residual variance."""
    outcome = _outcome(Kind.CONTINUOUS, _numbers("y", y), weights)
    if variance is not None and not 0 < variance < np.inf:
        raise InputError(f"variance is {variance}. Give the model's residual variance, which is above 0.")
    predictions = Predictions.of(_numbers("mean", mean, len(outcome)), dispersion=variance or np.nan)
    return _sample(outcome, predictions, clusters)


def ordinal(
    y: ArrayLike, chances: ArrayLike, *, weights: ArrayLike | None = None, clusters: ArrayLike | None = None
) -> Sample:
    """Levels numbered from 0, beside a column of probabilities for each level."""
    return _with_levels(Kind.ORDINAL, _numbers("y", y), chances, weights, clusters)


def nominal(
    y: ArrayLike,
    chances: ArrayLike,
    *,
    classes: Sequence[object] | None = None,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Sample:
    """Classes beside a column of probabilities for each, which are 0, 1, … unless `classes` names them."""
    if classes is None:
        return _with_levels(Kind.NOMINAL, _numbers("y", y), chances, weights, clusters)
    names, given = pd.Index(classes), _vector("y", np.asarray(y, dtype=object), None)
    if not names.is_unique or np.shape(chances)[1:] != names.shape:
        raise InputError("classes must name each column of chances, and each differently.")
    if (values := names.get_indexer(pd.Index(given))).min() < 0:
        raise InputError(
            f"y is {given[values.argmin()]!r} at position {values.argmin()}. List it in classes."
        )
    sample = _with_levels(Kind.NOMINAL, values.astype(float), chances, weights, clusters)
    return replace(sample, outcome=replace(sample.outcome, levels=tuple(map(str, classes))))


def _with_levels(
    kind: Kind, values: Floats, chances: ArrayLike, weights: ArrayLike | None, clusters: ArrayLike | None
) -> Sample:
    if np.ndim(chances) != 2 or np.shape(chances)[1] < 2:
        raise InputError("chances needs a row for each patient and a column for each level.")
    table = np.column_stack([_risks("chances", column, len(values)) for column in np.asarray(chances).T])
    totals, levels = table.sum(axis=1), np.arange(table.shape[1])
    _refuse("The sum of chances", totals, abs(totals - 1) > 1e-4, "Each row must add up to 1.")
    _refuse("y", values, ~np.isin(values, levels), f"Number the levels from 0 to {levels[-1]}.")
    outcome = Outcome(kind, values, _weights(weights, len(values)), levels=tuple(map(str, levels)))
    # Summed row by row, as a matrix product can round equal rows differently and so break their tie.
    return _sample(outcome, Predictions.of(table, (table * levels).sum(axis=1)), clusters)


def auc(
    y: ArrayLike, score: ArrayLike, *, weights: ArrayLike | None = None, clusters: ArrayLike | None = None
) -> Estimate:
    """The area under the ROC curve with DeLong's interval, for any score where higher means riskier."""
    outcome = _outcome(Kind.BINARY, _flags("y", y), weights)
    predictions = Predictions.of(_numbers("score", score, len(outcome)))
    return METRICS["auc"].estimate(_sample(outcome, predictions, clusters))


def c_index(
    time: ArrayLike,
    event: ArrayLike,
    score: ArrayLike,
    *,
    competing: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Estimate:
    """Harrell's C-index over all follow-up, for any score where higher means an earlier event.

    It is Wolbers's if `competing` marks the patients whose follow-up ended with another event.
    """
    outcome = _follow_up(time, event, competing, weights)
    predictions = Predictions.of(_numbers("score", score, len(outcome)))
    return METRICS["c_index"].estimate(_sample(outcome, predictions, clusters))


def require_horizon(outcome: Outcome, horizon: float) -> None:
    """Refuse a horizon that these patients' follow-up does not reach."""
    last = outcome.values[outcome.weights > 0].max()
    if not 0 < horizon <= last:
        raise InputError(
            f"The horizon is {horizon:g}, but follow-up runs from 0 to {last:g}. "
            "Give a horizon within it, in the same unit as the times."
        )


def _sample(
    outcome: Outcome,
    predictions: Predictions,
    clusters: ArrayLike | None,
    horizon: float | None = None,
    threshold: float = 0.5,
) -> Sample:
    if not 0 < threshold < 1:
        raise InputError(f"threshold is {threshold}. Give a risk between 0 and 1.")
    codes = None
    if clusters is not None:
        codes = pd.factorize(_vector("clusters", np.asarray(clusters, dtype=object), len(outcome)))[0]
        _refuse("clusters", np.full(len(codes), np.nan), codes < 0, "Every row needs a cluster.")
    return Sample.of(outcome, predictions, clusters=codes, horizon=horizon, threshold=threshold)


def _outcome(kind: Kind, values: Floats, weights: ArrayLike | None) -> Outcome:
    return Outcome(kind, values, _weights(weights, len(values)))


def _follow_up(
    time: ArrayLike,
    event: ArrayLike,
    competing: ArrayLike | None,
    weights: ArrayLike | None,
    horizon: float | None = None,
) -> Outcome:
    times = tied(_numbers("time", time), horizon)
    _refuse("time", times, times < 0, "Follow-up cannot be negative.")
    status = _flags("event", event, len(times)).astype(np.int64)
    if competing is not None:
        others = _flags("competing", competing, len(times))
        _refuse("competing", others, others + status > 1, "So is event. Mark only what happened first.")
        status[others == 1] = COMPETING
    return Outcome(Kind.SURVIVAL, times, _weights(weights, len(times)), status)


def _weights(given: ArrayLike | None, rows: int) -> Floats:
    weights = np.ones(rows) if given is None else _numbers("weights", given, rows)
    _refuse("weights", weights, weights < 0, "Weights cannot be negative.")
    if not weights.any():
        raise InputError("Every weight is 0, so there is nobody to score.")
    return weights


def _flags(name: str, given: ArrayLike, rows: int | None = None) -> Floats:
    values = _numbers(name, given, rows)
    _refuse(name, values, ~np.isin(values, (0, 1)), f"Give 0 or 1, for instance as `{name} == …`.")
    return values


def _risks(name: str, given: ArrayLike, rows: int) -> Floats:
    values = _numbers(name, given, rows)
    _refuse(name, values, (values < 0) | (values > 1), "Risks lie from 0 to 1: divide percentages by 100.")
    return values


def _numbers(name: str, given: ArrayLike, rows: int | None = None) -> Floats:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None
    _refuse(name, _vector(name, values, rows), ~np.isfinite(values), "Leave out or fill in such rows.")
    return values


def _vector(name: str, values: np.ndarray, rows: int | None) -> np.ndarray:
    if values.ndim != 1 or len(values) == 0:
        raise InputError(f"{name} has the shape {values.shape}. Give one value for each patient.")
    if rows is not None and len(values) != rows:
        raise InputError(f"{name} has {len(values)} values, but there are {rows} patients.")
    return values


def _refuse(name: str, values: Floats, wrong: Bools, remedy: str) -> None:
    if wrong.any():
        raise InputError(f"{name} is {values[wrong.argmax()]:g} at position {wrong.argmax()}. {remedy}")
