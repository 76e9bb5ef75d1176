"""Check the keys, types and ranges of settings before the functions that take them run."""

from collections.abc import Mapping
from numbers import Integral, Real
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from wavefair.core.errors import InputError, check_choice
from wavefair.core.options import Kind, Option

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}
_WIDER = {int: Integral, float: Real}


def kinds_of(options: Mapping[str, Option]) -> dict[str, Kind]:
    return {name: about.kind for name, about in options.items() if about.kind is not None}


def as_list(value: Any) -> list[Any]:
    """Return the values to try: one, or each of a collection."""
    if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1:
        return list(value)
    return [value]


def crossed(settings: Mapping[str, object], kinds: Mapping[str, Kind]) -> dict[str, list[Any]]:
    """Return the checked values of each setting, without repeats."""
    found = {}
    for name, given in settings.items():
        kind, values = kinds[check_choice("key", name, kinds)], as_list(given)
        if not values:
            raise InputError(f"{name} is an empty list. Give a value, or leave it out.")
        if kind.is_repeated:  # its values hold together, as gateways do
            found[name] = [tuple(values)]
        elif kind.is_file:
            found[name] = values
        else:
            found[name] = list(dict.fromkeys(checked(name, each, kind) for each in values))
    return found


def checked(name: str, value: object, kind: Kind) -> Any:
    """Return `value` as its plain type, or refuse one on which every case would fail."""
    if value is None:
        return None
    if kind.is_repeated:
        kind.check(name, value if isinstance(value, Mapping) else _texts(name, value))
        return value if isinstance(value, str | Mapping) else as_list(value)
    wanted = str if kind.type is Path else kind.type
    if isinstance(value, PathLike):
        value = fspath(value)
    is_flag = isinstance(value, bool)
    if not isinstance(value, _WIDER.get(wanted, wanted)) or is_flag != (wanted is bool):
        raise InputError(f"{name} is {value!r}; give {_WORDS[wanted]}.")
    plain = wanted(value)
    kind.check(name, plain)
    return plain


def _texts(name: str, value: object) -> list[str]:
    return [checked(name, each, Kind(str, "")) for each in as_list(value)]
