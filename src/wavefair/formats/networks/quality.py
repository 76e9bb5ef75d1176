"""Measurements in link records: delivery ratio and signal strength."""

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing, pair_keys
from wavefair.formats.tables.table import Table, column_words
from wavefair.links.model.network import Signals

DELIVERY = ("quality", "pdr", "prr", "delivery", "delivery_ratio", "tq")
RSSI = ("rssi_dbm", "rssi", "mean_rssi", "mean_rssi_dbm", "rss_dbm", "signal_dbm")
_RSSI_WORDS = {"rssi", "rss"}
_PLAIN_WORDS = {"avg", "average", "mean", "median", "last", "rx", "received", "measured", "dbm"}


def link_quality(listing: Listing, links: Table, *, directed: bool) -> Floats:
    """Return each record's delivery ratio from 0 to 1; for an undirected link, its weaker way."""
    forth, back = links.find("source_tq"), links.find("target_tq")
    etx = links.find("etx", *["cost"] * listing.cost_is_etx)
    if forth is not None and back is not None:
        quality = np.minimum(read_ratios(links, forth), read_ratios(links, back))
    elif (column := links.find(*DELIVERY)) is not None:
        quality = read_ratios(links, column)
    elif etx is not None:
        attempts = links.numbers(etx)
        links.require(~(attempts <= 0), etx, "ETX counts attempts, so give a number above 0")
        quality = 1 / np.maximum(attempts, 1)
    else:
        raise InputError(
            "link quality needs pdr, tq, etx, or a cost whose metric is ETX, "
            f"but its links have: {', '.join(links.header[:12])}."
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


def read_ratios(table: Table, column: int) -> Floats:
    ratios = table.numbers(column)
    table.require(~((ratios < 0) | (ratios > 1)), column, "give a ratio from 0 to 1, or add %")
    return ratios


def mean_signals(table: Table, column: int, ends: Ints, size: int) -> Signals | None:
    """Average RSSI in dB over each ordered pair's rows. Empty cells were not heard."""
    rssi_dbm = table.numbers(column)
    remedy = "give dBm below 0, leave it empty if nothing was heard, or rename the column"
    table.require(~((rssi_dbm >= 0) | (rssi_dbm < -300)), column, remedy)
    heard = np.isfinite(rssi_dbm) & (ends[:, 0] != ends[:, 1])
    if not heard.any():
        return None
    keys, group = np.unique(pair_keys(ends[heard], size), return_inverse=True)
    sender, receiver = np.array(np.divmod(keys, size), np.int32)
    return Signals(sender, receiver, np.bincount(group, rssi_dbm[heard]) / np.bincount(group))


def _rssi_column(links: Table, notes: list[str]) -> int | None:
    """Find the signal by its usual names or else by its words, as in `Avg RSSI` or `rx_rssi`."""
    if (column := links.find(*RSSI)) is not None:
        return column
    words = [column_words(name) - _PLAIN_WORDS for name in links.header]
    about = [place for place, each in enumerate(words) if each & _RSSI_WORDS]
    plain = [place for place in about if words[place] <= _RSSI_WORDS]
    if len(plain) == 1:
        notes.append(f"Took {links.header[plain[0]]!r} as the received signal.")
        return plain[0]
    if about:
        names = ", ".join(repr(links.header[place]) for place in about)
        notes.append(f"Left out {names}. Name the received signal rssi_dbm to have it used.")
    return None


def signals_of(listing: Listing) -> Signals | None:
    """Return what every record measured, since a link that is filtered out still interferes."""
    column = None if listing.links is None else _rssi_column(listing.links, listing.notes)
    if listing.signals is not None or listing.links is None or column is None:
        return listing.signals
    size = len(listing.nodes)
    if (signals := mean_signals(listing.links, column, listing.ends, size)) is None:
        return None
    pairs = np.column_stack(signals[:2])
    if np.isin(pair_keys(pairs[:, ::-1], size), pair_keys(pairs, size)).any():
        return signals
    listing.notes.append(
        f"Took the RSSI of {counted(len(pairs), 'pair')} to hold both ways, as none lists both."
    )
    return Signals(pairs.ravel(), pairs[:, ::-1].ravel(), signals.rssi_dbm.repeat(2))
