"""Move each of a model's effects toward new patients' own, as far as those patients bear out."""

from collections.abc import Callable, Mapping
from itertools import compress
from typing import Any

import numpy as np

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.resampling import assign_folds
from bedside.design.cohort import Cohort
from bedside.design.design import Column, Design, Encoded
from bedside.design.terms import is_test
from bedside.evaluation.validation.joint_recalibration import as_saved, for_solver
from bedside.families import Family
from bedside.families.outcomes import Outcome
from bedside.families.partial_odds import PartialOdds
from bedside.families.predictions import Eta
from bedside.models.odds.departures import PENALTY_FACTOR, round_centres
from bedside.models.portable.cuts import Held
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.model import Model
from bedside.solver.tuning.search import cv_path

FOLDS = 10


def refitted(
    old: LinearPredictor,
    encode: Callable[[Design], Encoded],
    outcome: Outcome,
    units: Ints,
    patients: Ints,
    least: int,
    seed: int,
) -> LinearPredictor:
    """A ridge regression with the old η as its offset, tuned on held-out units. The level is left to fit.

    A predictor that the old model dropped stays out. A flag that fewer than `least` patients have, or lack,
    keeps its coefficient, which would otherwise tell what became of them.
    """
    design = old.design
    own = _reading(design, set(old.pruned().design.inputs))
    columns = [*own, *(bend for column in own for bend in _bends(column))]
    encoded = encode(design.with_columns(columns))
    free = _are_free(columns, encoded.X, patients, least)
    if not free.any():
        return old
    linear, family = old.pruned().linear(encode(old.pruned().design)), families.family(old.family)
    changes = np.zeros(len(columns))
    options = {"offset": linear.fitted + linear.offset, "strata": encoded.strata, "ties": old.ties}
    changes[free] = _ridge(encoded.X[:, free], outcome, family, units, seed, **options)
    return _changed(old, list(zip(columns, changes.tolist(), strict=True)))


def refitted_by_cut(
    model: Model, encode: Callable[[Design], Encoded], linear: Mapping[str, Eta], cohort: Cohort, seed: int
) -> Model:
    """The same for the effects that all cuts share, and for the departures that the model has from them."""
    outcome, parts, held = cohort.outcome, model.linear_predictors, Held.of(model.linear_predictors, linear)
    own = _reading(model.design, model.shared_inputs)
    common = [*own, *(bend for column in own for bend in _bends(column))]
    departing = dict.fromkeys(column for each in model.departures for column in each.pruned().design.columns)
    columns = [*common, *departing]
    X = encode(model.design.with_columns(columns)).X
    free = _are_free(columns, X, cohort.patients, cohort.min_cell)
    if not free.any():
        return model
    X, columns, is_common = X[:, free], list(compress(columns, free)), np.flatnonzero(free) < len(common)
    has = np.array([is_common, *[~is_common] * len(held.shapes)])
    family, eta = PartialOdds(held.shapes, is_charged=True), linear[model.main.part]
    offset = np.column_stack([eta.fitted + eta.offset, held.eta])
    factor = np.where(has, np.where(is_common, 1, PENALTY_FACTOR), np.inf)
    changes = _ridge(X, outcome, family, cohort.units, seed, offset=offset, penalty_factor=factor)
    shifts = changes @ round_centres(X, outcome.weights)  # a usual patient's departures stay as they were
    moved = (
        _changed(each, list(compress(zip(columns, change.tolist(), strict=True), mine))).updated(
            intercept=None if each.intercept is None else each.intercept - shift
        )
        for each, change, mine, shift in zip(parts, changes, has, shifts.tolist(), strict=True)
    )
    return model.updated(linear_predictors=tuple(moved))


def refitted_jointly(
    model: Model, encode: Callable[[Design], Encoded], eta: Floats, cohort: Cohort, seed: int
) -> Model:
    """The same for all parts at once, given their η. Curves only tilt and bow, so that classes fare alike."""
    outcome, parts, kind = cohort.outcome, model.linear_predictors, cohort.outcome.kind
    own = (column for each in parts for column in _reading(each.design, model.shared_inputs))
    columns = list(dict.fromkeys(each for column in own for each in _bends(column) or [column]))
    X = encode(model.main.design.with_columns(columns)).X
    free = _are_free(columns, X, cohort.patients, cohort.min_cell)
    if not (columns := list(compress(columns, free))):
        return model
    lacks = np.array([[column.name not in each.design.names for column in columns] for each in parts])
    X, family = X[:, free], families.family(model.family)
    if (sized := family.part_above_zero) is not None:
        above = outcome.values > 0
        lacks[sized] |= ~_are_free(columns, X[above], cohort.patients[above], cohort.min_cell)
    offset, factor = for_solver(kind, eta).T, np.where(for_solver(kind, lacks), np.inf, 1)
    changes = _ridge(X, outcome, family, cohort.units, seed, offset=offset, penalty_factor=factor)
    moved = (
        _changed(each, list(compress(zip(columns, change.tolist(), strict=True), ~lacking)))
        for each, change, lacking in zip(parts, as_saved(kind, changes), lacks, strict=True)
    )
    return model.updated(linear_predictors=tuple(moved))


def _ridge(X: Floats, outcome: Outcome, family: Family, units: Ints, seed: int, **options: Any) -> Floats:
    folds = assign_folds(outcome.stratifier, units, FOLDS, np.random.default_rng(seed))
    y, weights = family.y(outcome), outcome.weights
    return cv_path(X, y, family, "ridge", n_lambdas=40, weights=weights, folds=folds, **options).coef


def _reading(design: Design, asked: set[str]) -> list[Column]:
    return [column for column in design.columns if asked.issuperset(column.inputs)]


def _bends(column: Column) -> list[Column]:
    """A curve's shape can change too: by a tilt and a bow across its knots. They keep its name."""
    if not column.is_curve:
        return []
    (part,) = column.parts
    place = np.linspace(-1, 1, len(part.knots))
    shapes = (part.updated(heights=tuple(heights.tolist()), centre=0.0) for heights in (place, place**2))
    return [column.updated(parts=(shape,)) for shape in shapes]


def _are_free(columns: list[Column], X: Floats, patients: Ints, least: int) -> Bools:
    return np.array([_is_free(c, x, patients, least) for c, x in zip(columns, X.T, strict=True)], bool)


def _is_free(column: Column, values: Floats, patients: Ints, least: int) -> bool:
    if not (np.isfinite(values).all() and np.ptp(values) > 1e-9 * np.abs(values).max()):
        return False
    distance = np.abs(values - np.median(values))
    is_flag = any(
        part.level is not None or part.missing or part.band or is_test(part.steps) for part in column.parts
    )
    apart: Bools = distance > (distance.max() / 2 if is_flag and len(column.parts) == 1 else 0)
    return len(np.unique(patients[apart])) >= least


def _heights(curve: Column) -> Floats:
    return np.subtract(curve.parts[0].heights, curve.parts[0].centre)


def _changed(old: LinearPredictor, changes: list[tuple[Column, float]]) -> LinearPredictor:
    """A curve takes its changes into its heights, and its coefficient becomes 1."""
    coefficients, columns = dict(old.coefficients), {column.name: column for column in old.design.columns}
    curves: dict[str, Floats] = {}
    for column, change in changes:
        if not column.is_curve:
            coefficients[column.name] += change
            continue
        before = curves.get(column.name, coefficients[column.name] * _heights(columns[column.name]))
        curves[column.name] = before + change * _heights(column)
    for name, heights in curves.items():
        part = columns[name].parts[0].updated(heights=tuple(heights.tolist()), centre=0.0)
        columns[name], coefficients[name] = columns[name].updated(parts=(part,)), 1.0
    design = old.design.updated(columns=tuple(columns.values()))
    return old.updated(coefficients=coefficients, design=design, points=None, uncertainty=None)
