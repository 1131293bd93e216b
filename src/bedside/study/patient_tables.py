"""The tables that say who the patients were."""

import numpy as np
import pandas as pd

from bedside.core.arrays import Ints
from bedside.core.settings import Settings
from bedside.data.table_one import describe
from bedside.design.cohort import Cohort
from bedside.evaluation.validation.resampling import Validation

MOST_DESCRIBED = 150


def patient_tables(validation: Validation, settings: Settings, leading: list[str]) -> dict[str, pd.DataFrame]:
    """Table 1, the gaps, and a single split's samples. Of many predictors, `leading` come first."""
    cohort = validation.cohort
    names = [*cohort.predictors, *cohort.strata]
    names = list(dict.fromkeys(names if len(names) <= MOST_DESCRIBED else leading + names))[:MOST_DESCRIBED]
    tables = {"missing": pd.DataFrame(cohort.gaps.items(), columns=["column", "missing"])}
    if not names:
        return tables
    frame = pd.DataFrame({name: _column(cohort, name) for name in names})
    by_event = cohort.outcome.kind.has_event
    event = (
        pd.Categorical.from_codes(cohort.outcome.event.astype(int), ["No event", "Event"])
        if by_event
        else None
    )

    def table_one(rows: Ints | slice, by: str, groups: pd.Categorical | None) -> pd.DataFrame:
        by = by if by not in names else f"{by} (group)"
        table = frame if groups is None else frame.assign(**{by: groups})
        return describe(
            table.iloc[rows],
            None if groups is None else by,
            as_is=names,
            labels=settings.labels,
            units=settings.units,
        )

    tables["patients"] = table_one(slice(None), "Outcome", event)
    if len(validation.resamples) == 1:
        train, test = validation.resamples[0][:2]
        sample = pd.Categorical.from_codes(
            np.isin(np.arange(len(cohort)), test).astype(int), ["Training", "Test"]
        )
        tables["patients_by_sample"] = table_one(slice(None), "Sample", sample)
        if by_event:
            tables["patients_training"] = table_one(train, "Outcome", event)
            tables["patients_test"] = table_one(test, "Outcome", event)
    return tables


def _column(cohort: Cohort, name: str) -> object:
    category = cohort.columns.categories.get(name)
    return pd.Categorical.from_codes(*category) if category else cohort.columns.number(name)
