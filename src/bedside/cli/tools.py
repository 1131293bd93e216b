"""The commands that print their answer."""

from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

import bedside
from bedside.cli.options import Data, Overwrite, option
from bedside.core.errors import InputError, did_you_mean
from bedside.core.progress import log
from bedside.core.settings import Reading, Screening, SimulateSettings

OutFile = Annotated[Path | None, option("Write a CSV file, and do not print.", "FILE")]
Pair = tuple[float, float] | None
Horizon = Annotated[float | None, option("For survival, the time by which risk is predicted.", "T")]


def predict(
    model: Annotated[Path, Argument(help="A model.json, or its results folder.")],
    data: Data,
    reading: Reading,
    horizon: Horizon = None,
    id: Annotated[str | None, option("A column to copy beside the predictions.", "COL")] = None,
    out: OutFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Score new patients with a saved model."""
    from bedside.data.origin import reading_notes
    from bedside.models.portable.predicting import meaning, predict_read
    from bedside.models.portable.reading import read_for
    from bedside.study.store import csv_file, to_csv, write_file

    saved = bedside.load_model(model)
    patients = read_for(saved, data, **reading.values())
    predictions = predict_read(saved, patients, horizon)
    if id is not None:
        if id not in patients.columns:
            raise InputError(f"The table has no column '{id}' for --id.{did_you_mean(id, patients.columns)}")
        as_typed = bedside.read_table(data, as_text=[id], **reading.values())[id]
        predictions.insert(0, id, as_typed.astype(object), allow_duplicates=True)
    for note in [*reading_notes(patients, saved.inputs), meaning(saved, horizon)]:
        log.info(note)
    if unscored := predictions.iloc[:, int(id is not None)].isna().sum():
        log.warning("%d of %d rows have no prediction. Their notes say why.", unscored, len(predictions))
    if out is None:
        echo(to_csv(predictions), nl=False)
    else:
        write_file(out, csv_file(predictions), overwrite, [data, model, model / "model.json"])


def describe(
    data: Data,
    reading: Reading,
    screening: Screening,
    by: Annotated[str | None, option("Compare the groups of this column.", "COL")] = None,
    column: Annotated[list[str] | None, option("Describe only this column. May be repeated.", "COL")] = None,
    means: Annotated[
        bool, Option("--means", help="Means and standard deviations, in place of medians.")
    ] = False,
    min_cell: Annotated[
        int, option("Hide counts of fewer patients than this. All are shown unless told.", "N")
    ] = 1,
    out: OutFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Describe the patients, as in a paper's first table."""
    from bedside.data.table_one import format_table_one, table_one_notes
    from bedside.study.store import csv_file, write_file

    described = bedside.describe(
        data, by, columns=column, means=means, min_cell=min_cell, **reading.values(), **screening.values()
    )
    table = format_table_one(described)
    if out is None:
        echo(_aligned(table))
    else:
        write_file(out, csv_file(table), overwrite, [data])
    for note in table_one_notes(described):
        log.info(note)


def sample_size(
    kind: Annotated[str, Argument(help="The outcome: binary, survival or continuous.")],
    parameters: Annotated[
        int | None, option("Candidate parameters: a category of k levels counts k − 1.", "N")
    ] = None,
    prevalence: Annotated[float | None, option("Binary: the share with the event.", "SHARE")] = None,
    rate: Annotated[float | None, option("Survival: events for each unit of follow-up.", "RATE")] = None,
    follow_up: Annotated[float | None, option("Survival: the mean follow-up.", "T")] = None,
    horizon: Horizon = None,
    mean: Annotated[float | None, option("Continuous: the outcome's mean.", "X")] = None,
    sd: Annotated[float | None, option("Continuous: the outcome's standard deviation.", "X")] = None,
    r2: Annotated[
        float | None, option("The expected Cox–Snell R², or adjusted R² if continuous.", "X")
    ] = None,
    nagelkerke: Annotated[float | None, option("Or the expected Nagelkerke R².", "X")] = None,
    c_statistic: Annotated[float | None, option("Or, if binary, the expected AUC.", "X")] = None,
    shrinkage: Annotated[
        float | None, option("The least acceptable shrinkage. 0.9 unless told.", "X")
    ] = None,
    validation: Annotated[bool, Option("--validation", help="Binary: plan an external validation.")] = False,
    auc_width: Annotated[
        float | None, option("Validation: the AUC's interval. 0.1 unless told.", "X")
    ] = None,
    slope_width: Annotated[float | None, option("Validation: the slope's. 0.2 unless told.", "X")] = None,
    oe_width: Annotated[
        float | None, option("Validation: observed/expected's. 0.2 unless told.", "X")
    ] = None,
    lp_normal: Annotated[Pair, option("Validation: the log odds are normal.", "MEAN SD")] = None,
    lp_beta: Annotated[Pair, option("Validation: or the risks have a beta distribution.", "A B")] = None,
) -> None:
    """Plan how many patients a model, or its validation, needs."""
    given: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    del given["kind"], given["validation"]
    plan = bedside.validation_sample_size if validation else bedside.sample_size
    for name in sorted(given.keys() - signature(plan).parameters.keys()):
        raise InputError(
            f"--{name.replace('_', '-')} {'has no use with' if validation else 'needs'} --validation."
        )
    if not validation:
        if parameters is None:
            raise InputError("Give --parameters to plan a new model, or --validation to plan a test of one.")
        echo(bedside.sample_size(kind, **given))
    elif kind == "binary":
        echo(
            bedside.validation_sample_size(
                given.pop("prevalence", None), given.pop("c_statistic", None), **given
            )
        )
    else:
        raise InputError("A validation can be planned only for a binary outcome.")


def simulate(
    settings: SimulateSettings,
    out: Annotated[Path | None, option("A folder for the tables and the figure.", "DIR")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Ask which penalty suits data like yours."""
    from bedside.study.store import check_folder

    if out is not None:
        check_folder(out, overwrite)
    simulation = bedside.simulate(**settings.values())
    if out is not None:
        simulation.save(out, overwrite=overwrite)
    echo(simulation)


def _aligned(table: Any) -> str:
    """Text with the first column to the left, and the rest to the right."""
    first = table.columns[0]
    width = max(len(first), table[first].str.len().max())
    padded = table.assign(**{first: table[first].str.ljust(width)}).rename(
        columns={first: first.ljust(width)}
    )
    return str(padded.to_string(index=False))
