"""Rows to train on, and the score of the resulting path on other rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.errors import FitError, InputError
from bedside.solver.path.observations import Data, Observations
from bedside.solver.path.problem import Problem
from bedside.solver.path.result import PenaltyPath
from bedside.solver.tuning.folds import fold_ids, fold_weights

_PARTS = 10  # into which a validation set is cut, to give its score a standard error


class Holdout(NamedTuple):
    rounds: Callable[[], Iterable["Round"]]
    weight: float  # of all the rows that there are to hold out


class Round(NamedTuple):
    """A problem to fit, and the parts on which to score it."""

    problem: Problem
    parts: list["HeldOutPart"]
    whole: Observations | None = None  # the parts together, where their scores do not add up to its score

    def scores(self, path: PenaltyPath) -> Floats:
        """By part, measure and λ. The measures are those of `PenaltyPath.scores`."""
        scores = np.array([part.scores(path) for part in self.parts])
        if self.whole is not None:
            share = np.array([part.weight for part in self.parts]) / self.whole.likelihood.total
            scores += share[:, None, None] * (path.scores(self.whole) - scores.sum(axis=0))
        scores[:, :, ~path.converged] = np.nan
        return scores


class HeldOutPart(NamedTuple):
    """Held-out rows. Under a partial likelihood they score what they add to the other rows' score."""

    rows: Observations
    others: Observations | None = None  # if given, `rows` includes these

    @property
    def weight(self) -> float:
        return self.rows.likelihood.total - (0 if self.others is None else self.others.likelihood.total)

    def scores(self, path: PenaltyPath) -> Floats:
        with np.errstate(invalid="ignore"):
            return path.scores(self.rows) - (0 if self.others is None else path.scores(self.others))


def cross_validation(problem: Problem, folds: Any, groups: Any, seed: int) -> Holdout:
    sample = problem.sample
    held_by_fold = fold_weights(sample, folds, groups, seed)
    labels = np.flatnonzero(held_by_fold.sum(axis=1))
    if len(labels) < 2:
        raise FitError("Cross-validation needs at least two folds, and so at least two clusters.")

    def rounds() -> Iterator[Round]:
        """Each fold that leaves something to fit. They come one at a time, since each holds a copy of X."""
        for label in labels:
            held = held_by_fold[[label]].toarray()[0]
            train = sample.reweighted(sample.likelihood.weights - held)
            try:
                training = Problem.of(train, problem.given_factor, problem.tol)
            except FitError:
                continue
            if sample.family.kind.has_time:
                yield Round(training, [HeldOutPart(sample, train)])
            elif (test := _scorable(sample.reweighted(held), train)) is not None:
                yield Round(training, [HeldOutPart(test)])

    return Holdout(rounds, sample.likelihood.total)


def validation_set(problem: Problem, given: Any, training: Data, seed: int) -> Holdout:
    if not isinstance(given, tuple | list) or not 2 <= len(given) <= len(Data._fields):
        raise InputError("validation must be (X, y), or (X, y, weights, offset, strata).")
    data, train = Data(*given), problem.sample
    for name in ("offset", "strata"):
        if (getattr(data, name) is None) != (getattr(training, name) is None):
            raise InputError(f"Give {name} for both the training and the validation rows, or for neither.")
    try:
        everyone = Observations.of(data, train.family, train.likelihood.ties)
    except InputError as error:
        raise InputError(f"In the validation set: {error}") from error
    if everyone.width != train.width:
        raise InputError(f"The validation set has {everyone.width} columns, but X has {train.width}.")
    sample = _scorable(everyone, train)
    if sample is None or not sample.likelihood.informative.any():
        raise InputError("The validation set has no events, or none of the training rows' levels.")

    fold, weight = fold_ids(sample, _PARTS, None, seed), everyone.likelihood.total
    if not sample.family.kind.has_time or len(sample) == 1:
        parts = [HeldOutPart(sample.take(np.flatnonzero(fold == k))) for k in np.unique(fold)]
        return Holdout(lambda: [Round(problem, parts)], weight)
    parts = [HeldOutPart(sample, sample.take(np.flatnonzero(fold != k))) for k in np.unique(fold)]
    return Holdout(lambda: [Round(problem, parts, sample)], weight)


def _scorable(sample: Observations, train: Observations) -> Observations | None:
    """These rows, without any at a level that training never saw: every λ gives that no chance."""
    if not sample.family.kind.has_levels:
        return sample
    levels = np.unique(train.likelihood.y)
    rows = np.flatnonzero(np.isin(sample.likelihood.y, levels))
    sample = replace(sample, likelihood=replace(sample.likelihood, levels=levels))
    return sample.take(rows) if len(rows) else None
