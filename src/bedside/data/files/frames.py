"""Tables that already have types: pandas and Polars frames, and Parquet files."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bedside.core.errors import InputError
from bedside.data.files.layout import column_names
from bedside.data.identifiers import identified_by
from bedside.data.origin import Shared, file_rows

# Floats would round long record numbers.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_frame(frame: Any) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        if not hasattr(frame, "to_arrow") or not hasattr(frame, "columns"):
            raise InputError(
                f"Give a file's path or a pandas or Polars DataFrame, not a {type(frame).__name__}."
            )
        return _from_arrow(frame.to_arrow(), keeps_order=False)
    names = column_names(given := frame.columns.tolist())
    table = frame.copy(deep=False) if names == given else frame.set_axis(names, axis="columns")
    # After `set_index("patient")`, only the index tells whose rows these are.
    for name in set(frame.index.names) - {None, *names}:
        if identified_by(name) in ("patient", "record"):
            table.insert(len(table.columns), str(name), frame.index.get_level_values(name))
    if type(labels := table.attrs.get("labels")) is dict:
        table.attrs["labels"] = Shared(labels)
    return table


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    with path.open("rb") as file:
        stored = pyarrow.parquet.ParquetFile(file).read()
    stored = stored.drop_columns([name for name in stored.column_names if name.startswith("__index_level_")])
    table = _from_arrow(stored, keeps_order=not {b"pandas", b"r"}.isdisjoint(stored.schema.metadata or {}))
    # Parquet keeps a category of numbers as plain numbers, and only pandas's own record says otherwise.
    for column in (stored.schema.pandas_metadata or {}).get("columns", ()):
        if column["pandas_type"] == "categorical" and column["field_name"] in table.columns:
            table[column["field_name"]] = table[column["field_name"]].astype("category")
    table.attrs["rows"] = file_rows()
    return table


def _from_arrow(stored: pa.Table, *, keeps_order: bool) -> pd.DataFrame:
    """Unless R or pandas wrote it, an unordered dictionary lists its levels as they happened to appear."""
    columns = [
        cells.cast(cells.type.value_type)
        if pa.types.is_dictionary(cells.type) and not (keeps_order or cells.type.ordered)
        else cells
        for cells in stored.columns
    ]
    return pa.table(columns, names=column_names(stored.column_names)).to_pandas(types_mapper=_NULLABLE.get)
