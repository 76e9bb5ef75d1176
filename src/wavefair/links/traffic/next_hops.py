"""Routes as each node's next hops, in the user's ids."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from wavefair.core.errors import InputError, check_positive
from wavefair.core.types import Floats
from wavefair.links.traffic.flows import ANY_GATEWAY, GATEWAYS
from wavefair.links.traffic.routes import DELIVERED, Routes, build_routes, destinations
from wavefair.links.traffic.traffic import Traffic


class Route(NamedTuple):
    """`node` sends the part `share` of its packets for `target` to `next_hop`.

    The target ``"*"`` is any gateway. Packets `from_gateways` have routes of their own, and the
    shares of all gateways then add up to 1.
    """

    node: Hashable
    target: Hashable
    next_hop: Hashable
    share: float = 1.0
    from_gateways: bool = False


def next_hops(traffic: Traffic, routes: Routes) -> list[Route]:
    """List the hops that carry something."""
    names, arcs = [*traffic.interference.network.nodes, ANY_GATEWAY], traffic.arcs
    target, is_downlink, _ = destinations(traffic.table)
    used = np.flatnonzero(routes.hop_loads(np.ones(len(routes.entry))))
    destination, arc = routes.destination[routes.origin[used]], routes.arc[used]
    ids = (
        [names[node] for node in nodes.tolist()]
        for nodes in (arcs.tail[arc], target[destination], arcs.head[arc])
    )
    return list(
        map(Route, *ids, routes.share[used].tolist(), (is_downlink[destination] > 0).tolist())
    )


def routes_from(traffic: Traffic, listed: Iterable[Route], shares: Floats) -> Routes:
    """Build the routes of the flows' targets. Those to other targets are passed over.

    Links that join the same nodes split a hop by what their (num_arcs,) `shares` carry.
    """
    network, (target, is_downlink, _) = traffic.interference.network, destinations(traffic.table)
    names = [ANY_GATEWAY if node == GATEWAYS else network.nodes[node] for node in target]
    known = {key: place for place, key in enumerate(zip(names, is_downlink > 0, strict=True))}
    hops, arcs, between = [], traffic.arcs, defaultdict(list)
    for arc in np.flatnonzero(np.tile(network.is_parallel, 2) & (shares > 0)).tolist():
        between[arcs.tail[arc], arcs.head[arc]].append(arc)
    carried = shares * arcs.goodput + 1e-30
    for route in (Route(*each) for each in listed):
        [link] = network.find_links([(route.node, route.next_hop)])
        arc = link + network.num_links * (network.link_ends[link][0] != route.node)
        if (destination := known.get((route.target, route.from_gateways))) is not None:
            ways = between.get((arcs.tail[arc], arcs.head[arc]), [arc])
            part = check_positive("share", route.share) / carried[ways].sum()
            hops += [(destination, way, part * carried[way]) for way in ways]
    if not hops:
        raise InputError("No route leads to a flow's target. For the gateways, that target is *.")
    destination, arc, share = np.array(hops).reshape(-1, 3).T
    routes = build_routes(
        traffic.table, traffic.arcs, destination.astype(int), arc.astype(int), share
    )
    leaving = routes.path_sums(1.0 * (routes.following == DELIVERED))
    for flow in np.flatnonzero((routes.entry >= 0) & (leaving < 1 - 1e-9))[:1].tolist():
        raise InputError(f"The route of flow {traffic.describe_flow(flow)} has a loop. Remove it.")
    return routes
