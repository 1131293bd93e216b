"""Which columns the solver works on. The others rest at 0 for as long as their gradients allow."""

import numpy as np
from numba import types

from bedside.core.arrays import Floats
from bedside.core.compiling import VECTOR, compiled, entry, ordered
from bedside.solver.kernel.columns import COLUMNS, LISTED, PackedColumns, project
from bedside.solver.kernel.sketch import fetch, project_roughly, round_off
from bedside.solver.kernel.state import STATE, State

_AHEAD = 6  # columns that are fetched before they are needed


@entry(types.void(COLUMNS, VECTOR, STATE))
def look_outside(columns: PackedColumns, weights: Floats, state: State) -> None:
    """The resting columns' gradients: exact wherever they might violate the KKT conditions.

    Most are settled by their last value and how far the score has moved since, and most others by the sketch.
    """
    tally, n, p = state.tally, len(weights), len(columns.place)
    resting = len(state.member) - tally.size
    for part in range(len(state.score) // n if resting else 0):
        score = state.score[part * n : (part + 1) * n]
        ratio, drift = _catch_up(state.last_score[part * n : (part + 1) * n], score, weights)
        count = _consult_last_values(state, part * p, p, ratio, drift)
        if len(columns.sketch):
            count = _consult_sketch(columns, state, score, count)
        project(columns, state.queued[:count], score, state.a)
        for at in range(count):
            state.gradient[state.queue[at]], state.doubt[state.queue[at]] = state.a[at], 0.0
    tally.work += n * resting


@compiled
def _consult_last_values(state: State, first: int, p: int, ratio: float, drift: float) -> int:
    """Queue those of the p columns from `first` on that are in doubt, and say how many they are."""
    size, lasso, queue, queued = state.tally.size, state.tally.lasso, state.queue, state.queued
    member, factor = state.member[size:], state.factor[size:]
    gradient, doubt = state.gradient[size:], state.doubt[size:]
    for k in range(len(member)):
        is_own = bool(np.uint64(member[k] - first) < np.uint64(p))
        gradient[k] *= ratio if is_own else 1.0
        doubt[k] = doubt[k] * abs(ratio) + drift if is_own else doubt[k]
    count = 0
    for k in range(len(member)):  # without a branch, which would be mispredicted
        j, at = member[k] - first, np.uint64(count)
        queue[at], queued[at] = size + k, j
        count += bool(np.uint64(j) < np.uint64(p)) & _is_in_doubt(gradient[k], doubt[k], lasso * factor[k])
    return count


@compiled
def _consult_sketch(columns: PackedColumns, state: State, score: Floats, count: int) -> int:
    """Go through the queue, and say how many stay in it."""
    step_size, error = round_off(score, state.rounded)
    left = 0
    for at in range(count):
        k, j = state.queue[at], state.queued[at]
        fetch(columns, state.queued[min(at + _AHEAD, count - 1)])
        if columns.place[j] != LISTED:
            state.gradient[k], state.doubt[k] = project_roughly(columns, j, state.rounded, step_size, error)
        state.queue[left], state.queued[left] = k, j
        left += _is_in_doubt(state.gradient[k], state.doubt[k], state.tally.lasso * state.factor[k])
    return left


@ordered
def _is_in_doubt(gradient: float, doubt: float, bound: float) -> bool:
    return not abs(gradient) + doubt <= bound


@compiled
def _catch_up(last: Floats, score: Floats, weights: Floats) -> tuple[float, float]:
    """Replace the last score. The new one is so many times it, and a remainder of this length.

    By Cauchy and Schwarz, the remainder's product with a standardized column is at most that length.
    """
    along = length = remainder = 0.0
    for i in range(len(score)):
        unweighted = last[i] / weights[i]
        along, length = along + unweighted * score[i], length + unweighted * last[i]
    ratio = along / length if length > 0 else 0.0
    for i in range(len(score)):
        rest, last[i] = score[i] - ratio * last[i], score[i]
        remainder += rest / weights[i] * rest
    return ratio, np.sqrt(remainder)


@compiled
def admit(columns: PackedColumns, state: State, threshold: float, tolerance: float) -> bool:
    """Bring columns whose gradient passes the threshold into the working set, the steepest first."""
    tally, first = state.tally, state.tally.size
    gradient, factor, end = state.gradient[first:], state.factor[first:], first
    for k in range(len(gradient)):
        if abs(gradient[k]) - threshold * factor[k] > tolerance:
            swap(state, first + k, end)
            end += 1
    if threshold > 0:
        # Far from the solution many columns pass, and most of them would stay at 0.
        last = min(end, first + max(first, 32))
        for k in range(first, last):
            best = k
            for i in range(k + 1, end):
                if abs(state.gradient[i]) * state.factor[best] > abs(state.gradient[best]) * state.factor[i]:
                    best = i
            swap(state, k, best)
        end = last
    project(columns, state.member[first:end], state.score, state.gradient[first:end])
    tally.size = end
    return bool(end > first)


@compiled
def dismiss(state: State, threshold: float) -> None:
    """Let the columns rest that have fallen below the threshold, but for those within the inverse's span."""
    tally = state.tally
    for k in range(tally.size - 1, (max(tally.own, tally.span) if tally.built else tally.own) - 1, -1):
        if state.coef[k] == 0 and abs(state.gradient[k]) < threshold * state.factor[k]:
            if k < tally.built:
                exchange(state, k, tally.built - 1)
                tally.built -= 1
            tally.size -= 1
            swap(state, max(k, tally.built), tally.size)
            state.doubt[tally.size] = np.inf


@compiled
def exchange(state: State, i: int, k: int) -> None:
    """Swap two columns that are in the Hessian, but not in the inverse."""
    swap(state, i, k)
    for values in (state.trial, state.model_gradient):
        values[i], values[k] = values[k], values[i]
    hessian = state.hessian
    for j in range(state.tally.built):
        hessian[i, j], hessian[k, j] = hessian[k, j], hessian[i, j]
    for j in range(state.tally.built):
        hessian[j, i], hessian[j, k] = hessian[j, k], hessian[j, i]


@compiled
def swap(state: State, i: int, k: int) -> None:
    """For two that are not in the Hessian."""
    state.member[i], state.member[k] = state.member[k], state.member[i]
    for values in (state.coef, state.gradient, state.doubt, state.factor):
        values[i], values[k] = values[k], values[i]
