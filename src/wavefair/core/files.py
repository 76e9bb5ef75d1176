"""Output files: their names, and their atomic replacement."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias
from uuid import uuid4

from wavefair.core.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]

_ENDINGS = {
    "a network": (".csv", ".json"),
    "a schedule": (".csv", ".json", ".txt", ""),
    "packets": (".csv",),
    "routes": (".csv",),
    "TSCH cells": (".json", ".c"),
    "channels": (".npz",),
    "an allocation": (".csv", ".npz", ".txt", ""),
    "a report": (".html", ".htm"),
    "a table": (".csv", ".json"),
    "a model": (".safetensors", ""),
}


_unfinished: set[Path] = set()


def suffix_of(path: FilePath) -> str:
    """Return the extension in lower case, looking past a final `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_stream(path: FilePath) -> bool:
    """Whether this is a pipe or a device such as /dev/stdout, which holds nothing to protect."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def check_ending(path: FilePath, content: str) -> str:
    """Return an output's extension. One that promises other content may be another file's."""
    suffix = suffix_of(path)
    allowed = _ENDINGS[content]
    is_packed_binary = str(path).lower().endswith((".npz.gz", ".safetensors.gz"))
    if is_packed_binary or not (suffix in allowed or is_stream(path)):
        endings = " or ".join(filter(None, allowed[:2]))
        raise InputError(f"Cannot write {content} as {path}. End the name in {endings}.")
    return suffix if suffix in allowed else allowed[0]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    target = Path(path)
    if is_stream(target):
        yield target
        return
    target = target.resolve()
    # Writers go by the ending. The whole name may leave no room for a prefix.
    scratch = target.with_name(f".{uuid4().hex}.{target.name[-20:]}")
    try:
        _unfinished.add(scratch)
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
        _unfinished.discard(scratch)


def discard_unfinished() -> None:
    """Delete the scratch files of a process that is about to be ended."""
    for scratch in list(_unfinished):
        scratch.unlink(missing_ok=True)
