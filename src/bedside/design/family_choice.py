"""The family that an outcome implies, or the advice on choosing one."""

import numpy as np
import pandas as pd

from bedside import families
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.data.checks import require_usable
from bedside.data.levels import as_category, is_category
from bedside.data.names import quote_name
from bedside.design.events import known_outcomes, likely_events
from bedside.design.formula import OutcomeExpression
from bedside.design.outcome_values import ordered_example
from bedside.families import Family, usual_family
from bedside.families.kinds import Kind


def choose_family(frame: pd.DataFrame, expression: OutcomeExpression, name: str | None) -> Family:
    """The family that the outcome implies, or the named one if it suits the outcome."""
    if name is None:
        return usual_family(expression.kind or _plain_kind(frame[expression.column], expression))
    family = families.family(name)
    kind = family.kind
    if expression.kind not in (None, kind):
        implied = usual_family(expression.kind or kind).name
        raise InputError(
            f"The outcome {expression.text} needs the {implied} family. Leave out {option('family')}."
        )
    if kind.has_time and expression.time is None:
        raise InputError(f"The {name} family needs a time and a status on the left: Surv(time, status) ~ …")
    if (kind.has_levels and expression.comparison) or (expression.shift and not kind.has_mean):
        raise InputError(f"The {name} family does not suit {expression.text}. Use the column as it is.")
    return family


def _plain_kind(column: pd.Series, expression: OutcomeExpression) -> Kind:
    column, _ = known_outcomes(column, expression)
    if expression.comparison or (column.nunique() <= 2 and not expression.shift):
        return Kind.BINARY
    # Words may be classes, a scale, or an event beside "Still in hospital". No list of words can tell which.
    raise InputError(
        f"Column '{column.name}' has {column.nunique():,} different values. {_suggestion(column)}"
    )


def _suggestion(column: pd.Series) -> str:
    require_usable(column)
    name, levels = quote_name(str(column.name)), as_category(column).levels
    if is_category(column):
        return (
            f"If they are ordered, list them from lowest to highest, as in {ordered_example(column)}, which "
            f"means {option('family', 'ordinal')}. If they are classes with no order, add "
            f"{option('family', 'multinomial')}. To predict one of them, write {likely_events(column)[0]} "
            "instead."
        )
    values = column.dropna().to_numpy()
    if np.any(values % 1 != 0) or values.min() < 0:
        return f"Say how to model it: for a measurement, add {option('family', 'gaussian')}."
    graded = (
        f"{option('family', 'ordinal')} for a grade, {option('family', 'multinomial')} for codes with no "
        f"order, or {name} >= {levels[len(levels) // 2]} for an event"
    )
    counted = (
        f"{option('family', 'negbin')} or {option('family', 'poisson')} for a count, "
        + f"{option('family', 'hurdle')} for one with many zeros, " * bool(np.mean(values == 0) > 0.2)
        + f"{option('family', 'gaussian')} for a measurement"
    )
    first, second = (graded, counted) if len(levels) <= 7 else (counted, graded)
    return f"Say how to model it: {first}; or else {second}."
