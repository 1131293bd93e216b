"""Finding in a study what a figure shows, or the reason why it is not there."""

from collections.abc import Callable

import pandas as pd

from bedside.core.errors import require_choice
from bedside.evaluation.metrics import Sample
from bedside.families.kinds import Kind
from bedside.report.figures.style import Undrawable
from bedside.report.names import model_names
from bedside.report.results import Results


def regression(study: Results, model: str | None) -> str:
    """The named regression, or else the main one."""
    if not study.analyses:
        raise Undrawable("This study fitted no regression.")
    if model is not None:
        require_choice("regression", model, study.analyses)
    return model or next(iter(study.analyses))


def samples(study: Results, model: str | None) -> dict[str, Sample]:
    """The named model's predictions, or else every model's."""
    if model is not None:
        require_choice("model", model, model_names(study))
    if chosen := {name: sample for name, sample in study.samples.items() if model in (None, name)}:
        return chosen
    raise Undrawable("No held-out patient has a prediction.")


def table(study: Results, name: str, reason: str, model: str | None = None) -> pd.DataFrame:
    """A table of the study, or its rows for one model."""
    found = study.tables.get(name, pd.DataFrame(columns=["model"]))
    if model is not None:
        require_choice("model", model, model_names(study))
        found = found[found["model"] == model]
    if found.empty:
        raise Undrawable(reason)
    return found


def require_kind(study: Results, suits: Callable[[Kind], bool]) -> None:
    if not suits(study.outcome.kind):
        suited = " or ".join(kind for kind in Kind if suits(kind))
        raise Undrawable(f"This figure is for {suited} outcomes, and this one is {study.outcome.kind}.")
