"""The things that a formula's right side is made of."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bedside.core.arrays import Floats

Operation: TypeAlias = Literal[
    "log", "log2", "log10", "sqrt", "+", "-", "*", "/", "^", "min", "max", "<", "<=", ">", ">=", "==", "!="
]


class Divisor(NamedTuple):
    """The second column of a ratio."""

    column: str
    steps: tuple[tuple[Operation, float | None], ...] = ()


# An operation and what it takes: a constant, a divisor, or for a function nothing.
Step: TypeAlias = tuple[Operation, float | Divisor | None]

FUNCTIONS = {"log": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt}
BOUNDS = {"min": np.minimum, "max": np.maximum}
TESTS = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_OTHERS = {"^": np.power} | BOUNDS | TESTS
_TIGHTNESS = dict.fromkeys(TESTS, 0) | {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
_ATOM = 4


class Variable(NamedTuple):
    """One column, as a term uses it: transformed by `steps`, then perhaps a spline; or as a category."""

    column: str
    steps: tuple[Step, ...] = ()
    quantiles: tuple[float, ...] = ()  # a spline with its knots at these quantiles
    knots: tuple[float, ...] = ()  # a spline with these knots
    factor: bool = False
    ref: str | None = None
    min_rows: int = 0
    levels: tuple[str, ...] = ()  # a category's, in the order that the formula gives
    random: bool = False  # a category with a shrunken intercept for each level
    gap: bool = False  # only whether the column is missing

    @property
    def inputs(self) -> tuple[str, ...]:
        return inputs_of(self.column, self.steps)

    @property
    def spline(self) -> bool:
        return bool(self.quantiles or self.knots)

    @property
    def quantity(self) -> str:
        """The name of what is measured, such as `log(bili)`."""
        return f"{self.column}[missing]" if self.gap else spell(self.column, self.steps)

    @property
    def label(self) -> str:
        return f"rcs({self.quantity})" if self.spline else self.quantity


# The product of its variables: one for a main effect, several for an interaction.
Term: TypeAlias = tuple[Variable, ...]


def term_label(term: Term) -> str:
    return ":".join(variable.label for variable in term)


def term_quantities(term: Term) -> frozenset[str]:
    """What a term multiplies, in any order, whether as splines or not."""
    return frozenset(variable.quantity for variable in term)


def knot_quantiles(count: int) -> tuple[float, ...]:
    """Where a restricted cubic spline's knots go, as Harrell recommends."""
    outer = 0.1 if count == 3 else 0.05
    return tuple(np.linspace(outer, 1 - outer, count).round(12).tolist())


def inputs_of(column: str, steps: tuple[Step, ...]) -> tuple[str, ...]:
    """The table's columns that a quantity reads: one, or two for a ratio."""
    return (column, *(by.column for _, by in steps if isinstance(by, Divisor))) if steps else (column,)


def is_test(steps: tuple[Step, ...]) -> bool:
    """Whether they end in a comparison, and so give 1 or 0."""
    return bool(steps) and steps[-1][0] in TESTS


def is_monotone(steps: tuple[Step, ...]) -> bool:
    """Whether they are sure to keep one column's values apart and in order, or in reverse order."""
    return not any(operation in _OTHERS or isinstance(by, Divisor) for operation, by in steps)


def transform(values: Floats, steps: tuple[Step, ...], divisor: Floats | None = None) -> Floats:
    """Apply the steps in turn. What has no value, such as the log of 0, comes out not finite.

    A ratio needs the values of its second column.
    """
    for operation, by in steps:
        with np.errstate(all="ignore"):
            if by is None:
                values = FUNCTIONS[operation](values)
            elif isinstance(by, Divisor):
                assert divisor is not None
                below = transform(divisor, by.steps)
                values = np.where(np.isfinite(below), values / below, np.nan)
            elif operation in _ARITHMETIC:
                values = _ARITHMETIC[operation](values, by)
            else:  # these would give a value to what had none
                values = np.where(np.isfinite(values), _OTHERS[operation](values, by), np.nan)
    return values


def measure(column: str, steps: tuple[Step, ...], read: Callable[[str], Floats]) -> Floats:
    """A quantity, where `read` gives each column's values."""
    first, *divisor = map(read, inputs_of(column, steps))
    return transform(first, steps, *divisor)


def spell(column: str, steps: tuple[Step, ...], name: Callable[[str], str] = str) -> str:
    """As a formula has it, with `name` giving each column's spelling."""
    return _spelt(column, steps, name, 0)


def _spelt(column: str, steps: tuple[Step, ...], name: Callable[[str], str], needed: int) -> str:
    """In brackets, unless its last operation binds as tightly as is `needed`."""
    if not steps:
        return name(column)
    earlier, (operation, by) = steps[:-1], steps[-1]
    if by is None:
        return f"{operation}({spell(column, earlier, name)})"
    right = _spelt(*by, name, _TIGHTNESS["^"]) if isinstance(by, Divisor) else spell_number(by)
    if operation in BOUNDS:
        return f"{operation}({spell(column, earlier, name)}, {right})"
    own = _TIGHTNESS[operation]
    left = _spelt(column, earlier, name, _ATOM if operation == "^" else max(own, 1))
    text = f"{left}^{right}" if operation == "^" else f"{left} {operation} {right}"
    return text if own >= needed else f"({text})"


def spell_number(value: float) -> str:
    """The shortest spelling that reads back as the same number: `2`, never `2.0`."""
    return repr(float(value) + 0.0).removesuffix(".0")
