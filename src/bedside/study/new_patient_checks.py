"""What a table of new patients must pass before it is scored: the same checks as one for development."""

import math
from typing import NamedTuple

import pandas as pd

from bedside.core.errors import InputError, Problems
from bedside.core.settings import ValidateSettings
from bedside.data.checks import as_numbers
from bedside.data.origin import reading_notes
from bedside.design.events import refuse_doubtful_status
from bedside.design.formula import parse_outcome
from bedside.design.non_predictors import Identity, screen_rows
from bedside.design.outcome_slips import refuse_slips
from bedside.design.response import Observed, column_of, read_outcome
from bedside.design.statuses import require_plain_censoring
from bedside.design.table_checks import Roles
from bedside.design.weights import Weighting, settle_weighting
from bedside.families import usual_family
from bedside.families.kinds import Kind
from bedside.models.portable.model import Model
from bedside.models.portable.reading import find_columns


class Screened(NamedTuple):
    frame: pd.DataFrame  # with counts expanded, and sampling weights scaled
    observed: Observed
    identity: Identity
    weighting: Weighting
    notes: list[str]


def screen_new_patients(frame: pd.DataFrame, model: Model | None, settings: ValidateSettings) -> Screened:
    expression = model.response.expression if model else parse_outcome(settings.outcome or "")
    for name in expression.columns:
        column_of(frame, name, "The outcome")
    Roles(settings.weights, cluster=settings.cluster, as_is=settings.as_is).require_columns(frame)
    weights = None if settings.weights is None else frame[settings.weights]

    problems, observed, headers, ranges = Problems(), None, {}, {}
    with problems.gathered():
        weighting = settle_weighting(weights, settings.weight_kind, len(frame))
    with problems.gathered():
        if not model and expression.column not in settings.as_is:
            refuse_doubtful_status(frame[expression.column], expression)
        observed = _observe(frame, model, settings)
        if expression.column not in settings.as_is:
            refuse_slips(frame[expression.column], observed.outcome)
        is_censored = settings.competing == "censor" or (
            model and model.disregards_competing and not settings.competing
        )
        if expression.time and not is_censored:
            require_plain_censoring(
                frame[expression.column], expression, model.response.competing if model else None
            )
    if model:
        needed = model.pruned()
        with problems.gathered():
            headers = find_columns(frame, needed.inputs)
        ranges = {
            headers[k]: (own.low, own.high) if own.has_range else (math.nan, math.nan)
            for part in needed.linear_predictors[::-1]
            for k, own in part.design.numbers.items()
            if k in headers
        }
    for name in ranges:
        with problems.gathered():
            as_numbers(frame[name])
    given = [name for name in settings.risks if name in frame.columns and name not in ranges]
    used = [*headers.values(), *settings.risks]
    reserved = [*used, *filter(None, [settings.weights, settings.by])]
    screen = screen_rows(
        dict(frame.items()), expression, observed, settings.cluster, reserved, settings.as_is, problems
    )
    with problems.gathered():
        screen.refuse_strays([*ranges, *given], ranges | dict.fromkeys(given, (0, 1)))
    problems.refuse()

    notes = [*screen.identity.notes, *weighting.notes(settings.weights)]
    notes += reading_notes(frame, [*expression.columns, *used])
    if settings.weights is not None:
        frame = weighting.applied(frame, settings.weights)
        observed = _observe(frame, model, settings)
    assert observed is not None
    return Screened(frame, observed, screen.identity, weighting, notes)


def _observe(frame: pd.DataFrame, model: Model | None, settings: ValidateSettings) -> Observed:
    """Every row's outcome: the model's own, or the one that the user wrote."""
    if model:
        observed = model.response.observe(frame, settings.weights)
    else:
        expression = parse_outcome(settings.outcome or "")
        family = usual_family(expression.kind or Kind.BINARY).name
        observed = read_outcome(frame, expression, family, settings.weights)
    if settings.risks and not observed.outcome.kind.has_event:
        raise InputError(
            f"A column of risks gives the risk of one event, but the outcome {observed.response.text} is "
            f"{observed.outcome.kind}. Give an outcome such as y >= 3, or validate a model alone."
        )
    return observed
