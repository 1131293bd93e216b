"""Refusing numbers that hold undeclared codes, with the options that settle them."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
import pandas as pd

from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import count_of, some
from bedside.data.levels import level_text
from bedside.data.origin import row_name, stored_codes
from bedside.data.screening.sentinels import Strays, find_strays

_MOST_EXPLAINED = 10


def refuse_strays(
    columns: Mapping[str, pd.Series],
    is_real: Callable[[str, float], bool] = lambda name, value: False,
    never_negative: Collection[str] = (),
) -> None:
    numbers = {name: _numbers_in(column) for name, column in columns.items() if column.dtype.kind in "ifO"}
    found = {
        name: strays
        for name, column in numbers.items()
        if (strays := find_strays(name, column.to_numpy(), never_negative=name in never_negative))
        and not all(is_real(name, value) for value, _ in strays.found)
    }
    if not found:
        return
    sentences = [_sentence(numbers[name], strays) for name, strays in list(found.items())[:_MOST_EXPLAINED]]
    if others := list(found)[_MOST_EXPLAINED:]:
        sentences.append(f"So {'does' if len(others) == 1 else 'do'} {some(others)}.")
    codes = [f"{name}={level_text(value)}" for name, strays in found.items() for value, _ in strays.found]
    missing = option("na", *codes)
    real = option("as_is", *found)
    raise InputError(
        f"{' '.join(sentences)} Correct any typing errors. Give {missing} where the value means missing, "
        f"or {real} where it is real."
    )


def _numbers_in(column: pd.Series) -> pd.Series:
    """A column with value labels, or with a faulty cell, may hold codes as well."""
    if column.dtype.kind != "O":
        return column
    values = np.append(pd.to_numeric(column.cat.categories, errors="coerce").to_numpy(np.float64), np.nan)
    codes = stored_codes(column)
    numbers = pd.Series(
        values[column.array.codes] if codes is None else codes, column.index, name=column.name
    )
    numbers.attrs = column.attrs
    return numbers


def _sentence(column: pd.Series, strays: Strays) -> str:
    first = int(np.argmax(column.to_numpy() == strays.found[0].value))
    values = some([f"{level_text(value)} in {count_of(rows, 'row')}" for value, rows in strays.found])
    return (
        f"Column '{column.name}' has {values} ({row_name(column, first)} is one), far from its other values, "
        f"which run from {strays.low:.6g} to {strays.high:.6g}."
    )
