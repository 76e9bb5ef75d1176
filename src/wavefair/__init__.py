"""Share radio time and power for the most traffic, with a minimum for every link or user."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wavefair.api import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Loading NumPy and Numba on first use keeps `wavefair --help` instant.
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module 'wavefair' has no attribute {name!r}")
    return getattr(import_module("wavefair.api"), name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
