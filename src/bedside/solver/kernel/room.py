"""Choose between a Hessian and a history of steps, as the working set grows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bedside.core.arrays import Ints
from bedside.solver.kernel.columns import LISTED, PackedColumns
from bedside.solver.kernel.solver import CRAMPED, SLOW, STALLED
from bedside.solver.kernel.state import FEW, State, with_hessian, with_history

_FEW_IF_CONCAVE = 1000  # a concave penalty has more need of a Hessian
_LARGEST_HESSIAN = 3000  # to go back to after a stall
_RARE = 0.05  # the share of filled cells below which columns seldom meet, and so are seldom correlated


@dataclass
class Room:
    columns: PackedColumns
    concave: bool
    curvature: float  # the null model's
    has_stalled: bool = False
    was_slow: bool = False

    def made(self, state: State, status: int) -> State:
        """The state with which to go on, after the solver has returned with this status."""
        self.was_slow |= status == SLOW
        if status == STALLED and state.tally["size"] <= _LARGEST_HESSIAN:
            self.has_stalled = True
            return with_hessian(state)
        if status in (CRAMPED, SLOW) and not self._suits_history(state):
            return with_hessian(state)
        return with_history(state, self.curvature) if status == CRAMPED else state

    def _suits_history(self, state: State) -> bool:
        """Whether the columns are rare flags, or the Hessian over the nonzero ones would outgrow them."""
        tally = state.tally
        if self.has_stalled and tally["size"] <= _LARGEST_HESSIAN:
            return False
        if not ((tally["lasso"] + tally["ridge"]) * state.factor[: tally["size"]]).any():
            return False  # only a Hessian finds the maximum of a likelihood that is nearly flat
        if self._are_rare and not (self.concave or self.was_slow):
            return True
        working = slice(tally["own"], tally["size"])
        active = state.member[working][(state.coef[working] != 0) | (tally["lasso"] == 0)]
        few = _FEW_IF_CONCAVE if self.concave else FEW
        return bool(len(active) > few and len(active) > self._lengths.take(active, mode="wrap").mean())

    @cached_property
    def _lengths(self) -> Ints:
        columns = self.columns
        listed = np.diff(columns.row_starts[:: len(columns.edges) - 1])
        return np.where(columns.place == LISTED, listed, columns.whole.shape[1])

    @property
    def _are_rare(self) -> bool:
        return bool(len(self._lengths) > FEW and self._lengths.mean() < _RARE * self.columns.whole.shape[1])
