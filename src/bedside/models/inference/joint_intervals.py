"""From the covariance of a joint fit to what its parts need for each patient's interval."""

import numpy as np
from scipy.special import stdtrit

from bedside.core.arrays import Floats
from bedside.design.cohort import Cohort
from bedside.design.design import Design
from bedside.models.inference.intervals import MOST_LOST, ROUNDING
from bedside.models.portable.joint_intervals import slopes_of
from bedside.models.portable.model import Model
from bedside.models.portable.uncertainty import Uncertainty, rounded

TYPICAL = 500  # patients who stand for the others, beside those at the ends of each column


def with_joint_intervals(
    model: Model,
    cohort: Cohort,
    design: Design,
    root: Floats,
    theta: Floats | None,
    leftover: Floats | float = 0.0,
    df: float = np.inf,
) -> Model:
    """`root` has a row for each part's intercept, and then for `design`'s columns in one part after another.
    `theta` is its row for log θ, and `leftover` a further covariance of every patient's parts."""
    if not (np.isfinite(root).all() and df > 0):
        return model
    pruned, X = model.pruned(), design.encode(cohort).X
    parts, share = len(model.linear_predictors), cohort.outcome.weights / cohort.outcome.weights.sum()
    has_theta = theta is not None and np.isfinite(model.theta)
    # Log θ counts as one more part, in which no column has an effect.
    own = np.vstack([root[:parts], theta if has_theta else 0 * root[0]])  # type: ignore[list-item]
    root = np.pad(root[parts:].reshape(parts, X.shape[1], root.shape[1]), [(0, 1), (0, 0), (0, 0)])
    further = np.pad(leftover + np.zeros((parts, parts)), (0, 1))
    centre = share @ X
    average, X = own + centre @ root, X - centre

    # A predictor that is not asked for is taken at its average, and its spread goes to every patient.
    inputs = model.shared_inputs
    asked = np.array([inputs.issuperset(c.inputs) for c in design.columns], bool)
    further += _mean_covariance(X[:, ~asked], share, root[:, ~asked])
    columns = tuple(column for column, kept in zip(design.columns, asked, strict=True) if kept)
    root, X, centre = root[:, asked], X[:, asked], centre[asked]
    if any(columns != each.design.columns for each in pruned.linear_predictors):
        some = np.unique(
            np.r_[np.arange(0, len(X), len(X) // TYPICAL + 1), X.argmin(axis=0), X.argmax(axis=0)]
        )
        patients = cohort.take(some)
        eta = pruned.etas({each.part: each.design.encode(patients) for each in pruned.linear_predictors})
        with np.errstate(all="ignore"):
            slopes = np.nan_to_num(slopes_of(model, eta), posinf=0, neginf=0)
        kept, spare = _directions(slopes, X[some], average, root)
        further += _mean_covariance(X, share, root @ spare) + (lost := average @ spare) @ lost.T
        average, root = average @ kept, root @ kept

    variances, axes = np.linalg.eigh(further)
    extra = axes[:, variances > 0] * np.sqrt(variances[variances > 0])
    rows = np.concatenate([(average - centre @ root)[:, None], root], axis=1)
    rows = np.pad(rows, [(0, 0), (0, 0), (0, extra.shape[1])])
    rows[:, 0, root.shape[2] :] = extra
    # A triangular root has zeros for up to half of its numbers, which shortens the file.
    rows = np.asarray(np.linalg.qr(rows.reshape(-1, rows.shape[2]).T, "r")).T.reshape(*rows.shape[:2], -1)
    steps = ROUNDING / np.r_[1, np.abs(X + centre).max(axis=0, initial=1e-12)]
    predictors = []
    for k, each in enumerate(model.linear_predictors):
        uncertainty = Uncertainty(
            columns=None if columns == pruned.linear_predictors[k].design.columns else columns,
            root=rounded(rows[k], steps),
            theta=rounded(rows[-1, :1], steps[:1])[0] if has_theta and each.theta else (),
            multiplier=stdtrit(df, 0.975),
        )
        predictors.append(each.updated(uncertainty=uncertainty))
    return model.updated(linear_predictors=tuple(predictors))


def _mean_covariance(X: Floats, share: Floats, root: Floats) -> Floats:
    """Between the parts, that these centred columns give a patient."""
    return np.tensordot((X.T * share) @ X @ root, root, axes=([1, 2], [1, 2]))


def _directions(slopes: Floats, X: Floats, average: Floats, root: Floats) -> tuple[Floats, Floats]:
    """The fewest that give nearly all of the variance of every prediction, and the rest."""

    by_part = X @ root + average[:, None]
    errors = [np.einsum("ki,kir->ir", own, by_part) for own in slopes]
    directions = np.linalg.eigh(sum(each.T @ each for each in errors))[1]  # the least first
    variances = (np.square(each @ directions).cumsum(axis=1) for each in errors)
    spare = np.all([np.all(each <= MOST_LOST * each[:, -1:], axis=0) for each in variances], axis=0)
    return directions[:, ~spare][:, ::-1], directions[:, spare]
