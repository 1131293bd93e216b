"""What was observed for each patient."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.families.kinds import Kind


@dataclass(frozen=True)
class Outcome:
    """One value a row: 0 or 1, a follow-up time, a count, a measurement, or a level's position from 0.

    Under `y - c` the values have c taken off already.
    """

    kind: Kind
    values: Floats
    weights: Floats
    status: Ints | None = None  # survival only: 0 censored, 1 the event, 2 a possible competing event
    levels: tuple[str, ...] = ()  # ordinal only, lowest first

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | Bools) -> Self:
        status = None if self.status is None else self.status[rows]
        return replace(self, values=self.values[rows], weights=self.weights[rows], status=status)

    @property
    def event(self) -> Bools:
        """Who had the event, for a binary or survival outcome."""
        return np.equal(self.values if self.status is None else self.status, 1)

    @property
    def y(self) -> Floats:
        """The outcome as `fit_path` takes it."""
        return np.column_stack([self.values, self.event]) if self.kind.has_time else self.values

    @property
    def stratifier(self) -> Floats:
        """What folds are balanced on. For two classes it marks the rarer, whichever is called the event."""
        if self.kind.has_time:
            return self.event.astype(float)
        if self.kind.is_yes_or_no:
            share = self.values.mean()
            return np.where(self.values == (self.values[0] if share == 0.5 else share > 0.5), 0.0, 1.0)
        return self.values
