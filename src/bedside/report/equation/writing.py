"""The sums, the prediction that they give, and a key to the notation."""

import math
from collections.abc import Sequence

from bedside.core.phrases import some
from bedside.design.cohort import Cohort
from bedside.design.terms import TESTS
from bedside.families import FAMILIES
from bedside.families.partial_odds import LEAST_GAP
from bedside.families.two_part import TwoPart
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.model import Model
from bedside.report.blocks import Blocks, Equation, Paragraph, Table
from bedside.report.cuts import MOST_CUTS, from_level
from bedside.report.equation import hazards
from bedside.report.equation.baselines import baseline_table
from bedside.report.equation.digits import exact, rounded, signed
from bedside.report.equation.sums import Notation, against_references

MOST_TERMS = 300
MOST_STRATA = 20  # of a model whose baselines need a table


def written_out(model: Model, horizons: Sequence[float] = (), cohort: Cohort | None = None) -> Blocks:
    """For the model's own horizon, unless others are given. The cohort tests a short table of baselines."""
    horizons = horizons or [model.horizon or 0]
    model = model.model_copy(
        update={"linear_predictors": tuple(map(against_references, model.linear_predictors))}
    )
    parts = model.parts_until(max(horizons))
    needs_table = (len(parts) > 1 and not model.is_fitted_together) or model.entry is not None
    size = sum(len(each.coefficients) + len(each.baselines) for each in parts)
    if size > MOST_TERMS or (needs_table and len(model.main.baselines) > MOST_STRATA):
        yield Paragraph(f"It has {size:,} terms, too many to print. The model file holds them all.")
        return
    notation, tables = Notation([each.design for each in parts]), []
    if needs_table:
        paragraphs = hazards.sums(model, horizons, notation)
        last, tables = hazards.risk_lines(model, horizons), [baseline_table(model, horizons, cohort)]
    elif model.is_joint:
        paragraphs = [notation.sum_lines(f"η({each.part})", each, each.intercept) for each in parts]
        last = _joint_prediction(model)
    else:
        paragraphs = [notation.sum_lines("η", model.main, model.main.intercept)]
        paragraphs += [notation.sum_lines(d, own, own.intercept) for d, own in _departures(model).items()]
        last = _prediction(model, horizons)
    if len(model.main.thresholds) > MOST_CUTS:
        numbers = {"Threshold": model.main.thresholds}
        numbers |= {f"Weight of {d}": own.shape for d, own in _departures(model).items()}
        cuts = zip(model.response.levels[1:], *numbers.values(), strict=True)
        rows = [[level, *map(rounded, own)] for level, *own in cuts]
        tables.append(Table("The threshold of each level", ["Level", *numbers], rows, folded=True))
    yield Equation(
        [line for lines in [*paragraphs, notation.definitions(), last] if lines for line in ["", *lines]][1:]
    )
    yield Paragraph(" ".join(_key(model, horizons, notation, needs_table)), "aside")
    yield from [*notation.tables(), *tables]


def _key(model: Model, horizons: Sequence[float], notation: Notation, has_table: bool) -> list[str]:
    """Sentences on the notation, the units and gaps."""
    used, parts = model.parts_until(max(horizons)), notation.parts
    numbers = {name: own for each in used for name, own in each.design.numbers.items()}
    categories = {name: own for each in used for name, own in each.design.categories.items()}
    filled = [f"{name} {exact(own.median or 0)}" for name, own in numbers.items() if own.fills]
    imputed = any(each.design.imputes(name) for each in used for name in each.design.inputs)
    units = [f"{name} in {unit}" for name, unit in model.units.items() if name in numbers]
    unknown = [f"{name} = {own.unknown}" for name, own in categories.items() if own.unknown]
    pools = [f"{name} = {own.pool}" for name, own in categories.items() if own.pool]
    joins = [f"{name} = {a} as {b}" for name, own in categories.items() for a, b in own.joins.items()]
    random = some([name for name, own in categories.items() if own.random])
    times = (
        f"time {some(list(map(exact, model.only_horizons)), 20)}"
        if model.only_horizons
        else "other times too"
    )
    separated = ", ".join(dict.fromkeys(name for each in used for name in each.separated))
    sentences = {
        "A statement in square brackets is 1 if it is true, and 0 if not.": any(
            p.missing or p.band or p.level for p in parts
        ),
        "In an interaction, the number taken from each factor is its centre.": any(p.centre for p in parts),
        "A comparison is 1 if it is true, and 0 if not.": any(
            step[0] in TESTS for part in parts for step in part.steps
        ),
        "log is the natural logarithm.": any("log(" in part.name for part in parts),
        "A curve is straight between the points in its table, and level beyond the first and the last.": any(
            part.heights for part in parts
        ),
        "A number that is held between two limits counts as the nearer one when it lies outside them.": any(
            part.limits and not part.heights for part in parts
        ),
        f"Units: {', '.join(units)}.": units,
        f"A missing number takes its median: {', '.join(filled)}.": filled,
        "The equation is for a patient with every value known. Where one is missing, each term takes its "
        "expected value given the patient's other values, which the calculator works out.": imputed,
        "Of a missing value, the only true statement is that it is missing.": model.design.scores_gaps,
        f"A missing category counts as {', '.join(unknown)}.": unknown,
        f"Rare and unseen levels count as {', '.join(pools)}.": pools,
        f"Count {', '.join(joins)}.": joins,
        f"A {random} that is not listed, or not known, adds 0.": random,
        "A level's own chance is its line less the next level's.": model.main.thresholds,
        "The sum inside exp must rise from each level to the next by at least "
        f"{LEAST_GAP:.0%} of what the threshold alone does. For a patient in whom it would not, "
        f"{some(list(_departures(model)))} must be scaled toward 0, by one factor, until it "
        "does.": model.departures,
        f"The factor before exp is the baseline's cumulative hazard; the model file has it for {times}.": (
            model.main.baselines and not has_table
        ),
        "The calculator also predicts past the last horizon, from further terms that are not printed here.": (
            len(used) < len(model.linear_predictors)
        ),
        f"{separated}: separated, so the coefficient's size is arbitrary.": separated,
        model.competing_note or "": model.competing_note,
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def _prediction(model: Model, horizons: Sequence[float]) -> list[str]:
    kind, inverse = model.response.kind, FAMILIES[model.family].link.equation
    if kind.has_time:
        return [line for horizon in horizons for line in _risks(model, horizon)]
    if len(model.main.thresholds) > MOST_CUTS:
        further = "".join(f" − weight of {d} × {d}" for d in _departures(model))
        return [f"chance of a level or any above it = {_less(inverse, 'threshold', further)}"]
    if kind.has_levels:
        return [
            f"chance of {from_level(model.response.levels, k)} = "
            + _less(
                inverse,
                rounded(cut),
                "".join(f" {signed(-own.shape[k - 1])} × {d}" for d, own in _departures(model).items()),
            )
            for k, cut in enumerate(model.main.thresholds, start=1)
        ]
    if kind.has_event:
        return [f"risk = {inverse}"]
    shift = f" {signed(model.response.shift)}" if model.response.shift else ""
    lines, theta = [f"expected {kind.words.predicts} = {inverse}{shift}"], model.main.theta or math.inf
    if theta < math.inf:
        lines.append(f"variance = {inverse} + {inverse}² / {rounded(theta)}")
    return lines


def _joint_prediction(model: Model) -> list[str]:
    if isinstance(family := FAMILIES[model.family], TwoPart):
        return _count_prediction(model, *family.equations)
    first, *others = model.response.levels
    return [
        "total = 1 + " + " + ".join(f"exp(η({level}))" for level in others),
        f"chance of {first} = 1 / total",
        *(f"chance of {level} = exp(η({level})) / total" for level in others),
    ]


def _count_prediction(model: Model, zero: str, mean: str) -> list[str]:
    theta, shift = rounded(model.theta) if model.theta < math.inf else "", model.response.shift
    return [
        "μ = exp(η(count))",
        f"f = (1 + μ / {theta})^(−{theta})" if theta else "f = exp(−μ)",
        "π = 1 / (1 + exp(−η(zero)))",
        f"chance of {exact(shift) if shift else 'zero'} = {zero}",
        f"expected count = {mean}" + (f" {signed(shift)}" if shift else ""),
    ]


def _departures(model: Model) -> dict[str, LinearPredictor]:
    """From proportional odds, by their symbols."""
    return {f"d{k}": each for k, each in enumerate(model.departures, start=1)}


def _less(inverse: str, threshold: str, further: str = "") -> str:
    """The inverse link at η − threshold. Any `further` terms have the threshold's sign."""
    if "(−η)" in inverse:
        return inverse.replace("(−η)", f"({threshold} − η{further})")
    return inverse.replace("η", f"(η − {threshold})".replace("− −", "+ "))


def _risks(model: Model, horizon: float) -> list[str]:
    lines = []
    for stratum, baseline in zip(hazards.strata_of(model.design), model.main.baselines, strict=True):
        if baseline.covers(horizon):
            hazard = baseline.at(horizon)
            risk = f"= 1 − exp(−{rounded(hazard, 1 / (hazard or 1))} × exp(η {signed(-baseline.centre)}))"
        else:
            why = "follow-up ended earlier" if baseline.follow_up < horizon else "there is no baseline"
            risk = f"is unknown: {why}"
        lines.append(
            ", ".join(filter(None, [f"risk by {hazards.time_text(model, horizon)}", stratum])) + f" {risk}"
        )
    return lines
