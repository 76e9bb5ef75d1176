"""The `wavefair` command. Its modules import the library late, to keep `--help` instant."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from wavefair import __version__
from wavefair.cli import allocate, check, compare, generate, plan, reproduce, schedule, sweep, train
from wavefair.cli.command import Command
from wavefair.cli.output import Teller, show, tell
from wavefair.cli.progress import watched
from wavefair.core.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in schedule.schedule, plan.plan, check.check, allocate.allocate, generate.generate:
    app.command(cls=Command)(watched(command))
for study in compare.compare, sweep.sweep:
    app.command(cls=Command)(study)
app.add_typer(reproduce.app, name="reproduce")
app.add_typer(train.app, name="train")


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"wavefair {__version__}")
        raise typer.Exit


@app.callback()
def _wavefair(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Share radio time and power for the most traffic, with a minimum for every link or user."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that the terminal cannot spell
    log = logging.getLogger("wavefair")
    log.setLevel(logging.INFO)
    log.handlers = [Teller()]
    # Importing and compiling make millions of objects that live on, and need no collecting.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="wavefair")
    except InputError as error:
        tell(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        tell(f"Error: {place}{error.strerror or error}.")
        if error.filename is None:  # or Python would try standard output again as it exits
            os._exit(2)
        sys.exit(2)
