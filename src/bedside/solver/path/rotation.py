"""Solve on uncorrelated combinations of the columns, where the penalty does not tell them from the columns.

Without a penalty this finds the maximum for columns that differ only in their last digits, as the splines of
a skewed marker do. Under ridge it leaves no more columns than rows. Flags stay as they are, and stay cheap.
Every part has the same combinations.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from bedside.core.arrays import Floats, Ints
from bedside.solver.kernel.columns import LISTED, PackedColumns
from bedside.solver.kernel.packing import frozen
from bedside.solver.path.observations import Observations

_ILL_CONDITIONED = 1e-4  # the least variance of a combination of standardized columns
_NO_VARIANCE = 1e-23


@dataclass(frozen=True)
class Rotation:
    """The combinations take the places of the first of the columns `which`, and the rest are left empty."""

    sample: Observations
    which: Ints
    loadings: Floats  # a row for each combination, and a column for each of `which`
    combinations: Floats
    factor: Floats  # every column's penalty factor, after the rotation

    @classmethod
    def for_no_penalty(cls, sample: Observations, factor: Floats) -> Self | None:
        design, in_every_part = sample.design, np.isfinite(np.atleast_2d(sample.by_part(factor))).all(axis=0)
        which = np.flatnonzero((design.columns.place != LISTED) & (design.unit != 0) & in_every_part)
        if len(which) < 2:
            return None
        Z = design.written_out(which)
        rooted = Z * np.sqrt(sample.likelihood.shares)
        if len(which) < len(sample) and linalg.eigvalsh(rooted @ rooted.T)[0] > _ILL_CONDITIONED:
            return None
        _, lengths, directions = np.linalg.svd(np.linalg.qr(rooted.T, mode="r"), full_matrices=False)
        real = lengths**2 > _NO_VARIANCE
        loadings = directions[real] / lengths[real, None]
        return cls(sample, which, loadings, loadings @ Z, factor)

    @classmethod
    def for_ridge(cls, sample: Observations, factor: Floats) -> Self | None:
        design, by_part = sample.design, np.array(sample.by_part(factor), ndmin=2)
        alike = ((by_part > 0) & np.isfinite(by_part) & (by_part == by_part[0])).all(axis=0)
        which = np.flatnonzero((design.columns.place != LISTED) & (design.unit != 0) & alike)
        if len(which) <= 2 * len(sample):
            return None
        root, ease = np.sqrt(sample.likelihood.shares), 1 / np.sqrt(factor[which])
        rooted = design.written_out(which)
        rooted *= root
        rooted *= ease[:, None]
        variances, patterns = linalg.eigh(rooted.T @ rooted)
        real = variances > 1e-14 * variances[-1]
        variances, patterns = variances[real], patterns[:, real].T
        loadings = (patterns / variances[:, None]) @ rooted.T
        loadings *= ease
        by_part[:, which[: len(variances)]] = 1 / variances
        return cls(sample, which, loadings, patterns / root, by_part.ravel())

    @property
    def columns(self) -> PackedColumns:
        old, places = self.sample.design.columns, self._places
        place, centre, gain = old.place.copy(), old.centre.copy(), old.gain.copy()
        place[self.which], centre[self.which], gain[self.which] = LISTED, 0, 0
        unmoved = np.flatnonzero(place != LISTED)
        whole = frozen(np.vstack([old.whole[place[unmoved]], self.combinations]))
        place[np.r_[unmoved, places]], gain[places] = np.arange(len(whole)), 1
        lists = old.edges, old.row_starts, old.rows, old.value_starts, old.values
        return PackedColumns(place, whole, *lists, centre, gain)

    def forth(self, coef: Floats) -> Floats:
        out = self.sample.by_part(coef).copy()
        out[..., self.which] = 0
        eta = self.sample.by_part(self.sample.design.times(coef - out.ravel()))
        out[..., self._places] = (self.sample.likelihood.shares * eta) @ self.combinations.T
        return out.ravel()

    def back(self, coef: Floats) -> Floats:
        """Rows of coefficients, for the columns themselves."""
        out = coef.reshape(-1, self.sample.width).copy()
        out[:, self.which] = out[:, self._places] @ self.loadings
        return out.reshape(coef.shape)

    @property
    def _places(self) -> Ints:
        return self.which[: len(self.loadings)]
