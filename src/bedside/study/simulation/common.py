"""What the simulated studies share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, get_args

import numpy as np

from bedside.core.arrays import Bools, Floats
from bedside.core.choices import DEFAULT_SEED, Penalty
from bedside.core.errors import InputError, require_choice
from bedside.core.option_names import option

METHODS = (*get_args(Penalty), "oracle")


@dataclass(frozen=True, kw_only=True)
class SimulatedStudy(ABC):
    """A design, with its published values. The oracle is the unpenalized fit to the true predictors alone."""

    labels: ClassVar[dict[str, str]]  # of the measures; the first few are drawn
    least: ClassVar[dict[str, int]]  # of the patients and predictors

    methods: tuple[str, ...]
    repetitions: int
    seed: int = DEFAULT_SEED

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        for name in given.keys() - {field.name for field in fields(cls)}:
            raise InputError(f"This study has no use for {option(name)}. Leave it out.")
        for name, least in cls.least.items():
            if given.get(name, least) < least:
                raise InputError(f"{name} is {given[name]}, but should be at least {least}.")
        study = cls(**given)
        for method in study.methods:
            require_choice("method", method, METHODS)
        if not study.methods or len(set(study.methods)) < len(study.methods):
            raise InputError(f"List each method once, such as {option('methods', 'lasso,mcp')}.")
        return study

    @property
    def settings(self) -> dict[str, Any]:
        """Those that every method shares."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if name != "methods" and value is not None}

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> object:
        """One repetition's data."""

    @abstractmethod
    def measure(self, method: str, data: object) -> dict[str, float]:
        """How well a method does on those data."""


def padded(coef: list[float], p: int) -> Floats:
    return np.pad(np.array(coef, dtype=float), (0, p - len(coef)))


def equicorrelated(shared: Floats, own: Floats, rho: float) -> Floats:
    """From independent standard normal values: one that a row's predictors share, and one for each."""
    return np.asarray(np.sqrt(rho) * shared + np.sqrt(1 - rho) * own)


def fitted_as(method: str, truth: Floats) -> tuple[Any, Bools]:
    """A method's penalty, and the predictors that it is given."""
    return ("none", truth != 0) if method == "oracle" else (method, np.ones(len(truth), bool))


def selection(coef: Floats, truth: Floats) -> dict[str, float]:
    """The shares of the true predictors that were kept, and of any others that were dropped."""
    kept, true = coef != 0, truth != 0
    return {"sensitivity": kept[true].mean(), "specificity": np.nan if true.all() else (~kept[~true]).mean()}
