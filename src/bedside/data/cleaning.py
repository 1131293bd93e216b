"""Any column to one of three forms: numbers, a category with text levels, or datetimes."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api import types

from bedside.core.arrays import Floats
from bedside.data.declared import Declared
from bedside.data.files.layout import TextTable
from bedside.data.identifiers import is_named_as_code
from bedside.data.levels import INVISIBLE, TEXT, category_of, level_text, merge_spellings, tidy
from bedside.data.meanings import interpret
from bedside.data.numerals import (
    EXACT_LIMIT,
    GAPS,
    MISSING,
    is_numeral,
    narrowed,
    readings_of,
    reads_two_ways,
)
from bedside.data.origin import remember
from bedside.data.plain_numbers import plain_numbers
from bedside.data.spellings import are_codes, is_zero_led

Column: TypeAlias = NDArray[Any] | pd.api.extensions.ExtensionArray

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN = re.compile(r"[-+.0-9eE]*")
_GLANCE = 10  # cells that are looked at before a test that costs a pass over the column


def clean_text(
    table: TextTable, decimal: str | None, as_text: Collection[str], declared: Declared
) -> pd.DataFrame:
    """A file's cells as a table in which every column has one of the three forms."""
    texts = {name: cells for name, cells in table.columns.items() if name not in as_text}
    reader = _TextReader(decimal, declared.categories, commas_likely=table.separator == ";")
    columns = reader.read(texts)
    columns |= {name: _as_typed(table.columns[name].to_pandas()) for name in as_text}
    result = pd.DataFrame({name: columns[name] for name in table.columns}, copy=False)
    result.attrs = {"rows": table.rows, "notes": table.notes}
    # Not by `result[name]`, which pandas 2 would cache with the attrs as they were.
    remember(result, "typed", {name: True for name in texts if columns[name].dtype.kind == "O"})
    return interpret(result, declared, reader.read_one, as_text)


def clean_frame(
    table: pd.DataFrame, decimal: str | None, as_text: Collection[str], declared: Declared
) -> pd.DataFrame:
    """The same for columns that already have types. Plain numbers are passed on without a look."""
    cleaned: dict[str, Column] = {}
    texts: dict[str, pa.ChunkedArray] = {}
    for name, dtype in zip(table.columns.tolist(), table.dtypes.tolist(), strict=True):
        if name in as_text:
            cleaned[name] = _as_typed(table[name])
        elif not (isinstance(dtype, np.dtype) and dtype in (np.float64, np.int64)):
            given = table[name]
            column = _plain(given, decimal)
            if isinstance(column, pa.ChunkedArray):
                texts[name] = column
            elif column is not given.array:
                cleaned[name] = column
    reader = _TextReader(decimal, declared.categories, commas_likely=False)
    cleaned |= reader.read(texts)
    result = table
    if cleaned:
        columns = dict(table.items()) | cleaned
        result = pd.DataFrame(columns, index=table.index, copy=False)
        result.attrs = table.attrs
        remember(result, "typed", {name: True for name in texts if cleaned[name].dtype.kind == "O"})
    return interpret(result, declared, reader.read_one, as_text)


def _plain(column: pd.Series, decimal: str | None) -> Column | pa.ChunkedArray:
    """The column in its final form if its type settles that, and otherwise as text."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        awaits_mark = decimal is not None and any(map(reads_two_ways, map(str, dtype.categories)))
        if not awaits_mark:
            return merge_spellings(column.array, sort=False)
    elif types.is_datetime64_any_dtype(dtype) and not isinstance(dtype, pd.ArrowDtype):
        return column.array if column.dt.unit == "us" else column.array.as_unit("us")
    elif dtype.kind == "m" or (dtype.kind == "O" and types.infer_dtype(column) == "timedelta"):
        return pd.to_timedelta(column.astype(object) if isinstance(dtype, pd.ArrowDtype) else column).array
    elif types.is_float_dtype(dtype) and dtype.itemsize == 4:
        # Widened directly, 24.9 would become 24.8999996 and fall below a threshold of 24.9.
        return np.array(pa.array(column).cast(pa.string()).cast(pa.float64()), dtype=np.float64)
    elif types.is_float_dtype(dtype):
        return column.to_numpy(np.float64, na_value=np.nan, copy=True)
    elif types.is_integer_dtype(dtype) and not (column.abs() >= EXACT_LIMIT).any():
        return narrowed(column.to_numpy(np.float64, na_value=np.nan))
    elif isinstance(dtype, pd.StringDtype):
        return pa.chunked_array(pa.array(column.array))
    elif types.infer_dtype(column.dropna().astype(object)) in ("date", "datetime"):
        moments = pd.to_datetime(column.astype(object), errors="coerce", utc=True)
        return moments.dt.tz_localize(None).array.as_unit("us")
    cells = column.astype(object).where(column.notna(), None)
    return pa.chunked_array([[None if cell is None else cell_text(cell) for cell in cells]], pa.string())


def cell_text(cell: object) -> str:
    """A stored number gets a spelling that no choice of decimal mark can change."""
    text = level_text(cell)
    return f"{text}0" if not isinstance(cell, str) and reads_two_ways(text) else text


def _as_typed(column: pd.Series) -> pd.Categorical:
    codes, cells = pd.factorize(column)
    texts = np.array([level_text(cell).strip() or None for cell in cells.tolist()] + [None], dtype=object)
    return pd.Categorical(pd.array(texts[codes], dtype=TEXT))


@dataclass
class _TextReader:
    """Numbers where every cell is one, and otherwise a category.

    A column settles its own decimal mark if it can. If it cannot, 1,234 needs `decimal`; 1.234 needs it
    only in a table with signs of decimal commas. Without it the column stays text, and is refused when used.
    """

    decimal: str | None
    categories: Collection[str]
    commas_likely: bool
    marks: set[str] = field(default_factory=set)  # those that the table's columns have shown

    def read(self, texts: dict[str, pa.ChunkedArray]) -> dict[str, Column]:
        glances = {name: _glance(cells) for name, cells in texts.items()}
        named = {name for name in texts if name in self.categories or is_named_as_code(name)}
        hopeful = (name for name in texts if name not in named and _PLAIN.fullmatch("".join(glances[name])))
        plain = plain_numbers({name: texts[name] for name in hopeful})
        readings: dict[str, tuple[Column, str]] = {
            name: own for name, own in plain.items() if not (own.mark == "?" and self.decimal)
        }
        for name in (name for name in texts if name not in readings):
            readings[name] = _read_text(texts[name], glances[name], name in named, self.decimal)
        self.marks |= {mark for _, mark in readings.values()}
        in_doubt = "," in self.marks or (self.commas_likely and "." not in self.marks)
        return {
            name: _category(texts[name]) if mark == "?" and in_doubt else column
            for name, (column, mark) in readings.items()
        }

    def read_one(self, texts: pd.Series) -> Column:
        return self.read({"": pa.chunked_array(pa.array(texts.array))})[""]


def _glance(cells: pa.ChunkedArray) -> list[str]:
    return [cell for cell in cells[:_GLANCE].to_pylist() if cell is not None and cell not in MISSING]


def _read_text(
    cells: pa.ChunkedArray, glance: list[str], is_category: bool, decimal: str | None
) -> tuple[Column, str]:
    """The column, and the decimal mark that it shows: "" for none, "?" for points that may mark thousands."""
    if glance and _ISO_DATE.match(glance[0]):
        with suppress(pa.ArrowInvalid):
            return pd.array(_without_gaps(cells).cast(pa.timestamp("us")).to_numpy()), ""
    if not all(is_numeral(cell) or cell in MISSING for cell in map(tidy, glance)):
        return _category(cells), ""
    encoded = pc.dictionary_encode(cells.combine_chunks(), null_encoding="encode")
    texts, places = encoded.dictionary, encoded.indices.to_numpy()  # each spelling is read once
    if _any_match(texts, r"^\s*0[0-9][0-9.]*\s*$") or (is_category and _any_match(texts, r"\.[0-9]0$")):
        category = _category(cells)
        levels = category.categories.tolist()
        if is_category or (any(map(is_zero_led, levels)) and are_codes(levels, len(cells))):
            return category, ""
    values, mark = _spelt_numbers(texts, decimal)
    return _category(cells) if values is None else narrowed(values)[places], mark


def _any_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def _without_gaps(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(texts, GAPS), None, texts)


def _spelt_numbers(texts: pa.Array, decimal: str | None) -> tuple[Floats | None, str]:
    """With any decimal and thousands marks. None if they are not all numbers, or read two ways."""
    texts = _without_gaps(pc.utf8_trim(pc.utf8_trim_whitespace(texts), INVISIBLE))
    readings = dict(readings_of(texts))
    is_long_code = _any_match(texts, "^[0-9]{16,}$")
    if not readings or (is_long_code and any(np.nanmax(v) >= EXACT_LIMIT for v in readings.values())):
        return None, ""
    if len(readings) == 1:
        [(mark, values)] = readings.items()
        return values, mark
    if decimal is not None or np.array_equal(readings["."], readings[","], equal_nan=True):
        return readings[decimal or "."], ""
    return (None, "") if _any_match(texts, ",") else (readings["."], "?")


def _category(cells: pa.ChunkedArray) -> pd.Categorical:
    encoded = pc.dictionary_encode(cells.combine_chunks(), null_encoding="encode")
    return category_of(encoded.indices.to_numpy(), [text or "" for text in encoded.dictionary.to_pylist()])
