"""Fit a saved model's level, and perhaps its slope, to new patients."""

from typing import Literal

import numpy as np

from bedside.core.errors import InputError
from bedside.core.phrases import some
from bedside.design import require_variation
from bedside.design.terms import spell_number
from bedside.evaluation.metrics import Sample, metric
from bedside.evaluation.metrics.estimates import NotEstimable
from bedside.families.survival_curves import followed_to
from bedside.models.inference import Fit, pearson_dispersion
from bedside.models.portable import External, Model
from bedside.solver.path import fit_path


def recalibrate(
    model: Model, patients: External, how: Literal["intercept", "slope"], horizon: float | None
) -> tuple[Model, str]:
    """The model with these patients' level and, if asked, calibration slope; and a sentence on the change."""
    outcome = patients.outcome
    require_variation(patients.response, outcome)
    if absent := [level for k, level in enumerate(outcome.levels) if k not in outcome.values]:
        raise InputError(f"No patient here has the outcome {some(absent)}. Recalibrating needs every level.")
    level = {"cox": "baseline hazard was", "ordinal": "thresholds were"}.get(model.family, "intercept was")
    slope, change = 1.0, f"In the recalibrated model the {level} fitted to these patients"
    if how == "slope":
        slope = _slope(Sample.of(outcome, patients.predictions, horizon=horizon))
        change += f", and every coefficient was multiplied by {slope:.3f}"
        if horizon is not None:  # effects often fade, so the slope says nothing of later times
            patients = patients._replace(outcome=followed_to(outcome, horizon))
            change += (
                f". That slope is for follow-up to {spell_number(horizon)}, so the new model predicts no "
                "further; for a later time, recalibrate the original with that --horizon"
            )
    return _with_level(model, patients, slope), (
        f"{change}. The performance shown is the original model's: the new one has yet to be validated in "
        "other patients."
    )


def _slope(sample: Sample) -> float:
    """The very one that validation reports."""
    try:
        slope = metric("calibration_slope")(sample).value
    except NotEstimable as reason:
        raise InputError(f"{reason} Use --recalibrate intercept, or more patients.") from None
    if slope <= 0:
        raise InputError(
            f"The slope in these patients is {slope:.2f}, so recalibrating would reverse every effect. "
            "Check how the outcome and the predictors are coded, or leave out --recalibrate."
        )
    return slope


def _with_level(model: Model, patients: External, slope: float) -> Model:
    """At this slope, with the intercept, thresholds or baseline hazard, and any spread, fitted anew."""
    if model.family == "cox":
        return model.recalibrated(patients, slope=slope)
    outcome, X = patients.outcome, np.empty((len(patients.outcome), 0))
    eta = slope * patients.linear + (0 if patients.offset is None else patients.offset)
    path = fit_path(X, outcome.y, model.family, "none", weights=outcome.weights, offset=eta, tol=1e-9)
    if not path.converged[0]:
        raise InputError("These patients give the intercept no finite value. Recalibrate on more patients.")
    updated = model.recalibrated(patients, path.intercept[0], slope)
    if spread := {"negbin": "theta", "gaussian": "variance"}.get(model.family):
        return updated.updated(**{spread: float(path.dispersion[0])})
    if model.dispersion:
        fit = Fit("poisson", X, outcome, np.empty(0), path.intercept[0], offset=eta)
        return updated.with_dispersion(pearson_dispersion(fit))
    return updated
