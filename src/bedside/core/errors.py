"""The two ways in which work stops."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. Each of its messages says what is wrong, where, and what to do."""

    def __str__(self) -> str:
        if len(self.args) < 2:
            return super().__str__()
        listed = "".join(f"\n{k}. {problem}" for k, problem in enumerate(self.args, start=1))
        return f"There are {len(self.args)} things to settle first.{listed}"


class FitError(RuntimeError):
    """No model can be fitted to these rows. Inside a resample this is counted, and the run goes on."""


class Problems:
    """Gathers refusals, so that a user meets all of a table's in one run."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def add(self, error: InputError) -> None:
        self._messages |= dict.fromkeys(error.args)

    @contextmanager
    def gathered(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error)

    def refuse(self) -> None:
        """Raise one error for all of them, if there are any."""
        if self._messages:
            raise InputError(*self._messages)


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest choice; empty if none is near."""
    spelling = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), spelling, n=1)
    return f" Did you mean '{spelling[nearest[0]]}'?" if nearest else ""


def require_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not among the choices."""
    names = list(choices)
    if not isinstance(value, str) or value not in names:
        hint = did_you_mean(str(value), names)
        raise InputError(f"Unknown {option} {value!r}.{hint} Choose from: {', '.join(names)}.")
