"""The one error that bad input raises, and the checks that every entry point shares."""

import math
from collections.abc import Collection
from contextlib import suppress
from difflib import get_close_matches
from numbers import Integral, Real


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the value and the remedy."""


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    """Return `value`, or refuse it with the nearest choice."""
    if value in choices:
        return value
    nearest = get_close_matches(str(value), list(choices), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def check_count(name: str, value: int, *, least: int = 1, most: int | None = None) -> int:
    """Return `value` if it is a whole number within the range."""
    if isinstance(value, Integral) and least <= value and (most is None or value <= most):
        return int(value)
    allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{name} is {value!r}; give a whole number {allowed}.")


def check_number(
    name: str, value: float, *, least: float = -math.inf, most: float = math.inf
) -> float:
    """Return `value` if it is finite and within the range."""
    with suppress(OverflowError):  # an integer too large for a float
        if isinstance(value, Real) and abs(float(value)) < 1e308 and least <= float(value) <= most:
            return float(value)
    allowed = ""
    if math.isfinite(most):
        allowed = f" from {least:g} to {most:g}"
    elif math.isfinite(least):
        allowed = f" of at least {least:g}"
    raise InputError(f"{name} is {value!r}; give a finite number{allowed}.")


def check_positive(name: str, value: float) -> float:
    """Return `value` if it is finite and above zero."""
    if isinstance(value, Real) and 0 < float(value) < math.inf:
        return float(value)
    raise InputError(f"{name} is {value!r}; give a finite number above 0.")
