"""What cells mean beyond their type: declared codes, words for a gap, percentages and durations."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bedside.core.disclosure import Private
from bedside.core.phrases import count_of, some
from bedside.data.checks import has_faulty_numbers
from bedside.data.declared import Declared
from bedside.data.levels import TEXT, level_key, match_levels
from bedside.data.numerals import is_numeral
from bedside.data.origin import is_typed, remember
from bedside.data.spellings import as_numerals, at_its_limit, says_no_value

_UNITS = {
    "%": "{} holds percentages, so 45% is read as 45.",
    "hours": "{} holds times, which are read in hours: 2:30 is 2.5.",
    "days": "{} holds durations, which are read in days.",
}


class _Meant(NamedTuple):
    column: pd.Series
    notes: list[str]
    unit: str | None = None


def interpret(
    table: pd.DataFrame, declared: Declared, reread: Callable[[pd.Series], Any], untouched: Collection[str]
) -> pd.DataFrame:
    """The table with each column as it is meant. `reread` reads numerals with the file's decimal mark."""
    changed: dict[str, _Meant] = {}
    for name, dtype in zip(table.columns.tolist(), table.dtypes.tolist(), strict=True):
        may_be_numbers = dtype.kind == "m" or (dtype.kind == "O" and name not in declared.categories)
        if (name in declared.na or may_be_numbers) and name not in untouched:
            meant = _meaning(table[name], declared, reread)
            if meant.notes:
                changed[name] = meant
    if not changed:
        return table
    table = table.copy(deep=False)
    for name, meant in changed.items():
        table[name] = meant.column.array
    remember(table, "column_notes", {name: meant.notes for name, meant in changed.items()})
    remember(table, "typed", {name: True for name, meant in changed.items() if meant.unit})
    remember(table, "units", {name: meant.unit for name, meant in changed.items() if meant.unit})
    return table


def _meaning(column: pd.Series, declared: Declared, reread: Callable[[pd.Series], Any]) -> _Meant:
    name, unit = str(column.name), None
    notes: list[str] = []
    if column.dtype.kind == "m":
        column, unit = column / pd.Timedelta(days=1), "days"
    may_be_numbers = column.dtype.kind == "O" and (is_typed(column) or has_faulty_numbers(column))
    if (codes := declared.na.get(name)) and (coded := _has_code(column, codes)).any():
        found = some([code for code in dict.fromkeys(codes) if _has_code(column[coded], (code,)).any()])
        # With the column's number of gaps, a count of these would give the number of the others.
        said = f"In {name}, {found} counts as missing"
        notes.append(Private(f"{said} ({count_of(int(coded.sum()), 'row')}).", f"{said}."))
        column = column.mask(coded)
        column = column.cat.remove_unused_categories() if column.dtype.kind == "O" else column
    if may_be_numbers and name not in declared.categories:
        given: list[str] = column.cat.categories.tolist()
        levels = list(map(at_its_limit, given)) if name in declared.at_limit else given
        respelt = as_numerals(levels)
        if respelt and (notes or respelt.numerals != given):
            if gaps := list(filter(says_no_value, given)):
                words, rows = (
                    some([f"'{gap}'" for gap in gaps]),
                    count_of(int(column.isin(gaps).sum()), "row"),
                )
                among = f"Among the numbers in {name},"
                notes.append(
                    Private(
                        f"{among} {words} counts as missing ({rows}).",
                        f"{among} a word for a gap counts as missing.",
                    )
                )
            if limits := [level for level, read in zip(given, levels, strict=True) if level != read]:
                public = f"In {name}, a value given as beyond a limit is read at that limit."
                notes.append(Private(f"In {name}, {some(limits)} is read at its limit.", public))
            texts = np.array([*respelt.numerals, None], dtype=object)[column.array.codes]
            column, unit = pd.Series(reread(pd.Series(texts, dtype=TEXT, name=name))), respelt.unit
    return _Meant(column, [*notes, _UNITS[unit].format(name)] if unit else notes, unit)


def _has_code(column: pd.Series, codes: tuple[str, ...]) -> pd.Series:
    """By spelling or by value, so that 999 is also 999.0, and an SPSS code stands for its label."""
    if column.dtype.kind == "M":
        return column.isin(pd.to_datetime(list(codes), format="%Y-%m-%d", errors="coerce").dropna())
    spelt = [code.replace(",", ".").replace("−", "-") if is_numeral(code) else code for code in codes]
    if column.dtype.kind != "O":
        return column.isin([float(code) for code in spelt if is_numeral(code) and _is_float(code)])
    distinct = {level_key(code): code for code in (*codes, *spelt)}.values()
    return pd.Series(np.any([match_levels(column, [code]) == 0 for code in distinct], axis=0), column.index)


def _is_float(text: str) -> bool:
    return text.count(".") <= 1 and text.isascii() and not {" ", "'"} & set(text)
