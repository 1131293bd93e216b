"""A family on a set of rows, as the solver sees it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Ties
from bedside.core.compiling import Entry, compiled, entry
from bedside.core.errors import FitError, InputError
from bedside.families.contract import CURVE, Curve, Evaluate, Response


class NothingToFit(InputError, FitError):
    """The outcome does not vary. That is bad input for a whole table, and bad luck for a resample."""


class Evaluation(NamedTuple):
    """Under weights that sum to 1."""

    loss: float
    score: Floats
    own_score: Floats


@compiled
def curve_with_intercept(curvature: Floats, step: Floats, intercept_step: float, out: Floats) -> float:
    total = 0.0
    for i in range(len(out)):
        out[i] = product = curvature[i] * (step[i] + intercept_step)
        total += product
    return total


@entry(CURVE)
def _curve(response: Response, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
    own_out[0] = curve_with_intercept(response.memory[0], step, own_step[0], out)


@dataclass(frozen=True)
class Likelihood(ABC):
    """A family on a set of rows, which have positive weights and come in the family's `order`.

    The defaults suit a family whose one parameter of its own is an intercept, and whose `evaluate` leaves
    each row's curvature in the first row of its memory.
    """

    y: Floats
    weights: Floats
    strata: Ints | None = None
    ties: Ties = "efron"
    levels: Floats | None = None  # the ordinal levels, where they are not simply those in y

    evaluate: ClassVar[Entry[Evaluate]]
    curve: ClassVar[Entry[Curve]] = _curve
    nuisance: ClassVar[int] = 0  # parameters that are estimated outside the solver

    @staticmethod
    def invalid(y: Floats) -> tuple[Bools, str]:
        """Which rows lie outside the family's range, and what the range is."""
        return np.zeros(len(y), bool), ""

    @staticmethod
    def order(y: Floats, strata: Ints | None) -> Ints:
        return np.arange(len(y))

    @abstractmethod
    def start(self, offset: Floats) -> Floats:
        """The own parameters of the null model, or a guess at them. Raises NothingToFit."""

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.total

    @cached_property
    def counts(self) -> Floats:
        """How many patients each row stands for. Fractional weights are sampling weights, not counts."""
        return self.weights if (self.weights == np.rint(self.weights)).all() else np.ones_like(self.weights)

    @cached_property
    def response(self) -> Response:
        return Response(self.y, self.shares, NO_ROWS, NO_TABLE, np.empty((1, len(self.y))))

    @property
    def floor(self) -> Floats | float:
        """The least value of each own parameter: 0 or −∞."""
        return -np.inf

    @property
    def saturated_loss(self) -> float:
        """The loss of a perfect fit."""
        return 0.0

    @property
    def stratifier(self) -> Floats:
        """What folds are balanced on."""
        return self.y

    @property
    def informative(self) -> Bools:
        """The rows that BIC counts."""
        return np.ones(len(self.y), bool)

    def take(self, rows: Ints) -> Self:
        strata = None if self.strata is None else self.strata[rows]
        return replace(self, y=self.y[rows], weights=self.weights[rows], strata=strata)

    def at(self, eta: Floats, own: Floats) -> Evaluation:
        score, own_score = np.empty_like(eta), np.empty_like(own)
        return Evaluation(self.evaluate.run(self.response, eta, own, score, own_score), score, own_score)

    def curvature(self) -> Floats:
        """The loss's second derivative in each row's η, at the point last evaluated."""
        return np.array(self.response.memory[0])

    # These take and give a value, or a row, for each of several fits.

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        """The intercept, or thresholds, for a linear predictor that is larger by `shift`."""
        return own[:, 0] - shift

    def dispersion(self, own: Floats, loss: Floats) -> Floats:
        """θ or σ², in a family that has one."""
        return np.full(len(own), np.nan)

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        """The reverse of `intercept` and `dispersion`."""
        return (intercept + shift)[:, None]

    def deviance(self, loss: Floats, own: Floats) -> Floats:
        return 2 * self.total * (loss - self.saturated_loss)

    def loglik(self, loss: Floats, dispersion: Floats) -> Floats:
        """The full log-likelihood."""
        return -self.total * loss


NO_ROWS = np.empty((0, 0), np.uint32)
NO_TABLE = np.empty((0, 0))
