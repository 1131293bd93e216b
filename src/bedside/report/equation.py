"""The model as an equation that a reader can work by hand."""

import math

import numpy as np

from bedside.core.numbers import number
from bedside.design.parts import Part
from bedside.design.terms import spell, transform
from bedside.families import FAMILIES
from bedside.models.portable.model import Model

MOST_TERMS = 300
DECIMALS = 6  # of η that rounding any one number may disturb
SPLINE = (
    "S(x; a, b, c, d) = (max(x − b, 0)³ − max(x − c, 0)³ × (d − b) / (d − c)"
    " + max(x − d, 0)³ × (c − b) / (d − c)) / (d − a)²"
)


def equation_lines(model: Model) -> list[str]:
    """η, a term to a line, and then the prediction. The model must be pruned."""
    design, terms = model.design, []
    if model.main.intercept is not None:
        terms.append(_signed(model.main.intercept, 1))
    for column, coefficient in zip(design.columns, model.coef, strict=True):
        reach = math.prod(_extent(model, part)[1] for part in column.parts)
        terms.append(
            " × ".join([_signed(coefficient, reach), *(_factor(model, part) for part in column.parts)])
        )
    terms += [f"+ {_quantity(part)}" for part in design.offsets]
    first, *rest = terms or ["0"]
    lines = [
        f"η = {first.removeprefix('+ ').replace('− ', '−', first.startswith('−'))}",
        *(f"  {term}" for term in rest),
    ]
    if any(part.piece for part in design.parts):
        lines += ["", SPLINE]
    for curve, name in _curves(model).items():
        points = (f"({_exact(x)}, {_exact(y)})" for x, y in zip(*curve, strict=True))
        lines += ["", f"{name} passes through {', '.join(points)}"]
    return [*lines, "", *_prediction(model)]


def equation_key(model: Model) -> list[str]:
    """Sentences on the notation, the units and gaps."""
    design = model.design
    parts = design.parts
    filled = [f"{name} {_exact(own.median or 0)}" for name, own in design.numbers.items() if own.fills]
    units = [f"{name} in {unit}" for name, unit in model.units.items() if name in design.numbers]
    unknown = [f"{name} = {own.unknown}" for name, own in design.categories.items() if own.unknown]
    pools = [f"{name} = {own.pool}" for name, own in design.categories.items() if own.pool]
    times = f"time {' and '.join(map(_exact, model.only_horizons))}" if model.only_horizons else "every time"
    separated = ", ".join(model.main.separated)
    sentences = {
        "A statement in square brackets is 1 if it is true, and 0 if not.": any(
            p.missing or p.level for p in parts
        ),
        "In an interaction, the number taken from each factor is its centre.": any(p.centre for p in parts),
        "log is the natural logarithm.": any(step[0] == "log" for part in parts for step in part.steps),
        "A curve is straight between its points, and level beyond the first and the last.": _curves(model),
        f"Units: {', '.join(units)}.": units,
        f"A missing number takes its median: {', '.join(filled)}.": filled,
        f"A missing category counts as {', '.join(unknown)}.": unknown,
        f"Rare and unseen levels count as {', '.join(pools)}.": pools,
        "A level's chance is the difference between neighbouring lines.": model.main.thresholds,
        f"The factor before exp is the baseline's cumulative hazard; model.json has it for {times}.": (
            model.main.baselines
        ),
        f"{separated}: separated, so the coefficient's size is arbitrary.": separated,
        model.competing_note or "": model.competing_note,
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def _prediction(model: Model) -> list[str]:
    kind, inverse = model.response.kind, FAMILIES[model.family].link.equation
    if kind.has_time:
        return _risks(model, model.horizon or 0)
    if kind.has_levels:
        cuts = zip(model.response.levels[1:], model.main.thresholds, strict=True)
        return [f"chance of {level} or higher = {_less(inverse, cut)}" for level, cut in cuts]
    if kind.has_event:
        return [f"risk = {inverse}"]
    shift = f" {_signed(model.response.shift, 1)}" if model.response.shift else ""
    lines, theta = [f"expected {kind.words.predicts} = {inverse}{shift}"], model.main.theta or math.inf
    if theta < math.inf:
        lines.append(f"variance = {inverse} + {inverse}² / {_rounded(theta, 1)}")
    return lines


def _less(inverse: str, threshold: float) -> str:
    """The inverse link at η − threshold."""
    if "(−η)" in inverse:
        return inverse.replace("(−η)", f"({_rounded(threshold, 1)} − η)")
    return inverse.replace("η", f"(η {_signed(-threshold, 1)})")


def _risks(model: Model, horizon: float) -> list[str]:
    time = f"{number(horizon, 7)} {model.time_unit}" if model.time_unit else f"time {number(horizon, 7)}"
    design, lines = model.design, []
    for levels, baseline in zip(design.stratum_levels or [()], model.main.baselines, strict=True):
        stratum = "".join(f", {name} {level}" for name, level in zip(design.strata, levels, strict=True))
        if baseline.covers(horizon):
            hazard = baseline.at(horizon)
            factor = _rounded(hazard, 1 / (hazard or 1))
            risk = f"= 1 − exp(−{factor} × exp(η {_signed(-baseline.centre, 1)}))"
        else:
            why = "follow-up ended earlier" if baseline.follow_up < horizon else "there is no baseline"
            risk = f"is unknown: {why}"
        lines.append(f"risk by {time}{stratum} {risk}")
    return lines


def _curves(model: Model) -> dict[tuple[tuple[float, ...], ...], str]:
    """A name for each different set of knots and heights."""
    shapes = dict.fromkeys((part.knots, part.heights) for part in model.design.parts if part.heights)
    return {shape: f"curve{k}" for k, shape in enumerate(shapes, start=1)}


def _factor(model: Model, part: Part) -> str:
    if part.missing:
        text = f"[{part.column} is missing]"
    elif part.level is not None:
        text = f"[{part.column} = {part.level}]"
    elif part.heights:
        text = f"{_curves(model)[part.knots, part.heights]}({_quantity(part)})"
    elif part.piece:
        knots = (part.knots[0], part.knots[part.piece - 1], *part.knots[-2:])
        reach = 10 / np.diff(part.knots).min()
        text = f"S({_quantity(part)}; {', '.join(_rounded(knot, reach) for knot in knots)})"
    else:
        text = _quantity(part)
    if part.centre:
        return f"({text} {_signed(-part.centre, 1 / _extent(model, part)[0])})"
    return f"({text})" if part.steps and not part.knots and part.steps[-1][1] is not None else text


def _quantity(part: Part) -> str:
    return spell("{}", part.steps).replace(" - ", " − ").replace("*", "×").format(part.column)


def _extent(model: Model, part: Part) -> tuple[float, float]:
    """About how far a part's values spread, and how large they get."""
    if part.missing or part.level is not None:
        return 1, 1
    seen = model.design.numbers[part.column]
    if not (part.heights or seen.has_range):
        return 1e-6, 1e6  # so that every published digit is printed
    ends = np.array(part.heights) if part.heights else transform(np.array([seen.low, seen.high]), part.steps)
    return float(np.ptp(ends)) or 1, float(np.abs(ends).max() + np.ptp(ends)) or 1


def _rounded(value: float, reach: float) -> str:
    """With enough digits for a number that will be multiplied by up to `reach`."""
    size = abs(value) * reach
    digits = DECIMALS + max(0, math.ceil(math.log10(size))) if size else 1
    return f"{value:z.{min(digits, 17)}g}".replace("-", "−")


def _signed(value: float, reach: float) -> str:
    return f"{'−' if value < 0 else '+'} {_rounded(abs(value), reach)}"


def _exact(value: float) -> str:
    return f"{value:.10g}".replace("-", "−")
