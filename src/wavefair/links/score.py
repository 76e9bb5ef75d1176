"""The one scorer: every figure of a schedule comes from its transmissions alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.interference import Interference
from wavefair.links.network import Network
from wavefair.links.transmissions import IDLE, Transmissions


@dataclass(frozen=True, eq=False)
class Score:
    """What a schedule delivers.

    Attributes
    ----------
    succeeded : (num_transmissions,)
    successes : (num_links,)
    longest_wait : (num_links,)
        The most slots in a row without a success.
    throughput
        The rates of the successes, summed, per slot.
    """

    succeeded: Bools
    successes: Ints
    longest_wait: Ints
    throughput: float


def score(
    interference: Interference,
    transmissions: Transmissions,
    *,
    rates: Floats | None = None,
    repeats: bool = False,
) -> Score:
    """Score a schedule.

    Parameters
    ----------
    rates : (slots, num_links)
        In place of the weights. A transmission at rate 0 fails.
    repeats
        Whether this is a frame, whose waits run on into its next repetition.
    """
    network, slots = interference.network, transmissions.slots
    count, starts = network.num_links, transmissions.slot_starts()
    succeeded = np.empty(len(transmissions), dtype=bool)
    successes, longest, first = (np.zeros(count, np.int64) for _ in range(3))
    last, carried = np.full(count, -1), 0.0
    for slot in np.flatnonzero(np.diff(starts)):
        entries = slice(starts[slot], starts[slot + 1])
        links = transmissions.link[entries].astype(np.intp)
        good = interference.successes(slot_channels(transmissions, entries, count))[links]
        if (np.diff(links) <= 0).any():  # a link's one radio cannot send twice in a slot
            good &= np.bincount(links)[links] == 1
        if rates is not None:
            good &= rates[slot, links] > 0
            carried += float(rates[slot, links[good]].sum(dtype=np.float64))
        succeeded[entries], links = good, links[good]
        previous = last[links]
        first[links[previous < 0]] = slot
        longest[links] = np.maximum(longest[links], slot - previous - 1)
        last[links] = slot
        successes[links] += 1
    longest = np.maximum(longest, slots - 1 - last + first * repeats)
    if rates is None:
        carried = float(network.weights @ successes)
    return Score(succeeded, successes, longest, carried / slots)


def slot_channels(transmissions: Transmissions, entries: slice, num_links: int) -> Ints:
    """Return one slot's entries as a channel for each link."""
    channel = np.full(num_links, IDLE, np.int8)
    channel[transmissions.link[entries]] = transmissions.channel[entries]
    return channel


def checked_trace(
    name: str, trace: ArrayLike | None, network: Network, slots: int
) -> Floats | None:
    """Return the first `slots` rows of a (slots, num_links) trace."""
    if trace is None:
        return None
    rows = np.asarray(trace)
    is_table = rows.ndim == 2 and rows.dtype.kind in "biuf"
    if not is_table or rows.shape[1] != network.num_links or len(rows) < slots:
        raise InputError(
            f"{name} has shape {rows.shape}; it needs a row of numbers for each of {slots} slots "
            f"and a column for each of {network.num_links} links."
        )
    return rows[:slots]
