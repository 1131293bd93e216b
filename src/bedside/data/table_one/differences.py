"""How far groups differ in one variable: tests and standardized differences.

Every study runs the large-sample tests, which are written out since `scipy.stats` is slow to import.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
import scipy
from scipy.special import chdtrc, gammaln

from bedside.core.arrays import Floats, Ints

_MAX_PARTIAL_TABLES = 1_000_000
FISHER, FISHER_SIMULATED = "Fisher's exact", "Fisher's (simulated)"
_TIE = 1e-7  # tables whose log probabilities differ by less are equally likely


def rank_test(samples: Sequence[Floats]) -> tuple[str, float]:
    """Wilcoxon's test for two samples, exact where R's is; Kruskal and Wallis's for more."""
    ranks, sizes = pd.Series(np.concatenate(samples)).rank().to_numpy(), np.array(list(map(len, samples)))
    # The ranks' own variance allows for ties.
    n, variance = len(ranks), ranks.var(ddof=1) or np.nan
    surplus = np.add.reduceat(ranks - ranks.mean(), sizes.cumsum() - sizes)
    if len(samples) > 2:
        return "Kruskal–Wallis", float(chdtrc(len(samples) - 1, surplus**2 @ (1 / sizes) / variance))
    if sizes.max() < 50 and len(np.unique(ranks)) == n:
        return "Wilcoxon", float(scipy.stats.mannwhitneyu(*samples, method="exact").pvalue)
    return "Wilcoxon", float(chdtrc(1, max(abs(surplus[0]) - 0.5, 0) ** 2 / (variance * sizes.prod() / n)))


def mean_test(samples: Sequence[Floats]) -> tuple[str, float]:
    """Welch's t test or analysis of variance, which do not assume equal variances."""
    if any(len(sample) < 2 or np.ptp(sample) == 0 for sample in samples):
        return rank_test(samples)
    name = "Welch's t" if len(samples) == 2 else "Welch's ANOVA"
    return name, float(scipy.stats.f_oneway(*samples, equal_var=False).pvalue)


def compare_counts(counts: Ints) -> dict[str, object]:
    """The test, p-value and standardized difference of levels by groups, if there are two of each."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return {}
    test, p = count_test(counts)
    return {"test": test, "p": p, "smd": share_difference(counts)}


def count_test(counts: Ints) -> tuple[str, float]:
    """χ², with Yates's correction for 2 × 2; Fisher's test where a cell expects fewer than five."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    if expected.min() >= 5:
        df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
        gaps = np.maximum(np.abs(counts - expected) - 0.5 * (df == 1), 0)
        return "χ²", float(chdtrc(df, np.sum(gaps**2 / expected)))
    # Given the margins, a table's probability falls as the sum of its cells' log factorials rises.
    observed = gammaln(counts + 1).sum()
    short, long = sorted((np.sort(counts.sum(axis=0)), np.sort(counts.sum(axis=1))), key=len)
    if (tables := _all_tables(long, short)) is not None:
        sums, log_multiplicity = tables
        weights = np.exp(log_multiplicity - sums - (log_multiplicity - sums).max())
        return FISHER, float(weights[sums >= observed - _TIE].sum() / weights.sum())
    batch = max(200_000 // counts.size, 20)
    rng = np.random.default_rng(0)
    draws = (scipy.stats.random_table.rvs(long, short, size=batch, random_state=rng) for _ in range(20))
    extreme = sum((gammaln(drawn + 1).sum(axis=(1, 2)) >= observed - _TIE).sum() for drawn in draws)
    return FISHER_SIMULATED, float((extreme + 1) / (20 * batch + 1))


def _all_tables(row_totals: Ints, column_totals: Ints) -> tuple[Floats, Floats] | None:
    """Every sum of log factorials that these margins allow, and the log of how many tables have it.

    Tables grow a cell at a time. None if they become too many.
    """
    room, sums, multiplicity = column_totals[None, :], np.zeros(1), np.ones(1)
    for total in row_totals[:-1]:
        left = np.full(len(room), total)
        for column in range(room.shape[1]):
            least = np.maximum(left - room[:, column + 1 :].sum(axis=1), 0)
            choices = np.minimum(left, room[:, column]) - least + 1
            if choices.sum() > _MAX_PARTIAL_TABLES:
                return None
            parent = np.repeat(np.arange(len(room)), choices)
            cell = np.arange(len(parent)) - (np.cumsum(choices) - choices - least)[parent]
            room, left, multiplicity = room[parent], left[parent] - cell, multiplicity[parent]
            room[:, column] -= cell
            sums = sums[parent] + gammaln(cell + 1)
        # Partial tables with the same room and the same sum have the same future.
        room.sort(axis=1)
        state = np.column_stack([room, np.round(sums * 1e9).astype(np.int64)])
        order = np.lexsort(state.T)
        starts = np.flatnonzero(np.r_[True, np.diff(state[order], axis=0).any(axis=1)])
        room, sums = room[order[starts]], sums[order[starts]]
        multiplicity = np.add.reduceat(multiplicity[order], starts)
    return sums + gammaln(room + 1).sum(axis=1), np.log(multiplicity)


def mean_difference(samples: Sequence[Floats]) -> float:
    """The absolute difference in means over the root of the mean variance, averaged over pairs of groups."""
    if min(map(len, samples)) < 2:
        return np.nan
    moments = [(sample.mean(), sample.var(ddof=1)) for sample in samples]
    with np.errstate(divide="ignore"):
        gaps = [
            0 if m == n else abs(m - n) / np.sqrt((v + w) / 2) for (m, v), (n, w) in combinations(moments, 2)
        ]
    return float(np.mean(gaps))


def share_difference(counts: Ints) -> float:
    """Yang and Dalton's distance between groups' shares of the levels, averaged over pairs of groups."""
    shares = (counts / counts.sum(axis=0)).T
    return float(np.mean([_share_distance(p, q) for p, q in combinations(shares, 2)]))


def _share_distance(p: Floats, q: Floats) -> float:
    # Their Mahalanobis distance, with the multinomial covariance inverted in closed form.
    seen = p + q > 0
    if not (p * q).any():
        return np.inf
    overlap = ((p - q)[seen] ** 2 / (p + q)[seen]).sum() / 2
    return float(2 * np.sqrt(overlap / (1 - overlap)))
