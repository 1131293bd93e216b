"""Reading model.json, which may come from anyone: it is checked, and nothing in it is run."""

import json
import os
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import from_json

from bedside.core.errors import InputError
from bedside.models.portable.format1 import migrate
from bedside.models.portable.model import Model, Rule

_UPGRADE = "Upgrade bedside to use it."


def load_model(path: str | os.PathLike[str]) -> Model:
    """Load a model file, or the one in a results folder."""
    file = Path(path)
    if file.is_dir():
        file /= "model.json"
    remedy = "Correct that, or use the model.json that `bedside fit` wrote."
    try:
        fields = from_json(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the model '{file}': {error.strerror}. Check the path.") from None
    except ValueError as error:
        problem = "it is not UTF-8 text" if isinstance(error, UnicodeError) else f"it is not JSON: {error}"
    else:
        try:
            return Model.model_validate_json(json.dumps(_current(fields, file)), strict=True)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            problem = f"{place}{': ' if place else ''}{first['msg'].removeprefix('Value error, ')}"
            if first["type"] == "extra_forbidden":
                remedy = "If a later bedside wrote it, upgrade to that."
    raise InputError(f"'{file}' is not a valid bedside model ({problem}). {remedy}")


def _current(fields: Any, file: Path) -> object:
    """In today's format. What a later bedside wrote is refused as that, and not for its first odd field."""
    match fields:
        case {"format": 1}:
            return migrate(fields)
        case {"format": int(later)} if later > 2:
            raise InputError(f"'{file}' has model format {later}, and this bedside reads 1 and 2. {_UPGRADE}")
        case {"rule": str(rule)} if rule not in get_args(Rule):
            raise InputError(
                f"'{file}' combines its linear predictors by the rule '{rule}', and this bedside knows "
                f"only {', '.join(map(repr, get_args(Rule)))}. {_UPGRADE}"
            )
    return fields
