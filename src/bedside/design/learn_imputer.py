"""Learning the imputer from a cohort's predictors. The outcome has no part in it."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import MIN_CELL
from bedside.core.sums import shared_between
from bedside.design.cohort import Cohort
from bedside.design.imputer import Group, Imputer, Margin
from bedside.design.inputs import CategoryInput
from bedside.design.joint_normal import fit_normal
from bedside.design.rounding import round_all

MOST_STATES, TAIL = 15, 0.005  # a number's values, and the share of its rows beyond each end
OWN_SCORE = 0.04  # the share from which a level is told apart from the other rare ones
MOST_LEVELS = 500  # a category with more is not conditioned on the others, so all its gaps are alike
MOST_ROWS = 5000  # which give a correlation to about 0.01
ONE_GROUP, LARGEST_GROUP, WINDOW = 80, 16, 1000  # scores
CORRELATES, CLEAR = 3, 4.5  # how many of each input's are tried, and the z that one needs
RIDGE, DECIMALS = 0.005, 4


class _States(NamedTuple):
    values: Floats
    shares: Floats
    scores: Floats  # a row for each score, and a column for each state
    observed: Floats  # the same for each row that the correlations rest on, with NaN for a gap


def learn_imputer(
    cohort: Cohort, numbers: Collection[str], categories: Mapping[str, CategoryInput]
) -> Imputer:
    # Never below the default, so that turning the rule for small cells off changes no prediction.
    least, weights = max(cohort.min_cell, MIN_CELL), cohort.outcome.weights
    rows = np.linspace(0, len(cohort) - 1, min(len(cohort), MOST_ROWS)).astype(np.int64)
    states = dict(_number_states(cohort, numbers, least, rows))
    for name, category in categories.items():
        own = cohort.columns.categories[name]
        states[name] = _category_states(category, category.places(own.levels)[own.codes], least, rows)
    scores = {name: own.observed for name, own in sorted(states.items()) if len(own.scores)}
    groups = []
    for names in _groups(scores):
        joint = np.concatenate([scores[name] for name in names]).T
        means, covariance = fit_normal(joint, weights[rows], RIDGE + joint.shape[1] / len(rows))
        groups.append(Group.of(names, means.round(DECIMALS) + 0.0, covariance.round(DECIMALS) + 0.0))
    grouped = {name for group in groups for name in group.inputs}
    margins = {
        name: Margin(
            values=own.values.tolist(),
            shares=np.maximum(own.shares.round(DECIMALS), 10.0**-DECIMALS).tolist(),
            scores=own.scores.round(DECIMALS).tolist() if name in grouped else (),
        )
        for name, own in states.items()
    }
    return Imputer(margins=margins, groups=tuple(groups))


def _number_states(
    cohort: Cohort, names: Collection[str], least: int, rows: Ints
) -> Iterator[tuple[str, _States]]:
    """Round quantiles, evenly spaced on the normal scale, with their normal scores."""
    matrix, weights = (
        cohort.columns.matrix[[cohort.columns.numbers[k] for k in names]],
        cohort.outcome.weights,
    )
    low, high = (end[:, None] for end in cohort.safe_ranges(names, least))
    ordered, are_equal = np.sort(matrix), np.ptp(weights) == 0  # gaps go last
    last = np.count_nonzero(~np.isnan(matrix), axis=1)[:, None] - 1
    reach = -ndtri(np.clip((least - 1) / np.maximum(last, 1), TAIL, 0.5))
    ranks = np.rint(last * ndtr(reach * np.linspace(-1, 1, MOST_STATES))).astype(np.int64)
    quantiles = np.clip(round_all(np.take_along_axis(ordered, ranks, axis=1), high - low), low, high)
    for k, (name, count) in enumerate(zip(names, last[:, 0] + 1, strict=True)):
        known, own = ordered[k, :count], (weights if are_equal else weights[np.argsort(matrix[k])])[:count]
        values = _spaced(quantiles[k].tolist(), ranks[k].tolist(), least)
        steps = len(cohort) / least if _has_small_count(known, len(cohort), least) else 0
        yield name, _scored(known, own / own.sum(), values, steps, matrix[k, rows])


def _has_small_count(known: Floats, rows: int, least: int) -> bool:
    """Of gaps, or at a point of a short scale. Exact shares would give it, alone or beside Table 1."""
    if 0 < rows - len(known) < least:
        return True
    ends = np.flatnonzero(known[1:] > known[:-1])
    return len(ends) < MOST_STATES and bool(np.diff([-1, *ends, len(known) - 1]).min() < least)


def _spaced(values: list[float], ranks: list[int], least: int) -> Floats:
    """The distinct values, less any inner one that stands for too few patients."""
    kept, rank_kept = values[:1], ranks[0]
    for value, rank in zip(values, ranks, strict=True):
        if kept[-1] < value < values[-1] and min(rank - rank_kept, ranks[-1] - rank) >= least:
            kept, rank_kept = [*kept, value], rank
    return np.array([*kept, values[-1]] if values[-1] > values[0] else kept)


def _scored(known: Floats, weights: Floats, values: Floats, steps: float, observed: Floats) -> _States:
    """With so many `steps` to the whole, each value's share is rounded to a step."""
    if len(values) == 1:
        return _States(values, np.ones(1), np.empty((0, 1)), np.empty((0, len(observed))))
    shares = shared_between(known, weights, values)
    if steps:
        shares = np.maximum(np.rint(shares * steps), 1)
        shares /= shares.sum()
    scores = ndtri(np.cumsum(shares) - shares / 2)
    scores -= shares @ scores
    scores /= np.sqrt(weights @ np.interp(known, values, scores) ** 2)
    return _States(values, shares, scores[None], np.interp(observed, values, scores)[None])


def _category_states(category: CategoryInput, places: Ints, least: int, rows: Ints) -> _States:
    """Helmert's contrasts of the levels' flags, standardized. The rare levels count as one."""
    shares = np.array(category.shares)
    counts = np.bincount(places + 1, minlength=len(shares) + 1)[1:]
    rare = (shares < OWN_SCORE) | (counts < least) | (len(shares) > MOST_LEVELS)
    # The commonest first, so that the levels' names change nothing.
    kind = np.where(rare, 0, np.argsort(np.argsort(-shares, kind="stable")))
    kind[rare] = kind.max() + (counts[rare].sum() >= least)
    kind = np.unique(kind, return_inverse=True)[1]
    own = np.bincount(kind, shares)
    later = np.cumsum(own[::-1])[-2::-1, None]
    own, step = own[:-1, None], np.arange(len(own) - 1)[:, None]
    scores = (later * (kind == step) - own * (kind > step)) / np.sqrt(own * later * (own + later))
    return _States(np.empty(0), shares, scores, np.where(places[rows] < 0, np.nan, scores[:, places[rows]]))


def _groups(scores: Mapping[str, Floats]) -> Iterator[list[str]]:
    """All the inputs together if they are few. Otherwise each joins its strongest correlates."""
    names = list(scores)
    if sum(map(len, scores.values())) <= ONE_GROUP:
        yield from [names] if len(names) > 1 else []
        return
    # Every pair of a very wide table would cost more than the fit, and its like columns have like names.
    for start in range(0, len(names), WINDOW):
        window = names[start : start + WINDOW]
        group_of = {name: [name] for name in window}
        for one, other in _strongest_pairs([scores[name] for name in window]):
            first, second = group_of[window[one]], group_of[window[other]]
            if first is not second and sum(len(scores[name]) for name in first + second) <= LARGEST_GROUP:
                group_of |= dict.fromkeys(first + second, sorted(first + second))
        yield from (group for name, group in group_of.items() if len(group) > 1 and name == group[0])


def _strongest_pairs(scores: list[Floats]) -> list[list[int]]:
    """Inputs that are clearly correlated, by position, and the most strongly first."""
    owner = np.repeat(np.arange(len(scores)), list(map(len, scores)))
    known = np.nan_to_num(np.concatenate(scores)).astype(np.float32)
    z = np.abs(known @ known.T) / known.shape[1] ** 0.5
    one, other = np.nonzero(z > CLEAR)
    one, other = one[owner[one] != owner[other]], other[owner[one] != owner[other]]
    order = np.lexsort((-z[one, other], one))
    order = order[np.arange(len(order)) - np.searchsorted(one, one) < CORRELATES]
    order = order[np.argsort(-z[one[order], other[order]], kind="stable")]
    return np.column_stack([owner[one[order]], owner[other[order]]]).tolist()  # type: ignore[no-any-return]
