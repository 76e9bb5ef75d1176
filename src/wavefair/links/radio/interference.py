"""Interference: which links can share a slot."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_CONFLICTS, check_limit
from wavefair.core.lists import grouped
from wavefair.core.options import takes
from wavefair.core.progress import report
from wavefair.core.types import Bools, Ints
from wavefair.links.model.network import Network
from wavefair.links.model.radios import balanced, with_counts
from wavefair.links.radio import hearing
from wavefair.links.radio.contention import (
    Contention,
    build_contention,
    find_successes,
    on_channels,
)
from wavefair.links.radio.options import RadioOptions

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, repr=False)
class Interference:
    """The rules of a slot. A slot is (num_links,) channels, with `IDLE` for the silent links.

    Attributes
    ----------
    links
        The contention on one channel.
    usable : (num_links,)
        False for a link too weak to succeed even alone.
    """

    network: Network
    name: str
    channels: int
    links: Contention
    usable: Bools
    options: RadioOptions = field(default_factory=RadioOptions)

    def rebuilt(self, network: Network) -> "Interference":
        """Return the same model on another network."""
        return interference_of(network, self.options)

    @cached_property
    def contention(self) -> Contention:
        """The contention over all channels."""
        return on_channels(self.links, self.channels)

    @property
    def is_summed(self) -> bool:
        """Whether several links together can drown one that none of them conflicts with."""
        return len(self.links.loads.source_load) > 0

    @property
    def is_matching(self) -> bool:
        """Whether shared nodes are the only conflicts."""
        return self.network.conflicts is None and not (
            self.links.rivals.items.size or self.is_summed
        )

    @cached_property
    def degree(self) -> Ints:
        """How many links each link conflicts with on one channel."""
        at_ends = (self.links.at_node.sizes - 1)[self.links.ends].sum(axis=1)
        return at_ends - (self.reverse >= 0) + self.links.rivals.sizes

    @cached_property
    def reverse(self) -> Ints:
        """For each link A->B the index of B->A, or -1."""
        found = np.full(self.network.num_links, -1, np.int32)
        if self.network.directed:
            source, target = self.links.ends.astype(np.int64).T
            size = self.network.num_radios
            _, forth, back = np.intersect1d(
                source * size + target, target * size + source, return_indices=True
            )
            found[forth] = back
        return found

    def successes(self, channel: Ints) -> Bools:
        """Return which links get through in this slot."""
        succeeded = np.empty(len(channel), dtype=bool)
        senders = np.empty(len(self.links.at_node.start) - 1, np.int32)
        find_successes(self.links, np.asarray(channel, np.int8), self.usable, senders, succeeded)
        return succeeded

    def can_join(self, link: int, on_channel: int, channel: Ints) -> bool:
        """Return whether `link` would get through in this slot, and spoil no other link."""
        joined = np.array(channel, np.int8)
        joined[link] = on_channel
        after = self.successes(joined)
        return bool(after[link] and (after >= self.successes(channel)).all())

    def neighbours(self, link: int) -> Ints:
        """Return the links that conflict with `link` on one channel."""
        at_ends = [self.links.at_node.get(node) for node in self.links.ends[link]]
        found = np.unique(np.concatenate([*at_ends, self.links.rivals.get(link)]))
        return found[found != link]

    def conflict_graph(self) -> "csr_array":
        """Return the (num_links, num_links) 0/1 matrix of pairwise conflicts on one channel."""
        check_limit("conflicts", self.degree.sum() / 2, MAX_CONFLICTS, "Use a smaller network.")
        count = self.network.num_links
        at_node = self.links.at_node.to_matrix(count, bool)
        graph = (at_node.T @ at_node + self.links.rivals.to_matrix(count, bool)).tocsr()
        graph.setdiag(False)
        graph.eliminate_zeros()
        return graph.astype(np.float32)


@takes(RadioOptions)
def build_interference(network: Network, radio: RadioOptions) -> Interference:
    """Work out which of a network's links can share a slot.

    Returns
    -------
    Interference
        The rules of a slot.
    """
    return interference_of(network, radio)


def interference_of(network: Network, radio: RadioOptions) -> Interference:
    count = network.num_links
    if count == 0:
        raise InputError("The network has no links. Add some, or loosen the filter.")
    default = "shared-node" if network.signals is None else "measured"
    name = radio.interference or default
    if (name == "range") != (radio.interference_range_m is not None):
        raise InputError("`interference='range'` and `interference_range_m` go together.")

    usual = RadioOptions()
    if name != "measured" and (radio.sinr_db, radio.noise_dbm) != (usual.sinr_db, usual.noise_dbm):
        raise InputError(
            f"`sinr_db` and `noise_dbm` do nothing under {name} interference. Leave them out, "
            "or use `interference='measured'` on a network with signal strengths."
        )

    report("finding the conflicts")
    network = balanced(with_counts(network, radio.radios), np.ones(count))
    ends, num_nodes, rivals, loads = network.radio_ends, network.num_radios, None, None
    usable = np.ones(count, dtype=bool)
    if network.conflicts is not None:
        if name != "shared-node":
            raise InputError(f"A conflict graph lists its own conflicts; leave out {name!r}.")
        name, num_nodes = "conflict-graph", count
        ends = np.arange(count).repeat(2).reshape(-1, 2)
        rivals = grouped(network.conflicts.ravel(), network.conflicts[:, ::-1].ravel(), count)
    elif name == "two-hop":
        rivals = hearing.two_hop_rivals(network)
    elif radio.interference_range_m is not None:
        rivals = hearing.range_rivals(network, radio.interference_range_m)
    elif name == "measured":
        rivals, loads, usable = hearing.measured_loads(network, radio.sinr_db, radio.noise_dbm)
    links = build_contention(ends, num_nodes, rivals, loads)
    entries = count + len(links.rivals.items) / 2 + len(links.loads.source_load) / 4
    check_limit(
        "conflicts over all channels", entries * radio.channels, MAX_CONFLICTS, "Use fewer."
    )
    options = replace(RadioOptions.of(radio), radios=None)  # the network has their counts now
    return Interference(network, name, radio.channels, links, usable, options)
