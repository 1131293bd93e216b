"""Choose between a Hessian and a history of steps, as the working set grows."""

from dataclasses import dataclass

import numpy as np

from bedside.solver.kernel.columns import LISTED, PackedColumns
from bedside.solver.kernel.solver import CRAMPED, STALLED
from bedside.solver.kernel.state import State, with_hessian, with_history

# Up to this many nonzero coefficients there is always a Hessian. A concave penalty has more need of one.
_FEW, _FEW_IF_CONCAVE = 300, 1000
_LARGEST_HESSIAN = 3000  # to go back to after a stall


@dataclass
class Room:
    columns: PackedColumns
    concave: bool
    curvature: float  # the null model's
    has_stalled: bool = False

    def made(self, state: State, status: int) -> State:
        """The state with which to go on, after the solver has returned with this status."""
        if status == STALLED and state.tally["size"] <= _LARGEST_HESSIAN:
            self.has_stalled = True
            return with_hessian(state)
        if status == CRAMPED:
            return with_history(state, self.curvature) if self._suits_history(state) else with_hessian(state)
        return state

    def _suits_history(self, state: State) -> bool:
        """Whether the Hessian over the nonzero coefficients would be larger than their columns."""
        tally, columns = state.tally, self.columns
        if self.has_stalled and tally["size"] <= _LARGEST_HESSIAN:
            return False
        if not ((tally["lasso"] + tally["ridge"]) * state.factor[: tally["size"]]).any():
            return False  # only a Hessian finds the maximum of a likelihood that is nearly flat
        working = slice(tally["own"], tally["size"])
        active = state.member[working][(state.coef[working] != 0) | (tally["lasso"] == 0)]
        lengths = np.where(columns.place == LISTED, np.diff(columns.row_starts), columns.whole.shape[1])
        few = _FEW_IF_CONCAVE if self.concave else _FEW
        return bool(len(active) > few and len(active) > lengths[active % len(lengths)].mean())
