"""Recalibrate a model whose parts were fitted together: an intercept for each, and one slope for all."""

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.errors import InputError
from bedside.families.kinds import Kind
from bedside.models.portable.external import External
from bedside.models.portable.model import Model
from bedside.solver.path.fitting import fit_path


def with_intercepts(model: Model, patients: External, slope: float) -> Model:
    """At this slope, with each part's intercept, and any θ, fitted anew."""
    outcome, (fitted, offset) = patients.outcome, linear_parts(patients)
    X, eta = np.empty((len(outcome), 0)), for_solver(outcome.kind, slope * fitted + offset).T
    path = fit_path(X, outcome.y, model.family, "none", weights=outcome.weights, offset=eta, tol=1e-9)
    if not path.converged[0]:
        raise InputError("These patients give an intercept no finite value. Recalibrate on more patients.")
    parts = (
        old.updated(
            coefficients={name: slope * value for name, value in old.coefficients.items()},
            intercept=float(moved + slope * (old.intercept or 0)),
            theta=old.theta and float(path.dispersion[0]),
            uncertainty=None,
        )
        for old, moved in zip(model.linear_predictors, as_saved(outcome.kind, path.intercept[0]), strict=True)
    )
    return model.updated(linear_predictors=tuple(parts), performance=None)


def linear_parts(patients: External) -> tuple[Floats, Floats]:
    """What the coefficients give, and the offsets, with a row for each part."""
    parts = patients.parts.values()
    return np.array([each.fitted for each in parts]), np.array([each.offset for each in parts])


def for_solver(kind: Kind, by_part: Floats) -> Floats:
    """The solver has a part for the first class too."""
    return np.insert(by_part, 0, 0, axis=0) if kind.has_classes else by_part


def as_saved(kind: Kind, by_part: Floats) -> Floats:
    return by_part[1:] - by_part[0] if kind.has_classes else by_part
