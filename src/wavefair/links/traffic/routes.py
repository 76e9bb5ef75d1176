"""Minimums from traffic: route each node's demand to a gateway, and see what each link carries."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from typing import Any, Unpack

import numpy as np

from wavefair.core.errors import InputError, check_number
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.minimums import MinShare, resolve_shares
from wavefair.links.model.network import Network, counted
from wavefair.links.proofs.capacity import FULL, Groups
from wavefair.links.radio.interference import RadioOptions, build_interference
from wavefair.links.results.diagnosis import diagnose

_MOST_SHARE = 1e6


@dataclass(frozen=True, eq=False, repr=False)
class Traffic:
    """Routed demands. Pass `network` to `schedule`, `plan` or `check`.

    Attributes
    ----------
    network
        The same links with their minimums. A link on a route points towards its gateway.
    demand : (num_nodes,)
        What each node sends, in the unit of the weights; 0 at gateways and unreachable nodes.
    load : (num_links,)
        What each link carries, in the same unit.
    unreachable
        Nodes that have a demand, but no route. Their demand is left out.
    max_scale
        A proven upper bound on the factor by which all demands can grow on these routes.
    fits_exactly
        Whether a long enough frame reaches that bound, as it does under shared-node interference.
    """

    network: Network
    demand: Floats
    load: Floats
    unreachable: tuple[Hashable, ...]
    max_scale: float
    fits_exactly: bool

    @property
    def max_demand(self) -> float:
        """The largest node's demand at `max_scale`."""
        return self.max_scale * float(self.demand.max())

    def carried_scale(self, shares: Floats) -> float:
        """Return the factor on all demands that a schedule with these link shares carries."""
        used = self.load > 0
        return float((shares[used] * self.network.weights[used] / self.load[used]).min())

    def summary(self, shares: Floats) -> str:
        """Describe the routes, and what a schedule with these link shares carries."""
        largest = float(self.demand.max())
        who = "a node" if self.demand[self.demand > 0].min() == largest else "at the busiest node"
        lines = [
            f"Traffic from {counted(int(np.count_nonzero(self.demand)), 'node')}, over "
            f"{counted(int(np.count_nonzero(self.load)), 'link')}.",
            "  largest demand that fits these routes in a long frame: "
            f"{'' if self.fits_exactly else 'at most '}{_rounded_down(self.max_demand)} {who} "
            f"({_rounded_down(self.max_scale)} times yours)",
            f"  this schedule carries: {_rounded_down(self.carried_scale(shares) * largest)} {who}",
        ]
        if lost := self.unreachable:
            names = ", ".join(map(str, lost[:5])) + ", ..." * (len(lost) > 5)
            lines.append(f"  without a route, so left out: {names} ({len(lost):,} in all)")
        return "\n".join(lines)

    def to_dict(self, shares: Floats) -> dict[str, Any]:
        carried = self.carried_scale(shares)
        return {
            "max_demand": self.max_demand,
            "max_scale": self.max_scale,
            "fits_exactly": self.fits_exactly,
            "carried_demand": carried * float(self.demand.max()),
            "carried_scale": carried,
            "unreachable": list(map(str, self.unreachable)),
        }


def route_traffic(
    network: Network,
    *,
    gateways: Iterable[Hashable],
    demand: float = 0.0,
    node_demands: Mapping[Any, float] | None = None,
    min_share: MinShare = None,
    **radio: Unpack[RadioOptions],
) -> Traffic:
    """Send each node's demand to a gateway along the path that takes the least airtime.

    A link's minimum share becomes its load over its weight, unless it had a larger one.

    Parameters
    ----------
    demand
        What each node sends, in the unit of the weights: with weights of 1, packets per slot.
    node_demands
        By node id, for the nodes that send something else.
    min_share
        A floor under the minimums. By default a link that carries nothing is owed nothing.
    **radio
        See `build_interference`. Routes avoid links that are too weak to succeed.
    """
    if network.conflicts is not None:
        raise InputError("A conflict graph has no nodes to route between. Leave out the gateways.")
    interference = build_interference(network, **radio)
    sinks = _find_nodes(network, [gateways] if isinstance(gateways, str) else gateways)
    if not len(sinks):
        raise InputError("Traffic needs somewhere to go. Name a gateway.")
    sent = _node_demands(network, demand, node_demands or {})
    sent[sinks] = 0
    parent, uplink = _routes(network, sinks, interference.usable & (network.weights > 0))
    is_lost = (uplink < 0) & (sent > 0)
    sent[is_lost] = 0
    if not sent.any():
        raise InputError(
            "No node with a demand has a route to a gateway. Check both, and `directed=True`."
        )

    routed = np.flatnonzero(uplink >= 0)
    load, ends = np.zeros(network.num_links), network.ends.copy()
    load[uplink[routed]] = _subtree_sums(parent, sent)[routed]
    ends[uplink[routed]] = np.column_stack([routed, parent[routed]])
    shares = np.divide(load, network.weights, out=np.zeros_like(load), where=load > 0)
    floor = resolve_shares(network, min_share, unset=0.0)
    diagnosis = diagnose(network.with_values(min_share=shares / shares.max()), **radio)
    max_scale = float(diagnosis.max_scale / shares.max())
    if floor.any():
        max_scale = _largest_scale(
            diagnosis.brief.groups, shares, floor * interference.usable, max_scale
        )
    return Traffic(
        # A link that would need more than all slots keeps that share, so that it counts as short.
        replace(network, ends=ends, min_share=np.clip(shares, floor, _MOST_SHARE)),
        sent,
        load,
        tuple(network.nodes[node] for node in np.flatnonzero(is_lost).tolist()),
        max_scale,
        # The routes form a forest, where only nodes limit the shares.
        interference.is_matching and not floor.any(),
    )


def _largest_scale(groups: Groups, shares: Floats, floor: Floats, at_most: float) -> float:
    """Bisect for the factor on `shares` at which they and the floor together fill a group."""
    fits = 0.0
    for _ in range(50):
        middle = (fits + at_most) / 2
        if groups.loads(np.maximum(middle * shares, floor)).max() <= FULL:
            fits = middle
        else:
            at_most = middle
    return at_most if fits else 0.0


def _rounded_down(value: float) -> str:
    """Keep four digits, so that a demand copied from the summary still fits."""
    return f"{float(Context(4, ROUND_DOWN).create_decimal(f'{value:.12g}')):g}"


def _find_nodes(network: Network, ids: Iterable[Hashable]) -> Ints:
    index = {node: place for place, node in enumerate(network.nodes)}
    try:
        return np.array([index[node] for node in ids], np.int32)
    except KeyError as error:
        raise InputError(
            f"The network has no node {error.args[0]!r}. Its ids look like {network.nodes[0]!r}."
        ) from error


def _node_demands(network: Network, common: float, own: Mapping[Any, float]) -> Floats:
    sent = np.zeros(network.num_nodes)
    sent[network.ends] = check_number("demand", common, least=0)
    checked = [check_number(f"demand of {node!r}", each, least=0) for node, each in own.items()]
    sent[_find_nodes(network, own)] = checked
    return sent


def _routes(network: Network, sinks: Ints, is_usable: Bools) -> tuple[Ints, Ints]:
    """Return each node's next hop and the link to it; negative at gateways and without a route."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    link = np.flatnonzero(is_usable)
    pairs = network.ends[link]
    if not network.directed:
        link, pairs = np.tile(link, 2), np.concatenate([pairs, pairs[:, ::-1]])
    outwards, shape = (pairs[:, 1], pairs[:, 0]), (network.num_nodes,) * 2
    airtime = csr_array((network.weights.max() / network.weights[link], outwards), shape)
    _, parent, _ = dijkstra(airtime, indices=sinks, min_only=True, return_predecessors=True)
    uplink = np.full(network.num_nodes, -1)
    is_chosen = parent[pairs[:, 0]] == pairs[:, 1]
    uplink[pairs[is_chosen, 0]] = link[is_chosen]
    return parent, uplink


def _subtree_sums(parent: Ints, values: Floats) -> Floats:
    """Add to each node the values of all below it, doubling the reach in each pass."""
    sums, above = values.copy(), parent.copy()
    while (below := np.flatnonzero(above >= 0)).size:
        sums += np.bincount(above[below], sums[below], len(sums))
        above[below] = above[above[below]]
    return sums
