"""What a formula says. It is parsed, and no part of it is ever run."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from bedside.core.errors import InputError, did_you_mean
from bedside.data.names import quote_name
from bedside.design import arguments
from bedside.design.expansion import RightSide, expand
from bedside.design.quantities import clock
from bedside.design.syntax import COMPARISONS, FormulaError, Node, Parser, point_at
from bedside.design.terms import Variable
from bedside.families.kinds import Kind


class OutcomeExpression(NamedTuple):
    """A formula's left side."""

    text: str
    column: str  # the outcome, or for survival the status
    kind: Kind | None = None  # where the way that it is written settles that
    comparison: tuple[str, str] | None = None  # an operator and a value
    shift: float = 0.0  # c in `y - c`
    time: Variable | None = None
    levels: tuple[str, ...] = ()
    start: str | None = None  # in `Surv(last_seen - first_seen, event)`, first_seen
    entry: Variable | None = None  # in `Surv(entry, exit, event)`
    censored: tuple[str, ...] = ()  # the statuses that the user named as censoring

    @property
    def time_columns(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.time and self.time.column, self.start]))

    @property
    def columns(self) -> tuple[str, ...]:
        return (*([self.entry.column] if self.entry else []), *self.time_columns, self.column)

    @property
    def named_values(self) -> tuple[str, ...]:
        """The outcome's values that the user spelt out, and so means."""
        sign, value = self.comparison or ("", "")
        return (*((value,) if sign in ("==", "!=") else self.levels), *self.censored)

    def with_event(self, event: str) -> str:
        """The left side as it would be written with another event."""
        if self.time is None:
            return event
        clock = " - ".join(map(quote_name, self.time_columns))
        clock = f"({clock})" if self.start and self.time.steps else clock
        entry = (
            f"{self.entry._replace(column=quote_name(self.entry.column)).quantity}, " if self.entry else ""
        )
        return f"Surv({entry}{self.time._replace(column=clock).quantity}, {event})"


@dataclass(frozen=True)
class Formula:
    text: str
    outcome: OutcomeExpression
    right: Node

    def expand(self, dot: Collection[str] = ()) -> RightSide:
        """The terms, offsets and strata, with `.` standing for the given columns."""
        with _pointing_into(self.text):
            return expand(self.right, dot)

    @property
    def has_dot(self) -> bool:
        return any(node.kind == "dot" for node in _leaves(self.right))

    def require_columns(self, names: Collection[str]) -> None:
        """Refuse a name on the right that is not a column, even one that is only subtracted."""
        for node in _leaves(self.right):
            if node.kind == "name" and node.text not in names:
                raise point_at(self.text, node.place, no_such_column(node.text, names))
        for column in self.outcome.columns:
            if column not in names:
                place = max(0, self.text.find(quote_name(column)))
                raise point_at(self.text, place, no_such_column(column, names))


def parse_formula(text: str) -> Formula:
    """Read `outcome ~ terms`. A fault raises InputError, which points at its place."""
    with _pointing_into(text):
        parser = Parser(text)
        left = parser.expression()
        tilde = parser.next.place
        parser.expect("~", "A formula needs ~ between the outcome and the predictors, as in y ~ age + sex.")
        right = parser.expression()
        parser.finish()
        formula = Formula(text, _outcome(left, text[:tilde].strip()), right)
    formula.expand()
    return formula


def parse_outcome(text: str) -> OutcomeExpression:
    """Read a formula's left side alone."""
    with _pointing_into(text):
        parser = Parser(text)
        node = parser.expression()
        parser.finish()
        return _outcome(node, text.strip())


def no_such_column(name: str, names: Collection[str]) -> str:
    """A message for a name that is not a column, with the likeliest meaning."""
    hint = did_you_mean(name, names)
    longer = next((other for other in names if other.startswith(name) and quote_name(other) != other), None)
    if longer:
        hint = f" Did you mean {quote_name(longer)}? In a formula it needs its backticks."
    if not hint:
        hint = f" Its columns are {', '.join(list(names)[:12])}{', …' if len(names) > 12 else '.'}"
    return f"The table has no column '{name}'.{hint}"


@contextmanager
def _pointing_into(text: str) -> Iterator[None]:
    if not isinstance(text, str):
        raise InputError(f'A formula is text, such as "y ~ age + sex", not {type(text).__name__}.')
    try:
        yield
    except FormulaError as fault:
        raise point_at(text, fault.place, fault.message) from None


def _leaves(node: Node) -> Iterator[Node]:
    """The names and values in a tree, apart from options such as `ref = a`."""
    if not node.operands:
        yield node
    elif not node.joined_by("="):
        for operand in node.operands:
            yield from _leaves(operand)


def _outcome(node: Node, text: str) -> OutcomeExpression:
    if node.calls("Surv"):
        return _survival(node, text)
    if node.calls("ordered"):
        return _with_levels(node, text, Kind.ORDINAL)
    if node.calls("factor"):
        return _with_levels(node, text, Kind.NOMINAL)
    if node.kind == "call":
        raise arguments.unknown_function(node, ("Surv", "ordered", "factor"))
    if node.joined_by("+", "-") and len(node.operands) == 2 and arguments.is_constant(node.operands[1]):
        shift = arguments.constant(node.operands[1]) * (1 if node.joined_by("-") else -1)
        return OutcomeExpression(text, arguments.column_name(node.operands[0]), shift=shift)
    return _event(node, text)


def _event(node: Node, text: str) -> OutcomeExpression:
    if node.joined_by("="):
        raise FormulaError("To compare values, write == with two equals signs.", node.marks[0])
    if node.kind != "chain":
        return OutcomeExpression(text, arguments.column_name(node))
    if not node.joined_by(*COMPARISONS) or len(node.marks) > 1:
        raise FormulaError(
            'The outcome is one column, as in y, y == "Yes", y >= 3, y - 2, Surv(time, status), '
            "ordered(y) or factor(y). A name with punctuation in it needs backticks.",
            node.marks[-1],
        )
    column, value = node.operands
    comparison = (node.marks[0].text, arguments.level(value))
    return OutcomeExpression(text, arguments.column_name(column), comparison=comparison)


def _survival(call: Node, text: str) -> OutcomeExpression:
    plain, named = arguments.split_arguments(call, "time", "time2", "event", "censored")
    codes = arguments.listed([named.pop("censored")]) if "censored" in named else []
    keywords = ("time", "time2", "event") if len(plain) + len(named) == 3 else ("time", "event")
    if len(plain) + len(named) != len(keywords) or named.keys() - keywords:
        raise FormulaError(
            "Surv(…) takes the follow-up time and the status, as in Surv(time, status == 1), or the times of "
            "entry and exit and the status.",
            call,
        )
    *entry, time, event = (named.get(keyword) or plain.pop(0) for keyword in keywords)
    time, start = _without_start(time)
    return _event(event, text)._replace(
        kind=Kind.SURVIVAL,
        time=clock(time),
        start=start,
        entry=clock(entry[0]) if entry else None,
        censored=tuple(map(arguments.level, codes)),
    )


def _without_start(time: Node) -> tuple[Node, str | None]:
    """In `(last_seen - entry) / 365.25`, the same of `last_seen` alone; and `entry`."""
    if time.joined_by("-") and [operand.kind for operand in time.operands] == ["name", "name"]:
        return time.operands[0], time.operands[1].text
    if not time.joined_by("*", "/"):
        return time, None
    first, start = _without_start(time.operands[0])
    return time._replace(operands=(first, *time.operands[1:])), start


def _with_levels(call: Node, text: str, kind: Kind) -> OutcomeExpression:
    plain, named = arguments.split_arguments(call, "levels")
    if not plain:
        raise FormulaError(f"{call.text}(…) needs a column.", call)
    levels = tuple(arguments.level(node) for node in arguments.listed([*plain[1:], *named.values()]))
    if len({level.strip().casefold() for level in levels}) < len(levels):
        raise FormulaError(f"{call.text}(…) lists a level twice.", call)
    return OutcomeExpression(text, arguments.column_name(plain[0]), kind, levels=levels)
