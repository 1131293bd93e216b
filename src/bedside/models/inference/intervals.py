"""From the covariance of a fit to what a model needs for each patient's interval."""

import numpy as np
from scipy.special import stdtrit

from bedside.core.arrays import Floats
from bedside.design.cohort import Cohort
from bedside.design.design import Design
from bedside.models.inference.baseline_errors import baseline_errors
from bedside.models.portable.model import Model
from bedside.models.portable.uncertainty import Uncertainty, rounded

MOST_LOST = 0.05  # of any patient's variance, to the directions that are not stored one by one
ROUNDING = 1e-7  # of η, or of a measurement's standard deviation


def with_intervals(
    model: Model, cohort: Cohort, design: Design, root: Floats, leftover: float = 0.0, df: float = np.inf
) -> Model:
    """`root` times its transpose is the covariance of the intercept or thresholds and then `design`'s
    columns. `leftover` is a further variance of every patient's η."""
    if not (np.isfinite(root).all() and df > 0):
        return model
    main, weights, X = model.main, cohort.outcome.weights, design.encode(cohort).X
    pruned, (own, root) = main.pruned().design, np.split(root, [len(root) - X.shape[1]])
    sign = -1 if main.thresholds else 1  # thresholds have η's opposite sign
    centre = np.average(X, axis=0, weights=weights)
    average, X = sign * own + centre @ root, X - centre  # the average patient's errors, and how others differ

    # A predictor that is not asked for is taken at its average, and its spread goes to every patient.
    inputs = set(pruned.inputs)
    asked = np.array([inputs.issuperset(c.inputs) for c in design.columns], bool)
    leftover += np.average(np.square(X[:, ~asked] @ root[~asked]).sum(axis=1), weights=weights)
    columns = tuple(column for column, kept in zip(design.columns, asked, strict=True) if kept)
    root, X, centre = root[asked], X[:, asked], centre[asked]
    if columns != pruned.columns or not columns:
        floor = leftover + (1 / cohort.outcome.event.sum() if main.baselines else 0)
        directions, lost = _leading_directions(average, X @ root, weights, floor)
        average, root, leftover = average @ directions, root @ directions, leftover + lost

    X, step = X + centre, ROUNDING * np.sqrt(main.variance or 1)
    sizes = np.r_[np.ones(len(own)), np.abs(X).max(axis=0, initial=1e-12)]
    uncertainty = Uncertainty(
        columns=None if columns == pruned.columns else columns,
        root=rounded(np.vstack([sign * (average - centre @ root), root]), step / sizes),
        variance=leftover,
        multiplier=stdtrit(df, 0.975),
        baselines=baseline_errors(model, cohort, X @ root, step),
    )
    return model.with_main(uncertainty=uncertainty)


def _leading_directions(average: Floats, Z: Floats, weights: Floats, floor: float) -> tuple[Floats, float]:
    """The fewest that give nearly all of every patient's variance, and the mean variance of the rest.

    A posterior has many directions that its prior has all but shut, and they would fill the file.
    """
    Z = Z + average[:1].sum(axis=0)
    directions = np.linalg.eigh((Z.T * weights) @ Z / weights.sum() + average.T @ average)[1]  # least first
    parts = np.square(np.vstack([Z, average]) @ directions)
    allowed = MOST_LOST * (parts.sum(axis=1, keepdims=True) + floor)
    spare = np.all(parts.cumsum(axis=1) < allowed, axis=0)
    lost = np.average(parts[: len(Z), spare].sum(axis=1), weights=weights)
    return directions[:, ~spare][:, ::-1], float(lost)
