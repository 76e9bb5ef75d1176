"""What the commands print. Plain text only, so that no name is ever read as markup."""

import json
import logging
import re
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from wavefair.core.words import spelled_out

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_KEYWORD = re.compile(r"`([a-z_]+)(?:=([^`]+))?`|(?<=^Error: )([a-z_]+)(?= is )")
"""How the library names an option."""


def show(text: str) -> None:
    """Print a result."""
    print(_inert(text), flush=True)


def tell(text: str) -> None:
    """Print a note, progress or an error, off standard output."""
    print(_inert(_KEYWORD.sub(_as_flag, text)), file=sys.stderr, flush=True)


class Teller(logging.Handler):
    """Tells what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def show_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def _as_flag(keyword: re.Match[str]) -> str:
    from typer.main import get_command

    from wavefair.cli.app import app

    flag, value = "--" + (keyword[1] or keyword[3]).replace("_", "-"), keyword[2]
    commands = vars(get_command(app))["commands"].values()
    if not any(flag in option.opts for command in commands for option in command.params):
        return keyword[0]
    return flag if value in (None, "True") else f"{flag} {shlex.quote(value.strip(chr(39)))}"


def _inert(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return spelled_out(_CONTROL, text)
