"""Progress and notes, on standard error."""

import logging
from collections.abc import Iterable, Iterator
from operator import length_hint
from time import monotonic
from typing import TypeVar

from rich.console import Console
from rich.progress import track as progress_bar

T = TypeVar("T")

QUIET_SECONDS = 20
MANY_ROWS = 50_000

# The command shows this log from INFO up. From Python only warnings show, unless logging is set up.
log = logging.getLogger("bedside")


def track(steps: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield the steps, with a bar on a terminal or in a notebook, and otherwise a line now and then."""
    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        yield from progress_bar(steps, description, total, console=console, transient=True)
        return
    log.info(description)
    spoke = monotonic()
    for done, step in enumerate(steps, start=1):
        if monotonic() - spoke > QUIET_SECONDS:
            log.info("%s: %d%%", description, 100 * done // total)
            spoke = monotonic()
        yield step


def track_if_large(steps: Iterable[T], description: str, rows: int, total: int = 0) -> Iterable[T]:
    """For work that is over at once on a table of the usual size. A list needs no `total`."""
    return track(steps, description, total or length_hint(steps)) if rows >= MANY_ROWS else steps
