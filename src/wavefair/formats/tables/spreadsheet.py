"""Ids as CSV cells that a spreadsheet shows as text, and that read back unchanged."""

import re
from collections.abc import Hashable, Iterable

# Formulas, and what the table reader would strip or skip. A negative number is harmless.
_RISKY = re.compile(r"'*([=+@\s]|-(?!\d+\Z)|#( |\Z)|\Z)")
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')


def csv_cells(ids: Iterable[Hashable]) -> list[str]:
    """Return each id as a cell, with an apostrophe before one that could run as a formula."""
    texts = (f"'{text}" if _RISKY.match(text) else text for text in map(str, ids))
    return [
        '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
        for text in texts
    ]


def optional_cells(texts: Iterable[str]) -> list[str]:
    """Like `csv_cells`, for a column in which an empty cell means that there is none."""
    return ["" if cell == "'" else cell for cell in csv_cells(texts)]


def unescaped(texts: list[str]) -> list[str]:
    """Take off the apostrophes that `csv_cells` adds."""
    return [text[1:] if text[:1] == "'" and _RISKY.match(text, 1) else text for text in texts]
