"""Groups of links of which only so many can be active at once: the source of every proof."""

from typing import NamedTuple

import numpy as np

from wavefair.core.lists import Lists, grouped, joined, no_lists
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.proofs.odd_sets import overloaded_odd_sets
from wavefair.links.radio.cliques import grow_cliques
from wavefair.links.radio.interference import Interference

NODE, CLIQUE, ODD_SET, WIRE = range(4)
NEARLY = 0.85
"""A group with this load is watched, as it has few slots to spare."""

FULL = 1 + 1e-9
"""A load above this is an overload, and no rounding error."""

_QUICK_RIVALS = 1_000_000  # in a hurry, cliques are not searched among more


class Groups(NamedTuple):
    """In any slot, at most ``capacity[g]`` of the links in group g succeed."""

    members: Lists
    capacity: Ints
    kind: Ints

    @property
    def size(self) -> int:
        return len(self.capacity)

    def loads(self, shares: Floats) -> Floats:
        """Return how much of each group's time these shares take; 1 is all of it."""
        return self.members.sums(shares) / self.capacity

    def where(self, chosen: Bools) -> "Groups":
        positions = np.flatnonzero(chosen)
        return Groups(self.members.take(positions), self.capacity[positions], self.kind[positions])

    def plus(self, other: "Groups") -> "Groups":
        return Groups(
            joined(self.members, other.members),
            np.concatenate([self.capacity, other.capacity]),
            np.concatenate([self.kind, other.kind]),
        )


def basic_groups(interference: Interference) -> Groups:
    """Return the links at each node, and a large clique around each link that has rivals."""
    nodes = _groups(interference.links.at_node, 1, NODE)
    nodes = nodes.where(nodes.members.sizes > 0)
    if not interference.links.rivals.items.size:
        return nodes
    return nodes.plus(_cliques(interference, interference.degree.astype(np.float64)))


def pooled_groups(interference: Interference) -> Groups:
    """Return groups that hold however the links are dealt out to the radios that were counted."""
    network = interference.network
    groups = basic_groups(interference)
    if network.is_assigned is None or network.radio_counts is None:
        return groups
    pool = np.where(network.is_assigned, network.num_radios + network.ends, network.radio_ends)
    capacity = np.r_[np.ones(network.num_radios, int), network.radio_counts]
    if interference.name != "shared-node":
        bands = 1 if network.bands is None else len(np.unique(network.bands))
        capacity = np.minimum(capacity, interference.channels * bands)
    links = np.arange(network.num_links).repeat(2)
    pools = _groups(grouped(pool.ravel(), links, len(capacity)), capacity, NODE)
    free = np.flatnonzero(network.is_assigned.all(axis=1))
    alone = _groups(grouped(np.arange(len(free)), free, len(free)), 1, CLIQUE)
    return (
        pools.where(pools.members.sizes > 0).plus(alone).plus(groups.where(groups.kind == CLIQUE))
    )


def wire_groups(members: Ints) -> Groups:
    """Return a group for each direction of a wire, which takes turns with nothing."""
    return _groups(grouped(np.arange(len(members)), members, len(members)), 1, WIRE)


def overloaded_groups(
    interference: Interference, shares: Floats, *, is_hurried: bool = False, ignored: float = 0
) -> Groups:
    """Search for cliques and odd sets that these shares overload, given that no node is.

    In a hurry, a search for cliques that would take long is left out. `ignored` is as for
    `overloaded_odd_sets`.
    """
    found = _groups(no_lists(0), 1, CLIQUE)
    if 0 < interference.links.rivals.items.size < (_QUICK_RIVALS if is_hurried else np.inf):
        found = _cliques(interference, shares)
    if interference.network.conflicts is None:
        found = found.plus(
            _groups(*overloaded_odd_sets(interference.links, shares, ignored), ODD_SET)
        )
    return found.where(found.loads(shares) > FULL)


def fullest_groups(
    interference: Interference, groups: Groups, shares: Floats, *, is_hurried: bool = False
) -> Groups:
    """Add the groups that would fill first if all shares were scaled up or down together."""
    while shares.any():
        fuller = overloaded_groups(
            interference, shares / groups.loads(shares).max(), is_hurried=is_hurried
        )
        if not fuller.size:
            break
        groups = groups.plus(fuller)
    return groups


def nearly_full_groups(interference: Interference, shares: Floats) -> Groups:
    """Search for cliques and odd sets that these shares fill to `NEARLY` or more."""
    return overloaded_groups(interference, within_nodes(interference, shares / NEARLY))


def within_nodes(interference: Interference, shares: Floats) -> Floats:
    """Scale down the shares at each overloaded node, until none is."""
    load = interference.links.at_node.sums(shares).clip(1)
    return shares / np.maximum(*load[interference.links.ends.T])


def _cliques(interference: Interference, weights: Floats) -> Groups:
    return _groups(grow_cliques(interference, weights), interference.channels, CLIQUE)


def _groups(members: Lists, capacity: Ints | int, kind: int) -> Groups:
    count = len(members.start) - 1
    return Groups(members, np.full(count, capacity, np.int64), np.full(count, kind, np.int8))
