"""Read a study's table, and record where it came from."""

import os
from pathlib import Path
from typing import TypeVar

import pandas as pd

from bedside.core.errors import InputError, did_you_mean
from bedside.core.progress import log
from bedside.core.settings import Reading, Settings
from bedside.data.files.summary_rows import refuse_stored_summaries
from bedside.data.origin import remembered
from bedside.data.reading import read_table
from bedside.design.census import Census
from bedside.models.portable.model import Model
from bedside.models.portable.reading import read_for
from bedside.study.store import checksum

S = TypeVar("S", bound=Settings)


def read_patients(
    table: object, settings: S, model: Model | None = None
) -> tuple[pd.DataFrame, S, list[str]]:
    """The table; the settings with its path, checksum and labels; and a note if it is not as recorded."""
    options = settings.values(*Reading.options())
    frame = read_for(model, table, **options) if model else read_table(table, **options)
    for option, described in (("labels", settings.labels), ("units", settings.units)):
        for name in described.keys() - set(frame.columns):
            is_setting = name in settings.options()
            hint = (
                f" In study.toml, settings go above [{option}]."
                if is_setting
                else did_you_mean(name, frame.columns)
            )
            raise InputError(f"The {option} name '{name}', which is not a column.{hint}")
    path = Path(table).expanduser().resolve() if isinstance(table, str | os.PathLike) else None
    if path is None:
        refuse_stored_summaries(frame)  # a file's were looked for as it was read
    found = checksum(path) if path else None
    notes = []
    if settings.checksum not in (None, found):
        notes.append("The data have changed since this study was saved, so its numbers may differ.")
        log.warning(notes[0])
    labels = {**frame.attrs.get("labels", {}), **settings.labels}
    units = {name: unit for name, unit in remembered(frame, "units").items() if name in frame.columns}
    settings = settings.updated(labels=labels, units=units | settings.units)
    return frame, settings.updated(data=path and str(path), checksum=found), notes


def as_counted(settings: S, census: Census) -> S:
    """With what the table settled. A cluster with gaps is not recorded: given, it would lose those rows."""
    found = None if census.unnamed else census.cluster
    return settings.updated(weight_kind=census.weight_kind, cluster=settings.cluster or found)
