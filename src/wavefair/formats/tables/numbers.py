"""Numbers as people write them: decimal commas, digit groups, percentages, gaps."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Floats

MISSING = frozenset({"", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none"})
AMBIGUOUS = "could be a decimal or thousands. Write it as 1234 or 1.2340"

_PLAIN = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", "\N{NO-BREAK SPACE}\u202f\u2009")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}
"""For each decimal mark, a number whose thousands are set apart."""
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def parse_numbers(
    texts: Sequence[str], refuse: Callable[[int, str], InputError], *, comma_likely: bool = False
) -> Floats:
    """Return the numbers of one column, with NaN for `MISSING`.

    Parameters
    ----------
    refuse
        Builds the error, from a text's position and what is wrong with it.
    comma_likely
        Whether a comma is the decimal mark when no number shows it, as in `1,234` alone.
    """
    filled = texts if all(texts) else [text or "nan" for text in texts]
    with suppress(ValueError):
        return np.fromiter(map(float, filled), np.float64, len(texts))
    texts = [text if text.isascii() else text.translate(_PLAIN) for text in texts]
    shown = {_decimal_mark(text) for text in texts} - {""}
    mark = ""
    if len(shown) == 1:
        mark = shown.pop()
    elif comma_likely and not shown:
        mark = ","
    has_comma = any("," in text for text in texts)
    numbers = np.empty(len(texts))
    for position, text in enumerate(texts):
        if has_comma and not mark and _EITHER_WAY.fullmatch(text):
            raise refuse(position, AMBIGUOUS)
        try:
            numbers[position] = _parse(text, mark or _decimal_mark(text) or ".")
        except ValueError:
            raise refuse(position, "is not a number. Write digits alone, without a unit") from None
    return numbers


def without_groups(texts: list[str], *, comma_likely: bool = False) -> list[str]:
    """Take the marks of thousands out of one column that should hold whole numbers."""
    for mark in ",." if comma_likely else ",":
        marked = [text for text in texts if mark in text]
        is_grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+").fullmatch
        # Where every number ends in ,000 they may all have been written with three decimals.
        is_padded = comma_likely and all(text.endswith(f"{mark}000") for text in texts if text)
        if marked and all(map(is_grouped, marked)) and not is_padded:
            return [text.replace(mark, "") for text in texts]
    return texts


def doubtful_point(texts: Sequence[str], all_texts: Sequence[str]) -> int | None:
    """Return the place of a number such as `1.500` if only other columns show a mark: a comma."""
    doubtful = [at for at, text in enumerate(texts) if "." in text and _EITHER_WAY.fullmatch(text)]
    if not doubtful or any(map(_decimal_mark, texts)):
        return None
    has_commas = any(_decimal_mark(text) == "," and is_number(text) for text in all_texts)
    return doubtful[0] if has_commas else None


def is_number(text: str) -> bool:
    """Return whether a cell holds a number, or stands for a missing one."""
    try:
        _parse(text.translate(_PLAIN), _decimal_mark(text) or ".")
    except ValueError:
        return False
    return True


def _decimal_mark(text: str) -> str:
    """Return the decimal mark that this number proves, if any."""
    last = max(text.rfind("."), text.rfind(","))
    if last < 0 or _EITHER_WAY.fullmatch(text):
        return ""
    mark = text[last]
    if text.count(mark) == 1:
        return mark
    return "," if mark == "." else "."  # a mark that repeats parts the thousands


def _parse(text: str, mark: str) -> float:
    if text.lower() in MISSING:
        return np.nan
    if text.endswith("%"):
        return float(f"{_parse(text[:-1].rstrip(), mark) / 100:.15g}")
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    return float(text.replace(mark, "."))
