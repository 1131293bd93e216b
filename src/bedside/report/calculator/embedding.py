"""The model as the page's script gets it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bedside.design.design import Design
from bedside.models.portable.model import Model
from bedside.models.portable.reading import read_new_rows
from bedside.models.portable.row_notes import RowNotes
from bedside.report.calculator.fields import Field
from bedside.report.effects.profiles import typical

# These reach the page through its template and its fields, or not at all. Any new field reaches the script,
# which gives no number until known.js lists it.
_LEFT_OUT: dict[str, Any] = {
    **dict.fromkeys(["title", "formula", "time_unit", "outcome_label", "rows", "performance"], True),
    **dict.fromkeys(["labels", "units", "na", "at_limit"], True),
    "linear_predictors": {"__all__": {"design": {"notes"}}},
}


def embedded(model: Model, fields: Sequence[Field], horizons: Sequence[float]) -> dict[str, Any]:
    """With what only Python can work out: the entry from the formula, and the levels that a part refuses."""
    saved = model.model_dump(mode="json", exclude_defaults=True, exclude=_LEFT_OUT)
    if model.entry:
        saved["entry"] = {"column": model.entry.column, "steps": model.entry.steps}
    for predictor, own in zip(model.linear_predictors, saved["linear_predictors"], strict=True):
        for field in fields:
            if refused := _refused(predictor.design, field):
                own["design"]["categories"][field.name]["refused"] = refused
    return saved | {"horizons": sorted(horizons)}


def _refused(design: Design, field: Field) -> list[str]:
    """A later part learns from fewer patients, and so may lack a level that the form offers."""
    category = design.categories.get(field.name)
    lacking = [each for each in field.levels if category and each not in category.named]
    if not lacking:
        return []
    patients = {name: typical(design, name) for name in design.inputs} | {field.name: pd.Categorical(lacking)}
    notes = RowNotes(len(lacking))
    read_new_rows(pd.DataFrame(patients), design, notes)
    return [level for level, blocked in zip(lacking, notes.blocked, strict=True) if blocked]
