"""Do further terms improve a regression? Both formulas are fitted as written, without a penalty."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, compress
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
from bedside.models.inference.score_tests import Additions, Scores, odds_trends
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


def added_terms_test(
    cohort: Cohort, base: tuple[Term, ...], ties: Ties, seed: int, departing: Collection[str] = ()
) -> AddedTest:
    """The likelihood-ratio test where there is a true likelihood, and otherwise a score test.

    Given the terms whose odds need not be proportional, it tests the added ones' departures instead.
    """
    try:
        nested = _Nested(cohort, base, ties, seed)
        return nested.test_departures(departing) if departing else nested.test_effects()
    except (FitError, InputError, np.linalg.LinAlgError) as error:
        return AddedTest(note=f"There is no test. {error}")


class _Nested:
    """The columns of both formulas, in each imputed copy of the rows."""

    def __init__(self, cohort: Cohort, base: tuple[Term, ...], ties: Ties, seed: int) -> None:
        # A gap that is filled once leaves some of its predictor's effect for a correlated marker to claim.
        self.cohort, self.ties = replace(cohort, missing="multiple", terms=_unshrunk(cohort.terms)), ties
        copies = copies_of(self.cohort, seed)
        self.copies = copies if copies[0].imputed else copies[:1]
        self.base, self.full = _designs(self.cohort, _unshrunk(base))
        self.is_added = ~np.isin(self.full.names, self.base.names)
        self.first = first = self._encoded(self.copies[0])
        needed = ~redundant_columns(first.X, cohort.outcome, first.strata)
        self.columns = list(
            compress([*self.base.columns, *compress(self.full.columns, self.is_added)], needed)
        )
        self.needed, self.old = needed, int(needed[: len(self.base.columns)].sum())
        self.size, counted = limiting_size(cohort.outcome)
        if self.old == len(self.columns):
            raise FitError("The added terms are constant, or nearly, or a combination of the others.")
        if self.size < FEWEST * len(self.columns):
            raise FitError(f"A fit without a penalty needs {FEWEST} {counted} for each parameter.")
        self.clusters = cohort.units if cohort.clustered else None

    def test_effects(self) -> AddedTest:
        old, every, size, each = self.old, len(self.columns), self.size, self._each_copy()
        first = next(each)
        null, loglik = self._fitted(first, first.X[:, :old])
        units = sandwich_units(null, self.clusters)
        if units is None and _is_overdispersed(null):
            units = np.arange(len(self.cohort))
        is_measured = families.family(self.cohort.family).dispersion == "variance"
        if units is None and len(self.copies) == 1 and (is_measured or size >= PLENTY * every):
            statistic = max(2 * (self._fitted(first, first.X)[1] - loglik), 0)
            df = (every - old) * len(np.atleast_2d(null.coef))
            spare = size - every - 1  # the linear model's F test is the same test, and is exact
            form = (np.expm1(statistic / size) * spare, df, spare) if is_measured else (statistic, df, np.inf)
            return AddedTest("likelihood-ratio test", statistic, df, Test.of(*form).p)
        scores = [_scores(null, first.X[:, old:], units)]
        scores += [_scores(self._fitted(own, own.X[:, :old])[0], own.X[:, old:], units) for own in each]
        return _score_test(scores)

    def test_departures(self, terms: Collection[str]) -> AddedTest:
        """From the fit with every common effect, and allowing for the base's own departures."""
        is_free, scores = np.array([column.term in terms for column in self.columns]), []
        _, centre, scale = standardize(self.first.X[:, self.needed], self.cohort.outcome.weights)
        for own in self._each_copy():
            fit = self._fitted(own, (own.X - centre) / scale)[0]
            trends, column = odds_trends(fit, sandwich_units(fit, self.clusters))
            scores.append(
                trends.beyond(is_free[column] & (column < self.old), is_free[column] & (column >= self.old))
            )
        return _score_test(scores)

    def _encoded(self, rows: Columns) -> Encoded:
        """The smaller design's columns, and then those that only the larger has."""
        base = self.base.encode(rows)
        return base._replace(X=np.hstack([base.X, self.full.encode(rows).X[:, self.is_added]]))

    def _each_copy(self) -> Iterator[Encoded]:
        for own in chain([self.first], map(self._encoded, self.copies[1:])):
            yield own._replace(X=own.X[:, self.needed])

    def _fitted(self, encoded: Encoded, X: Floats) -> tuple[Fit, float]:
        """And its log-likelihood."""
        return unpenalized_fit(self.cohort, encoded._replace(X=X), self.ties, tol=1e-8)


def _score_test(copies: list[Scores]) -> AddedTest:
    first = copies[0]
    if not len(first.scale):
        raise FitError("The added terms that may depart are constant, or a combination of the others.")
    found = first.test(np.arange(len(first.scale) // first.parts))
    if np.isnan(found.p):
        raise FitError("The clusters are too few for so many added columns.")
    name = "robust " * first.robust + "score test"
    if len(copies) > 1:
        found, name = _pooled(copies), f"{name}, pooled over {len(copies)} imputations"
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
