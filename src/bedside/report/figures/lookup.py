"""Finding in a study what a figure shows, or the reason why it is not there."""

from collections.abc import Callable

import pandas as pd
from matplotlib.axes import Axes

from bedside.core.arrays import Floats
from bedside.core.errors import require_choice
from bedside.evaluation.metrics import Sample
from bedside.evaluation.metrics.estimates import NotEstimable
from bedside.families.kinds import Kind
from bedside.report.cuts import main_cut
from bedside.report.figures.style import CAUTION, PANEL, TYPE_SIZE, Undrawable, panel
from bedside.report.names import SCHEMES, model_names, model_title
from bedside.report.results import Results
from bedside.report.rounding import small_rows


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


def with_risks(study: Results, model: str | None) -> dict[str, Sample]:
    """The same, without the scores that only rank."""
    if chosen := {name: sample for name, sample in samples(study, model).items() if not sample.only_ranks}:
        return chosen
    raise Undrawable("A score that is not a risk can only rank the patients.")


def model_label(study: Results, model: str) -> str:
    """For a legend."""
    return model_title(study, model) if study.has_several_models else "The model"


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


def cut(study: Results, level: str | None) -> int | None:
    """The named class, or else the main class or cut, if the outcome has levels."""
    if level is None:
        return main_cut(study) if study.outcome.levels else None
    require_kind(study, lambda kind: kind.has_classes)
    require_choice("class", level, study.outcome.levels)
    return study.outcome.levels.index(level)


def too_few(study: Results) -> Undrawable:
    return Undrawable(f"It would describe fewer than {study.small_cells.least} patients.")


def require_enough(study: Results, *counts: float) -> None:
    if small_rows(study).any_small(*counts):
        raise too_few(study)


def by_outcome(sample: Sample) -> list[Floats]:
    """The predictions of the cases and of the controls; or, if there is no event, of all."""
    outcome, values = sample.outcome, sample.ranking if sample.only_ranks else sample.predictions.value
    if not outcome.kind.has_event:
        return [values]
    try:
        return [values[sample.known.cases > 0], values[sample.known.controls > 0]]
    except NotEstimable:  # and so it has no curve
        return []


def curves(
    study: Results, chosen: dict[str, Sample], curve_of: Callable[[Sample], pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Each sample's curve, if it has one that may be shown."""
    cells = small_rows(study)
    shown = {name: each for name, each in chosen.items() if not cells.any_small(*map(len, by_outcome(each)))}
    if found := {name: curve for name, sample in shown.items() if len(curve := curve_of(sample))}:
        return found
    raise Undrawable("Too few of the scored patients had each outcome.")


def performance_panel(
    study: Results, ax: Axes | None, description: str, size: tuple[float, float] = PANEL
) -> Axes:
    """A figure travels without its caption, so one that is not validated says so itself."""
    ax = panel(ax, description, size)
    if study.scheme == "apparent":
        ax.set_title(SCHEMES["apparent"], loc="left", size=TYPE_SIZE, color=CAUTION)
    return ax
