"""Score tests: would further parameters improve a maximum-likelihood fit?"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from scipy.special import chdtrc, expit

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints, cached_rows
from bedside.core.sums import weighted_gram
from bedside.families.cox import CoxDerivatives
from bedside.families.derivatives import Derivatives
from bedside.families.risk_sets import RiskSets
from bedside.families.survival_curves import product_limit
from bedside.families.weights import row_counts
from bedside.models.inference.fit import Fit, inverse_root
from bedside.models.inference.uncertainty import Test, residual_variance, sum_by_unit


@dataclass(frozen=True)
class Scores:
    """The further parameters' scores, less what the fitted parameters account for."""

    sums: Floats  # one row, or a row for each independent unit
    variance: Floats
    scale: Floats  # the variances before that adjustment, by which rounding is judged
    robust: bool  # with clusters or sampling weights
    parts: int = 1  # in which each column is added, one part after another

    @classmethod
    def adjusted(
        cls, information: Floats, row_scores: Iterable[Floats], fitted: int, units: Ints | None
    ) -> Self:
        """From all parameters' information and blocks of row scores. The first parameters are the fitted."""
        root, further = inverse_root(information[:fitted, :fitted])[0], information[fitted:, fitted:]
        sums = np.hstack([b.sum(0)[None] if units is None else sum_by_unit(b, units) for b in row_scores])
        shared = root.T @ information[:fitted, fitted:]
        sums = sums[:, fitted:] - sums[:, :fitted] @ root @ shared
        return cls(sums, further - shared.T @ shared, np.diag(further), units is not None)

    def beyond(self, others: Bools, tested: Bools) -> Self:
        """Those of the `tested` parameters, less what the `others` account for too (Neyman's C(α))."""
        order = np.r_[np.flatnonzero(others), np.flatnonzero(tested)]
        units = np.arange(len(self.sums)) if self.robust else None
        return self.adjusted(
            self.variance[np.ix_(order, order)], [self.sums[:, order]], int(others.sum()), units
        )

    def test(self, which: Ints) -> Test:
        which = np.arange(len(self.scale)).reshape(self.parts, -1)[:, which].ravel()
        values, vectors = np.linalg.eigh(self.variance[np.ix_(which, which)])
        real = values > 1e-11 * self.scale[which].max(initial=0)
        whiten, df = vectors[:, real] / np.sqrt(values[real]), int(real.sum())
        sums = self.sums[:, which] @ whiten
        if not df or (self.robust and len(sums) <= 2 * df):  # so few clusters would leave it no power
            return Test(np.nan, df, np.nan)
        total = sums.sum(0)
        if self.robust:  # the generalized score test, whose variance is the scatter of the units' own scores
            total = total @ inverse_root(sums.T @ sums)[0]
        return Test(float(total @ total), df, float(chdtrc(df, total @ total)))


class Additions:
    """Scores for adding columns to one fit, with the work that they share done once."""

    def __init__(self, fit: Fit, units: Ints | None = None) -> None:
        self._at = at = fit.derivatives()
        self._units, self._own = units, at.own_scores.shape[1]
        if fit.is_joint:
            curved = (np.hstack([bend[:, None] * fit.X for bend in own]) for own in at.curvature)
            self._cross = [np.hstack(pair) for pair in zip(at.own_cross, curved, strict=True)]
        else:
            self._cross = [np.column_stack([at.own_cross, at.curved(fit.X)])]
        self._root = inverse_root(at.information(fit.X))[0]
        self._fitted = self._sums(fit.X) @ self._root
        self._dispersion = _dispersion(fit, at)

    def scores(self, Z: Floats) -> Scores:
        shared, gram = self._root.T @ np.hstack([cross.T @ Z for cross in self._cross]), self._at.gram(Z)
        sums = self._sums(Z)[:, self._own :] - self._fitted @ shared
        variance, scale = (gram - shared.T @ shared) * self._dispersion, np.diag(gram) * self._dispersion
        return Scores(sums, variance, scale, self._units is not None, len(self._cross))

    def _sums(self, X: Floats) -> Floats:
        at = self._at
        return at.gradient(X)[None] if self._units is None else sum_by_unit(at.row_scores(X), self._units)


def _dispersion(fit: Fit, at: Derivatives) -> float:
    """How much more the scores vary than the information says.

    A fit with many parameters hugs its rows and so understates that variance. Every family gets the linear
    model's correction for it, without which a small Cox model would admit twice the nominal share of noise.
    """
    family = families.family(fit.family)
    if family.dispersion == "variance":
        return residual_variance(fit, at)[0]
    counts = row_counts(fit.outcome.weights)
    size = counts[fit.outcome.event].sum() if family.kind.has_time else counts.sum()
    spread = size
    if family.may_overdisperse:  # overdispersion would make every test look significant
        spread = max(size, np.sum(at.score**2 / np.maximum(at.curvature, 1e-300)))
    return float(spread / max(size - len(fit.parameters), 1e-3 * size))


def hazard_trends(fit: Fit, units: Ints | None = None) -> tuple[Scores, Ints]:
    """Scores for each coefficient changing with time, on the Kaplan–Meier scale (Grambsch and Therneau,
    1994), and the column that each belongs to."""
    at, X = fit.derivatives(), fit.X
    assert isinstance(at, CoxDerivatives)
    clock = _kaplan_meier_clock(fit.likelihood.y)[at.sets.deaths]
    clock -= clock.mean()

    cross = at.gram(X, clock)
    information = np.block([[at.gram(X), cross], [cross, at.gram(X, clock**2)]])
    row_scores = (at.coefficient_scores(X, factor) for factor in (None, clock))
    return Scores.adjusted(information, row_scores, X.shape[1], units), np.arange(X.shape[1])


def _kaplan_meier_clock(y: Floats) -> Floats:
    """For each row that is a death, the share that has died before it, whatever the strata and weights."""
    ones, clock = np.ones(len(y)), np.zeros(len(y))
    sets = RiskSets.of(y, ones, ties="breslow")
    deaths = np.bincount(sets.set_of_death)
    at_risk = sets.over_rows_at_risk(ones)[deaths.cumsum() - 1]
    # Under delayed entry an early risk set can die out, which would stop the clock for all who enter later.
    clock[sets.deaths] = 1 - product_limit(deaths * (deaths < at_risk), at_risk)[sets.set_of_death]
    return clock


def odds_trends(fit: Fit, units: Ints | None = None) -> tuple[Scores, Ints]:
    """Scores for each coefficient changing from one cut of the scale to the next, and the column that
    each belongs to. The change is a cubic in the cut's rank, which with up to five levels is any change.

    The information is the expected one. With rare flags the observed one gives many false alarms.
    """
    X, w, k, eta, at = fit.X, fit.outcome.weights, len(fit.intercepts), fit.eta, fit.derivatives()
    shapes = np.linalg.qr(np.vander(np.linspace(-1, 1, k), min(k, 4), increasing=True))[0].T  # flat first
    cuts, cross = np.zeros((k, k)), np.zeros((k, len(shapes), X.shape[1]))
    by_shapes = np.empty((len(shapes), len(shapes), len(X)))
    for rows in cached_rows(len(X), k):
        # A row's information on its log odds at the cuts is tridiagonal.
        below = expit(fit.intercepts - eta[rows, None])
        density, chance = below * (1 - below), np.maximum(np.diff(below, prepend=0, append=1), 1e-15)
        own = w[rows, None] * density**2 * (1 / chance[:, :-1] + 1 / chance[:, 1:])
        beside = -w[rows, None] * density[:, :-1] * density[:, 1:] / chance[:, 1:-1]
        cuts += np.diag(own.sum(axis=0)) + np.diag(beside.sum(axis=0), 1) + np.diag(beside.sum(axis=0), -1)
        for r, shape in enumerate(shapes):
            bent = own * shape
            bent[:, :-1] += beside * shape[1:]
            bent[:, 1:] += beside * shape[:-1]
            cross[:, r] += bent.T @ X[rows]
            by_shapes[r, :, rows] = shapes @ bent.T
    slopes = np.block([[weighted_gram(X, weights) for weights in each] for each in by_shapes])
    information = np.block([[cuts, cross.reshape(k, -1)], [cross.reshape(k, -1).T, slopes]])
    row_scores = chain([at.own_scores], (score[:, None] * X for score in shapes @ at.own_scores.T))
    columns = np.tile(np.arange(X.shape[1]), len(shapes) - 1)
    return Scores.adjusted(information, row_scores, k + X.shape[1], units), columns
