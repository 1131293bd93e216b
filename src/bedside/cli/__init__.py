"""The command line: arguments in, messages out. Heavy libraries load only once a command needs them."""

import io
import logging
import signal
import sys
from collections import Counter
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import bedside
from bedside.cli import equations, studies, tools
from bedside.cli.options import with_flags
from bedside.core.errors import FitError, InputError
from bedside.core.memory import shortage_explained
from bedside.core.option_names import on_command_line
from bedside.core.progress import log
from bedside.core.startup import take_over_process


class _Command(TyperCommand):
    """Typer would keep the last value of an option that is given twice, and say nothing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(
                    f"{option.opts[0]} is given {count} times, but takes one value. Give it once."
                )
        return super().parse_args(ctx, args)


app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for command in (
    studies.demo,
    studies.fit,
    tools.predict,
    equations.define,
    studies.validate,
    studies.compare,
    tools.describe,
    tools.sample_size,
    tools.simulate,
    studies.run,
):
    app.command(cls=_Command)(with_flags(command))


@app.callback(invoke_without_command=True)
def start(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """From a table of patients to a validated clinical prediction model. Start with `bedside demo`."""
    if version:
        typer.echo(f"bedside {bedside.__version__}")


def main() -> None:
    take_over_process()
    _write_whole_text()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    # Being told to stop is treated as Ctrl-C, so that workers end and no partial results stay behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with on_command_line(), shortage_explained():
            app()
    except (InputError, FitError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:  # such as a full disk under redirected output
        typer.echo(f"Error: {error}. The output is incomplete.", err=True)
        with suppress(OSError):
            sys.stdout.close()  # or Python would try the same write again as it exits
        sys.exit(2)


def _write_whole_text() -> None:
    """Windows redirects in cp1252, which has no χ or −. Unbuffered output drops what a full disk refuses."""
    if isinstance(raw := sys.stdout.buffer, io.RawIOBase):
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
