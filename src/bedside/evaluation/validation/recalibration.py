"""Fit a saved model's level, and perhaps its slope, to new patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.design.response import require_variation
from bedside.evaluation.metrics import Sample, metric
from bedside.evaluation.metrics.calibration import slope_over_cuts
from bedside.evaluation.metrics.estimates import NotEstimable
from bedside.evaluation.validation.hazard_recalibration import describe_hazards, further_slopes, with_hazards
from bedside.evaluation.validation.joint_recalibration import with_intercepts
from bedside.families import FAMILIES
from bedside.families.survival_curves import followed_to
from bedside.models.inference.fit import Fit
from bedside.models.inference.uncertainty import pearson_dispersion
from bedside.models.odds.thresholds import with_best_thresholds
from bedside.models.portable.build_model import with_dispersion
from bedside.models.portable.external import External
from bedside.models.portable.model import Model
from bedside.solver.path.fitting import fit_path


def recalibrate(
    model: Model, patients: External, fits_slope: bool, horizons: Sequence[float] = ()
) -> tuple[Model, str]:
    """The model with these patients' level and, if asked, calibration slope; and a sentence on the change."""
    outcome = patients.outcome
    require_variation(patients.response, outcome)
    if absent := [level for k, level in enumerate(outcome.levels) if k not in outcome.values]:
        raise InputError(f"No patient here has the outcome {some(absent)}. Recalibrating needs every level.")
    level = f"{outcome.kind.words.level} {'were' if outcome.kind.has_levels else 'was'}"
    level = "intercepts were" if model.is_joint else level
    slopes, change = {}, f"In the recalibrated model the {level} fitted to these patients"
    if fits_slope:
        slopes[model.main.part] = slope = _slope(model, patients, horizons)
        whose = " of the event's hazard" * (model.rule == "hazards")
        change += f", and every coefficient{whose} was multiplied by {slope:.3f}"
    if not outcome.kind.has_time:
        updated = with_slope(model, patients, slopes.get(model.main.part, 1.0))
    else:
        if slopes:  # effects often fade, so a slope says nothing of later times
            slopes |= further_slopes(model, patients, horizons)
            patients = patients._replace(outcome=followed_to(outcome, max(horizons)))
        updated = with_hazards(model, patients, slopes)
        change = ". ".join([change, *describe_hazards(model, updated, outcome, slopes, horizons)])
    return updated, f"{change}."


def _slope(model: Model, patients: External, horizons: Sequence[float]) -> float:
    """The very one that validation reports, unless the horizon is past a cut, where no one η has a slope.

    Nor is it where an ordinal model has departures and an offset, which recalibration does not multiply.
    """
    first = model.main.part
    horizon = model.period_of(first, horizons[0])[1] if horizons else None
    predictions = patients.predictions
    if not model.is_fitted_together:
        predictions = replace(predictions, linear=patients.parts[first])
    sample = Sample.of(patients.outcome, predictions, horizon=horizon)
    try:
        if model.departures:
            slope = slope_over_cuts(sample, patients.parts[first].offset).value
        else:
            slope = metric("calibration_slope")(sample).value
    except NotEstimable as reason:
        raise InputError(f"{reason} Use {option('recalibrate', 'intercept')}, or more patients.") from None
    if slope <= 0:
        raise InputError(
            f"The slope in these patients is {slope:.2f}, so recalibrating would reverse every effect. "
            f"Check how the outcome and the predictors are coded, or leave out {option('recalibrate')}."
        )
    return slope


def with_slope(model: Model, patients: External, slope: float) -> Model:
    """At this slope, with the intercept, thresholds or baseline hazard, and any spread, fitted anew."""
    family, old, outcome = FAMILIES[model.family], model.main, patients.outcome
    if family.kind.has_time:
        return with_hazards(model, patients, {old.part: slope})
    if model.is_joint:
        return with_intercepts(model, patients, slope)
    if model.departures:
        return _with_thresholds(model, patients, slope)
    linear = patients.parts[old.part]
    eta = slope * linear.fitted + linear.offset
    coefficients = {name: slope * value for name, value in old.coefficients.items()}
    model = model.with_main(coefficients=coefficients, uncertainty=None).updated(performance=None)

    X = np.empty((len(outcome), 0))
    path = fit_path(X, outcome.y, model.family, "none", weights=outcome.weights, offset=eta, tol=1e-9)
    if not path.converged[0]:
        raise InputError("These patients give the intercept no finite value. Recalibrate on more patients.")
    if old.intercept is None:
        model = model.with_main(thresholds=tuple(np.ravel(path.intercept[0]).tolist()))
    else:
        model = model.with_main(intercept=float(path.intercept[0]) + slope * old.intercept)
    if family.dispersion:
        return model.with_main(**{family.dispersion: float(path.dispersion[0])})
    if old.dispersion:
        fit = Fit(model.family, X, outcome, np.empty(0), path.intercept[0], offset=eta)
        return with_dispersion(model, pearson_dispersion(fit))
    return model


def _with_thresholds(model: Model, patients: External, slope: float) -> Model:
    """The slope multiplies the common effects and the departures from them alike."""
    scaled = tuple(
        each.updated(
            coefficients={name: slope * value for name, value in each.coefficients.items()},
            intercept=each.intercept and slope * each.intercept,
            thresholds=tuple(slope * threshold for threshold in each.thresholds),
            uncertainty=None,
        )
        for each in model.linear_predictors
    )
    linear = {part: replace(own, fitted=slope * own.fitted) for part, own in patients.parts.items()}
    model = model.updated(linear_predictors=scaled, performance=None)
    return with_best_thresholds(model, linear, patients.outcome)[0]
