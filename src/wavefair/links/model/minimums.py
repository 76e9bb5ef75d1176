"""Minimum shares, and the slots that they come to."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import check_count
from wavefair.core.limits import MAX_LINK_SLOTS, MAX_SLOTS, check_limit
from wavefair.core.types import Floats, Ints
from wavefair.links.model.columns import per_link
from wavefair.links.model.network import Network
from wavefair.links.model.options import check_share

MinShare: TypeAlias = ArrayLike | Mapping[Any, float] | None
"""One share for the links without their own, one for each link, or shares by link id."""

ONCE = 1e-12
"""The default share: it rounds up to one slot, however many there are."""


def resolve_shares(network: Network, min_share: MinShare, *, unset: float = ONCE) -> Floats:
    """Return each link's minimum share. A link's own minimum wins over a single number."""
    shares = network.min_share.copy()
    if isinstance(min_share, Mapping):
        shares[network.find_links(min_share)] = checked_shares(
            list(min_share.values()), len(min_share)
        )
    elif min_share is not None:
        given = checked_shares(min_share, network.num_links)
        shares = np.where(np.isnan(shares), given, shares) if np.ndim(min_share) == 0 else given
    return np.where(np.isnan(shares), unset, shares)


def required_slots(shares: Floats, slots: int) -> Ints:
    """Return ``ceil(share * slots)``, free of float error: 0.07 of 100 slots is 7."""
    return np.ceil(shares * (slots * (1 - 1e-12))).astype(np.int64)


def with_waits(shares: Floats, max_wait: int | None, horizon: int | None = None) -> Floats:
    """Raise each minimum to the share that `max_wait` calls for: in a frame, or up to a horizon."""
    if max_wait is None:
        return shares
    turn = max_wait + 1
    return np.maximum(shares, (shares > 0) * (horizon // turn / horizon if horizon else 1 / turn))


def wait_limits(shares: Floats, max_wait: int | None, granted: Ints, required: Ints) -> Floats:
    """Return the longest wait to aim at: `max_wait` for a link with a minimum, or else 2 / share.

    A link that a relaxation has cut aims no lower than 2 / the share that it has left.
    """
    kept = np.divide(granted, required, out=np.ones(len(shares)), where=required > 0)
    with np.errstate(divide="ignore"):
        usual = np.floor(2 / (with_waits(shares, max_wait) * kept) + 1e-9)
    if max_wait is None:
        return usual
    return np.where((kept < 1) | (shares == 0), np.maximum(usual, max_wait), max_wait)


def check_slots(network: Network, slots: int) -> int:
    """Refuse a horizon or frame length that is not a count, or too long to store."""
    slots = check_count("slots", slots, most=MAX_SLOTS)
    check_limit("links times slots", network.num_links * slots, MAX_LINK_SLOTS, "Use fewer slots.")
    return slots


def relative_weights(weights: Floats, largest: float | None = None) -> Floats:
    """Divide weights by the largest, rounding away the last bits, which depend on their unit."""
    scale = weights.max() if largest is None else largest
    return (weights / (scale or 1.0)).astype(np.float32).astype(np.float64)


def checked_shares(min_share: ArrayLike, count: int) -> Floats:
    shares = per_link("min_share", min_share, count)
    is_bad = ~((shares >= 0) & (shares <= 1))
    if is_bad.any():
        check_share("min_share", float(shares[is_bad][0]))
    return shares
