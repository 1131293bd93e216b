"""Discrimination: the share of comparable pairs that the predictions put in the right order.

Equal predictions count as half. Each row's influence comes from its placement among the rows that it can be
compared with, which for the AUC is DeLong's method.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numba import njit

from bedside.core.arrays import Floats, Ints
from bedside.evaluation.metrics.censoring import CensoringWeights
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic
from bedside.evaluation.metrics.sample import Sample


def auc(sample: Sample) -> Statistic:
    sample.require_cases()
    sample.require_controls()
    known, copies = sample.known, sample.sampling.copies
    case = known.cases > 0
    score = sample.risk if sample.outcome.kind.has_time else sample.predictions.score
    statistic = known.correct(
        _concordance(sample, (~case).astype(int), score, known.cases, known.controls)[0]
    )
    # DeLong divides by one less than the number of cases, and of controls.
    peers = np.where(case, copies[case].sum(), copies[~case].sum())
    correction = np.sqrt(peers / np.where(peers > 1, peers - 1, np.nan))
    return replace(statistic, influence=statistic.influence * correction)


def c_index(sample: Sample) -> Statistic:
    """Harrell's C for survival. For an ordinal outcome, any two patients at different levels are a pair."""
    outcome, score = sample.outcome, sample.predictions.score
    if outcome.kind.has_levels:
        return _concordance(sample, -outcome.values.astype(int), score, outcome.weights, outcome.weights)[0]
    return _concordance(sample, _exits(sample), score, outcome.weights * outcome.event, outcome.weights)[0]


def uno_c(sample: Sample) -> Statistic:
    """Pairs whose first death is by the horizon, each weighing 1/G(t−)²."""
    sample.require_cases()
    known = sample.known
    assert isinstance(known, CensoringWeights)
    first = known.cases * known.inflation
    statistic, as_first = _concordance(sample, _exits(sample), sample.risk, first, sample.outcome.weights)
    return known.correct(statistic, 2 * as_first)


def _exits(sample: Sample) -> Ints:
    """The order of leaving. A death precedes a censoring at the same time, so those two are a pair."""
    return 2 * _rank(sample.outcome.values) + ~sample.outcome.event


def _concordance(
    sample: Sample, order: Ints, score: Floats, first: Floats, second: Floats
) -> tuple[Statistic, Floats]:
    """Among pairs of one fold, the share in which the row earlier in `order` has the higher score.

    A pair weighs the earlier row's `first` times the later row's `second`. Also gives the part of each
    row's influence that it has as the earlier one.
    """
    counts = _pairs(sample.folds, order, score, first, second)
    if 0 < sample.same_cluster < 1:
        together = _rank(sample.folds * len(score) + sample.sampling.units)
        counts -= (1 - sample.same_cluster) * _pairs(together, order, score, first, second)
    lead_first, pairs_first, lead_second, pairs_second = counts
    pairs = pairs_first.sum()
    if pairs == 0:
        raise NotEstimable("No two of these patients can be compared, as their outcomes do not differ.")
    somers_d = np.clip(lead_first.sum() / pairs, -1, 1)
    as_first = (lead_first - somers_d * pairs_first) / (2 * pairs)
    as_second = (lead_second - somers_d * pairs_second) / (2 * pairs)
    copies = sample.sampling.copies
    size = min(copies[pairs_first > 0].sum(), copies[pairs_second > 0].sum())
    return Statistic(float(1 + somers_d) / 2, as_first + as_second, size, pairs=pairs), as_first


def _pairs(groups: Ints, order: Ints, score: Floats, first: Floats, second: Floats) -> Floats:
    """Each row's lead and pairs within its group: as the earlier of the two, and then as the later."""
    rank, rows = _rank(groups * len(score) + _rank(score)), np.lexsort((order, groups))
    earlier = first * _placements(rows[::-1].copy(), groups, order, rank, second)
    return np.vstack([earlier, second * _placements(rows, groups, order, rank.max() - rank, first)])


@njit  # type: ignore[untyped-decorator]
def _placements(rows: Ints, folds: Ints, order: Ints, rank: Ints, weight: Floats) -> Floats:
    """For each row, among those of its fold that `rows` visits before its `order`: the weight ranked below it
    less the weight ranked above it, and the whole weight.

    A Fenwick tree holds the weights by rank. Folds visited earlier have higher ranks, so it is never cleared.
    """
    tree, tied = np.zeros(len(rows) + 1), np.zeros(len(rows))
    result = np.zeros((2, len(rows)))
    entered, total = 0, 0.0
    for position, row in enumerate(rows):
        if folds[row] != folds[rows[entered]]:
            entered, total = position, 0.0
        while order[rows[entered]] != order[row]:
            other = rows[entered]
            entered += 1
            total += weight[other]
            tied[rank[other]] += weight[other]
            node = rank[other] + 1
            while node < len(tree):
                tree[node] += weight[other]
                node += node & -node
        below, node = 0.0, rank[row]
        while node > 0:
            below += tree[node]
            node -= node & -node
        result[0, row], result[1, row] = 2 * below + tied[rank[row]] - total, total
    return result


with suppress(RuntimeError):  # with no writable folder, each process compiles for itself
    _placements.enable_caching()


def _rank(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]
