"""What a reader should know of how the outcome and the gaps were taken."""

import pandas as pd

from bedside.core.choices import Missing
from bedside.core.phrases import some
from bedside.data.names import quote_name
from bedside.design.columns import as_category, is_category
from bedside.design.predictors import Predictors
from bedside.design.response import Response
from bedside.design.terms import spell_number
from bedside.families.outcomes import Outcome


def outcome_notes(response: Response, outcome: Outcome, listed: tuple[str, ...], exposed: bool) -> list[str]:
    notes = []
    if absent := [level for level in listed if level not in response.levels]:
        notes.append(f"No usable row has the outcome {some(absent)}, so the model gives it no probability.")
    if response.kind.is_whole and outcome.values.min() > 0 and not exposed:
        name, least = response.expression.column, spell_number(outcome.values.min() + response.shift)
        notes.append(
            f"{name} is never below {least}, but a count model expects some zeros. It may fit better with "
            f"the minimum subtracted: {quote_name(name)} - {least} ~ …"
        )
    return notes


def non_event_notes(column: pd.Series, outcome: Outcome) -> list[str]:
    """A misspelt event, or a word for a gap, would otherwise pass unseen for a patient without the event."""
    if not outcome.kind.is_yes_or_no or not is_category(column):
        return []
    levels = as_category(column[~outcome.event]).levels
    return [f"In {column.name}, {some(levels)} all count as no event."] if len(levels) > 1 else []


def gap_notes(gaps: dict[str, int], missing: Missing, predictors: Predictors) -> list[str]:
    unfillable = predictors.right.unfillable
    counts = [f"{name} ({count:,})" for name, count in gaps.items() if name not in unfillable]
    how = " Numbers were filled with the median, and categories with Unknown." if missing == "fill" else ""
    return [f"Values are missing in {some(counts)}.{how}"] if counts else []
