"""From an equation's file to a model."""

from itertools import pairwise

from bedside import families
from bedside.core.errors import InputError
from bedside.core.phrases import some
from bedside.design.events import COMPARISON_WORDS
from bedside.design.formula import OutcomeExpression, parse_outcome
from bedside.design.response import Response
from bedside.design.terms import spell_number
from bedside.families import FAMILIES, Family, usual_family
from bedside.families.kinds import Kind
from bedside.models.portable.baseline import Baseline
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.model import Model
from bedside.models.published.file import Equation
from bedside.models.published.inputs import published_design, terms_among
from bedside.models.published.printed import Parameters
from bedside.models.published.typed import read_parameters


def published_model(equation: Equation) -> Model:
    outcome = parse_outcome(equation.outcome)
    family = _family(equation.family, outcome)
    response = _response(equation, outcome, family.kind)
    found = read_parameters(equation, family, outcome.shift)
    if family.kind.has_time and not found.hazards:
        raise InputError(
            "A survival model needs its baseline: under [survival], the chance of no event by each time when "
            "the sum is 0, as in 5 = 0.774."
        )
    design = published_design(equation, found.summands, list(found.hazards))
    if shared := sorted(set(outcome.columns) & set(design.inputs)):
        raise InputError(f"{shared[0]} is part of the outcome, so it cannot also be a predictor.")
    # Without an intercept of its own, a family takes the constant into its thresholds or baselines.
    constant = sum(each.coefficient for each in found.summands if not each.parts)
    coefficients = (each.coefficient for each in terms_among(found.summands))
    predictor = LinearPredictor(
        part="outcome",
        family=family.name,
        link=family.link.name,
        intercept=constant if family.has_intercept else None,
        thresholds=_thresholds(found, response.levels, constant),
        coefficients=dict(zip(design.names, coefficients, strict=True)),
        theta=found.theta,
        variance=equation.variance,
        design=design,
        baselines=_baselines(found, constant),
    )
    own = {*design.inputs, *outcome.columns}
    return Model(
        format=2,
        title=equation.title,
        response=response,
        outcome_label=equation.outcome_label,
        time_unit=equation.time_unit,
        labels={name: text for name, text in equation.labels.items() if name in own},
        units={name: text for name, text in equation.units.items() if name in own},
        horizon=_horizon(equation.horizon, found),
        rule="single",
        linear_predictors=(predictor,),
    )


def _family(name: str | None, outcome: OutcomeExpression) -> Family:
    implied = outcome.kind or (Kind.BINARY if outcome.comparison else None)
    if name is None and implied is None:
        known = ", ".join(each.name for each in FAMILIES.values() if not each.is_joint)
        raise InputError(f'Give the family, as in family = "binomial". Choose from: {known}.')
    family = usual_family(implied) if name is None and implied else families.family(name or "")
    kind = family.kind
    if family.is_joint:
        raise InputError(
            f"An equation has one linear predictor, and the {family.name} family has several. "
            "Such a model can only be fitted, and not defined."
        )
    if kind.has_time and outcome.time is None:
        raise InputError(
            f'The {family.name} family needs a time and a status: outcome = "Surv(years, died)".'
        )
    is_unsuited = (kind.has_levels and outcome.comparison) or (outcome.shift and not kind.has_mean)
    if is_unsuited or outcome.kind not in (None, kind):
        raise InputError(f"The {family.name} family does not suit the outcome {outcome.text}.")
    if outcome.entry:
        raise InputError(
            "A published baseline counts from time 0, so give Surv(time, status), with no entry."
        )
    return family


def _response(equation: Equation, outcome: OutcomeExpression, kind: Kind) -> Response:
    levels = (outcome.levels or equation.levels.get(outcome.column, ())) if kind.has_levels else ()
    if kind.has_levels and not len(set(levels)) == len(levels) > 1:
        raise InputError(
            "An ordinal outcome needs each of its levels once, from lowest to highest: outcome = "
            f'\'ordered({outcome.column}, "mild", "moderate", "severe")\'.'
        )
    sign, value = outcome.comparison or ("", "")
    event = f"{outcome.column} {COMPARISON_WORDS[sign]} {value}" if sign else None
    return Response(text=outcome.text, kind=kind, event=event, shift=outcome.shift, levels=levels)


def _thresholds(found: Parameters, levels: tuple[str, ...], constant: float) -> tuple[float, ...]:
    if len(found.thresholds) != len(levels[1:]):
        raise InputError(
            f"The outcome has {len(levels)} levels, so thresholds = […] needs {len(levels) - 1}, and has "
            f"{len(found.thresholds)}. Write decimals with a point."
        )
    if any(low > high for low, high in pairwise(found.thresholds)):
        raise InputError(
            "The thresholds must increase: the chance of a level above the k-th has the logit η − threshold. "
            "If the paper has intercepts that are added to η, change their signs."
        )
    return tuple(threshold - constant for threshold in found.thresholds)


def _baselines(found: Parameters, constant: float) -> tuple[Baseline, ...]:
    baselines = []
    for stratum, own in found.hazards.items():
        times, hazard = zip(*sorted(own.items()), strict=True)
        if any(early > late for early, late in pairwise(hazard)):
            raise InputError("The equation's risk falls with time. Check its baselines.")
        centre = found.centres.get(stratum, 0) - constant
        baselines.append(
            Baseline(centre=centre, follow_up=times[-1], times=times, hazard=hazard, between="unknown")
        )
    return tuple(baselines)


def _horizon(given: float | None, found: Parameters) -> float | None:
    """The first that was typed, unless another is named."""
    times = list(dict.fromkeys(time for own in found.hazards.values() for time in own))
    if given not in (None, *times):
        raise InputError(
            f"The horizon {spell_number(given or 0)} has no baseline. The equation has one for "
            f"{some(list(map(spell_number, times)))}."
        )
    return given or next(iter(times), None)
