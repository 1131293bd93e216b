"""Every option of a study, declared once: its type, default, limits and help."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias

from bedside.core.choices import (
    DEFAULT_SEED,
    MIN_CELL,
    Censoring,
    Competing,
    FamilyName,
    Method,
    Missing,
    Odds,
    Rule,
    Scheme,
    Ties,
    Update,
)
from bedside.core.declaring import Converted, Defaulted, Options, Several, declare
from bedside.core.errors import InputError
from bedside.core.option_names import option


class Predictor(Protocol):
    """A saved model, as far as this package can know of one."""

    def predict(self, table: object, horizon: float | None = None) -> Any: ...


Numbers: TypeAlias = Converted[float | Iterable[float] | str | None, tuple[float, ...]]
Codes: TypeAlias = str | float | Iterable[str | float]
Texts: TypeAlias = Converted[Mapping[str, str] | None, dict[str, str]]


def na_texts(na: object) -> tuple[str, ...]:
    """Codes for a missing value as `CODE` or `COL=CODE`, from one of them, a list, or a dict by column."""
    if isinstance(na, Mapping):
        return tuple(f"{name}={code}" for name, codes in na.items() for code in na_texts(codes))
    codes = na if isinstance(na, Iterable) and not isinstance(na, str) else [na]
    return tuple(str(code) for code in codes if code is not None)


def _no_models() -> InputError:
    return InputError(
        f"List the models to compare, such as {option('models', 'simple,lasso')}; or the terms whose "
        f"added value you want, as in {option('add', 'crp')}."
    )


def _listed_models(models: object) -> tuple[Any, ...]:
    if not isinstance(models, list | tuple | Mapping):
        raise _no_models()
    return tuple(models.items() if isinstance(models, Mapping) else models)


def _follow_up(given: Any) -> str | float:
    if given == "all":
        return "all"
    with suppress(TypeError, ValueError):
        if 0 < float(given) < math.inf:
            return float(given)
    raise InputError(f"{option('follow_up')} is {given!r}, but should be all, or a time above 0.")


# fmt: off
class Reading(Options):
    sheet: str | None = declare("A workbook's sheet, or an R workspace's data frame.", "NAME", default=None)
    encoding: str | None = declare(
        "A text file's encoding, if not UTF-8, such as cp1252.", "NAME", default=None)
    decimal: Literal[".", ","] | None = declare(
        "The decimal mark, where 1,234 could be read either way.", ".|,", default=None)
    na: Converted[Codes | Mapping[str, Codes] | None, tuple[str, ...]] = declare(
        "A code that means missing, anywhere or in one column.", "[COL=]CODE", default=(), convert=na_texts)
    at_limit: Several[str] = declare("Read this column's >89 or <5 as 89 or 5.", "COL", default=())


class Screening(Options):
    as_is: Several[str] = declare(
        "This column is what it looks like: no code, identifier, date or follow-up.", "COL", default=())


class Computing(Options):
    """These change no number, and are not saved."""

    jobs: int | None = declare("Cores to use. All of them unless told.", "N", default=None)
    scheduler: str | None = declare("A Dask scheduler. The data go to its workers.", "ADDRESS", default=None)


class _Seeded(Options):
    seed: Defaulted[int] = declare("Fixes every random choice.", "N", default=DEFAULT_SEED, ge=0)


class Settings(_Seeded, Reading, Screening):
    """What all studies of patients have in common."""

    # The table's file is recorded, and is no option.
    data: str | None = field(default=None, init=False)
    checksum: str | None = field(default=None, init=False)

    horizon: Numbers = declare(
        "For survival, the times by which risk is predicted. The first is the main one.", "T,…",
        default=(), gt=0)
    competing: Competing | None = declare(
        "For survival, how to treat other events. The first unless told.", "NAME", default=None)
    censoring: Censoring | None = declare(
        "For survival, the source of the censoring weights. A test decides unless told.", "NAME",
        default=None)
    cluster: str | None = declare(
        "Rows that share this belong together. A repeated patient unless told.", "COL|none", default=None)
    weights: str | None = declare("A column of weights.", "COL", default=None)
    weight_kind: Literal["sampling", "counts"] | None = declare(
        "What whole weights are: a survey's, or numbers of patients.", "sampling|counts", default=None)
    threshold: float | None = declare(
        "The risk that counts as positive, for sensitivity and the like.", "RISK", default=None, gt=0, lt=1)
    by: str | None = declare("Also score each subgroup of this column.", "COL", default=None)

    min_cell: Defaulted[int] = declare(
        "The fewest patients that a shared file may describe. 1 hides nothing.", "N", default=MIN_CELL, ge=1)
    means: Defaulted[bool] = declare("Means in Table 1, in place of medians.", "", default=False)
    title: str | None = declare("The heading of the report and the calculator.", "TEXT", default=None)
    outcome_label: str | None = declare("The outcome, in words.", default=None)
    time_unit: str | None = declare("For survival, the unit of time, such as days.", "TEXT", default=None)
    labels: Texts = declare("Words for the columns, by their names.", default={})
    units: Texts = declare("The columns' units, by their names.", default={})

    @property
    def main_horizon(self) -> float | None:
        return self.horizon[0] if self.horizon else None


# A dataclass takes its positional fields from its last base first: so formula, models, and then family.
class _Formula(Options):
    formula: str = declare(
        'Such as "died ~ age + sex" or "Surv(time, status == 2) ~ . - id".', "ARGUMENT", kw_only=False)


class _Models(_Formula):
    models: Converted[str | Sequence[object] | Mapping[str, object] | None, tuple[Any, ...]] = declare(
        "Penalties, FAMILY:PENALTY, simple, flexible, points, svm, forest, boosting.", "A,B,…",
        default=(), kw_only=False, convert=_listed_models)


class ModelSettings(Settings, Computing, _Formula):
    """How to fit and validate. What is None here is settled from the data, and then recorded."""

    family: Converted[FamilyName | None, str | None] = declare(
        "Needed for counts and measurements.", "NAME", default=None, kw_only=False)
    alpha: Numbers = declare(
        "The values of α to try, for enet, mnet and snet.", "A,…", default=(), gt=0, le=1)
    gamma: Numbers = declare("The values of γ to try, for mcp, scad, mnet and snet.", "G,…", default=(), gt=1)
    points: int | None = declare("A score of whole points, of at most N predictors.", "N", default=None, ge=1)
    keep: Several[str] = declare("A term to leave unpenalized.", "TERM", default=())
    odds: Odds | None = declare(
        "For an ordinal outcome, partial lets effects differ between cuts. Only smooth does unless told.",
        "NAME", default=None)
    by_cut: Several[str] = declare("Let only this term's effect differ between cuts.", "TERM", default=())
    missing: Missing | None = declare("What to do with gaps in the predictors.", "NAME", default=None)
    ties: Ties | None = declare("For survival, how to treat tied times.", "NAME", default=None)
    follow_up: Converted[str | float | None, Literal["all"] | float | None] = declare(
        "For survival, where the fit cuts the follow-up. A test decides unless told.", "all|T", default=None,
        convert=_follow_up)
    rule: Rule | None = declare("How to choose the tuning.", "NAME", default=None)
    folds: Defaulted[int] = declare("Folds of each cross-validation.", "N", default=10, ge=2)

    validation: Scheme | None = declare("Nested cross-validation unless told.", "NAME", default=None)
    site: str | None = declare("The centre, for validating on each in turn.", "COL", default=None)
    repeats: int | None = declare(
        "Rounds of cross-validation, splits or bootstrap samples.", "N", default=None, ge=1)
    test_share: float | None = declare(
        "A split's share for testing. 0.3 unless told.", "SHARE", default=None, gt=0, lt=1)
    bootstrap: int | None = declare(
        "Bootstrap samples. 0 turns all bootstrapping off.", "N", default=None, ge=0)
    retuned: int | None = declare(
        "Bootstrap samples that repeat the tuning, for stability.", "N", default=None, ge=0)

    @property
    def scheme(self) -> Scheme:
        return self.validation or ("site" if self.site else "nested")

    def __post_init__(self) -> None:
        super().__post_init__()
        off = f"{option('bootstrap', 0)} turns all bootstrapping off"
        if self.by_cut and self.odds == "proportional":
            raise InputError(f"{option('by_cut')} has no use with {option('odds', 'proportional')}.")
        if self.validation == "site" and self.site is None:
            raise InputError(f"Validation by site needs the site's column: give {option('site', 'COL')}.")
        if self.validation == "bootstrap" and self.bootstrap == 0:
            raise InputError(f"{off}, so choose another {option('validation')}.")
        if self.test_share is not None and self.validation != "split":
            raise InputError(f"{option('test_share')} is only used with {option('validation', 'split')}.")
        if self.repeats is not None and self.scheme in ("site", "none"):
            raise InputError(f"{option('repeats')} has no use with {option('validation', self.scheme)}.")
        if self.bootstrap == 0 and self.retuned:
            raise InputError(f"{off}, so {option('retuned')} has no use.")


class FitSettings(ModelSettings):
    penalty: Method | None = declare("The smooth model unless told.", "NAME", default=None, kw_only=False)
    flexible: Defaulted[bool] = declare("Splines and stepwise interactions, unpenalized.", "", default=False)


class CompareSettings(ModelSettings, _Models):
    against: Several[str] = declare(
        "Models to test the others against, beside the simplest.", "A,…", default=())
    add: str | None = declare(
        "Compare the formula without and with these terms. Name at most one model, for both.", "TERMS",
        default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.models or self.add):
            raise _no_models()


class ValidateSettings(Settings):
    model: Several[Predictor | str | PathLike[str]] = declare(
        "A model.json, or its results folder.", "MODEL", default=(),
        convert=lambda model: tuple(model) if isinstance(model, list | tuple) else (model,))
    outcome: str | None = declare(
        "The left side of a formula, for scoring columns of risks.", "EXPR", default=None)
    risks: Several[str] = declare("A column of risks from 0 to 1, or a score to rank by.", "COL", default=())
    missing: Literal["multiple"] | None = declare(
        "Impute gaps many times from these patients, in place of the model's own rule.", "multiple",
        default=None)
    recalibrate: Update | None = declare(
        "Write an updated copy of the model, or of one column of risks.", "NAME", default=None)


class SimulateSettings(_Seeded, Computing):
    """What is not given is as in the published study."""

    study: Defaulted[Literal["counts", "cox"]] = declare(
        "counts or cox.", "ARGUMENT", default="counts", kw_only=False)
    scenario: int | None = declare("Counts: the true model, from 1 to 4.", "N", default=None, ge=1, le=4)
    family: Literal["poisson", "negbin"] | None = declare("Counts: the family.", "NAME", default=None)
    n: int | None = declare("Patients to fit to.", "N", default=None)
    p: int | None = declare("Predictors. Those beyond the true model's are noise.", "N", default=None)
    rho: float | None = declare("The predictors' correlation.", "R", default=None, ge=0, lt=1)
    events_per_parameter: float | None = declare("Cox: events for each predictor.", "X", default=None, gt=0)
    methods: Several[str] = declare(
        "Penalties, and oracle for the true predictors alone.", "A,B,…", default=None)
    repetitions: int | None = declare("Data sets to draw.", "N", default=None, ge=1)
# fmt: on
