"""From a solver's numbers to a model."""

from typing import Any

import numpy as np
from scipy.special import logit

from bedside.core.arrays import Floats
from bedside.core.choices import Ties
from bedside.core.errors import FitError
from bedside.design import Cohort, Design, Encoded
from bedside.families.outcomes import Outcome
from bedside.models.portable.baseline import estimate_baselines
from bedside.models.portable.model import Model


def build_model(
    cohort: Cohort,
    design: Design,
    encoded: Encoded,
    coef: Floats,
    intercept: float | Floats | None = None,
    *,
    theta: float | None = None,
    variance: float | None = None,
    ties: Ties = "efron",
    horizon: float | None = None,
) -> Model:
    """`coef` follows the design's columns. Numbers that the family has no use for are passed over.

    For an ordinal outcome, `intercept` holds the thresholds between the levels that these rows have.
    """
    family = cohort.family
    own = np.ravel(np.asarray([] if family == "cox" else intercept, dtype=float))
    if not (np.isfinite(coef).all() and np.isfinite(own).all()):
        raise FitError("The fit gave coefficients that are not finite.")
    fields: dict[str, Any]
    if family == "cox":
        eta = encoded.X @ coef + (0 if encoded.offset is None else encoded.offset)
        baselines = estimate_baselines(cohort.outcome, eta, encoded.strata, ties)
        fields = {"baselines": baselines, "ties": ties, "horizon": horizon}
    elif family == "ordinal":
        fields = {"thresholds": tuple(_all_thresholds(own, cohort.outcome).tolist())}
    else:
        fields = {"intercept": own.item()}
    return Model(
        format=1,
        formula=cohort.formula,
        family=family,
        response=cohort.response,
        design=design,
        coefficients=dict(zip(design.names, (coef + 0.0).tolist(), strict=True)),
        theta=theta if family == "negbin" else None,
        variance=variance if family == "gaussian" else None,
        rows=len(cohort),
        **fields,
    )


def _all_thresholds(fitted: Floats, outcome: Outcome) -> Floats:
    """A level that a training fold lacks gets about half a row's probability, so that it stays possible."""
    totals = np.bincount(outcome.values.astype(np.int64), outcome.weights, len(outcome.levels))
    present = totals > 0
    if present.all():
        return fitted
    totals[~present] = outcome.weights.min() / 2
    null = logit(np.cumsum(totals)[:-1] / totals.sum())
    nearest = np.clip(np.cumsum(present)[:-1] - 1, 0, len(fitted) - 1)
    return np.maximum.accumulate(fitted[nearest] + null - null[np.flatnonzero(present)[nearest]])
