"""Networks with links added or removed."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError
from wavefair.links.model.network import Network


def with_links(
    network: Network,
    links: Iterable[Sequence[Hashable]],
    *,
    weights: ArrayLike,
    min_share: ArrayLike,
) -> Network:
    """Return the network with more links after its own. New nodes have no position."""
    if network.conflicts is not None:
        raise InputError("A conflict graph has no nodes to link. Pass a new graph to update().")
    added = Network.from_links(
        links, weights=weights, min_share=min_share, directed=network.directed, nodes=network.nodes
    )
    for link in added.link_ids:
        if link in network.link_index:
            raise InputError(f"The network already has link {link!r}. Change it with update().")
    positions_m = network.positions_m
    if positions_m is not None:
        new_rows = ((0, added.num_nodes - network.num_nodes), (0, 0))
        positions_m = np.pad(positions_m, new_rows, constant_values=np.nan)
    return Network(
        added.nodes,
        np.concatenate([network.ends, added.ends]),
        np.concatenate([network.weights, added.weights]),
        np.concatenate([network.min_share, added.min_share]),
        network.directed,
        positions_m,
        network.signals,
    )


def without_links(
    network: Network, *, links: Iterable[Any] = (), nodes: Iterable[Hashable] = ()
) -> Network:
    """Return the network without these links, and without any link of these nodes."""
    kept = np.ones(network.num_links, dtype=bool)
    kept[network.find_links([links] if isinstance(links, str) else links)] = False
    if leaving := {nodes} if isinstance(nodes, str) else set(nodes):
        if unknown := leaving.difference(network.nodes):
            raise InputError(f"The network has no node {unknown.pop()!r}.")
        is_leaving = np.array([node in leaving for node in network.nodes])
        kept &= ~is_leaving[network.ends].any(axis=1)
    if not kept.any():
        raise InputError("That would leave no link. Keep one, and mark it unavailable in step().")
    return network.subset(kept)
