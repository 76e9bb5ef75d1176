"""The numbers in link records: weights, minimums, delivery ratios and signals."""

from contextlib import suppress

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing, pair_keys
from wavefair.formats.notes import note
from wavefair.formats.tables.roles import column_key, fit, is_stated
from wavefair.formats.tables.table import Column, Table
from wavefair.links.model.network import Signals

_COSTS = ("cost", "metric", "distance", "length", "latency", "delay", "loss", "pathloss", "rtt")
_SCALED_ETX = 100  # no mesh's best link needs so many tries


def link_values(
    listing: Listing, kept: Bools, weight: str | None, *, directed: bool
) -> tuple[Floats, Floats | None]:
    """Return the kept records' weights, and their delivery ratios unless `weight` disowns them."""
    links, name = listing.links.take(kept), weight or "weight"
    if (key := column_key(name)) == "none":
        return np.ones(len(links)), None
    if key == listing.etx_key or any(fit(name, role) for role in ("pdr", "reverse_pdr", "etx")):
        quality = link_quality(listing, directed=directed)[kept]
        for row in np.flatnonzero(np.isnan(quality))[:1]:
            raise links.error(row, "it has no quality. Add it, or drop it: `where='quality>0'`.")
        return quality * link_weights(links), None
    if key.startswith(_COSTS):
        raise InputError(
            f"{weight!r} is a cost, where lower is better, but a weight is a rate. "
            "Name a rate, or use `weight='quality'` for ETX or a delivery ratio."
        )
    if (column := links.named(weight) if weight else "weight") is None:
        raise InputError(f"each link needs {weight}, but has: {', '.join(links.header[:20])}.")
    delivery = listing.delivery
    if delivery is None and (listing.etx_key or any(map(links.has, ("pdr", "etx", "loss")))):
        # The other way has a record of its own, or else is as good.
        delivery = np.full((len(kept), 2, 1), np.nan)
        try:
            delivery[:, 0, 0] = link_quality(listing, directed=True)
        except InputError as error:  # only traffic needs it, and refuses it then
            note(f"Read no delivery ratios, which traffic needs; {error}")
    return link_weights(links, column), None if delivery is None else delivery[kept]


def link_weights(links: Table, column: Column = "weight") -> Floats:
    if links.find(column) is None:
        return np.ones(len(links))
    weights = links.numbers(column)
    remedy = "give every link a finite rate of at least 0, or pass `weight='none'`"
    links.require(np.isfinite(weights) & (weights >= 0), column, remedy)
    return weights


def weight_unit(links: Table, weight: str | None) -> str:
    """Return the unit that the header gives the rates."""
    if column_key(weight or "") == "none":
        return ""
    column = links.named(weight) if weight else None
    return links.unit("weight" if column is None or fit(weight, "pdr") else column)


def link_min_share(links: Table) -> Floats:
    return links.within("min_share", 0, 1, "give a share from 0 to 1, or leave it empty")


def link_quality(listing: Listing, *, directed: bool) -> Floats:
    """Return each record's delivery ratio from 0 to 1; for an undirected link, its weaker way."""
    links = listing.links
    etx = links.named(listing.etx_key) if listing.etx_key else links.find("etx")
    is_better = etx is None or is_stated(links.header, "pdr")
    if links.has("pdr") and links.find("pdr") != etx and is_better:
        quality = ratios(links, "pdr")
        if links.has("reverse_pdr"):
            quality = np.minimum(quality, ratios(links, "reverse_pdr"))
    elif etx is not None:
        remedy = "ETX counts attempts, so give a number above 0"
        links.require(~((attempts := links.numbers(etx)) <= 0), etx, remedy)
        if np.fmin.reduce(attempts, initial=np.nan) >= _SCALED_ETX:
            raise links.error(0, "every ETX is scaled, as by 128. Divide them so that 1 is best.")
        quality = 1 / np.maximum(attempts, 1)
    elif links.has("loss"):
        quality = 1 - ratios(links, "loss")
        note(f"Took {links.name('loss')!r} as the part of the packets that is lost.")
    else:
        raise InputError(
            f"link quality needs pdr, tq or etx, but it has: {', '.join(links.header[:20])}. "
            "Pass `column='pdr=NAME'` or `column='etx=NAME'`."
        )
    return quality if directed else weaker_way(listing, quality)


def weaker_way(listing: Listing, values: Floats) -> Floats:
    """Cap each record's value by the best record in the opposite direction."""
    size = len(listing.nodes)
    listed, group = np.unique(pair_keys(listing.ends, size), return_inverse=True)
    best = np.full(len(listed), np.nan)
    np.fmax.at(best, group, values)
    opposite = pair_keys(listing.ends[:, ::-1], size)
    place = np.minimum(np.searchsorted(listed, opposite), len(listed) - 1)
    back = np.where(listed[place] == opposite, best[place], 0 if listing.is_survey else np.nan)
    return np.where(back < values, back, values)


def ratios(table: Table, role: Column) -> Floats:
    return table.within(role, 0, 1, "give a ratio from 0 to 1, or add %")


def mean_signals(table: Table, ends: Ints, size: int) -> Signals | None:
    """Average RSSI in dB over each ordered pair's rows. Empty cells were not heard."""
    if table.has("rssi") and not _holds_dbm(table):
        note(f"Left out {table.name('rssi')!r}, which does not hold dBm.")
        return None
    remedy = "give dBm below 0, leave it empty if nothing was heard, or pass "
    remedy += f"`column='ignore={table.name('rssi')}'`"
    rssi_dbm = table.within("rssi", -300, -np.finfo(float).tiny, remedy)
    if not (heard := np.isfinite(rssi_dbm) & (ends[:, 0] != ends[:, 1])).any():
        return None
    keys, group = np.unique(pair_keys(ends[heard], size), return_inverse=True)
    sender, receiver = np.array(np.divmod(keys, size), np.int32)
    return Signals(sender, receiver, np.bincount(group, rssi_dbm[heard]) / np.bincount(group))


def _holds_dbm(table: Table) -> bool:
    """A name such as `Signal` is as often given to bars or percentages."""
    with suppress(InputError):
        return is_stated(table.header, "rssi") or not (table.numbers("rssi") >= 0).any()
    return False


def signals_of(listing: Listing) -> Signals | None:
    """Return what every record measured, since a link that is filtered out still interferes."""
    size = len(listing.nodes)
    if listing.signals or not (signals := mean_signals(listing.links, listing.ends, size)):
        return listing.signals
    pairs = np.column_stack(signals[:2])
    if np.isin(pair_keys(pairs[:, ::-1], size), pair_keys(pairs, size), assume_unique=True).any():
        return signals
    note(f"Took the RSSI of {counted(len(pairs), 'pair')} to hold both ways, as none lists both.")
    return Signals(pairs.ravel(), pairs[:, ::-1].ravel(), signals.rssi_dbm.repeat(2))
