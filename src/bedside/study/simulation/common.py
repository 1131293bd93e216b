"""What the simulated studies share."""

from abc import abstractmethod
from typing import Annotated, ClassVar, get_args

import numpy as np
from pydantic import Field

from bedside.core.arrays import Floats
from bedside.core.choices import DEFAULT_SEED, Penalty
from bedside.core.settings import Listed, Options

METHODS = (*get_args(Penalty), "oracle")


class SimulatedStudy(Options):
    """A design and its options. The oracle is the unpenalized fit to the true predictors alone."""

    labels: ClassVar[dict[str, str]]  # of the measures; the first few are drawn

    methods: Listed[str]
    repetitions: Annotated[int, Field(ge=1)]
    seed: Annotated[int, Field(ge=0)] = DEFAULT_SEED

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> object:
        """One repetition's data."""

    @abstractmethod
    def measure(self, method: str, data: object) -> dict[str, float]:
        """How well a method does on those data."""


def padded(coef: list[float], p: int) -> Floats:
    return np.pad(np.array(coef, dtype=float), (0, p - len(coef)))


def selection(coef: Floats, truth: Floats) -> dict[str, float]:
    """The shares of the true predictors that were kept, and of any others that were dropped."""
    kept, true = coef != 0, truth != 0
    return {"sensitivity": kept[true].mean(), "specificity": np.nan if true.all() else (~kept[~true]).mean()}
