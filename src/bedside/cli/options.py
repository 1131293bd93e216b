"""Options that several commands share. Each group is a signature, for `with_options` to add."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias, get_args

from typer import Argument, Option

from bedside.core.choices import DEFAULT_SEED, Family, Missing, Rule, Scheme, Ties

Command: TypeAlias = Callable[..., None]


def option(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, show_default=False)


def choice(text: str, choices: Any) -> Any:
    """Choices are checked with the other settings, where a misspelling gets a suggestion."""
    return option(f"{text} One of: {', '.join(get_args(choices))}.", "NAME")


Data: TypeAlias = Annotated[Path, Argument(help="The patients: CSV, Excel, SPSS, Stata, SAS, R or Parquet.")]
Formula: TypeAlias = Annotated[
    str, Argument(help='Such as "died ~ age + sex" or "Surv(time, status == 2) ~ . - id".')
]
Out: TypeAlias = Annotated[Path, option("The folder for the results.", "DIR")]
Overwrite: TypeAlias = Annotated[bool, Option("--overwrite", help="Replace bedside's earlier results there.")]
Horizon: TypeAlias = Annotated[
    float | None, option("For survival, the time by which risk is predicted.", "T")
]
Seed: TypeAlias = Annotated[
    int | None, option(f"Fixes every random choice. {DEFAULT_SEED} unless told.", "N")
]


def reading(
    sheet: Annotated[
        str | None, option("A workbook's sheet, or an R workspace's data frame.", "NAME")
    ] = None,
    encoding: Annotated[
        str | None, option("A text file's encoding, if not UTF-8, such as cp1252.", "NAME")
    ] = None,
    decimal: Annotated[
        str | None, option("The decimal mark, where 1,234 could be read either way.", ".|,")
    ] = None,
    na: Annotated[
        list[str] | None,
        option("A code that means missing, anywhere or in one column. May be repeated.", "[COL=]CODE"),
    ] = None,
    at_limit: Annotated[
        list[str] | None, option("Read this column's >89 or <5 as 89 or 5. May be repeated.", "COL")
    ] = None,
) -> None: ...


def screening(
    as_is: Annotated[
        list[str] | None,
        option(
            "This column is what it looks like: no code, identifier, date or follow-up. May be repeated.",
            "COL",
        ),
    ] = None,
) -> None: ...


def scoring(
    horizon: Horizon = None,
    cluster: Annotated[
        str | None,
        option("Rows that share this belong together. A repeated patient unless told.", "COL|none"),
    ] = None,
    weights: Annotated[str | None, option("A column of weights.", "COL")] = None,
    weight_kind: Annotated[
        str | None, option("What whole weights are: a survey's, or numbers of patients.", "sampling|counts")
    ] = None,
    threshold: Annotated[
        float | None, option("The risk that counts as positive. 0.5 unless told.", "RISK")
    ] = None,
    title: Annotated[str | None, option("The heading of the report and the calculator.", "TEXT")] = None,
    time_unit: Annotated[str | None, option("For survival, the unit of time, such as days.", "TEXT")] = None,
    seed: Seed = None,
) -> None: ...


def modelling(
    family: Annotated[str | None, choice("Needed for counts and measurements.", Family)] = None,
    alpha: Annotated[str | None, option("The values of α to try, for enet, mnet and snet.", "A,…")] = None,
    gamma: Annotated[
        str | None, option("The values of γ to try, for mcp, scad, mnet and snet.", "G,…")
    ] = None,
    keep: Annotated[list[str] | None, option("A term to leave unpenalized. May be repeated.", "TERM")] = None,
    missing: Annotated[str | None, choice("What to do with gaps in the predictors.", Missing)] = None,
    ties: Annotated[str | None, choice("For survival, how to treat tied times.", Ties)] = None,
    rule: Annotated[str | None, choice("How to choose the tuning.", Rule)] = None,
    folds: Annotated[int | None, option("Folds of each cross-validation. 10 unless told.", "N")] = None,
    validation: Annotated[str | None, choice("Nested cross-validation unless told.", Scheme)] = None,
    site: Annotated[str | None, option("The centre, for validating on each in turn.", "COL")] = None,
    repeats: Annotated[
        int | None, option("Rounds of cross-validation, splits or bootstrap samples.", "N")
    ] = None,
    test_share: Annotated[
        float | None, option("A split's share for testing. 0.3 unless told.", "SHARE")
    ] = None,
    bootstrap: Annotated[int | None, option("Bootstrap samples. 0 turns all bootstrapping off.", "N")] = None,
    retuned: Annotated[
        int | None, option("Bootstrap samples that repeat the tuning, for stability.", "N")
    ] = None,
) -> None: ...


def computing(
    jobs: Annotated[int | None, option("Cores to use. All of them unless told.", "N")] = None,
    scheduler: Annotated[
        str | None, option("A Dask scheduler. The data go to its workers.", "ADDRESS")
    ] = None,
) -> None: ...


def with_options(*groups: Command) -> Callable[[Command], Command]:
    """Let a command take these groups' options, which reach it as keyword arguments."""

    def extend(command: Command) -> Command:
        parameters = [p for each in (command, *groups) for p in inspect.signature(each).parameters.values()]
        named = [parameter for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]
        command.__dict__["__signature__"] = inspect.Signature(named)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
        return command

    return extend
