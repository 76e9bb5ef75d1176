"""Traces of each link's rate and availability, slot by slot."""

import numpy as np

from wavefair.core.errors import InputError, check_count
from wavefair.core.files import FilePath, suffix_of
from wavefair.core.limits import MAX_SLOTS, check_limit
from wavefair.core.types import Floats
from wavefair.formats.arrays import SUFFIXES, Arrays, read_arrays
from wavefair.formats.notes import note
from wavefair.formats.schedules.amounts import Amounts
from wavefair.formats.schedules.link_ids import arcs_in, link_roles
from wavefair.formats.tables.reader import read_columns, reading
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.links.model.network import Network

MAX_TRACE_VALUES = 100_000_000


def read_rates(
    path: FilePath,
    network: Network,
    *,
    slots: int | None = None,
    slot_ms: float | None = None,
    column: Columns = (),
) -> Floats:
    """Return (slots, num_links) rates, with 0 where a link is unavailable.

    A table has `slot`, `source`, `target` (or `link`), and `rate`, `available` or both. A row
    holds for its slot alone; without one, a link is available at its weight. A `.npy` file
    holds the array itself, and a `.npz` file holds it as `rates`, `available` or both.
    By default, the slots are read up to the last in the file. A unit in the name of `rate` is
    converted to that of the weights, which may need `slot_ms`, the length of a slot.
    """
    slots = None if slots is None else check_count("slots", slots, most=MAX_SLOTS)
    with reading(path, column):
        if suffix_of(path) in SUFFIXES:
            return _from_arrays(read_arrays(path, MAX_TRACE_VALUES), network, slots)
        rows = read_columns(path, "slot", *link_roles(network))
        return _from_table(rows, network, slots, slot_ms)


def _from_table(rows: Table, network: Network, slots: int | None, slot_ms: float | None) -> Floats:
    if not (len(rows) and (rows.has("rate") or rows.has("available"))):
        raise InputError(
            "a trace needs rows with a rate or available column, or `column='rate=NAME'`."
        )
    slot = rows.counts("slot", MAX_SLOTS)
    link = arcs_in(rows, network) % network.num_links
    stated = Amounts(rows, network, slot_ms).rates("rate")
    values = np.where(rows.is_filled("rate"), stated, network.weights[link])
    rows.require(np.isfinite(values) & (values >= 0), "rate", "give a finite rate of at least 0")
    values *= rows.flags("available", if_empty=True)
    end = int(slot.max()) + 1
    rates = _steady(network, slots or end)
    if len(rates) > end:
        note(f"The trace ends after {end:,} of {len(rates):,} slots. Then links run at full rate.")
    used = np.flatnonzero(slot < len(rates))
    rates[slot[used], link[used]] = values[used]
    overwritten = used[rates[slot[used], link[used]] != values[used]]
    if overwritten.size:
        row = overwritten[0]
        name = network.describe_link(link[row])
        raise rows.error(row, f"link {name} has two rates in slot {slot[row]}. Keep one row.")
    return rates


def _from_arrays(stored: Arrays, network: Network, slots: int | None) -> Floats:
    keys = [key for key in ("", "rates", "available") if key in stored]
    if not keys:
        raise InputError(f"it needs an array named rates or available, but has {list(stored)}.")
    slots = slots or len(np.atleast_1d(stored[keys[0]]))
    rates = _steady(network, slots)
    for key in keys:
        name = key or "rates"
        array = stored[key]
        if array.shape[1:] != (network.num_links,) or not 0 < slots <= len(array):
            wanted = f"({slots} slots, {network.num_links} links)"
            raise InputError(f"{name} has shape {array.shape}; give {wanted}.")
        if array.dtype.kind not in "biuf" or not (array.min() >= 0 and array.max() < np.inf):
            raise InputError(f"{name} must hold finite numbers of at least 0.")
        rates[:] = array[:slots] if name == "rates" else rates * (array[:slots] > 0)
    return rates


def _steady(network: Network, slots: int) -> Floats:
    check_limit(
        "links times slots", slots * network.num_links, MAX_TRACE_VALUES, "Use fewer slots."
    )
    return np.tile(network.weights, (slots, 1))
