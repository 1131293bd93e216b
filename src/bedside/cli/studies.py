"""The commands that write a results folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, echo

import bedside
from bedside.cli.options import Data, Out, Overwrite, option
from bedside.core.progress import log
from bedside.core.settings import CompareSettings, Computing, FitSettings, ValidateSettings
from bedside.core.startup import needed_later
from bedside.study import examples


def demo(
    computing: Computing,
    name: Annotated[str, Argument(help=f"One of: {', '.join(examples.NAMES)}.")] = "binary",
    out: Annotated[
        Path | None, option("The folder for the results. bedside-demo/NAME unless told.", "DIR")
    ] = None,
) -> None:
    """Develop a model from a bundled, real data set."""
    study_file, out = examples.study_file(name), out or Path("bedside-demo", name)
    _carry_out(lambda: bedside.run(study_file, **computing.values()), out, True, [])
    echo(f"To score patients: bedside predict {out / 'model.json'} {study_file.with_suffix('.csv')}")


def fit(data: Data, settings: FitSettings, out: Out, overwrite: Overwrite = False) -> None:
    """Fit, tune and validate one model."""
    _carry_out(lambda: bedside.develop.with_settings(data, settings), out, overwrite, [data])


def compare(data: Data, settings: CompareSettings, out: Out, overwrite: Overwrite = False) -> None:
    """Compare models on the same rows and splits."""
    _carry_out(lambda: bedside.compare.with_settings(data, settings), out, overwrite, [data])


def validate(data: Data, settings: ValidateSettings, out: Out, overwrite: Overwrite = False) -> None:
    """Score a saved model, or given risks, on new patients."""
    inputs = [data, *(Path(str(model), name) for model in settings.model for name in ("", "model.json"))]
    _carry_out(lambda: bedside.validate.with_settings(data, settings), out, overwrite, inputs)


def run(
    study: Annotated[Path, Argument(help="A study.toml, saved with earlier results or written by hand.")],
    computing: Computing,
    out: Out,
    overwrite: Overwrite = False,
    data: Annotated[Path | None, option("The data file, if it is not where the study says.", "FILE")] = None,
) -> None:
    """Repeat a study from its settings."""
    _carry_out(lambda: bedside.run(study, data, **computing.values()), out, overwrite, [study])


def _carry_out(work: "Callable[[], bedside.Study]", out: Path, overwrite: bool, inputs: list[Path]) -> None:
    from bedside.study.store import check_folder

    check_folder(out, overwrite, inputs)
    needed_later.append("bedside.report.page")
    study = work()
    log.info("Writing the report")
    study.save(out, overwrite=overwrite)
    echo(f"\n{study}\n\nOpen {out / 'report.html'} for the full report.")
