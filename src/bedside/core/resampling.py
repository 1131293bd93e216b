"""Folds, splits and bootstrap samples, as row indices.

All of them draw whole *units*. A unit is a patient, or a cluster of rows; a bootstrap sample's copies of a
patient share one unit, so they never land on both sides of a split.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints


class Split(NamedTuple):
    train: Ints
    test: Ints


def canonical_order(numbers: Iterable[Floats | Ints], categories: Iterable[Ints] = ()) -> Ints:
    """An order of the rows that follows from their contents alone, so that a seed fixes the folds.

    Earlier columns lead and later ones break ties. Units and the levels' names make no difference.
    Category codes start at −1, for missing.
    """
    rank = rank_rows(numbers)
    for codes in categories:
        if rank.max() == len(rank) - 1:
            break
        # A level is known by the rows that hold it; its code only settles a perfect draw.
        standing = np.bincount(codes + 1, np.floor(1e7 * np.log(rank + 2)))
        place = np.argsort(np.argsort(standing, kind="stable"))
        rank = _dense_rank(rank * len(place) + place[codes + 1])
    # The row's number settles a draw. One sort of integers is far quicker than a stable argsort.
    return np.sort(rank * len(rank) + np.arange(len(rank))) % len(rank)


def assign_folds(stratifier: Floats, units: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold, from 0, balanced on the stratifier. There are never more folds than units."""
    unit = _dense_rank(units)
    ranked = _rank_units(stratifier, unit, rng)
    folds = min(folds, len(ranked))
    rounds = np.tile(rng.permutation(folds), (len(ranked) // folds + 1, 1))
    if _seldom_tied(stratifier, ranked):
        rounds = rng.permuted(rounds, axis=1)
    fold_of = np.empty_like(ranked)
    fold_of[ranked] = rounds.ravel()[: len(ranked)]
    return fold_of[unit]


def round_robin(units: Ints, repeat: int, seed: int) -> Ints:
    """Folds of two units, which meet as in a tournament: each pair once, and then afresh.

    Of an odd number, one fold has three.
    """
    unit = _dense_rank(units)
    count = int(unit.max()) + 1
    rounds = rounds_for(count)
    seat = np.random.default_rng([seed, repeat // rounds]).permutation(count)
    # Seats on a circle face each other across the line through this round's seat, which meets the centre.
    turn = (seat - repeat) % rounds
    fold = np.where(seat == rounds, 0, np.minimum(turn, rounds - turn))
    return _dense_rank(np.maximum(fold, count % 2))[unit]


def rounds_for(units: int) -> int:
    """How many rounds it takes for every two units to meet."""
    return units - 1 + units % 2


def leave_out(fold: Ints) -> list[Split]:
    """A split for each distinct fold or site, which is its test set."""
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def random_split(stratifier: Floats, units: Ints, test_share: float, rng: np.random.Generator) -> Split:
    """One stratified split: units are ranked, and each run of ten gives its share at random."""
    unit = _dense_rank(units)
    ranked = _rank_units(stratifier, unit, rng)
    if _seldom_tied(stratifier, ranked):
        ranked = ranked[np.lexsort((rng.random(len(ranked)), np.arange(len(ranked)) // 10))]
    taken = np.diff(np.floor(rng.random() + test_share * np.arange(len(ranked) + 1))) > 0
    test = np.isin(unit, ranked[taken])
    return Split(np.flatnonzero(~test), np.flatnonzero(test))


def bootstrap_counts(units: Ints, rng: np.random.Generator) -> Ints:
    """How often each row is drawn when units are sampled with replacement."""
    unit = _dense_rank(units)
    size = unit.max() + 1
    return np.bincount(rng.integers(size, size=size), minlength=size)[unit]


def bootstrap_rows(units: Ints, rng: np.random.Generator) -> Ints:
    return np.repeat(np.arange(len(units)), bootstrap_counts(units, rng))


def _rank_units(stratifier: Floats, unit: Ints, rng: np.random.Generator) -> Ints:
    """The units by their mean stratifier, with ties in random order."""
    mean = np.bincount(unit, _dense_rank(stratifier)) / np.bincount(unit)
    return np.lexsort((rng.random(len(mean)), mean))


def _seldom_tied(stratifier: Floats, ranked: Ints) -> bool:
    """Ties shuffle the rows of a class. Clusters and measurements need more, or seeds would draw alike."""
    return len(ranked) < len(stratifier) or len(np.unique(stratifier)) > 10


def rank_rows(numbers: Iterable[Floats | Ints]) -> Ints:
    """Dense ranks by the first column, then the next. One integer holds as many columns as fit in it."""
    columns = iter(numbers)
    key = _codes(next(columns))
    size = int(key.max()) + 1
    tied: slice | Ints = slice(None)  # later columns matter only for these rows
    for column in columns:
        codes = _codes(column[tied])
        count = int(codes.max()) + 1
        key *= count
        key[tied] += codes
        size *= count
        if size >= min(len(key) ** 2, 2**62 // len(key)):  # few ties may be left, or little room
            key = _dense_rank(key)
            if (size := int(key.max()) + 1) == len(key):
                return key
            tied = np.flatnonzero(np.bincount(key)[key] > 1)
    return _dense_rank(key)


def _codes(column: Floats | Ints) -> Ints:
    """Whole numbers in the values' order, from 0 and below their count. Flags and scores need no sorting."""
    if column.dtype == np.int64 and int(column.max()) - (least := int(column.min())) < len(column):
        return np.asarray(column - least, dtype=np.int64)
    values = np.unique(column)
    return np.searchsorted(values, column) if len(values) < 1000 else _dense_rank(column)


def _dense_rank(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]
