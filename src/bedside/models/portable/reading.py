"""Reading new patients' cells as the development table's were, with a note on each row that needs one."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats
from bedside.core.errors import InputError, did_you_mean
from bedside.core.phrases import some
from bedside.data.checks import as_numbers
from bedside.data.declared import Declared
from bedside.data.levels import level_key, level_text, match_levels
from bedside.data.origin import remember, remembered
from bedside.data.reading import read_table
from bedside.data.spellings import says_no_value
from bedside.design.columns import Category, Columns
from bedside.design.design import Design
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.design.terms import spell, transform
from bedside.models.portable.row_notes import Reason, RowNotes

if TYPE_CHECKING:
    from bedside.models.portable.model import Model

_HOURS = {"seconds": 1 / 3600, "minutes": 1 / 60, "hours": 1, "days": 24, "weeks": 168}
_UNSEEN = ""  # no real level is empty


def read_for(model: "Model", table: object, **options: Any) -> pd.DataFrame:
    """As `read_table`, but with the codes and units that the model was developed with."""
    saved = Declared(model.na, model.at_limit, model.design.categories)
    return _in_model_units(read_table(table, saved=saved, **options), model)


def _in_model_units(frame: pd.DataFrame, model: "Model") -> pd.DataFrame:
    """Durations and percentages, whose unit depends on how a file stores them, in the model's own unit."""
    units, numbers = model.units, model.design.numbers
    known = {level_key(name): name for name in (*units, *numbers)}
    for header, unit in remembered(frame, "units").items():
        name = known.get(level_key(header))
        if name is None or header not in frame.columns or frame[header].dtype.kind not in "if":
            continue
        own = units.get(name, "")
        if unit in _HOURS and own in _HOURS and unit != own:
            factor = _HOURS[unit] / _HOURS[own]
        elif unit == "%" != own and name in numbers and numbers[name].high <= 1 < frame[header].median():
            factor, own = 0.01, "shares of 1"
        else:
            continue
        frame = frame.assign(**{header: frame[header] * factor})
        remember(frame, "units", {header: own})
        remember(frame, "column_notes", {header: [f"{header} was converted from {unit} to {own}."]})
    return frame


def read_new_rows(frame: pd.DataFrame, design: Design, notes: RowNotes) -> Columns:
    numbers, categories = {}, {}
    flagged = {part.column for part in design.parts if part.missing}
    for name, header in find_columns(frame, design.inputs).items():
        if name in design.numbers:
            numbers[name] = _number(name, frame[header], design.numbers[name], name in flagged, notes)
        else:
            categories[name] = _category(name, frame[header], design.categories[name], notes)
    for name, steps in dict.fromkeys((part.column, part.steps) for part in design.parts if part.steps):
        undefined = ~np.isnan(numbers[name]) & ~np.isfinite(transform(numbers[name], steps))
        notes.block(undefined, Reason.UNDEFINED, name, spell(name, steps))
    return Columns.gather(np.arange(len(frame)), numbers, categories)


def find_columns(frame: pd.DataFrame, names: list[str]) -> dict[str, str]:
    """Each name's header: itself, or else the only one that differs from it just in letter case."""
    present, wanted = set(frame.columns), set(names)
    spellings: dict[str, list[str]] = {}
    for header in present - wanted:
        spellings.setdefault(level_key(header), []).append(header)
    found = {name: [name] if name in present else spellings.get(level_key(name), []) for name in names}
    if absent := [name for name, headers in found.items() if len(headers) != 1]:
        raise InputError(
            f"The model needs {'the column' if len(absent) == 1 else 'the columns'} "
            f"{some([repr(name) for name in absent])}, which the table lacks."
            f"{did_you_mean(absent[0], sorted(present - wanted))} Add or rename what is absent."
        )
    return {name: headers[0] for name, headers in found.items()}


def _number(name: str, column: pd.Series, number: NumberInput, flagged: bool, notes: RowNotes) -> Floats:
    values = as_numbers(column)
    if number.fills:
        reason = Reason.MEDIAN_AND_FLAG_USED if flagged else Reason.MEDIAN_USED
        notes.add(np.isnan(values), reason, name, number.median)
    else:
        notes.block(np.isnan(values), Reason.MISSING, name)
    outside = (values < number.low) | (values > number.high)
    notes.add(outside, Reason.OUTSIDE_RANGE, name, number.low, number.high)
    return values


def _category(name: str, column: pd.Series, category: CategoryInput, notes: RowNotes) -> Category:
    known = category.levels + category.pooled
    codes = match_levels(column, known).astype(np.int64)
    if (codes == -2).any() and column.dtype.kind == "O":
        codes[(codes == -2) & column.isin(filter(says_no_value, column.cat.categories))] = -1
    if category.unknown is None:
        notes.block(codes == -1, Reason.MISSING, name)
    else:
        notes.add(codes == -1, Reason.COUNTED_AS_UNKNOWN, name, category.unknown)
    unseen: dict[str, list[int]] = {}
    if len(positions := np.flatnonzero(codes == -2)):
        for row, cell in zip(positions.tolist(), column.iloc[positions], strict=True):
            unseen.setdefault(level_text(cell), []).append(row)
    for level, rows in unseen.items():
        if category.pool is None:
            notes.block(np.array(rows), Reason.UNSEEN_LEVEL, name, level)
        else:
            notes.add(np.array(rows), Reason.POOLED_LEVEL, name, level, category.pool)
    return Category(np.where(codes == -2, len(known), codes), (*known, _UNSEEN))
