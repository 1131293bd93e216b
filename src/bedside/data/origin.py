"""What a table remembers of its file, in `attrs`: row numbers, labels, value codes, units and notes."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats
from bedside.core.errors import InputError
from bedside.core.phrases import count_of


class Shared(dict[str, Any]):
    """A mapping that pandas passes on as it is. It would copy a plain one at each access to a column."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


def file_rows(first: int = 1, skipped: Sequence[int] = ()) -> Shared:
    """The value of `attrs["rows"]`: the number of the first row of data, and those of later empty rows."""
    return Shared(first=first, skipped=list(skipped))


def row_name(data: pd.DataFrame | pd.Series, position: int) -> str:
    """Words that lead a user to `data.iloc[position]`, also after rows were left out or reordered."""
    label = data.index[position]
    rows = data.attrs.get("rows")
    if not isinstance(rows, Shared) or not isinstance(label, Integral):
        return f"the row with index {label}"
    number = rows["first"] + int(label)
    for skipped in rows["skipped"]:
        if skipped <= number:
            number += 1
    return f"row {number}"


def level_codes(column: pd.Series) -> dict[float, str]:
    """The level that each SPSS or Stata code stands for; empty for a column without value labels."""
    return dict(remembered(column, "codes").get(str(column.name), {}))


def stored_codes(column: pd.Series) -> Floats | None:
    """Each row's SPSS or Stata code, if every level has one."""
    code_of = {level: code for code, level in level_codes(column).items()}
    if not code_of or column.dtype.kind != "O" or not set(column.dropna().unique()) <= set(code_of):
        return None
    return np.asarray(column.astype(object).map(code_of), dtype=np.float64)


def example(column: pd.Series, where: pd.Series | Bools) -> str:
    """The first of these rows, with its cell."""
    position = int(np.argmax(np.asarray(where)))
    cell = column.iloc[position]
    text = cell if isinstance(cell, str) else str(cell).removesuffix(".0")
    return f"{row_name(column, position)} has '{text[:60]}'"


def refuse_rows(column: pd.Series, faulty: Bools, fault: str, remedy: str) -> None:
    """If any row is faulty, refuse with the first as the example."""
    if faulty.any():
        others = int(faulty.sum()) - 1
        more = f" (and {count_of(others, 'more row')})" if others else ""
        raise InputError(f"Column '{column.name}' {fault}: {example(column, faulty)}{more}. {remedy}")


def remember(table: pd.DataFrame, key: str, by_column: Mapping[str, Any]) -> None:
    """Add to what the table remembers of its columns, without touching a table that it was copied from."""
    if by_column:
        table.attrs = {**table.attrs, key: Shared({**remembered(table, key), **by_column})}


def remembered(data: pd.DataFrame | pd.Series, key: str) -> Shared:
    found = data.attrs.get(key)
    return found if isinstance(found, Shared) else Shared()


def is_typed(column: pd.Series) -> bool:
    """Whether a category was text in its source. Any other is one because somebody made it so."""
    return column.name in remembered(column, "typed")


def reading_notes(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """What a reader of the results should know of how the file and these columns were read."""
    by_column, whole = remembered(table, "column_notes"), table.attrs.get("notes")
    notes = [note for name in dict.fromkeys(columns) for note in by_column.get(name, ())]
    return [*whole, *notes] if isinstance(whole, tuple) else notes
