"""A fit to each completed copy, and Rubin's rules for pooling them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bedside.core.arrays import Floats
from bedside.design.cohort import Cohort
from bedside.families.weights import row_counts
from bedside.models.inference.firth import firth
from bedside.models.inference.fit import Fit, null_fit
from bedside.models.inference.uncertainty import Covariance
from bedside.models.odds.fit import DepartingFit
from bedside.models.recipe import FittedRegression, held_at_zero, unpenalized_fit


@dataclass(frozen=True)
class Pooled(Covariance):
    @property
    def interval(self) -> str:
        return f"{super().interval}, by Rubin's rules"


def fit_copies(fitted: FittedRegression, cohort: Cohort) -> list[Fit]:
    """The same design columns, fitted to each copy without shrinkage."""
    main, fits = fitted.model.main, []
    cohort = replace(cohort, family=main.family)
    for copy in fitted.copies:
        encoded = main.design.encode(copy)
        if fitted.is_firth:
            start = null_fit(
                main.family, encoded.X, cohort.outcome, encoded.offset, encoded.strata, main.ties
            )
            fits.append(firth(start))
        elif own := fitted.departures:
            none = np.zeros((len(own.shapes), len(own.centres)))
            fits.append(DepartingFit.of(unpenalized_fit(cohort, encoded, main.ties)[0], own, none).refitted())
        else:
            fits.append(unpenalized_fit(cohort, encoded, main.ties, held_at_zero(cohort, main.design))[0])
    return fits


def between_root(estimates: Floats) -> Floats:
    """From a row for each copy. Times its transpose, it is what the copies add to the covariance."""
    copies = len(estimates)
    return np.asarray((estimates - estimates.mean(axis=0)).T * np.sqrt((1 + 1 / copies) / (copies - 1)))


def pool(fits: Sequence[Fit], within: Sequence[Covariance]) -> Pooled:
    """With Barnard and Rubin's degrees of freedom. What involves several estimates gets the fewest."""
    between = between_root(np.array([fit.estimates for fit in fits]))
    roots = np.hstack([*(each.root / np.sqrt(len(fits)) for each in within), between])
    missing = np.square(between).sum(axis=1) / np.maximum(np.square(roots).sum(axis=1), 1e-300)
    outcome, complete = fits[0].outcome, within[0].df if within[0].own_df is None else within[0].own_df
    size = row_counts(outcome.weights)[outcome.event if outcome.kind.has_time else slice(None)].sum()
    complete = np.where(np.isfinite(complete), complete, max(size - len(roots), 1))
    observed = (complete + 1) / (complete + 3) * complete * (1 - missing)
    df = 1 / (missing**2 / (len(fits) - 1) + 1 / np.maximum(observed, 1e-9))
    unknown = np.any([each.unknown for each in within], axis=0)
    rows = np.vstack([roots, *_theta_row(fits, within)])
    root, theta = np.split(np.asarray(np.linalg.qr(rows.T, mode="r")).T, [len(roots)])
    fewest = float(df[~unknown].min(initial=np.inf))
    return Pooled(root, unknown, fewest, within[0].overdispersed, df, theta[0] if len(theta) else None)


def _theta_row(fits: Sequence[Fit], within: Sequence[Covariance]) -> list[Floats]:
    """For a joint model's predictions, which depend on θ. There is none unless every copy's θ is finite."""
    rows = [each.theta / np.sqrt(len(fits)) for each in within if each.theta is not None]
    if len(rows) < len(fits) or not fits[0].is_joint:
        return []
    return [np.hstack([*rows, between_root(np.log([[fit.theta] for fit in fits]))[0]])]
