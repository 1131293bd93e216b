"""Do further terms improve a regression? Both formulas are fitted as written, without a penalty."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bedside import families
from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.core.errors import FitError, InputError
from bedside.core.findings import LEVEL
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.design import Design, Encoded
from bedside.design.learn_design import learn_design
from bedside.design.terms import Term
from bedside.families.weights import row_counts
from bedside.models.inference.checks.sample_size import limiting_size
from bedside.models.inference.fit import Fit, standardize
from bedside.models.inference.redundancy import redundant_columns
from bedside.models.inference.score_tests import Additions, Scores
from bedside.models.inference.uncertainty import Test, pearson_dispersion, sandwich_units
from bedside.models.multiple.chained import copies_of
from bedside.models.multiple.rubin import between_root
from bedside.models.recipe import unpenalized_fit

FEWEST = 3  # events for each parameter, below which there is no test
PLENTY = 10  # and below which the likelihood ratio rejects too often, so that the score test takes its place


class AddedTest(NamedTuple):
    test: str = ""
    statistic: float = np.nan  # on the scale of χ²
    df: float = np.nan
    p: float = np.nan
    note: str = ""


def added_terms_test(cohort: Cohort, base: tuple[Term, ...], ties: Ties, seed: int) -> AddedTest:
    """The likelihood-ratio test where there is a true likelihood, and otherwise a score test."""
    try:
        return _test(cohort, base, ties, seed)
    except (FitError, InputError, np.linalg.LinAlgError) as error:
        return AddedTest(note=f"There is no test. {error}")


def _test(cohort: Cohort, base: tuple[Term, ...], ties: Ties, seed: int) -> AddedTest:
    # A gap that is filled once leaves some of its predictor's effect for a correlated marker to claim.
    cohort, outcome = replace(cohort, missing="multiple", terms=_unshrunk(cohort.terms)), cohort.outcome
    copies = copies_of(cohort, seed)
    copies = copies if copies[0].imputed else copies[:1]
    designs = _designs(cohort, _unshrunk(base))
    pairs = (_columns(designs, copy) for copy in copies)
    first, further = next(pairs)
    needed = ~redundant_columns(np.hstack([first.X, further]), outcome, first.strata)
    old, new = np.split(needed, [first.X.shape[1]])
    size, counted = limiting_size(outcome)
    if not new.any():
        raise FitError("The added terms are constant, or nearly, or a combination of the others.")
    if size < FEWEST * needed.sum():
        raise FitError(f"A fit without a penalty needs {FEWEST} {counted} for each parameter.")

    null, loglik = _fitted(cohort, first, first.X[:, old], ties)
    units = sandwich_units(null, cohort.units if cohort.clustered else None)
    if units is None and _is_overdispersed(null):
        units = np.arange(len(cohort))
    is_measured = families.family(cohort.family).dispersion == "variance"
    if units is None and len(copies) == 1 and (is_measured or size >= PLENTY * needed.sum()):
        gain = _fitted(cohort, first, np.hstack([first.X, further])[:, needed], ties)[1] - loglik
        statistic, df = max(2 * gain, 0), int(new.sum()) * len(np.atleast_2d(null.coef))
        spare = size - needed.sum() - 1  # the linear model's F test is the same test, and is exact
        p = Test.of(np.expm1(statistic / size) * spare, df, spare).p if is_measured else chdtrc(df, statistic)
        return AddedTest("likelihood-ratio test", statistic, df, float(p))

    scores = [_scores(null, further[:, new], units)]
    scores += [_scores(_fitted(cohort, own, own.X[:, old], ties)[0], Z[:, new], units) for own, Z in pairs]
    found = scores[0].test(np.arange(new.sum()))
    if np.isnan(found.p):
        raise FitError("The clusters are too few for so many added columns.")
    name = "robust " * (units is not None) + "score test"
    if len(scores) > 1:
        found, name = _pooled(scores), f"{name}, pooled over {len(scores)} imputations"
    return AddedTest(name, found.statistic, found.df, found.p)


def _unshrunk(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    return tuple(tuple(variable._replace(random=False) for variable in term) for term in terms)


def _designs(cohort: Cohort, base: tuple[Term, ...]) -> list[Design]:
    """Without and with the added terms. As written, unless that would test a few patients' outcomes."""

    def both(rows: Cohort) -> tuple[list[Design], set[str]]:
        small, large = (learn_design(own, penalized=False) for own in (replace(rows, terms=base), rows))
        return [small, large], set(large.names) - set(small.names)

    (written, added), (shared, allowed) = both(replace(cohort, as_written=True)), both(cohort)
    return written if added == allowed else shared


def _columns(designs: list[Design], rows: Columns) -> tuple[Encoded, Floats]:
    """The smaller design's, and those that only the larger has."""
    base, full = designs
    return base.encode(rows), full.encode(rows).X[:, ~np.isin(full.names, base.names)]


def _fitted(cohort: Cohort, encoded: Encoded, X: Floats, ties: Ties) -> tuple[Fit, float]:
    """And its log-likelihood."""
    return unpenalized_fit(cohort, encoded._replace(X=X), ties, tol=1e-8)


def _is_overdispersed(fit: Fit) -> bool:
    """On slight evidence, since the robust test costs little."""
    if not families.family(fit.family).may_overdisperse:
        return False
    df = row_counts(fit.outcome.weights).sum() - len(fit.parameters)
    return bool(chdtrc(df, df * pearson_dispersion(fit)) < 2 * LEVEL)


def _scores(null: Fit, further: Floats, units: Ints | None) -> Scores:
    """`further` keeps its units, which must be the same in every imputed copy."""
    Z, _, scale = standardize(further, null.outcome.weights)
    return Additions(null.well_conditioned()[0], units).scores(Z * scale)


def _pooled(copies: list[Scores]) -> Test:
    """Rubin's rules for the scores, with the degrees of freedom of Li, Raghunathan and Rubin."""
    totals = np.array([each.sums.sum(axis=0) for each in copies])
    within = np.mean([each.sums.T @ each.sums if each.robust else each.variance for each in copies], axis=0)
    root, mean, df = between_root(totals), totals.mean(axis=0), totals.shape[1]
    total = within + root @ root.T
    missing = max(np.trace(np.linalg.solve(total, root @ root.T)) / df, 1e-6)
    statistic = float(mean @ np.linalg.solve(total, mean))
    return Test.of(statistic, df, (len(copies) - 1) * (df + 1) / 2 / missing**2)
