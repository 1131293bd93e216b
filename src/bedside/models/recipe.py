"""From rows to a fitted regression: every step that learns from data, so that validation can repeat it."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Fitting, Penalty, Rule, Ties
from bedside.core.resampling import assign_folds
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.compact import encode_compactly
from bedside.design.design import Design, Encoded
from bedside.design.draft import draft_design, finished, selected_drafts
from bedside.design.learn_design import learn_design
from bedside.design.lone_flags import LoneCounts
from bedside.families.likelihood import Likelihood
from bedside.families.outcomes import Outcome
from bedside.families.partial_odds import PartialOdds
from bedside.families.predictions import Predictions
from bedside.models.inference.firth import firth
from bedside.models.inference.fit import Fit, null_fit, offset_by_part
from bedside.models.inference.redundancy import redundant_columns
from bedside.models.odds.departures import ByCut, Departures, free_terms, present_cuts
from bedside.models.odds.fit import departing_fit
from bedside.models.portable.build_model import build_model
from bedside.models.portable.model import Model
from bedside.solver.path.fitting import fit_path
from bedside.solver.penalties import kind_of
from bedside.solver.tuning.result import Tuned
from bedside.solver.tuning.search import cv_path


class Fitted(Protocol):
    def score(self, cohort: Cohort, horizon: float | None = None, /) -> Predictions:
        """NaN for a row that cannot be scored. Without a horizon, a survival model takes its main one."""


class Recipe(Protocol):
    """Every step that learns from data."""

    @property
    def name(self) -> str: ...

    @property
    def allows_optimism(self) -> bool:
        """Whether the bootstrap can correct it. A learner that memorizes its rows cannot be."""

    def fit(self, cohort: Cohort, seed: int, /) -> Fitted: ...


class Goodness(NamedTuple):
    """How well a regression fits its own rows."""

    loglik: float
    df: float
    aic: float
    bic: float
    cv_loglik: float = np.nan

    @classmethod
    def of(cls, loglik: float, df: float, likelihood: Likelihood) -> Self:
        rows = likelihood.counts[likelihood.informative].sum()
        return cls(loglik, df, 2 * (df - loglik), float(df * np.log(rows) - 2 * loglik))


@dataclass(frozen=True, kw_only=True)
class FittedRegression:
    model: Model
    penalty: Fitting
    goodness: Goodness
    tuned: Tuned | None = None  # if it came from a path, whose columns are in `solver_order`
    redundant: tuple[str, ...] = ()  # columns left out of an unpenalized fit
    stepwise: tuple[str, ...] = ()  # terms that a search chose
    copies: tuple[Columns, ...] = ()  # under multiple imputation, the completed columns
    departures: Departures | None = None  # those from proportional odds that were fitted
    solver_parts: Floats | None = None  # a joint path's: see `as_saved`

    @property
    def penalized(self) -> bool:
        """Whether its estimates are shrunken, and so have no confidence intervals."""
        return kind_of(self.penalty).shrinks

    @property
    def is_smooth(self) -> bool:
        return kind_of(self.penalty).is_smooth

    @property
    def is_score(self) -> bool:
        return kind_of(self.penalty).is_score

    @property
    def is_firth(self) -> bool:
        return self.penalty == "firth"

    def in_design_order(self, coef: Floats) -> Floats:
        """Coefficients from the solver, along the last axis, to match the main part's names."""
        if self.departures:
            coef = coef[..., 0, :]
        elif self.solver_parts is not None:
            coef = self.solver_parts[self.model.position] @ coef
        return coef[..., np.argsort(solver_order(self.model.design))]

    def score(self, cohort: Cohort, horizon: float | None = None) -> Predictions:
        return self.model.score(cohort, horizon)


@dataclass(frozen=True)
class Regression:
    name: str
    family: str
    penalty: Penalty
    alpha: tuple[float, ...] = ()  # empty for the default grid
    gamma: tuple[float, ...] = ()
    rule: Rule = "loglik"
    folds: int = 10
    ties: Ties = "efron"
    horizon: float | None = None
    allows_optimism: bool = True
    by_cut: ByCut = None

    def fit(self, cohort: Cohort, seed: int) -> FittedRegression:
        return self._fit(cohort, seed)

    def _fit(self, cohort: Cohort, seed: int, wanted: tuple[str, ...] = ()) -> FittedRegression:
        """`wanted` are the numbers of a very wide table that a first path selected."""
        cohort = replace(cohort, family=self.family)
        redundant: tuple[str, ...] = ()
        if self.penalty == "none":
            design, encoded, redundant = _full_rank(cohort)
        else:
            design = draft_design(cohort, wanted)
            encoded = encode_compactly(design, cohort)

        order, factor, free = (
            solver_order(design),
            np.where(design.kept, 0.0, 1.0),
            free_terms(cohort, self.by_cut),
        )
        departures = Departures.of(design, encoded.X, cohort, free, shrinks=self.penalty != "none")
        if departures:
            factor = departures.factors(factor)
        elif (held := held_at_zero(cohort, design, self.penalty != "none")) is not None:
            factor = np.where(held, np.inf, factor)
        data = solver_data(cohort, encoded, order)
        data["weights"] = cohort.counted_repeats
        tuned = cv_path(
            **data,
            family=PartialOdds(departures.shapes, self.penalty != "none") if departures else self.family,
            penalty=self.penalty,
            alpha=self.alpha or None,
            gamma=self.gamma or None,
            penalty_factor=factor[..., order],
            ties=self.ties,
            rule=self.rule,
            folds=assign_folds(
                cohort.outcome.stratifier, cohort.units, self.folds, np.random.default_rng(seed)
            ),
        )
        coef, intercept = as_saved(cohort, tuned.coef[..., np.argsort(order)], tuned.intercept)
        drafts = selected_drafts(design, coef)
        if not wanted and any(number.fills for number in drafts.values()):  # a mean weakens its coefficient
            return self._fit(cohort, seed, tuple(drafts))
        design = finished(design, cohort, coef)
        if departures:
            thresholds = departures.thresholds(np.asarray(intercept), coef, present_cuts(cohort.outcome))
            model = departures.model(cohort, design, encoded, coef, thresholds)
            if self.penalty == "none":
                departing_fit(model, departures, encoded, cohort.outcome).require_finite(design, departures)
        else:
            spreads = {"theta": tuned.theta, "variance": tuned.variance}
            model = build_model(
                cohort, design, encoded, coef, intercept, **spreads, ties=self.ties, horizon=self.horizon
            )
        goodness = Goodness(tuned.loglik, tuned.df, tuned.aic, tuned.bic, tuned.cv_loglik)
        return FittedRegression(
            model=model,
            penalty=self.penalty,
            goodness=goodness,
            tuned=tuned,
            redundant=redundant,
            departures=departures,
            solver_parts=_solver_parts(cohort),
        )


@dataclass(frozen=True)
class Firth:
    name: str
    family: str
    ties: Ties = "efron"
    horizon: float | None = None
    allows_optimism: bool = True

    def fit(self, cohort: Cohort, seed: int) -> FittedRegression:
        cohort = replace(cohort, family=self.family)
        design, encoded, redundant = _full_rank(cohort)
        fit = firth(
            null_fit(self.family, encoded.X, cohort.outcome, encoded.offset, encoded.strata, self.ties)
        )
        model = build_model(
            cohort, design, encoded, fit.coef, fit.intercepts, ties=self.ties, horizon=self.horizon
        )
        goodness = Goodness.of(fit.derivatives().loglik, len(fit.parameters), fit.likelihood)
        return FittedRegression(model=model, penalty="firth", goodness=goodness, redundant=redundant)


def _full_rank(cohort: Cohort) -> tuple[Design, Encoded, tuple[str, ...]]:
    """The design for a fit that shrinks nothing, and the names of the columns that had to be left out."""
    design = learn_design(cohort, penalized=False)
    encoded = design.encode(cohort)
    surplus = redundant_columns(encoded.X, cohort.outcome, encoded.strata)
    redundant = tuple(compress(design.names, surplus))
    return design.without(redundant), encoded._replace(X=encoded.X[:, ~surplus]), redundant


def held_at_zero(cohort: Cohort, design: Design, penalized: bool = False) -> Bools | None:
    """The coefficients of a count part that would rest on too few patients."""
    return LoneCounts.of(cohort, design.categories, penalized).held(design.columns)


def unpenalized_fit(
    cohort: Cohort, encoded: Encoded, ties: Ties, held: Bools | None = None, **options: Any
) -> tuple[Fit, float]:
    """Of exactly these columns, and its log-likelihood. The options are `fit_path`'s."""
    data = solver_data(cohort, encoded, np.arange(encoded.X.shape[1]))
    if held is not None:
        options["penalty_factor"] = np.where(held, np.inf, 1)
    path = fit_path(**data, family=cohort.family, penalty="none", ties=ties, **options)
    fit = null_fit(cohort.family, encoded.X, cohort.outcome, encoded.offset, encoded.strata, ties)
    coef, intercept = as_saved(cohort, path.coef[0], path.intercept[0])
    fit = replace(fit, coef=coef, intercept=intercept, theta=float(path.theta[0]), held=held)
    return fit, float(path.loglik[0])


def solver_order(design: Design) -> Ints:
    """A non-convex solution depends on the order of the columns, so the table's order must not count."""
    return np.argsort(design.names, kind="stable")


def solver_data(cohort: Cohort, encoded: Encoded, order: Ints) -> dict[str, Any]:
    """The arrays that the solver takes, each with a row for each of the cohort's."""
    outcome, offset = cohort.outcome, encoded.offset
    arrays = {
        "X": encoded.X[:, order],
        "y": _solver_outcome(cohort.family, outcome),
        "weights": outcome.weights,
        "offset": None if offset is None else offset_by_part(offset, cohort.family, outcome).T,
        "strata": encoded.strata,
    }
    return {name: array for name, array in arrays.items() if array is not None}


def as_saved(cohort: Cohort, coef: Floats, intercept: float | Floats) -> tuple[Floats, float | Floats]:
    """From the solver's parts to the model's. The solver has one for every class, in an order of its own, and
    the model sets each against the first."""
    parts = _solver_parts(cohort)
    return (coef, intercept) if parts is None else (parts @ coef, parts @ np.asarray(intercept))


def _solver_outcome(family: str, outcome: Outcome) -> Floats:
    """Classes go by their size, since a non-convex solution depends on their order too."""
    return outcome.stratifier if outcome.kind.has_classes else families.family(family).y(outcome)


def _solver_parts(cohort: Cohort) -> Floats | None:
    outcome = cohort.outcome
    if not outcome.kind.has_classes:
        parts = families.family(cohort.family).parts(outcome.levels)
        return np.eye(len(parts)) if parts else None
    present = np.flatnonzero(outcome.weights > 0)
    ranks = outcome.stratifier[present[np.unique(outcome.values[present], return_index=True)[1]]]
    own = np.equal.outer(ranks, np.sort(ranks)).astype(float)
    return np.asarray(own[1:] - own[0])
