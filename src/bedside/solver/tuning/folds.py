"""Folds that follow from the data and the seed alone."""

from typing import Any

import numpy as np
from scipy import sparse

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import InputError
from bedside.core.resampling import assign_folds, canonical_order, rank_rows
from bedside.core.sums import totals
from bedside.solver.path import checks
from bedside.solver.path.observations import Observations

_REFINEMENTS = 3


def fold_weights(sample: Observations, folds: Any, groups: Any, seed: int) -> sparse.csr_array:
    """For each fold, the weight of each row that it holds out.

    A row that counts several patients gives its first to its own fold, and the others to folds drawn at
    random. An even split would make every fold a copy of the table, which would reward overfitting.
    """
    fold, rows = fold_ids(sample, folds, groups, seed), np.arange(len(sample))
    weights, counts = sample.likelihood.weights, sample.likelihood.counts
    if np.ndim(folds) > 0 or groups is not None or counts.max() == 1:
        return sparse.csr_array((weights, (fold, rows)))
    order, held = _order(sample, _stratifier(sample), None), np.empty((folds, len(sample)))
    others = (counts[order] - 1).astype(np.int64)
    held[:, order] = np.random.default_rng([seed, 1]).multinomial(others, np.full(folds, 1 / folds)).T
    held[fold, rows] += 1
    return sparse.csr_array(held)


def fold_ids(sample: Observations, folds: Any, groups: Any, seed: int) -> Ints:
    """Each of the sample's rows' fold, from the caller's number of folds or from their own labels."""
    checks.whole_number("seed", seed, least=0)
    units = None if groups is None else checks.labels("groups", groups, sample.given)[sample.rows]
    if np.ndim(folds) > 0:
        fold = checks.labels("folds", folds, sample.given)[sample.rows]
        if units is not None and len(np.unique(units * sample.given + fold)) > len(np.unique(units)):
            raise InputError("The given folds split a group. Keep each group's rows in one fold.")
        return fold
    checks.whole_number("folds", folds, least=2)
    stratifier = _stratifier(sample)
    order = _order(sample, stratifier, units)
    if units is None:
        units = np.arange(len(sample))
    else:  # a group is known by its first row, whatever its label
        _, first, which = np.unique(units[order], return_index=True, return_inverse=True)
        units = first[which]
    fold = np.empty_like(order)
    fold[order] = assign_folds(stratifier[order], units, folds, np.random.default_rng(seed))
    return fold


def _stratifier(sample: Observations) -> Floats:
    """What folds are balanced on: a measurement or count itself, who had the event, or the classes by size.

    Where classes are equally common, the predictors settle their order.
    """
    kind, y = sample.family.kind, sample.likelihood.y
    if kind.has_classes:
        _, which, size = np.unique(y, return_inverse=True, return_counts=True)
        members = [1.0 * (which == k) for k in range(len(size))]
        apart = _merge_near_ties(np.array([(each + 0.5) @ _echo(sample, each) for each in members]))
        return np.argsort(np.lexsort((apart, size)))[which].astype(float)
    if not kind.is_yes_or_no:
        return sample.likelihood.informative.astype(float) if kind.has_time else y
    if y.mean() != 0.5:
        return 1 - y if y.mean() > 0.5 else y
    lean = _echo(sample, y - 0.5)
    return 1 - y if sample.likelihood.shares @ (lean**3 + (y - 0.5) * (1 + lean**2)) < 0 else y


def _order(sample: Observations, stratifier: Floats, units: Ints | None) -> Ints:
    """The rows by their contents, whatever the order, the units and the signs of the columns."""
    likelihood = sample.likelihood
    labellings = [labels for labels in (likelihood.strata, units) if labels is not None]
    keys: list[Floats | Ints] = [
        stratifier,
        likelihood.weights,
        *np.sort(np.atleast_2d(sample.offset.T), axis=0),
    ]
    if likelihood.y.ndim == 2:
        keys += list(likelihood.y.T)
    rank = rank_rows(keys)
    for _ in range(_REFINEMENTS):
        if rank.max() == len(rank) - 1:
            break
        keys = [rank, _merge_near_ties(_echo(sample, np.sin(rank + 1)))]
        for labels in labellings:
            keys.append(totals(labels, np.floor(1e6 * np.sin(rank + 1)))[labels])
        rank = rank_rows(keys)
    return canonical_order([rank], labellings)


def _echo(sample: Observations, values: Floats) -> Floats:
    """ZZᵀW times the values: a number for each row in which every column has the same say."""
    return sample.design.times(sample.design.transpose_times(sample.likelihood.shares * values))


def _merge_near_ties(values: Floats) -> Floats:
    """Ranks that rounding error does not change."""
    order, rank = np.argsort(values), np.zeros(len(values))
    rank[order[1:]] = np.cumsum(np.diff(values[order]) > 1e-9 * (1e-3 + np.abs(values).max()))
    return rank
