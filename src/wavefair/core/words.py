"""Counts, times and lists, for people."""

import math
from typing import Any


def counted(count: int, noun: str) -> str:
    """Return "1 link" or "2 links"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def timed(slots: float, slot_ms: float | None) -> str:
    """Spell a time in slots, and in milliseconds if their length is known."""
    text = f"{slots:,.1f}".removesuffix(".0")
    return f"{text} slot{'s' * (text != '1')}" + (
        f" ({float(f'{slots * slot_ms:.4g}'):,g} ms)" if slot_ms else ""
    )


def listed(first: Any, count: int) -> str:
    """Join the `first` few of `count` names."""
    more = f" and {count - len(first):,} more" if count > len(first) else ""
    return ", ".join(map(str, first)) + more


def percent(part: float) -> str:
    """Round down, so that only all of them is 100%."""
    return f"{math.floor(part * 1e4 + 1e-9) / 100:g}%"
