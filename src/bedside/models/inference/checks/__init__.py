"""Are there enough data for a regression, and do its assumptions hold?"""

import numpy as np

from bedside import families
from bedside.core.arrays import Ints
from bedside.core.findings import Check
from bedside.models.inference.checks.assumptions import Terms, assumption
from bedside.models.inference.checks.clusters import cluster_count, confined_terms
from bedside.models.inference.checks.competing import competing_events
from bedside.models.inference.checks.sample_size import events_per_parameter, required_rows
from bedside.models.inference.checks.zeros import zeros_as_fitted
from bedside.models.inference.fit import Fit
from bedside.models.inference.uncertainty import sandwich_units


def run_checks(
    fit: Fit,
    terms: Terms,
    *,
    parameters: int | None = None,
    clusters: Ints | None = None,
    horizon: float | None = None,
) -> list[Check]:
    """Every check that applies. `terms` gives each term's columns, and `parameters` counts all that were
    candidates, selected or not."""
    outcome = fit.outcome
    parameters = len(fit.coef) if parameters is None else parameters
    groups = None if clusters is None else len(np.unique(clusters[outcome.weights > 0]))
    checks: list[Check | None] = []
    if parameters:
        above_zero = families.family(fit.family).part_above_zero is not None
        checks += [
            events_per_parameter(outcome, parameters, above_zero),
            required_rows(outcome, parameters, groups),
        ]
    if groups is not None:
        checks.append(cluster_count(groups, confined_terms(fit, terms, clusters)))
    units = sandwich_units(fit, clusters)
    checks += [
        assumption(fit, terms, units),
        zeros_as_fitted(fit, units) if outcome.kind.is_whole else None,
        competing_events(outcome, horizon),
    ]
    return [check for check in checks if check]
