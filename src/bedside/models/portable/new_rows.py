"""Reading new patients for a design, with a note on each row that needs one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats
from bedside.core.errors import InputError, did_you_mean
from bedside.core.phrases import some
from bedside.data import as_numbers, level_key, level_text, match_levels
from bedside.data.spellings import says_no_value
from bedside.design import Category, CategoryInput, Columns, Design, NumberInput
from bedside.design.terms import spell, transform

_UNSEEN = ""  # no real level is empty


class RowNotes:
    """Sentences about rows, and which rows get no prediction."""

    def __init__(self, rows: int) -> None:
        self._text = np.full(rows, "", dtype=object)
        self.blocked = np.zeros(rows, dtype=bool)

    def add(self, rows: Bools, sentence: str | Iterable[str]) -> None:
        """One sentence for all these rows, or one for each."""
        if rows.any():
            self._text[rows] += (
                np.array(sentence if isinstance(sentence, str) else list(sentence), object) + " "
            )

    def block(self, rows: Bools, sentence: str | Iterable[str]) -> None:
        self.add(rows, sentence)
        self.blocked |= rows

    def texts(self) -> list[str]:
        return [
            f"No prediction. {text[:-1]}" if blocked else text[:-1]
            for text, blocked in zip(self._text.tolist(), self.blocked.tolist(), strict=True)
        ]


def read_new_rows(frame: pd.DataFrame, design: Design) -> tuple[Columns, RowNotes]:
    notes = RowNotes(len(frame))
    numbers, categories = {}, {}
    flagged = {part.column for part in design.parts if part.missing}
    for name, header in find_columns(frame, design.inputs).items():
        if name in design.numbers:
            numbers[name] = _number(name, frame[header], design.numbers[name], name in flagged, notes)
        else:
            categories[name] = _category(name, frame[header], design.categories[name], notes)
    for name, steps in dict.fromkeys((part.column, part.steps) for part in design.parts if part.steps):
        undefined = ~np.isnan(numbers[name]) & ~np.isfinite(transform(numbers[name], steps))
        notes.block(undefined, f"{spell(name, steps)} does not exist for this value of {name}.")
    return Columns.gather(np.arange(len(frame)), numbers, categories), notes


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
        flag = ", with the model's adjustment for a missing value" if flagged else ""
        notes.add(np.isnan(values), f"{name} is missing, so the median ({number.median:.6g}) was used{flag}.")
    else:
        notes.block(np.isnan(values), f"{name} is missing.")
    outside = (values < number.low) | (values > number.high)
    notes.add(outside, f"{name} is outside the development range ({number.low:.6g} to {number.high:.6g}).")
    return values


def _category(name: str, column: pd.Series, category: CategoryInput, notes: RowNotes) -> Category:
    known = category.levels + category.pooled
    codes = match_levels(column, known).astype(np.int64)
    if (codes == -2).any() and column.dtype.kind == "O":
        codes[(codes == -2) & column.isin(filter(says_no_value, column.cat.categories))] = -1
    if category.unknown is None:
        notes.block(codes == -1, f"{name} is missing.")
    else:
        notes.add(codes == -1, f"{name} is missing, so it was counted as {category.unknown}.")
    unseen = codes == -2
    faults = (f"{name} is '{level_text(cell)}', a level not seen in development" for cell in column[unseen])
    if category.pool is None:
        notes.block(unseen, (f"{fault}." for fault in faults))
    else:
        notes.add(unseen, (f"{fault}, so it was counted as {category.pool}." for fault in faults))
    return Category(np.where(unseen, len(known), codes), (*known, _UNSEEN))
