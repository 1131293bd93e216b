"""study.toml: a study's settings, saved for `bedside run` or written by hand."""

import hashlib
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

import tomli_w

from bedside import __version__
from bedside.core.errors import InputError, require_choice
from bedside.core.option_names import option
from bedside.core.progress import log
from bedside.core.settings import CompareSettings, Computing, FitSettings, Settings, ValidateSettings
from bedside.study.store.migrations import migrated

FORMAT = 4
COMMANDS: dict[str, type[Settings]] = {
    "fit": FitSettings,
    "compare": CompareSettings,
    "validate": ValidateSettings,
}
# Kept relative to the file, so that a project's folder can move.
PATHS = ("data", "model")


def study_text(settings: Settings, folder: Path) -> str:
    """The contents of study.toml, for a file in this folder."""
    command = next(name for name, kind in COMMANDS.items() if isinstance(settings, kind))
    values = {
        key: value
        for key, value in settings.values().items()
        if value is not None and key not in Computing.options()
    }
    for key in values.keys() & PATHS:
        values[key] = _each_path(values[key], lambda own: _relative(Path(own).resolve(), folder.resolve()))
    return tomli_w.dumps({"format": FORMAT, "version": __version__, "command": command, **values})


def read_study(path: Path) -> Settings:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. {_remedy(path, error)}") from None
    if (found := values.pop("format", FORMAT)) not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {found!r}, and this bedside reads up to {FORMAT}. Upgrade it.")
    if (version := values.pop("version", __version__)) != __version__:
        log.warning(
            "%s was saved by bedside %s. This is %s, so numbers may differ.", path, version, __version__
        )
    command = values.pop("command", "compare" if values.keys() & {"models", "add"} else "fit")
    require_choice("command", command, COMMANDS)
    for key in values.keys() & PATHS:
        if key == "data" and isinstance(values[key], list):
            raise InputError(f"In {path}: data is one file, and not a list.")
        if "\0" in "".join(_each_path(values[key], str)):
            raise InputError(
                f"In {path}: {key} holds a null character (\\u0000), which no path can. Remove it."
            )
        values[key] = _each_path(values[key], lambda own: str((path.parent / own).resolve()))
    # A file must not choose where the patients' data are sent.
    for key in values.keys() & Computing.options():
        raise InputError(f"In {path}: '{key}' is no setting of a study. Give {option(key)} when you run it.")
    recorded = {key: values.pop(key, None) for key in ("data", "checksum")}
    try:
        settings = COMMANDS[command].of(values).updated(**recorded)
    except InputError as error:
        tables = [table for table in values.values() if isinstance(table, dict)]
        below = [key for table in tables for key in table if key in COMMANDS[command].options()]
        hint = f" If '{below[0]}' is a setting, move it above the tables such as [labels]." if below else ""
        raise InputError(f"In {path}: {error}{hint}") from None
    return migrated(settings, int(found))


def _each_path(paths: object, change: Callable[[str], str]) -> str | list[str]:
    """One path stands alone, and any other number are a list."""
    changed = [change(str(own)) for own in (paths if isinstance(paths, list | tuple) else [paths])]
    return changed[0] if len(changed) == 1 else changed


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def _remedy(path: Path, error: ValueError) -> str:
    """Text from Word or a web page brings quotes and spaces that only look ordinary."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if isinstance(error, UnicodeError) or "\0" in text:
        return "Save it as UTF-8, not as UTF-16 or ANSI."
    if re.match("Cannot (overwrite|declare)", str(error)):
        return "A name is set twice. Remove one."
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    if space := re.search("[\u00a0\u2000-\u200b\u202f]", line):
        return (
            f"That line has a no-break or other special space (U+{ord(space[0]):04X}). Type an ordinary one."
        )
    if re.search("[“”„‘’]", line):
        return 'That line has curly quotes. Type straight ones (").'
    if "\\" in line:
        return "Write each backslash of a path as /, or put the text in single quotes."
    return "Text needs quotes around it."


def _relative(path: Path, folder: Path) -> str:
    # Windows has no relative path between drives.
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
