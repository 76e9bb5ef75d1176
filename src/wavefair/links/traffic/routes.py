"""Where packets may go next.

Packets with one destination share a queue at each node, which we call a station. A hop takes
packets from one station over an arc to the next. Packets from the gateways start in one station
that every gateway can send from, since a wire joins them.
"""

from typing import NamedTuple

import numpy as np

from wavefair.core.lists import Lists, grouped
from wavefair.core.types import Floats, Ints
from wavefair.links.traffic.arcs import Arcs
from wavefair.links.traffic.flows import GATEWAYS, FlowTable

DELIVERED = -1
"""In place of the station after a packet's last hop."""

NO_ROUTE = DELIVERED
"""In place of any station that does not exist, which is how `build_routes` marks a last hop."""


class Routes(NamedTuple):
    """Stations are sorted by destination, and hops by their station.

    Attributes
    ----------
    entry : (num_flows,)
        The station that each flow's packets join, or `NO_ROUTE`.
    node, destination : (num_stations,)
        The gateways' shared station is at node ``num_nodes``. See `destinations`.
    first_hop : (num_stations + 1,)
    origin, arc, following, share : (num_hops,)
        The station before, the arc, the station after or `DELIVERED`, and the hop's part of its
        station's packets.
    on_arc
        The hops over each arc.
    """

    entry: Ints
    node: Ints
    destination: Ints
    first_hop: Ints
    origin: Ints
    arc: Ints
    following: Ints
    share: Floats
    on_arc: Lists

    def hop_loads(self, demand: Floats) -> Floats:
        """Return what each hop carries when the flows send `demand`."""
        count = len(self.node)
        is_routed = self.entry != NO_ROUTE
        moving = np.bincount(self.entry[is_routed], demand[is_routed], count)
        through = np.zeros(count)
        goes_on = self.following != DELIVERED
        for _ in range(count):  # routes have no loops, so this ends after the longest one
            if not moving.any():
                break
            through += moving
            moving = np.bincount(
                self.following[goes_on], (moving[self.origin] * self.share)[goes_on], count
            )
        return through[self.origin] * self.share

    def path_sums(self, values: Floats) -> Floats:
        """Return the mean sum of (num_hops,) values along each flow's paths."""
        sums: Floats = np.zeros(len(self.node) + 1)  # the last stays 0, for a station of -1
        for _ in range(len(self.node)):
            after = np.bincount(
                self.origin, self.share * (values + sums[self.following]), len(sums)
            )
            if np.array_equal(after, sums):
                break
            sums[:] = after
        return sums[self.entry]

    def arc_loads(self, demand: Floats) -> Floats:
        return self.on_arc.sums(self.hop_loads(demand))


class Destinations(NamedTuple):
    """The distinct pairs of a target and whether its packets start at the gateways."""

    target: Ints
    is_downlink: Ints
    of_flow: Ints


def destinations(flows: FlowTable) -> Destinations:
    keys, of_flow = np.unique(2 * flows.target + (flows.source == GATEWAYS), return_inverse=True)
    return Destinations(keys >> 1, keys & 1, of_flow)


def build_routes(
    flows: FlowTable, arcs: Arcs, destination: Ints, arc: Ints, amount: Floats
) -> Routes:
    """Join hops, each given by its destination and arc. A station splits by their `amount`."""
    target, is_downlink, of_flow = destinations(flows)
    nodes = len(flows.is_gateway)
    is_gateway = flows.is_gateway

    def has_arrived(node: Ints) -> Ints:
        return (node == target[destination]) | (
            is_gateway[node] & (target[destination] == GATEWAYS)
        )

    def key(destination: Ints, node: Ints) -> Ints:
        is_shared = (is_downlink[destination] > 0) & ((node == GATEWAYS) | is_gateway[node])
        return destination.astype(np.int64) * (nodes + 1) + np.where(is_shared, nodes, node)

    before = key(destination, arcs.tail[arc])
    after = key(destination, arcs.head[arc])
    is_last = has_arrived(arcs.head[arc])
    goes_on = arcs.relays[arcs.head[arc]] & (after % (nodes + 1) < nodes)
    kept = np.flatnonzero(~has_arrived(arcs.tail[arc]) & (is_last | goes_on))
    kept = kept[np.lexsort((arc[kept], before[kept]))]
    keys, first_hop, origin = np.unique(before[kept], return_index=True, return_inverse=True)

    def station(wanted: Ints) -> Ints:
        place = np.searchsorted(keys, wanted)
        return np.where(np.append(keys, -1)[place] == wanted, place, NO_ROUTE).astype(np.int32)

    following = station(after[kept])
    is_dead_end = (following == NO_ROUTE) & ~is_last[kept]
    if is_dead_end.any():
        kept = kept[~is_dead_end]
        return build_routes(flows, arcs, destination[kept], arc[kept], amount[kept])
    return Routes(
        station(key(of_flow, flows.source)),
        (keys % (nodes + 1)).astype(np.int32),
        (keys // (nodes + 1)).astype(np.int32),
        np.append(first_hop, len(kept)).astype(np.int32),
        origin.astype(np.int32),
        arc[kept].astype(np.int32),
        following,
        amount[kept] / np.bincount(origin, amount[kept])[origin],
        grouped(arc[kept], np.arange(len(kept)), len(arcs.tail)),
    )
