"""Calibration: the outcomes' level, and their regression on the predictions."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.errors import FitError
from bedside.core.sums import centred, group_max
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic, mean
from bedside.evaluation.metrics.sample import Sample, bounded
from bedside.families import Family, slopes
from bedside.families.binomial import Binomial, BinomialLikelihood
from bedside.families.kinds import Kind
from bedside.families.likelihood import Likelihood
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Eta
from bedside.families.survival_curves import followed_to

NO_VARIATION = "The outcome does not vary among patients whom the same model scored."
NO_SPREAD = "The model predicts the same for everyone{}, so its predictions have no slope."
SEPARATED = "The predictions separate the outcomes perfectly, so the slope has no finite value."
NO_SOLUTION = "The regression of the outcome on these predictions has no finite solution."
DECILES = np.arange(1, 10) / 10  # whose cuts stand for all those of a long scale


class _CloglogLikelihood(BinomialLikelihood):
    def terms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        hazard, case = np.exp(eta.clip(-700, 700)), self.y == 1
        risk = -np.expm1(-hazard)
        rise = hazard * np.exp(-hazard) / risk
        return (
            np.where(case, np.log(risk), -hazard),
            np.where(case, rise, -hazard),
            np.where(case, np.maximum(rise * (hazard / risk - 1), 0), hazard),
        )


class _Cloglog(Family):
    """A binary outcome, on the scale of a survival model's η."""

    likelihood, needs_sandwich = _CloglogLikelihood, True


def observed_expected(sample: Sample) -> Statistic:
    """The mean outcome, or the observed risk by the horizon, over the mean prediction."""
    outcome = sample.outcome
    observed = sample.known.observed_risk if outcome.kind.has_time else mean(outcome.values, outcome.weights)
    expected = mean(sample.risk, outcome.weights)
    if expected.value <= 0:
        raise NotEstimable("The mean prediction is not above zero, so there is no ratio to it.")
    if observed.value < 0:
        raise NotEstimable("The mean outcome is below zero, so a ratio would mean nothing.")
    return observed / expected


def calibration_intercept(sample: Sample) -> Statistic:
    """The intercept of a logistic regression with the logit of the risk as its offset."""
    sample.require_cases()
    sample.require_controls()
    likelihood = Binomial().likelihood(sample.outcome.y, sample.outcome.weights)
    try:
        value, influence, variance = slopes.fit_intercept(likelihood, logit(sample.bounded_risk))
    except FitError:
        raise NotEstimable(NO_SOLUTION) from None
    return Statistic(value, influence, model_variance=variance)


def calibration_slope(sample: Sample) -> Statistic:
    """The outcome's regression on the linear predictor, in the model's own family.

    An offset keeps its coefficient of 1, and each fold and stratum has its own intercept or baseline.
    Follow-up counts as far as the horizon.
    """
    outcome = sample.outcome
    if outcome.kind.has_classes:
        return _class_slope(sample)
    if outcome.kind.has_event:
        sample.require_cases()
    if outcome.kind.is_yes_or_no:
        sample.require_controls()
    linear, family = sample.predictions.linear, sample.family
    if linear is None and outcome.competing.any():
        # Hazards would not give true risks a slope of 1, but the state at the horizon does.
        known = sample.known
        by_horizon = Outcome(Kind.BINARY, (known.cases > 0).astype(float), known.weights)
        return known.correct(slope_of(by_horizon, _implied(sample), _Cloglog(), sample.folds))
    if linear is None and outcome.kind.is_ordered:
        return slope_over_cuts(sample, np.zeros(len(outcome)))
    if linear is None:  # a bare risk runs from the patient's entry
        outcome, linear = replace(outcome, span=None), _implied(sample)
    if outcome.kind.has_time and sample.horizon is not None:
        outcome = followed_to(outcome, sample.horizon)
    return slope_of(outcome, linear, family, sample.folds)


def slope_of(outcome: Outcome, linear: Eta, family: Family, folds: Ints | int = 0) -> Statistic:
    groups = folds * (linear.strata.max() + 1) + linear.strata
    rows = _informative(outcome, groups)
    if not rows.any():
        raise NotEstimable(NO_VARIATION)

    outcome, linear = outcome.take(rows), linear.take(rows)
    groups = np.unique(groups[rows], return_inverse=True)[1]
    x = np.apply_along_axis(centred, 0, linear.fitted, outcome.weights, groups).T
    if np.abs(x).max() <= 1e-9 * np.abs(linear.fitted).max():
        apart = ", but for its offset or strata" if linear.offset.any() or linear.strata.any() else ""
        raise NotEstimable(NO_SPREAD.format(apart))
    likelihood = family.likelihood(family.y(outcome), outcome.weights, groups, linear.ties)
    if x.ndim == 1 and slopes.is_separated(likelihood, x):
        raise NotEstimable(SEPARATED)
    influence = np.zeros(len(rows))
    value, influence[rows], variance = _fit_slope(likelihood, x, linear.offset.T)
    # Counts and measurements often vary more than their likelihood says.
    is_robust = outcome.kind.has_mean or family.needs_sandwich
    return Statistic(value, influence, model_variance=np.nan if is_robust else variance)


def _fit_slope(likelihood: Likelihood, x: Floats, offset: Floats) -> slopes.Slope:
    try:
        return slopes.fit_slope(likelihood, x, offset)
    except FitError:
        raise NotEstimable(NO_SOLUTION) from None


def slope_over_cuts(sample: Sample, offset: Floats) -> Statistic:
    """The slope that the cuts' own logistic regressions share, where no one η gives them all.

    The levels' likelihood will not do: it gains from any factor that gives some patients a negative chance.
    """
    outcome, folds = sample.outcome, np.unique(sample.folds, return_inverse=True)[1]
    levels, cuts = outcome.values.astype(np.int64), np.arange(len(sample.chances_above))
    if len(cuts) > len(DECILES):
        below = np.bincount(levels, outcome.weights).cumsum() / outcome.weights.sum()
        cuts = np.unique(below.searchsorted(DECILES).clip(max=max(levels.max() - 1, 0)))
    is_above = (levels > cuts[:, None]).ravel()
    above = Outcome(Kind.BINARY, is_above.astype(float), np.tile(outcome.weights, len(cuts)))
    fitted = (logit(bounded(sample.chances_above[cuts])) - offset).ravel()
    linear = Eta("binomial", fitted, np.tile(offset, len(cuts)), np.zeros(len(above), np.int64))
    slope = slope_of(above, linear, Binomial(), (cuts[:, None] * (folds.max() + 1) + folds).ravel())
    return Statistic(slope.value, slope.influence.reshape(len(cuts), -1).sum(axis=0))


def _class_slope(sample: Sample) -> Statistic:
    """The one factor that every log odds between two classes needs."""
    outcome, folds = sample.outcome, np.unique(sample.folds, return_inverse=True)[1]
    first, *others = np.log(sample.bounded_value[:, np.unique(outcome.values).astype(int)].T)
    x = np.array([centred(each - first, outcome.weights, folds) for each in others])
    if not _informative(outcome, folds).any() or np.abs(x).max() <= 1e-9:
        raise NotEstimable(
            "The predictions, or the outcomes, are the same for everyone, so there is no slope."
        )
    likelihood = sample.family.likelihood(outcome.y, outcome.weights, folds)
    value, influence, variance = _fit_slope(likelihood, x, np.zeros_like(x))
    if variance * np.sum(outcome.weights * x**2) > 1e8:  # the predictions separate the classes
        raise NotEstimable(NO_SOLUTION)
    return Statistic(value, influence, model_variance=variance)


def _implied(sample: Sample) -> Eta:
    """Predictions that come from no regression, on the scale that one would have."""
    family = sample.family
    eta = family.link.link(sample.bounded_value)
    return Eta(family.name, eta, np.zeros(len(eta)), np.zeros(len(eta), np.int64))


def _informative(outcome: Outcome, groups: Ints) -> Bools:
    """The rows of the groups whose outcomes say something about a slope."""
    if outcome.kind.is_measured:
        return np.ones(len(outcome), bool)
    if outcome.kind.has_time:
        marked = outcome.event
    elif outcome.kind.is_whole:
        marked = outcome.values > 0
    else:
        top = group_max(np.where(outcome.weights > 0, outcome.values, -np.inf), groups)
        marked = outcome.values < top
    return np.isin(groups, groups[marked & (outcome.weights > 0)]) & (outcome.weights > 0)
