"""A model as plain data: linear predictors, and the rule that combines them."""

import json
import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from bedside.core.arrays import Floats
from bedside.core.phrases import some
from bedside.design.cohort import Cohort
from bedside.design.compact import encode_compactly
from bedside.design.design import Design, Encoded
from bedside.design.frozen import Frozen
from bedside.design.response import Response
from bedside.design.terms import Variable
from bedside.families import FAMILIES
from bedside.families.base import Family, Predictor
from bedside.families.predictions import Predictions
from bedside.models.portable import predicting, rules
from bedside.models.portable.hazards import CAUSES, LATER
from bedside.models.portable.linear_predictor import LinearPredictor

Rule = Literal["single", "hazards", "joint", "cuts"]

_NUMBERS = re.compile(
    r"\[\n[-+.,\de\s]+\]"
)  # a list of them, which goes on one line; no string holds a newline


class Performance(Frozen):
    """The validated figure that the calculator states."""

    scheme: str
    metric: str
    estimate: float
    lower: float | None = None
    upper: float | None = None


class Model(Frozen):
    """Everything needed to predict, and no patient's row. `model.json` is this value."""

    format: Literal[2]
    title: str | None = None
    formula: str | None = None
    response: Response
    outcome_label: str | None = None
    time_unit: str | None = None
    rows: int | None = Field(default=None, gt=0)
    performance: Performance | None = None
    labels: dict[str, str] = Field(default={})
    units: dict[str, str] = Field(default={})
    na: dict[str, tuple[str, ...]] = Field(default={})  # each column's codes for a missing value
    at_limit: tuple[str, ...] = ()  # the columns in which >89 is 89
    horizon: float | None = Field(default=None, ge=0)
    rule: Rule
    cut: float | None = Field(default=None, gt=0)  # the time since entry at which the later parts take over
    linear_predictors: tuple[LinearPredictor, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        rules.check(self)
        return self

    def __repr__(self) -> str:
        selected = f"{np.count_nonzero(self.coef)} of {len(self.coefficients)} columns"
        return f"<{self.family} model of {self.response.text}: {selected}>"

    __str__ = __repr__

    def predict(self, table: object, horizon: float | None = None) -> pd.DataFrame:
        """A prediction and a note for each row of a table or file. A row that cannot be scored is empty."""
        return predicting.predict(self, table, horizon)

    def to_json(self) -> str:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        text = json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False)
        return _NUMBERS.sub(lambda found: "".join(found[0].split()), text) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.to_json(), encoding="utf-8")

    def score(self, cohort: Cohort, horizon: float | None = None) -> Predictions:
        """Predictions for the rows of a resample. Past a stratum's follow-up its hazard stays level."""
        model, horizon, span = self.pruned(), horizon or self.horizon, cohort.outcome.span
        encoded = {each.part: encode_compactly(each.design, cohort) for each in model.parts_until(horizon)}
        return model.combine(encoded, horizon, None if span is None else span[:, 0], exact=False)

    def combine(
        self,
        encoded: Mapping[str, Encoded],
        horizon: float | None,
        entry: Floats | None = None,
        exact: bool = True,
    ) -> Predictions:
        """Apply the rule to the rows, as each of `parts_until(horizon)` encodes them."""
        return rules.combine(self, encoded, horizon, entry, exact)

    def etas(self, encoded: Mapping[str, Encoded]) -> Floats:
        """A joint model's η, with a row for each part in the family's order."""
        return np.array([each.fitted + each.offset for each in rules.joint_linears(self, encoded)])

    @property
    def theta(self) -> float:
        return next((each.theta for each in self.linear_predictors if each.theta), np.nan)

    @property
    def is_joint(self) -> bool:
        """Whether its parts were fitted together, and the family combines them."""
        return self.rule == "joint"

    @property
    def departures(self) -> tuple[LinearPredictor, ...]:
        """The parts by which an ordinal model's effects differ between cuts."""
        return self.linear_predictors[1:] if self.rule == "cuts" else ()

    @property
    def common(self) -> Self:
        """For describing the effects that all cuts share: the same model without its departures."""
        if not self.departures:
            return self
        return self.model_copy(update={"rule": "single", "linear_predictors": (self.main,)})

    @property
    def is_fitted_together(self) -> bool:
        """Whether its parts' errors are correlated."""
        return self.is_joint or bool(self.departures)

    @cached_property
    def shared_inputs(self) -> set[str]:
        """Those that parts fitted together need. Each reads them all, so that all impute a gap alike."""
        parts = self.linear_predictors if self.is_fitted_together else ()
        return {name for each in parts for name in each.pruned().design.inputs}

    def led_by(self, part: str) -> Self:
        """For describing a part: the same model with that part as its `main`. It is not for saving."""
        predictors = sorted(self.linear_predictors, key=lambda each: each.part != part)
        return self.model_copy(update={"linear_predictors": tuple(predictors)})

    @property
    def position(self) -> int:
        """Of a joint model's main part, among the family's."""
        return [part.name for part in FAMILIES[self.family].parts(self.response.levels)].index(self.main.part)

    @property
    def effect_words(self) -> Family | Predictor:
        """What has the `measure` and the `reading` of the main part's effects."""
        family = FAMILIES[self.family]
        return family.parts(self.response.levels)[self.position] if self.is_joint else family

    def gathered(self) -> tuple[Design, Floats]:
        """One design for all the parts of a joint model, and a row of coefficients for each. Its names can
        repeat, since each part has its own curves. Of another model, the main part's."""
        if not self.is_joint:
            return self.design, self.coef
        own = [dict(zip(p.design.columns, p.coef.tolist(), strict=True)) for p in self.linear_predictors]
        columns = list(dict.fromkeys(column for part in own for column in part))
        coef = np.array([[part.get(column, 0.0) for column in columns] for part in own])
        return self.design.with_columns(columns), coef

    def parts_until(self, horizon: float | None) -> list[LinearPredictor]:
        """The linear predictors that a prediction rests on."""
        is_past_cut = (horizon or 0) > (self.cut or np.inf)
        return [each for each in self.linear_predictors if is_past_cut or each.part not in LATER.values()]

    def cut_of(self, part: str) -> float | None:
        """The cut, if it divides this part's cause."""
        parts = [each.part for each in self.linear_predictors]
        return self.cut if LATER.get(part, part) in set(parts) & set(LATER.values()) else None

    def period_of(self, part: str, horizon: float) -> tuple[float, float]:
        """The stretch of time since entry over which a part gives its hazard."""
        if (cut := self.cut_of(part)) is None:
            return 0, horizon
        return (0, min(horizon, cut)) if part in CAUSES else (cut, horizon)

    @property
    def entry(self) -> Variable | None:
        """Under delayed entry, what gives a patient's start on the model's clock."""
        return self.response.expression.entry

    @property
    def inputs(self) -> list[str]:
        """The table's columns that the model reads."""
        names = [name for each in self.linear_predictors for name in each.design.inputs]
        return list(dict.fromkeys([*names, *([self.entry.column] if self.entry else [])]))

    @property
    def main(self) -> LinearPredictor:
        """The first linear predictor. `family`, `design` and the coefficients are its."""
        return self.linear_predictors[0]

    @property
    def family(self) -> str:
        return self.main.family

    @property
    def design(self) -> Design:
        return self.main.design

    @property
    def coefficients(self) -> dict[str, float]:
        return self.main.coefficients

    @property
    def coef(self) -> Floats:
        return self.main.coef

    def with_main(self, /, **fields: Any) -> Self:
        """A copy with other values in some fields of the first linear predictor."""
        return self.updated(linear_predictors=(self.main.updated(**fields), *self.linear_predictors[1:]))

    def pruned(self) -> Self:
        return self._pruned

    @cached_property
    def _pruned(self) -> Self:
        asked = self.shared_inputs
        pruned = tuple(each.pruned(asked) for each in self.linear_predictors)
        return self.model_copy(update={"linear_predictors": pruned})

    @property
    def disregards_competing(self) -> bool:
        """Whether competing events were seen in development, and were counted as censoring."""
        is_modelled = any(each.part == "competing" for each in self.linear_predictors)
        return bool(self.response.competing) and not (
            is_modelled or FAMILIES[self.family].allows_for_competing
        )

    @property
    def competing_note(self) -> str | None:
        if not self.disregards_competing:
            return None
        other = f"{self.response.expression.column} {some(self.response.competing)}"
        return f"This is the risk if the competing event ({other}) could not happen."

    @property
    def follow_up(self) -> float:
        """The latest horizon that a survival model can predict for, for some patient."""
        reach = {
            each.part: max(own.follow_up - (own.start if self.entry else 0) for own in each.baselines)
            + (self.cut or 0) * (self.entry is not None and each.part in LATER.values())
            for each in self.linear_predictors
        }
        return min(time for part, time in reach.items() if LATER.get(part) not in reach)

    @property
    def only_horizons(self) -> list[float]:
        """The times at which the baselines are known, unless one is known between its times too."""
        if any(baseline.between != "unknown" for baseline in self.main.baselines):
            return []
        return sorted({time for baseline in self.main.baselines for time in baseline.times})
