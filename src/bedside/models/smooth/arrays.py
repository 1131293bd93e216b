"""The smooth model for a matrix of numbers, whose columns it calls x0, x1 and so on."""

from typing import Any

import numpy as np
import pandas as pd

from bedside import families
from bedside.core.arrays import Floats
from bedside.core.choices import Ties
from bedside.design.build_cohort import build_cohort
from bedside.design.columns import Columns
from bedside.families.weights import are_counts
from bedside.models.portable.model import Model
from bedside.models.smooth.recipe import Smooth


def fit_arrays(
    X: Floats, y: Floats, family: str, weights: Floats, groups: Any, kept: list[int], ties: Ties = "efron"
) -> Model:
    """`y` is as `fit_path` takes it. Whole weights count patients, and the `kept` columns are not shrunk."""
    names, kind = _names(X), families.family(family).kind
    if kind.has_time:
        left, outcome = "Surv(time, event)", {"time": y[:, 0], "event": y[:, 1]}
    else:
        left, outcome = "ordered(y)" if kind.is_ordered else "y", {"y": y}
    table = pd.DataFrame(X, columns=names).assign(**outcome, weight=weights)
    if groups is not None:
        table["group"] = pd.factorize(np.asarray(groups))[0]
    cohort = build_cohort(
        table,
        f"{left} ~ {' + '.join(names)}",
        family=family,
        weights="weight",
        weight_kind="counts" if are_counts(weights) else "sampling",
        cluster="none" if groups is None else "group",
        keep=[names[j] for j in kept],
        as_is=list(table),
    )
    return Smooth("smooth", family, ties).fit(cohort, 0).model.pruned()


def linear_predictor(model: Model, X: Floats) -> Floats:
    """Without the intercept. A joint model has a column for each part; or each class, the first being 0."""
    columns = Columns(np.array(X.T, dtype=float), {name: j for j, name in enumerate(_names(X))}, {})
    etas = [
        np.einsum("ij,j->i", each.design.encode(columns).X, each.coef) for each in model.linear_predictors
    ]
    first = [np.zeros(len(X))] * model.response.kind.has_classes
    return np.column_stack([*first, *etas]) if model.is_joint else np.asarray(etas[0])


def _names(X: Floats) -> list[str]:
    return [f"x{j}" for j in range(X.shape[1])]
