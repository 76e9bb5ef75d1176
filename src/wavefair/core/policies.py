"""From a user's choice of policy to the object that decides."""

import math
from collections.abc import Callable, Mapping
from importlib import import_module
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError, check_choice
from wavefair.core.types import Floats

Registry: TypeAlias = Mapping[str, Callable[..., Any]]
"""What makes each built-in policy. Its keywords are the options that the policy takes."""


def make_policy(registry: Registry, policy: object, **options: object) -> Any:
    """Take a name, ``package.module:Class`` or a policy object. Options that are None are unset."""
    given = {name: value for name, value in options.items() if value is not None}
    is_built_in = isinstance(policy, str) and ":" not in policy
    name = check_choice("policy", str(policy), registry) if is_built_in else None
    for option in given:
        takers = [each for each, make in registry.items() if option in signature(make).parameters]
        if name not in takers:
            raise InputError(f"Only {' and '.join(takers)} take `{option}`. Leave it out.")
    if name is not None:
        return registry[name](**given)
    if isinstance(policy, type):
        raise InputError(f"policy is a class. Give an instance of it: {policy.__name__}().")
    found = own_policy(policy)
    return found() if isinstance(found, type) else found


def own_policy(policy: object) -> Any:
    """Return a user's policy or its class, importing ``package.module:Class``."""
    found = policy
    if isinstance(policy, str):
        module, _, name = policy.partition(":")
        try:
            found = getattr(import_module(module), name)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"Cannot import the policy {policy} ({error}). Put its folder on PYTHONPATH."
            ) from error
    if not callable(getattr(found, "decide", None)):
        raise InputError(f"{policy!r} is not a policy: it needs a method `decide`.")
    return found


def name_of(policy: object) -> str:
    if isinstance(policy, str):
        return policy
    return getattr(policy, "name", None) or getattr(policy, "__name__", type(policy).__name__)


def checked_member(
    name: str, given: ArrayLike, count: int, *, least: float = -math.inf, most: float = math.inf
) -> Floats:
    """Return a policy's (count,) numbers. A kernel would read past the end of fewer."""
    values = np.asarray(given)
    is_valid = values.shape == (count,) and values.dtype.kind in "biuf"
    if is_valid and values.dtype != bool:
        is_valid = bool(((least <= values) & (values <= most)).all())
    if not is_valid:
        raise InputError(
            f"The policy's {name} is {values!s}; give {count:,} numbers from {least:g} to {most:g}."
        )
    return values
