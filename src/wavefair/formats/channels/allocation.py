"""Allocations as CSV, a row for each transmission, or as arrays."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavefair.cells.model.channels import MAX_GAINS, Channels
from wavefair.cells.online.trace import Decisions
from wavefair.cells.results.result import CellResult
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.core.types import Floats, Ints
from wavefair.formats.arrays import read_arrays, write_arrays
from wavefair.formats.source import Held
from wavefair.formats.tables.ids import look_up
from wavefair.formats.tables.reader import header_row, read_columns, read_table, reading
from wavefair.formats.tables.roles import Columns, choosing
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.workbook import is_workbook
from wavefair.formats.tables.writing import Fields, Names, csv_lines, write_lines

_TOP_BYTES = 2**16  # enough to hold a header, and quick to read


def write_allocation(result: CellResult, path: FilePath) -> None:
    """Write every slot, warm-up included: as arrays if `path` ends in `.npz`, else as CSV."""
    if check_ending(path, "an allocation") == ".npz":
        write_arrays(path, rates=result.rates, **result.decisions._asdict())
    else:
        write_lines(path, csv_lines(_fields(result)))


def _fields(result: CellResult) -> Fields:
    channels = result.channels
    is_on = result.user >= 0
    slot, *subband, ap = np.nonzero(is_on)
    user = result.user[is_on]
    fields: Fields = {"slot": slot, "ap": ap, "user": user, "power_w": result.power_w[is_on]}
    if len(channels.ap_names):
        fields["ap_name"] = Names(channels.ap_names, ap)
    if len(channels.user_names):
        fields["user_name"] = Names(channels.user_names, user)
    if subband:
        fields["subband"] = subband[0]
    if result.sent is not None:
        fields["rate"] = result.sent[is_on]
    return fields


def read_allocation(path: FilePath, channels: Channels, *, column: Columns = ()) -> Decisions:
    """Read what `write_allocation` writes, for `check_allocation`."""
    with reading(path, column):
        if suffix_of(path) != ".npz":
            return _from_rows(read_columns(path, "slot", "ap", "user", "power_w"), channels)
        arrays = read_arrays(path, MAX_GAINS)
        if not arrays.keys() >= {"power_w", "user"}:
            raise InputError("it has no power_w and user. Name the channels, then the allocation.")
    warmup = arrays["warmup"].item() if np.size(arrays.get("warmup", ())) == 1 else None
    return Decisions(arrays["power_w"], arrays["user"], arrays.get("sent"), warmup)


def is_allocation(file: Held, column: Columns) -> bool:
    """Tell an allocation from a schedule of links, by the top of its table."""
    top = file.data if is_workbook(file.data) else file.data[:_TOP_BYTES]
    found = False
    with suppress(InputError), choosing(column):  # the file's reader names any fault
        table = read_table(top, "slot", "ap", "user")
        has_users = header_row(table, "ap", "user") is not None
        has_links = header_row(table, "source", "target") is not None
        found = has_users and not has_links
    return found


def _from_rows(table: Table, channels: Channels) -> Decisions:
    def numbered(role: str, names: Sequence[str], count: int) -> Ints:
        column = table.named(f"{role}_name") or role  # first, so that it never counts as unread
        if table.matches(role, (f"{n}{tail}" for n in range(count) for tail in ("", ".0"))).all():
            return table.counts(role, count)
        return look_up(table, names or range(count), role.replace("ap", "AP"), column)[:, 0]

    def spread(values: Floats | Ints, blank: float) -> NDArray[Any]:
        found = np.full((slots, bands, aps), blank)
        found.flat[place] = values
        return found.reshape(channels.gain.shape[:-1])

    def amounts(role: str) -> Floats:
        values = table.numbers(role)
        table.require(np.isfinite(values) & (values >= 0), role, "give a number of at least 0")
        return spread(values, 0.0)

    slots, bands, aps, users = channels.bands.shape
    band = table.counts("subband", bands) if bands > 1 or table.has("subband") else 0
    slot = table.counts("slot", slots)
    ap = numbered("ap", channels.ap_names, aps)
    place = (slot * bands + band) * aps + ap
    table.require_once(
        place, "ap", "it in this slot and subband" if bands > 1 else "it in this slot"
    )
    user = spread(numbered("user", channels.user_names, users), -1)
    return Decisions(amounts("power_w"), user, amounts("rate") if table.has("rate") else None)
