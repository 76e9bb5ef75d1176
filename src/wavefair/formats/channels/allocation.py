"""Allocations as CSV, a row for each transmitting AP, or as arrays."""

from collections.abc import Iterator

import numpy as np

from wavefair.cells.results.result import CellResult
from wavefair.core.files import FilePath, check_ending, replacing, suffix_of
from wavefair.formats.source import writing_text
from wavefair.formats.tables.spreadsheet import csv_cells

VERSION = 1


def write_allocation(result: CellResult, path: FilePath) -> None:
    """Write every slot, warm-up included: as arrays if `path` ends in `.npz`, else as CSV."""
    check_ending(path, "an allocation")
    if suffix_of(path) != ".npz":
        with writing_text(path) as text:
            text.writelines(_csv_lines(result))
        return
    with replacing(path) as scratch, scratch.open("wb") as file:
        arrays = {name: getattr(result, name) for name in ("power_w", "user", "rates", "warmup")}
        np.savez(file, version=VERSION, **arrays)


def _csv_lines(result: CellResult) -> Iterator[str]:
    channels = result.channels
    ap_ends, user_ends = (
        [f",{cell}" for cell in csv_cells(names)] or [""] * count
        for names, count in (
            (channels.ap_names, channels.num_aps),
            (channels.user_names, channels.num_users),
        )
    )
    named = ",ap_name" * bool(channels.ap_names) + ",user_name" * bool(channels.user_names)
    yield f"slot,ap,user,power_w{named}\n"
    for slot, (users, powers) in enumerate(zip(result.user, result.power_w, strict=True)):
        on = np.flatnonzero(users >= 0)
        for ap, user, power_w in zip(
            on.tolist(), users[on].tolist(), powers[on].tolist(), strict=True
        ):
            yield f"{slot},{ap},{user},{power_w!r}{ap_ends[ap]}{user_ends[user]}\n"
