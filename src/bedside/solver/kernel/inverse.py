"""The inverse of the penalized Hessian over the nonzero coefficients, kept up by rank-one changes.

It only proposes directions, so rounding error or an outdated diagonal costs time and never accuracy.
"""

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.compiling import compiled
from bedside.core.vectors import add_outer, copy, dot, fill, multiply
from bedside.solver.kernel.state import State

_SMALLEST_PIVOT = 1e-5  # as a share of the diagonal; smaller ones would cost the inverse all its digits


@compiled
def forget(state: State, first: int) -> None:
    """Clear the slots from `first` on."""
    size = state.tally.size
    for k in range(size):
        fill(state.inverse[k, first if k < first else 0 : size], 0.0)
    fill(state.diagonal[first:size], np.nan)


@compiled
def sweep_in(state: State, k: int, curvature: float, concave: bool) -> None:
    column, row = state.a[: state.tally.size], state.hessian[k]
    multiply(column, state.inverse, row)
    pivot = row[k] + curvature - dot(column, row)
    column[k] = -1.0
    # Rows built at different points, or a concave penalty, can leave the model with no minimum. Firm it up.
    firm = max(abs(pivot), _SMALLEST_PIVOT * row[k])
    if not concave or firm - pivot < row[k]:  # to outweigh a very concave penalty would stall this slot
        row[k] += firm - pivot
        state.model_gradient[k] -= (firm - pivot) * (state.trial[k] - state.coef[k])
    add_outer(state.inverse, 1 / firm, column)
    state.diagonal[k] = curvature


@compiled
def sweep_out(state: State, k: int) -> None:
    column = state.a[: state.tally.size]
    copy(column, state.inverse[k])
    add_outer(state.inverse, -1 / column[k], column)
    for i in range(len(column)):
        state.inverse[i, k] = state.inverse[k, i] = 0.0
    state.diagonal[k] = np.nan


@compiled
def change_hessian(state: State, amount: float, vector: Floats) -> None:
    """Add amount·vvᵀ to the Hessian, and follow it by the Sherman–Morrison formula."""
    add_outer(state.hessian, amount, vector)
    image = state.a[: len(vector)]
    multiply(image, state.inverse, vector)
    ratio = 1 + amount * dot(image, vector)
    if ratio > 1e-6:
        add_outer(state.inverse, -amount / ratio, image)
    else:
        forget(state, 0)
