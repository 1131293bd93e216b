"""The uncertainty of a smooth model: its posterior before pruning, over the columns of a design."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from bedside import families
from bedside.core.arrays import Bools, Floats
from bedside.design.cohort import Cohort
from bedside.design.design import Design
from bedside.families.derivatives import Derivatives
from bedside.models.inference.fit import Fit, places_of
from bedside.models.inference.uncertainty import independent_units, sum_by_unit
from bedside.models.multiple.rubin import between_root
from bedside.models.smooth.blocks import Candidates, triangle_of
from bedside.models.smooth.departures import by_shape
from bedside.models.smooth.dependence import Dependence
from bedside.models.smooth.information import is_rough
from bedside.models.smooth.mixing import Mixing
from bedside.models.smooth.recipe import FittedSmooth
from bedside.models.smooth.variances import Mode, leading_uphill


@dataclass(frozen=True)
class Posterior:
    design: Design  # the candidates' columns, for the predictors that stay
    root: Floats  # times its transpose, the covariance of the intercepts and those columns' coefficients
    leftover: Floats | float  # the variance, or the parts' covariance, that the other candidates add to η
    df: float  # of the t distribution; ∞ is the normal
    theta: Floats | None = None  # the root's row for log θ
    departures: Floats = field(default_factory=lambda: np.empty(0))  # its rows for each shape and column

    def of(self, part: int, parts: int) -> Self:
        """One part of a joint model."""
        return replace(self, root=self.root[places_of(part, parts, len(self.design.columns))])

    @property
    def coefficient_root(self) -> Floats:
        return self.root[len(self.root) - len(self.design.columns) :]

    def se(self, differences: Floats) -> Floats:
        """Of the difference in η that each row of differences in the design's columns makes."""
        return np.asarray(np.linalg.norm(differences @ self.coefficient_root, axis=-1))


def posterior_of(fitted: FittedSmooth, fit: Fit, cohort: Cohort) -> Posterior | None:
    """`fit` is the saved equation on the cohort. None if there was nothing to learn."""
    if (mode := fitted.mode) is None:
        return None
    blocks, mixing, weights = fitted.candidates.blocks, fitted.candidates.mixing, cohort.outcome.weights
    share = weights / weights.sum()
    Z = _parameter_columns(fitted.candidates, cohort)
    Z -= (centres := share @ Z)
    if is_rough(Z):
        at, has_theta = _at_mode(mode, mixing, fit, Z), mode.owned > len(fit.intercepts)
        exact = leading_uphill(at, at.information(Z), fit.likelihood, mixing, has_theta)
        mode = replace(mode, information=exact)
    root, df = _root(replace(fitted, mode=mode), fit, cohort, Z)
    if fitted.copies:  # each imputed copy's own estimate is one Newton step away
        each = (
            _parameter_columns(fitted.candidates, replace(cohort, columns=copy)) - centres
            for copy in fitted.copies
        )
        gradients = np.array([_at_mode(mode, mixing, fit, own).gradient(own) for own in each])
        gradients = mixing.gathered(gradients)
        root = np.hstack([root, between_root(gradients @ mode.root @ mode.root.T)])
    theta, intercepts, root = np.split(root, [mode.owned - len(fit.intercepts), mode.owned])

    departures, is_common = np.empty(0), np.array([block.over_cuts is None for block in blocks])
    if fitted.departures:
        terms = {block.term for block in compress(blocks, fitted.stays & ~is_common)}
        wanted = np.array([block.term in terms for block in blocks])
        departures = by_shape(fitted.candidates, fitted.departures.shapes, root, wanted)
    if not is_common.all():
        blocks = list(compress(blocks, is_common))
        width = sum(block.size for block in blocks)
        Z, centres, root = Z[:, :width], centres[:width], root[:width]

    asked = set(fitted.model.pruned().design.inputs)
    shown = [asked.issuperset(block.columns[0].inputs) for block in blocks]
    known = np.repeat(shown, [block.size for block in blocks])
    folded, leftover = _fold(Z, share, mixing.coef(root), known)
    own = [block for block, show in zip(blocks, shown, strict=True) if show]
    loading = block_diag(np.empty((0, 0)), *(block.loading for block in own))
    design = fitted.model.design.with_columns([column for block in own for column in block.columns])
    coefficients = (loading @ folded).reshape(-1, root.shape[1])
    root = np.vstack([intercepts - fit.sign * centres[known] @ folded, coefficients])
    return Posterior(design.without(()), root, leftover, df, theta[0] if len(theta) else None, departures)


def _parameter_columns(candidates: Candidates, cohort: Cohort) -> Floats:
    """Some rows at a time, since a pair of categories has many design columns for its one parameter."""
    design = candidates.design.with_columns(
        [column for block in candidates.blocks for column in block.columns]
    )
    loading = block_diag(*(block.loading for block in candidates.blocks))
    batches = np.array_split(np.arange(len(cohort)), len(cohort) // 5000 + 1)
    return np.vstack([design.encode(cohort.columns.take(rows)).X @ loading for rows in batches])


def _at_mode(mode: Mode, mixing: Mixing, fit: Fit, Z: Floats) -> Derivatives:
    return mixing.derivatives(fit.likelihood, Z, mode.parameters, fit.offsets)


def _root(fitted: FittedSmooth, fit: Fit, cohort: Cohort, Z: Floats) -> tuple[Floats, float]:
    """For dependent rows it is a sandwich, whose filling has the prior's share too."""
    mode, mixing = fitted.mode, fitted.candidates.mixing
    assert mode is not None
    apart = cohort.clustered or families.family(cohort.family).needs_sandwich
    units = independent_units(cohort.outcome, cohort.units if apart else None)
    if units is None:
        effects = np.r_[np.full(mode.owned, mode.effects.min()), mode.effects]
        return mode.root * np.sqrt(effects)[:, None], np.inf
    scores = mixing.gathered(sum_by_unit(_at_mode(mode, mixing, fit, Z).row_scores(Z), units))
    count = len(scores)
    scores = (scores - scores.mean(axis=0)) * np.sqrt(count / max(count - 1, 1))
    # A cluster's own intercept leaves it no residual, so there the information stands in for the scores.
    filling, modelled = mode.penalty.copy(), Dependence.of(cohort, fitted.candidates.blocks).modelled
    own = mode.owned + np.flatnonzero(modelled[mixing.column])
    filling[own] += mode.information[own, own]
    prior = np.diag(np.sqrt(filling * np.r_[np.zeros(mode.owned), mode.effects]))
    return mode.root @ (mode.root.T @ triangle_of(np.vstack([scores, prior])).T), max(count - 1, 1)


def _fold(Z: Floats, share: Floats, root: Floats, known: Bools) -> tuple[Floats, Floats | float]:
    """A dropped predictor is not asked for. Its columns count through their regression on the known ones,
    and what that leaves is a variance for every patient; or, given a root for each part, a covariance."""
    gram = (Z.T * share) @ Z
    inner, cross = gram[np.ix_(known, known)], gram[np.ix_(known, ~known)]
    slopes = np.linalg.solve(inner + 1e-4 * np.eye(len(inner)), cross)
    residual = gram[np.ix_(~known, ~known)] - cross.T @ slopes
    others = root[..., ~known, :]
    leftover = np.tensordot(residual @ others, others, axes=([-2, -1], [-2, -1]))
    return root[..., known, :] + slopes @ others, leftover if leftover.ndim else max(float(leftover), 0)
