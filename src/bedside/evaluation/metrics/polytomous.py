"""The polytomous discrimination index (Van Calster and others, 2012).

Take one patient of each class. A class is a success if its own patient has the highest chance of it, and the
index is the share of successes. Ties are broken at random, so that with two classes it is the AUC.
"""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import leggauss

from bedside.core.arrays import Floats, Ints
from bedside.core.phrases import some
from bedside.core.resampling import rank_rows
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic, mean
from bedside.evaluation.metrics.sample import Sample


def pdi(sample: Sample, influences: bool = True) -> Statistic:
    """The influences are most of the work. Without them, they are NaN."""
    outcome, copies = sample.outcome, sample.sampling.copies
    members = [np.flatnonzero(outcome.values == k) for k in range(len(outcome.levels))]
    if absent := [level for level, rows in zip(outcome.levels, members, strict=True) if not len(rows)]:
        raise NotEstimable(f"It needs a patient of every class, and there is none of {some(absent)}.")
    folds = _complete_folds(sample.folds, members)
    found = [_successes(sample, folds, members, k, influences) for k in range(len(members))]
    influence, sizes = np.mean([each.influence for each in found], axis=0), [copies[m].sum() for m in members]
    for rows, size in zip(members, sizes, strict=True):  # as DeLong does
        influence[rows] *= np.sqrt(size / (size - 1)) if size > 1 else np.nan
    return Statistic(float(np.clip(np.mean([each.value for each in found]), 0, 1)), influence, min(sizes))


def _complete_folds(folds: Ints, members: list[Ints]) -> Ints:
    """Patients are ranked within folds. Those that lack a class join one that does not, or each other."""
    is_complete = np.all([np.isin(folds, folds[rows]) for rows in members], axis=0)
    return np.where(is_complete, folds, folds[is_complete.argmax()])


def _successes(sample: Sample, folds: Ints, members: list[Ints], own: int, influences: bool) -> Statistic:
    """How often a patient of this class has a higher chance of it than one rival from each other class.

    Give the patient a lot u from 0 to 1 for ties. A rival then loses with the chance `below + u × tied`, and
    the product of those is a polynomial in u, which Gauss's rule integrates exactly.
    """
    weights, cases, rivals = sample.outcome.weights, members[own], members[:own] + members[own + 1 :]
    tally = _Tally(sample, folds, rank_rows([sample.predictions.value[:, own]]))
    lots, parts = _gauss_rule(len(members) // 2 + 1)
    below, tied, above = np.stack([tally(cases, rows, weights[rows]) for rows in rivals], axis=1)
    total = below + tied + above
    beaten = (below[:, None] + lots * tied[:, None]) / total[:, None]  # rival class × lot × case
    every = beaten.prod(axis=0)
    wins, shares = parts @ every, weights[cases] / weights[cases].sum()

    as_case, influence = mean(wins, weights[cases]), np.zeros(len(sample))
    if not influences:
        return Statistic(as_case.value, influence * np.nan)
    influence[cases] = as_case.influence
    for rows, chance, pull in zip(rivals, beaten, shares / total, strict=True):
        rest = np.divide(every, chance, out=np.zeros_like(every), where=chance > 0)
        gained = (
            tally(rows, cases, pull * (parts @ rest))[2]
            + tally(rows, cases, pull * (parts @ (lots * rest)))[1]
        )
        influence[rows] = weights[rows] * (gained - tally(rows, cases, pull * wins).sum(axis=0))
    return Statistic(as_case.value, influence)


@cache
def _gauss_rule(points: int) -> tuple[Floats, Floats]:
    """From 0 to 1: a column of nodes, and their weights."""
    nodes, parts = leggauss(points)
    return (nodes[:, None] + 1) / 2, parts / 2


class _Tally:
    """For each of some rows, the weight of some others in its fold: ranked below it, tied, and above it."""

    def __init__(self, sample: Sample, folds: Ints, rank: Ints) -> None:
        self.rank, self.groupings = rank, [(1.0, folds)]
        if 0 < sample.same_cluster < 1:
            self.groupings.append((sample.same_cluster - 1, rank_rows([folds, sample.sampling.units])))

    def __call__(self, rows: Ints, others: Ints, weights: Floats) -> Floats:
        found, size = np.zeros((3, len(rows))), len(self.rank)
        for factor, groups in self.groupings:
            keys, start = groups[others] * size + self.rank[others], groups[rows] * size
            order, own = np.argsort(keys), start + self.rank[rows]
            ends = np.searchsorted(keys[order], [start, own, own + 1, start + size])
            found += factor * np.diff(np.r_[0, np.cumsum(weights[order])][ends], axis=0)
        return found
