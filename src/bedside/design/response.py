"""From a formula's left side to the outcome of every row."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from bedside.core.arrays import Bools
from bedside.core.disclosure import Private
from bedside.core.errors import InputError, Problems
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.data.levels import as_category, is_category
from bedside.data.names import quote_name
from bedside.data.origin import level_codes
from bedside.design.classes import refuse_doubtful_gaps
from bedside.design.events import known_outcomes, read_event, refuse_blank_for_no
from bedside.design.family_choice import choose_family
from bedside.design.formula import OutcomeExpression, no_such_column, parse_outcome
from bedside.design.frozen import Frozen, require
from bedside.design.outcome_values import read_amounts, read_levels, read_span, read_times
from bedside.design.statuses import read_status, refuse_blank_for_censored
from bedside.design.terms import spell_number
from bedside.design.weights import read_weights
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.families.ties import tied


class Response(Frozen):
    """The outcome as the development rows settled it, which `observe` replays on other tables."""

    text: str  # as the formula has it
    kind: Kind
    event: str | None = None  # in words, such as "status is 2"
    shift: float = 0.0  # c in `y - c`
    levels: tuple[str, ...] = ()  # an ordinal outcome's, lowest first, or the classes
    competing: tuple[str, ...] = ()  # statuses that are neither the event nor censoring

    @model_validator(mode="after")
    def _check(self) -> Self:
        expression = self.expression
        require(expression.shift == self.shift, "the shift differs from the text's")
        require(
            (expression.time is not None) == self.kind.has_time,
            "a survival outcome, and no other, is written Surv(…)",
        )
        require(self.kind.has_mean or not self.shift, "this outcome cannot be shifted")
        require(self.kind.has_levels == bool(self.levels), "levels go with an ordinal or nominal outcome")
        require(len(set(self.levels)) == len(self.levels), "a level is listed twice")
        return self

    @cached_property
    def expression(self) -> OutcomeExpression:
        return parse_outcome(self.text)

    def observe(self, frame: pd.DataFrame, weights: str | None = None) -> "Observed":
        expression = self.expression._replace(levels=self.levels)
        _require_columns(frame, expression)
        # Another file may give the same label another code.
        for label in level_codes(frame[expression.column]).values():
            if (self.event or "").casefold() == f"{expression.column} is {label}".casefold():
                expression = expression._replace(comparison=("==", label))
        return _observe(frame, expression, self.kind, weights, self.competing)


class Observed(NamedTuple):
    """The outcome of every row of a table, with NaN for a gap in its value or weight."""

    response: Response
    outcome: Outcome
    unknown: tuple[str, ...] = ()  # levels that were taken for gaps
    time_unit: str | None = None  # if the table shows it

    @property
    def usable(self) -> Bools:
        return ~np.isnan(self.outcome.values) & (self.outcome.weights > 0) & ~self.outcome.never_at_risk

    @property
    def notes(self) -> list[str]:
        response = self.response
        notes = []
        if response.expression.start and self.time_unit:
            notes.append(f"Follow-up is in days, from {' to '.join(response.expression.time_columns[::-1])}.")
        if self.unknown:
            words = some([f"'{level}'" for level in self.unknown])
            notes.append(
                Private(f"In {response.expression.column}, {words} means that the outcome is not known.")
            )
        return notes


def read_outcome(
    frame: pd.DataFrame, expression: OutcomeExpression, family: str | None = None, weights: str | None = None
) -> Observed:
    _require_columns(frame, expression)
    return _observe(frame, expression, choose_family(frame, expression, family).kind, weights)


def require_variation(response: Response, outcome: Outcome) -> None:
    """Refuse rows from which nothing can be learned: none at all, no events, or one value throughout."""
    if not len(outcome):
        raise InputError(f"No row is left that has the outcome {response.text}. Check the table for gaps.")
    rows = f"the {len(outcome):,} usable rows"
    if response.kind.has_event and not outcome.event.any():
        raise InputError(f"There are no events among {rows} for {response.text}. Check the outcome's coding.")
    if not response.kind.has_time and np.ptp(outcome.values) == 0:
        raise InputError(
            f"The outcome {response.text} is the same in all {rows}: it has only one class or value. "
            "Check the outcome's coding."
        )


def without_empty_levels(response: Response, outcome: Outcome) -> tuple[Response, Outcome]:
    present, values = np.unique(outcome.values, return_inverse=True)
    levels = tuple(outcome.levels[int(k)] for k in present)
    outcome = replace(outcome, values=values.astype(float), levels=levels)
    return response.model_copy(update={"levels": levels}), outcome


def column_of(frame: pd.DataFrame, name: str, role: str) -> pd.Series:
    if not isinstance(name, str):
        raise InputError(f"{role} must be the name of a column of the table.")
    if name not in frame.columns:
        raise InputError(f"{role} must name a column. {no_such_column(name, frame.columns.tolist())}")
    return frame[name]


def _require_columns(frame: pd.DataFrame, expression: OutcomeExpression) -> None:
    if not len(frame):
        raise InputError("The table has no rows.")
    for name in expression.columns:
        if column_of(frame, name, "The outcome").isna().all():
            raise InputError(f"Column '{name}' is empty, so no row has an outcome. Choose another outcome.")


def _observe(
    frame: pd.DataFrame,
    expression: OutcomeExpression,
    kind: Kind,
    weights: str | None,
    known: tuple[str, ...] | None = None,
) -> Observed:
    column, unknown = known_outcomes(frame[expression.column], expression)
    problems, event, status, unit, weighted = Problems(), None, None, None, np.ones(len(frame))
    levels: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()
    span = None
    with problems.gathered():
        if kind.has_classes and not expression.levels:
            refuse_doubtful_gaps(frame[expression.column], unknown)
        if kind.has_levels:
            values, levels = read_levels(column, expression, kind)
        elif kind.has_event or expression.comparison:
            refuse_blank_for_no(frame[expression.column])
            values, event = read_event(column, expression)
        else:
            values = read_amounts(column, expression, kind)
    with problems.gathered():
        if expression.time is not None:
            time, unit = read_times(frame, expression.time, expression.start)
            refuse_blank_for_censored(frame[expression.column], time, expression)
            if expression.entry:
                span = read_span(frame, expression.entry, time)
                time = tied(span[:, 1] - span[:, 0])
    with problems.gathered():
        if weights is not None:
            weighted = read_weights(column_of(frame, weights, option("weights")))
    problems.refuse()

    if expression.time is not None:
        status, competing = read_status(column, values, expression, known)
        values = np.where(np.isnan(values), np.nan, time)
    response = Response(
        text=expression.text,
        kind=kind,
        event=event,
        shift=expression.shift,
        levels=levels,
        competing=competing,
    )
    return Observed(response, Outcome(kind, values, weighted, status, levels, span), tuple(unknown), unit)


def outcome_notes(response: Response, outcome: Outcome, listed: tuple[str, ...], exposed: bool) -> list[str]:
    notes = []
    if absent := [level for level in listed if level not in response.levels]:
        notes.append(f"No usable row has the outcome {some(absent)}, so the model gives it no probability.")
    if response.kind.is_whole and outcome.values.min() > 0 and not exposed:
        name, least = response.expression.column, spell_number(outcome.values.min() + response.shift)
        notes.append(
            Private(
                f"{name} is never below {least}, but a count model expects some zeros. It may fit better "
                f"with the minimum subtracted: {quote_name(name)} - {least} ~ …"
            )
        )
    return notes


def non_event_notes(column: pd.Series, outcome: Outcome) -> list[str]:
    """A misspelt event, or a word for a gap, would otherwise pass unseen for a patient without the event."""
    if not outcome.kind.is_yes_or_no or not is_category(column):
        return []
    levels = as_category(column[~outcome.event]).levels
    named, unnamed = (
        f"In {column.name}, {which} count as no event." for which in (f"{some(levels)} all", "several values")
    )
    return [Private(named, unnamed)] if len(levels) > 1 else []
