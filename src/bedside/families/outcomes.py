"""What was observed for each patient."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.families.kinds import Kind

CENSORED, EVENT, COMPETING, DISREGARDED = range(4)  # the last is a competing event that counts as censoring


@dataclass(frozen=True)
class Outcome:
    """One value a row: 0 or 1, a follow-up time, a count, a measurement, or a level's position from 0.

    Under `y - c` the values have c taken off already.
    """

    kind: Kind
    values: Floats
    weights: Floats
    status: Ints | None = None  # survival only
    levels: tuple[str, ...] = ()  # an ordinal outcome's, lowest first, or the classes
    # Under delayed entry, each row's entry and exit on the model's clock. Its value is the time between them.
    span: Floats | None = None
    censoring: Floats | None = None  # each row's log hazard of being censored, if a model of that is in use

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | Bools) -> Self:
        arrays: dict[str, Any] = {
            k: own[rows] for k, own in vars(self).items() if isinstance(own, np.ndarray)
        }
        return replace(self, **arrays)

    @property
    def event(self) -> Bools:
        """Who had the event, for a binary or survival outcome."""
        return np.equal(self.values if self.status is None else self.status, EVENT)

    @property
    def competing(self) -> Bools:
        """Who had another event, which rules this one out."""
        return np.zeros(len(self), bool) if self.status is None else np.equal(self.status, COMPETING)

    @property
    def never_at_risk(self) -> Bools:
        """Who left at the very time of their delayed entry, and so is in no risk set."""
        return np.zeros(len(self), bool) if self.span is None else self.span[:, 0] == self.span[:, 1]

    def with_classes(self, levels: tuple[str, ...]) -> Self:
        """With its classes in this order. A scale stays as it is, and so do other classes than these."""
        if not self.kind.has_classes or set(levels) != set(self.levels):
            return self
        places = self.indicators @ np.array([levels.index(level) for level in self.levels])
        return replace(self, values=np.where(np.isnan(self.values), np.nan, places), levels=levels)

    def recoded(self, codes: dict[int, int]) -> Self:
        """Survival, with some statuses changed for others."""
        assert self.status is not None
        return replace(self, status=np.array([codes.get(k, k) for k in range(DISREGARDED + 1)])[self.status])

    @property
    def indicators(self) -> Bools:
        """A column for each level."""
        return np.equal.outer(self.values, np.arange(len(self.levels)))

    @property
    def dichotomies(self) -> dict[str, int]:
        """The levels that are scored as events, with their positions: each class, or each cut's upper one."""
        return {level: k for k, level in enumerate(self.levels) if k or self.kind.has_classes}

    @property
    def y(self) -> Floats:
        """The outcome as `fit_path` takes it."""
        if not self.kind.has_time:
            return self.values
        return np.column_stack([self.values if self.span is None else self.span, self.event])

    @property
    def stratifier(self) -> Floats:
        """What folds are balanced on. Classes go by their size, whatever their names and order."""
        if self.kind.has_classes:
            _, first, which, size = np.unique(self.values, True, True, True)
            return np.argsort(np.lexsort((first, -size)))[which].astype(float)
        if self.kind.has_time:
            return self.event.astype(float)
        if self.kind.is_yes_or_no:
            share = self.values.mean()
            return np.where(self.values == (self.values[0] if share == 0.5 else share > 0.5), 0.0, 1.0)
        return self.values
