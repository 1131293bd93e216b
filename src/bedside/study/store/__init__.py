"""What goes to disk: the results folder, its tables and study.toml."""

from bedside.study.store.folder import check_folder, publish, write_file
from bedside.study.store.spreadsheet import csv_file, to_csv
from bedside.study.store.study_file import checksum, read_study, study_text

__all__ = [
    "check_folder",
    "checksum",
    "csv_file",
    "publish",
    "read_study",
    "study_text",
    "to_csv",
    "write_file",
]
