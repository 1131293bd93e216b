"""Search the grid of λ, α and γ."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from bedside import families
from bedside.core.arrays import Floats
from bedside.core.choices import DEFAULT_SEED, FamilyName, Penalty, Rule, Ties
from bedside.core.errors import FitError, InputError, require_choice
from bedside.families import Family
from bedside.solver import penalties
from bedside.solver.path.fitting import Span, pose
from bedside.solver.path.observations import Data, Observations
from bedside.solver.path.problem import Problem
from bedside.solver.path.result import PenaltyPath
from bedside.solver.penalties import RIDGE, Shape, Values
from bedside.solver.tuning.curve import Trial, TuningCurve
from bedside.solver.tuning.holdout import cross_validation, validation_set
from bedside.solver.tuning.result import Adaptation, Curve, Method, Tuned, adapt

_FOLDS = 10
_EXTENSIONS = 3  # each makes a path longer by a third of its first length
_TIE = 1e-8  # of log-likelihood a row; among ties the larger λ wins


def cv_path(
    X: Any,
    y: Any,
    family: FamilyName | str | Family,
    penalty: Penalty = "lasso",
    *,
    alpha: Values = None,
    gamma: Values = None,
    lambdas: Any = None,
    n_lambdas: int = 100,
    min_ratio: float | None = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    penalty_factor: Any = None,
    ties: Ties = "efron",
    tol: float = 1e-5,
    folds: Any = _FOLDS,
    groups: Any = None,
    validation: Any = None,
    rule: Rule = "loglik",
    seed: int = DEFAULT_SEED,
) -> Tuned:
    """Choose λ, α and γ by held-out log-likelihood or another `rule`. Other options are as in `fit_path`.

    `alpha` and `gamma` are a number, a list, or None for the default grid. `folds` is a number of stratified
    folds, in which each of the `groups` stays whole, or each row's own fold. `validation` replaces the folds
    with other rows: (X, y), or `Data(X, y, weights, offset, strata)`. A best λ at the end of a path extends
    that path, unless `lambdas` were given. Whole weights count patients, so a number of folds without
    `groups` splits each row's count over the folds.
    """
    kind, shapes = penalties.kind_of(penalty), penalties.grid(penalty, alpha, gamma)
    span = Span.of(kind, lambdas, n_lambdas, min_ratio)
    require_choice("rule", rule, get_args(Rule))
    if rule == "misclassification" and rule not in families.family(family).tuning_measures:
        raise InputError("The rule 'misclassification' needs the family 'binomial'. Use the rule 'loglik'.")
    if validation is not None and (groups is not None or np.ndim(folds) > 0 or folds != _FOLDS):
        raise InputError("A validation set replaces the folds. Leave out folds and groups.")
    data = Data(X, y, weights, offset, strata)
    problem = pose(data, family, ties, penalty_factor, tol)
    sample = problem.sample
    levels = np.unique(sample.likelihood.y) if sample.family.kind.has_levels else None
    method = Method(problem.given_factor, tol, levels)
    unit = problem.null.score_size if sample.family.kind.is_measured else 1.0
    shapes = [shape.scaled(problem.null.curvature, unit) for shape in shapes]

    if not kind.shrinks:
        path = problem.path(shapes[0], np.zeros(1), problem.follow(shapes[0], np.zeros(1)))
        if not path.converged[0]:
            raise FitError("The fit did not converge. Try a penalty, or fewer predictors.")
        return Tuned(path, 0, (), np.nan, *_criteria(sample, path, 0), method)

    if validation is None:
        trial = Trial(problem, cross_validation(problem, folds, groups, seed))
    else:
        trial = Trial(problem, validation_set(problem, validation, data, seed))
    if not problem.penalized.any():
        shapes, span = shapes[:1], Span(np.zeros(1))
    elif kind.is_adaptive:
        trial = _adapted(trial)
        method = method._replace(adaptation=trial.adaptation)
    curves, best, at = _search(trial, shapes, span, rule)
    cv_loglik = float(best.curve.loglik[at])
    return Tuned(best.path, at, tuple(curves), cv_loglik, *_criteria(sample, best.path, at), method)


def _adapted(trial: Trial) -> Trial:
    _, ridge, at = _search(trial, [RIDGE], Span(), "loglik")
    ridge_lambda = float(ridge.path.lambdas[at])
    problem = adapt(trial.problem, ridge_lambda)
    return replace(trial, problem=problem, adaptation=Adaptation(ridge_lambda, problem.largest_lasso))


def _search(
    trial: Trial, shapes: list[Shape], span: Span, rule: Rule
) -> tuple[list[Curve], TuningCurve, int]:
    """Every candidate's curve, the best candidate, and the index of its chosen λ."""
    candidates = [TuningCurve(shape) for shape in shapes]
    trial.advance(
        [(each, np.sort(span.lambdas(trial.problem, each.shape))[::-1].copy()) for each in candidates]
    )
    best, at = _best(trial.problem, candidates, rule)
    for _ in range(_EXTENSIONS if span.given is None and span.count > 1 else 0):
        lambdas = best.path.lambdas
        if at < len(lambdas) - 1:
            break
        further = np.arange(1, span.count // 3 + 2)
        trial.advance([(best, lambdas[-1] * (lambdas[1] / lambdas[0]) ** further)])
        best, at = _best(trial.problem, candidates, rule)
    if rule == "1se":
        curve = best.curve
        at = int(np.argmax(curve.loglik >= curve.loglik[at] - np.nan_to_num(curve.se[at])))
    return [each.curve for each in candidates], best, at


def _best(problem: Problem, candidates: list[TuningCurve], rule: Rule) -> tuple[TuningCurve, int]:
    merits = [_merit(problem.sample, candidate, rule) for candidate in candidates]
    if rule == "misclassification":  # the log-likelihood settles its many ties
        errors = [np.nan_to_num(np.asarray(each.curve.misclassification), nan=np.inf) for each in candidates]
        fewest = min(error.min() for error in errors)
        merits = [
            np.where(e <= fewest + 1e-12, merit, -np.inf) for e, merit in zip(errors, merits, strict=True)
        ]
    highest = max(merit.max() for merit in merits)
    if highest == -np.inf:
        raise FitError("No λ converged on all the rows and in every fold. Try larger values of λ.")
    near = [merit >= highest - _TIE for merit in merits]
    return next(
        (each, int(np.argmax(tied))) for each, tied in zip(candidates, near, strict=True) if tied.any()
    )


def _merit(sample: Observations, candidate: TuningCurve, rule: Rule) -> Floats:
    """For each λ, on the scale of one row's log-likelihood; −∞ for one that must not be chosen."""
    path = candidate.path
    merit = candidate.curve.loglik / sample.likelihood.total
    if rule in ("aic", "bic"):
        criteria = np.array([_criteria(sample, path, at) for at in range(len(merit))])
        merit = -criteria[:, 1 if rule == "aic" else 2] / (2 * sample.likelihood.counts.sum())
    return np.where(path.converged & ~np.isnan(merit), merit, -np.inf)


def _criteria(sample: Observations, path: PenaltyPath, at: int) -> tuple[float, float, float]:
    """The degrees of freedom, AIC and BIC."""
    likelihood, df = sample.likelihood, path.degrees_of_freedom(sample, at)
    misfit = float(-2 * path.loglik[at])
    return df, misfit + 2 * df, misfit + df * float(np.log(likelihood.counts[likelihood.informative].sum()))
