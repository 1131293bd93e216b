"""Whether a count model expects as many zeros as there are."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from bedside import families
from bedside.core.arrays import Floats, Ints
from bedside.core.errors import FitError
from bedside.core.findings import LEVEL, ExcessZeros, IdleZeroPart
from bedside.families.counts import Counts
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions
from bedside.families.weights import row_counts
from bedside.models.inference.fit import Fit, inverse_root, refit
from bedside.models.inference.uncertainty import sum_by_unit


@np.errstate(all="ignore")  # a part that is separated overflows
def zeros_as_fitted(fit: Fit, units: Ints | None) -> ExcessZeros | IdleZeroPart:
    """A score test for a shift in the log odds of zero.

    A fit bends toward the zeros, so the test takes out what the intercept, θ and the scale of η account for.
    Those few are fitted again first, which forgives a penalty its shrinkage.
    """
    family, outcome = families.family(fit.family), fit.outcome
    scaled = fit.condensed_to_eta()
    with suppress(FitError):  # the test then takes out their share to first order
        scaled = refit(scaled)
    counts, chance = _counts(fit), _counts(scaled).zero
    at, none = scaled.derivatives(), replace(outcome, values=np.zeros(len(outcome)))
    root = inverse_root(at.information(scaled.X))[0]
    shared = chance @ replace(scaled, outcome=none).derivatives().row_scores(scaled.X) @ root
    explained = at.row_scores(scaled.X) @ root @ shared
    test = _test(family.name, outcome, chance, units, explained, float(shared @ shared))
    plain = Counts.plain(counts.mu, counts.theta)
    if test.ok and fit.is_joint and np.abs(counts.zero - plain.zero).max() < 1e-4:
        return IdleZeroPart(test.name, False, p=test.p)
    return replace(test, expected=float(np.average(counts.zero, weights=outcome.weights)))


def _counts(fit: Fit) -> Counts:
    return Counts.of(families.family(fit.family).predict((fit.eta.T + fit.intercepts).T, fit.theta))


def zeros_as_predicted(
    family: str, outcome: Outcome, predictions: Predictions, units: Ints | None
) -> ExcessZeros:
    """In patients whom the model has not seen."""
    return replace(_test(family, outcome, Counts.of(predictions).zero, units), is_external=True)


def _test(
    family: str,
    outcome: Outcome,
    chance: Floats,
    units: Ints | None,
    explained: Floats | float = 0.0,
    explained_variance: float = 0.0,
) -> ExcessZeros:
    weights, is_zero, copies = outcome.weights, outcome.values == 0, row_counts(outcome.weights)
    excess = weights * (is_zero - chance) - explained
    if units is None:
        scatter = np.sum(excess**2 / np.maximum(weights, 1))
    else:
        scatter = np.sum(sum_by_unit(excess, units) ** 2)
    # Either can be far too small: the scatter where zeros are rare, and the model's where θ is vague.
    variance = max(scatter, weights @ (chance * (1 - chance)) - explained_variance, 1e-12)
    p = 2 * float(ndtr(-max(abs(excess.sum()) - 0.5, 0) / np.sqrt(variance)))
    observed, expected = (float(np.average(each, weights=weights)) for each in (is_zero, chance))
    zeros, rows = int(copies @ is_zero), int(copies.sum())
    return ExcessZeros("excess zeros", p >= LEVEL, family, observed, expected, zeros, rows, p=p)
