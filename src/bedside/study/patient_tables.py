"""The tables that say who the patients were."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Ints
from bedside.core.settings import Settings
from bedside.data.table_one import describe
from bedside.data.table_one.summary import count_patients
from bedside.design.cohort import Cohort
from bedside.evaluation.validation.resampling import Validation
from bedside.families.outcomes import Outcome
from bedside.models.portable.model import Model
from bedside.models.portable.reading import find_columns

MOST_DESCRIBED = 150
MOST_CLASSES = 6  # that Table 1 gives a column each
MOST_CORRELATED, MOST_CORRELATED_ROWS = 30, 20_000


def patient_tables(validation: Validation, settings: Settings, leading: list[str]) -> dict[str, pd.DataFrame]:
    """Table 1, gaps, correlations and a single split's samples. Of many predictors, `leading` come first."""
    cohort = validation.cohort
    tables = {"missing": pd.DataFrame(cohort.gaps.items(), columns=["column", "missing"])}
    if not (names := _chosen([*cohort.predictors, *cohort.strata], leading, MOST_DESCRIBED)):
        return tables
    frame = pd.DataFrame({name: _column(cohort, name) for name in names})
    tables["missing_patterns"] = _patterns(frame, settings.labels)
    tables["correlations"] = _correlations(cohort, leading)
    patients = cohort.patients if len(np.unique(cohort.patients)) < len(cohort) else None
    event = _outcome_groups(cohort.outcome)

    def table_one(rows: Ints | slice, by: str, groups: pd.Categorical | None) -> pd.DataFrame:
        by = by if by not in names else f"{by} (group)"
        table = (frame if groups is None else frame.assign(**{by: groups})).iloc[rows]
        own = None if patients is None else patients[rows]
        return _table_one(
            table, None if groups is None else by, own, settings, settings.labels, settings.units
        )

    tables["patients"] = table_one(slice(None), "Outcome", event)
    if len(validation.resamples) == 1:
        train, test = validation.resamples[0][:2]
        sample = _two_groups(np.isin(np.arange(len(cohort)), test), "Training", "Test")
        tables["patients_by_sample"] = table_one(slice(None), "Sample", sample)
        if event is not None:
            tables["patients_training"] = table_one(train, "Outcome", event)
            tables["patients_test"] = table_one(test, "Outcome", event)
    return tables


def new_patients_table(
    frame: pd.DataFrame, rows: Ints, model: Model, settings: Settings, patients: Ints | None
) -> pd.DataFrame:
    """The model's predictors in these rows, to set beside those of its development.

    `patients` has a code for each of the `rows`, if some patients have several.
    """
    if not (inputs := model.pruned().inputs[:MOST_DESCRIBED]):
        return pd.DataFrame()
    table = frame[list(find_columns(frame, inputs).values())].iloc[rows]
    labels, units = model.labels | settings.labels, model.units | settings.units
    return _table_one(table, None, patients, settings, labels, units)


def _table_one(
    table: pd.DataFrame,
    by: str | None,
    patients: Ints | None,
    settings: Settings,
    labels: Mapping[str, str],
    units: Mapping[str, str],
) -> pd.DataFrame:
    described = describe(table, by, as_is=list(table), means=settings.means, labels=labels, units=units)
    if patients is not None:
        count_patients(described, table, by, patients)
    return described


def _patterns(frame: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    """How many rows lack each set of columns, the commonest first. Empty if no value is missing."""
    gaps = frame.isna()
    if (gaps := gaps.loc[:, gaps.any()]).empty:
        return pd.DataFrame()
    packed = np.packbits(gaps.to_numpy(), axis=1)
    counts = pd.DataFrame(packed).value_counts()
    patterns = np.unpackbits(counts.index.to_frame().to_numpy(np.uint8), axis=1, count=gaps.shape[1])
    names = [labels.get(name, name) for name in gaps]
    lacking = ["; ".join(names[j] for j in np.flatnonzero(pattern)) for pattern in patterns]
    return pd.DataFrame({"missing": lacking, "rows": counts.to_numpy()})


def _correlations(cohort: Cohort, leading: list[str]) -> pd.DataFrame:
    """Spearman's, among numbers and categories of two levels.

    `fewest` is the fewest rows in which either is off its median, or for two flags their smallest cell.
    """
    categories = cohort.columns.categories
    ranked = [
        name for name in cohort.predictors if name not in categories or len(categories[name].levels) == 2
    ]
    step = -(-len(cohort) // MOST_CORRELATED_ROWS)
    frame = pd.DataFrame(
        {
            name: np.where(cohort.columns.gaps(name), np.nan, categories[name].codes)[::step]
            if name in categories
            else cohort.columns.number(name)[::step]
            for name in _chosen(ranked, leading, MOST_CORRELATED)
        }
    )
    ranks = frame.rank()  # once, and not again for the rows that each pair shares
    low, high = ((frame == end).to_numpy(float) for end in (frame.min(), frame.max()))
    known = frame.notna().to_numpy(float)
    both, is_flag = known.T @ known, (low + high >= known).all(axis=0)
    cells = np.array([one.T @ other for one in (low, high) for other in (low, high)])
    fewest = np.where(np.outer(is_flag, is_flag), np.where(cells > 0, cells, both).min(axis=0), both)
    # With a flag that one patient has, it would give that patient's rank in every other column.
    unusual = (known - (frame == frame.median()).to_numpy(float)).T @ known
    fewest = np.minimum(fewest, np.minimum(unusual, unusual.T))
    rho, names = ranks.corr().to_numpy(), list(frame)
    rows = [
        (names[i], names[j], rho[i, j], int(both[i, j]), int(fewest[i, j]))
        for i, j in combinations(range(len(names)), 2)
    ]
    return pd.DataFrame(rows, columns=["first", "second", "spearman", "rows", "fewest"])


def _chosen(names: list[str], leading: list[str], most: int) -> list[str]:
    first = [] if len(names) <= most else [name for name in leading if name in names]
    return list(dict.fromkeys(first + names))[:most]


def _outcome_groups(outcome: Outcome) -> pd.Categorical | None:
    if outcome.kind.has_classes and len(outcome.levels) <= MOST_CLASSES:
        return pd.Categorical.from_codes(outcome.values.astype(int), pd.Index(outcome.levels))
    return _two_groups(outcome.event, "No event", "Event") if outcome.kind.has_event else None


def _two_groups(second: Bools, *names: str) -> pd.Categorical:
    return pd.Categorical.from_codes(second.astype(int), names)


def _column(cohort: Cohort, name: str) -> object:
    category = cohort.columns.categories.get(name)
    return pd.Categorical.from_codes(*category) if category else cohort.columns.number(name)
