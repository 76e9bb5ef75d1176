"""Check the keys, types and ranges of settings before the functions that take them run."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from os import PathLike
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from wavefair.cells.model.channels import check_min_rate
from wavefair.core.errors import InputError, check_choice
from wavefair.core.options import RANGES, check_option
from wavefair.formats.channels.gain_units import chosen_unit
from wavefair.formats.networks.filters import parse_conditions
from wavefair.links.model.minimums import checked_shares
from wavefair.links.radio.interference import INTERFERENCE_MODELS
from wavefair.links.traffic.flows import PATTERNS

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}
_CHECKS: dict[str, Callable[[Any], object]] = {
    "min_share": lambda share: checked_shares(share, 1),
    "min_rate": lambda rate: check_min_rate(rate, 1),
    "interference": lambda name: check_choice("interference", name, INTERFERENCE_MODELS),
    "pattern": lambda name: check_choice("pattern", name, PATTERNS),
    "unit": lambda name: chosen_unit(name, np.empty(0)),
    "where": parse_conditions,
}


def keywords_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the type of each keyword-only parameter."""
    hints, parameters = get_type_hints(function), inspect.signature(function).parameters
    return {name: hints[name] for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY}


def is_path(hint: Any) -> bool:
    return any(get_origin(each) is PathLike for each in _alternatives(hint))


def as_list(value: Any) -> list[Any]:
    """Return the values to try: one, or each of a collection."""
    return list(value) if isinstance(value, list | tuple | range) or _is_array(value) else [value]


def crossed(settings: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the checked values of each setting, without repeats."""
    for name in settings:
        if not as_list(settings[check_choice("key", name, types)]):
            raise InputError(f"{name} is an empty list. Give a value, or leave it out.")
    return {
        name: list(dict.fromkeys(checked(name, each, types[name]) for each in as_list(values)))
        for name, values in settings.items()
    }


def checked(name: str, value: Any, hint: Any) -> Any:
    """Return `value` as the plain type that `hint` asks for. Richer types are checked later."""
    kinds = [each for each in _alternatives(hint) if each is not type(None)]
    if value is None or (isinstance(value, Mapping) and Mapping[str, object] in kinds):
        return value
    if Iterable[str] in kinds:
        texts = [checked(name, each, str) for each in as_list(value)]
        return value if isinstance(value, str) else texts
    if not set(kinds) <= set(_WORDS):
        return value
    for kind in kinds:
        wider = {int: Integral, float: Real}.get(kind, kind)
        if isinstance(value, wider) and isinstance(value, bool) == (kind is bool):
            return _within_range(name, kind(value))
    raise InputError(f"{name} is {value!r}; give {' or '.join(_WORDS[kind] for kind in kinds)}.")


def _within_range(name: str, value: Any) -> Any:
    """Refuse a value that no network could take, so that no case has to fail on it."""
    if name in RANGES:
        check_option(name, value)
    elif name in _CHECKS:
        _CHECKS[name](value)
    return value


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _is_array(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 1
