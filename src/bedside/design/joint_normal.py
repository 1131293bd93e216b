"""A multivariate normal with gaps: each gap's distribution given the rest of its row, and the fit by EM."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints

MOST_ROUNDS, TOLERANCE = 50, 2e-3


class _Batch(NamedTuple):
    """The rows with one number of gaps, so that their small matrices can be inverted together."""

    rows: Ints
    patterns: Ints  # the columns that each distinct pattern lacks
    pattern_of: Ints  # for each row


class Incomplete:
    """Rows with NaN for their gaps. `condition` gives the gaps their means and covariances."""

    def __init__(self, values: Floats) -> None:
        self.gaps = np.isnan(values)
        self.filled = np.where(self.gaps, 0, values)
        self._counts, self._batches = self.gaps.sum(axis=1), []
        self._covariances: list[Floats] = []
        packed = np.ascontiguousarray(np.packbits(self.gaps, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        for count in np.unique(self._counts[self._counts > 0]):
            rows = np.flatnonzero(self._counts == count)
            _, first, pattern_of = np.unique(keys[rows], return_index=True, return_inverse=True)
            patterns = np.nonzero(self.gaps[rows[first]])[1].reshape(-1, count)
            self._batches.append(_Batch(rows, patterns, pattern_of))

    def condition(self, means: Floats, covariance: Floats) -> None:
        """Through the precision, so that only a matrix as large as a row's gaps is inverted."""
        precision, self._covariances = np.linalg.inv(covariance), []
        for rows, patterns, pattern_of in self._batches:
            lacking = patterns[pattern_of]
            own = np.linalg.inv(precision[patterns[:, :, None], patterns[:, None, :]])
            # Not by BLAS, whose rounding depends on a row's place and would break ties between patients.
            known = np.where(self.gaps[rows], 0, self.filled[rows] - means)
            pull = np.array([np.einsum("ij,ij->i", known, precision[each]) for each in lacking.T])
            shift = np.einsum("ijk,ki->ij", own[pattern_of], pull)
            self.filled[rows[:, None], lacking] = means[lacking] - shift
            self._covariances.append(own)
        self._flat = np.concatenate([[], *self._covariances], axis=None)

    def covariance(self, rows: Ints, some: Ints, others: Ints) -> Floats:
        """A matrix for each of these rows, all of which lack both sets of columns."""
        flat, (starts, ranks) = self._flat, self._places
        down, across = ranks[rows[:, None], some], ranks[rows[:, None], others]
        cells = (starts[rows, None] + down * self._counts[rows, None])[:, :, None] + across[:, None]
        return np.asarray(flat[cells])

    @cached_property
    def _places(self) -> tuple[Ints, Ints]:
        """Where each row's matrix starts among all of them, and each gap's rank in its row."""
        starts, start = np.zeros(len(self.gaps), np.int64), 0
        for batch, own in zip(self._batches, self._covariances, strict=True):
            starts[batch.rows], start = start + batch.pattern_of * own[0].size, start + own.size
        return starts, self.gaps.cumsum(axis=1) - 1

    def moments(self, shares: Floats) -> tuple[Floats, Floats]:
        """The expected means and covariance of the complete rows."""
        means, width = shares @ self.filled, self.gaps.shape[1]
        rooted = (self.filled - means) * np.sqrt(shares)[:, None]
        covariance = rooted.T @ rooted
        for (rows, patterns, pattern_of), own in zip(self._batches, self._covariances, strict=False):
            cells = patterns[:, :, None] * width + patterns[:, None, :]
            spread = own * np.bincount(pattern_of, shares[rows])[:, None, None]
            covariance += np.bincount(cells.ravel(), spread.ravel(), width * width).reshape(width, width)
        return means, covariance


def fit_normal(scores: Floats, weights: Floats, ridge: float) -> tuple[Floats, Floats]:
    """The means and covariance of standardized scores by EM, drawn towards independence by the ridge."""
    rows, shares, identity = Incomplete(scores), weights / weights.sum(), np.eye(scores.shape[1])

    def shrunk(covariance: Floats) -> Floats:
        return (covariance + ridge * identity) / (1 + ridge)

    means, covariance = rows.moments(shares)
    if not rows.gaps.any():
        return means, shrunk(covariance)
    present = np.sqrt(np.maximum(shares @ ~rows.gaps, 1e-9))
    covariance = shrunk(covariance / np.outer(present, present))
    for _ in range(MOST_ROUNDS):
        rows.condition(means, covariance)
        before, (means, covariance) = covariance, rows.moments(shares)
        covariance = shrunk(covariance)
        if np.abs(covariance - before).max() < TOLERANCE:
            break
    return means, covariance
