"""Keeping patients out of a model's covariance.

The inverse of a covariance is a weighted sum of products of the columns. Its row for a flag that one patient
has is that patient's other values. So an estimate that rests on few patients is given an error of its own,
of the same size. Everybody else's interval stays as it was.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.sums import distinct
from bedside.design.design import Column
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.uncertainty import rounded

ROUNDING = 1e-9  # of a row's length


class Rare(NamedTuple):
    """Columns whose sum has one `usual` value for all but a few patients."""

    members: Ints
    usual: float
    against: int | None  # where every level has a flag, the commonest's


def with_lone_errors(
    predictors: list[LinearPredictor], rare: Sequence[Sequence[Rare]]
) -> list[LinearPredictor]:
    """Predictors whose roots share their columns, and the rare sums of each."""
    errors = [each.uncertainty for each in predictors if each.uncertainty]
    if not (count := sum(map(len, rare))):
        return predictors
    sources, blocks = iter(range(errors[0].rank, errors[0].rank + count)), []
    for predictor, uncertainty, sums in zip(predictors, errors, rare, strict=True):
        rows = np.pad(np.array(uncertainty.rows), [(0, 0), (0, count)])
        first = (predictor.intercept is not None) + len(predictor.thresholds)
        # How the other rows take up an error that all the usual patients share.
        uptake = np.zeros(len(rows))
        hazards = [hazard for each in uncertainty.baselines for hazard in each.hazard]
        uptake[:first], uptake[len(rows) - len(hazards) :] = -1 if predictor.thresholds else 1, hazards
        for members, usual, against in sums:
            change = rows[first + members[0]] - (0 if against is None else rows[first + against])
            change[next(sources)] = -np.linalg.norm(change)
            rows[first + members] -= change
            rows += np.outer(usual * uptake, change)
        blocks.append(rows)
    return with_roots(predictors, blocks)


def with_roots(predictors: list[LinearPredictor], roots: list[Floats]) -> list[LinearPredictor]:
    """A triangular root holds the covariance alone, where these would show what was taken out."""
    errors = [each.uncertainty for each in predictors if each.uncertainty]
    rows = np.linalg.qr(np.vstack(roots).T).R.T
    stored = iter(rounded(rows, ROUNDING * np.linalg.norm(rows, axis=1).clip(1e-12)))
    return [
        each.updated(uncertainty=own.with_rows(stored)) for each, own in zip(predictors, errors, strict=True)
    ]


def rare_sums(columns: Sequence[Column], X: Floats, identity: Ints, least: int) -> Iterator[Rare]:
    """Most are single columns. The flags of one category are such a sum if its reference level is rare.

    `X` has the values of an uncertainty's `columns`, and `identity` each row's patient.
    """
    X, flags = X.copy(), dict[str, list[int]]()
    for j, column in enumerate(columns):
        if all(part.level is not None and not part.centre for part in column.parts):
            X[:, j] = X[:, j].round()  # a gap has a fraction of each flag
            flags.setdefault(column.term, []).append(j)
    sums, against = [], dict[int, int]()
    for own in flags.values():
        own.sort(key=lambda j: -X[:, j].sum())
        if any(columns[j].parts[0].level == columns[j].parts[0].against for j in own):
            against |= dict.fromkeys(own[1:], own[0])
        elif len(own) > 1:
            sums.append(own)
    for members in [*sums, *([j] for j in range(len(columns)))]:
        values = X[:, members].sum(axis=1)
        usual = float(np.median(values))
        if 0 < len(distinct(identity[values != usual])) < least:
            yield Rare(np.array(members), usual, against.get(members[0]))
