"""Penalized regression as scikit-learn estimators, self-tuning or at a fixed λ.

With `penalty="smooth"` the fit is not linear in X, so `model_`, its equation, takes the place of `coef_`.
It holds out no rows, whatever `cv` says.
"""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bedside import families
from bedside.core.arrays import Floats, Ints
from bedside.core.choices import DEFAULT_SEED, Penalty, Rule, Ties
from bedside.core.errors import FitError, InputError, require_choice
from bedside.evaluation import metrics
from bedside.families.kinds import Kind
from bedside.families.links import CLOGLOG, LOGIT
from bedside.families.ordinal import Ordinal
from bedside.families.outcomes import Outcome
from bedside.families.ties import tied
from bedside.models.portable.baseline import estimate_baselines
from bedside.models.smooth.arrays import fit_arrays, linear_predictor
from bedside.solver import penalties
from bedside.solver.path.fitting import fit_path
from bedside.solver.tuning.search import cv_path

__all__ = ["PenalizedClassifier", "PenalizedCox", "PenalizedOrdinal", "PenalizedRegressor"]

_SPARSE = ("csc", "csr")
_APPROACH = 50  # values of λ on the way down to a fixed one


@dataclass(repr=False, eq=False, kw_only=True)
class _Penalized(BaseEstimator):  # type: ignore[misc]
    penalty: Penalty | Literal["smooth"] = "lasso"
    lam: float | None = None  # λ as in `fit_path`; None tunes it, and α and γ, by cross-validation
    l1_ratio: Any = None  # α, under another name: in scikit-learn `alpha` is a penalty's strength
    gamma: Any = None
    penalty_factor: Any = None
    rule: Rule = "loglik"
    cv: Any = 10  # a number of stratified folds, or a splitter whose test sets divide up the rows
    tol: float = 1e-5
    random_state: int | None = DEFAULT_SEED

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _checked(self, X: Any, y: Any, **checks: Any) -> Any:
        return validate_data(self, X, y, accept_sparse=_SPARSE, dtype=float, ensure_min_samples=2, **checks)

    def _solve(self, X: Any, y: Any, family: str, weights: Any, groups: Any, **more: Any) -> Self:
        weights = _weights(weights, len(y))
        if self.penalty == "smooth":
            return self._smooth(X, y, family, weights, groups, **more)
        problem = {"X": X, "y": y, "family": family, "weights": weights, "alpha": self.l1_ratio, **more}
        problem |= {name: getattr(self, name) for name in ("penalty", "gamma", "penalty_factor", "tol")}
        kind = penalties.kind_of(self.penalty)
        if self.lam is None or kind.is_adaptive:
            seed = DEFAULT_SEED if self.random_state is None else self.random_state
            lambdas, folds = None if self.lam is None else [self.lam], self._folds(X, y, groups)
            tuned = cv_path(**problem, lambdas=lambdas, folds=folds, groups=groups, rule=self.rule, seed=seed)
            path, at = tuned.path, tuned.index
        else:
            # A non-convex solution is the one that the path leads to.
            above = fit_path(**problem, n_lambdas=1).lambdas * np.geomspace(1, 1e-3, _APPROACH)
            approach = above[kind.is_concave & (above > self.lam)]
            path, at = fit_path(**problem, lambdas=[*approach, self.lam]), -1
            if not path.converged[at]:
                raise FitError(f"The fit did not converge at lam={self.lam}. Try a larger value.")
        self.__dict__.pop("model_", None)
        self.coef_, self.intercept_, self.theta_ = path.coef[at], path.intercept[at], path.theta[at]
        self.lam_, self.l1_ratio_, self.gamma_ = path.lambdas[at], path.shape.alpha, path.shape.gamma
        return self

    def _smooth(self, X: Any, y: Any, family: str, weights: Floats, groups: Any, **more: Any) -> Self:
        for name in ("lam", "l1_ratio", "gamma", "rule"):
            if np.any(getattr(self, name) != getattr(_Penalized, name)):
                raise InputError(f"The smooth model learns its own shrinkage, and cannot use {name}.")
        factor = np.ones(X.shape[1]) if self.penalty_factor is None else np.asarray(self.penalty_factor)
        if factor.shape != X.shape[1:] or not np.isin(factor, [0, 1]).all():
            raise InputError("For the smooth model, penalty_factor has a 1 for each column, or 0 to keep it.")
        kept = np.flatnonzero(factor == 0).tolist()
        self.model_ = fit_arrays(_dense(X), y, family, weights, groups, kept, **more)
        main = self.model_.main
        self.intercept_ = np.array(main.thresholds) if main.thresholds else main.intercept or 0.0
        if self.model_.is_joint:
            first = [0] * self.model_.response.kind.has_classes
            self.intercept_ = np.array([*first, *(each.intercept for each in self.model_.linear_predictors)])
        self.theta_ = main.theta or np.nan
        self.__dict__.pop("coef_", None)
        return self

    def _folds(self, X: Any, y: Any, groups: Any) -> Any:
        if isinstance(self.cv, int | np.integer):
            return self.cv
        tests = [test for _, test in check_cv(self.cv).split(X, y, groups)]
        rows = np.concatenate(tests)
        if not np.array_equal(np.sort(rows), np.arange(len(y))):
            raise InputError("cv must hold out each row exactly once, as KFold does.")
        return np.repeat(np.arange(len(tests)), [len(test) for test in tests])[np.argsort(rows)]

    def _linear(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._eta(validate_data(self, X, accept_sparse=_SPARSE, reset=False))

    def _eta(self, X: Any) -> Floats:
        if hasattr(self, "model_"):
            return linear_predictor(self.model_, _dense(X))
        return np.asarray(X @ (self.coef_.T if self.coef_.size > X.shape[1] else np.ravel(self.coef_)))


@dataclass(repr=False, eq=False, kw_only=True)
class PenalizedRegressor(RegressorMixin, _Penalized):  # type: ignore[misc]
    """For a measurement or a count. `predict` gives the mean."""

    family: Literal["gaussian", "poisson", "negbin", "hurdle", "zinb"] = "gaussian"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family in _families(Kind.COUNT)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        require_choice("family", self.family, _families(Kind.CONTINUOUS, Kind.COUNT))
        X, y = self._checked(X, y, y_numeric=True)
        return self._solve(X, y, self.family, sample_weight, groups)

    def predict(self, X: Any) -> Floats:
        return families.family(self.family).predict((self._linear(X) + self.intercept_).T, self.theta_).value


class PenalizedClassifier(ClassifierMixin, _Penalized):  # type: ignore[misc]
    """Logistic regression. Of two classes the event is `classes_[1]`; more have a row of `coef_` each."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        X, y = self._checked(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        present = np.unique(codes[_weights(sample_weight, len(y)) > 0])
        if len(present) == 1:
            raise InputError("y has only one class, and at least two are needed.")
        self._solve(X, codes, "binomial" if len(self.classes_) == 2 else "multinomial", sample_weight, groups)
        self.intercept_ = np.ravel(self.intercept_)
        if hasattr(self, "coef_"):
            self.coef_ = np.atleast_2d(self.coef_)
        if len(self.classes_) > 2:
            self._place_classes(present)
        return self

    def _place_classes(self, present: Ints) -> None:
        """A class whose rows all weigh 0 has no chance."""
        self._placing = np.eye(len(self.classes_))[present]
        self.intercept_ = np.where(self._placing.any(axis=0), self.intercept_ @ self._placing, -np.inf)
        if hasattr(self, "coef_"):
            self.coef_ = self._placing.T @ self.coef_

    def decision_function(self, X: Any) -> Floats:
        eta = self._linear(X)
        if eta.ndim == 2 and hasattr(self, "model_"):
            eta = eta @ self._placing
        return np.asarray(eta + self.intercept_)

    def predict_proba(self, X: Any) -> Floats:
        eta = self.decision_function(X)
        return np.asarray(softmax(eta, axis=1)) if eta.ndim == 2 else LOGIT.inverse(np.outer(eta, [-1, 1]))

    def predict(self, X: Any) -> Any:
        eta = self.decision_function(X)
        return self.classes_[eta.argmax(axis=1) if eta.ndim == 2 else (eta >= 0).astype(int)]


class PenalizedOrdinal(ClassifierMixin, _Penalized):  # type: ignore[misc]
    """The cumulative logit model, for numbers or an ordered pandas Categorical.

    `levels_` has the levels lowest first, and `intercept_` the thresholds between them. The columns of
    `predict_proba` follow `classes_`, which is sorted as scikit-learn's scorers expect.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        stored = y.dtype.categories if getattr(getattr(y, "dtype", None), "ordered", False) else None
        X, y = self._checked(X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if stored is None and len(self.classes_) > 2 and isinstance(self.classes_[0], str):
            raise InputError(
                "Text has no order. Give y as numbers, or as pd.Categorical(y, levels, ordered=True)."
            )
        order = pd.Index(self.classes_ if stored is None else stored)
        weighted = y[_weights(sample_weight, len(y)) > 0]
        self.levels_ = order[order.isin(weighted)].to_numpy()
        if len(self.levels_) == 1:
            raise InputError("y has only one class, and at least two are needed.")
        return self._solve(X, order.get_indexer(y), "ordinal", sample_weight, groups)

    def predict_proba(self, X: Any) -> Floats:
        by_level = Ordinal().predict(self._linear(X), thresholds=tuple(self.intercept_)).value
        return np.asarray(by_level @ np.equal.outer(self.levels_, self.classes_))

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


@dataclass(repr=False, eq=False, kw_only=True)
class PenalizedCox(_Penalized):
    """y has the columns time and event, or is scikit-survival's structured array."""

    ties: Ties = "efron"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        X, y = self._checked(X, _time_and_event(y), multi_output=True, y_numeric=True)
        self._solve(X, y, "cox", sample_weight, groups, ties=self.ties)
        weights = _weights(sample_weight, len(y))
        outcome = Outcome(Kind.SURVIVAL, tied(y[:, 0]), weights, y[:, 1].astype(np.int64)).take(weights > 0)
        (self.baseline_,) = estimate_baselines(outcome, self._eta(X)[weights > 0], None, self.ties)
        return self

    def predict(self, X: Any) -> Floats:
        """The linear predictor: higher means a higher hazard."""
        return self._linear(X)

    def predict_risk(self, X: Any, horizon: float) -> Floats:
        """The risk of the event by this time."""
        eta = self._linear(X)
        if not 0 <= horizon <= self.baseline_.follow_up:
            raise InputError(
                f"The horizon must lie within follow-up, from 0 to {self.baseline_.follow_up:g}."
            )
        with np.errstate(divide="ignore"):  # before the first event
            log_hazard = np.log(self.baseline_.at(horizon))
        return CLOGLOG.inverse(eta - self.baseline_.centre + log_hazard)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C-index."""
        time, event = np.asarray(_time_and_event(y), dtype=float).T
        return metrics.c_index(time, event, self.predict(X), weights=sample_weight).estimate


def _families(*kinds: Kind) -> list[str]:
    return [name for name, family in families.FAMILIES.items() if family.kind in kinds]


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def _weights(given: Any, rows: int) -> Floats:
    weights = np.ones(rows) if given is None else np.asarray(given, dtype=float)
    if weights.shape != (rows,) or not weights.any():
        raise InputError(f"Give a weight for each of the {rows} rows, and not all of them zero.")
    return weights


def _time_and_event(y: Any) -> Any:
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields is None:
        return y
    flags = [name for name in fields if y.dtype[name].kind == "b"]
    if len(fields) != 2 or len(flags) != 1:
        raise InputError("A structured y needs two fields: a true or false event, and a time.")
    (time,) = set(fields) - set(flags)
    return np.column_stack([y[time], y[flags[0]]])
