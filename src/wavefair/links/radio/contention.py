"""Who stands in whose way, as the arrays that kernels read, and the rule for a success."""

from typing import NamedTuple

import numpy as np

from wavefair.core.kernel import lean_kernel
from wavefair.core.lists import Lists, grouped, no_lists
from wavefair.core.types import Bools, Ints

FULL_LOAD = 2**30
"""All the interference that a receiver can bear. Loads are integers, so sums never drift."""


class Loads(NamedTuple):
    """Summed interference. Contender c listens at receivers 2c (its target) and 2c + 1."""

    victims: Lists
    """The receivers that each contender disturbs."""
    victim_load: Ints
    sources: Lists
    """The contenders that disturb each receiver."""
    source_load: Ints


class Contention(NamedTuple):
    """The ways in which contenders exclude each other.

    A contender is a link on a channel, numbered ``channel * num_links + link``.
    """

    ends: Ints
    """(num_contenders, 2) nodes. A link of a bare conflict graph has one node of its own."""
    at_node: Lists
    """The contenders at each node. These are never listed as pairs: a hub has too many."""
    rivals: Lists
    """Each contender's pairwise conflicts, other than at a shared node."""
    loads: Loads
    """Empty unless interference is summed."""


def build_contention(
    ends: Ints, num_nodes: int, rivals: Lists | None = None, loads: Loads | None = None
) -> Contention:
    count = len(ends)
    has_two = np.flatnonzero(ends[:, 0] != ends[:, 1])
    at_node = grouped(
        np.concatenate([ends[:, 0], ends[has_two, 1]]),
        np.concatenate([np.arange(count), has_two]),
        num_nodes,
    )
    nothing = np.empty(0, np.int32)
    return Contention(
        np.array(ends, dtype=np.int32, order="C"),
        at_node,
        no_lists(count) if rivals is None else rivals,
        Loads(no_lists(0), nothing, no_lists(0), nothing) if loads is None else loads,
    )


def on_channels(links: Contention, channels: int) -> Contention:
    """Copy one channel's contention onto each channel. The copies share their nodes."""
    if channels == 1:
        return links
    count = len(links.ends)
    loads = links.loads
    return build_contention(
        np.tile(links.ends, (channels, 1)),
        len(links.at_node.start) - 1,
        links.rivals.repeated(channels, count),
        Loads(
            loads.victims.repeated(channels, 2 * count),
            np.tile(loads.victim_load, channels),
            loads.sources.repeated(channels, count),
            np.tile(loads.source_load, channels),
        ),
    )


def count_rivals(contention: Contention) -> Ints:
    """Return the sizes of `rival_lists`, without listing them."""
    ends = contention.ends
    crowds = contention.at_node.sizes - 1
    second = crowds[ends[:, 1]] * (ends[:, 0] != ends[:, 1])
    return crowds[ends[:, 0]] + second + contention.rivals.sizes


def rival_lists(contention: Contention, *, is_distinct: bool = False) -> Lists:
    """List each contender's rivals, those at its nodes too: once for each node that they share."""
    count = len(contention.ends)
    first, second = contention.ends.T
    has_two = np.flatnonzero(first != second)
    parts = contention.at_node.take(first), contention.at_node.take(second[has_two])
    owners = np.concatenate([parts[0].owners, has_two[parts[1].owners], contention.rivals.owners])
    items = np.concatenate([parts[0].items, parts[1].items, contention.rivals.items])
    pairs = np.sort((owners.astype(np.int64) * count + items)[owners != items])
    if is_distinct:
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return Lists(
        np.searchsorted(pairs, count * np.arange(count + 1)), (pairs % count).astype(np.int32)
    )


@lean_kernel
def find_successes(
    links: Contention, channel: Ints, usable: Bools, senders: Ints, succeeded: Bools
) -> None:
    """Mark the links that transmit and that nothing disturbs; `senders` is scratch, per node."""
    ends = links.ends
    rivals = links.rivals
    loads = links.loads
    for node in range(len(senders)):
        senders[node] = 0
    for link in range(len(channel)):
        senders[ends[link, 0]] += channel[link] >= 0
        senders[ends[link, 1]] += (channel[link] >= 0) & (ends[link, 0] != ends[link, 1])
    for link in range(len(channel)):
        alone = (senders[ends[link, 0]] == 1) & (senders[ends[link, 1]] == 1)
        succeeded[link] = (channel[link] >= 0) & usable[link] & alone
    if len(rivals.items) == 0 and len(loads.source_load) == 0:
        return
    for link in range(len(channel)):
        if not succeeded[link]:
            continue
        if len(loads.source_load) == 0:
            for entry in range(rivals.start[link], rivals.start[link + 1]):
                if channel[rivals.items[entry]] == channel[link]:
                    succeeded[link] = False
            continue
        # The sums alone decide here: a link that drowns its rival may itself get through.
        for receiver in range(2 * link, 2 * link + 2):
            load = 0
            for entry in range(loads.sources.start[receiver], loads.sources.start[receiver + 1]):
                if channel[loads.sources.items[entry]] == channel[link]:
                    load += loads.source_load[entry]
            if load > FULL_LOAD:
                succeeded[link] = False
