"""The interval of a prediction that rests on several linear predictors, which were fitted together."""

from collections.abc import Mapping
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from bedside.core.arrays import Floats
from bedside.design.design import Rows
from bedside.families import FAMILIES
from bedside.families.links import LOG, LOGIT
from bedside.models.portable.intervals import SIDES, Part

if TYPE_CHECKING:
    from bedside.models.portable.model import Model

STEP = 1e-5  # of a central difference


def joint_interval(model: "Model", parts: Mapping[str, Part], eta: Floats, rows: Rows) -> Floats:
    """The lower ends and then the upper, by the delta method. The model is pruned."""
    errors, by_class = parts[model.main.part].uncertainty, model.response.kind.has_levels
    roots = [part.own + part.root for part in parts.values()]
    gaps, variances = gap_covariance(list(parts.values()), rows), []
    for *slopes, theta_slope in slopes_of(model, eta):
        root = sum(slope[:, None] * own for slope, own in zip(slopes, roots, strict=True))
        root += np.outer(theta_slope, errors.theta) if errors.theta else 0
        variances.append(np.square(root).sum(axis=1) + np.einsum("ji,jki,ki->i", slopes, gaps, slopes))
    reach = np.multiply.outer(SIDES * errors.multiplier, np.sqrt(variances))
    ends = (LOGIT if by_class else LOG).inverse(_unbounded(model, eta, model.theta) + reach)
    return ends.transpose(0, 2, 1) if by_class else ends[:, 0]


def slopes_of(model: "Model", eta: Floats) -> Floats:
    """Of the mean's log, or of each class's log odds; in each part's η and then in log θ; by patient."""

    def moved(step: Floats) -> Floats:
        return _unbounded(model, eta + step[:-1, None], model.theta * np.exp(step[-1]))

    return np.stack(
        [(moved(step) - moved(-step)) / (2 * STEP) for step in STEP * np.eye(len(eta) + 1)], axis=1
    )


def _unbounded(model: "Model", eta: Floats, theta: float) -> Floats:
    value = FAMILIES[model.family].predict(eta, theta).value.T
    if value.ndim == 1:
        return np.log(value)[None]
    return np.asarray(np.log(value / ((1 - np.eye(len(value))) @ value)))  # 1 − p would lose digits


def gap_covariance(parts: list[Part], rows: Rows) -> Floats:
    """Between each two parts' η, for each patient. It is what the variance of their sum has beyond theirs."""
    covariance = np.eye(len(parts))[..., None] * [part.gaps for part in parts]
    for j, k in combinations(np.flatnonzero(covariance.any(axis=(1, 2))), 2):
        one, other = parts[j].predictor, parts[k].predictor
        both = one.design.with_columns(one.design.columns + other.design.columns)
        variance = both.gap_variance(rows, np.r_[one.coef, other.coef])
        covariance[j, k] = covariance[k, j] = (variance - parts[j].gaps - parts[k].gaps) / 2
    return covariance
