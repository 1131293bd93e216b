"""Carry out the study that a study.toml describes."""

import os
from pathlib import Path

import bedside
from bedside.core.errors import InputError
from bedside.core.settings import CompareSettings, FitSettings
from bedside.study.results import Study
from bedside.study.store import read_study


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
            f'{study_file} names no data file. Add a line such as data = "patients.csv", or give --data.'
        )
    table, options = settings.data if table is None else table, settings.model_dump(exclude={"data"})
    if isinstance(settings, FitSettings):
        return bedside.develop(table, jobs=jobs, scheduler=scheduler, **options)
    if isinstance(settings, CompareSettings):
        return bedside.compare(table, jobs=jobs, scheduler=scheduler, **options)
    return bedside.validate(table, **options)
