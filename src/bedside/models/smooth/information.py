"""The information at each of Newton's steps, which on a large table is most of a fit's work.

It only proposes steps, sets variances and prunes. The gradient stays exact, and alone says where the mode is.
Standard errors come from the exact information there.
"""

import numpy as np
from scipy.linalg import lapack

from bedside.core.arrays import Floats
from bedside.families.crossing import ChargedDerivatives
from bedside.families.derivatives import Derivatives

LARGE = 2_000_000  # cells
LEAST_EIGENVALUE = 1e-4  # of the columns' correlations, for six digits to be enough
DRIFT = 0.1  # of any one row's curvature. Their sum then moves by about a hundredth


def is_rough(X: Floats) -> bool:
    return X.size > LARGE


class Information:
    def __init__(self, X: Floats) -> None:
        self._X = X
        self._last: tuple[Derivatives, Floats] | None = None

    def __call__(self, at: Derivatives) -> Floats:
        if not is_rough(self._X):
            return at.information(self._X)
        if self._last is None or _has_drifted(self._last[0], at):
            self._last = at, self._quickly(at)
        return self._last[1].copy()

    def _quickly(self, at: Derivatives) -> Floats:
        rough = at.information(self._X, rough=True)
        gram = rough[len(at.diagonal) :, len(at.diagonal) :]
        _, is_collinear = lapack.dpotrf(gram - np.diag(LEAST_EIGENVALUE * gram.diagonal()))
        return at.information(self._X) if is_collinear or not np.isfinite(rough).all() else rough


def _has_drifted(before: Derivatives, now: Derivatives) -> bool:
    if isinstance(before, ChargedDerivatives) or isinstance(now, ChargedDerivatives):
        return True  # no row's curvature shows the charge's
    pairs = (before.curvature, now.curvature), (before.diagonal, now.diagonal)
    return not all(np.allclose(new, old, rtol=DRIFT, atol=0) for old, new in pairs)
