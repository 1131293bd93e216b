"""Any regression, fitted to multiple imputations of the rows that it is given."""

from dataclasses import dataclass, replace

import numpy as np

from bedside.core.choices import Ties
from bedside.design.cohort import Cohort
from bedside.models.inference.uncertainty import residual_variance
from bedside.models.multiple.chained import copies_of
from bedside.models.multiple.rubin import fit_copies
from bedside.models.multiple.stack import Stack, stacked
from bedside.models.portable.build_model import build_model
from bedside.models.portable.model import Model
from bedside.models.recipe import FittedRegression, Goodness
from bedside.models.survival.recipe import SurvivalRegression


@dataclass(frozen=True)
class Multiple:
    """Its model has the single imputer, so a held-out row or a new patient is imputed without an outcome."""

    regression: SurvivalRegression
    shrinks: bool

    @property
    def name(self) -> str:
        return self.regression.name

    @property
    def family(self) -> str:
        return self.regression.family

    @property
    def ties(self) -> Ties:
        return self.regression.ties

    @property
    def allows_optimism(self) -> bool:
        return self.regression.allows_optimism

    def fit(self, cohort: Cohort, seed: int) -> FittedRegression:
        cohort = replace(cohort, family=self.family)
        copies = tuple(copies_of(cohort, seed))
        if not copies[0].imputed:
            return self.regression.fit(cohort, seed)
        stack = stacked(cohort, copies)
        # Without a penalty this fit only settles the columns, which must be the same in every copy.
        fitted = replace(self.regression.fit(stack if self.shrinks else cohort, seed), copies=copies)
        model = fitted.model if self.shrinks else _averaged(fitted, stack)
        # The copies have no one likelihood.
        goodness = Goodness(np.nan, fitted.goodness.df, np.nan, np.nan)
        return replace(fitted, model=model.model_copy(update={"rows": len(cohort)}), goodness=goodness)


def _averaged(fitted: FittedRegression, stack: Stack) -> Model:
    fits, model = fit_copies(fitted, stack.observed), fitted.model
    if own := fitted.departures:
        thresholds, coef = np.split(
            np.mean([fit.estimates for fit in fits], axis=0), [len(fits[0].intercepts)]
        )
        return own.model(stack, model.design, model.design.encode(stack), own.by_part(coef), thresholds)
    with np.errstate(divide="ignore"):
        theta = float(1 / np.mean([1 / np.float64(fit.theta) for fit in fits]))
    return build_model(
        stack,
        model.design,
        model.design.encode(stack),
        np.mean([fit.coef for fit in fits], axis=0),
        np.mean([fit.intercepts for fit in fits], axis=0),
        theta=theta,
        variance=model.main.variance
        and float(np.mean([residual_variance(f, f.derivatives())[0] for f in fits])),
        ties=model.main.ties,
        horizon=model.horizon,
    )
