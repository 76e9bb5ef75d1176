"""The decorator that compiles hot loops, and owns their cache."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar, cast
from uuid import uuid4

import numba
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.extending import is_jitted
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger("wavefair")


def kernel(function: Function) -> Function:
    """Compile a serial loop over arrays on first call, and cache it if a folder is writable."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """Like `kernel`, for a loop that creates no array: it skips all reference counting."""
    return _cached(function, _nrt=False)


def simd_kernel(function: Function) -> Function:
    """Like `lean_kernel`, free to reorder sums so that they vectorise. Inputs hold no NaN."""
    return _cached(function, _nrt=False, fastmath={"reassoc", "contract", "nsz", "nnan", "arcp"})


def inlined(function: Function) -> Function:
    """Mark a step that only kernels call, and that creates no array."""
    return _for_kernels(function, forceinline=True)


def step(function: Function) -> Function:
    """Like `inlined`, for a larger step that several places call: it is compiled only once."""
    return _for_kernels(function)


def _for_kernels(function: Function, **options: Any) -> Function:
    options |= {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


class _Locator:
    """Tells Numba where a kernel is cached. Its own locators search and probe folders again."""

    def __init__(self, function: Callable[..., Any], source_file: str) -> None:
        self._function = function
        self._py_file = source_file  # Numba's warnings read this

    @classmethod
    def from_function(cls, function: Callable[..., Any], source_file: str) -> Self:
        return cls(function, source_file)

    def get_source_stamp(self) -> str:
        return _fingerprint(self._function.__module__)

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)

    def get_cache_path(self) -> str:
        # A folder for each version of the source, so that installs can share a root.
        return str(cast(Path, _cache_root()) / self.get_source_stamp())

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)


class _LocatedResults(CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _ExpendableCache(FunctionCache):
    """A cache that is damaged, or cannot be written, only costs a compilation."""

    _impl_class = _LocatedResults

    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _cached(function: Function, **options: Any) -> Function:
    options |= {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    if _cache_root() is not None:
        compiled._cache = _ExpendableCache(function)
    return cast(Function, compiled)


@cache
def _cache_root() -> Path | None:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if chosen:
        return _writable(Path(chosen))
    beside_code = _writable(Path(__file__).parents[1] / "__pycache__")
    if beside_code:
        return beside_code
    # No shared temporary folder: another user could plant code there.
    try:
        return _writable(user_cache_path("wavefair").expanduser())
    except RuntimeError:  # there is no home folder
        return None


def _writable(parent: Path) -> Path | None:
    """Return the kernels' folder in `parent`, if a file can be made there."""
    folder = parent / "kernels"
    # One try: on Windows, `tempfile` answers a refusal by trying name after name.
    probe = folder / uuid4().hex
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()
    except OSError:
        return None
    return folder


@cache
def _fingerprint(module_name: str) -> str:
    """Hash a module with every module whose kernels it imports, since those are compiled in."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(module_name.encode())
    digest.update(Path(str(module.__file__)).read_bytes())
    callees = {value.__module__ for value in vars(module).values() if is_jitted(value)}
    for callee in sorted(callees - {module_name}):
        digest.update(_fingerprint(callee).encode())
    return digest.hexdigest()[:16]


class _CompileNotice(event.Listener):
    """Tells the user once why a first run is slow."""

    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].__module__.startswith("wavefair"):
            self.told = True
            later = "later runs reuse them" if _cache_root() else "set NUMBA_CACHE_DIR to keep them"
            _log.info("Compiling kernels, which takes a few seconds; %s.", later)

    def on_end(self, ended: event.Event) -> None:
        """Nothing to say."""


event.register("numba:compile", _CompileNotice())
