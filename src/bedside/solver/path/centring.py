"""Choose among the equally good solutions of a symmetric likelihood.

To add the same to a column's coefficient in every part leaves the likelihood as it is. Often it leaves the
penalty too: where there is none, under the lasso with an even number of parts, or where a concave one ends.
"""

import numpy as np

from bedside.core.arrays import Floats
from bedside.solver.penalties import Shape


def centre(coef: Floats, factor: Floats, shape: Shape, lambdas: Floats) -> None:
    """Centre standardized coefficients, by λ, part and column, wherever that costs nothing.

    The best centre is the median, or with no penalty the mean. The next is a coefficient near the mean.
    """
    used = np.flatnonzero(coef.any(axis=(0, 1)) & np.isfinite(factor).all(axis=0))
    b, strength = coef[..., used], lambdas[:, None, None] * factor[:, used]
    mean, is_free = b.mean(axis=1, keepdims=True), ~strength.any(axis=1, keepdims=True)
    chosen = np.zeros_like(mean)
    if not shape.ridge_share:  # any ridge leaves one solution
        centres = [np.median(b, axis=1, keepdims=True)]
        if shape.kind.is_concave:
            nearest = np.take_along_axis(b, np.abs(b - mean).argsort(axis=1), axis=1)
            centres += [mean, *np.split(nearest, b.shape[1], axis=1)]
        cost = shape.value(b, strength).sum(axis=1, keepdims=True)
        for each in reversed(centres):
            moved = shape.value(b - each, strength).sum(axis=1, keepdims=True)
            chosen = np.where(np.abs(moved - cost) <= 1e-13 * cost, each, chosen)
    coef[..., used] -= np.where(is_free, mean, chosen)
