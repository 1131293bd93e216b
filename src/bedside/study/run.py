"""Carry out the study that a study.toml describes."""

import os
from pathlib import Path

from bedside.core.errors import InputError
from bedside.core.settings import FitSettings, ModelSettings
from bedside.study.compare import compare
from bedside.study.develop import develop
from bedside.study.results import Study
from bedside.study.store import read_study
from bedside.study.validate import validate


def run(
    study_file: str | os.PathLike[str],
    table: object = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Repeat a saved study, or run one written by hand. `table` takes the place of the file's `data`."""
    settings = read_study(Path(study_file))
    if table is None and settings.data is None:
        raise InputError(
            f'{study_file} names no data file. Add a line such as data = "patients.csv" at the top, '
            "or give the table (--data on the command line)."
        )
    table = settings.data if table is None else table
    if not isinstance(settings, ModelSettings):
        return validate.with_settings(table, settings)
    study = develop if isinstance(settings, FitSettings) else compare
    return study.with_settings(table, settings.updated(jobs=jobs, scheduler=scheduler))
