"""The values of an outcome that is no event: follow-up times, counts, measurements, levels and classes."""

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.data.checks import as_numbers, require_readable, unusable_reason
from bedside.data.dates import time_between
from bedside.data.levels import as_category, has_stored_order, is_category, level_text, match_levels
from bedside.data.names import quote_name
from bedside.data.origin import example, refuse_rows, remembered
from bedside.design.events import as_written
from bedside.design.formula import OutcomeExpression
from bedside.design.limits import MAX_CLASSES, MAX_ORDINAL_LEVELS
from bedside.design.terms import Variable, spell_number, transform
from bedside.families.kinds import Kind
from bedside.families.ties import tied


def read_times(frame: pd.DataFrame, time: Variable, start: str | None) -> tuple[Floats, str | None]:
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


def read_span(frame: pd.DataFrame, entry: Variable, exit: Floats) -> Floats:
    """Each row's entry and exit, on one clock."""
    start = read_times(frame, entry, None)[0]
    span = tied(np.r_[start, exit]).reshape(2, -1).T
    fault, remedy = "has an entry that is after the exit", "Surv(…) takes the entry, and then the exit."
    refuse_rows(
        frame[entry.column], span[:, 0] > span[:, 1], fault, f"{remedy} Correct it, or empty the cell."
    )
    return span


def read_amounts(column: pd.Series, expression: OutcomeExpression, kind: Kind) -> Floats:
    values = as_numbers(column) - expression.shift
    if kind.is_whole:
        after = f" after subtracting {spell_number(expression.shift)}" if expression.shift else ""
        remedy = (
            "Subtract no more than its minimum." if expression.shift else "Correct it, or empty the cell."
        )
        refuse_rows(column, values < 0, f"has a negative count{after}", remedy)
        remedy = (
            f"Counts are whole numbers. For a measurement use {option('family', 'gaussian')}; for a rate, "
            "an offset."
        )
        refuse_rows(column, values % 1 > 0, f"has a fractional count{after}", remedy)
    return values


def read_levels(
    column: pd.Series, expression: OutcomeExpression, kind: Kind
) -> tuple[Floats, tuple[str, ...]]:
    levels = expression.levels
    if not levels:
        require_readable(column)
        levels = as_category(column).levels
        if kind.is_ordered and is_category(column) and not has_stored_order(column):
            raise InputError(
                f"Column '{column.name}' is text with no stored order, and the alphabet is no guide. "
                f"List its levels from lowest to highest, as in {ordered_example(column)}."
            )
    if kind.has_classes and len(levels) > MAX_CLASSES:
        raise InputError(
            f"Column '{column.name}' has {len(levels):,} different values, and the limit is {MAX_CLASSES} "
            "classes. Group them."
        )
    if len(levels) > MAX_ORDINAL_LEVELS:
        raise InputError(
            f"Column '{column.name}' has {len(levels):,} levels, and the limit for an ordinal outcome is "
            f"{MAX_ORDINAL_LEVELS}. Group them, or use {option('family', 'gaussian')}."
        )
    places = match_levels(column, levels)
    remedy = f"The levels are {some(levels)}. Correct the cell, or list its value in ordered(…)."
    if kind.has_classes and (places == -2).any():
        as_gap = option("na", f"{column.name}={level_text(column.iloc[int(np.argmax(places == -2))])}")
        remedy = f"The classes are {some(levels)}. Correct the cell, or leave its rows out with {as_gap}."
    refuse_rows(column, places == -2, "has a value that is not one of the outcome's levels", remedy)
    return np.where(places < 0, np.nan, places), levels


def ordered_example(column: pd.Series) -> str:
    listed = ", ".join(map(as_written, as_category(column).levels[:MAX_ORDINAL_LEVELS]))
    return f"ordered({quote_name(str(column.name))}, {listed})"
