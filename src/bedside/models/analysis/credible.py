"""A smooth model's table of coefficients, with credible intervals centred on the pruned estimates."""

import numpy as np
import pandas as pd

from bedside import families
from bedside.core.arrays import Floats
from bedside.design.cohort import Cohort
from bedside.design.design import Design
from bedside.design.inputs import quantiles
from bedside.design.rounding import rounded
from bedside.design.terms import spell_number
from bedside.models.inference.uncertainty import wald
from bedside.models.portable.model import Model
from bedside.models.smooth.posterior import Posterior

INTERVAL = "95% credible interval"


def curve_quartiles(design: Design, cohort: Cohort) -> dict[str, tuple[float, float]]:
    """For each curved predictor, rounded. Where they are equal, its end knots stand in for them."""
    found = {}
    for column in (each for each in design.columns if each.is_curve):
        name, (first, *_, last) = column.parts[0].column, column.parts[0].knots
        found[name] = round_quartiles(cohort.columns.number(name), cohort.outcome.weights, first, last)
    return found


def round_quartiles(x: Floats, weights: Floats, first: float, last: float) -> tuple[float, float]:
    """Within these ends, which stand in for the quartiles if those are equal."""
    marks = quantiles(x, weights, [0.25, 0.75]).clip(first, last)
    low, high = (rounded(mark, last - first) for mark in marks.tolist())
    return (low, high) if low < high else (first, last)


def with_credible(
    table: pd.DataFrame, model: Model, posterior: Posterior, quartiles: dict[str, tuple[float, float]]
) -> pd.DataFrame:
    """A curve has no interval for its coefficient of 1. Its effect is that between its quartiles."""
    design, root = model.design, posterior.coefficient_root
    rows = dict(zip(posterior.design.names, root, strict=True))
    unknown = np.full(root.shape[1], np.nan)
    own = np.array([rows.get(name, unknown) if b else unknown for name, b in model.coefficients.items()])
    own = own.reshape(len(model.coef), root.shape[1])
    contrast = design.contrast()
    difference, spread = contrast @ model.coef, np.linalg.norm(contrast @ own, axis=1)
    for j, column in enumerate(design.columns):
        if column.is_curve:
            ends = np.array(quartiles[column.parts[0].column])
            difference[j] = np.diff(column.parts[0].at(ends)).item() * model.coef[j]
            spread[j] = posterior.se(changes(posterior.design, column.term, ends))

    k = len(table) - len(model.coef)
    se, none = np.linalg.norm(np.vstack([posterior.root[:k], own]), axis=1), np.full(k, np.nan)
    if not all(np.isfinite(se[k:]) | (model.coef == 0)):
        se[:k] = np.nan  # beside a curve, an intercept depends on where the curve is set to 0
    lower, upper, _ = wald(table["estimate"].to_numpy(), se, posterior.df)
    effects = [np.r_[none, each] for each in (difference, *wald(difference, spread, posterior.df)[:2])]
    names = "effect", "effect_lower", "effect_upper"
    ratios = dict(zip(names, map(families.family(model.family).effect, effects), strict=True))
    return table.assign(
        se=se, lower=lower, upper=upper, effect_se=np.r_[none, spread], interval=INTERVAL, **ratios
    )


def quartile_notes(design: Design, quartiles: dict[str, tuple[float, float]]) -> dict[str, str]:
    """By the curve's column."""
    ends = {column.name: quartiles[column.parts[0].column] for column in design.columns if column.is_curve}
    return {
        name: f"a curve: {spell_number(high)} against {spell_number(low)}"
        for name, (low, high) in ends.items()
    }


def changes(design: Design, term: str, ends: Floats) -> Floats:
    """In each of the term's columns, from one value of its number to the other."""
    return np.array([np.diff(c.parts[0].at(ends)).item() if c.term == term else 0.0 for c in design.columns])
