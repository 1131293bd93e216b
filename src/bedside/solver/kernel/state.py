"""What the solver remembers between steps, and from one λ to the next.

Each parameter has a *slot*. The family's own parameters come first, then the columns of the working set, then
the other columns, whose coefficients are 0. All of it lives in arrays that Python owns, so the solver can
return at any step, for more room or to let Ctrl-C through, and then go on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import MATRIX, VECTOR, ordered
from bedside.solver.kernel.columns import POSITIONS
from bedside.solver.kernel.pieces import Pieces, penalty_slope
from bedside.solver.kernel.sketch import padded

TALLY = np.dtype(
    [
        ("own", np.int64),  # slots that hold the family's own parameters
        ("size", np.int64),  # those, and the working set
        ("built", np.int64),  # slots that have their row in the Hessian
        ("span", np.int64),  # the inverse is 0 beyond so many slots
        ("done", np.int64),  # values of λ finished
        ("steps", np.int64),  # taken at this λ
        ("fresh", np.bool_),  # whether the Hessian was built at this very point
        ("loss", np.float64),  # NaN until the current point has been evaluated
        ("lasso", np.float64),  # λα
        ("ridge", np.float64),  # λ(1 − α)
        ("waste", np.float64),  # steps that a fresh Hessian might have saved
        ("credit", np.float64),  # sweeps that an inverse might have saved
        ("extra_sweeps", np.float64),  # sweeps that a fresh inverse might have saved
        ("pairs", np.int64),  # steps that the history has taken in
        ("stride", np.float64),  # the share of the history's next step to take
        ("curvature", np.float64),  # of the loss, in the directions that the history knows nothing about
        ("work", np.float64),  # multiplications, roughly, since Python last had a turn
    ],
    align=True,
)


class Goal(NamedTuple):
    tolerance: float  # of the KKT violation
    rounding: float  # a change in the loss that may be only rounding error
    flat: float  # a curvature that may be only rounding error
    saturated: float  # the loss at which the path stops


class State(NamedTuple):
    tally: Any
    member: Ints  # the column in each slot
    queue: Ints  # scratch, for slots
    queued: Ints  # and for their columns
    # A value for each slot:
    coef: Floats
    gradient: Floats  # of the log-likelihood
    doubt: Floats  # the most by which a resting column's gradient is off, at `last_score`
    factor: Floats
    floor: Floats  # 0 for a parameter that cannot be negative, otherwise −∞
    trial: Floats  # where the next step would lead
    trial_gradient: Floats
    model_gradient: Floats  # the same, as the quadratic model has it
    diagonal: Floats  # the penalty's curvature as the inverse has it; NaN for a slot that it leaves out
    a: Floats  # scratch
    b: Floats
    c: Floats
    # A value for each row of each part:
    offset: Floats
    eta: Floats
    score: Floats
    last_score: Floats  # when the resting columns were last looked at
    curved: Floats
    rounded: NDArray[np.int16]  # one part's score, for the sketch
    # A row and a column for each working slot:
    hessian: Floats
    inverse: Floats
    # In place of those two, a row for each recent step and a column for each slot:
    moves: Floats
    turns: Floats  # how much the gradient fell


GOAL = types.NamedUniTuple(types.float64, len(Goal._fields), Goal)
STATE = types.NamedTuple(
    [from_dtype(TALLY), *[POSITIONS] * 3, *[VECTOR] * 17, types.int16[::1], *[MATRIX] * 4], State
)

FEW = 300  # up to this many columns, there is always a Hessian
WORTH_TIDYING = 100  # slots, above which the matrices are kept as small as they can be
_REMEMBERED = 8  # steps


def starting_at(
    own: Floats, coef: Floats, floor: Floats | float, factor: Floats, offset: Floats, rows: int
) -> State:
    """The state at these parameters, with their nonzero and their unpenalized columns in the working set."""
    m, resting = len(own), (coef == 0) & (factor > 0)
    order = np.argsort(resting, kind="stable")
    tally = np.zeros(1, TALLY)[0]
    slots = m + len(coef)
    tally["own"], tally["size"], tally["loss"] = m, slots - np.count_nonzero(resting), np.nan
    member = np.zeros(slots, np.int64)
    member[m:] = order
    by_slot = _aligned(np.zeros, 12, slots)[:, :slots]
    by_row = *_aligned(np.zeros, 4, len(offset))[:, : len(offset)], np.zeros(padded(rows), np.int16)
    curvature = *_squares(min(slots, m + 128) if len(coef) <= FEW else m + 8), *np.empty((2, 0, 0))
    state = State._make(
        (tally, member, *np.empty((2, slots), np.int64), *by_slot, offset, *by_row, *curvature)
    )
    state.coef[:m], state.coef[m:] = own, coef[order]
    state.floor[:m], state.floor[m:] = floor, -np.inf
    state.factor[m:] = factor[order]
    return state


def with_hessian(state: State) -> State:
    """With room for the working set, and for some growth."""
    built = state.tally["built"]
    hessian, inverse = _squares(min(len(state.coef), state.tally["size"] * 5 // 4 + 32))
    hessian[:built, :built] = state.hessian[:built, :built]
    inverse[:built, :built] = state.inverse[:built, :built]
    return state._replace(hessian=hessian, inverse=inverse, moves=np.empty((0, 0)), turns=np.empty((0, 0)))


def with_history(state: State, curvature: float) -> State:
    state.tally["stride"], state.tally["curvature"], state.tally["built"] = 1.0, curvature, 0
    state.tally["waste"] = 0
    (hessian, inverse), (moves, turns) = _squares(0), np.zeros((2, _REMEMBERED, len(state.coef)))
    return state._replace(hessian=hessian, inverse=inverse, moves=moves, turns=turns)


def _squares(room: int) -> tuple[Floats, Floats]:
    both = _aligned(np.empty, 2 * room, room)
    return both[:room], both[room:]


def _aligned(make: Callable[[int], Floats], rows: int, least_width: int) -> Floats:
    # Rows start on a cache line, and an odd number of lines keeps a column's cells out of each other's way.
    width = 8 * (-(-least_width // 8) | 1)
    cells = make(rows * width + 8)
    first = -(cells.ctypes.data // 8) % 8
    return cells[first : first + rows * width].reshape(rows, width)


@ordered
def violation(state: State, pieces: Pieces, k: int, b: float, gradient: float) -> float:
    """How far slot k is from stationary."""
    l1, l2 = state.tally.lasso * state.factor[k], state.tally.ridge * state.factor[k]
    if b != 0:
        return abs(gradient - penalty_slope(pieces, b, l1, l2))
    return float((gradient if state.floor[k] == 0 else abs(gradient)) - l1)
