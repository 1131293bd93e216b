"""The loss's curvature as a matrix over the first slots of the working set. The others stay at 0 for now.

It is kept from step to step and from one λ to the next, corrected by BFGS updates, and built again once slow
progress has cost as much as building it.
"""

from bedside.core.compiling import compiled
from bedside.core.vectors import dot, fill
from bedside.families.kernel_contract import Curve, PackedOutcome
from bedside.solver.kernel.columns import PackedColumns, combine, project
from bedside.solver.kernel.inverse import change_hessian, forget
from bedside.solver.kernel.state import WORTH_TIDYING, State
from bedside.solver.kernel.working_set import dismiss, swap


@compiled
def build(curve: Curve, response: PackedOutcome, columns: PackedColumns, state: State, flat: float) -> None:
    """Add the rows that the Hessian needs, at the current point."""
    tally, m = state.tally, state.tally.own
    end = tally.built
    for k in range(tally.built, tally.size):
        # Among many, a column waits for its row until it is about to leave 0, which most never do.
        waits = state.coef[k] == 0 and abs(state.gradient[k]) < tally.lasso * state.factor[k]
        if not (waits and tally.size > WORTH_TIDYING):
            swap(state, k, end)
            end += 1
    if tally.built == end:
        return
    unit = state.a[:end]
    fill(unit, 0.0)
    for k in range(tally.built, end):
        row, unit[k] = state.hessian[k], 1.0
        fill(state.eta, 0.0)
        combine(columns, state.member[m : k + 1], unit[m : k + 1], state.eta)
        curve(response, state.eta, unit[:m], state.curved, row[:m])
        project(columns, state.member[m : k + 1], state.curved, row[m : k + 1])
        row[k], unit[k] = max(row[k], 0.0) + flat, 0.0
        for i in range(k):
            state.hessian[i, k] = row[i]
        tally.work += len(state.eta) * k
    if tally.built == 0:
        tally.fresh, tally.waste = True, 0
    first, tally.built = tally.built, end
    forget(state, first)


@compiled
def learn(state: State) -> None:
    """Take in how the gradient really changed on the way to the trial point."""
    size = state.tally.built
    step, actual, expected = state.b[:size], state.c[:size], state.model_gradient[:size]
    for k in range(size):
        step[k] = state.trial[k] - state.coef[k]
        expected[k] = state.gradient[k] - expected[k]
        actual[k] = state.gradient[k] - state.trial_gradient[k]
    actual_curvature, expected_curvature = dot(step, actual), dot(step, expected)
    if 0 < 0.1 * expected_curvature < actual_curvature < 10 * expected_curvature:
        change_hessian(state, 1 / actual_curvature, actual, -1 / expected_curvature, expected)
    state.tally.fresh = False


@compiled
def weigh_rebuilding(state: State, shrinkage: float) -> None:
    tally = state.tally
    if tally.steps > 3:
        tally.waste += 1 if shrinkage < 0.5 else 2
    if tally.waste > 2 + tally.built / 4:
        tally.built = 0
        dismiss(state, 0.8 * tally.lasso)


@compiled
def retreat(state: State, penalty_change: float) -> None:
    """After a step that went uphill, renew the Hessian or, if it is new, damp it to shorten the step."""
    tally = state.tally
    if not tally.fresh:
        tally.built = 0
        return
    promised, length = -penalty_change, 0.0
    for k in range(tally.built):
        step = state.trial[k] - state.coef[k]
        promised += 0.5 * step * (state.gradient[k] + state.model_gradient[k])
        length += step * step
    damping = 4 * promised / length
    for k in range(tally.built):
        state.hessian[k, k] += damping if damping > 0 else state.hessian[k, k]
    forget(state, 0)
