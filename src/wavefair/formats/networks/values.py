"""Each link's weight and minimum, from its record."""

from difflib import get_close_matches

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats
from wavefair.formats.networks.listing import Listing
from wavefair.formats.networks.quality import DELIVERY, link_quality
from wavefair.formats.tables.table import Table, column_key

_MIN_SHARE = ("min_share", "minimum_share")
_QUALITY = set(map(column_key, (*DELIVERY, "etx", "source_tq", "target_tq")))
_RATES = ("weight", "rate", "ratembps", "bitrate", "datarate", "capacity", "bandwidth", "mbps")
_COSTS = ("cost", "metric", "distance", "length", "latency", "delay", "loss", "pathloss", "rtt")


def chosen_weights(listing: Listing, kept: Bools, weight: str | None, *, directed: bool) -> Floats:
    """Return the kept records' weights: the attribute `weight` names, times quality if asked."""
    key = column_key(weight or "weight")
    if key == "none" or (listing.links is None and weight is None):
        return np.ones(kept.sum())
    if listing.links is None:
        raise InputError("links made by `radius_m` have no attributes. Leave out `weight`.")
    links = listing.links.take(kept)
    if key in _QUALITY or (key == "cost" and listing.cost_is_etx):
        quality = link_quality(listing, listing.links, directed=directed)[kept]
        for row in np.flatnonzero(np.isnan(quality))[:1]:
            raise links.error(row, "it has no quality. Add it, or drop it: `where='quality>0'`.")
        return quality * link_weights(links, "weight")
    if key.startswith(_COSTS):
        raise InputError(
            f"{weight!r} is a cost, where lower is better, but a weight is a rate. "
            "Name a rate, or use `weight='quality'` for ETX or a delivery ratio."
        )
    if weight is not None:
        links.index(weight)
    elif links.find(key) is None:
        listing.notes += [
            f"Every link has weight 1; pass `weight={name!r}` if that is its rate."
            for name in links.header
            if get_close_matches(column_key(name)[:8], _RATES, cutoff=0.8)
        ]
    return link_weights(links, key)


def chosen_delivery(listing: Listing, kept: Bools, weight: str | None) -> Floats | None:
    """Return the kept records' delivery ratios, unless the weights hold or disown them."""
    key, links = column_key(weight or "weight"), listing.links
    if links is None or key in (*_QUALITY, "none", "cost"):
        return None
    if listing.two_way_delivery is not None:
        return listing.two_way_delivery[kept]
    if links.find(*DELIVERY, "etx", "source_tq", *["cost"] * listing.cost_is_etx) is None:
        return None
    along = listing.channel_delivery
    try:
        along = link_quality(listing, links, directed=True)[:, None] if along is None else along
    except InputError:
        along = np.full((len(links), 1), np.nan)  # only traffic needs it, and refuses it then
    # The other way has a record of its own, or else is as good; in a survey, it was not heard.
    return np.stack([along, np.full_like(along, 0 if listing.is_survey else np.nan)], 1)[kept]


def link_weights(links: Table, name: str) -> Floats:
    if (column := links.find(name)) is None:
        return np.ones(len(links))
    weights = links.numbers(column)
    remedy = "give every link a finite rate of at least 0, or pass `weight='none'`"
    links.require(np.isfinite(weights) & (weights >= 0), column, remedy)
    return weights


def link_min_share(links: Table) -> Floats:
    """Return each link's own minimum, or NaN where it is left empty."""
    if (column := links.find(*_MIN_SHARE)) is None:
        return np.full(len(links), np.nan)
    shares = links.numbers(column)
    is_good = (shares >= 0) & (shares <= 1) | (links.column(column) == 0)
    links.require(is_good, column, "give a share from 0 to 1, or leave it empty")
    return shares
