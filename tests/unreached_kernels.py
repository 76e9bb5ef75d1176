"""Name the kernels that are missing from NUMBA_CACHE_DIR, as no test has compiled them there."""

import importlib
from pathlib import Path

from numba.extending import is_jitted

import wavefair

SOURCE = Path(wavefair.__file__).parent


def kernels():
    """Yield each cached kernel. The steps that only kernels call are compiled into those."""
    for package in ("core", "links", "cells"):
        for path in sorted((SOURCE / package).rglob("[!_]*.py")):
            name = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
            for value in vars(importlib.import_module(name)).values():
                if is_jitted(value) and value.__module__ == name and value.stats.cache_path:
                    yield value


def is_cached(kernel):
    folder = Path(kernel.stats.cache_path)
    return any(folder.glob(f"*.{kernel.__name__}-*.nbi"))


if __name__ == "__main__":
    found = list(kernels())
    missing = [kernel for kernel in found if not is_cached(kernel)]
    print(f"The tests reached {len(found) - len(missing)} of {len(found)} kernels.")
    for kernel in missing:
        print(f"  not reached: {kernel.__module__}.{kernel.__name__}")
