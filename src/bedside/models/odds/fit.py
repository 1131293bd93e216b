"""An unpenalized fit with departures, for its standard errors and its imputed copies."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from bedside.core.arrays import Bools, Floats
from bedside.core.errors import FitError
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.design.design import Design, Encoded
from bedside.families.derivatives import Derivatives
from bedside.families.outcomes import Outcome
from bedside.families.sides import SidedLikelihood
from bedside.models.inference.fit import Fit, inverse_root, refit
from bedside.models.odds.departures import Departures, present_cuts
from bedside.models.portable.model import Model

UNBOUNDED = 30.0  # a standard error of the log odds, for one standard deviation of a column


@dataclass(frozen=True, kw_only=True)
class DepartingFit(Fit):
    """After the design's columns, X has the departing ones once for each shape."""

    shapes: Floats  # a row for each of those further columns

    @classmethod
    def of(cls, common: Fit, departures: Departures, coef: Floats) -> Self:
        """`coef` has a row for each shape, and a column for each of the design's."""
        return cls(
            common.family,
            np.hstack([common.X, departures.centred(common.X)]),
            common.outcome,
            np.append(common.coef, coef[:, departures.columns]),
            common.intercept,
            offset=common.offset,
            shapes=departures.shapes.repeat(len(departures.columns), axis=0),
        )

    @property
    def common(self) -> Fit:
        own = slice(-len(self.shapes))
        return Fit(
            self.family, self.X[:, own], self.outcome, self.coef[own], self.intercept, offset=self.offset
        )

    def derivatives(self, parameters: Floats | None = None) -> Derivatives:
        likelihood = SidedLikelihood(self.outcome.values, self.outcome.weights)
        at = self.parameters if parameters is None else parameters
        return likelihood.departing(self.X, self.shapes, at, self.offsets)

    def with_columns(self, columns: Bools) -> Fit:  # type: ignore[override]
        """Among the common effects, which are all that the search for separation knows."""
        return self.common.with_columns(columns[: -len(self.shapes)])

    def well_conditioned(self) -> tuple[Self, Floats]:
        (common, back), own = self.common.well_conditioned(), slice(-len(self.shapes), None)
        scale = np.sqrt(np.average(self.X[:, own] ** 2, axis=0, weights=self.outcome.weights))
        size = np.sqrt(np.square(self.shapes).mean(axis=1))
        fit = replace(
            self,
            X=np.hstack([common.X, self.X[:, own] / scale]),
            coef=np.r_[common.coef, self.coef[own] * scale * size],
            intercept=common.intercept,
            shapes=self.shapes / size[:, None],
        )
        return fit, block_diag(back, np.diag(1 / (scale * size)))

    def refitted(self) -> Self:
        standard, back = self.well_conditioned()
        return self.at(back @ refit(standard).parameters)

    def require_finite(self, design: Design, departures: Departures) -> None:
        standard, names = self.well_conditioned()[0], np.array(design.names)[departures.columns]
        root, undetermined = inverse_root(standard.derivatives().information(standard.X))
        errors = np.linalg.norm(np.hstack([root, 1e6 * undetermined]), axis=1)[-len(self.shapes) :]
        if (lacking := (errors > UNBOUNDED).reshape(-1, len(names)).any(axis=0)).any():
            raise FitError(
                f"At some cut there is no finite effect of {some(names[lacking].tolist())}: too few "
                f"of those patients are on one side of it. Name other terms with {option('by_cut', 'TERM')}, "
                "merge rare levels, or use a penalty."
            )


def departing_fit(model: Model, departures: Departures, encoded: Encoded, outcome: Outcome) -> DepartingFit:
    """An unpenalized model on its rows."""
    thresholds = np.array(model.main.thresholds)[present_cuts(outcome)]
    common = Fit(model.family, encoded.X, outcome, model.coef, thresholds, offset=encoded.offset)
    coef = {each.shape: each.coef for each in model.departures}
    by_shape = [coef.get(tuple(shape), 0 * model.coef) for shape in departures.shapes.tolist()]
    return DepartingFit.of(common, departures, np.array(by_shape))
