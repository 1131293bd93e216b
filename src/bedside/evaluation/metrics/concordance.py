"""Discrimination: the share of comparable pairs that the predictions put in the right order.

Equal predictions count as half. Each row's influence comes from its placement among the rows that it can be
compared with, which for the AUC is DeLong's method.
"""

from dataclasses import replace

import numpy as np
from numba import njit

from bedside.core.arrays import Floats, Ints
from bedside.core.compile_cache import keep_on_disk
from bedside.evaluation.metrics.censoring import CensoringWeights
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic
from bedside.evaluation.metrics.sample import Sample


def auc(sample: Sample) -> Statistic:
    sample.require_cases()
    sample.require_controls()
    known, copies = sample.known, sample.sampling.copies
    case = known.cases > 0
    score = sample.ranking if sample.outcome.kind.has_time else sample.predictions.score
    pairs = _pairs(sample, (~case).astype(int), score, [(known.cases, known.controls)])
    statistic = known.correct(_in_order(sample, pairs))
    # DeLong divides by one less than the number of cases, and of controls.
    peers = np.where(case, copies[case].sum(), copies[~case].sum())
    correction = np.sqrt(peers / np.where(peers > 1, peers - 1, np.nan))
    return replace(statistic, influence=statistic.influence * correction)


def c_index(sample: Sample) -> Statistic:
    """Harrell's C, for events by any horizon. For an ordinal outcome, patients at two levels are a pair.

    Harrell's counts the pairs that censoring leaves. Where that depends on the patient, they are weighted to
    what they would be if everyone had the same chance of being lost.
    """
    outcome, horizon, weights = sample.outcome, sample.horizon, sample.outcome.weights
    if outcome.kind.has_levels:
        order = -outcome.values.astype(int)
        return _in_order(sample, _pairs(sample, order, sample.predictions.score, [(weights, weights)]))
    if horizon is not None and not sample.evidence:
        raise NotEstimable("None of these patients had the event by the horizon.")
    if horizon is None or outcome.censoring is None:
        alike = np.zeros(len(sample), np.int64)
        return _in_order(sample, np.add(*_pairs_in_time(sample, np.ones((1, 1)), alike, alike)))
    known = CensoringWeights(outcome, min(horizon, outcome.values.max()))
    stabilized = known.inflation / known.kaplan_meier[:, None]
    return _in_order(sample, np.add(*_pairs_in_time(sample, stabilized, known.period, known.band)))


def uno_c(sample: Sample) -> Statistic:
    """As if nobody were censored: each of a pair weighs 1/G(t−), at the time t that settles their part."""
    sample.require_cases()
    known = sample.known
    assert isinstance(known, CensoringWeights)
    outlasted, ruled_out = _pairs_in_time(sample, known.inflation, known.period, known.band)
    statistic = _in_order(sample, outlasted + ruled_out)
    as_first = _influences(outlasted, statistic.value, statistic.pairs)[0]
    either = _influences(ruled_out, statistic.value, statistic.pairs).sum(axis=0)
    return known.correct(statistic, 2 * as_first + either)


def _pairs_in_time(sample: Sample, factors: Floats, period: Ints, band: Ints) -> tuple[Floats, Floats]:
    """Each case's pairs: with those who outlast it, and with those whom a competing event has ruled out.

    The second kind are Wolbers's. `factors` multiply the weights, by period and band of censoring.
    """
    outcome, horizon = sample.outcome, sample.horizon
    score = sample.predictions.score if horizon is None else sample.ranking
    own, time = outcome.weights * factors[period, band], _rank(outcome.values)
    cases = own * outcome.event * (outcome.values <= (np.inf if horizon is None else horizon))
    by_band = [(cases * column[period], outcome.weights * (band == k)) for k, column in enumerate(factors.T)]
    # An event precedes anything else at the same time, so those two are a pair.
    outlasted = _pairs(sample, 2 * time + ~outcome.event, score, by_band)
    if not outcome.competing.any():
        return outlasted, np.zeros_like(outlasted)
    return outlasted, _pairs(sample, -time, score, [(cases, own * outcome.competing)])


def _in_order(sample: Sample, counts: Floats) -> Statistic:
    """The share of the pairs in which the first row has the higher score."""
    (lead, _), (as_first, as_second) = counts
    pairs = as_first.sum()
    if pairs == 0:
        raise NotEstimable("No two of these patients can be compared, as their outcomes do not differ.")
    share, copies = float(np.clip((1 + lead.sum() / pairs) / 2, 0, 1)), sample.sampling.copies
    size = min(copies[as_first > 0].sum(), copies[as_second > 0].sum())
    return Statistic(share, _influences(counts, share, pairs).sum(axis=0), size, pairs=pairs)


def _influences(counts: Floats, share: float, pairs: float) -> Floats:
    """Each row's, as the first of a pair and as the second."""
    return np.asarray((counts[0] - (2 * share - 1) * counts[1]) / (2 * pairs))


def _pairs(sample: Sample, order: Ints, score: Floats, weights: list[tuple[Floats, Floats]]) -> Floats:
    """Each row's lead, and then its pairs, within its fold: each as the earlier in `order`, and as the later.

    A pair weighs the sum, over `weights`, of the earlier row's first times the later row's second.
    """

    def within(groups: Ints) -> Floats:
        rank, rows = _rank(groups * len(score) + _rank(score)), np.lexsort((order, groups))
        backwards, falling, counts = rows[::-1].copy(), rank.max() - rank, np.zeros((2, 2, len(score)))
        for first, second in weights:
            counts[:, 0] += first * _placements(backwards, groups, order, rank, second)
            counts[:, 1] += second * _placements(rows, groups, order, falling, first)
        return counts

    counts = within(sample.folds)
    if 0 < sample.same_cluster < 1:
        counts -= (1 - sample.same_cluster) * within(_rank(sample.folds * len(score) + sample.sampling.units))
    return counts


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


keep_on_disk(_placements)


def _rank(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]
