"""The saved models that a validation is given, and whether they can be judged together."""

import os
from pathlib import Path

import numpy as np

from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.core.settings import ValidateSettings
from bedside.families.outcomes import Outcome
from bedside.models.portable.file import load_model
from bedside.models.portable.model import Model
from bedside.study.new_patient_checks import Screened


def load_models(settings: ValidateSettings) -> tuple[dict[str, Model], ValidateSettings]:
    """By name; and the settings with the paths of those that came from files."""
    given = [
        Path(own).expanduser().resolve() if isinstance(own, str | os.PathLike) else own
        for own in settings.model
    ]
    models = [_loaded(own) for own in given]
    names = [_name(own, model) for own, model in zip(given, models, strict=True)]
    if len(models) == 1:
        names = ["saved model" if "model" in settings.risks else "model"]
    elif len({*names, *settings.risks, ""}) <= len(names) + len(settings.risks):
        names = [f"saved model {k + 1}" for k in range(len(models))]
    paths = tuple(str(own) for own in given if isinstance(own, Path))
    return dict(zip(names, models, strict=True)), settings.updated(model=paths)


def _loaded(given: object) -> Model:
    if isinstance(model := load_model(given) if isinstance(given, Path) else given, Model):
        return model
    raise InputError("model must be a bedside model, such as study.model, or the path of a model.json.")


def _name(given: object, model: Model) -> str:
    if not isinstance(given, Path):
        return model.title or ""
    return given.parent.name if given.name == "model.json" else given.name.removesuffix(".json")


def require_alike(screened: dict[str, Screened], settled: list[ValidateSettings]) -> None:
    """Each model has read the table in its own way, and all must have found the same outcomes."""
    (name, first), *others = screened.items()
    if len({each.horizon for each in settled}) > 1:
        raise InputError(f"The models have different horizons. Give one for all, with {option('horizon')}.")
    for other, own in others:
        levels, its = first.observed.outcome.levels, own.observed.outcome.levels
        if not _are_same(first.observed.outcome, own.observed.outcome.with_classes(levels)):
            remedy = "Validate each alone."
            if levels and its and levels != its:
                remedy = f"One has the levels {some(levels)}, and the other {some(its)}. {remedy}"
            if [each.competing for each in settled].count("censor") not in (0, len(settled)):
                remedy = (
                    f"One counts competing events as censoring: try {option('competing', 'cause-specific')}."
                )
            raise InputError(
                f"{name} and {other} do not predict the same outcome ({first.observed.response.text} and "
                f"{own.observed.response.text}). {remedy}"
            )


def _are_same(one: Outcome, other: Outcome) -> bool:
    if (one.kind, one.levels, len(one)) != (other.kind, other.levels, len(other)):
        return False
    same_status = np.array_equal(one.event, other.event) and np.array_equal(one.competing, other.competing)
    return same_status and np.array_equal(one.y, other.y, equal_nan=True)
