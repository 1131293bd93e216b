"""The inverse of the penalized Hessian over the nonzero coefficients, kept up by rank-one changes.

It only proposes directions, so rounding error or an outdated diagonal costs time and never accuracy.
The slots that it holds are kept near the front, so that it spans little more than them.
"""

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.compiling import compiled
from bedside.core.vectors import add, add_outer, copy, dot, fill, multiply
from bedside.solver.kernel.state import State

_SMALLEST_PIVOT = 1e-5  # as a share of the diagonal; smaller ones would cost the inverse all its digits


@compiled
def forget(state: State, first: int) -> None:
    """Clear the slots from `first` on."""
    size = state.tally.built
    for k in range(size):
        fill(state.inverse[k, first if k < first else 0 : size], 0.0)
    fill(state.diagonal[first:size], np.nan)
    state.tally.span = min(state.tally.span, first)


@compiled
def sweep_in(state: State, k: int, curvature: float, concave: bool) -> None:
    state.tally.span = max(state.tally.span, k + 1)
    column, row = state.a[: state.tally.span], state.hessian[k]
    multiply(column, state.inverse, row[: len(column)])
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
    column = state.a[: state.tally.span]
    copy(column, state.inverse[k])
    add_outer(state.inverse, -1 / column[k], column)
    for i in range(len(column)):
        state.inverse[i, k] = state.inverse[k, i] = 0.0
    state.diagonal[k] = np.nan


@compiled
def change_hessian(state: State, s: float, u: Floats, t: float, v: Floats) -> None:
    """Add s·uuᵀ + t·vvᵀ to the Hessian, and follow it by the Sherman–Morrison formula, twice.

    The matrices outgrow the processor's cache, so each pass over one serves both changes.
    """
    _add_outers(state.hessian, s, u, t, v)
    span = state.tally.span
    first, second = state.a[:span], state.b[:span]
    for k in range(span):
        row, times_u, times_v = state.inverse[k], 0.0, 0.0
        for i in range(span):
            times_u, times_v = times_u + row[i] * u[i], times_v + row[i] * v[i]
        first[k], second[k] = times_u, times_v
    first_ratio = 1 + s * dot(first, u)
    add(second, -s / first_ratio * dot(first, v), first)
    second_ratio = 1 + t * dot(second, v)
    if first_ratio > 1e-6 and second_ratio > 1e-6:
        _add_outers(state.inverse, -s / first_ratio, first, -t / second_ratio, second)
    else:
        forget(state, 0)


@compiled
def _add_outers(symmetric: Floats, s: float, u: Floats, t: float, v: Floats) -> None:
    for k in range(len(u)):
        row, of_u, of_v = symmetric[k], s * u[k], t * v[k]
        if of_u != 0 or of_v != 0:
            for i in range(len(u)):
                row[i] += of_u * u[i] + of_v * v[i]
