"""One predictor's effect, averaged over the development rows, whatever splines and interactions it is in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside import families
from bedside.core.arrays import Bools, Floats
from bedside.data.levels import Category
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.design import Design
from bedside.design.inputs import quantiles
from bedside.design.terms import spell_number
from bedside.families.links import IDENTITY
from bedside.models.inference.uncertainty import Covariance, wald
from bedside.models.portable.model import Model

COLUMNS = ["predictor", "value", "reference", "x", "measure", "estimate", "lower", "upper", "note"]
PERCENTILES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)


class Average(NamedTuple):
    """The mean prediction on the scale of η, with every row's predictor set to one value."""

    value: float
    gradient: Floats  # in the intercept and the coefficients
    columns: Floats  # the mean of each design column that the predictor is in


def marginal_effects(model: Model, cohort: Cohort, covariance: Covariance) -> pd.DataFrame:
    """Each level against its reference, and a number's percentiles against its median, with 95% intervals
    by the delta method. `value` and `reference` are text; `x` is the value again, if it is a number."""
    design, family, rows = model.design, families.family(model.family), []
    X, offset, _, _ = design.encode(cohort)
    eta = X @ model.coef + (model.main.intercept or 0) + (0 if offset is None else offset)
    measure = f"average {model.effect_words.measure}" if model.is_joint else family.marginal_measure
    k = len(covariance.unknown) - len(model.coef)
    # Thresholds and a baseline hazard cancel from a difference in η.
    root = covariance.root if family.has_intercept else np.pad(covariance.root[k:], [(1, 0), (0, 0)])
    for name in dict.fromkeys(name for column in design.columns for name in column.inputs):
        own = np.array([name in column.inputs for column in design.columns])
        moving = design.without(np.array(design.names)[~own].tolist())
        values, reference = _values(name, design, cohort)
        averages = {
            value: _average(model, cohort.outcome.weights, X, eta, own, moving.encode(columns).X)
            for value, columns in _settings(name, values, moving, cohort.columns)
        }
        base = averages.pop(reference)
        for value, average in averages.items():
            if np.any(covariance.unknown[k:][own] & (average.columns != base.columns)):
                ends, note = np.full(3, np.nan), "separated: no finite estimate"
            else:
                difference = np.array([average.value - base.value])
                se = np.linalg.norm((average.gradient - base.gradient)[None] @ root, axis=1)
                ends, note = np.r_[difference, *wald(difference, se, covariance.df)[:2]], ""
            x = np.nan if isinstance(value, str) else value
            rows.append((name, _text(value), _text(reference), x, measure, *family.effect(ends), note))
    return pd.DataFrame(rows, columns=COLUMNS)


def _values(name: str, design: Design, cohort: Cohort) -> tuple[list[str] | list[float], str | float]:
    """The values to try, and the one among them that the others are compared with."""
    if name in design.categories:
        levels = design.categories[name].levels
        return list(levels), next(
            (p.against for p in design.parts if p.column == name and p.against), levels[0]
        )
    x = cohort.columns.number(name)
    values = np.unique(x[~np.isnan(x)])
    if len(values) <= len(PERCENTILES):
        return values.tolist(), float(values[0])
    # Each moves up to a value that some patient had: nobody has 1.5 children.
    marks = values[np.searchsorted(values, quantiles(x, cohort.outcome.weights, PERCENTILES))]
    median = float(marks[PERCENTILES.index(0.5)])
    if marks[0] == marks[-1]:  # nearly everyone has the same value, so take the percentiles of the rest
        marks = np.r_[median, np.quantile(values[values != median], PERCENTILES[2:-2], method="higher")]
    return np.unique(marks).tolist(), median


def _settings(
    name: str, values: list[str] | list[float], design: Design, columns: Columns
) -> Iterator[tuple[str | float, Columns]]:
    """For each value, the table's columns that the design reads, with that value in every row."""
    rows = np.arange(len(columns))
    numbers = {other: columns.number(other) for other in design.numbers}
    categories = {other: columns.categories[other] for other in design.categories}
    for value in values:
        if isinstance(value, str):
            categories[name] = Category(np.zeros_like(rows), (value,))
        else:
            numbers[name] = np.full(len(rows), value)
        yield value, Columns.gather(rows, numbers, categories)


def _average(model: Model, weights: Floats, X: Floats, eta: Floats, own: Bools, moved: Floats) -> Average:
    eta, share = eta + (moved - X[:, own]) @ model.coef[own], weights / weights.sum()
    family = families.family(model.family)
    link = family.link if family.has_intercept and not model.is_joint else IDENTITY
    value = link.link(share @ link.inverse(eta))
    slope = share * link.slope(eta) / link.slope(value)
    gradient = slope @ X
    gradient[own] = slope @ moved
    return Average(float(value), np.r_[slope.sum(), gradient], share @ moved)


def _text(value: str | float) -> str:
    return value if isinstance(value, str) else spell_number(float(f"{value:.6g}"))
