"""The loss's curvature as the last few steps showed it: limited-memory BFGS within an orthant.

It takes more steps than a Hessian does, but each costs only a pass over the working set's columns.
"""

import numpy as np

from bedside.core.compiling import compiled
from bedside.solver.kernel.pieces import Pieces, penalty_slope, piece_at
from bedside.solver.kernel.state import State, violation


@compiled
def propose(state: State, pieces: Pieces) -> None:
    """Leave the next point in `trial`. A coefficient that would change its sign stops at 0."""
    tally = state.tally
    direction, bend, free = state.a[: tally.size], state.diagonal, state.model_gradient
    for k in range(tally.size):
        b, gradient = state.coef[k], state.gradient[k]
        l1, l2 = tally.lasso * state.factor[k], tally.ridge * state.factor[k]
        free[k] = b != 0 or violation(state, pieces, k, b, gradient) > 0
        bend[k] = l2 - piece_at(pieces, abs(b), l1)[1]
        slope = penalty_slope(pieces, b, l1, l2) if b != 0 else np.sign(gradient) * l1
        direction[k] = free[k] * (gradient - slope)
    _divide_by_curvature(state)
    for k in range(tally.size):
        b = state.coef[k]
        new, side = b + tally.stride * direction[k], b if b != 0 else state.gradient[k]
        kinked = tally.lasso * state.factor[k] > 0
        state.trial[k] = 0.0 if kinked and new * side < 0 else max(new, state.floor[k])


@compiled
def _divide_by_curvature(state: State) -> None:
    """The two-loop recursion over the free slots, with the penalty's curvature as it is now."""
    tally, remembered = state.tally, len(state.moves)
    direction, bend, free = state.a[: tally.size], state.diagonal, state.model_gradient
    amounts, curvatures, count = state.b, state.c, min(tally.pairs, remembered)
    for age in range(count):
        row = (tally.pairs - 1 - age) % remembered
        move, turn = state.moves[row], state.turns[row]
        along = curvature = 0.0
        for k in range(len(direction)):
            along += move[k] * direction[k]
            curvature += free[k] * move[k] * (turn[k] + bend[k] * move[k])
        curvatures[age] = curvature if curvature > 0 else np.inf
        amounts[age] = amount = along / curvatures[age]
        for k in range(len(direction)):
            direction[k] -= amount * free[k] * (turn[k] + bend[k] * move[k])
    curvature = tally.curvature
    for k in range(len(direction)):
        direction[k] /= curvature + max(bend[k], 0.0)
    for age in range(count - 1, -1, -1):
        row = (tally.pairs - 1 - age) % remembered
        move, turn, along = state.moves[row], state.turns[row], 0.0
        for k in range(len(direction)):
            along += (turn[k] + bend[k] * move[k]) * direction[k]
        amount = amounts[age] - along / curvatures[age]
        for k in range(len(direction)):
            direction[k] += amount * free[k] * move[k]


@compiled
def learn(state: State) -> None:
    """Take in the step to the trial point, in place of the oldest one."""
    tally = state.tally
    row = tally.pairs % len(state.moves)
    move, turn, along, squares = state.moves[row], state.turns[row], 0.0, 0.0
    for k in range(tally.size):
        move[k], turn[k] = state.trial[k] - state.coef[k], state.gradient[k] - state.trial_gradient[k]
        along += move[k] * turn[k]
        squares += (move[k] != 0) * turn[k] ** 2
    if along > 0:
        tally.curvature = squares / along
    tally.pairs, tally.stride = tally.pairs + 1, 1.0


@compiled
def retreat(state: State) -> None:
    """After a step that went uphill, shorten it, and before long distrust the history."""
    state.tally.stride *= 0.3
    if state.tally.stride < 0.02:
        state.tally.pairs = 0
