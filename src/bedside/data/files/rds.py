"""A data frame that R saved with `saveRDS` or `save`."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bedside.core.errors import InputError, did_you_mean
from bedside.core.option_names import option
from bedside.data.files.labelled import with_labels
from bedside.data.files.layout import column_names
from bedside.data.files.stored_dates import R_CLOCKS
from bedside.data.origin import remember

WORKSPACES = (".rdata", ".rda")
_USED = {"class", "dim", "label", "labels", "levels", "na_range", "na_values", "units"}
_UNITS = {"secs": "seconds", "mins": "minutes"}


def read_rds(path: Path, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    import rdata

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Wrong extension|Unknown file type|Missing constructor")
        try:
            parsed = rdata.parser.parse_file(path)
        except (ValueError, NotImplementedError) as error:
            if path.suffix.lower() not in WORKSPACES:
                raise
            raise InputError(
                f"'{path}' could not be read ({error}). It is damaged, or holds objects that only R reads, "
                "such as some models and functions. In R, save the data frame alone with saveRDS(x, file)."
            ) from error
        default = encoding or parsed.extra.encoding or "utf-8"
        converter = rdata.conversion.SimpleConverter(
            default_encoding=default, force_default_encoding=bool(encoding)
        )
        return _table(_chosen_frame(parsed.object, path, sheet), converter.convert)


def _chosen_frame(saved: Any, path: Path, sheet: str | None) -> Any:
    """The only data frame among the saved objects, or the one that `sheet` names."""
    # People also give a workspace's ending to what saveRDS wrote.
    is_workspace = path.suffix.lower() in WORKSPACES and not _is_frame(saved)
    found = _entries(saved) if is_workspace else {path.stem: saved}
    frames = {name: item for name, item in found.items() if _is_frame(item)}
    listed = ", ".join(map(repr, frames))
    if not frames:
        raise InputError(f"'{path}' holds no data frame. In R, use saveRDS(as.data.frame(x), file).")
    if sheet is None and len(frames) > 1:
        raise InputError(f"'{path}' holds several data frames: {listed}. Choose one with {option('sheet')}.")
    if sheet is not None and sheet not in frames:
        raise InputError(
            f"'{path}' has no data frame '{sheet}'.{did_you_mean(sheet, frames)} "
            f"Give {option('sheet')} one of: {listed}."
        )
    return frames[sheet or next(iter(frames))]


def _entries(pairs: Any) -> dict[str, Any]:
    """R's linked list of named objects, none of them converted: a model among them may not convert."""
    entries = {}
    while pairs is not None and pairs.info.type.name == "LIST" and pairs.tag is not None:
        symbol = pairs.tag.referenced_object or pairs.tag
        entries[symbol.value.value.decode(errors="replace")], pairs = pairs.value
    return entries


def _is_frame(item: Any) -> bool:
    classes = _entries(item.attributes).get("class")
    return classes is not None and any(name.value == b"data.frame" for name in classes.value)


def _table(frame: Any, convert: Callable[[Any], Any]) -> pd.DataFrame:
    """Columns are converted one by one, since rdata's own data frames lose dates and labels."""
    columns, variable_labels, value_labels, clocks, units, notes = {}, {}, {}, {}, {}, []
    names = column_names(convert(_entries(frame.attributes)["names"]))
    for name, item in zip(names, frame.value, strict=True):
        stored = _entries(item.attributes)
        attributes = {key: convert(replace(stored[key], attributes=None)) for key in stored.keys() & _USED}
        values = convert(replace(item, attributes=None))
        classes = list(attributes.get("class", ()))
        if not isinstance(values, np.ndarray):
            notes.append(f"Left out '{name}', which R stores as a list and not as one value in each row.")
            continue
        # A matrix, such as a Surv object, becomes a column for each of its own.
        parts = np.split(values, attributes["dim"][-1] if len(attributes.get("dim", ())) == 2 else 1)
        for place, part in enumerate(parts, start=1):
            columns[name if len(parts) == 1 else f"{name}.{place}"] = _column(part, attributes)
        variable_labels[name] = next(map(str, attributes.get("label", ())), None)
        if "labels" in stored and (texts := _entries(stored["labels"].attributes).get("names")):
            value_labels[name] = dict(
                zip(attributes["labels"].tolist(), convert(texts).tolist(), strict=True)
            )
        if clock := next((R_CLOCKS[kind] for kind in classes if kind in R_CLOCKS), None):
            clocks[name] = clock
        elif "difftime" in classes:
            units[name] = _UNITS.get(unit := str(attributes["units"][0]), unit)
            notes.append(f"'{name}' is a length of time in {units[name]}.")
    table = with_labels(columns, variable_labels, value_labels, clocks, notes)
    remember(table, "units", units)
    return table


def _column(values: Any, attributes: dict[str, Any]) -> pd.Series:
    classes = list(attributes.get("class", ()))
    if "factor" in classes:
        levels = [level or "NA" for level in attributes["levels"].tolist()]
        return pd.Series(pd.Categorical.from_codes(np.ma.filled(values, 0) - 1, levels, "ordered" in classes))
    if "integer64" in classes:
        whole = values.view(np.int64)
        return pd.Series(whole, dtype="Int64").mask(whole == np.iinfo(np.int64).min)
    column = pd.Series(values)
    # The package haven keeps SPSS's missing codes beside the values.
    if "na_values" in attributes:
        column = column.mask(column.isin(attributes["na_values"]))
    if "na_range" in attributes:
        column = column.mask(column.between(*attributes["na_range"]))
    return column
