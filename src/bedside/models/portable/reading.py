"""Reading new patients' cells as the development table's were, with a note on each row that needs one."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bedside.core.arrays import Ints
from bedside.core.errors import InputError, did_you_mean
from bedside.core.phrases import some
from bedside.data.checks import as_numbers
from bedside.data.declared import Declared
from bedside.data.levels import Category, level_key, level_text, match_levels
from bedside.data.origin import remember, remembered
from bedside.data.reading import read_table
from bedside.data.spellings import says_no_value
from bedside.design.columns import Columns
from bedside.design.design import Design
from bedside.design.events import PLAIN_CODINGS
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.models.portable.noting import note_rows
from bedside.models.portable.row_notes import RowNotes

if TYPE_CHECKING:
    from bedside.models.portable.model import Model

_HOURS = {"seconds": 1 / 3600, "minutes": 1 / 60, "hours": 1, "days": 24, "weeks": 168}


def read_for(model: "Model", table: object, **options: Any) -> pd.DataFrame:
    """As `read_table`, but with the codes and units that the model was developed with."""
    categories = [name for each in model.linear_predictors for name in each.design.categories]
    saved = Declared(model.na, model.at_limit, categories)
    return _in_model_units(read_table(table, saved=saved, **options), model)


def _in_model_units(frame: pd.DataFrame, model: "Model") -> pd.DataFrame:
    """Durations and percentages, whose unit depends on how a file stores them, in the model's own unit."""
    if not (stored := remembered(frame, "units")):
        return frame
    units = model.units
    numbers = {name: own for each in model.linear_predictors for name, own in each.design.numbers.items()}
    known = {level_key(name): name for name in (*units, *numbers)}
    for header, unit in stored.items():
        name = known.get(level_key(header))
        if name is None or header not in frame.columns or frame[header].dtype.kind not in "if":
            continue
        own = units.get(name, "")
        if unit in _HOURS and own in _HOURS and unit != own:
            factor = _HOURS[unit] / _HOURS[own]
        elif unit == "%" != own and name in numbers and _is_share(numbers[name], frame[header]):
            factor, own = 0.01, "shares of 1"
        else:
            continue
        frame = frame.assign(**{header: frame[header] * factor})
        remember(frame, "units", {header: own})
        remember(frame, "column_notes", {header: [f"{header} was converted from {unit} to {own}."]})
    return frame


def _is_share(number: NumberInput, percentages: pd.Series) -> bool:
    """Whether the model takes a share of 1, as it does for a given risk."""
    return number.plausible == (0, 1) or number.high <= 1 < percentages.median()


def read_new_rows(frame: pd.DataFrame, design: Design, notes: RowNotes) -> Columns:
    """Gaps stay gaps, whatever the notes say of them."""
    columns = read_columns(frame, design)
    note_rows(design.reader(columns), design, notes)
    return columns


def read_columns(frame: pd.DataFrame, design: Design) -> Columns:
    numbers, categories = {}, {}
    for name, header in find_columns(frame, design.inputs).items():
        if name in design.numbers:
            numbers[name] = as_numbers(frame[header])
        else:
            categories[name] = _category(frame[header], design.categories[name])
    return Columns.gather(np.arange(len(frame)), numbers, categories)


def read_for_all(frame: pd.DataFrame, designs: list[Design], notes: RowNotes) -> Columns:
    """The columns that any of several designs reads."""
    read = [read_new_rows(frame, design, notes) for design in designs]
    numbers = {name: own.number(name) for own in read for name in own.numbers}
    categories = {name: category for own in read for name, category in own.categories.items()}
    return Columns.gather(np.arange(len(frame)), numbers, categories)


def find_columns(frame: pd.DataFrame, names: list[str]) -> dict[str, str]:
    """Each name's header: itself, or else the only one that differs from it just in letter case."""
    present, wanted = set(frame.columns.tolist()), set(names)
    spellings: dict[str, list[str]] = {}
    for header in () if wanted <= present else present - wanted:
        spellings.setdefault(level_key(header), []).append(header)
    found = {name: [name] if name in present else spellings.get(level_key(name), []) for name in names}
    if absent := [name for name, headers in found.items() if len(headers) != 1]:
        raise InputError(
            f"The model needs {'the column' if len(absent) == 1 else 'the columns'} "
            f"{some([repr(name) for name in absent])}, which the table lacks."
            f"{did_you_mean(absent[0], sorted(present - wanted))} Add or rename what is absent."
        )
    return {name: headers[0] for name, headers in found.items()}


def _category(column: pd.Series, category: CategoryInput) -> Category:
    """The levels that the model knows, and then the others that these rows have."""
    known = category.named
    codes = match_levels(column, known).astype(np.int64)
    if (codes == -2).any() and column.dtype.kind == "O":
        codes[(codes == -2) & column.isin(filter(says_no_value, column.cat.categories))] = -1
    if (codes == -2).any() and not category.shares:
        codes = _as_yes_or_no(column, known, codes)
    if not (codes == -2).any():
        return Category(codes, known)
    others, unseen = pd.factorize(column[codes == -2])
    codes[codes == -2] = len(known) + others
    return Category(codes, (*known, *map(level_text, unseen.tolist())))


def _as_yes_or_no(column: pd.Series, levels: tuple[str, ...], codes: Ints) -> Ints:
    """A paper's no and yes say nothing of how a table spells them. One coding must fit the whole column."""
    keys = list(map(level_key, levels))
    for own in (coding for coding in PLAIN_CODINGS if sorted(keys) == list(coding)):
        for theirs in PLAIN_CODINGS:
            found = match_levels(column, [theirs[own.index(key)] for key in keys])
            if (found[codes != -1] >= 0).all():
                return np.where(codes == -1, -1, found).astype(np.int64)
    return codes
