"""Counts, times and lists, for people."""

import math
import re
from collections.abc import Collection, Iterable

_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def counted(count: int, noun: str) -> str:
    """Return "1 link" or "2 links"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def timed(slots: float, slot_ms: float | None) -> str:
    """Spell a time in slots, and in milliseconds if their length is known."""
    text = f"{slots:,.1f}".removesuffix(".0")
    unit = "slot" if text == "1" else "slots"
    if not slot_ms:
        return f"{text} {unit}"
    rounded_ms = float(f"{slots * slot_ms:.4g}")
    return f"{text} {unit} ({rounded_ms:,g} ms)"


def listed(first: Collection[object], count: int) -> str:
    """Join the `first` few of `count` names."""
    more = f" and {count - len(first):,} more" if count > len(first) else ""
    return ", ".join(map(str, first)) + more


def sentences(parts: Iterable[str]) -> str:
    """Join the parts that say something. The first keeps its letter case."""
    first, *others = (part.removesuffix(".") + "." for part in parts if part)
    return " ".join([first, *(part[0].upper() + part[1:] for part in others)])


def as_lines(lines: Iterable[str]) -> str:
    """Join lines. A line break in a user's name is spelled out, so that it forges no line."""
    return "\n".join(spelled_out(_BREAK, line) for line in lines)


def spelled_out(characters: re.Pattern[str], text: str) -> str:
    """Write these characters as their escapes."""
    return characters.sub(lambda found: repr(found[0])[1:-1], text)


def percent(part: float) -> str:
    """Round down, so that only all of them is 100%."""
    return f"{math.floor(part * 1e4 + 1e-9) / 100:g}%"
