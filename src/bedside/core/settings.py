"""Every setting of a study, with its default. The command line, Python and study.toml all fill these in."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from bedside.core.choices import DEFAULT_SEED, Family, Missing, Penalty, Rule, Scheme, Ties, WeightKind
from bedside.core.errors import InputError, did_you_mean

T = TypeVar("T")


def _one_or_many(value: Any) -> Any:
    return (value,) if isinstance(value, str | int | float) else value


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else _one_or_many(value)


def na_texts(na: object) -> tuple[str, ...]:
    """Codes for a missing value as `CODE` or `COL=CODE`, from one of them, a list, or a dict by column."""
    if isinstance(na, Mapping):
        return tuple(f"{name}={code}" for name, codes in na.items() for code in na_texts(codes))
    codes = na if isinstance(na, Iterable) and not isinstance(na, str) else [na]
    return tuple(str(code) for code in codes if code is not None)


Several: TypeAlias = Annotated[tuple[T, ...], BeforeValidator(_one_or_many)]
Listed: TypeAlias = Annotated[tuple[T, ...], BeforeValidator(_split_commas)]
Share: TypeAlias = Annotated[float, Field(gt=0, lt=1)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def updated(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Checked settings. An option that is None takes its default."""
        for name in options.keys() - cls.model_fields.keys():
            raise InputError(f"Unknown option '{name}'.{did_you_mean(name, cls.model_fields)}")
        try:
            return cls.model_validate({name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            raise InputError(_explain(error.errors()[0])) from None


class Settings(Options):
    """What all studies of patients have in common."""

    data: str | None = None
    checksum: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    na: Annotated[tuple[str, ...], BeforeValidator(na_texts)] = ()
    at_limit: Several[str] = ()
    as_is: Several[str] = ()

    horizon: Annotated[float, Field(gt=0)] | None = None
    cluster: str | None = None
    weights: str | None = None
    weight_kind: WeightKind | None = None
    threshold: Share | None = None
    seed: Annotated[int, Field(ge=0)] = DEFAULT_SEED

    title: str | None = None
    outcome_label: str | None = None
    time_unit: str | None = None
    labels: dict[str, str] = {}
    units: dict[str, str] = {}


class ModelSettings(Settings):
    """How to fit and validate. What is None here is settled from the data, and then recorded."""

    formula: str
    family: Family | None = None
    alpha: Listed[Annotated[float, Field(gt=0, le=1)]] = ()
    gamma: Listed[Annotated[float, Field(gt=1)]] = ()
    keep: Several[str] = ()
    missing: Missing | None = None
    ties: Ties | None = None
    rule: Rule | None = None
    folds: Annotated[int, Field(ge=2)] = 10

    validation: Scheme | None = None
    site: str | None = None
    repeats: Annotated[int, Field(ge=1)] | None = None
    test_share: Share | None = None
    bootstrap: Annotated[int, Field(ge=0)] | None = None
    retuned: Annotated[int, Field(ge=0)] | None = None

    @property
    def scheme(self) -> Scheme:
        return self.validation or ("site" if self.site else "nested")

    @model_validator(mode="after")
    def _options_suit_the_scheme(self) -> Self:
        if self.validation == "site" and self.site is None:
            raise ValueError("Validation by site needs the site's column: give --site COL.")
        if self.validation == "bootstrap" and self.bootstrap == 0:
            raise ValueError("--bootstrap 0 turns all bootstrapping off, so choose another --validation.")
        if self.test_share is not None and self.validation != "split":
            raise ValueError("--test-share is only used with --validation split.")
        if self.repeats is not None and self.scheme in ("site", "none"):
            raise ValueError(f"--repeats has no use with --validation {self.scheme}.")
        if self.bootstrap == 0 and self.retuned:
            raise ValueError("--bootstrap 0 turns all bootstrapping off, so --retuned has no use.")
        return self


class FitSettings(ModelSettings):
    penalty: Penalty | None = None
    flexible: bool = False


class CompareSettings(ModelSettings):
    models: Listed[str]
    against: Listed[str] = ()


class ValidateSettings(Settings):
    model: str | None = None
    outcome: str | None = None
    risks: Several[str] = ()
    by: str | None = None
    recalibrate: Literal["intercept", "slope"] | None = None


COMMANDS: dict[str, type[Settings]] = {
    "fit": FitSettings,
    "compare": CompareSettings,
    "validate": ValidateSettings,
}


def _explain(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    option = fault["loc"][0]
    if fault["type"] == "missing":
        return f"The setting '{option}' is needed."
    if fault["type"] == "literal_error":
        expected = fault["ctx"]["expected"]
        hint = did_you_mean(str(fault["input"]), expected.split("'")[1::2])
        return f"Unknown {option} {fault['input']!r}.{hint} Choose from {expected}."
    return f"{option} is {fault['input']!r}, but {fault['msg'].removeprefix('Input ')}."
