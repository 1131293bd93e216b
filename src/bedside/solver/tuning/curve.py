"""One α and γ on trial: its path on all rows, and its held-out scores."""

from dataclasses import dataclass, field

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.errors import FitError
from bedside.solver.path.problem import Problem
from bedside.solver.path.result import PenaltyPath
from bedside.solver.path.solutions import Point, Solutions
from bedside.solver.penalties import Shape
from bedside.solver.tuning.holdout import Holdout
from bedside.solver.tuning.result import Adaptation, Curve


@dataclass
class TuningCurve:
    """It grows a stretch of λ at a time."""

    shape: Shape
    path: PenaltyPath = field(init=False)
    curve: Curve = field(init=False)
    lambdas: list[Floats] = field(default_factory=list)
    solutions: list[Solutions] = field(default_factory=list)
    scores: list[Floats] = field(default_factory=list)  # by held-out part, measure and λ
    ends: dict[int, Point] = field(default_factory=dict)  # where each round's path has got to


@dataclass(frozen=True)
class Trial:
    problem: Problem  # all the rows, with their adaptive factors if there are any
    holdout: Holdout
    adaptation: Adaptation | None = None

    def advance(self, stretches: list[tuple[TuningCurve, Floats]]) -> None:
        """Take each candidate further, along these values of λ."""
        weights: list[float] = []
        scores: list[list[Floats]] = [[] for _ in stretches]
        for number, round_ in enumerate(self.holdout.rounds()):
            problem, ratio = self.adaptation.apply(round_.problem) if self.adaptation else (round_.problem, 1)
            weights += [part.weight for part in round_.parts]
            for (candidate, lambdas), found in zip(stretches, scores, strict=True):
                solutions = problem.follow(candidate.shape, ratio * lambdas, candidate.ends.get(number))
                candidate.ends[number] = solutions.point(-1)
                found.append(round_.scores(problem.path(candidate.shape, lambdas, solutions)))
        if not weights:
            raise FitError("There are too few rows to cross-validate: no fold leaves anything to fit.")

        for (candidate, lambdas), found in zip(stretches, scores, strict=True):
            start = candidate.solutions[-1].point(-1) if candidate.solutions else None
            candidate.solutions.append(self.problem.follow(candidate.shape, lambdas, start))
            candidate.lambdas.append(lambdas)
            candidate.scores.append(np.concatenate(found))
            solutions = Solutions.joined(candidate.solutions)
            candidate.path = self.problem.path(candidate.shape, np.concatenate(candidate.lambdas), solutions)
            candidate.curve = self._curve(candidate, np.array(weights))

    def _curve(self, candidate: TuningCurve, weights: Floats) -> Curve:
        """Rows that could not be scored count as average ones, so that sums compare across models."""
        path, scores = candidate.path, np.concatenate(candidate.scores, 2)
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            per_row = np.where(path.converged, scores.sum(axis=0) / weights.sum(), np.nan)
            spread = weights @ (scores[:, 0] / weights[:, None] - per_row[0]) ** 2 / weights.sum()
            se = np.sqrt(spread / (len(weights) - 1))
        loglik, deviance, wrong = per_row
        return Curve(
            path.shape.alpha,
            path.shape.gamma,
            path.lambdas,
            loglik * self.holdout.weight,
            se * self.holdout.weight,
            deviance,
            wrong if "misclassification" in self.problem.sample.family.tuning_measures else None,
        )
