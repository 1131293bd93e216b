"""What the imputer says of some rows' gaps: the chances of each state, and the moments that follow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.design.imputer import Group, Imputer
from bedside.design.joint_normal import Incomplete


class Gap(NamedTuple):
    """One input's gaps. A function of the input is a value for each state, or a row of those for each gap."""

    lacking: Bools
    chances: Floats  # a row for each gap
    joint: Incomplete | None = None  # its group's scores, in the rows that lack any of them
    among: Ints = np.empty(0, np.int64)  # those rows
    columns: Ints = np.empty(0, np.int64)  # which of them are its own
    scores: Floats = np.empty((0, 0))

    def mean(self, values: Floats) -> Floats:
        means: Floats = (self.chances * values).sum(axis=1)
        return means

    def covariance(self, values: Floats, other: "Gap", others: Floats) -> Floats:
        """Of a function of this input with a function of another, or of the same; for every row."""
        result, both = np.zeros(len(self.lacking)), np.flatnonzero(self.lacking & other.lacking)
        if other is self:
            result[both] = self.mean((values - self.mean(values)[:, None]) * others)
        elif self.joint and self.joint is other.joint and len(both):
            between = self.joint.covariance(self.among.searchsorted(both), self.columns, other.columns)
            result[both] = np.einsum(
                "ij,ijk,ik->i", self._slopes(values, both), between, other._slopes(others, both)
            )
        return result

    def _slopes(self, values: Floats, rows: Ints) -> Floats:
        """The function as a line in the input's scores, which is all that other inputs' gaps can share."""
        assert self.joint
        own = np.cumsum(self.lacking)[rows] - 1
        chances, values = self.chances[own], np.broadcast_to(values, self.chances.shape)[own]
        centred = self.scores - np.einsum("ik,jk->ij", chances, self.scores)[:, :, None]
        spread = np.einsum("ik,ijk->i", chances, centred**2)
        own_covariance = self.joint.covariance(self.among.searchsorted(rows), self.columns, self.columns)
        normal = np.trace(own_covariance, axis1=1, axis2=2)
        scale = len(self.columns) / np.sqrt(np.maximum(spread * normal, 1e-12))
        return np.asarray(np.einsum("ik,ijk->ij", chances * values, centred) * scale[:, None])


def find_gaps(
    imputer: Imputer, lacking: dict[str, Bools], observed: Callable[[str], Floats | Ints]
) -> dict[str, Gap]:
    """For each input that some rows lack. `observed` gives an input's numbers, or its levels' places."""
    gaps: dict[str, Gap] = {}
    for group in imputer.groups:
        if not lacking.keys().isdisjoint(group.inputs):
            gaps |= _in_group(imputer, group, lacking, observed)
    for name in lacking.keys() - gaps.keys():
        shares = np.array(imputer.margins[name].shares)
        shape = int(lacking[name].sum()), len(shares)
        gaps[name] = Gap(lacking[name], np.broadcast_to(shares / shares.sum(), shape))
    return gaps


def _in_group(
    imputer: Imputer, group: Group, lacking: dict[str, Bools], observed: Callable[[str], Floats | Ints]
) -> dict[str, Gap]:
    among = np.flatnonzero(np.any([lacking[k] for k in group.inputs if k in lacking], axis=0))
    known = np.concatenate([imputer.margins[k].scored(observed(k)[among]) for k in group.inputs])
    joint = Incomplete(known.T)
    joint.condition(np.array(group.means), group.matrix)
    gaps, owners = {}, group.owners(imputer.margins)
    for position, name in enumerate(group.inputs):
        if name in lacking:
            margin, rows = imputer.margins[name], np.flatnonzero(lacking[name][among])
            columns, scores = np.flatnonzero(owners == position), np.array(margin.scores)
            away = scores - joint.filled[rows[:, None], columns, None]
            precision = np.linalg.inv(joint.covariance(rows, columns, columns))
            distance = (np.einsum("ijl,ilk->ijk", precision, away) * away).sum(axis=1)
            # Each share times the ratio of the score's density, given the row, to its density in everyone.
            # For a number that is a Gaussian copula, and for a category a linear discriminant.
            log_ratio = ((scores**2).sum(axis=0) - distance) / 2
            odds = np.array(margin.shares) * np.exp(log_ratio - log_ratio.max(axis=1, keepdims=True))
            chances = odds / odds.sum(axis=1, keepdims=True)
            gaps[name] = Gap(lacking[name], chances, joint, among, columns, scores)
    return gaps
