"""Traces of each link's rate and availability, slot by slot."""

import io

import numpy as np

from wavefair.core.errors import InputError, check_count
from wavefair.core.files import FilePath, suffix_of
from wavefair.core.limits import MAX_SLOTS, check_limit
from wavefair.core.types import Floats
from wavefair.formats.schedules.link_ids import SLOT, links_in, read_slot_table
from wavefair.formats.source import check_archive, damaged, naming, read_bytes
from wavefair.formats.tables.table import Table
from wavefair.links.model.network import Network

MAX_TRACE_VALUES = 100_000_000


def read_rates(path: FilePath, network: Network, *, slots: int | None = None) -> Floats:
    """Return (slots, num_links) rates, with 0 where a link is unavailable.

    A table has `slot`, `source`, `target` (or `link`), and `rate`, `available` or both. A row
    holds for its slot alone; without one, a link is available at its weight. A `.npy` file
    holds the array itself, and a `.npz` file holds it as `rates`, `available` or both.

    Parameters
    ----------
    slots
        How many to read; by default up to the last in the file.
    """
    if slots is not None:
        check_count("slots", slots, most=MAX_SLOTS)
    with naming(path):
        if suffix_of(path) in (".npy", ".npz"):
            return _from_arrays(read_bytes(path), network, slots)
        return _from_table(read_slot_table(path, network), network, slots)


def _from_table(rows: Table, network: Network, slots: int | None) -> Floats:
    rate, available = rows.find("rate", "weight", "rate_mbps"), rows.find("available", "up")
    if (rate is None and available is None) or not len(rows):
        raise InputError("a trace needs rows with a rate or available column. Add them.")
    slot, link = rows.counts(rows.index(*SLOT), MAX_SLOTS), links_in(rows, network)
    slots = slots or int(slot.max()) + 1
    check_limit(
        "links times slots", slots * network.num_links, MAX_TRACE_VALUES, "Use fewer slots."
    )
    values = network.weights[link]
    if rate is not None:
        listed, is_empty = rows.numbers(rate), rows.column(rate) == 0
        is_good = (np.isfinite(listed) & (listed >= 0)) | is_empty
        rows.require(is_good, rate, "give a finite rate of at least 0")
        values = np.where(is_empty, values, listed)
    if available is not None:
        values = values * rows.flags(available, if_empty=True)

    rates, used = np.tile(network.weights, (slots, 1)), np.flatnonzero(slot < slots)
    rates[slot[used], link[used]] = values[used]
    for row in used[rates[slot[used], link[used]] != values[used]][:1]:
        name = network.describe_link(link[row])
        raise rows.error(row, f"link {name} has two rates in slot {slot[row]}. Keep one row.")
    return rates


def _from_arrays(data: bytes, network: Network, slots: int | None) -> Floats:
    with damaged("a NumPy file of numbers"):
        if data.startswith(b"PK"):
            check_archive(data)
        loaded = np.load(io.BytesIO(data))
        stored = {"rates": loaded} if isinstance(loaded, np.ndarray) else loaded
        arrays = {name: stored[name] for name in ("rates", "available") if name in stored}
    if not arrays:
        raise InputError(f"it needs an array named rates or available, but has {list(stored)}.")
    slots = slots or len(np.atleast_1d(next(iter(arrays.values()))))
    check_limit(
        "links times slots", slots * network.num_links, MAX_TRACE_VALUES, "Use fewer slots."
    )
    for name, array in arrays.items():
        if array.shape[1:] != (network.num_links,) or not 0 < slots <= len(array):
            raise InputError(
                f"{name} has shape {array.shape}; give ({slots} slots, {network.num_links} links)."
            )
        if array.dtype.kind not in "biuf" or not (array.min() >= 0 and array.max() < np.inf):
            raise InputError(f"{name} must hold finite numbers of at least 0.")
    rates = np.ones((slots, 1)) * (
        arrays["rates"][:slots] if "rates" in arrays else network.weights
    )
    return rates * (arrays["available"][:slots] > 0) if "available" in arrays else rates
