"""A predictor's whole effect, through all the terms that it is in."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats
from bedside.core.numbers import number
from bedside.design.design import Design
from bedside.design.inputs import quantiles
from bedside.design.parts import Part
from bedside.design.rounding import rounded
from bedside.design.terms import is_monotone, is_test
from bedside.models.analysis.result import Analysis
from bedside.report.effects.parts import analysis_of
from bedside.report.effects.profiles import Values, profiles, typical
from bedside.report.effects.ratios import spreads
from bedside.report.names import label
from bedside.report.results import Results
from bedside.report.rounding import round_values

MOST_LEVELS = 12
MOST_CURVES = 4


class Curves(NamedTuple):
    values: Values
    curves: dict[str, Floats]  # for each value of the second predictor, rows of estimate, lower and upper
    reference: str
    measure: str
    null: float


def strongest_effects(results: Results, analysis: Analysis) -> list[tuple[str, str | None]]:
    """The predictors that one ratio cannot describe, each with the other predictor of an interaction.

    Those that move the prediction furthest come first.
    """
    model = analysis.model.main.pruned()
    pull = np.abs(model.coef) * spreads(results, model.design)
    found = _columns_of_effects(model.design)
    return sorted(found, key=lambda effect: -pull[found[effect]].max())


def effect_curves(
    results: Results, name: str, column: str, by: str | None, part: str | None = None
) -> Curves:
    """Against one reference patient, with a band if the model has intervals."""
    analysis, family = analysis_of(results, name, part), results.family_of(name)
    design = analysis.model.design
    values = _along(results, design, column)
    others = _few(results, design, by) if by else []
    start = {column: values[0] if isinstance(values[0], str) else typical(design, column)}
    start |= {by: others[0]} if by else {}
    base = profiles(design, {key: [value] for key, value in start.items()})
    settings: dict[str, Any] = {_text(value): {by: [value]} for value in others} if by else {"": {}}
    separated = design.without(set(design.names) - set(analysis.model.main.separated))
    curves = {}
    for text, setting in settings.items():
        rows = profiles(design, {column: values, **setting})
        rests = (separated.encode(rows).X != separated.encode(base).X).any(axis=1)
        ends = np.where(rests, np.nan, analysis.difference(rows, base))
        curves[text] = np.exp(ends.clip(-60, 60)) if family.exponentiated else ends
    reference = ", ".join(f"{label(results, key)} {_text(value)}" for key, value in start.items())
    measure = analysis.coefficients["measure"].max()
    return Curves(values, curves, reference, measure, float(family.exponentiated))


def shown_marginals(analysis: Analysis) -> pd.DataFrame:
    """The marginal effects, less any at a value so extreme that the model's ranges leave it out."""
    numbers, table = analysis.model.design.numbers, analysis.marginal
    if table.empty:
        return table

    def is_within(name: str, *values: str | float) -> bool:
        return name not in numbers or all(numbers[name].low <= float(x) <= numbers[name].high for x in values)

    return table[[is_within(row.predictor, row.value, row.reference) for row in table.itertuples()]]


def _columns_of_effects(design: Design) -> dict[tuple[str, str | None], list[int]]:
    alone = [column.parts[0] for column in design.columns if len(column.parts) == 1]
    forms = Counter(k for part in alone if part.level is None and not part.missing for k in part.inputs)
    found: dict[tuple[str, str | None], list[int]] = {}
    for j, column in enumerate(design.columns):
        # The one with more values goes along the axis.
        inputs = sorted(column.inputs, key=lambda name: -_size(design, name))
        if len(inputs) > 1:
            found.setdefault((inputs[0], inputs[1]), []).append(j)
        elif len(column.parts) > 1 or _bends(column.parts[0]) or forms[inputs[0]] > 1:
            found.setdefault((inputs[0], None), []).append(j)
    # An interaction's figure shows a spline too. A learned curve has its own, as its pairs are only details.
    shown = {name for name, by in found if by} - {part.column for part in alone if part.heights}
    return {(name, by): columns for (name, by), columns in found.items() if by or name not in shown}


def _bends(part: Part) -> bool:
    return bool(part.knots) or not (is_monotone(part.steps) or is_test(part.steps))


def _along(results: Results, design: Design, name: str) -> Values:
    """A number at round values from its 1st to its 99th percentile, or the commonest levels."""
    if name in design.categories:
        return _commonest(design, name, MOST_LEVELS)
    seen = design.numbers[name]
    low, high = _percentiles(results, name, (0.01, 0.99)).clip(seen.low, seen.high)
    low, high = (low, high) if low < high else (seen.low, seen.high)
    return list(round_values(low, high, 160)) if low < high else [low]


def _few(results: Results, design: Design, name: str) -> Values:
    if name in design.categories:
        return _commonest(design, name, MOST_CURVES)
    seen = design.numbers[name]
    marks = _percentiles(results, name, (0.1, 0.5, 0.9))
    marks = np.unique(np.clip([rounded(mark, np.ptp(marks)) for mark in marks], seen.low, seen.high))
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
