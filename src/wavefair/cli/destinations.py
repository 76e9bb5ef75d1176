"""A command's output files: checked before the work, and replaced together after it."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from wavefair.core.errors import InputError
from wavefair.core.files import check_ending, is_stream, replacing


def check_outputs(
    outputs: Iterable[tuple[Path | None, str]], inputs: Iterable[Path | None] = ()
) -> None:
    """Refuse a (path, content) that is misnamed, unwritable or another file of this run."""
    taken = {path.resolve() for path in inputs if path}
    for path, content in outputs:
        if path is None or is_stream(path):
            continue
        target = path.resolve()
        if target in taken:
            raise InputError(f"{path} is also an input or another output. Choose another name.")
        if target.is_dir() or not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
            raise InputError(f"Cannot write {path}. Name a file in a folder that you can write.")
        check_ending(path, content)
        taken.add(target)


def write_together(writers: Mapping[Path | None, Callable[[Path], object]]) -> None:
    """Run the writer of each path that was given, and replace no file unless all succeed."""
    with ExitStack() as staged:
        for path, write in writers.items():
            if path is not None:
                write(staged.enter_context(replacing(path)))
