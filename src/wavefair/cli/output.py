"""What the commands print. Plain text only, so that no name is ever read as markup."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Any

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def show(text: str) -> None:
    """Print a result."""
    print(_inert(text))


def tell(text: str) -> None:
    """Print a note, progress or an error, off standard output."""
    print(_inert(text), file=sys.stderr, flush=True)


def show_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


def _inert(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
