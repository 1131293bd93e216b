"""Whether a value's being missing predicts the outcome, beyond what the model knows."""

import numpy as np

from bedside.core.findings import LEVEL, Check, InformativeGaps
from bedside.core.sums import distinct
from bedside.design.cohort import Cohort
from bedside.models.inference.fit import Fit
from bedside.models.inference.score_tests import Additions
from bedside.models.inference.uncertainty import sandwich_units

FEWEST = 10  # patients with a gap, and without


def informative_gaps(fit: Fit, cohort: Cohort) -> list[Check]:
    """A score test of each column's flag beside η, with Bonferroni's allowance for their number."""
    flagged = {variable.column for term in cohort.terms for variable in term if variable.gap}
    gaps = {name: cohort.columns.gaps(name) for name in cohort.gaps if name not in flagged}
    gaps = {
        name: rows
        for name, rows in gaps.items()
        if min(len(distinct(cohort.patients[side])) for side in (rows, ~rows)) >= max(FEWEST, cohort.min_cell)
    }
    if cohort.missing == "fill" or not gaps:  # filling has flags of its own
        return []
    additions = Additions(
        fit.condensed_to_eta(), sandwich_units(fit, cohort.units if cohort.clustered else None)
    )
    tests = {
        name: additions.scores(rows[:, None].astype(float)).test(np.arange(1)).p
        for name, rows in gaps.items()
    }
    p = {name: min(value * len(tests), 1) for name, value in tests.items() if np.isfinite(value)}
    clear = sorted((name for name in p if p[name] < LEVEL), key=p.__getitem__)
    return [InformativeGaps("informative gaps", not clear, len(p), clear, p=min(p.values()))] if p else []
