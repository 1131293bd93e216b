"""Keeping patients out of an ordinal model's thresholds.

A threshold's estimate and covariances rest on the patients of the two levels beside it. Where those are few,
they give those patients' other values. Such a threshold is placed by the levels' sizes alone, between the
nearest that rest on enough patients, and takes its errors from them.
"""

import numpy as np
from scipy.special import logit

from bedside.core.arrays import Floats, Ints
from bedside.core.disclosure import SmallCells
from bedside.design.learn_levels import count_patients
from bedside.families.outcomes import Outcome
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.lone_errors import with_roots


def with_safe_thresholds(
    predictors: list[LinearPredictor], outcome: Outcome, identity: Ints, least: int
) -> list[LinearPredictor]:
    """Of a model's linear predictors only the first has thresholds, and their roots share their columns."""
    main, *others = predictors
    if not main.thresholds:
        return predictors
    codes, levels = outcome.values.astype(np.int64), len(outcome.levels)
    patients = count_patients(codes, identity, levels)
    is_safe = patients[:-1] + patients[1:] >= least
    is_safe[SmallCells(least).merged(patients)[1:] - 1] = True
    if is_safe.all() or not is_safe.any():
        return predictors

    sizes = np.bincount(codes, outcome.weights, levels).clip(outcome.weights[outcome.weights > 0].min() / 2)
    marginal, fitted = logit(sizes.cumsum()[:-1] / sizes.sum()), np.array(main.thresholds)
    between = _interpolation(marginal, marginal[is_safe])
    thresholds = np.where(is_safe, fitted, marginal + between @ (fitted - marginal)[is_safe])
    predictors = [main.updated(thresholds=tuple(thresholds.tolist())), *others]
    if not main.uncertainty:
        return predictors

    # The width of a level is known about as well as its count, and independently of all else.
    walk = np.tri(levels - 1, levels - 2, -1) * np.diff(thresholds) / np.sqrt(patients[1:-1].clip(1))
    roots = [np.array(each.uncertainty.rows) for each in predictors if each.uncertainty]
    roots = [np.pad(root, [(0, 0), (0, levels - 2)]) for root in roots]
    own = roots[0][: levels - 1]
    own[:] = between @ own[is_safe]
    own[:, main.uncertainty.rank :] = walk - between @ walk[is_safe]
    return with_roots(predictors, roots)


def _interpolation(points: Floats, knots: Floats) -> Floats:
    """Each point's weight on each knot: straight between them, and level beyond."""
    return np.column_stack([np.interp(points, knots, unit) for unit in np.eye(len(knots))])
