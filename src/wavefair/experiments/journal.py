"""The record of finished cases, a JSON line each, from which a killed sweep resumes."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wavefair.core.errors import InputError
from wavefair.experiments.cases import Outcome

FORMAT, VERSION = "wavefair-journal", 1
_SYNC_EVERY_S = 2.0


def journal_of(table: Path) -> Path:
    return Path(f"{table}.journal")


def read_journal(path: Path) -> dict[str, Outcome]:
    """Return the latest outcome of each case by key, passing over lines that a kill cut short."""
    outcomes: dict[str, Outcome] = {}
    if not path.is_file() or not path.stat().st_size:
        return outcomes
    with path.open("rb") as lines:
        _check_header(path, lines.readline())
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):
                record = json.loads(line)
                outcomes[record["key"]] = Outcome(
                    dict(record["figures"]), record["error"], release=record.get("release")
                )
    return outcomes


@contextmanager
def appending(path: Path) -> Iterator[Callable[[str, Outcome], None]]:
    """Yield a function that records one case. It has reached the system when the call returns."""
    synced_s = time.monotonic()

    def record(key: str, outcome: Outcome) -> None:
        nonlocal synced_s
        figures, error = outcome.figures, outcome.error
        line = json.dumps(
            {"key": key, "figures": figures, "error": error, "release": outcome.release}
        )
        with _writing(path):
            file.write(f"\n{line}".encode())  # the break comes first, to end any torn line
            if time.monotonic() > synced_s + _SYNC_EVERY_S:
                os.fsync(file.fileno())
                synced_s = time.monotonic()

    with _writing(path):
        file = path.open("ab", buffering=0)
        if not file.tell():
            file.write(json.dumps({"format": FORMAT, "version": VERSION}).encode())
    with file:
        yield record


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another `out`.") from error


def _check_header(path: Path, line: bytes) -> None:
    try:
        header = json.loads(line)
        is_ours, is_newer = header["format"] == FORMAT, header["version"] > VERSION
    except (ValueError, KeyError, TypeError):
        is_ours = is_newer = False
    if not is_ours:
        raise InputError(f"{path} is not the journal of a sweep. Move it, or choose another `out`.")
    if is_newer:
        raise InputError(f"{path} was written by a newer wavefair. Upgrade to resume it.")
