"""Allocations as CSV, a row for each transmission, or as arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.online.trace import Decisions
from wavefair.cells.results.result import CellResult
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending, is_stream, replacing, suffix_of
from wavefair.formats.channels.gain_arrays import read_arrays
from wavefair.formats.channels.users import indices
from wavefair.formats.source import naming, writing_text
from wavefair.formats.tables.spreadsheet import csv_cells
from wavefair.formats.tables.table import Table, read_columns, read_table

VERSION = 1

_COLUMNS = ("slot",), ("ap", "ap_name"), ("user", "user_name"), ("power_w",)


def write_allocation(result: CellResult, path: FilePath) -> None:
    """Write every slot, warm-up included: as arrays if `path` ends in `.npz`, else as CSV."""
    check_ending(path, "an allocation")
    if suffix_of(path) != ".npz":
        with writing_text(path) as text:
            text.writelines(_csv_lines(result))
        return
    with replacing(path) as scratch, scratch.open("wb") as file:
        arrays: dict[str, Any] = {"rates": result.rates, **result.decisions._asdict()}
        np.savez(file, version=VERSION, **{k: v for k, v in arrays.items() if v is not None})


def read_allocation(path: FilePath, channels: Channels) -> Decisions:
    """Read what `write_allocation` writes, for `check_allocation`."""
    if suffix_of(path) != ".npz":
        return _from_rows(read_columns(path, *_COLUMNS), channels)
    with naming(path):
        arrays = read_arrays(path)
        if not arrays.keys() >= {"power_w", "user"}:
            raise InputError("it has no power_w and user. Name the channels, then the allocation.")
        if np.any(arrays.get("version", VERSION) != VERSION):
            raise InputError("it was written by a newer wavefair. Upgrade to open it.")
    warmup = arrays["warmup"].item() if np.size(arrays.get("warmup", ())) == 1 else None
    return Decisions(arrays["power_w"], arrays["user"], arrays.get("sent"), warmup)


def is_allocation(path: FilePath) -> bool:
    """Tell an allocation from a schedule of links."""
    if suffix_of(path) in (".npz", ".json"):
        return suffix_of(path) == ".npz"
    if is_stream(path):  # a look would empty it
        return False
    table = read_table(path, known_columns=("slot", "ap", "user"))
    return table.header_row(*_COLUMNS[1:3]) is not None


def _from_rows(table: Table, channels: Channels) -> Decisions:
    def numbered(kind: str, names: Any, count: int) -> Any:
        if (column := table.find(kind)) is not None and table.matches(
            column, map(str, range(count))
        ).all():
            return table.counts(column, count)
        return indices(table, table.index(f"{kind}_name", kind), names, count, f"one {kind}")

    slots, bands, aps, users = channels.bands.shape
    band = table.index("subband") if bands > 1 else table.find("subband")
    place = (
        table.counts(table.index("slot"), slots),
        np.zeros(len(table), int) if band is None else table.counts(band, bands),
        numbered("ap", channels.ap_names, aps),
    )
    is_first = np.zeros(len(table), bool)
    is_first[np.unique(np.ravel_multi_index(place, (slots, bands, aps)), return_index=True)[1]] = (
        True
    )
    remedy = f"an earlier row has it in this slot{' and subband' * (bands > 1)}. Keep one"
    table.require(is_first, table.index(*_COLUMNS[1]), remedy)

    def spread(values: Any, blank: float) -> Any:
        found = np.full((slots, bands, aps), blank)
        found[place] = values
        return found.reshape(channels.gain.shape[:-1])

    def amounts(column: int) -> Any:
        values = table.numbers(column)
        table.require(np.isfinite(values) & (values >= 0), column, "give a number of at least 0")
        return spread(values, 0.0)

    rate = table.find("rate")
    user = spread(numbered("user", channels.user_names, users), -1)
    return Decisions(amounts(table.index("power_w")), user, None if rate is None else amounts(rate))


def _csv_lines(result: CellResult) -> Iterator[str]:
    channels = result.channels
    has_bands, shape = channels.gain.ndim == 4, channels.bands.shape[:-1]
    names = {"ap_name": csv_cells(channels.ap_names), "user_name": csv_cells(channels.user_names)}
    header = ["slot", "ap", "user", "power_w", *(key for key in names if names[key])]
    yield (
        ",".join([*header, *["subband"] * has_bands, *["rate"] * (result.sent is not None)]) + "\n"
    )
    for slot, served in enumerate(result.user.reshape(shape)):
        bands, aps = on = np.nonzero(served >= 0)
        columns = [
            aps.tolist(),
            served[on].tolist(),
            result.power_w.reshape(shape)[slot][on].tolist(),
        ]
        columns += [
            [cells[each] for each in columns[at]]
            for at, cells in enumerate(names.values())
            if cells
        ]
        columns += [bands.tolist()] * has_bands
        columns += [] if result.sent is None else [result.sent.reshape(shape)[slot][on].tolist()]
        for row in zip(*columns, strict=True):
            yield f"{slot},{','.join(map(str, row))}\n"
