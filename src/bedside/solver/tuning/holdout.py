"""Rows to train on, and the score of the resulting path on other rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from bedside.core.arrays import Floats
from bedside.core.errors import FitError, InputError
from bedside.solver.path.observations import Data, Observations
from bedside.solver.path.problem import Problem
from bedside.solver.path.result import Path
from bedside.solver.tuning.folds import fold_ids

_PARTS = 10  # into which a validation set is cut, to give its score a standard error


class Holdout(Protocol):
    @property
    def weight(self) -> float:
        """Of all the rows that there are to hold out."""

    def __iter__(self) -> Iterator["Round"]: ...


class Round(NamedTuple):
    """A problem to fit, and the parts on which to score it."""

    problem: Problem
    parts: list["Part"]
    whole: Observations | None = None  # the parts together, where their scores do not add up to its score

    def scores(self, path: Path) -> Floats:
        """By part, measure and λ. The measures are those of `Observations.scores`."""
        scores = np.array([part.scores(path) for part in self.parts])
        if self.whole is not None:
            share = np.array([part.weight for part in self.parts]) / self.whole.likelihood.total
            scores += share[:, None, None] * (_scores(self.whole, path) - scores.sum(axis=0))
        scores[:, :, ~path.converged] = np.nan
        return scores


class Part(NamedTuple):
    """Held-out rows. Under a partial likelihood they score what they add to the other rows' score."""

    rows: Observations
    others: Observations | None = None  # if given, `rows` includes these

    @property
    def weight(self) -> float:
        return self.rows.likelihood.total - (0 if self.others is None else self.others.likelihood.total)

    def scores(self, path: Path) -> Floats:
        with np.errstate(invalid="ignore"):
            return _scores(self.rows, path) - (0 if self.others is None else _scores(self.others, path))


@dataclass(frozen=True)
class CrossValidation:
    problem: Problem
    held: sparse.csr_array  # for each fold, the weight of each row that it holds out

    @property
    def weight(self) -> float:
        return self.problem.sample.likelihood.total

    def __iter__(self) -> Iterator[Round]:
        """Each fold that leaves something to fit. They come one at a time, since each holds a copy of X."""
        sample, labels = self.problem.sample, np.flatnonzero(self.held.sum(axis=1))
        if len(labels) < 2:
            raise FitError("Cross-validation needs at least two folds, and so at least two clusters.")
        for label in labels:
            held = self.held[[label]].toarray()[0]
            train = sample.reweighted(sample.likelihood.weights - held)
            try:
                problem = Problem.of(train, self.problem.factor, self.problem.tol)
            except FitError:
                continue
            if sample.family.kind.has_time:
                yield Round(problem, [Part(sample, train)])
            elif (test := _scorable(sample.reweighted(held), train)) is not None:
                yield Round(problem, [Part(test)])


@dataclass(frozen=True)
class ValidationSet:
    round: Round
    weight: float

    def __iter__(self) -> Iterator[Round]:
        yield self.round


def validation_set(problem: Problem, given: Any, training: Data, seed: int) -> ValidationSet:
    if not isinstance(given, tuple | list) or not 2 <= len(given) <= len(Data._fields):
        raise InputError("validation must be (X, y), or (X, y, weights, offset, strata).")
    data, train = Data(*given), problem.sample
    for name in ("offset", "strata"):
        if (getattr(data, name) is None) != (getattr(training, name) is None):
            raise InputError(f"Give {name} for both the training and the validation rows, or for neither.")
    try:
        everyone = Observations.of(data, train.family.name, train.likelihood.ties)
    except InputError as error:
        raise InputError(f"In the validation set: {error}") from error
    if everyone.width != train.width:
        raise InputError(f"The validation set has {everyone.width} columns, but X has {train.width}.")
    sample = _scorable(everyone, train)
    if sample is None or not sample.likelihood.informative.any():
        raise InputError("The validation set has no events, or none of the training rows' levels.")

    fold, weight = fold_ids(sample, _PARTS, None, seed), everyone.likelihood.total
    if not sample.family.kind.has_time or len(sample) == 1:
        parts = [Part(sample.take(np.flatnonzero(fold == k))) for k in np.unique(fold)]
        return ValidationSet(Round(problem, parts), weight)
    parts = [Part(sample, sample.take(np.flatnonzero(fold != k))) for k in np.unique(fold)]
    return ValidationSet(Round(problem, parts, sample), weight)


def _scorable(sample: Observations, train: Observations) -> Observations | None:
    """These rows, without any at an ordinal level that training never saw: every λ gives that no chance."""
    if not sample.family.kind.has_levels:
        return sample
    levels = np.unique(train.likelihood.y)
    rows = np.flatnonzero(np.isin(sample.likelihood.y, levels))
    return (
        replace(sample, likelihood=replace(sample.likelihood, levels=levels)).take(rows)
        if len(rows)
        else None
    )


def _scores(sample: Observations, path: Path) -> Floats:
    return sample.scores(path.coef, path.intercept, path.dispersion)
