"""Networks with links added or removed."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wavefair.core.errors import InputError
from wavefair.core.types import Bools
from wavefair.links.model.network import LINK_COLUMNS, TWO_WAY_COLUMNS, Network, Signals
from wavefair.links.model.radios import unassigned
from wavefair.links.model.wires import Wires

_Scalar = TypeVar("_Scalar", bound=np.generic)


def with_links(
    network: Network,
    links: Iterable[Sequence[Hashable]],
    *,
    ids: Sequence[Hashable],
    weights: ArrayLike,
    min_share: ArrayLike,
) -> Network:
    """Return the network with more links after its own. New nodes have no position."""
    if network.conflicts is not None:
        raise InputError("A conflict graph has no nodes to link. Pass a new graph to update().")
    network = unassigned(network)
    added = Network.from_links(
        links,
        ids=ids,
        weights=weights,
        min_share=min_share,
        directed=network.directed,
        nodes=network.nodes,
    )
    for link in (*added.link_ends, *added.link_names):
        if link in network.link_index:
            raise InputError(f"The network already has link {link!r}. Change it with update().")
    columns: dict[str, Any] = {
        name: _extended(getattr(network, name), added.num_links, plain)
        for name, plain in LINK_COLUMNS.items()
    }
    if added.rate_parts is not None:
        parts = network.rate_parts
        columns["rate_parts"] = np.concatenate(
            [np.ones((network.num_links, 2)) if parts is None else parts, added.rate_parts]
        )
    return replace(
        with_nodes(network, added.nodes),
        ends=np.concatenate([network.ends, added.ends]),
        weights=np.concatenate([network.weights, added.weights]),
        min_share=np.concatenate([network.min_share, added.min_share]),
        link_names=network.link_ids + added.link_ids if len(network.link_names) + len(ids) else (),
        notes=(),
        **columns,
    )


def with_nodes(network: Network, nodes: Iterable[Hashable]) -> Network:
    """Add those of the nodes that the network lacks, without links or positions."""
    nodes = list(dict.fromkeys([*network.nodes, *nodes]))
    count = len(nodes) - network.num_nodes
    return replace(
        network,
        nodes=nodes,
        positions_m=_extended(network.positions_m, count, np.nan),
        radio_counts=_extended(network.radio_counts, count, 0),
        is_leaf=_extended(network.is_leaf, count, False),
    )


def _extended(values: NDArray[_Scalar] | None, rows: int, plain: object) -> NDArray[_Scalar] | None:
    if values is None:
        return None
    return np.concatenate([values, np.full((rows, *values.shape[1:]), plain)])


def without_links(
    network: Network, *, links: Iterable[Hashable] = (), nodes: Iterable[Hashable] = ()
) -> Network:
    """Return the network without these links, and without these nodes and their links."""
    kept = np.ones(network.num_links, dtype=bool)
    kept[network.find_links([links] if isinstance(links, str) else links)] = False
    leaving = {nodes} if isinstance(nodes, str) else set(nodes)
    if unknown := leaving.difference(network.nodes):
        raise InputError(f"The network has no node {unknown.pop()!r}.")
    stays = np.array([node not in leaving for node in network.nodes])
    if leaving:
        kept &= stays[network.ends].all(axis=1)
    if not kept.any():
        raise InputError("That would leave no link. Keep one, and mark it unavailable in step().")
    return with_only_nodes(network.subset(kept), stays) if leaving else network.subset(kept)


def with_only_nodes(network: Network, stays: Bools) -> Network:
    """Drop nodes that have no link, with their positions and signals."""
    renumbered = np.cumsum(stays, dtype=np.int32) - 1
    signals = network.signals
    if signals is not None:
        kept = stays[signals.sender] & stays[signals.receiver]
        sender = renumbered[signals.sender[kept]]
        receiver = renumbered[signals.receiver[kept]]
        signals = Signals(sender, receiver, signals.rssi_dbm[kept])
    is_wired = stays[network.wires.ends].all(axis=1)
    return replace(
        network,
        wires=Wires(renumbered[network.wires.ends[is_wired]], network.wires.rates[is_wired]),
        is_leaf=None if network.is_leaf is None else network.is_leaf[stays],
        nodes=list(compress(network.nodes, stays)),
        ends=renumbered[network.ends],
        positions_m=None if network.positions_m is None else network.positions_m[stays],
        radio_counts=None if network.radio_counts is None else network.radio_counts[stays],
        signals=signals,
    )


def in_both_directions(network: Network) -> Network:
    """Make two directed links of each link."""

    def doubled(name: str) -> NDArray[np.generic] | None:
        if (values := getattr(network, name)) is None:
            return None
        turned = values[:, ::-1] if name in (*TWO_WAY_COLUMNS, "ends") else values
        return np.stack([values, turned], axis=1).reshape(-1, *values.shape[1:])

    columns: dict[str, Any] = {name: doubled(name) for name in (*LINK_COLUMNS, "ends")}
    columns["rate_parts"] = None
    return replace(
        network,
        **columns,
        weights=network.rates.ravel(),
        min_share=network.min_share.repeat(2),
        directed=True,
        link_names=(),
        notes=(*network.notes, "Made two directed links of each link."),
    )
