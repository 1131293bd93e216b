"""SPSS, Stata and SAS files, and what value labels make of a column."""

import mmap
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bedside.core.errors import InputError
from bedside.data.files.layout import column_names
from bedside.data.files.stored_dates import Clock, as_moments, sas_clock, spss_clock, stata_clock
from bedside.data.levels import level_text, merge_spellings
from bedside.data.origin import Shared, file_rows
from bedside.data.spellings import mentions_no_answer

READERS = {
    ".sav": ("read_sav", spss_clock),
    ".zsav": ("read_sav", spss_clock),
    ".dta": ("read_dta", stata_clock),
    ".sas7bdat": ("read_sas7bdat", sas_clock),
    ".xpt": ("read_xport", sas_clock),
}
_CARD = 80  # bytes, to a multiple of which a SAS transport file is filled with spaces
_ROWS_START = re.compile(rb"HEADER RECORD\*{7}OBS(?:V8| {2}) {3}HEADER RECORD!{7}(.{15}).{17}", re.DOTALL)


def read_labelled(path: Path, encoding: str | None) -> pd.DataFrame:
    import pyreadstat

    suffix = path.suffix.lower()
    reader, clock_of = READERS[suffix]
    # pyreadstat turns the codes that a file declares as missing into NaN. It knows only a few formats of
    # dates, and one date that it cannot convert would cost the whole file.
    read = getattr(pyreadstat, reader)
    table, meta = read(path.absolute(), encoding=encoding, disable_datetime_conversion=True)
    # In these two formats it does not notice a file that was cut short.
    if suffix == ".xpt":
        _require_whole_xpt(path, row_bytes=sum(meta.variable_storage_width.values()))
    elif suffix == ".dta":
        _require_whole_dta(path)
    kinds = meta.readstat_variable_types
    table = table.astype({name: np.float32 for name, kind in kinds.items() if kind == "float"})
    clocks = {
        name: clock
        for name, shown in meta.original_variable_types.items()
        if kinds[name] != "string" and (clock := clock_of(shown or ""))
    }
    return with_labels(dict(table.items()), meta.column_names_to_labels, meta.variable_value_labels, clocks)


def with_labels(
    columns: Mapping[str, pd.Series],
    variable_labels: Mapping[str, str | None],
    value_labels: Mapping[str, Mapping[Any, str]],
    clocks: Mapping[str, Clock],
    notes: Sequence[str] = (),
) -> pd.DataFrame:
    """A table whose coded columns have become categories or dates, and which remembers labels and codes."""
    labelled, labels, codes, notes = {}, Shared(), Shared(), list(notes)
    for name, (given, column) in zip(column_names(list(columns)), columns.items(), strict=True):
        meanings = value_labels.get(given, {})
        if given in clocks:
            gaps = [code for code, meaning in meanings.items() if mentions_no_answer(meaning)]
            labelled[name], fault = as_moments(column.mask(column.isin(gaps)), clocks[given])
            notes += [f"'{name}' is read as text, because {fault}."] if fault else []
        else:
            labelled[name], levels = _apply_labels(column, meanings)
            if levels:
                codes[name] = levels
        if label := variable_labels.get(given):
            labels[name] = label
    table = pd.DataFrame(labelled, copy=False)
    table.attrs = {"rows": file_rows(), "labels": labels, "codes": codes, "notes": tuple(notes)}
    return table


def _apply_labels(column: pd.Series, labels: Mapping[Any, str]) -> tuple[pd.Series, dict[float, str]]:
    """The column as a category in code order, with each code's level; or as the quantity that it is."""
    seen = sorted(column.dropna().unique().tolist()) if labels else []
    named = [code for code in seen if code in labels]
    if not named:
        return column, {}
    is_numeric = not isinstance(seen[0], str)
    gaps = [code for code in named if mentions_no_answer(labels[code])]
    anchors = [code for code in named if code not in gaps]
    if is_numeric and _is_quantity([code for code in seen if code not in labels], anchors):
        return column.mask(column.isin(gaps)), {}
    places, texts = pd.factorize(pd.Index([labels.get(code) or level_text(code) for code in seen]))
    rows = np.append(places, -1)[pd.Index(seen).get_indexer(column)]
    category = merge_spellings(pd.Categorical.from_codes(rows, texts, ordered=True), sort=False)
    pairs = pd.DataFrame({"code": column, "level": category}).dropna().drop_duplicates().sort_values("code")
    return pd.Series(category), {float(code): level for code, level in pairs.to_numpy() if is_numeric}


def _is_quantity(unlabelled: list[float], anchors: list[float]) -> bool:
    """Whether labels only mark points on a scale, as 0 = no pain does, and 99 or a far code does not."""
    if not unlabelled:
        return False
    low, high = unlabelled[0], unlabelled[-1]
    reach = max((high - low) / 2, 1)
    return all(
        low - reach <= code <= high + reach and not re.fullmatch("9+[6-9]|-9+", level_text(code))
        for code in anchors
    )


def _require_whole_xpt(path: Path, row_bytes: int) -> None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [(found.end(), found[1].strip()) for found in _ROWS_START.finditer(data)]
        if len(starts) > 1:
            raise InputError(f"'{path}' holds {len(starts)} tables. In SAS, export the one that you need.")
        [(start, stated)] = starts
        rows, spare = divmod(len(data) - start, row_bytes)
        is_filled = len(data) % _CARD == 0 and spare < _CARD and not data[len(data) - spare :].strip(b" \0")
    # Only version 8 says how many rows there are.
    if not is_filled or (stated.isdigit() and int(stated) > rows):
        raise _cut_short(path, f"after row {rows}")


def _require_whole_dta(path: Path) -> None:
    """The value labels come last, so they would be lost without a sign."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:11] == b"<stata_dta>" and b"</value_labels>" not in data[-64:]:
            raise _cut_short(path, "before the end of its labels")


def _cut_short(path: Path, place: str) -> InputError:
    return InputError(f"'{path}' is cut short: it breaks off {place}. Copy or export it again.")
