"""How much less the rows tell than their likelihood claims: the design effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.design.cohort import Cohort
from bedside.families.derivatives import Derivatives
from bedside.families.weights import are_counts
from bedside.models.inference.uncertainty import independent_units, sum_by_unit
from bedside.models.smooth.blocks import Block, Role
from bedside.models.smooth.mixing import Mixing, seen_along


@dataclass(frozen=True)
class Dependence:
    copies: Floats  # the patients that each row stands for
    least: float | None  # the lowest that the dispersion can be, if it has to be estimated
    clusters: Ints | None
    modelled: Bools  # the main effects' parameters that are the clusters' own intercepts

    @classmethod
    def of(cls, cohort: Cohort, blocks: Sequence[Block] = ()) -> Self:
        family, weights = families.family(cohort.family), cohort.as_observed.outcome.weights
        least = None
        if family.dispersion == "variance":
            least = 1e-12 * float(np.var(cohort.outcome.values))
        elif not are_counts(weights):
            least = weights[weights > 0].min()
        elif family.may_overdisperse:
            least = 1.0
        clusters = independent_units(cohort.outcome, cohort.units) if cohort.clustered else None
        modelled = [clusters is not None and _is_cluster(block, cohort, clusters) for block in blocks]
        return cls(
            cohort.counts, least, clusters, np.array(modelled, bool).repeat([b.size for b in blocks] or 0)
        )

    def effects(self, at: Derivatives, X: Floats, freedom: Floats, mixing: Mixing) -> Floats:
        """All that weakens the likelihood, for each parameter."""
        sizes = np.array([block.size for block in mixing.shared])
        if not mixing.groups:
            return self.design_effects(at, X, freedom) * self.unevenness(at, X, sizes)
        by_group = []
        for g, directions in enumerate(mixing.groups):
            own, used = seen_along(at, directions), mixing.by_direction(freedom, g).mean(axis=1)
            by_group.append(self.design_effects(own, X, used) * self.unevenness(own, X, sizes))
        return np.asarray(np.array(by_group)[mixing.group, mixing.column])

    def dispersion(self, at: Derivatives, freedom: float) -> float:
        """The scores' variance over their information: σ², overdispersion, or the cost of weights."""
        if self.least is None:
            return 1.0
        unfitted = max(1 - freedom / self.copies.sum(), 0.05)
        return max(float(self._squares(at).sum() / at.curvature.sum() / unfitted), self.least)

    def unevenness(self, at: Derivatives, X: Floats, sizes: Ints) -> Floats:
        """How much wider the scores scatter in the rows that carry each block, as in White's sandwich.

        Without it, the few largest values of a skewed outcome pass for curves and pairs.
        """
        if self.least is None or not (squares := self._squares(at)).any():
            return np.ones(X.shape[1])
        seen, expected = (
            np.add.reduceat(np.einsum("i,ij,ij->j", w / w.sum(), X, X), sizes.cumsum() - sizes)
            for w in (squares, at.curvature)
        )
        return np.asarray(np.maximum(seen / np.maximum(expected, 1e-300), 1).repeat(sizes))

    def _squares(self, at: Derivatives) -> Floats:
        """Each row's sum of its patients' squared scores."""
        squares: Floats = np.square(np.atleast_2d(at.score)).sum(axis=0)
        return squares / np.where(self.copies > 0, self.copies, 1)

    def design_effects(self, at: Derivatives, X: Floats, freedom: Floats) -> Floats:
        """For each column, whose coefficient has used so many degrees of freedom.

        Under clusters it is Moulton's 1 + ρ·(m − 1). Here ρ is the correlation of scores within a cluster,
        and m the cluster's size as far as that column is constant in it.
        """
        dispersion = self.dispersion(at, freedom.sum() + 1)
        if self.clusters is None:
            return np.full(len(freedom), dispersion)
        spread, information = np.sqrt(np.maximum(at.curvature, 0)), at.curvature.sum()
        size = np.square(sum_by_unit(spread, self.clusters)).sum() / information
        if size < 1 + 1e-9:
            return np.full(len(freedom), dispersion)
        rooted = X * spread[:, None]
        sizes = np.square(sum_by_unit(rooted, self.clusters)).sum(axis=0)
        sizes = np.maximum(sizes / np.maximum(np.square(rooted).sum(axis=0), 1e-300), 1)
        # Columns that are constant in a cluster fit its residuals away.
        totals, spent = (
            sum_by_unit(at.score.T, self.clusters),
            1 + (freedom * (2 - freedom)) @ np.minimum((sizes - 1) / (size - 1), 1),
        )
        inflation = np.vdot(totals, totals) / max(1 - spent / len(totals), 0.1) / (dispersion * information)
        sizes[: len(self.modelled)][self.modelled] = 1
        return np.asarray(dispersion * (1 + np.clip((inflation - 1) / (size - 1), 0, 1) * (sizes - 1)))


def _is_cluster(block: Block, cohort: Cohort, clusters: Ints) -> bool:
    """Whether it is (1 | cluster), which would be shrunk away if its own signal counted as dependence."""
    if block.role is not Role.SITE:
        return False
    levels = cohort.columns.categories[block.columns[0].parts[0].column].codes
    return len(np.unique(levels)) >= len(np.unique(clusters))
