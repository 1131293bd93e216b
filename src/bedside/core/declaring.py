"""How one declaration of an option gives a Python keyword, a flag and a key of study.toml.

An option is a field of a class of `Options`. Type checkers read the class's constructor, `takes` lends that
to a public function, and the command line makes a flag of each field.
"""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from typing import (
    Annotated,
    Any,
    NamedTuple,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
)

from bedside.core.errors import InputError, did_you_mean

P = ParamSpec("P")
T = TypeVar("T")
Given = TypeVar("Given", contravariant=True)
Held = TypeVar("Held", covariant=True)
S = TypeVar("S", bound="Options")


class Converted(Protocol[Given, Held]):
    """Tells type checkers that an option is given as one type, and then held as another."""

    def __set__(self, instance: object, value: Given) -> None: ...
    def __get__(self, instance: object, owner: object) -> Held: ...


Defaulted: TypeAlias = Converted[T | None, T]
Several: TypeAlias = Converted[T | Iterable[T] | None, tuple[T, ...]]


class Option(NamedTuple):
    help: str
    metavar: str | None  # as --help shows the value; "ARGUMENT" needs no flag, and None is for no command
    default: Any
    convert: Callable[[Any], Any] | None
    limits: dict[str, Any]  # gt, ge, lt and le
    # These come from the field.
    name: str = ""
    given: Any = None
    held: Any = None

    @property
    def is_several(self) -> bool:
        return get_origin(self.held) is tuple

    @property
    def takes_commas(self) -> bool:
        """As its metavar shows: A,B,…"""
        return self.is_several and "," in (self.metavar or "")

    def checked(self, value: Any) -> Any:
        from pydantic import Field, TypeAdapter, ValidationError  # --help does without it

        if self.takes_commas and isinstance(value, str):
            value = [part.strip() for part in value.split(",")]
        if self.convert:
            return self.convert(value)
        held: Any = Annotated[get_args(self.held)[0] if self.is_several else self.held, Field(**self.limits)]
        if self.is_several:
            held, value = tuple[held, ...], [value] if isinstance(value, str | int | float) else value
        try:
            return TypeAdapter(held, config={"allow_inf_nan": False}).validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]
        if fault["type"] == "literal_error":
            expected = fault["ctx"]["expected"]
            hint = did_you_mean(str(fault["input"]), expected.split("'")[1::2])
            raise InputError(f"Unknown {self.name} {fault['input']!r}.{hint} Choose from {expected}.")
        raise InputError(f"{self.name} is {fault['input']!r}, but {fault['msg'].removeprefix('Input ')}.")


def declare(
    help: str,
    metavar: str | None = None,
    *,
    default: Any = dataclasses.MISSING,
    kw_only: bool = True,
    convert: Callable[[Any], Any] | None = None,
    **limits: float,
) -> Any:
    """An option. Its type and limits are checked, unless `convert` sees to that."""
    option = Option(help, metavar, default, convert, limits)
    # A dataclass refuses a dict as a default, and None stands for any default.
    shown = None if isinstance(default, dict) else default
    return dataclasses.field(default=shown, kw_only=kw_only, metadata={"option": option})


# mypy is not told that they are frozen, since it would then read an inherited option as its given type.
@dataclass_transform(kw_only_default=True, field_specifiers=(declare, dataclasses.field))
class Options:
    """Checked values, which never change. An option that is given as None takes its default."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        for name, option in self.options().items():
            value = vars(self)[name]
            if value is None and option.default is dataclasses.MISSING:
                raise InputError(f"The setting '{name}' is needed.")
            value = option.default if value is None else value
            vars(self)[name] = None if value is None else option.checked(value)

    @classmethod
    @cache
    def options(cls) -> dict[str, Option]:
        """By name: the class's own, and then those that it inherits."""
        found = {}
        for owner in cls.__mro__:
            for name, hint in inspect.get_annotations(owner).items():
                if declared := vars(cls)["__dataclass_fields__"][name].metadata.get("option"):
                    given, held = (
                        get_args(hint) if getattr(hint, "__origin__", None) is Converted else (hint, hint)
                    )
                    found[name] = declared._replace(name=name, given=given, held=held)
        return found

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        for name in values.keys() - cls.options():
            raise InputError(f"Unknown option '{name}'.{did_you_mean(name, cls.options())}")
        return cls(**dict.fromkeys(cls.options()) | dict(values))

    def values(self, *names: str) -> dict[str, Any]:
        """The named ones, or else all."""
        return {name: getattr(self, name) for name in names or vars(type(self))["__dataclass_fields__"]}

    def updated(self, **values: Any) -> Self:
        """With what a study has settled for itself, which needs no check."""
        other = copy.copy(self)
        vars(other).update(values)
        return other


class TableFunction(Protocol[P, Held]):
    def __call__(self, table: object, *args: P.args, **kwargs: P.kwargs) -> Held: ...

    def with_settings(self, table: object, settings: Any) -> Held: ...


def takes(kind: Callable[P, S]) -> Callable[[Callable[[S], T]], Callable[P, T]]:
    """Turn a function of settings into one that takes their options one by one."""
    return lambda function: _spread(kind, function)


def takes_table_and(kind: Callable[P, S]) -> Callable[[Callable[[object, S], T]], TableFunction[P, T]]:
    """The same for a function of a table and settings."""
    return lambda function: _spread(kind, function)


def _spread(kind: Any, function: Callable[..., Any]) -> Any:
    own, options = inspect.signature(function), kind.options()
    leading = list(own.parameters.values())[:-1]
    spread = [
        each.replace(annotation=options[name].given)
        for name, each in inspect.signature(kind).parameters.items()
    ]
    signature = own.replace(parameters=leading + spread)

    @wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        unknown = {name: kwargs.pop(name) for name in kwargs.keys() - signature.parameters}
        values = signature.bind(*args, **kwargs).arguments | unknown
        table = [values.pop(each.name) for each in leading]
        return function(*table, kind.of(values))

    helps = "\n".join(f"{each.name}: {options[each.name].help}" for each in spread)
    public.__doc__ = f"{inspect.getdoc(function)}\n\n{helps}"
    vars(public).update(__signature__=signature, with_settings=function)
    return public
