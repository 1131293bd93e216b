"""What is known of a regression once it is fitted to all the rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats
from bedside.core.findings import Check
from bedside.design.columns import Columns
from bedside.design.design import Design
from bedside.models.analysis.bootstrap import Stability
from bedside.models.inference.uncertainty import Covariance, wald
from bedside.models.portable.model import Model
from bedside.models.recipe import FittedRegression
from bedside.models.smooth.posterior import Posterior


@dataclass(frozen=True)
class Analysis:
    fitted: FittedRegression
    coefficients: pd.DataFrame
    checks: list[Check]
    notes: list[str]
    covariance: Covariance | None  # unpenalized only
    joint_tests: (
        pd.DataFrame
    )  # for each unpenalized term of several coefficients, in all parts: term, statistic, df, p
    marginal: pd.DataFrame  # where splines or interactions make an unpenalized fit hard to read
    convex: Bools  # at each λ of the chosen path
    stability: Stability | None
    posterior: Posterior | None = None  # the smooth model's
    quartiles: dict[str, tuple[float, float]] = field(default_factory=dict)  # of each predictor with a curve
    # A model's further linear predictors, each analysed as a model of its own. The rest is about its first,
    # but that a joint model's checks, notes, tests and stability are for all its parts together.
    parts: dict[str, "Analysis"] = field(default_factory=dict)
    # Where an ordinal model's effects differ between cuts, the rest is about their averages.
    departures: pd.DataFrame = field(default_factory=pd.DataFrame)  # further rows for the coefficients
    by_cut: pd.DataFrame = field(default_factory=pd.DataFrame)  # the odds ratios at each cut
    # A plain regression's, with the flags and points of too few patients. It is for the owner's eyes only.
    as_written: "Analysis | None" = None

    @property
    def model(self) -> Model:
        return self.fitted.model

    def difference(self, rows: Columns, reference: Columns) -> Floats:
        """η for some rows less η for as many others, or for one; and under it the ends of its 95% interval.

        The ends are NaN where there is no interval.
        """

        def change(design: Design) -> Floats:
            return design.encode(rows).X - design.encode(reference).X

        main = self.model.main.pruned() if self.fitted.penalized else self.model.main
        changes = change(main.design)
        estimate, se, df = changes @ main.coef, np.full(len(changes), np.nan), np.inf
        if self.posterior:
            se, df = self.posterior.se(change(self.posterior.design)), self.posterior.df
        elif errors := self.covariance:
            k = len(errors.root) - len(main.coef)
            unknown = changes[:, errors.unknown[k:]].any(axis=1)
            se, df = np.where(unknown, np.nan, np.linalg.norm(changes @ errors.root[k:], axis=1)), errors.df
        return np.array([estimate, *wald(estimate, se, df)[:2]])

    @property
    def goodness_of_fit(self) -> dict[str, float]:
        tuned, goodness = self.fitted.tuned, self.fitted.goodness
        tuning = (tuned.lambda_, tuned.alpha, tuned.gamma) if tuned else (np.nan,) * 3
        return {
            "rows": self.model.rows or 0,
            **dict(zip(("lambda", "alpha", "gamma"), tuning, strict=True)),
            "theta": self.model.main.theta or np.nan,
            **{name: getattr(goodness, name) for name in ("loglik", "cv_loglik", "aic", "bic", "df")},
        }
