"""A fitted path, and what can be asked of it afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Ties
from bedside.core.errors import InputError
from bedside.families import Family
from bedside.solver.kernel.columns import NO_COLUMNS
from bedside.solver.kernel.scoring import score_fits
from bedside.solver.path.observations import Data, Observations
from bedside.solver.penalties import Shape


@dataclass(frozen=True)
class PenaltyPath:
    """Fits in the user's units. The first axis of each array, but for `penalty_factor`, is λ.

    In a family with several linear predictors, the next axis of `coef` and `intercept` is the part, as is the
    first of `penalty_factor`.
    """

    lambdas: Floats
    coef: Floats
    intercept: Floats  # a row of thresholds for ordinal, and 0 for Cox
    dispersion: Floats  # θ for negbin, σ² for gaussian, otherwise NaN
    converged: Bools
    loglik: Floats
    family: str | Family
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
        likelihood, is_ordered = sample.likelihood, sample.family.kind.is_ordered
        intercepts = len(np.unique(likelihood.y)) - 1 if is_ordered else likelihood.parts
        if sample.width != self.coef.shape[-1] or intercepts != np.size(self.intercept[0]):
            raise InputError("These are not the data that the path was fitted to.")
        for at, strength in enumerate(self.lambdas):
            active = np.flatnonzero(self.coef[at])
            factor = self.penalty_factor.flat[active]
            bend = strength * self.shape.ridge_share * factor - self.shape.concavity * (factor > 0)
            hessian = sample.design.gram(active, self._curved(sample, at)) + np.diag(bend)
            convex[at] = not len(active) or linalg.eigvalsh(hessian, subset_by_index=(0, 0))[0] > 0
        return convex

    def scores(self, sample: Observations) -> Floats:
        """Three rows: each fit's log-likelihood, its deviance, and the weight of its wrong calls."""
        likelihood, packed = sample.likelihood, sample.packed
        own = likelihood.own(self.intercept, self.dispersion, self.coef @ packed.base)
        columns = packed.columns._replace(gain=packed.height)
        loss, wrong = score_fits(
            likelihood, columns, sample.stacked_offset, own, self.coef.reshape(len(own), -1)
        )
        least: Floats | float = likelihood.saturated_loss
        if perfect := likelihood.perfect_fits(own):
            least = score_fits(likelihood, NO_COLUMNS, *perfect, np.empty((len(own), 0)))[0]
        deviance = 2 * likelihood.total * (loss - least)
        return np.array([likelihood.loglik(loss, self.dispersion), deviance, likelihood.total * wrong])

    def degrees_of_freedom(self, sample: Observations, at: int) -> float:
        """The nonzero coefficients, or ridge's trace of the hat matrix, and the unpenalized parameters."""
        likelihood = sample.likelihood
        others = likelihood.nuisance + self._own(sample, at).size - likelihood.is_symmetric
        active = np.flatnonzero(self.coef[at])
        if likelihood.has_several_maxima and not self.lambdas[at]:  # an idle part's stay at 0, but are free
            active = np.flatnonzero(self.coef[at].any(axis=0) & np.isfinite(self.penalty_factor))
        if not self.shape.kind.is_ridge or not len(active):
            redundant = np.count_nonzero(self.coef[at].all(axis=0)) if likelihood.is_symmetric else 0
            return float(others + len(active) - redundant)
        ridge = self.lambdas[at] * self.penalty_factor.flat[active]
        trace = _hat_trace_by_rows if len(active) > len(sample.stacked_offset) else _hat_trace
        return others + trace(sample, active, self._curved(sample, at), ridge)

    def _dispersion(self, name: str) -> Floats:
        return np.where(families.family(self.family).dispersion == name, self.dispersion, np.nan)

    def _own(self, sample: Observations, at: int) -> Floats:
        shift = self.coef[[at]] @ sample.design.mean
        return np.array(sample.likelihood.own(self.intercept[[at]], self.dispersion[[at]], shift)[0])

    def _curved(self, sample: Observations, at: int) -> Callable[[Floats], Floats]:
        """The product of the loss's curvature in η with a vector."""
        unit, own = sample.design.unit, self._own(sample, at)
        standardized = np.divide(self.coef[at], unit, out=np.zeros_like(self.coef[at]), where=unit != 0)
        sample.likelihood.at(sample.stacked_offset + sample.design.times(standardized.ravel()), own)
        return sample.likelihood.curved(own)


def _hat_trace(
    sample: Observations, active: Ints, curved: Callable[[Floats], Floats], ridge: Floats
) -> float:
    """The columns' share of the trace, after the intercepts have had their own."""
    ones = sample.intercepts()
    bent = np.array([curved(each) for each in ones])
    sums, own = np.array([sample.design.transpose_times(each)[active] for each in bent]), bent @ ones.T
    gram = sample.design.gram(active, curved) - sums.T @ linalg.pinvh(own, rtol=1e-10) @ sums
    penalized = gram + np.diag(ridge + 1e-12 * np.trace(own))
    return float(np.trace(np.linalg.solve(penalized, gram)))


def _hat_trace_by_rows(
    sample: Observations, active: Ints, curved: Callable[[Floats], Floats], ridge: Floats
) -> float:
    """The same, from matrices with a row and a column for each patient in each part."""
    design, size = sample.design, len(sample.stacked_offset)
    W = np.array([curved(each) for each in np.eye(size)])
    free = np.vstack([sample.intercepts(), design.written_out(active[ridge == 0], design.parts)])
    inverse, rank = linalg.pinvh(free @ W @ free.T, rtol=1e-10, return_rank=True)
    W -= (W @ free.T) @ inverse @ (free @ W)
    kernel, penalized = np.zeros((size, size)), np.flatnonzero(ridge)
    for start in range(0, len(penalized), size):
        some = penalized[start : start + size]
        block = design.written_out(active[some], design.parts) / np.sqrt(ridge[some, None])
        kernel += block.T @ block
    intercepts = design.parts - sample.likelihood.is_symmetric
    return float(rank - intercepts + size - np.trace(np.linalg.inv(np.eye(size) + W @ kernel)))
