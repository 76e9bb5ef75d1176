"""What the commands print. Plain text only, so that no name is ever read as markup."""

import json
import logging
import re
import shlex
import sys
from collections.abc import Callable, Mapping

from wavefair.core.words import spelled_out

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_KEYWORD = re.compile(r"`([a-z_]+)(?:=([^`]+))?`|(?<=^Error: )([a-z_]+)(?= is )")
"""How the library names an option."""

FLAGS: set[str] = set()
"""The options of all commands, once one of them is parsed."""


def show(text: str) -> None:
    """Print a result."""
    print(_inert(text), flush=True)


def tell(text: str) -> None:
    """Print a note, progress or an error, off standard output."""
    print(_inert(with_flags(text, FLAGS.__contains__)), file=sys.stderr, flush=True)


class Teller(logging.Handler):
    """Tells what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def show_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def with_flags(text: str, is_flag: Callable[[str], bool] = lambda flag: True) -> str:
    """Spell the library's keywords as the command line's options."""

    def as_flag(keyword: re.Match[str]) -> str:
        flag = "--" + (keyword[1] or keyword[3]).replace("_", "-")
        if not is_flag(flag):
            return keyword[0]
        if keyword[2] in (None, "True"):
            return flag
        value = keyword[2].strip("'")
        return f"{flag} {shlex.quote(value)}"

    return _KEYWORD.sub(as_flag, text)


def _inert(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return spelled_out(_CONTROL, text)
