"""From a formula's left side to the outcome of every row."""

from dataclasses import replace
from typing import NamedTuple, Self, get_args

import numpy as np
import pandas as pd
from pydantic import model_validator

from bedside.core.arrays import Bools, Floats
from bedside.core.choices import Family
from bedside.core.errors import InputError, Problems, require_choice
from bedside.core.phrases import count_of, some
from bedside.data import (
    as_numbers,
    has_stored_order,
    match_levels,
    quote_name,
    require_usable,
    row_name,
    unusable_reason,
)
from bedside.data.checks import require_readable
from bedside.data.dates import time_between
from bedside.data.origin import example, remembered
from bedside.design.columns import as_category, is_category
from bedside.design.events import as_written, known_outcomes, likely_events, read_event, read_status
from bedside.design.formula import OutcomeExpression, no_such_column, parse_outcome
from bedside.design.frozen import Frozen, require
from bedside.design.limits import MAX_ORDINAL_LEVELS
from bedside.design.terms import Variable, spell_number, transform
from bedside.design.weights import read_weights
from bedside.design.wording import refuse_rows
from bedside.families.kinds import KIND_OF, Kind
from bedside.families.outcomes import Outcome
from bedside.families.ties import tied


class Response(Frozen):
    """The outcome as the development rows settled it, which `observe` replays on other tables."""

    text: str  # as the formula has it
    kind: Kind
    event: str | None = None  # in words, such as "status is 2"
    shift: float = 0.0  # c in `y - c`
    levels: tuple[str, ...] = ()  # ordinal, lowest first
    competing: tuple[str, ...] = ()  # statuses that are neither the event nor censoring

    @model_validator(mode="after")
    def _check(self) -> Self:
        expression = self.expression
        require(expression.shift == self.shift, "the shift differs from the text's")
        require((expression.form == "survival") == (self.kind == "survival"), "only survival has Surv(…)")
        require(self.kind in ("count", "continuous") or not self.shift, "this outcome cannot be shifted")
        require((self.kind == "ordinal") == bool(self.levels), "levels go with an ordinal outcome")
        require(len(set(self.levels)) == len(self.levels), "a level is listed twice")
        return self

    @property
    def expression(self) -> OutcomeExpression:
        return parse_outcome(self.text)

    def observe(self, frame: pd.DataFrame, weights: str | None = None) -> "Observed":
        expression = self.expression._replace(levels=self.levels)
        _require_columns(frame, expression)
        return _observe(frame, expression, self.kind, weights)


class Observed(NamedTuple):
    """The outcome of every row of a table, with NaN for a gap in its value or weight."""

    response: Response
    outcome: Outcome
    unknown: tuple[str, ...] = ()  # levels that were taken for gaps
    time_unit: str | None = None  # if the table shows it

    @property
    def usable(self) -> Bools:
        return ~np.isnan(self.outcome.values) & (self.outcome.weights > 0)

    @property
    def notes(self) -> list[str]:
        response = self.response
        notes = [f"The event is: {response.event}."] if response.event else []
        if response.expression.start and self.time_unit:
            notes.append(f"Follow-up is in days, from {' to '.join(response.expression.time_columns[::-1])}.")
        if self.unknown:
            words = some([f"'{level}'" for level in self.unknown])
            notes.append(f"In {response.expression.column}, {words} means that the outcome is not known.")
        return notes


def read_outcome(
    frame: pd.DataFrame,
    expression: OutcomeExpression,
    family: Family | None = None,
    weights: str | None = None,
) -> Observed:
    _require_columns(frame, expression)
    return _observe(frame, expression, KIND_OF[choose_family(frame, expression, family)], weights)


def choose_family(frame: pd.DataFrame, expression: OutcomeExpression, family: Family | None) -> Family:
    """The family that the outcome implies, or the given one if it suits the outcome."""
    if family is not None:
        require_choice("family", family, get_args(Family))
    forms: dict[str, Family] = {"survival": "cox", "ordered": "ordinal"}
    if implied := forms.get(expression.form):
        if family not in (None, implied):
            raise InputError(f"The outcome {expression.text} needs the {implied} family. Leave out --family.")
        return implied
    if family == "cox":
        raise InputError("The cox family needs a time and a status on the left: Surv(time, status) ~ …")
    if (family == "ordinal" and expression.comparison) or (
        family in ("ordinal", "binomial") and expression.shift
    ):
        raise InputError(f"The {family} family does not suit {expression.text}. Use the column as it is.")
    if family is not None:
        return family
    column, _ = known_outcomes(frame[expression.column], expression)
    if expression.comparison or (column.nunique() <= 2 and not expression.shift):
        return "binomial"
    raise InputError(
        f"Column '{column.name}' has {column.nunique():,} different values. {_suggestion(column)}"
    )


def require_variation(response: Response, outcome: Outcome) -> None:
    """Refuse rows from which nothing can be learned: none at all, no events, or one value throughout."""
    if not len(outcome):
        raise InputError(f"No row is left that has the outcome {response.text}. Check the table for gaps.")
    rows = f"the {len(outcome):,} usable rows"
    if response.kind in ("binary", "survival") and not outcome.event.any():
        raise InputError(f"There are no events among {rows} for {response.text}. Check the outcome's coding.")
    if response.kind != "survival" and np.ptp(outcome.values) == 0:
        raise InputError(
            f"The outcome {response.text} is the same in all {rows}: it has only one class or value. "
            "Check the outcome's coding."
        )


def without_empty_levels(response: Response, outcome: Outcome) -> tuple[Response, Outcome]:
    present, values = np.unique(outcome.values, return_inverse=True)
    levels = tuple(outcome.levels[int(k)] for k in present)
    return response.model_copy(update={"levels": levels}), replace(
        outcome, values=values.astype(float), levels=levels
    )


def column_of(frame: pd.DataFrame, name: str, role: str) -> pd.Series:
    if not isinstance(name, str):
        raise InputError(f"{role} must be the name of a column of the table.")
    if name not in frame.columns:
        raise InputError(f"{role}: {no_such_column(name, frame.columns.tolist())}")
    return frame[name]


def _require_columns(frame: pd.DataFrame, expression: OutcomeExpression) -> None:
    if not len(frame):
        raise InputError("The table has no rows.")
    for name in expression.columns:
        if column_of(frame, name, "The outcome").isna().all():
            raise InputError(f"Column '{name}' is empty, so no row has an outcome. Choose another outcome.")


def _observe(frame: pd.DataFrame, expression: OutcomeExpression, kind: Kind, weights: str | None) -> Observed:
    column, unknown = known_outcomes(frame[expression.column], expression)
    problems, event, status, unit, weighted = Problems(), None, None, None, np.ones(len(frame))
    levels: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()
    with problems.gathered():
        if kind == "ordinal":
            values, levels = _ordinal(column, expression)
        elif kind in ("binary", "survival") or expression.comparison:
            _refuse_blank_for_no(frame[expression.column])
            values, event = read_event(column, expression)
        else:
            values = _measured(column, expression, kind)
    with problems.gathered():
        if expression.time is not None:
            time, unit = _follow_up(frame, expression.time, expression.start)
    with problems.gathered():
        if weights is not None:
            weighted = read_weights(column_of(frame, weights, "--weights"))
    problems.refuse()

    if expression.time is not None:
        status, competing = read_status(column, values)
        values = np.where(np.isnan(values), np.nan, time)
    response = Response(
        text=expression.text,
        kind=kind,
        event=event,
        shift=expression.shift,
        levels=levels,
        competing=competing,
    )
    return Observed(response, Outcome(kind, values, weighted, status, levels), tuple(unknown), unit)


def _follow_up(frame: pd.DataFrame, time: Variable, start: str | None) -> tuple[Floats, str | None]:
    """With its unit, if the table shows it."""
    clock, unit = frame[time.column], remembered(frame, "units").get(time.column)
    if start is None:
        if clock.dtype.kind in "MO" and unusable_reason(clock) == "holds dates":
            raise InputError(
                f"Column '{clock.name}' holds dates ({example(clock, clock.notna())}), and Surv(…) needs a "
                f"length of time. In it, subtract the column of starting dates from {quote_name(clock.name)}."
            )
        recorded = as_numbers(clock)
    elif (days := time_between(frame[start], clock)) is None:
        recorded = as_numbers(clock) - as_numbers(frame[start])
    else:
        recorded, unit = days, "days"
    times = tied(transform(recorded, time.steps))
    invalid = ~np.isnan(recorded) & ~((times >= 0) & np.isfinite(times))
    refuse_rows(clock, invalid, "gives a negative follow-up time", "Correct it, or empty the cell.")
    return times, None if time.steps else unit


def _refuse_blank_for_no(column: pd.Series) -> None:
    """A flag that is Y or blank would lose everyone without the event."""
    blank = column.isna()
    if blank.any() and column.nunique() == 1:
        raise InputError(
            f"Column '{column.name}' has only one value ({example(column, ~blank)}), and is blank in "
            f"{count_of(int(blank.sum()), 'row')} ({row_name(column, int(blank.argmax()))} is the first). "
            "A blank means that the outcome is not known. If it means no event, type N or 0 in those cells."
        )


def _measured(column: pd.Series, expression: OutcomeExpression, kind: Kind) -> Floats:
    values = as_numbers(column) - expression.shift
    if kind == "count":
        after = f" after subtracting {spell_number(expression.shift)}" if expression.shift else ""
        remedy = (
            "Subtract no more than its minimum." if expression.shift else "Correct it, or empty the cell."
        )
        refuse_rows(column, values < 0, f"has a negative count{after}", remedy)
        remedy = "Counts are whole numbers. For a measurement use --family gaussian; for a rate, an offset."
        refuse_rows(column, values % 1 > 0, f"has a fractional count{after}", remedy)
    return values


def _ordinal(column: pd.Series, expression: OutcomeExpression) -> tuple[Floats, tuple[str, ...]]:
    levels = expression.levels
    if not levels:
        require_readable(column)
        levels = as_category(column).levels
        if is_category(column) and not has_stored_order(column):
            raise InputError(
                f"Column '{column.name}' is text with no stored order, and the alphabet is no guide. "
                f"List its levels from lowest to highest, as in {_ordered_example(column)}."
            )
    if len(levels) > MAX_ORDINAL_LEVELS:
        raise InputError(
            f"Column '{column.name}' has {len(levels):,} levels, and the limit for an ordinal outcome is "
            f"{MAX_ORDINAL_LEVELS}. Group them, or use --family gaussian."
        )
    places = match_levels(column, levels)
    remedy = f"The levels are {some(levels)}. Correct the cell, or list its value in ordered(…)."
    refuse_rows(column, places == -2, "has a value that is not one of the outcome's levels", remedy)
    return np.where(places < 0, np.nan, places), levels


def _ordered_example(column: pd.Series) -> str:
    listed = ", ".join(map(as_written, as_category(column).levels[:MAX_ORDINAL_LEVELS]))
    return f"ordered({quote_name(str(column.name))}, {listed})"


def _suggestion(column: pd.Series) -> str:
    require_usable(column)
    name, levels = quote_name(str(column.name)), as_category(column).levels
    if is_category(column):
        return (
            f"If they are ordered, list them from lowest to highest, as in {_ordered_example(column)}, which "
            f"means --family ordinal. To predict one of them, write {likely_events(column)[0]} instead."
        )
    values = column.dropna().to_numpy()
    if np.any(values % 1 != 0) or values.min() < 0:
        return "Say how to model it: for a measurement, add --family gaussian."
    graded = f"--family ordinal for a grade, or {name} >= {levels[len(levels) // 2]} for an event"
    counted = "--family negbin or --family poisson for a count, --family gaussian for a measurement"
    first, second = (graded, counted) if len(levels) <= 7 else (counted, graded)
    return f"Say how to model it: {first}; or else {second}."
