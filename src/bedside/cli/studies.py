"""The commands that write a results folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

import bedside
from bedside.cli.options import (
    Data,
    Formula,
    Out,
    Overwrite,
    choice,
    computing,
    modelling,
    option,
    reading,
    scoring,
    screening,
    with_options,
)
from bedside.core.choices import Penalty
from bedside.core.errors import require_choice
from bedside.core.progress import log
from bedside.study import examples


@with_options(computing)
def demo(
    name: Annotated[str, Argument(help=f"One of: {', '.join(examples.NAMES)}.")] = "binary",
    out: Annotated[
        Path | None, option("The folder for the results. bedside-demo/NAME unless told.", "DIR")
    ] = None,
    **options: Any,
) -> None:
    """Develop a model from a bundled, real data set."""
    require_choice("example", name, examples.NAMES)
    study_file, out = examples.study_file(name), out or Path("bedside-demo", name)
    _carry_out(lambda: bedside.run(study_file, **options), out, True, [])
    echo(f"To score patients: bedside predict {out / 'model.json'} {study_file.with_suffix('.csv')}")


@with_options(modelling, scoring, reading, screening, computing)
def fit(
    data: Data,
    formula: Formula,
    out: Out,
    overwrite: Overwrite = False,
    penalty: Annotated[str | None, choice("The lasso unless told.", Penalty)] = None,
    flexible: Annotated[
        bool, Option("--flexible", help="Splines and stepwise interactions, unpenalized.")
    ] = False,
    **options: Any,
) -> None:
    """Fit, tune and validate one model."""
    options |= {"penalty": penalty, "flexible": flexible}
    _carry_out(lambda: bedside.develop(data, formula, **options), out, overwrite, [data])


@with_options(modelling, scoring, reading, screening, computing)
def compare(
    data: Data,
    formula: Formula,
    models: Annotated[
        str, option("Penalties, FAMILY:PENALTY, simple, flexible, svm, forest, boosting.", "A,B,…")
    ],
    out: Out,
    overwrite: Overwrite = False,
    against: Annotated[
        str | None, option("Models to test the others against, beside the simplest.", "A,…")
    ] = None,
    **options: Any,
) -> None:
    """Compare models on the same rows and splits."""
    _carry_out(
        lambda: bedside.compare(data, formula, models, against=against, **options), out, overwrite, [data]
    )


@with_options(scoring, reading, screening)
def validate(
    data: Data,
    out: Out,
    overwrite: Overwrite = False,
    model: Annotated[Path | None, option("A model.json, or its results folder.", "MODEL")] = None,
    outcome: Annotated[str | None, option("The left side of a formula, for scoring --risk.", "EXPR")] = None,
    risk: Annotated[
        list[str] | None, option("A column of risks from 0 to 1. May be repeated.", "COL")
    ] = None,
    by: Annotated[str | None, option("Also score each subgroup of this column.", "COL")] = None,
    recalibrate: Annotated[
        str | None, option("Write a recalibrated copy of the model.", "intercept|slope")
    ] = None,
    **options: Any,
) -> None:
    """Score a saved model, or given risks, on new patients."""
    options |= {"model": model, "outcome": outcome, "risks": risk or (), "by": by, "recalibrate": recalibrate}
    inputs = [data, *([model, model / "model.json"] if model else [])]
    _carry_out(lambda: bedside.validate(data, **options), out, overwrite, inputs)


@with_options(computing)
def run(
    study: Annotated[Path, Argument(help="A study.toml, saved with earlier results or written by hand.")],
    out: Out,
    overwrite: Overwrite = False,
    data: Annotated[Path | None, option("The data file, if it is not where the study says.", "FILE")] = None,
    **options: Any,
) -> None:
    """Repeat a study from its settings."""
    _carry_out(lambda: bedside.run(study, data, **options), out, overwrite, [study])


def _carry_out(work: "Callable[[], bedside.Study]", out: Path, overwrite: bool, inputs: list[Path]) -> None:
    from bedside.study.store import check_folder

    check_folder(out, overwrite, inputs)
    study = work()
    log.info("Writing the report")
    study.save(out, overwrite=overwrite)
    echo(f"\n{study}\n\nOpen {out / 'report.html'} for the full report.")
