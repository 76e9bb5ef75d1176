"""Progress of a long run: a bar on a terminal, and a line now and then in a log."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import wraps
from typing import Any

from wavefair.cli.output import tell
from wavefair.core.files import discard_unfinished
from wavefair.core.progress import Stage, latest

_QUIET_S = 1.5  # a shorter run shows no progress
_LINE_EVERY_S = 5.0  # in a log, where no line can be redrawn
_MOST_ERRORS = 5


def watched(command: Callable[..., None]) -> Callable[..., None]:
    """Run a command beside the main thread, which tells its progress and answers Ctrl-C at once.

    A kernel or a solver cannot be stopped from outside, so the whole process is ended.
    """

    @wraps(command)
    def run(**values: object) -> None:
        with ThreadPoolExecutor(1) as worker, _terminating_like_ctrl_c():
            job = worker.submit(command, **values)
            try:
                _watch(job)
            except KeyboardInterrupt:
                tell("Stopped. No file was changed that had not been written whole.")
                discard_unfinished()
                os._exit(130)
        job.result()

    return run


@contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _watch(job: Future[None]) -> None:
    if wait([job], _QUIET_S).done:
        return
    if not sys.stderr.isatty():
        while not wait([job], _LINE_EVERY_S).done:
            tell(_describe(latest()))
        return
    from rich.console import Console

    with Console(stderr=True).status("") as status:
        while not wait([job], 0.1).done:
            status.update(_describe(latest()))


def _describe(stage: Stage) -> str:
    return (
        f"{stage.done:,} of {stage.total:,} {stage.doing} done"
        if stage.total
        else f"{stage.doing}..."
    )


@contextmanager
def progress(noun: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes how many are done, and how many there are."""
    if not sys.stderr.isatty():
        yield _lines(noun)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(noun, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def tell_failures(rows: list[dict[str, Any]]) -> None:
    """Name the first case of each of the first few errors."""
    first = {row["error"]: row for row in reversed(rows)}
    for error, row in list(reversed(first.items()))[:_MOST_ERRORS]:
        tell(f"Failed: {row['policy']} on {row['network']}: {error}")


def _lines(noun: str) -> Callable[[int, int], None]:
    told_s, has_told = time.monotonic(), False

    def update(done: int, total: int) -> None:
        nonlocal told_s, has_told
        if time.monotonic() > told_s + _LINE_EVERY_S or not has_told or done == total:
            tell(f"{done:,} of {total:,} {noun} done")
            told_s, has_told = time.monotonic(), True

    return update
