"""Which columns may depart from their common effects, and a model with the departures that were fitted."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.disclosure import SmallCells
from bedside.core.errors import FitError
from bedside.design.cohort import Cohort
from bedside.design.compact import deviations, written_out
from bedside.design.design import Design, Encoded
from bedside.design.learn_levels import count_patients
from bedside.design.rounding import round_all
from bedside.design.terms import term_label, term_quantities
from bedside.families.outcomes import Outcome
from bedside.families.partial_odds import cut_shapes
from bedside.models.portable.build_model import build_model
from bedside.models.portable.cuts import departure_name
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.model import Model

# The terms whose odds need not be proportional, each as what it multiplies. Empty is all, and None is none.
ByCut: TypeAlias = frozenset[frozenset[str]] | None

# With two levels more than shapes, any change from cut to cut is possible.
MOST_SHAPES, MOST_UNSHRUNKEN_SHAPES = 3, 5
PENALTY_FACTOR = 2.0  # by chance alone, a departure's score is about twice as large as a common effect's


@dataclass(frozen=True)
class Departures:
    """Each is measured from its column's centre, so that the thresholds are those of a usual patient."""

    shapes: Floats  # a row for each, and a column for each cut
    columns: Ints  # the design's that have them
    centres: Floats  # of all the design's columns

    @classmethod
    def of(
        cls, design: Design, X: Floats, cohort: Cohort, terms: Collection[str], shrinks: bool
    ) -> Self | None:
        """None if there is only one cut, or no column of these terms."""
        columns = np.flatnonzero([column.term in terms for column in design.columns]) if terms else ()
        if not len(columns):
            return None
        if not len(shapes := safe_shapes(cohort, MOST_SHAPES if shrinks else MOST_UNSHRUNKEN_SHAPES)):
            return None
        return cls(shapes, np.asarray(columns), round_centres(X, cohort.outcome.weights))

    def factors(self, factor: Floats) -> Floats:
        """The penalty's, for each part. A column that is kept from it has only its common effect kept."""
        own = np.full(len(factor), np.inf)
        own[self.columns] = PENALTY_FACTOR
        return np.vstack([factor, *[own] * len(self.shapes)])

    def centred(self, X: Floats) -> Floats:
        """The departing columns, once for each shape."""
        return np.tile(written_out(X[:, self.columns]) - self.centres[self.columns], len(self.shapes))

    def thresholds(self, uncentred: Floats, coef: Floats, cuts: Ints | slice = slice(None)) -> Floats:
        """From the solver's at these cuts. `coef` has a row for each part, after any axis of fits."""
        return np.asarray(uncentred - coef[..., 1:, :] @ self.centres @ self.shapes[:, cuts])

    def with_own(self, columns: list[int]) -> list[int]:
        """These of the design's columns, and then the places of their `centred` ones, after them all."""
        further = np.flatnonzero(np.tile(np.isin(self.columns, columns), len(self.shapes)))
        return [*columns, *(len(self.centres) + further).tolist()]

    def by_part(self, estimates: Floats) -> Floats:
        """From the common coefficients and then those of the `centred` columns, to a row for each part."""
        coef, width = np.zeros((1 + len(self.shapes), len(self.centres))), len(self.centres)
        coef[0], coef[1:, self.columns] = estimates[:width], estimates[width:].reshape(len(self.shapes), -1)
        return coef

    def model(
        self, cohort: Cohort, design: Design, encoded: Encoded, coef: Floats, thresholds: Floats
    ) -> Model:
        """`coef` has a row for each part."""
        common = build_model(cohort, design, encoded, coef[0], require_order(thresholds))
        return with_departures(common, design, self.shapes, coef[1:], self.centres)


def free_terms(cohort: Cohort, by_cut: ByCut) -> set[str]:
    """The labels of those among the cohort's. Shrunken intercepts for sites are the same at every cut."""
    terms = () if by_cut is None else (t for t in cohort.terms if not by_cut or term_quantities(t) in by_cut)
    return {term_label(term) for term in terms if not term[0].random}


def safe_shapes(cohort: Cohort, most: int = MOST_SHAPES) -> Floats:
    """They are the same on both sides of a level that few patients have.

    A step there would count those patients, and its covariances would give their values.
    """
    outcome, cells = cohort.outcome, SmallCells(cohort.min_cell)
    codes, levels = outcome.values.astype(np.int64), len(outcome.levels)
    patients = count_patients(codes, cohort.patients, levels)
    # They count with a neighbour, as in the report's figure, or subtraction would give their number.
    starts = cells.merged(patients)
    joined = np.add.reduceat(np.bincount(codes, outcome.weights, levels), starts)
    sizes = joined.repeat(np.diff(starts, append=levels))
    return cut_shapes(np.where(patients >= cells.least, sizes, 0), most)


def round_centres(X: Floats, weights: Floats) -> Floats:
    """A flag's mean would count its patients, so it is known only to a tenth."""
    means, spreads = weights @ X / weights.sum(), deviations(X, weights)
    is_share = (means >= 0) & (means <= 1) & (spreads**2 > means * (1 - means) / 2)
    return np.where(is_share, means.round(1), round_all(means, 10 * spreads))


def present_cuts(outcome: Outcome) -> Ints:
    """Those just above each level that occurs, but for the highest."""
    return np.unique(outcome.values[outcome.weights > 0])[:-1].astype(np.int64)


def require_order(thresholds: Floats) -> Floats:
    if not np.all(np.diff(thresholds) > 0):
        raise FitError(
            "With effects that differ between cuts, a usual patient has no chance of one level. Merge a "
            "rare level with its neighbour, or keep the odds proportional."
        )
    return thresholds


def with_departures(model: Model, design: Design, shapes: Floats, coef: Floats, centres: Floats) -> Model:
    """A part for each shape that has a coefficient. The design reads all of the model's predictors."""
    design, main = design.model_copy(update={"offsets": ()}).without(()), model.main
    parts = [
        LinearPredictor(
            part=departure_name(r),
            family=main.family,
            link=main.link,
            intercept=0.0 - float(own @ centres),
            shape=tuple(shape.tolist()),
            coefficients=dict(zip(design.names, (own + 0.0).tolist(), strict=True)),
            design=design,
        )
        for r, (shape, own) in enumerate(zip(shapes, coef, strict=True))
        if own.any()
    ]
    return model.updated(rule="cuts" if parts else "single", linear_predictors=(main, *parts))
