"""Newton's method, to full precision and from any start."""

from collections.abc import Callable

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.errors import FitError
from bedside.families.derivatives import Derivatives

MAX_STEPS = 100


def maximize(
    point: Floats,
    evaluate: Callable[[Floats], Derivatives],
    climb: Callable[[Derivatives], tuple[Floats, float]],
) -> tuple[Floats, Derivatives]:
    """`climb` gives Newton's step and its product with the gradient. A step is halved until it gains.

    A parameter whose best value is infinite stops at a large one.
    """
    with np.errstate(all="ignore"):  # a step too far overflows, or puts thresholds out of order
        at = evaluate(point)
        negligible = 1e-13 * abs(at.loglik)
        for _ in range(MAX_STEPS):
            step, gain = climb(at)
            if not np.isfinite(gain):
                break
            while gain > negligible and not (trial := evaluate(point + step)).loglik > at.loglik:
                step, gain = step / 2, gain / 2
            if not gain > negligible:
                return point, at
            point, at = point + step, trial
    raise FitError("the fit without a penalty does not converge")
