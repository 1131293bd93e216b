"""A family's likelihood on a set of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Ties
from bedside.core.compiling import Entry, compiled, entry
from bedside.core.errors import FitError, InputError
from bedside.core.sums import Groups, totals
from bedside.families.derivatives import Derivatives, Own
from bedside.families.kernel_contract import CURVE, Curve, Evaluate, PackedOutcome
from bedside.families.weights import row_counts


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
def _curve(response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
    own_out[0] = curve_with_intercept(response.memory[0], step, own_step[0], out)


@dataclass(frozen=True)
class Likelihood(ABC):
    """The solver's side of it is compiled, and needs positive weights and rows in the family's `order`.
    The exact side is NumPy, takes any rows, and gives each stratum its own intercept, thresholds or baseline.

    The defaults suit a family whose one parameter of its own is an intercept, and whose `evaluate` leaves
    each row's curvature in the first row of its memory.
    """

    y: Floats
    weights: Floats
    strata: Ints | None = None  # numbered from 0
    ties: Ties = "efron"
    levels: Floats | None = None  # the outcome's levels, where they are not simply those in y

    evaluate: ClassVar[Entry[Evaluate]]
    curve: ClassVar[Entry[Curve]] = _curve
    steady_curve: ClassVar[Entry[Curve] | None] = None  # a positive stand-in, if `curve` is far from positive
    nuisance: ClassVar[int] = 0  # parameters that are estimated outside the solver
    has_several_maxima: ClassVar[bool] = False  # then it has `other_starts`
    is_symmetric: ClassVar[bool] = False  # to add the same to every part changes nothing

    @property
    def parts(self) -> int:
        """How many linear predictors the solver gives a row."""
        return 1

    @staticmethod
    def invalid(y: Floats) -> tuple[Bools, str]:
        """Which rows lie outside the family's range, and what the range is."""
        return np.zeros(len(y), bool), ""

    @staticmethod
    def order(y: Floats, strata: Ints | None) -> Ints:
        return np.arange(len(y))

    @abstractmethod
    def null_intercepts(self, offset: Floats) -> Floats:
        """The intercepts or thresholds of the null model, or a guess at them. Raises NothingToFit."""

    # The exact side.

    def terms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's log-likelihood, its derivative in η, and minus the second."""
        raise NotImplementedError

    def derivatives(self, eta: Floats, own: Floats) -> Derivatives:
        """η is without the intercept. `own` has log θ, if that is finite, and then the intercepts."""
        group = self.groups
        loglik, score, curvature = (self.weights * term for term in self.terms(eta + own[group]))
        intercept = Own(group, score, curvature)
        return Derivatives(
            loglik.sum(), score, curvature, [intercept], Groups(group, len(own)).sum(curvature)
        )

    def guess_log_theta(self, eta: Floats, intercepts: Floats) -> Floats:
        """From the best fit without it. Empty if the family has no θ, or the rows need none."""
        return np.empty(0)

    def orderings(self) -> tuple[Ints, Ints]:
        """The rule for separation. A change in the parameters makes no row less likely exactly when it raises
        the first of each pair at least as much as the second.

        A number below n is a row's η. The others are cuts: the thresholds, or minus the intercepts.
        """
        return np.empty(0, np.int64), np.empty(0, np.int64)

    def _between(self, below: Ints, above: Ints) -> tuple[Ints, Ints]:
        """The orderings that keep each row above one cut and below another, where −1 is no cut."""
        n, present = len(self.y), self.weights > 0
        rising, falling = np.flatnonzero(present & (below >= 0)), np.flatnonzero(present & (above >= 0))
        return np.r_[rising, n + above[falling]], np.r_[n + below[rising], falling]

    @cached_property
    def groups(self) -> Ints:
        return np.zeros(len(self.y), np.int64) if self.strata is None else self.strata

    def _means(self, values: Floats) -> Floats:
        """Weighted, in each stratum."""
        if self.strata is None:
            return np.array([self.shares @ values])
        return totals(self.strata, self.shares * values) / totals(self.strata, self.shares)

    # The solver's side.

    def stacked(self, eta: Floats) -> Floats:
        """A row for each part, from an offset or an η that may hold only the first."""
        given = np.atleast_2d(eta)
        return np.concatenate([given, np.zeros((self.parts - len(given), given.shape[1]))])

    def factors(self, factor: Floats) -> Floats:
        """Each part's penalty factors, from one for each column."""
        return np.array([factor] * self.parts)

    def start(self, offset: Floats) -> Floats:
        return self.null_intercepts(offset)

    def other_starts(self, own: Floats, coef: Floats, offset: Floats) -> list[tuple[Floats, Floats]]:
        """Own parameters and standardized coefficients that may lead to a better maximum than these."""
        return []

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.total

    @cached_property
    def counts(self) -> Floats:
        return row_counts(self.weights)

    @cached_property
    def response(self) -> PackedOutcome:
        return PackedOutcome(self.y, self.shares, NO_ROWS, NO_TABLE, np.empty((1, len(self.y))))

    @property
    def floor(self) -> Floats | float:
        """The least value of each own parameter: 0 or −∞."""
        return -np.inf

    @property
    def saturated_loss(self) -> float:
        """The loss of a perfect fit."""
        return 0.0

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

    def curved(self, own: Floats) -> Callable[[Floats], Floats]:
        """The same as a product with a step, in which each part of a row also bends the others."""

        def times(step: Floats) -> Floats:
            out = np.empty_like(step)
            self.curve.run(self.response, step, np.zeros_like(own), out, np.empty_like(own))
            return out

        return partial(np.multiply, self.curvature()) if self.parts == 1 else times

    def at_levels(self, levels: Floats, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """A fit to these rows as one for all the `levels`, which gives those that they lack no chance."""
        return coef, intercept

    # These take and give a value, or a row, for each of several fits. A `shift` has a value for each part.

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        """The intercept, or thresholds, for a linear predictor that is larger by `shift`."""
        return own[:, 0] - shift

    def dispersion(self, own: Floats, loss: Floats) -> Floats:
        """θ or σ², in a family that has one."""
        return np.full(len(own), np.nan)

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        """The reverse of `intercept` and `dispersion`."""
        return (intercept + shift)[:, None]

    def perfect_fits(self, own: Floats) -> tuple[Floats, Floats] | None:
        """η and the own parameters to set each fit's deviance against, where `saturated_loss` will not do."""
        return None

    def loglik(self, loss: Floats, dispersion: Floats) -> Floats:
        """The full log-likelihood."""
        return -self.total * loss


NO_ROWS = np.empty((0, 0), np.uint32)
NO_TABLE = np.empty((0, 0))
