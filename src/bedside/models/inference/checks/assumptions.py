"""Tests of proportional hazards, proportional odds and overdispersion.

A penalized fit is tested through an unpenalized one on its nonzero columns, since shrinkage alone would look
like a broken assumption.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import scipy
from scipy.special import ndtr

from bedside import families
from bedside.core.arrays import Floats, Ints
from bedside.core.errors import FitError
from bedside.core.findings import LEVEL, Check, ConstantEffects, FittedDispersion, Overdispersion, Untested
from bedside.core.phrases import count_of
from bedside.families.weights import row_counts
from bedside.models.inference.checks.sample_size import limiting_size
from bedside.models.inference.fit import Fit, null_fit, refit
from bedside.models.inference.redundancy import redundant_columns
from bedside.models.inference.score_tests import hazard_trends, odds_trends
from bedside.models.inference.separation import find_separation
from bedside.models.inference.uncertainty import pearson_dispersion, sum_by_unit

Terms: TypeAlias = Mapping[str, Sequence[int] | Ints]


def assumption(fit: Fit, terms: Terms, units: Ints | None) -> Check | None:
    """The test of the assumption that the family names, if it names one."""
    family = families.family(fit.family)
    if (name := family.assumption) is None:
        return None
    try:
        if family.dispersion:
            return FittedDispersion(name, True, fit.theta if fit.has_theta else np.inf)
        if family.may_overdisperse:
            return _overdispersion(name, fit, units)
        return _constant_effects(name, fit, terms, units)
    except (FitError, np.linalg.LinAlgError) as error:
        return Untested(name, None, str(error))


def _constant_effects(name: str, fit: Fit, terms: Terms, units: Ints | None) -> ConstantEffects:
    """Score tests that each effect is the same at all times, or at every cut of the scale."""
    over_time = fit.outcome.kind.has_time
    if not over_time and len(fit.intercepts) < 2:
        return ConstantEffects(name, True, over_time, {}, [])
    fit, kept = _unpenalized(fit, terms)
    finite = ~find_separation(fit).columns
    if not finite.any():
        raise FitError("the model has no predictor with a finite effect")
    scores, columns = (hazard_trends if over_time else odds_trends)(fit, units)
    p = float(scores.test(np.flatnonzero(finite[columns])).p)
    if np.isnan(p):
        raise FitError("the data are too few for so many coefficients")
    owned = {
        term: np.flatnonzero(finite[columns] & np.isin(kept[columns], own)) for term, own in terms.items()
    }
    by_term = {term: scores.test(which) for term, which in owned.items() if len(which)}
    # Without overall evidence, a term must stand out from the number of terms that were tried.
    level = LEVEL / max(len(by_term), 1) if p >= LEVEL else LEVEL
    suspects = sorted((test.p, term) for term, test in by_term.items() if test.p < level)
    return ConstantEffects(name, p >= LEVEL, over_time, by_term, [term for _, term in suspects], p=p)


def _overdispersion(name: str, fit: Fit, units: Ints | None) -> Overdispersion:
    """Dean and Lawless's one-sided score test of Poisson against the negative binomial."""
    fit = _unpenalized(fit, {"all": np.arange(len(fit.coef))})[0]
    y, w, mu = fit.outcome.values, fit.outcome.weights, np.exp(fit.eta + fit.intercepts[0])
    used = len(fit.parameters) / row_counts(fit.outcome.weights).sum()  # the share that fitting absorbs
    excess = w * ((y - mu) ** 2 - y + used * mu)
    if units is None:
        p = ndtr(-excess.sum() / np.sqrt(2 * w @ mu**2))
    else:
        p = _robust_excess(excess / np.maximum(mu, 1e-12), units)
    return Overdispersion(name, bool(p >= LEVEL), pearson_dispersion(fit), p=float(p))


def _robust_excess(excess: Floats, units: Ints) -> float:
    sums = sum_by_unit(excess, units)
    if len(sums) < 5:
        raise FitError("there are too few clusters")
    return float(scipy.stats.ttest_1samp(sums, 0, alternative="greater").pvalue)


def _unpenalized(fit: Fit, terms: Terms) -> tuple[Fit, Ints]:
    """The maximum-likelihood fit on the nonzero columns, recombined within terms, and their positions."""
    kept, selected = fit.coef != 0, int(np.count_nonzero(fit.coef))
    count, noun = limiting_size(fit.outcome)
    if selected + 1 >= count:
        raise FitError(f"{count:,.0f} {noun} are too few for {count_of(selected, 'coefficient')}")
    kept[kept] = ~redundant_columns(fit.with_columns(kept).X, fit.outcome, fit.strata)
    fit, columns = fit.with_columns(kept).standardized()[0], np.flatnonzero(kept)
    if len(columns) < selected:  # the rest's coefficients may have relied on cancelling with those
        fit = null_fit(fit.family, fit.X, fit.outcome, fit.offset, fit.strata, fit.ties)
    for own in (np.isin(columns, own) for own in terms.values() if len(own) > 1):
        term = fit.with_columns(own).well_conditioned()[0]
        fit.X[:, own], fit.coef[own] = term.X, term.coef
    return refit(fit), columns
