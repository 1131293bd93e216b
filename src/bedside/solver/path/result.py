"""A fitted path, and what can be asked of it afterwards."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Ties
from bedside.core.errors import InputError
from bedside.solver.kernel.columns import NO_COLUMNS
from bedside.solver.kernel.scoring import score_fits
from bedside.solver.kernel.standardizing import Standardized
from bedside.solver.path.observations import Data, Observations
from bedside.solver.penalties import Shape


@dataclass(frozen=True)
class PenaltyPath:
    """Fits in the user's units. The first axis of each array, but for `penalty_factor`, is λ."""

    lambdas: Floats
    coef: Floats
    intercept: Floats  # a row of thresholds for ordinal, and 0 for Cox
    dispersion: Floats  # θ for negbin, σ² for gaussian, otherwise NaN
    converged: Bools
    loglik: Floats
    family: str
    ties: Ties
    shape: Shape
    penalty_factor: Floats

    @property
    def theta(self) -> Floats:
        return self._dispersion("theta")

    @property
    def variance(self) -> Floats:
        return self._dispersion("variance")

    def convex(self, X: Any, y: Any, *, weights: Any = None, offset: Any = None, strata: Any = None) -> Bools:
        """Whether the objective is locally convex at each λ, given the data that were fitted."""
        convex = np.ones(len(self.lambdas), bool)
        if not self.shape.kind.is_concave:
            return convex
        sample = Observations.of(Data(X, y, weights, offset, strata), self.family, self.ties)
        thresholds = len(np.unique(sample.likelihood.y)) - 1 if sample.family.kind.has_levels else 1
        if sample.width != self.coef.shape[1] or thresholds != np.size(self.intercept[0]):
            raise InputError("These are not the data that the path was fitted to.")
        for at, strength in enumerate(self.lambdas):
            active = np.flatnonzero(self.coef[at])
            factor = self.penalty_factor[active]
            bend = strength * self.shape.ridge_share * factor - self.shape.concavity * (factor > 0)
            hessian = sample.design.gram(active, self._curvature(sample, at)) + np.diag(bend)
            convex[at] = not len(active) or linalg.eigvalsh(hessian, subset_by_index=(0, 0))[0] > 0
        return convex

    def scores(self, sample: Observations) -> Floats:
        """Three rows: each fit's log-likelihood, its deviance, and the weight of its wrong calls."""
        likelihood, packed = sample.likelihood, sample.packed
        own = likelihood.own(self.intercept, self.dispersion, self.coef @ packed.base)
        columns = packed.columns._replace(gain=packed.height)
        loss, wrong = score_fits(likelihood, columns, sample.offset, own, self.coef)
        least: Floats | float = likelihood.saturated_loss
        if perfect := likelihood.perfect_fits(own):
            least = score_fits(likelihood, NO_COLUMNS, *perfect, np.empty((len(own), 0)))[0]
        deviance = 2 * likelihood.total * (loss - least)
        return np.array([likelihood.loglik(loss, self.dispersion), deviance, likelihood.total * wrong])

    def degrees_of_freedom(self, sample: Observations, at: int) -> float:
        """The nonzero coefficients, or ridge's trace of the hat matrix, and the unpenalized parameters."""
        others = sample.likelihood.nuisance + self._own(sample, at).size
        active = np.flatnonzero(self.coef[at])
        if not self.shape.kind.is_ridge or not len(active):
            return float(others + len(active))
        ridge = self.lambdas[at] * self.penalty_factor[active]
        trace = _hat_trace_by_rows if len(active) > len(sample) else _hat_trace
        return others + trace(sample.design, active, self._curvature(sample, at), ridge)

    def _dispersion(self, name: str) -> Floats:
        return np.where(families.family(self.family).dispersion == name, self.dispersion, np.nan)

    def _own(self, sample: Observations, at: int) -> Floats:
        shift = self.coef[[at]] @ sample.design.mean
        return np.array(sample.likelihood.own(self.intercept[[at]], self.dispersion[[at]], shift)[0])

    def _curvature(self, sample: Observations, at: int) -> Floats:
        unit = sample.design.unit
        standardized = np.divide(self.coef[at], unit, out=np.zeros_like(unit), where=unit != 0)
        sample.likelihood.at(sample.offset + sample.design.times(standardized), self._own(sample, at))
        return sample.likelihood.curvature()


def _hat_trace(design: Standardized, active: Ints, curvature: Floats, ridge: Floats) -> float:
    """The columns' share of the trace, after the intercept has had its own."""
    sums = design.transpose_times(curvature)[active]
    gram = design.gram(active, curvature) - np.outer(sums, sums) / curvature.sum()
    penalized = gram + np.diag(ridge + 1e-12 * curvature.sum())
    return float(np.trace(np.linalg.solve(penalized, gram)))


def _hat_trace_by_rows(design: Standardized, active: Ints, curvature: Floats, ridge: Floats) -> float:
    """The same, from a matrix with a row and a column for each patient."""
    root, n = np.sqrt(curvature), len(curvature)
    free = linalg.orth((root * np.vstack([np.ones(n), design.written_out(active[ridge == 0])])).T)
    kernel, penalized = np.zeros((n, n)), np.flatnonzero(ridge)
    for start in range(0, len(penalized), n):
        part = penalized[start : start + n]
        block = root * design.written_out(active[part]) / np.sqrt(ridge[part, None])
        block -= block @ free @ free.T
        kernel += block.T @ block
    eigenvalues = linalg.eigvalsh(kernel)
    return float(free.shape[1] - 1 + np.sum(eigenvalues / (1 + eigenvalues)))
