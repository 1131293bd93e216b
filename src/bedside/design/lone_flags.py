"""Predictors on which all but a few patients agree. Their ratios would tell those few patients' outcomes."""

import numpy as np

from bedside.core.arrays import Floats
from bedside.data.levels import Category, level_key
from bedside.design.cohort import Cohort
from bedside.design.inputs import UNKNOWN


def lone_flags(cohort: Cohort) -> list[str]:
    columns, least = cohort.columns, cohort.min_cell
    rows_each = np.bincount(cohort.patients)
    if least == 1 or np.count_nonzero(rows_each) < 2 * least:
        return []

    def are_lone(matrix: Floats) -> list[bool]:
        low, high = np.fmin.reduce(matrix, axis=1), np.fmax.reduce(matrix, axis=1)
        lone = np.zeros(len(matrix), bool)
        for differs in (matrix > low[:, None], matrix < high[:, None]):
            rows = np.count_nonzero(differs, axis=1)
            for k in np.flatnonzero((rows > 0) & (rows < least * rows_each.max())):
                lone[k] |= len(np.unique(cohort.patients[differs[k]])) < least
        return list(lone)

    pairs = {
        name: own for name, category in columns.categories.items() if (own := _as_flag(category)) is not None
    }
    flags = np.reshape([*pairs.values()], (-1, len(cohort)))
    verdicts = are_lone(columns.matrix) + are_lone(flags)
    return [name for name, is_lone in zip([*columns.numbers, *pairs], verdicts, strict=True) if is_lone]


def _as_flag(category: Category) -> Floats | None:
    """Where it has two levels besides Unknown. Rare levels among more are pooled."""
    if len(category.levels) > 3:
        return None
    known = [k for k, level in enumerate(category.levels) if level_key(level) != level_key(UNKNOWN)]
    return np.where(np.isin(category.codes, known), category.codes, np.nan) if len(known) == 2 else None
