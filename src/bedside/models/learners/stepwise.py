"""The flexible model's terms: splines for the continuous predictors, then interactions, one at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.choices import Ties
from bedside.core.errors import FitError
from bedside.design.cohort import Cohort
from bedside.design.design import Design, Encoded
from bedside.design.learn_design import learn_design
from bedside.design.terms import Term, is_monotone, term_quantities
from bedside.models.inference.fit import Fit, null_fit, refit, standardize
from bedside.models.inference.redundancy import redundant_columns
from bedside.models.inference.score_tests import Additions
from bedside.models.inference.separation import find_separation
from bedside.models.inference.uncertainty import independent_units
from bedside.models.learners.interactions import Interaction, find_candidates

DECILES = tuple(k / 10 for k in range(1, 10))
CONTINUOUS = 10  # a number with at least so many different values
ENTRY = 0.01
SHORTLIST = 0.05
BATCH = 64  # columns scored in one matrix product


class Selection(NamedTuple):
    terms: tuple[Term, ...]  # in order of entry
    pairs: int  # that had the data to be tested
    passed_over: int  # the parameters that were tried and left out


def with_splines(cohort: Cohort) -> Cohort:
    """Decile knots for each continuous predictor whose shape the formula has not already settled."""
    mains = Counter(term[0].column for term in cohort.terms if len(term) == 1)

    def bent(term: Term) -> Term:
        variable = term[0]
        if len(term) > 1 or variable.factor or variable.spline or mains[variable.column] > 1:
            return term
        if not is_monotone(variable.steps):
            return term
        values = cohort.columns.number(variable.column)
        continuous = len(np.unique(values[~np.isnan(values)])) >= CONTINUOUS
        return (variable._replace(quantiles=DECILES),) if continuous else term

    return cohort.with_terms(map(bent, cohort.terms))


def choose_interactions(cohort: Cohort, ties: Ties) -> Selection:
    """Forward selection by score tests.

    Testing every pair is the costly part, so between such sweeps only the pairs that came close are tested
    again. Each enters on a test against the current model, and the last sweep finds that none is left.
    """
    design = learn_design(cohort, penalized=False)
    if len(design.columns) + 1 >= len(cohort):
        raise FitError(
            f"With its splines the flexible model has {len(design.columns):,} columns, too many for "
            f"{len(cohort):,} rows. Use fewer predictors, or a penalty in its place."
        )
    encoded = design.encode(cohort)
    waiting = set(find_candidates(cohort, design, encoded.X))
    if not waiting:
        return Selection((), 0, 0)
    pairs = len({term_quantities(candidate.term) for candidate in waiting})
    search = _Search(cohort, design, encoded, ties)
    chosen: dict[frozenset[str], Term] = {}
    while (ranked := search.rank(waiting)) and ranked[0][0] < ENTRY:
        while ranked and ranked[0][0] < ENTRY:
            best = ranked[0][1]
            waiting.remove(best)
            if search.add(best):
                pair = term_quantities(best.term)
                chosen[pair] = best.term
                waiting = {
                    other for other in waiting if other.forms == 1 or term_quantities(other.term) != pair
                }
                waiting |= {best.curved} if best.curved else set()
            ranked = search.rank(waiting & {best.curved, *(candidate for _, candidate in ranked)})
    passed_over = {product for candidate in waiting for product in candidate.products}
    return Selection(tuple(chosen.values()), pairs, len(passed_over))


class _Search:
    """The model so far, on well-conditioned columns that span the same space as the design's."""

    def __init__(self, cohort: Cohort, design: Design, encoded: Encoded, ties: Ties) -> None:
        X, offset, strata, _ = encoded
        outcome = cohort.outcome
        self.units = independent_units(outcome, cohort.units if cohort.clustered else None)
        X = standardize(X, outcome.weights)[0]
        useful = ~redundant_columns(X, outcome, strata)
        for columns in design.terms.values():
            if design.columns[columns[-1]].parts[0].piece and useful[columns].all():
                X[:, columns] = np.linalg.qr(X[:, columns])[0] * np.sqrt(len(X))  # the first stays straight
        self.factors, X = np.ascontiguousarray(X.T), np.asfortranarray(X[:, useful])
        self.fit = refit(null_fit(cohort.family, X, outcome, offset, strata, ties))
        self.unbounded = _unbounded(self.fit)
        self.additions = Additions(self.fit, self.units)

    def rank(self, candidates: set[Interaction]) -> list[tuple[float, Interaction]]:
        """Those that come close to entering, with their p-values, the strongest first."""
        close = []
        for batch in _batches(sorted(candidates, key=lambda candidate: candidate.products)):
            scores, start = self.additions.scores(self._columns(batch)), 0
            for candidate in batch:
                test = scores.test(np.arange(start, start := start + len(candidate.products)))
                if test.p * candidate.forms < SHORTLIST:
                    # Where p underflows, the statistic's excess over its mean orders the same way.
                    close.append((test.p * candidate.forms, test.df - test.statistic, candidate))
        return [(p, candidate) for p, _, candidate in sorted(close, key=lambda entry: entry[:2])]

    def add(self, candidate: Interaction) -> bool:
        """Put it in the model, unless that leaves a further coefficient without a finite estimate."""
        fit, Z = self.fit, self._columns([candidate])
        X = np.vstack([fit.X.T, Z.T]).T
        wider = replace(
            fit, X=X, coef=np.append(fit.coef, np.zeros((*fit.coef.shape[:-1], Z.shape[1])), axis=-1)
        )
        if _unbounded(wider) > self.unbounded:
            return False
        try:
            self.fit = refit(wider)
        except FitError:
            return False
        self.additions = Additions(self.fit, self.units)
        return True

    def _columns(self, candidates: list[Interaction]) -> Floats:
        products = [pair for candidate in candidates for pair in candidate.products]
        Z = np.empty((len(products), self.factors.shape[1]))
        for column, (i, j) in zip(Z, products, strict=True):
            np.multiply(self.factors[i], self.factors[j], out=column)
        return Z.T


def _unbounded(fit: Fit) -> int:
    separation = find_separation(fit)
    if fit.is_joint and (is_lost := separation.columns.all(axis=1)).any():
        return int(separation.columns[~is_lost].sum())  # a part with no finite estimate has no more to lose
    return len(separation.directions.T)


def _batches(candidates: list[Interaction]) -> Iterator[list[Interaction]]:
    start = width = 0
    for end, candidate in enumerate(candidates, 1):
        width += len(candidate.products)
        if width >= BATCH or end == len(candidates):
            yield candidates[start:end]
            start, width = end, 0
