"""The numbers in link records: weights, minimums, delivery ratios and signals."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.lists import first_of_each
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing, pair_keys
from wavefair.formats.notes import note
from wavefair.formats.tables.roles import column_key, fit, is_stated
from wavefair.formats.tables.table import Column, Table
from wavefair.links.model.directions import or_the_other_way
from wavefair.links.model.network import Signals

_COSTS = ("cost", "metric", "distance", "length", "latency", "delay", "loss", "pathloss", "rtt")
_SCALED_ETX = 100  # no mesh's best link needs so many tries


class LinkDelivery(NamedTuple):
    """Each record's (2, any) ratios along it and against it, and its `Network.loses_acks`."""

    ratios: Floats
    loses_acks: Bools


class LinkValues(NamedTuple):
    """What `weight` selects.

    Attributes
    ----------
    rates
        The column of the rates, or None if every link has 1.
    quality : (num_records,)
        What they are multiplied by.
    delivery
        None if traffic loses nothing.
    """

    rates: Column | None
    quality: Floats | None = None
    delivery: LinkDelivery | None = None


def link_values(listing: Listing, weight: str | None, *, directed: bool) -> LinkValues:
    links = listing.links
    name = weight or "weight"
    key = column_key(name)
    if key == "none":
        return LinkValues(None)
    if key == listing.etx_key or any(fit(name, role) for role in ("pdr", "reverse_pdr", "etx")):
        return LinkValues("weight", link_quality(listing, directed=directed))
    if key.startswith(_COSTS):
        raise InputError(
            f"{weight!r} is a cost, where lower is better, but a weight is a rate. "
            "Name a rate, or use `weight='quality'` for ETX or a delivery ratio."
        )
    column = links.named(weight) if weight else "weight"
    if column is None:
        raise InputError(f"each link needs {weight}, but has: {', '.join(links.header[:20])}.")
    has_ratios = listing.etx_key or any(map(links.has, ("pdr", "etx", "loss")))
    if listing.delivery is None and not has_ratios:
        return LinkValues(column)
    try:
        return LinkValues(column, delivery=link_delivery(listing))
    except InputError as error:  # only traffic needs it, and refuses it then
        note(f"Read no delivery ratios, which traffic needs; {error}")
    unknown = LinkDelivery(np.full((len(links), 2, 1), np.nan), np.zeros(len(links), bool))
    return LinkValues(column, delivery=unknown)


def link_weights(links: Table, column: Column = "weight") -> Floats:
    if links.find(column) is None:
        return np.ones(len(links))
    weights = links.numbers(column)
    remedy = "give every link a finite rate of at least 0, or pass `weight='none'`"
    links.require(np.isfinite(weights) & (weights >= 0), column, remedy)
    return weights


def link_min_share(links: Table) -> Floats:
    return links.within("min_share", 0, 1, "give a share from 0 to 1, or leave it empty")


def link_quality(listing: Listing, *, directed: bool) -> Floats:
    """Return the part of each record's tries that succeeds: 1 / ETX, or one way if directed."""
    delivery = link_delivery(listing)
    along = delivery.ratios[:, 0]
    back = delivery.ratios[:, 1]
    both_ways = np.where(delivery.loses_acks[:, None], along * back, np.minimum(along, back))
    by_column = along if directed else both_ways
    if listing.rounds is None:
        return by_column.mean(axis=1)
    by_round = by_column.reshape(len(by_column), len(listing.rounds.parts), -1).mean(axis=2)
    return by_round @ listing.rounds.parts


def link_delivery(listing: Listing) -> LinkDelivery:
    """A direction without a ratio is as good as the other."""
    links = listing.links
    if listing.delivery is not None and listing.loses_acks is not None:
        return LinkDelivery(listing.delivery, listing.loses_acks)
    etx = links.named(listing.etx_key) if listing.etx_key else links.find("etx")
    is_better = etx is None or is_stated(links.header, "pdr")
    is_round_trip = False
    if links.has("pdr") and links.find("pdr") != etx and is_better:
        along = ratios(links, "pdr")
    elif etx is not None:
        remedy = "ETX counts attempts, so give a number above 0"
        attempts = links.numbers(etx)
        links.require(~(attempts <= 0), etx, remedy)
        if np.fmin.reduce(attempts, initial=np.nan) >= _SCALED_ETX:
            raise links.error(0, "every ETX is scaled, as by 128. Divide them so that 1 is best.")
        along = 1 / np.maximum(attempts, 1)
        is_round_trip = True
    elif links.has("loss"):
        along = 1 - ratios(links, "loss")
        note(f"Took {links.name('loss')!r} as the part of the packets that is lost.")
    else:
        raise InputError(
            f"link quality needs pdr, tq or etx, but it has: {', '.join(links.header[:20])}. "
            "Pass `column='pdr=NAME'` or `column='etx=NAME'`."
        )
    back = listing.opposite(along)
    if not is_round_trip and links.has("reverse_pdr"):
        stated = ratios(links, "reverse_pdr")
        back = np.where(np.isnan(stated), back, stated)
    each_way = or_the_other_way(np.column_stack([along, back]))
    loses_acks = np.zeros(len(links), bool) if is_round_trip else ~np.isnan(along + back)
    return LinkDelivery(each_way[:, :, None], loses_acks)


def ratios(table: Table, role: Column) -> Floats:
    return table.within(role, 0, 1, "give a ratio from 0 to 1, or add %")


def mean_signals(table: Table, ends: Ints, size: int) -> Signals | None:
    """Average RSSI in dB over each ordered pair's rows. Empty cells were not heard."""
    if not table.has("rssi"):
        return None
    if not _holds_dbm(table):
        note(f"Left out {table.name('rssi')!r}, which does not hold dBm.")
        return None
    remedy = "give dBm below 0, leave it empty if nothing was heard, or pass "
    remedy += f"`column='ignore={table.name('rssi')}'`"
    rssi_dbm = table.within("rssi", -300, -np.finfo(float).tiny, remedy)
    heard = np.isfinite(rssi_dbm) & (ends[:, 0] != ends[:, 1])
    if not heard.any():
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
    if listing.signals:
        return listing.signals
    size = len(listing.nodes)
    signals = mean_signals(listing.links, listing.ends, size)
    if signals is None:
        return None
    _check_one_band_a_pair(listing)
    pairs = np.column_stack([signals.sender, signals.receiver])
    if np.isin(pair_keys(pairs[:, ::-1], size), pair_keys(pairs, size), assume_unique=True).any():
        return signals
    note(f"Took the RSSI of {counted(len(pairs), 'pair')} to hold both ways, as none lists both.")
    return Signals(pairs.ravel(), pairs[:, ::-1].ravel(), signals.rssi_dbm.repeat(2))


def _check_one_band_a_pair(listing: Listing) -> None:
    """The mean of two bands' signals would make a dead link look alive."""
    if listing.bands is None:
        return
    links = listing.links
    rows = np.flatnonzero(links.is_filled("rssi") & (listing.bands != ""))
    first, pair = first_of_each(pair_keys(listing.ends[rows], len(listing.nodes)))
    others = rows[listing.bands[rows] != listing.bands[rows[first]][pair]]
    if others.size:
        raise links.error(
            others[0],
            "this pair has an RSSI on two bands, and only one can be used. Keep one band's RSSI, "
            f"or pass `column='ignore={links.name('rssi')}'`.",
        )
