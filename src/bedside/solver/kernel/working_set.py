"""Which columns the solver works on. The others rest at 0 for as long as their gradients allow."""

from bedside.core.compiling import compiled
from bedside.solver.kernel.columns import PackedColumns, project
from bedside.solver.kernel.sketch import project_roughly
from bedside.solver.kernel.state import State


@compiled
def look_outside(columns: PackedColumns, state: State) -> None:
    """The resting columns' gradients: exact wherever they might violate the KKT conditions."""
    tally, n = state.tally, columns.whole.shape[1]
    resting, gradient = state.member[tally.size :], state.gradient[tally.size :]
    if len(columns.sketch):
        factor = state.factor[tally.size :]
        for part in range(len(state.score) // n):
            first, score = part * len(columns.place), state.score[part * n : (part + 1) * n]
            project_roughly(columns, resting, first, score, state.rounded, tally.lasso, factor, gradient)
    else:
        project(columns, resting, state.score, gradient)
    tally.work += n * len(resting)


@compiled
def admit(columns: PackedColumns, state: State, threshold: float, tolerance: float) -> bool:
    """Bring columns whose gradient passes the threshold into the working set, the steepest first."""
    tally, first = state.tally, state.tally.size
    end = first
    for k in range(first, len(state.member)):
        if abs(state.gradient[k]) - threshold * state.factor[k] > tolerance:
            _swap(state, k, end)
            end += 1
    if threshold > 0:
        # Far from the solution many columns pass, and most of them would stay at 0.
        last = min(end, first + max(first, 32))
        for k in range(first, last):
            best = k
            for i in range(k + 1, end):
                if abs(state.gradient[i]) * state.factor[best] > abs(state.gradient[best]) * state.factor[i]:
                    best = i
            _swap(state, k, best)
        end = last
    if len(columns.sketch):
        project(columns, state.member[first:end], state.score, state.gradient[first:end])
    tally.size = end
    return bool(end > first)


@compiled
def dismiss(state: State) -> None:
    """Let the columns rest that have fallen well short of entering."""
    tally = state.tally
    end = tally.own
    for k in range(tally.own, tally.size):
        if state.coef[k] != 0 or abs(state.gradient[k]) >= 0.8 * tally.lasso * state.factor[k]:
            _swap(state, k, end)
            end += 1
    tally.size = end


@compiled
def _swap(state: State, i: int, k: int) -> None:
    state.member[i], state.member[k] = state.member[k], state.member[i]
    for values in (state.coef, state.gradient, state.factor):
        values[i], values[k] = values[k], values[i]
