"""Atomic output."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wavefair.core.errors import InputError
from wavefair.core.types import FilePath


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    target = Path(path)
    if target.is_char_device() or target.is_fifo():
        yield target  # /dev/stdout and pipes hold nothing to protect, and must not be replaced
        return
    target = target.resolve()
    scratch = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield scratch
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Name a file in a folder that you can write."
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()
