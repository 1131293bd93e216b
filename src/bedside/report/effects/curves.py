"""A predictor's whole effect, through all the terms that it is in."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.numbers import number
from bedside.design.design import Design
from bedside.design.inputs import quantiles
from bedside.models.inference.uncertainty import wald
from bedside.report.effects.profiles import Values, profiles, typical
from bedside.report.names import label
from bedside.report.results import Results

MOST_LEVELS = 12
MOST_CURVES = 4


class Curves(NamedTuple):
    values: Values
    curves: dict[str, Floats]  # for each value of the second predictor, rows of estimate, lower and upper
    reference: str
    measure: str
    null: float


def curved_effects(design: Design) -> list[tuple[str, str | None]]:
    """The predictors that one ratio cannot describe, each with the other predictor of an interaction."""
    found: dict[tuple[str, str | None], None] = {}
    for column in design.columns:
        # The one with more values goes along the axis.
        inputs = sorted(dict.fromkeys(p.column for p in column.parts), key=lambda name: -_size(design, name))
        if len(inputs) > 1:
            found[inputs[0], inputs[1]] = None
        elif len(column.parts) > 1 or column.parts[0].knots:
            found[inputs[0], None] = None
    alone = [column.parts[0] for column in design.columns if len(column.parts) == 1]
    mains = [part.column for part in alone if part.level is None and not part.missing]
    found |= dict.fromkeys((name, None) for name, count in Counter(mains).items() if count > 1)
    return [(name, by) for name, by in found if by or not any(a == name and b for a, b in found)]


def effect_curves(results: Results, name: str, column: str, by: str | None) -> Curves:
    """Against one reference patient, with Wald's band if the model is not penalized."""
    analysis = results.analyses[name]
    model, family = analysis.model, results.family_of(name)
    own = np.array([any(p.column in (column, by) for p in c.parts) for c in model.design.columns], dtype=bool)
    design = model.design.without(np.array(model.design.names)[~own].tolist())
    values = _along(results, model.design, column)
    others = _few(results, model.design, by) if by else []
    start = {column: values[0] if isinstance(values[0], str) else typical(model.design, column)}
    start |= {by: others[0]} if by else {}

    def encode(varied: dict[str, Any]) -> Floats:
        return design.encode(profiles(design, varied)).X

    base = encode({key: [value] for key, value in start.items()})
    settings = {_text(value): {by: [value]} for value in others} if by else {"": {}}
    curves = {}
    for text, setting in settings.items():
        gap = encode({column: values, **setting}) - base
        estimate = gap @ model.coef[own]
        lower = upper = np.full(len(estimate), np.nan)
        if covariance := analysis.covariance:
            root = covariance.root[len(covariance.root) - len(own) :][own]
            with np.errstate(invalid="ignore"):
                lower, upper, _ = wald(estimate, np.linalg.norm(gap @ root, axis=1), covariance.df)
        rests = gap[:, np.isin(design.names, model.main.separated)].any(axis=1)
        ends = np.where(rests, np.nan, [estimate, lower, upper])
        curves[text] = np.exp(ends.clip(-60, 60)) if family.exponentiated else ends
    reference = ", ".join(f"{label(results, key)} {_text(value)}" for key, value in start.items())
    measure = analysis.coefficients["measure"].max()
    return Curves(values, curves, reference, measure, float(family.exponentiated))


def _along(results: Results, design: Design, name: str) -> Values:
    """A number from its 1st to its 99th percentile, or the commonest levels."""
    if name in design.categories:
        return _commonest(design, name, MOST_LEVELS)
    low, high = _percentiles(results, name, (0.01, 0.99))
    if low == high:
        low, high = design.numbers[name].low, design.numbers[name].high
    return list(np.linspace(low, high, 80))


def _few(results: Results, design: Design, name: str) -> Values:
    if name in design.categories:
        return _commonest(design, name, MOST_CURVES)
    seen = design.numbers[name]
    marks = np.unique(_percentiles(results, name, (0.1, 0.5, 0.9)))
    return list(marks) if seen.distinct > 2 and len(marks) > 1 else [seen.low, seen.high]


def _commonest(design: Design, name: str, most: int) -> list[str]:
    category = design.categories[name]
    return [category.levels[k] for k in np.sort(np.argsort(category.shares)[-most:])]


def _percentiles(results: Results, name: str, shares: tuple[float, ...]) -> Floats:
    assert results.cohort is not None
    return quantiles(results.cohort.columns.number(name), results.outcome.weights, shares)


def _size(design: Design, name: str) -> int:
    return design.numbers[name].distinct if name in design.numbers else len(design.categories[name].levels)


def _text(value: str | float) -> str:
    return value if isinstance(value, str) else number(value, 4)
