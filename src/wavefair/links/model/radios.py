"""Which of a node's radios serves each of its links."""

import heapq
from dataclasses import replace

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.lists import grouped
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Transmissions


def with_counts(network: Network, radios: int | None) -> Network:
    """Give so many radios to each node that has no count of its own."""
    if radios is None or radios == 1:
        return network
    if network.conflicts is not None:
        raise InputError("A conflict graph has no nodes to give `radios`. Leave them out.")
    own = np.zeros(network.num_nodes, int) if network.radio_counts is None else network.radio_counts
    return replace(network, radio_counts=np.where(own > 0, own, radios))


def open_ends(network: Network) -> Bools:
    """Return (num_links, 2): the ends that are still to be given one of several radios."""
    if network.radio_counts is None:
        return np.zeros(network.ends.shape, bool)
    return ((network.radio_counts > 1) & ~has_names(network))[network.ends]


def has_names(network: Network) -> Bools:
    """Return whether each node has a named radio."""
    is_named = np.zeros(network.num_nodes, bool)
    if network.radios is not None:
        is_named[network.ends[network.radios != ""]] = True
    return is_named


def balanced(network: Network, load: Floats) -> Network:
    """Deal each node's links out to its radios, heaviest first and each to the least loaded."""
    is_open = open_ends(network)
    if network.radio_counts is None or not is_open.any():
        return network
    number, bins = np.zeros(network.ends.shape, int), {}
    links, sides = np.nonzero(is_open)
    for place in np.argsort(-load[links], kind="stable").tolist():
        link, side = links[place], sides[place]
        node = network.ends[link, side]
        if node not in bins:
            bins[node] = [(0.0, 0, radio) for radio in range(network.radio_counts[node])]
        held, count, number[link, side] = bins[node][0]
        heapq.heapreplace(bins[node], (held + load[link], count + 1, int(number[link, side])))
    return numbered(network, number)


def fitted_to(network: Network, sent: Transmissions) -> Network:
    """Take a schedule's own radios; failing those, part the links that it has active together."""
    is_open = open_ends(network)
    if network.radio_counts is None or not is_open.any():
        return network
    number = np.full(network.ends.shape, -1) if sent.radios is None else sent.radios.copy()
    slots_of = grouped(sent.link, sent.slot, network.num_links)
    taken: dict[tuple[int, int], set[int]] = {}
    for link in np.lexsort((-slots_of.sizes, number.min(axis=1) < 0)).tolist():
        slots = set(slots_of.get(link).tolist())
        for side, node in enumerate(network.ends[link].tolist()):
            busy = [
                taken.setdefault((node, radio), set())
                for radio in range(network.radio_counts[node] or 1)
            ]
            if not 0 <= number[link, side] < len(busy):
                number[link, side] = np.lexsort(
                    [[len(each) for each in busy], [len(each & slots) for each in busy]]
                )[0]
            busy[number[link, side]] |= slots
    return numbered(network, number)


def numbered(network: Network, number: Ints) -> Network:
    """Name the open ends' radios by these (num_links, 2) numbers."""
    is_open, named = open_ends(network), "" if network.radios is None else network.radios
    return replace(
        network, radios=np.where(is_open, number.astype(str), named), is_assigned=is_open
    )


def assignment(network: Network) -> Ints | None:
    """Return the numbers that `numbered` gave, or None if it gave none."""
    if network.is_assigned is None:
        return None
    return np.where(network.is_assigned, np.asarray(network.radios), "0").astype(int)


def unassigned(network: Network) -> Network:
    """Forget the radios that were chosen for the user."""
    if network.is_assigned is None:
        return network
    own = np.where(network.is_assigned, "", np.asarray(network.radios))
    return replace(network, radios=own if (own != "").any() else None, is_assigned=None)
