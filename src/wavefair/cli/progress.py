"""Progress of a long run: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from wavefair.cli.output import tell

_LINE_EVERY_S, _MOST_ERRORS = 5.0, 5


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
