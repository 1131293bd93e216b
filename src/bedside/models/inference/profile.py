"""Intervals and tests for Firth's method, from the profile of its penalized likelihood."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import linalg
from scipy.special import stdtrit

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import FitError
from bedside.models.inference.firth import climb, maximum, with_intercept
from bedside.models.inference.fit import Fit, inverse_root
from bedside.models.inference.uncertainty import Covariance, Test, unit_scores, wald

Positions: TypeAlias = Sequence[int] | Ints


class Profile:
    """Where rows are not independent, each likelihood ratio is divided by its design effect."""

    interval = "95% profile-likelihood confidence interval"

    def __init__(self, fit: Fit, clusters: Ints | None = None) -> None:
        self._fit, (self._standard, self._back) = fit, fit.well_conditioned()
        self._top = maximum(self._standard)
        best = self._standard.at(self._top.parameters)
        self._root = _information_root(best)
        self._inflation, df = _inflation(best, self._root, clusters)
        unknown = np.zeros(len(self._root), bool)
        self.covariance = Covariance(self._back @ self._root @ self._inflation, unknown, df)

    def intervals(self) -> tuple[Floats, Floats, Floats]:
        """The lower and upper ends and p-values. A refitted intercept has no profile, and gets Wald's."""
        k, df = len(self._fit.intercepts), self.covariance.df
        lower, upper, p = wald(self._fit.parameters, self.covariance.se, df)
        for j in range(k, len(p)):
            reach = stdtrit(df, 0.975) * np.sqrt(self._design_effect([j]))
            lower[j], upper[j], p[j] = self._end(j, -reach), self._end(j, reach), self.test([j - k]).p
        return lower, upper, p

    def test(self, columns: Positions) -> Test:
        """The penalized likelihood ratio test that these columns' coefficients are all zero."""
        positions = np.asarray(columns, int) + len(self._fit.intercepts)
        q, df, top = len(columns), self.covariance.df, self._top
        if not 0 < q <= df:
            return Test(np.nan, q, np.nan)
        held, free = self._split(positions)
        try:
            null = climb(self._standard, top.parameters - held @ self._back[positions] @ top.parameters, free)
        except FitError:
            return Test(np.nan, q, np.nan)
        return Test.of(2 * max(top.value - null.value, 0) / self._design_effect(positions), q, df)

    def _end(self, position: int, reach: float) -> float:
        """Where the signed root of twice the profile's fall equals `reach`.

        That root is nearly straight, so Newton's method is quick. It is kept between the distances, in
        standard errors, that are known to be too near and too far.
        """
        (held, free), top, row = self._split([position]), self._top, self._back[position]
        way = held[:, 0] * np.linalg.norm(row @ self._root) * np.sign(reach)
        near, far, distance, path = 0.0, np.inf, abs(reach), way
        for _ in range(50 if np.isfinite(reach) else 0):
            try:
                point = climb(self._standard, top.parameters + distance * path, free)
            except FitError:
                far, distance = distance, (near + distance) / 2
                continue
            path = (point.parameters - top.parameters) / distance
            root = np.sqrt(2 * max(top.value - point.value, 1e-12))
            near, far = (distance, far) if root < abs(reach) else (near, distance)
            aim = distance + (abs(reach) - root) * root / max(-point.gradient @ path, 1e-12)
            if abs(aim - distance) < 1e-3:
                return float(row @ (top.parameters + aim * way))
            distance = min(aim, 2 * distance) if near < aim < far else (near + far) / 2
        return np.nan

    def _split(self, positions: Positions) -> tuple[Floats, Floats]:
        """The likeliest moves that raise each of these parameters by 1, and the moves that change none."""
        rows = self._back[positions] @ self._root
        lengths = np.linalg.norm(rows, axis=1)
        rows /= lengths[:, None]
        return self._root @ np.linalg.pinv(rows) / lengths, self._root @ linalg.null_space(rows)

    def _design_effect(self, positions: Positions) -> float:
        """Rao and Scott's first-order one."""
        span = np.linalg.qr((self._back[positions] @ self._root).T)[0]
        return float(np.square(span.T @ self._inflation).sum() / len(positions))


def _information_root(fit: Fit) -> Floats:
    """Of its inverse. For a binary outcome the penalty is like adding each row's leverage to its weight, and
    that counts here, as it does in logistf."""
    at = fit.derivatives()
    root = inverse_root(at.information(fit.X))[0]
    if not len(fit.intercepts):
        return root
    X, weights = with_intercept(fit), fit.outcome.weights
    leverage = at.curvature * np.square(X @ root).sum(axis=1)
    further = np.divide(leverage, weights, out=np.zeros(len(X)), where=weights > 0)
    return inverse_root((X.T * (at.curvature * (1 + further))) @ X)[0]


def _inflation(fit: Fit, root: Floats, clusters: Ints | None) -> tuple[Floats, float]:
    """What takes the root to the sandwich's, and the degrees of freedom. Separated rows have next to no
    residuals, so no direction gets less variance than the information gives it."""
    if (filling := unit_scores(fit, fit.derivatives(), clusters)) is None:
        return np.eye(len(root)), np.inf
    scores, df = np.nan_to_num(filling[0]) @ root, filling[1]
    variances, vectors = np.linalg.eigh(scores.T @ scores)
    return vectors * np.sqrt(np.maximum(variances, 1)), float(df)
