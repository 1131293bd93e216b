"""Minimize the penalty plus a quadratic model of the loss, over the slots that the Hessian has.

Coordinate descent decides which coefficients are zero. It crawls when columns are correlated, so a Newton
step on the others follows each sweep, once the sweeps have cost as much as the inverse that it needs.
"""

import numpy as np
from numba import types

from bedside.core.compiling import compiled, entry, ordered
from bedside.core.vectors import add, copy, dot, fill, multiply
from bedside.solver.kernel.inverse import forget, sweep_in, sweep_out
from bedside.solver.kernel.pieces import PIECES, Pieces, downhill, penalty_slope, penalty_value, piece_at
from bedside.solver.kernel.state import STATE, WORTH_TIDYING, State, violation
from bedside.solver.kernel.working_set import exchange

_MOST_SWEEPS = 1000


@entry(types.void(STATE, PIECES, types.float64))
def minimize_model(state: State, pieces: Pieces, tolerance: float) -> None:
    """Leave the minimum in `trial`, and the model's gradient there in `model_gradient`."""
    tally, size = state.tally, state.tally.built
    copy(state.trial[: tally.size], state.coef)
    copy(state.model_gradient[:size], state.gradient)
    for sweeps in range(_MOST_SWEEPS):
        blocked = False
        if _update_inverse(state, pieces):
            blocked = _newton_step(state, pieces)
            tally.extra_sweeps += sweeps > 1 and not blocked
        # A sweep straight after a blocked step would mostly bring back what has just reached 0.
        if not blocked and not _sweep(state, pieces, tolerance):
            return
        tally.work += size * size
        tally.credit = min(tally.credit + 1, size)
        if tally.extra_sweeps > 8 + size / 4:
            forget(state, 0)
            tally.extra_sweeps, tally.credit = 0, size


@compiled
def _sweep(state: State, pieces: Pieces, tolerance: float) -> bool:
    """Move each coordinate that is not stationary, and say whether there was one."""
    tally, gradient, moved = state.tally, state.model_gradient[: state.tally.built], False
    for k in range(tally.built):
        old = state.trial[k]
        if violation(state, pieces, k, old, gradient[k]) > tolerance:
            v, factor = state.hessian[k, k], state.factor[k]
            new = downhill(pieces, old, gradient[k] + v * old, v + tally.ridge * factor, tally.lasso * factor)
            state.trial[k] = new = max(new, state.floor[k])
            add(gradient, old - new, state.hessian[k])
            moved |= new != old
    return moved


@ordered
def _is_concave(pieces: Pieces) -> bool:
    return bool(pieces.bend[0] + pieces.bend[1] > 0)


@ordered
def _is_smooth(state: State, k: int) -> bool:
    """Whether the penalty is smooth as slot k passes through 0."""
    return bool(state.tally.lasso * state.factor[k] == 0 and state.floor[k] < 0)


@ordered
def _penalty_curvature(state: State, pieces: Pieces, k: int) -> float:
    """NaN for a coefficient that is held at 0."""
    if state.trial[k] == 0 and not _is_smooth(state, k):
        return np.nan
    _, bend = piece_at(pieces, abs(state.trial[k]), state.tally.lasso * state.factor[k])
    return float(state.tally.ridge * state.factor[k] - bend)


@ordered
def _is_outdated(state: State, k: int, curvature: float) -> bool:
    if np.isnan(curvature) or np.isnan(state.diagonal[k]):
        return bool(np.isnan(curvature) != np.isnan(state.diagonal[k]))
    return bool(abs(curvature - state.diagonal[k]) * state.inverse[k, k] > 0.1)


@compiled
def _update_inverse(state: State, pieces: Pieces) -> bool:
    """Bring the inverse into line with the trial point, if the sweeps so far have earned that."""
    tally, changes = state.tally, 0
    for k in range(tally.built):
        changes += _is_outdated(state, k, _penalty_curvature(state, pieces, k))
    if changes > tally.credit:
        return False
    tally.credit -= changes / 2
    for k in range(tally.built if changes else 0):
        curvature = _penalty_curvature(state, pieces, k)
        if _is_outdated(state, k, curvature):
            if not np.isnan(state.diagonal[k]):
                sweep_out(state, k)
            if not np.isnan(curvature):
                sweep_in(state, _brought_forward(state, k), curvature, _is_concave(pieces))
    return True


@compiled
def _brought_forward(state: State, k: int) -> int:
    """Move slot k into the first gap in the inverse, and say where that is."""
    for gap in range(state.tally.own, k if state.tally.built > WORTH_TIDYING else 0):
        if np.isnan(state.diagonal[gap]):
            exchange(state, gap, k)
            return gap
    return k


@compiled
def _newton_step(state: State, pieces: Pieces) -> bool:
    """Go along Newton's direction, and say whether a coefficient blocked the way by reaching 0."""
    tally, size = state.tally, state.tally.built
    trial, gradient = state.trial[:size], state.model_gradient[:size]
    residual, direction, curved = state.a[:size], state.b[:size], state.c[:size]
    for k in range(size):
        l1, l2 = tally.lasso * state.factor[k], tally.ridge * state.factor[k]
        held = np.isnan(state.diagonal[k])
        residual[k] = 0.0 if held else gradient[k] - penalty_slope(pieces, trial[k], l1, l2)
    multiply(direction[: tally.span], state.inverse, residual[: tally.span])
    fill(direction[tally.span :], 0.0)
    multiply(curved, state.hessian, direction[: tally.span])
    gain, loss_curvature = dot(direction, residual), dot(direction, curved)
    if not gain > 0:
        return False

    curvature, reach, blocker = loss_curvature, np.inf, -1
    for k in range(size):
        if direction[k] != 0:
            curvature += _penalty_curvature(state, pieces, k) * direction[k] ** 2
            if trial[k] * direction[k] < 0 and not _is_smooth(state, k) and -trial[k] / direction[k] < reach:
                reach, blocker = -trial[k] / direction[k], k
    length = min(gain / curvature if curvature > 0 else 1.0, reach)

    # The step may cross into a piece of the penalty that is less concave than this one.
    for _ in range(30 if _is_concave(pieces) else 0):
        change = length * (0.5 * length * loss_curvature - dot(direction, gradient))
        scale = 0.0
        for k in range(size):
            l1, l2 = tally.lasso * state.factor[k], tally.ridge * state.factor[k]
            before = penalty_value(pieces, trial[k], l1, l2)
            change += penalty_value(pieces, trial[k] + length * direction[k], l1, l2) - before
            scale += before
        if change <= 1e-14 * scale:
            break
        length /= 2
    add(trial, length, direction)
    add(gradient, -length, curved)
    if length == reach:
        trial[blocker] = 0.0
    return bool(length == reach)
