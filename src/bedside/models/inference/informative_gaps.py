"""Whether a value's being missing predicts the outcome, beyond what the model knows."""

from dataclasses import replace
from functools import partial

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.findings import LEVEL, Check, InformativeGaps
from bedside.design.cohort import Cohort
from bedside.models.inference.fit import Fit
from bedside.models.inference.score_tests import Additions, Scores
from bedside.models.inference.uncertainty import sandwich_units

FEWEST = 10  # patients with a gap, and without


def informative_gaps(fit: Fit, cohort: Cohort) -> list[Check]:
    """A score test of each column's flag beside η, with Bonferroni's allowance for their number."""
    flagged = {variable.column for term in cohort.terms for variable in term if variable.gap}
    gaps = {name: cohort.columns.gaps(name) for name in cohort.gaps if name not in flagged}
    gaps = {
        name: rows
        for name, rows in gaps.items()
        if min(len(np.unique(cohort.patients[side])) for side in (rows, ~rows))
        >= max(FEWEST, cohort.min_cell)
    }
    if cohort.missing == "fill" or not gaps:  # filling has flags of its own
        return []
    parts = len(coef := np.atleast_2d(fit.coef))
    eta = replace(fit, X=fit.X @ coef.T, coef=np.eye(parts) if fit.is_joint else np.ones(1)).standardized()[0]
    units = sandwich_units(fit, cohort.units if cohort.clustered else None)
    scores = partial(_joint_scores, eta, units) if fit.is_joint else Additions(eta, units).scores
    tests = {
        name: scores(rows[:, None].astype(float)).test(np.arange(parts)).p for name, rows in gaps.items()
    }
    p = {name: min(value * len(tests), 1) for name, value in tests.items() if np.isfinite(value)}
    clear = sorted((name for name in p if p[name] < LEVEL), key=p.__getitem__)
    return [InformativeGaps("informative gaps", not clear, len(p), clear, p=min(p.values()))] if p else []


def _joint_scores(fit: Fit, units: Ints | None, flag: Floats) -> Scores:
    """For adding it to every part."""
    at, X, parts = fit.derivatives(), np.hstack([fit.X, flag]), len(fit.coef)
    is_added = np.r_[np.zeros(len(at.diagonal), bool), np.tile(np.arange(X.shape[1]) == parts, parts)]
    order = np.argsort(is_added, kind="stable")
    information = at.information(X)[np.ix_(order, order)]
    return Scores.adjusted(information, [at.row_scores(X)[:, order]], len(order) - parts, units)
