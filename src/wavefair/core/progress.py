"""What a long job is doing, for whoever watches from another thread."""

from typing import NamedTuple


class Stage(NamedTuple):
    """`total` is 0 where the work cannot be counted."""

    doing: str
    done: int = 0
    total: int = 0


_latest = [Stage("working")]


def report(doing: str, done: int = 0, total: int = 0) -> None:
    _latest[0] = Stage(doing, done, total)


def latest() -> Stage:
    return _latest[0]
