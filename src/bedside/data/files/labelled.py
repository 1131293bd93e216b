"""SPSS, Stata and SAS files, and what value labels make of a column."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bedside.data.files.layout import column_names
from bedside.data.files.moments import Clock, as_moments, sas_clock, spss_clock, stata_clock
from bedside.data.files.truncation import require_whole_dta, require_whole_xpt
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


def read_labelled(path: Path, encoding: str | None) -> pd.DataFrame:
    import pyreadstat

    suffix = path.suffix.lower()
    reader, clock_of = READERS[suffix]
    # pyreadstat turns the codes that a file declares as missing into NaN. It knows only a few formats of
    # dates, and one date that it cannot convert would cost the whole file.
    read = getattr(pyreadstat, reader)
    table, meta = read(path.absolute(), encoding=encoding, disable_datetime_conversion=True)
    if suffix == ".xpt":
        require_whole_xpt(path, row_bytes=sum(meta.variable_storage_width.values()))
    elif suffix == ".dta":
        require_whole_dta(path)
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
