"""Routes in the user's ids: as each node's next hops, and as a schedule's `Moves`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from wavefair.core.errors import InputError, check_positive
from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import Destination, Moves, Vanished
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


def destinations_of(traffic: Traffic) -> list[Destination]:
    target, is_downlink, _ = destinations(traffic.table)
    nodes = traffic.interference.network.nodes
    return [
        Destination(ANY_GATEWAY if node == GATEWAYS else nodes[node], bool(from_gateways))
        for node, from_gateways in zip(target.tolist(), is_downlink.tolist(), strict=True)
    ]


def moves_along(traffic: Traffic, routes: Routes) -> Moves:
    """List the hops of a frame that carry something."""
    used = np.flatnonzero(routes.hop_loads(np.ones(len(routes.entry))))
    destination = routes.destination[routes.origin[used]]
    return Moves(None, routes.arc[used], destination, routes.share[used], destinations_of(traffic))


def next_hops(traffic: Traffic, moves: Moves) -> list[Route]:
    nodes = traffic.interference.network.nodes
    arcs = traffic.arcs
    columns = arcs.tail[moves.arc], arcs.head[moves.arc], moves.destination, moves.amount
    found = []
    for tail, head, place, amount in zip(*(each.tolist() for each in columns), strict=True):
        target, from_gateways = moves.destinations[place]
        found.append(Route(nodes[tail], target, nodes[head], amount, from_gateways))
    return found


def moves_of(
    traffic: Traffic, listed: Iterable[Route], shares: Floats
) -> tuple[Moves, list[Vanished]]:
    """Put next hops on arcs, and return apart those that have none.

    Arcs that join the same nodes split a hop by what their (num_arcs,) `shares` carry.
    """
    network = traffic.interference.network
    arcs = traffic.measured
    between = defaultdict(list)
    for arc, (tail, head) in enumerate(network.arc_ends.tolist()):
        if not (network.directed and arcs.num_links <= arc < 2 * arcs.num_links):
            between[network.nodes[tail], network.nodes[head]].append(arc)
    carried = shares * arcs.goodput
    places: dict[Destination, int] = {}
    hops = []
    vanished = []
    for route in (Route(*each) for each in listed):
        destination = Destination(route.target, route.from_gateways)
        if not (ways := between[route.node, route.next_hop]):
            vanished.append(Vanished(route.node, route.next_hop, frozenset([destination])))
            continue
        place = places.setdefault(destination, len(places))
        share = check_positive("share", route.share)
        if total := carried[ways].sum():
            hops += [(way, place, share * carried[way] / total) for way in ways if carried[way]]
        else:
            hops.append((ways[0], place, share))
    arc, destination_place, amount = np.reshape(hops, (-1, 3)).T
    moves = Moves(None, arc.astype(int), destination_place.astype(int), amount, list(places))
    return moves, vanished


def own_destinations(traffic: Traffic, moves: Moves) -> Ints:
    """Return each move's place among the flows' destinations, or -1 if no flow goes there."""
    known = {each: place for place, each in enumerate(destinations_of(traffic))}
    return np.array([known.get(each, -1) for each in moves.destinations], int)[moves.destination]


def routes_of(traffic: Traffic, moves: Moves) -> Routes:
    """Build the routes of a frame's moves. Those to where no flow goes are passed over."""
    destination = own_destinations(traffic, moves)
    is_used = destination >= 0
    routes = build_routes(
        traffic.table, traffic.arcs, destination[is_used], moves.arc[is_used], moves.amount[is_used]
    )
    leaving = routes.path_sums(1.0 * (routes.following == DELIVERED))
    has_loop = (routes.entry >= 0) & (leaving < 1 - 1e-9)
    if has_loop.any():
        flow = int(has_loop.argmax())
        raise InputError(f"The route of flow {traffic.describe_flow(flow)} has a loop. Remove it.")
    return routes


def flows_over(traffic: Traffic, link: Vanished, moves: Moves, gone: list[Vanished]) -> list[int]:
    """Return the flows whose packets were to cross one of the links that are `gone`."""
    nodes = traffic.interference.network.nodes
    arcs = traffic.arcs
    own = destinations_of(traffic)
    of_flow = destinations(traffic.table).of_flow
    found = []
    for place, destination in enumerate(own):
        if destination not in link.destinations:
            continue
        senders = defaultdict(set)
        is_alike = np.array([each == destination for each in moves.destinations], bool)
        for arc in np.unique(moves.arc[is_alike[moves.destination]]).tolist():
            senders[nodes[arcs.head[arc]]].add(nodes[arcs.tail[arc]])
        for each in gone:
            if destination in each.destinations:
                senders[each.target].add(each.source)
        upstream = {link.source}
        waiting = [link.source]
        while waiting:
            new = senders[waiting.pop()] - upstream
            upstream |= new
            waiting += new
        for flow in np.flatnonzero(of_flow == place).tolist():
            if destination.from_gateways or nodes[traffic.table.source[flow]] in upstream:
                found.append(flow)
    return sorted(found)
