"""An additive model as points: each predictor gives some, and their total gives the prediction."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.numbers import number
from bedside.core.option_names import option
from bedside.core.phrases import capital, only_if, some
from bedside.design.terms import is_test
from bedside.families import FAMILIES
from bedside.families.links import LOG
from bedside.models.portable.model import Model
from bedside.report import names
from bedside.report.cuts import from_level, shown_cuts
from bedside.report.effects.profiles import Values, profiles, typical
from bedside.report.results import Results
from bedside.report.rounding import reach, round_values, small_rows

MOST_PREDICTORS = 20
MOST_LEVELS = 15
MOST_SCALES = 8
RISKS = (0.001, 0.01, 0.02, 0.05, *(k / 10 for k in range(1, 10)), 0.95, 0.99)


class Scale(NamedTuple):
    """One ruler. A curve that turns back takes a ruler for each stretch."""

    name: str
    marks: list[tuple[str, float]]  # a value, and its points
    ends: tuple[float, float]
    named: bool = False  # the marks are levels, so none can be left out


class Points(NamedTuple):
    predictors: list[Scale]
    total: tuple[float, float]  # the stretch of totals that the predictions are shown for
    predictions: list[Scale]


def obstacle(model: Model) -> str:
    """Why this model has no nomogram; empty if it has one."""
    design, main = _drawn(model).design, model.main
    reasons = {
        "A points score has its card.": main.points,
        "Some effects differ between the cuts of the scale, so no single total of points serves them all. "
        f"{option('odds', 'proportional')} keeps them the same.": model.departures,
        "The prediction rests on more than one regression, so no single total of points gives it.": (
            model.is_joint or len(model.parts_until(model.horizon)) > 1
        ),
        "The model kept no predictor.": not design.columns,
        "The risk depends on when the patient entered, as well as on the total of points.": (model.entry),
        "The model has interactions, so its predictors' points do not add up.": any(
            len({part.column for part in column.parts}) > 1 for column in design.columns
        ),
        "The model has a ratio of two predictors, so their points do not add up.": any(
            len(part.inputs) > 1 for part in design.parts
        ),
        "No event occurred by the horizon, so every risk is 0.": main.baselines
        and not any(baseline.at(model.horizon or 0) for baseline in main.baselines),
        "A coefficient has no finite estimate (separation), so its points would be "
        "arbitrary.": main.separated,
        "Too few patients differ in one of the numbers for its line to be drawn.": any(
            design.numbers[part.column].low == design.numbers[part.column].high
            for part in design.parts
            if part.level is None and not part.missing
        ),
        f"The model has more than {MOST_PREDICTORS} predictors.": len(design.inputs) > MOST_PREDICTORS,
        f"A predictor has more than {MOST_LEVELS} levels.": any(
            len(category.levels) > MOST_LEVELS for category in design.categories.values()
        ),
        f"There are more than {MOST_SCALES} strata.": len(main.baselines) > MOST_SCALES,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def points(results: Results, name: str) -> Points:
    """The predictor with the widest effect spans 0 to 100."""
    whole = results.models[name]
    model = _drawn(whole)
    design = model.design
    inputs = list(dict.fromkeys(part.column for part in design.parts))
    stretches = {column: _stretches(results, model, column) for column in inputs}
    lowest = {column: min(scale.ends[0] for scale in scales) for column, scales in stretches.items()}
    highest = {column: max(scale.ends[1] for scale in scales) for column, scales in stretches.items()}
    per_point = max(highest[column] - lowest[column] for column in inputs) / 100
    zero = (model.main.intercept or 0) + sum(lowest.values())  # η at a total of 0
    predictors = [
        _in_points(scale, lowest[column], per_point) for column in inputs for scale in stretches[column]
    ]

    assert results.cohort is not None
    X, offset, _, _ = design.encode(results.cohort)
    eta = X @ model.coef + (model.main.intercept or 0) + (0 if offset is None else offset)
    seen = (np.array(reach(eta, small_rows(results))) - zero) / per_point
    most = sum(highest[column] - lowest[column] for column in inputs) / per_point
    low, high = (seen + (np.ptp(seen) or most) * np.array([-0.25, 0.25])).clip(0, most)
    total = 10 * math.floor(low / 10), 10 * math.ceil(high / 10 - 1e-9)
    scales = _predictions(results, model, zero + per_point * np.array(total, dtype=float))
    if sites := [
        names.label(results, column) for column in whole.pruned().design.inputs if column not in design.inputs
    ]:
        scales = [scale._replace(name=f"{scale.name}, at a new {some(sites)}") for scale in scales]
    return Points(predictors, total, [_in_points(scale, zero, per_point) for scale in scales])


def _drawn(model: Model) -> Model:
    """With only the columns that count, and for a new site if the sites have intercepts of their own."""
    sites = {name for name, category in model.design.categories.items() if category.random}
    gone = {column.name: 0.0 for column in model.design.columns if column.parts[0].column in sites}
    main = model.main.model_copy(update={"coefficients": model.coefficients | gone}).pruned()
    return model.model_copy(update={"linear_predictors": (main,)})


def _in_points(scale: Scale, zero: float, per_point: float) -> Scale:
    low, high = ((end - zero) / per_point for end in scale.ends)
    return scale._replace(
        marks=[(text, (eta - zero) / per_point) for text, eta in scale.marks], ends=(low, high)
    )


def _share_of_eta(model: Model, column: str, values: Values) -> Floats:
    """What these values of one predictor add to η."""
    design = model.design.without([c.name for c in model.design.columns if c.parts[0].column != column])
    design = design.model_copy(update={"offsets": tuple(p for p in design.offsets if p.column == column)})
    X, offset, _, _ = design.encode(profiles(design, {column: values}))
    return X @ [model.coefficients[name] for name in design.names] + (0 if offset is None else offset)


def _stretches(results: Results, model: Model, column: str) -> list[Scale]:
    """A predictor's rulers, on the scale of η."""
    name = names.label_with_unit(results, column)

    def scale(texts: list[str], values: Values, ends: Values = (), name: str = name) -> Scale:
        etas = _share_of_eta(model, column, [*values, *ends])
        return Scale(name, list(zip(texts, etas.tolist(), strict=False)), (etas.min(), etas.max()), not ends)

    own = [part for part in model.design.parts if part.column == column]
    if all(part.missing for part in own):
        return [scale(["recorded", "missing"], [typical(model.design, column), np.nan])]
    # An imputed gap's points depend on the patient's other values, and so it has no mark.
    has_gap = any(part.missing for part in own) and not model.design.imputes(column)
    if column in model.design.categories:
        category = model.design.categories[column]
        marks = [*map(category.with_joined, category.levels), *["missing"] * has_gap]
        return [scale(marks, [*category.levels, *[np.nan] * has_gap])]
    seen = model.design.numbers[column]
    if len(own) == 1 and is_test(own[0].steps):
        tried = np.r_[seen.low, seen.high, results.cohort.columns.number(column) if results.cohort else []]
        tried = tried[~np.isnan(tried)]
        examples = dict(zip(own[0].at(tried).tolist(), tried.tolist(), strict=True))
        answers = ["yes" if answer else "no" for answer in examples]
        return [scale(answers, list(examples.values()), name=names.quantity(results, own[0]))]

    # A learned curve turns only at its knots.
    knots = [
        x for part in own if part.heights and not part.steps for x in part.knots if seen.low < x < seen.high
    ]
    grid = np.unique([seen.low, *knots, seen.high]) if knots else np.linspace(seen.low, seen.high, 400)
    rising = np.diff(_share_of_eta(model, column, list(grid))) > 0
    turns = grid[np.r_[0, np.flatnonzero(np.diff(rising)) + 1, -1]] if seen.distinct > 2 else grid[[0, -1]]
    scales = []
    for low, high in pairwise(turns):
        values = _marks(results, column, low, high, any(part.steps for part in own)) if low < high else [low]
        if knots:  # its ruler is then even from each mark to the next
            values = list(grid[(grid >= low) & (grid <= high)])
        stretch = only_if(len(turns) > 2, f", {number(low, 3)} to {number(high, 3)}")
        scales.append(scale([number(value, 7) for value in values], values, [low, high], name + stretch))
    if has_gap:
        gap = scale(["missing"], [np.nan], name=f"{names.label(results, column)}, if missing")
        scales.append(gap._replace(ends=(min(each.ends[0] for each in [*scales, gap]), gap.ends[1])))
    return scales


def _marks(results: Results, column: str, low: float, high: float, bent: bool) -> list[float]:
    """A number's few values, or else round ones; under a logarithm, more of them at the low end."""
    assert results.cohort is not None
    x = results.cohort.columns.number(column)
    seen, sizes = np.unique(x[(x >= low) & (x <= high)], return_counts=True)
    if 1 < len(seen) <= 5 and not small_rows(results).is_small(sizes).any():
        return list(seen)
    values = _by_decade(low, high) if bent and 0 < 10 * low < high else round_values(low, high, 10)
    whole = np.all(seen == np.round(seen))
    return [value for value in values if low <= value <= high and not (whole and value % 1)]


def _predictions(results: Results, model: Model, span: Floats) -> list[Scale]:
    """The rulers from η to the prediction, over the stretch of η in `span`."""
    kind, link = model.response.kind, FAMILIES[model.family].link
    what, shift = capital(names.prediction_name(results)), model.response.shift

    def scale(name: str, texts: list[str], etas: Floats) -> Scale:
        marks = [
            (text, eta) for text, eta in zip(texts, etas.tolist(), strict=True) if span[0] <= eta <= span[1]
        ]
        return Scale(name, marks, (span[0], span[1]))

    def of_risk(name: str, start: float) -> Scale:
        """`start` is η where the link is zero."""
        risks = np.array(RISKS)
        low, high = link.inverse(span - start)
        if np.sum((risks >= low) & (risks <= high)) < 4 and low < high:
            risks = np.array([risk for risk in round_values(low, high) if 0 < risk < 1])
        return scale(name, [f"{number(100 * risk, 5)}%" for risk in risks], start + link.link(risks))

    if kind.has_levels:
        levels, thresholds = model.response.levels, model.main.thresholds
        return [of_risk(f"Chance of {from_level(levels, k)}", thresholds[k - 1]) for k in shown_cuts(results)]
    if kind.has_time:
        horizon, strata = model.horizon or 0, names.strata_names(results, model.design)
        return [
            of_risk(", ".join(filter(None, [what, stratum])), baseline.centre - math.log(hazard))
            for stratum, baseline in zip(strata, model.main.baselines, strict=True)
            if baseline.covers(horizon) and (hazard := baseline.at(horizon)) > 0
        ]
    if kind.has_event:
        return [of_risk(what, 0)]
    low, high = link.inverse(span)
    means = round_values(low + shift, high + shift) - shift
    if link is LOG:
        means = _by_decade(low, high) if high > 8 * low else means[means > 0]
    texts = [number(mean + shift, 7) for mean in means]
    return [scale(f"Expected {kind.words.predicts}", texts, link.link(means))]


def _by_decade(low: float, high: float) -> Floats:
    """Round values for a logarithmic scale."""
    return np.outer(10.0 ** np.arange(math.floor(math.log10(low)), math.log10(high)), [1, 2, 3, 5]).ravel()
