"""A fitted model as plain data, and its predictions."""

import json
import math
import os
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, PlainSerializer, model_validator
from scipy.special import expit

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Family, Ties
from bedside.core.errors import InputError
from bedside.core.phrases import some
from bedside.data import read_table
from bedside.data.declared import Declared
from bedside.design import Cohort, Design, Encoded, Response
from bedside.design.frozen import Frozen, require
from bedside.design.terms import spell_number
from bedside.families.kinds import KIND_OF
from bedside.families.predictions import LinearPredictor, Predictions
from bedside.models.portable.baseline import Baseline, estimate_baselines, risks
from bedside.models.portable.external import External
from bedside.models.portable.new_rows import RowNotes, read_new_rows
from bedside.models.portable.reading import in_model_units

# JSON has no infinity, so θ = ∞ is written as a word.
Theta = Annotated[
    float,
    Field(gt=0, allow_inf_nan=True),
    BeforeValidator(lambda value: math.inf if value == "infinity" else value),
    PlainSerializer(lambda value: "infinity" if value == math.inf else value, when_used="json"),
]


class Performance(Frozen):
    """The validated figure that the calculator states."""

    scheme: str
    metric: str
    estimate: float
    lower: float | None = None
    upper: float | None = None


class Model(Frozen):
    """Everything needed to predict, and no patient's row. `model.json` is this value."""

    format: Literal[1]
    title: str | None = None
    formula: str
    family: Family
    response: Response
    outcome_label: str | None = None
    time_unit: str | None = None
    rows: int | None = Field(None, gt=0)
    performance: Performance | None = None
    labels: dict[str, str] = Field(default={})
    units: dict[str, str] = Field(default={})
    na: dict[str, tuple[str, ...]] = Field(default={})  # each column's codes for a missing value
    at_limit: tuple[str, ...] = ()  # the columns in which >89 is 89
    intercept: float | None = None
    thresholds: tuple[float, ...] = ()
    coefficients: dict[str, float]
    theta: Theta | None = None
    variance: float | None = Field(None, ge=0)
    dispersion: float | None = Field(None, gt=1)  # an overdispersed Poisson count's variance over its mean
    separated: tuple[str, ...] = ()
    separated_reference: bool = False  # the rows that are 0 in every separated column are separated too
    horizon: float | None = Field(None, ge=0)
    ties: Ties | None = None
    design: Design
    baselines: tuple[Baseline, ...] = ()  # one for each of the design's `stratum_levels`

    @model_validator(mode="after")
    def _check(self) -> Self:
        family, cox = self.family, self.family == "cox"
        require(KIND_OF[family] == self.response.kind, "the family does not suit the response")
        require(self.coefficients.keys() == set(self.design.names), "each column needs one coefficient")
        require(set(self.separated) <= self.coefficients.keys(), "separated must name columns")
        needed = {
            "intercept": family not in ("cox", "ordinal"),
            "theta": family == "negbin",
            "variance": family == "gaussian",
            "ties": cox,
        }
        for field, is_needed in needed.items():
            fault = f"a {family} model {'needs its' if is_needed else 'has no'} {field}"
            require((getattr(self, field) is not None) == is_needed, fault)
        require(family == "poisson" or self.dispersion is None, "only poisson has a dispersion")
        require(len(self.thresholds) == len(self.response.levels[1:]), "each cut needs one threshold")
        require(self.thresholds == tuple(sorted(self.thresholds)), "thresholds must increase")
        require(
            cox or not (self.horizon is not None or self.design.strata), "only cox has horizon and strata"
        )
        strata = max(1, len(self.design.stratum_levels)) if cox else 0
        require(len(self.baselines) == strata, f"this model needs {strata} baselines")
        return self

    def __repr__(self) -> str:
        selected = np.count_nonzero(self.coef)
        return (
            f"<{self.family} model of {self.response.text}: {selected} of {len(self.coefficients)} columns>"
        )

    __str__ = __repr__

    @property
    def coef(self) -> Floats:
        """The coefficients in the order of the design's columns."""
        return np.array([self.coefficients[name] for name in self.design.names], dtype=float)

    @property
    def follow_up(self) -> float:
        """The latest horizon that a survival model can predict for."""
        return max(baseline.follow_up for baseline in self.baselines)

    @property
    def competing_note(self) -> str | None:
        if not self.response.competing:
            return None
        other = f"{self.response.expression.column} {some(self.response.competing)}"
        return f"This is the risk if the competing event ({other}) could not happen."

    def meaning(self, horizon: float | None = None) -> str:
        """What the numbers from `predict` are, in words."""
        horizon, response = self.choose_horizon(horizon), self.response
        if response.levels:
            return f"The predictions are the chances of each level of {response.expression.column}."
        if response.kind not in ("binary", "survival"):
            outcome = response.text if response.event else response.expression.column
            return f"The prediction is the expected value of {outcome}."
        when = ""
        if horizon is not None:
            time = spell_number(horizon)
            when = f" by {time} {self.time_unit}" if self.time_unit else f" by time {time}"
        return f"The prediction is the risk that {response.event}{when}. {self.competing_note or ''}".strip()

    def updated(self, /, **fields: Any) -> Self:
        """A copy with other values in some fields, which are checked."""
        return type(self)(**(dict(self) | fields))

    def pruned(self) -> Self:
        """The same predictions from only the columns with a nonzero coefficient."""
        kept = {name: value for name, value in self.coefficients.items() if value}
        design = self.design.without(self.coefficients.keys() - kept.keys())
        separated = tuple(name for name in self.separated if name in kept)
        return self.model_copy(update={"coefficients": kept, "design": design, "separated": separated})

    def with_separation(self, names: list[str], cohort: Cohort) -> Self:
        """A copy that knows which of its columns the development rows separate."""
        rest = ~self.design.without(self.coefficients.keys() - set(names)).encode(cohort).X.any(axis=1)
        outcome = cohort.outcome.take(np.flatnonzero(rest))
        uniform = not outcome.event.any() if self.family == "cox" else len(np.unique(outcome.values)) <= 1
        return self.updated(separated=tuple(names), separated_reference=bool(names) and uniform)

    def with_dispersion(self, dispersion: float) -> Self:
        return self.updated(dispersion=dispersion if 1 < dispersion < math.inf else None)

    def score(self, cohort: Cohort) -> Predictions:
        """Predictions for the rows of a resample. Past a stratum's follow-up its hazard stays level."""
        model = self.pruned()
        encoded = model.design.encode(cohort)
        return model._predictions(encoded, self.horizon)

    def read(self, table: object, **options: Any) -> pd.DataFrame:
        """As `read_table`, but with the codes and units that the model was developed with."""
        saved = Declared(self.na, self.at_limit, self.design.categories)
        return in_model_units(read_table(table, saved=saved, **options), self.units, self.design.numbers)

    def predict(self, table: object, horizon: float | None = None) -> pd.DataFrame:
        """A prediction and a note for each row of a table or file. A row that cannot be scored is empty."""
        frame = self.read(table)
        _, predictions, notes = self.pruned()._apply(frame, self.choose_horizon(horizon))
        names = [f"prediction[{level}]" for level in self.response.levels] or ["prediction"]
        values = predictions.value.reshape(len(frame), len(names)) + self.response.shift
        return pd.DataFrame(values, frame.index, names).assign(note=pd.array(notes.texts(), dtype="str"))

    def observe(self, table: object, horizon: float | None = None, weights: str | None = None) -> External:
        """Outcomes beside predictions, for validation on a new table."""
        frame, model = self.read(table), self.pruned()
        observed = self.response.observe(frame, weights)
        encoded, predictions, notes = model._apply(frame, self.choose_horizon(horizon))
        return External.of(observed, encoded, model._linear(encoded), predictions, notes)

    def recalibrated(self, external: External, intercept: float | Floats = 0.0, slope: float = 1.0) -> Self:
        """The model after a regression of the new outcomes on `external.linear`.

        `intercept` is that regression's intercept or thresholds. A Cox model's baselines are estimated
        anew, for the strata that the new rows have. The old performance no longer applies.
        """
        fields: dict[str, Any] = {}
        if self.family == "ordinal":
            fields["thresholds"] = tuple(np.ravel(intercept).tolist())
        elif self.intercept is not None:
            fields["intercept"] = np.asarray(intercept).item() + slope * self.intercept
        else:
            eta = slope * external.linear + (0 if external.offset is None else external.offset)
            fields["baselines"] = estimate_baselines(
                external.outcome, eta, external.strata, self.ties or "efron"
            )
            fields["response"] = self.response.model_copy(update={"competing": external.response.competing})
            if external.strata is not None:
                levels = tuple(self.design.stratum_levels[k] for k in np.unique(external.strata))
                fields["design"] = self.design.model_copy(update={"stratum_levels": levels})
        coefficients = {name: slope * value for name, value in self.coefficients.items()}
        return self.updated(coefficients=coefficients, performance=None, **fields)

    def choose_horizon(self, horizon: float | None) -> float | None:
        """The given horizon or else the model's own, once it is known to lie within follow-up."""
        if self.family != "cox":
            if horizon is not None:
                raise InputError(f"Only a survival model has a horizon, and this one is {self.family}.")
            return None
        horizon = self.horizon if horizon is None else horizon
        limit = f"Give --horizon a time from 0 to {spell_number(self.follow_up)}"
        if horizon is None:
            raise InputError(f"A survival model predicts the risk by some time. {limit}.")
        if not isinstance(horizon, Real) or not horizon >= 0:
            raise InputError(f"The horizon {horizon!r} is not a time. {limit}.")
        if horizon > self.follow_up:
            raise InputError(
                f"The horizon {spell_number(horizon)} is past the last follow-up, where the model knows "
                f"nothing. {limit}, in the units of the development data."
            )
        return float(horizon)

    def to_json(self) -> str:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        return json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.to_json(), encoding="utf-8")

    def _linear(self, encoded: Encoded) -> Floats:
        # BLAS rounds the last few rows differently, which would break the ties between equal patients.
        return np.asarray(np.einsum("ij,j->i", encoded.X, self.coef) + (self.intercept or 0))

    def _predictions(self, encoded: Encoded, horizon: float | None) -> Predictions:
        offset = np.zeros(len(encoded.X)) if encoded.offset is None else encoded.offset
        strata = np.zeros(len(encoded.X), np.int64) if encoded.strata is None else encoded.strata
        with np.errstate(over="ignore", invalid="ignore"):
            linear = LinearPredictor(self.family, self._linear(encoded), offset, strata, self.ties or "efron")
            eta = np.where(encoded.scorable, linear.fitted + offset, np.nan)
            return replace(self._from_eta(eta, encoded.strata, horizon), linear=linear)

    def _from_eta(self, eta: Floats, strata: Ints | None, horizon: float | None) -> Predictions:
        match self.family:
            case "gaussian":
                return Predictions.of(eta, dispersion=self.variance or 0.0)
            case "binomial":
                return Predictions.of(expit(eta), eta)
            case "poisson" | "negbin":
                return Predictions.of(np.exp(eta), eta, self.theta or np.inf)
            case "ordinal":
                return Predictions.of(level_probabilities(eta, self.thresholds), eta)
            case "cox":
                return risks(self.baselines, eta, strata, horizon)

    def _apply(self, frame: pd.DataFrame, horizon: float | None) -> tuple[Encoded, Predictions, RowNotes]:
        columns, notes = read_new_rows(frame, self.design)
        encoded = self.design.encode(columns)
        if encoded.strata is not None:
            strata = some(self.design.strata)
            notes.block(
                ~notes.blocked & (encoded.strata < 0), f"The model has no baseline for this {strata}."
            )
            ended = np.array([baseline.follow_up for baseline in self.baselines])[encoded.strata] < horizon
            notes.block(~notes.blocked & ended, f"Follow-up for this {strata} ended before the horizon.")
        predictions = self._predictions(encoded, horizon)
        finite = np.isfinite(np.column_stack([predictions.value, predictions.score])).all(axis=1)
        notes.block(~notes.blocked & ~finite, "The values are too extreme to compute with.")
        predictions.value[notes.blocked] = np.nan
        if self.separated:
            resting = encoded.X[:, np.isin(self.design.names, self.separated)].any(axis=1)
            notes.add(
                ~notes.blocked & (resting | self.separated_reference),
                f"Unreliable: it rests on {some(self.separated)}, with no finite estimate (separation).",
            )
        if self.competing_note:
            notes.add(~notes.blocked, self.competing_note)
        return encoded, predictions, notes


def level_probabilities(eta: Floats, thresholds: tuple[float, ...]) -> Floats:
    """P(Y = k), as a product: a difference of cumulative probabilities would lose the small ones."""
    below, above = np.array([-np.inf, *thresholds]), np.array([*thresholds, np.inf])
    return np.asarray(expit(above - eta[:, None]) * expit(eta[:, None] - below) * -np.expm1(below - above))
