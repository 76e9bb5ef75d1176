"""A command's output files: checked before the work, and replaced together after it."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from wavefair.core.errors import InputError


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that cannot be written, or that would overwrite another file of this run."""
    taken = {path.resolve() for path in inputs if path}
    for path in outputs:
        if path is None or path.is_char_device() or path.is_fifo():
            continue
        target = path.resolve()
        if target in taken:
            raise InputError(f"{path} is also an input or another output. Choose another name.")
        if target.is_dir() or not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
            raise InputError(f"Cannot write {path}. Name a file in a folder that you can write.")
        taken.add(target)


def write_together(writers: Mapping[Path | None, Callable[[Path], object]]) -> None:
    """Run the writer of each path that was given, and replace no file unless all succeed."""
    from wavefair.core.files import replacing

    with ExitStack() as staged:
        for path, write in writers.items():
            if path is not None:
                write(staged.enter_context(replacing(path)))
