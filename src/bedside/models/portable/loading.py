"""Reading model.json, which may come from anyone: it is checked, and nothing in it is run."""

import os
from pathlib import Path

from pydantic import ValidationError

from bedside.core.errors import InputError
from bedside.models.portable.model import Model


def load_model(path: str | os.PathLike[str]) -> Model:
    """Load a model file, or the one in a results folder."""
    file = Path(path)
    if file.is_dir():
        file /= "model.json"
    try:
        return Model.model_validate_json(file.read_text(encoding="utf-8-sig"), strict=True)
    except OSError as error:
        raise InputError(f"Cannot read the model '{file}': {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text"
    except ValidationError as error:
        first = min(error.errors(), key=lambda fault: fault["loc"] != ("format",))
        if first["loc"] == ("format",) and isinstance(first["input"], int) and first["input"] > 1:
            raise InputError(
                f"'{file}' has model format {first['input']}, and this bedside reads format 1. "
                "Upgrade bedside to use it."
            ) from None
        place = ".".join(map(str, first["loc"]))
        problem = f"{place}{': ' if place else ''}{first['msg'].removeprefix('Value error, ')}"
    raise InputError(
        f"'{file}' is not a valid bedside model ({problem}). Use the model.json that `bedside fit` wrote."
    )
