"""Which reader a file needs."""

from pathlib import Path

import pandas as pd

from bedside.core.errors import InputError, did_you_mean
from bedside.core.progress import log
from bedside.data.files import labelled, rds, workbook
from bedside.data.files.delimited import read_delimited
from bedside.data.files.dialect import UNPACKERS
from bedside.data.files.frames import read_parquet
from bedside.data.files.layout import TextTable
from bedside.data.files.summary_rows import refuse_stored_summaries

PARQUET = (".parquet", ".pq")
HAS_SHEETS = (*workbook.SUFFIXES, *rds.WORKSPACES)
_UNSUPPORTED = (".json", ".xml", ".pdf", ".docx", ".numbers", ".feather", ".pkl", ".zip")
_LARGE_FILE = 10_000_000  # bytes
_FORMATS = "CSV, Excel, SPSS (.sav), Stata (.dta), SAS (.sas7bdat, .xpt), R (.rds, .RData) or Parquet"


def read_file(path: Path, sheet: str | None, encoding: str | None) -> TextTable | pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InputError(f"bedside does not read {suffix} files. Save the table as {_FORMATS}.")
    inner = path.with_suffix("").suffix.lower() if suffix in UNPACKERS else None
    if inner in (*HAS_SHEETS, *labelled.READERS, *PARQUET, *_UNSUPPORTED, ".rds", ".tar"):
        raise InputError(f"'{path}' is a packed {inner} file, and only text is read packed. Unpack it first.")
    try:
        found = _existing(path.expanduser())
        if found.stat().st_size > _LARGE_FILE:
            log.info("Reading %s", path.name)
        table = _read(found, sheet, encoding)
        if isinstance(table, pd.DataFrame):
            refuse_stored_summaries(table)
        return table
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(
            f"'{path}' could not be read ({error}). Check that it opens in the program that made it, "
            "that it has no password, and that its name ends as its format's do."
        ) from error


def _read(path: Path, sheet: str | None, encoding: str | None) -> TextTable | pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix in workbook.SUFFIXES:
        return workbook.read_workbook(path, sheet)
    if suffix in labelled.READERS:
        return labelled.read_labelled(path, encoding)
    if suffix in (".rds", *rds.WORKSPACES):
        return rds.read_rds(path, sheet, encoding)
    return read_parquet(path) if suffix in PARQUET else read_delimited(path, encoding)


def _existing(path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"'{path}' is a folder. Name a file of data: {_FORMATS}.")
    if not path.exists():
        neighbours = [other.name for other in path.parent.glob(f"*{path.suffix}")]
        raise InputError(f"There is no file '{path}'.{did_you_mean(path.name, neighbours)}")
    return path
