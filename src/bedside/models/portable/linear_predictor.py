"""One regression of a model: from design columns to η, and through its family's link to a prediction."""

import math
from collections.abc import Set
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.design.compact import times
from bedside.design.design import Design, Encoded
from bedside.design.frozen import Frozen, require
from bedside.families import FAMILIES
from bedside.families.predictions import Eta, Predictions
from bedside.models.portable.baseline import Baseline
from bedside.models.portable.hazards import Hazard
from bedside.models.portable.uncertainty import Uncertainty

# JSON has no infinity, so θ = ∞ is written as a word.
Theta = Annotated[
    float,
    Field(gt=0, allow_inf_nan=True),
    BeforeValidator(lambda value: math.inf if value == "infinity" else value),
    PlainSerializer(lambda value: "infinity" if value == math.inf else value, when_used="json"),
]


class LinearPredictor(Frozen):
    part: str  # what the model's rule calls it
    family: str
    link: str  # the family's, written out so that a reader of the file need not know the family
    intercept: float | None = None
    thresholds: tuple[float, ...] = ()
    shape: tuple[float, ...] = ()  # a departure's: what its η is multiplied by at each cut
    coefficients: dict[str, float]  # one that is 0 need have no column in the design
    points: dict[str, int] | None = None  # a score's: its other coefficients are 0, and these one multiple
    theta: Theta | None = None
    variance: float | None = Field(default=None, ge=0)
    dispersion: float | None = Field(default=None, gt=1)  # an overdispersed count's variance over its mean
    separated: tuple[str, ...] = ()
    separated_reference: bool = False  # the rows that are 0 in every separated column are separated too
    ties: Ties = "efron"
    design: Design
    baselines: tuple[Baseline, ...] = ()  # one for each of the design's `stratum_levels`
    uncertainty: Uncertainty | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.family in FAMILIES, f"this bedside has no family '{self.family}'")
        family, this = FAMILIES[self.family], f"a {self.family} model"
        require(family.is_joint or self.link == family.link.name, f"{this} has the {family.link.name} link")
        names = set(self.design.names)
        require(names <= self.coefficients.keys(), "each column needs one coefficient")
        require(names >= {n for n, b in self.coefficients.items() if b}, "a coefficient needs its column")
        require(set(self.separated) <= names, "separated must name columns")
        suits = {
            "intercept": family.has_intercept or bool(self.shape),
            "theta": family.dispersion == "theta",
            "variance": family.dispersion == "variance",
            "dispersion": family.may_overdisperse,
        }
        for field, suited in suits.items():
            require(suited or getattr(self, field) is None, f"{this} has no {field}")
        require(not suits["intercept"] or self.intercept is not None, f"{this} needs its intercept")
        require(self.thresholds == tuple(sorted(self.thresholds)), "thresholds must increase")
        require(family.kind.has_time or not self.design.strata, "only a survival model has strata")
        strata = max(1, len(self.design.stratum_levels)) if family.kind.has_time else 0
        require(len(self.baselines) == strata, f"this model needs {strata} baselines")
        if self.points is not None:
            self._check_points(self.points)
        return self

    def _check_points(self, points: dict[str, int]) -> None:
        used = self.pruned().design
        require(points.keys() == set(used.names), "each coefficient that is not 0 needs its points")
        require(
            all(n > 0 for n in points.values()) and self.scale >= 0, "points must be above 0, and add risk"
        )
        in_step = all(math.isclose(self.coefficients[name], self.scale * n) for name, n in points.items())
        require(in_step, "the coefficients must be one multiple of the points")
        flags = all(
            not (others or part.centre) and (part.band or part.missing or part.level is not None)
            for part, *others in (column.parts for column in used.columns)
        )
        fills = used.imputer or any(number.fills for number in used.numbers.values())
        require(flags and not (used.offsets or fills), "a score has only flags, and fills no gap")

    @property
    def scale(self) -> float:
        """What one point of a score adds to η."""
        return next((self.coefficients[name] / n for name, n in (self.points or {}).items()), 0.0)

    def total(self, encoded: Encoded) -> Floats:
        """A score's points."""
        return np.asarray(encoded.X @ [(self.points or {}).get(name, 0) for name in self.design.names])

    def check_uncertainty(self, asked: Set[str]) -> None:
        if not (uncertainty := self.uncertainty):
            return
        design = self.pruned(asked).design
        if uncertainty.columns is not None:
            design = design.updated(columns=uncertainty.columns)
        rows = (self.intercept is not None) + len(self.thresholds) + len(design.columns)
        require(len(uncertainty.root) == rows, f"the uncertainty's root needs {rows} rows")
        require(len(uncertainty.baselines) == len(self.baselines), "each baseline needs its uncertainty")
        require(not uncertainty.theta or (self.theta or math.inf) < math.inf, "only a finite θ has an error")

    @cached_property
    def design_of_errors(self) -> Design:
        """Once it is pruned, the columns that its uncertainty's root has rows for."""
        columns = self.uncertainty.columns if self.uncertainty else None
        return self.design if columns is None else self.design.with_columns(columns)

    @property
    def coef(self) -> Floats:
        """The coefficients in the order of the design's columns."""
        return np.array([self.coefficients[name] for name in self.design.names], dtype=float)

    def pruned(self, asked: Set[str] = frozenset()) -> Self:
        """The same predictions from only the columns with a nonzero coefficient. Those stay too that read
        further `asked` inputs, so that a gap is imputed from all of them."""
        kept = {name: value for name, value in self.coefficients.items() if value}
        if asked and (further := asked - set(self.pruned().design.inputs)):
            reading = (
                c.name for c in self.design.columns if asked >= set(c.inputs) and further & set(c.inputs)
            )
            kept |= dict.fromkeys(reading, 0.0)
        design = self.design.without(self.coefficients.keys() - kept.keys())
        separated = tuple(name for name in self.separated if kept.get(name))
        return self.model_copy(update={"coefficients": kept, "design": design, "separated": separated})

    def linear(self, encoded: Encoded) -> Eta:
        offset = np.zeros(len(encoded.scorable)) if encoded.offset is None else encoded.offset
        strata = np.zeros(len(offset), np.int64) if encoded.strata is None else encoded.strata
        with np.errstate(over="ignore", invalid="ignore"):
            # A sum of coefficients would break the ties between those who reach one total in different ways.
            own = self.scale * self.total(encoded) if self.points else times(encoded.X, self.coef)
            fitted = own + (self.intercept or 0)
        return Eta(self.family, np.where(encoded.scorable, fitted, np.nan), offset, strata, self.ties)

    def hazard(self, linear: Eta) -> Hazard:
        centre = np.array([each.centre for each in self.baselines])[linear.strata]
        return Hazard(self.baselines, linear.strata.clip(0), np.exp(linear.fitted + linear.offset - centre))

    def predict(self, encoded: Encoded, horizon: float | None) -> Predictions:
        """As the only part of a model without delayed entry. NaN for a row that cannot be scored."""
        linear = self.linear(encoded)
        with np.errstate(over="ignore", invalid="ignore"):
            eta = linear.fitted + linear.offset
            if self.baselines:
                predictions = self._risks(eta, linear.strata, horizon)
            else:
                spread = np.nan if self.variance is None else self.variance
                predictions = FAMILIES[self.family].predict(eta, self.theta or spread, self.thresholds)
        return replace(predictions, linear=linear)

    def _risks(self, eta: Floats, strata: Ints, horizon: float | None) -> Predictions:
        """Risks by the horizon. Across strata, patients are ordered by their log cumulative hazard there."""
        if horizon is None:
            return Predictions.of(np.full(len(eta), np.nan), eta)
        hazard, centre = np.array([(each.at(horizon), each.centre) for each in self.baselines])[strata].T
        # The floor keeps patients in order within a stratum that has had no event yet.
        log_hazard = np.log(np.maximum(hazard, 1e-300)) + eta - centre
        risk = FAMILIES[self.family].link.inverse(log_hazard) * (hazard > 0)
        return Predictions.of(risk, log_hazard if self.design.strata else eta)
