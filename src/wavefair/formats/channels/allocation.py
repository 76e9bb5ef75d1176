"""Allocations as CSV, a row for each transmission, or as arrays."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from wavefair.cells.model.channels import MAX_GAINS, Channels
from wavefair.cells.online.trace import Decisions
from wavefair.cells.results.result import CellResult
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.core.types import Ints
from wavefair.formats.arrays import read_arrays, write_arrays
from wavefair.formats.source import Held
from wavefair.formats.tables.ids import look_up
from wavefair.formats.tables.reader import header_row, read_columns, read_table, reading
from wavefair.formats.tables.roles import Columns, choosing
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.workbook import is_workbook
from wavefair.formats.tables.writing import csv_lines, write_lines


def write_allocation(result: CellResult, path: FilePath) -> None:
    """Write every slot, warm-up included: as arrays if `path` ends in `.npz`, else as CSV."""
    if check_ending(path, "an allocation") == ".npz":
        return write_arrays(path, rates=result.rates, **result.decisions._asdict())
    channels, is_on = result.channels, result.user >= 0
    slot, *band, ap = np.nonzero(is_on)
    user = result.user[is_on]
    fields: dict[str, Any] = {
        "slot": slot,
        "ap": ap,
        "user": user,
        "power_w": result.power_w[is_on],
    }
    names = {"ap_name": (channels.ap_names, ap), "user_name": (channels.user_names, user)}
    fields |= {key: column for key, column in names.items() if len(column[0])}
    fields |= zip(["subband"], band, strict=False)
    write_lines(
        path, csv_lines(fields | ({} if result.sent is None else {"rate": result.sent[is_on]}))
    )
    return None


def read_allocation(path: FilePath, channels: Channels, *, column: Columns = ()) -> Decisions:
    """Read what `write_allocation` writes, for `check_allocation`."""
    with reading(path, column):
        if suffix_of(path) != ".npz":
            return _from_rows(read_columns(path, "slot", "ap", "user", "power_w"), channels)
        if not (arrays := read_arrays(path, MAX_GAINS)).keys() >= {"power_w", "user"}:
            raise InputError("it has no power_w and user. Name the channels, then the allocation.")
    warmup = arrays["warmup"].item() if np.size(arrays.get("warmup", ())) == 1 else None
    return Decisions(arrays["power_w"], arrays["user"], arrays.get("sent"), warmup)


def is_allocation(file: Held, column: Columns) -> bool:
    """Tell an allocation from a schedule of links, by the top of its table."""
    top = file.data if is_workbook(file.data) else file.data[: 2**16]
    found = []
    with suppress(InputError), choosing(column):  # the file's reader names any fault
        table = read_table(top, "slot", "ap", "user")
        found = [
            header_row(table, *roles) is not None
            for roles in (("ap", "user"), ("source", "target"))
        ]
    return found == [True, False]


def _from_rows(table: Table, channels: Channels) -> Decisions:
    def numbered(role: str, names: Sequence[str], count: int) -> Ints:
        column = table.named(f"{role}_name") or role  # first, so that it never counts as unread
        if table.matches(role, (f"{n}{tail}" for n in range(count) for tail in ("", ".0"))).all():
            return table.counts(role, count)
        return look_up(table, names or range(count), role.replace("ap", "AP"), column)[:, 0]

    def spread(values: Any, blank: float) -> Any:
        found = np.full((slots, bands, aps), blank)
        found.flat[place] = values
        return found.reshape(channels.gain.shape[:-1])

    def amounts(role: str) -> Any:
        values = table.numbers(role)
        table.require(np.isfinite(values) & (values >= 0), role, "give a number of at least 0")
        return spread(values, 0.0)

    slots, bands, aps, users = channels.bands.shape
    band = table.counts("subband", bands) if bands > 1 or table.has("subband") else 0
    place = (table.counts("slot", slots) * bands + band) * aps + numbered(
        "ap", channels.ap_names, aps
    )
    table.require_once(place, "ap", f"it in this slot{' and subband' * (bands > 1)}")
    user = spread(numbered("user", channels.user_names, users), -1)
    return Decisions(amounts("power_w"), user, amounts("rate") if table.has("rate") else None)
