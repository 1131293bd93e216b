"""How a message spells an option: as the command line takes it, or as Python does."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

_doors = ["python"]  # shared by all threads, which a context variable would not be


@contextmanager
def on_command_line() -> Iterator[None]:
    _doors.append("command")
    try:
        yield
    finally:
        _doors.pop()


def option(name: str, *values: object) -> str:
    """Ready to paste: `--as-is age`, or `as_is="age"`. Without a value it is `--as-is`, or `as_is=`."""
    if _doors[-1] == "python":
        spelt = [f'"{value}"' if _is_plain_text(value) else repr(value) for value in values]
        return f"{name}=" + (f"[{', '.join(spelt)}]" if len(spelt) > 1 else "".join(spelt))
    flag = flag_of(name)
    return " ".join(flag if value is True else f"{flag} {_for_shell(value)}" for value in values) or flag


def flag_of(name: str) -> str:
    """Each --risk adds one to `risks`. Every other flag is its option's name."""
    return "--risk" if name == "risks" else "--" + name.replace("_", "-")


def _is_plain_text(value: object) -> bool:
    return isinstance(value, str) and not re.search(r'["\\]', value)


def _for_shell(value: object) -> str:
    """Every shell knows double quotes, where they will do."""
    text = str(value)
    return shlex.quote(text) if shlex.quote(text) == text or re.search(r'["$`!\\]', text) else f'"{text}"'
