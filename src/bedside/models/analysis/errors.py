"""A regression's standard errors, and the intervals and tests that follow from them."""

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools
from bedside.design.cohort import Cohort
from bedside.models.analysis.marginal import marginal_effects
from bedside.models.analysis.wald import Wald
from bedside.models.inference.checks.clusters import confined_columns
from bedside.models.inference.fit import Fit
from bedside.models.inference.intervals import with_intervals
from bedside.models.inference.joint_intervals import with_joint_intervals
from bedside.models.inference.profile import Profile
from bedside.models.inference.uncertainty import Covariance, covariance
from bedside.models.learners.flexible import FittedFlexible
from bedside.models.multiple.rubin import fit_copies, pool
from bedside.models.portable.model import Model
from bedside.models.recipe import FittedRegression
from bedside.models.smooth.posterior import Posterior


def infer(
    fitted: FittedRegression, fit: Fit, cohort: Cohort, separated: Bools, overdispersed: bool
) -> Wald | Profile:
    clusters = cohort.units if cohort.clustered else None
    if fitted.departures:
        separated = np.pad(separated, (0, len(fit.coef) - len(separated)))

    def alone(own: Fit) -> Wald | Profile:
        if fitted.is_firth:
            return Profile(own, clusters)
        confined = confined_columns(own, fitted.model.design.terms, clusters)
        return Wald(own, covariance(own, clusters, separated, overdispersed, confined))

    fits = fit_copies(fitted, cohort)
    return Wald(fit, pool(fits, [alone(own).covariance for own in fits])) if fits else alone(fit)


def with_errors(
    model: Model, cohort: Cohort, posterior: Posterior | None, inference: Wald | Profile | None
) -> Model:
    errors: Posterior | Covariance | None = inference.covariance if inference else posterior
    if errors is None:
        return model
    design, leftover = (posterior.design, posterior.leftover) if posterior else (model.design, 0.0)
    if model.is_joint:
        return with_joint_intervals(model, cohort, design, errors.root, errors.theta, leftover, errors.df)
    return with_intervals(model, cohort, design, errors.root, float(leftover), errors.df)


def joint_tests(fitted: FittedRegression, inference: Wald | Profile | None) -> pd.DataFrame:
    parts, terms = len(fitted.model.linear_predictors), fitted.model.design.terms
    if inference and fitted.departures:
        terms = {term: fitted.departures.with_own(columns) for term, columns in terms.items()}
    tests = [
        {"term": term, **vars(inference.test(columns))}
        for term, columns in terms.items()
        if inference and len(columns) * parts > 1 and term not in fitted.stepwise
    ]
    table = pd.DataFrame(tests, columns=["term", "statistic", "df", "p"])
    overdispersed = inference and inference.covariance.overdispersed
    return table.assign(note="from sandwich errors") if overdispersed else table


def marginal_table(fitted: FittedRegression, cohort: Cohort, covariance: Covariance | None) -> pd.DataFrame:
    columns = fitted.model.design.columns
    plain = all(len(column.parts) == 1 and not column.parts[0].knots for column in columns)
    if covariance is None or (plain and not isinstance(fitted, FittedFlexible)):
        return pd.DataFrame()
    interval = covariance.interval + ", ignoring the selection" * bool(fitted.stepwise)
    return marginal_effects(fitted.model, cohort, covariance).assign(interval=interval)
