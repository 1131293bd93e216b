"""What a model carries away from its study: codes for gaps, words for its columns, and its performance.

Every model that is saved passes through here, and so through the rules for what a shared file may hold.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bedside.core.arrays import Ints
from bedside.core.settings import Settings
from bedside.data.declared import Declared
from bedside.design.cohort import Cohort
from bedside.design.compact import encode_compactly
from bedside.design.design import Design, Encoded
from bedside.families.outcomes import Outcome
from bedside.models.portable.model import Model, Performance
from bedside.models.portable.reading import read_columns
from bedside.models.portable.sharing import Patients, shareable


def for_saving(model: Model, settings: Settings, cohort: Cohort, performance: Performance | None) -> Model:
    patients = Patients(cohort.outcome, cohort.patients, lambda design: encode_compactly(design, cohort))
    model = shareable(model, patients, settings.horizon, settings.min_cell)
    inputs = set(model.inputs)
    measured = inputs | set(model.response.expression.time_columns)
    return with_codes(model, settings, cohort.census.header).updated(
        **settings.values("title", "outcome_label", "time_unit"),
        labels={name: text for name, text in settings.labels.items() if name in inputs},
        units={name: text for name, text in settings.units.items() if name in measured},
        performance=performance,
    )


def recalibrated_for_saving(
    model: Model, settings: Settings, frame: pd.DataFrame, outcome: Outcome, patients: Ints | None = None
) -> Model:
    """`frame` and `outcome` have the rows that it was recalibrated on, and `patients` says whose each is.

    The development fit's uncertainty is not that of the new equation, so it has no intervals.
    """

    def encode(design: Design) -> Encoded:
        return encode_compactly(design, read_columns(frame, design))

    predictors = tuple(each.updated(uncertainty=None) for each in model.linear_predictors)
    model = model.updated(linear_predictors=predictors, horizon=settings.main_horizon)
    own = Patients(outcome, np.arange(len(frame)) if patients is None else patients, encode)
    return with_codes(shareable(model, own, settings.horizon, settings.min_cell), settings, frame.columns)


def with_codes(model: Model, settings: Settings, columns: Collection[str]) -> Model:
    """The model, knowing the codes that were declared for the columns that it reads."""
    own = [*model.inputs, *model.response.expression.columns]
    declared = Declared(model.na, model.at_limit).joined(
        Declared.of(columns, settings.na, settings.at_limit), own
    )
    return model.updated(
        na={name: tuple(dict.fromkeys(declared.na[name])) for name in own if name in declared.na},
        at_limit=tuple(name for name in own if name in declared.at_limit),
    )


def headline(performance: pd.DataFrame, model: str, scheme: str, metric: str) -> Performance | None:
    keys = ["model", "scheme", "group", "metric"]
    rows = performance.drop_duplicates(keys).set_index(keys).sort_index()  # the main horizon comes first
    figures = rows.loc[model, scheme, "", metric][["estimate", "lower", "upper"]].dropna().to_dict()
    return Performance(scheme=scheme, metric=metric, **figures) if "estimate" in figures else None
