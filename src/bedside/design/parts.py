"""A design column is a product of parts, and each part is a function of one column, or of a ratio of two."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from bedside.core.arrays import Floats
from bedside.design.frozen import Frozen, require
from bedside.design.terms import FUNCTIONS, Divisor, Step, inputs_of, spell, spell_number, transform


class Part(Frozen):
    """A number after its steps, a spline's piece, a curve, or a flag for a band, a level or a gap.

    `centre` is then taken off.
    """

    column: str
    steps: tuple[Step, ...] = ()
    knots: tuple[float, ...] = ()
    piece: int = 0  # from 1 to len(knots) − 2
    heights: tuple[float, ...] = ()  # a curve's, at the knots: straight between them, and level beyond
    limits: tuple[float, float] | None = None  # the input is held within them, before any step
    band: tuple[float | None, float | None] | None = None  # from the first, and below the second
    level: str | None = None
    against: str | None = None  # the level that this one's ratio is shown against
    missing: bool = False
    centre: float = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.heights:
            require(len(self.heights) == len(self.knots) > 1, "a curve needs two or more knots, with heights")
            require(not self.piece, "a curve has no pieces")
        elif self.knots or self.piece:
            require(1 <= self.piece <= len(self.knots) - 2, "a spline's piece needs its knots")
        require(self.limits is None or self.limits[0] <= self.limits[1], "limits must be in order")
        require(self.knots == tuple(sorted(set(self.knots))), "knots must increase")
        for operation, by in self.steps:
            for name, constant in [(operation, by), *(by.steps if isinstance(by, Divisor) else ())]:
                require((constant is None) == (name in FUNCTIONS), "only arithmetic takes a constant")
            if isinstance(by, Divisor):
                require(operation == "/" and not (self.limits or self.heights), "a column can only divide")
                require(len(self.inputs) == len(set(self.inputs)) == 2, "a ratio is of two columns")
        if self.band:
            require(self._edges[0] < self._edges[1], "a band needs its edges in order")
            require(not (self.steps or self.knots or self.limits), "a band is of the input itself")
            require(self.level is None and not self.missing, "a part is one flag")
        if self.missing or self.level is not None:
            alone = not (self.steps or self.knots or self.limits) and self.missing == (self.level is None)
            require(alone, "a part is a number, a level's flag or a gap's flag, never two of them")
        return self

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return inputs_of(self.column, self.steps)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is a number just as the table has it."""
        is_changed = self.steps or self.knots or self.limits or self.band or self.centre or self.missing
        return not is_changed and self.level is None

    @property
    def name(self) -> str:
        if self.missing or self.level is not None:
            return f"{self.column}[{'missing' if self.missing else self.level}]"
        if self.band:
            return f"{self.column}[{spell_band(self.band)}]"
        quantity = spell(self.column, self.steps)
        if self.heights:
            return f"curve({quantity})"
        return f"rcs({quantity})[{self.piece}]" if self.piece else quantity

    @cached_property
    def corners(self) -> tuple[Floats, Floats]:
        """A curve's knots and heights, with its first and last segments carried on as far as any limits."""
        x, y = list(self.knots), list(self.heights)
        low, high = transform(np.array(self.limits), self.steps) if self.limits else (x[0], x[-1])
        if low < x[0]:
            x, y = [low, *x], [y[0] + (low - x[0]) * (y[1] - y[0]) / (x[1] - x[0]), *y]
        if high > x[-1]:
            x, y = [*x, high], [*y, y[-1] + (high - x[-1]) * (y[-1] - y[-2]) / (x[-1] - x[-2])]
        return np.array(x), np.array(y)

    @property
    def _edges(self) -> tuple[float, float]:
        low, high = self.band or (None, None)
        return -np.inf if low is None else low, np.inf if high is None else high

    def at(self, values: Floats, divisor: Floats | None = None) -> Floats:
        """A number's part at these values of its inputs, before `centre` is taken off."""
        if self.band:
            low, high = self._edges
            return np.where(np.isfinite(values), (low <= values) & (values < high), np.nan)
        values = transform(values.clip(*self.limits) if self.limits else values, self.steps, divisor)
        if self.piece:
            return spline_piece(values, self.knots, self.piece)
        if self.heights:
            return np.where(np.isfinite(values), np.interp(values, *self.corners), np.nan)
        return values


def spell_band(band: tuple[float | None, float | None]) -> str:
    """No spelling starts with a sign, which a spreadsheet would take for a formula."""
    low, high = (None if edge is None else spell_number(edge).replace("-", "−") for edge in band)
    if low is None:
        return "known" if high is None else f"under {high}"
    return f"{low} or more" if high is None else f"{low} to under {high}"


def spline_piece(x: Floats, knots: tuple[float, ...], piece: int) -> Floats:
    """Harrell's restricted cubic basis, scaled to the units of x, and linear beyond the outer knots."""
    knot, penultimate, last = knots[piece - 1], knots[-2], knots[-1]

    def cube(start: float) -> Floats:
        excess: Floats = np.maximum(np.minimum(x, last) - start, 0)
        return excess * excess * excess

    curve = cube(knot) - cube(penultimate) * (last - knot) / (last - penultimate)
    # Past the last knot the cubes cancel, and computing them there would only lose digits.
    tail = 3 * (last - knot) * (penultimate - knot) * np.maximum(x - last, 0)
    return np.asarray((curve + tail) / (last - knots[0]) ** 2)
