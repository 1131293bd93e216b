"""What a family is: all that the solver, inference, prediction and the report need to know of one."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.families.kinds import Kind
from bedside.families.likelihood import Likelihood
from bedside.families.links import Link
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Eta, Predictions


class Predictor(NamedTuple):
    """One of a family's several linear predictors, as a model saves it."""

    name: str
    link: Link
    measure: str
    reading: str
    has_offset: bool
    title: str = ""  # what its ratios are for, as in "the odds ratio for an excess zero"


class Family:
    """It holds no data. The defaults suit a model with one intercept and no other parameter of its own."""

    name: str
    kind: Kind
    link: Link
    likelihood: type[Likelihood]

    title: str  # such as "logistic regression"
    measure: str  # what an effect is called
    exponentiated: bool = True  # an effect is exp(coefficient), and so a ratio
    reading: str  # a sentence on how to read one

    dispersion: Literal["theta", "variance"] | None = None  # the parameter that it estimates for the spread
    may_overdisperse: bool = False  # its mean fixes its variance, which the data can exceed
    needs_sandwich: bool = False  # its likelihood is no true one, so the information is not the variance
    allows_for_competing: bool = False  # its one linear predictor gives the risk where other events compete
    is_joint: bool = False  # it has several parts, which only together give a prediction
    part_above_zero: int | None = None  # the part that learns from the size of the counts above 0
    fewest_above_zero = 0  # with fewer of them, a penalized model gives that part no predictors
    assumption: str | None = None  # the one that is tested
    tuning_measures: tuple[str, ...] = ("deviance",)  # the held-out scores worth drawing, the usual one first

    @property
    def has_intercept(self) -> bool:
        """Otherwise it has thresholds, or a baseline hazard."""
        return not (self.kind.is_ordered or self.kind.has_time)

    @property
    def marginal_measure(self) -> str:
        """A marginal hazard ratio changes with time, and an ordinal odds ratio with the cut. For one number,
        those families average each patient's own log ratio."""
        return f"{'marginal' if self.has_intercept else 'average'} {self.measure}"

    def parts(self, levels: Sequence[str]) -> tuple[Predictor, ...]:
        """Empty for a family with one linear predictor."""
        return ()

    def likelihood_of(self, y: Floats, weights: Floats, strata: Ints | None, ties: Ties) -> Likelihood:
        return self.likelihood(y, weights, strata, ties)

    def y(self, outcome: Outcome) -> Floats:
        """The outcome as this family's likelihood takes it."""
        return outcome.y

    def effect(self, difference: Floats) -> Floats:
        """A difference in η, as the `measure`."""
        with np.errstate(over="ignore"):
            return np.exp(difference) if self.exponentiated else difference

    def predict(
        self, eta: Floats, dispersion: float = np.nan, thresholds: tuple[float, ...] = ()
    ) -> Predictions:
        """η includes the intercept. For survival it is the log cumulative hazard at the horizon.

        In a family with several parts it has a row for each.
        """
        if self.dispersion is None:
            dispersion = np.inf if self.kind.is_whole else np.nan
        return Predictions.of(self.link.inverse(eta), eta, dispersion)

    def combine(self, parts: Sequence[Eta], dispersion: float) -> Predictions:
        """From each of several parts."""
        return self.predict(np.array([each.fitted + each.offset for each in parts]), dispersion)

    def log_density(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        """Each row's full log-likelihood, given its prediction."""
        if self.kind.has_levels:
            return np.asarray(np.log(predicted[np.arange(len(y)), y.astype(int)]))
        raise NotImplementedError(f"A row has no likelihood of its own in {self.title}.")

    def deviance(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        """Each row's, for an outcome that is one number."""
        return 2 * (self.log_density(y, y, dispersion) - self.log_density(y, predicted, dispersion))
