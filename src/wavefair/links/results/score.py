"""The one scorer: every figure of a schedule comes from its transmissions alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError
from wavefair.core.kernel import lean_kernel
from wavefair.core.lists import Lists
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.radio.contention import Contention, find_successes
from wavefair.links.radio.interference import Interference

_SUCCESSES, _LONGEST, _FIRST, _AFTER_LAST = range(4)


@dataclass(frozen=True, eq=False)
class Score:
    """What a schedule delivers.

    Attributes
    ----------
    succeeded : (num_transmissions,)
    successes : (num_links,)
    longest_wait : (num_links,)
        The most slots in a row without a success; infinite for a link that a frame leaves out.
    throughput
        The rates of the successes, summed, per slot.
    """

    succeeded: Bools
    successes: Ints
    longest_wait: Floats
    throughput: float


def score(
    interference: Interference,
    transmissions: Transmissions,
    *,
    rates: Floats | None = None,
) -> Score:
    """Score a schedule.

    Parameters
    ----------
    rates : (slots, num_links)
        In place of the weights. A transmission at rate 0 fails.
    """
    network, sent, count = interference.network, transmissions, interference.network.num_links
    succeeded = np.ones(len(sent), dtype=bool) if rates is None else rates[sent.slot, sent.link] > 0
    tallies = np.zeros((4, count), np.int64)
    scratch = (
        np.full(count, IDLE, np.int8),
        np.empty(len(interference.links.at_node.start) - 1, np.int32),
        np.empty(count, dtype=bool),
    )
    links = Lists(sent.slot_starts(), np.ascontiguousarray(sent.link, np.int32))
    channels = np.ascontiguousarray(sent.channel, np.int8)
    _tally(interference.links, interference.usable, links, channels, scratch, succeeded, tallies)
    successes, longest, first, after_last = tallies
    longest = np.maximum(longest, sent.slots - after_last + first * sent.repeats, dtype=float)
    longest[(successes == 0) & sent.repeats] = np.inf
    if rates is None:
        carried = network.weights @ successes
    else:
        carried = rates[sent.slot[succeeded], sent.link[succeeded]].sum(dtype=np.float64)
    return Score(succeeded, successes, longest, float(carried) / sent.slots)


@lean_kernel
def _tally(
    net: Contention,
    usable: Bools,
    links: Lists,
    channels: Ints,
    scratch: tuple[Ints, Ints, Bools],
    succeeded: Bools,
    tallies: Ints,
) -> None:
    """Strike out each slot's failures, and tally each link's successes and waits."""
    channel, senders, clear = scratch
    for slot in range(len(links.start) - 1):
        entries = range(links.start[slot], links.start[slot + 1])
        if links.start[slot] == links.start[slot + 1]:
            continue
        for entry in entries:
            channel[links.items[entry]] = channels[entry]
        find_successes(net, channel, usable, senders, clear)
        for entry in entries:
            link = links.items[entry]
            clear[link] &= channel[link] >= 0  # a link's one radio cannot send twice in a slot
            channel[link] = -1
        for entry in entries:
            link = links.items[entry]
            succeeded[entry] &= clear[link]
            if succeeded[entry]:
                tallies[_FIRST, link] += slot * (tallies[_SUCCESSES, link] == 0)
                tallies[_SUCCESSES, link] += 1
                wait = slot - tallies[_AFTER_LAST, link]
                tallies[_LONGEST, link] = max(tallies[_LONGEST, link], wait)
                tallies[_AFTER_LAST, link] = slot + 1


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
