"""Follow a path of λ by proximal quasi-Newton steps on a working set of columns.

Gradients are exact, and a step is taken only if it lowers the objective. The curvature that proposes the step
is approximate: a `hessian` or, where that would be larger than the columns themselves, a `history` of steps.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types

from bedside.core.arrays import Floats
from bedside.core.compiling import MATRIX, VECTOR, Entry, compiled
from bedside.core.vectors import copy
from bedside.families.kernel_contract import CURVE, EVALUATE, RESPONSE, Curve, Evaluate, PackedOutcome
from bedside.solver.kernel import hessian, history
from bedside.solver.kernel.columns import COLUMNS, PackedColumns, combine, project
from bedside.solver.kernel.pieces import PIECES, Pieces, penalty_value
from bedside.solver.kernel.quadratic import minimize_model
from bedside.solver.kernel.state import GOAL, STATE, WORTH_TIDYING, Goal, State, violation
from bedside.solver.kernel.working_set import admit, dismiss, look_outside

FINISHED, PAUSED, CRAMPED, SLOW, STALLED = range(5)

_MOST_STEPS, _MOST_STEPS_BY_HISTORY = 500, 5000  # at one λ
_USUAL_STEPS, _STEPS_OF_A_STALL = 5, 200
_WORK_BETWEEN_PAUSES = 5e8


class Table(NamedTuple):
    """For each strength of the lasso and ridge parts, a row or a value of the other four to fill in."""

    lasso: Floats
    ridge: Floats
    own: Floats
    coef: Floats
    loss: Floats
    violations: Floats


def follow(curve: Entry[Curve], task: tuple[Any, ...], state: State, table: Table) -> int:
    """Go on from this state, and say why it stopped."""
    if len(state.moves):
        return by_history.run(None, None, _STEPS_OF_A_STALL, look_outside.address, *task, state, table)
    steps = curve.address, minimize_model.address, None
    return by_hessian.run(*steps, look_outside.address, *task, state, table)


def _follow(
    curve: Curve | None,
    minimize: Any,
    patience: int | None,
    look: Any,
    evaluate: Evaluate,
    response: PackedOutcome,
    columns: PackedColumns,
    pieces: Pieces,
    goal: Goal,
    state: State,
    table: Table,
) -> int:
    """A Hessian needs `curve` and `minimize`, and a history the `patience` for so many steps.

    Numba leaves out the branches for whichever is None, so each way is compiled only when it is needed.
    The large parts are called by address, since compiling them apart is quicker and can use another core.
    """
    tally, m, lasso = state.tally, state.tally.own, table.lasso
    tally.work = 0
    most_steps = _MOST_STEPS_BY_HISTORY if curve is None else _MOST_STEPS
    while tally.done < len(lasso):
        at = tally.done
        if np.isnan(tally.loss):
            tally.loss = _evaluate(evaluate, response, columns, state, state.coef, state.gradient)
        if tally.steps == 0:
            if at == 0:
                tally.lasso = lasso[0]
                look(columns, response.weights, state)
            tally.lasso, tally.ridge, tally.steps = lasso[at], table.ridge[at], 1
            # The strong rule: a gradient seldom moves faster than λ does.
            threshold = max(2 * lasso[at] - lasso[max(at - 1, 0)], 0.8 * lasso[at])
            if tally.built and tally.size > WORTH_TIDYING:
                dismiss(state, 0.9 * threshold)
            admit(columns, state, threshold, goal.tolerance)
        if curve is not None and tally.size > len(state.hessian):
            return CRAMPED
        if tally.work > _WORK_BETWEEN_PAUSES:
            return PAUSED
        if patience is not None and tally.steps == patience:
            tally.steps += 1
            return STALLED
        if patience is not None and tally.waste > tally.size:  # as many steps as a Hessian would cost
            tally.waste = 0
            return SLOW

        worst = _worst_violation(state, pieces)
        if worst > goal.tolerance and tally.steps < most_steps:
            tally.steps += 1
            if patience is not None:
                tally.waste += tally.steps > _USUAL_STEPS + 1
                history.propose(state, pieces)
            if curve is not None:
                hessian.build(curve, response, columns, state, goal.flat)
                minimize(state, pieces, max(0.1 * goal.tolerance, 0.003 * worst))
            trial_loss = _evaluate(evaluate, response, columns, state, state.trial, state.trial_gradient)
            penalty_change = _penalty_change(state, pieces)
            if trial_loss + penalty_change <= tally.loss + goal.rounding:
                if patience is not None:
                    history.learn(state)
                if curve is not None:
                    hessian.learn(state)
                _move(state, trial_loss)
                if curve is not None:
                    hessian.weigh_rebuilding(state, _worst_violation(state, pieces) / worst)
            else:
                if patience is not None:
                    history.retreat(state)
                if curve is not None:
                    hessian.retreat(state, penalty_change)
                tally.loss = np.nan
            continue

        look(columns, response.weights, state)
        if admit(columns, state, tally.lasso, goal.tolerance):
            if worst <= goal.tolerance:
                continue
            worst = _worst_violation(state, pieces)  # out of steps, and the newcomers may be the worst
        copy(table.own[at], state.coef)
        for k in range(m, tally.size):
            table.coef[at, state.member[k]] = state.coef[k]
        table.loss[at], table.violations[at] = tally.loss, worst
        tally.done, tally.steps = at + 1, 0
        if tally.loss <= goal.saturated:
            break
    return FINISHED


_CURVE, _MINIMIZE, _LOOK, _EVALUATE = map(
    types.FunctionType, (CURVE, minimize_model.signature, look_outside.signature, EVALUATE)
)
_TABLE = types.NamedTuple([VECTOR, VECTOR, MATRIX, MATRIX, VECTOR, VECTOR], Table)
_TASK = _LOOK, _EVALUATE, RESPONSE, COLUMNS, PIECES, GOAL, STATE, _TABLE
by_hessian: Entry[Callable[..., int]] = Entry(_follow, types.int64(_CURVE, _MINIMIZE, types.none, *_TASK))
by_history: Entry[Callable[..., int]] = Entry(
    _follow, types.int64(types.none, types.none, types.int64, *_TASK)
)


@compiled
def _evaluate(
    evaluate: Evaluate,
    response: PackedOutcome,
    columns: PackedColumns,
    state: State,
    point: Floats,
    gradient: Floats,
) -> float:
    """The loss at a point, and its gradient over the working set."""
    m, size = state.tally.own, state.tally.size
    copy(state.eta, state.offset)
    combine(columns, state.member[m:size], point[m:size], state.eta)
    loss = evaluate(response, state.eta, point[:m], state.score, gradient[:m])
    project(columns, state.member[m:size], state.score, gradient[m:size])
    state.tally.work += len(state.eta) * (2 * size + 20)
    return loss


@compiled
def _move(state: State, loss: float) -> None:
    size = state.tally.size
    copy(state.coef[:size], state.trial)
    copy(state.gradient[:size], state.trial_gradient)
    state.tally.loss = loss


@compiled
def _worst_violation(state: State, pieces: Pieces) -> float:
    worst = 0.0
    for k in range(state.tally.size):
        gap = violation(state, pieces, k, state.coef[k], state.gradient[k])
        worst = np.inf if np.isnan(gap) else max(worst, gap)
    return worst


@compiled
def _penalty_change(state: State, pieces: Pieces) -> float:
    change = 0.0
    for k in range(state.tally.size):
        l1, l2 = state.tally.lasso * state.factor[k], state.tally.ridge * state.factor[k]
        change += penalty_value(pieces, state.trial[k], l1, l2) - penalty_value(pieces, state.coef[k], l1, l2)
    return change
