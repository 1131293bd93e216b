"""The one way in for a table of patients."""

import os
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bedside.core.errors import InputError, did_you_mean
from bedside.core.option_names import option
from bedside.data.cleaning import clean_frame, clean_text
from bedside.data.declared import Declared
from bedside.data.files import workbook
from bedside.data.files.formats import HAS_SHEETS, PARQUET, read_file
from bedside.data.files.frames import read_frame
from bedside.data.files.layout import TextTable


def read_table(
    source: object,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    as_text: Collection[str] = (),
    na: object = (),
    at_limit: Collection[str] | None = None,
    saved: Declared | None = None,
) -> pd.DataFrame:
    """Read a file, or clean a pandas or Polars frame, which is left as it was.

    Each column comes out as numbers, a Categorical with text levels, or datetimes. A column of numbers
    with a faulty cell stays text, and is refused only by work that uses it.

    `sheet` names a workbook's sheet, and `encoding` that of a text file that is not UTF-8. `decimal`,
    "." or ",", settles numbers such as 1,234. The columns named in `as_text` are kept as they were typed.
    `na` lists codes that mean missing, as "999" or "age=999", and `at_limit` the columns in which >89 is 89.
    `saved` is what a model knows of its columns.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"{option('decimal')} must be '.' or ',', not {decimal!r}.")
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    suffix = path.suffix.lower() if path else None
    if sheet is not None and suffix not in HAS_SHEETS:
        raise InputError(f"{option('sheet')} applies only to a workbook or an R workspace. Leave it out.")
    if encoding is not None and suffix in (None, *workbook.SUFFIXES, *PARQUET):
        raise InputError(
            f"{option('encoding')} does not apply to a workbook, a Parquet file or a frame. Leave it out."
        )
    if path and "://" in str(source):
        raise InputError(
            f"'{source}' is a web address, and bedside fetches nothing. Download the file first."
        )

    kept = {as_text} if isinstance(as_text, str) else set(as_text)
    table = read_file(path, sheet, encoding) if path else read_frame(source)
    for name in kept:
        if name not in table.columns:
            raise InputError(f"The table has no column '{name}'.{did_you_mean(name, table.columns)}")
    names = dict.fromkeys(table.columns)
    declared = Declared.of(names, na, at_limit or ())
    declared = declared.joined(saved, names) if saved else declared
    if isinstance(table, TextTable):
        table = clean_text(table, decimal, kept, declared)
        pa.default_memory_pool().release_unused()  # or Arrow would keep the cells' memory for itself
        return table
    if path and table.empty:
        raise InputError(f"'{path}' has no rows of data.")
    if decimal is not None and all(dtype.kind != "O" for dtype in table.dtypes):
        raise InputError(
            f"{option('decimal')} does not apply: this table stores its numbers as numbers. Leave it out."
        )
    return clean_frame(table, decimal, kept, declared)
