"""Queues as a `Demand`: what each link's packets are worth, and sending them."""

import numpy as np

from wavefair.core.demand import Demand, Prices
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.transmissions import Moves
from wavefair.links.online.hop_values import (
    LIGHT,
    PACKET_RULES,
    Distances,
    Offers,
    PacketRule,
    pass_idle_slots,
    relax,
    reroute,
    value_hops,
)
from wavefair.links.traffic.arcs import whole_packets
from wavefair.links.traffic.forwarding import Sends
from wavefair.links.traffic.next_hops import destinations_of
from wavefair.links.traffic.queues import Queues
from wavefair.links.traffic.routes import Routes, build_routes, destinations
from wavefair.links.traffic.traffic import Traffic

_HOPS_FIRST = 0.8  # in local mode: 1 would count hops alone, and 0 airtime alone
_REPEAT = 0.01  # what copies without an acknowledgement are worth: a slot that nothing else needs
_SURPRISE = 0.01  # even a link that never lost a packet may lose one
_LEAST_HOPE = 1e-9  # so that a dead link is still tried in slots that nothing else needs
_MOST_HOPS = 2_000_000  # destinations times arcs, past which packets keep to planned routes


class PacketDemand:
    """Adds the packets' worth to the prices of the links' own `minimums`, if they have any."""

    def __init__(
        self, traffic: Traffic, queues: Queues, rule: PacketRule, minimums: Demand | None
    ) -> None:
        self.traffic = traffic
        self.queues = queues
        self._rule = rule
        self._minimums = minimums
        arcs = traffic.arcs
        routes = queues.paths.routes
        self._distances = _distances_for(traffic, routes, rule)
        self._offers = Offers(
            score=np.zeros(len(routes.arc)),
            following=np.empty(len(routes.arc), np.int32),
            best=np.empty(len(arcs.rate), np.int32),
            capacity=traffic.measured.rate.copy(),
            worth=np.empty(len(arcs.rate)),
        )
        self._on_air = np.arange(2 * arcs.num_links)
        self._loses_acks = (arcs.history.acks < 1).any()
        self._has_outages = arcs.outage.any()
        self._nothing = np.zeros(arcs.num_links)
        self._is_reversed: Bools = np.zeros(arcs.num_links, bool)

    def price(self, is_up: Bools, rates: Floats | None = None) -> Prices:
        arcs = self.traffic.arcs
        queues = self.queues
        offers = self._offers
        if rates is not None:
            offers.capacity[self._on_air] = capacities(
                self.traffic, self._on_air, np.tile(rates, 2)
            )
        queues.admit()
        if self._rule == "progress":
            reroute(queues.paths, queues.state, self._distances, arcs.rate, queues.slot)
        rule = PACKET_RULES.index(self._rule)
        value_hops(queues.paths.routes, queues.state, self._distances, offers, rule, queues.slot)
        worth = arcs.by_link(offers.worth * self._expected_success())
        if self._rule != "nearby":
            worth /= worth.max() or 1
        if self._loses_acks:
            worth = np.maximum(worth, _REPEAT * (arcs.by_link(queues.state.arcs["unacked"]) > 0))
        along, against = worth
        self._is_reversed = against > along
        weights = np.maximum(along, against)
        if self._minimums is None:
            return Prices(self._nothing, self._nothing, self._nothing, is_up * 1.0, weights=weights)
        return self._minimums.price(is_up, rates)._replace(weights=weights)

    def _expected_success(self) -> Floats:
        """An arc that is dead in some rounds is doubted more with each try that is not answered."""
        arcs = self.traffic.arcs
        if not self._has_outages:
            return arcs.success
        silence = (1 - arcs.success).clip(_SURPRISE) ** self.queues.state.arcs["unanswered"]
        alive = (1 - arcs.outage) * silence.clip(_LEAST_HOPE)
        return arcs.success * alive / (alive + arcs.outage)

    def send(self, channel: Ints, succeeded: Bools) -> Bools:
        """Move packets over the links that transmit, and return whether each is reversed."""
        link = np.flatnonzero(channel >= 0)
        offers = self._offers
        arc = (link + len(channel) * self._is_reversed[link]).astype(np.int32)
        sends = Sends(
            np.array([0, len(link)]), arc, channel[link], offers.capacity[arc], succeeded[link]
        )
        self.queues.send(sends, offers.score)
        return arc >= len(channel)

    def skip_idle_slots(self, stop: int) -> int:
        """Pass over the slots in which no packet waits and no link is owed. Return the next."""
        before = self.queues.slot
        if self._minimums is None and self.queues.is_empty:
            self.queues.skip_idle_slots(stop)
            pass_idle_slots(self._distances, self.queues.slot - before)
        return self.queues.slot

    def moves(self) -> Moves:
        """Return what the queues' log shows was sent."""
        log = self.queues.log()
        routes = self.queues.paths.routes
        is_new = (np.diff(log["slot"], prepend=-1) != 0) | (np.diff(log["hop"], prepend=-1) != 0)
        slot = log["slot"][is_new]
        hop = log["hop"][is_new]
        packets = np.bincount(np.cumsum(is_new) - 1, log["sent"]).astype(float)
        destination = routes.destination[routes.origin[hop]]
        return Moves(slot, routes.arc[hop], destination, packets, destinations_of(self.traffic))

    def book(self, promised: Floats, delivered: Floats) -> None:
        if self._minimums is not None:
            self._minimums.book(promised, delivered)


def capacities(traffic: Traffic, arc: Ints, rates: Floats) -> Ints:
    """Return the packets that these arcs send when their links have these rates."""
    arcs = traffic.measured
    parts = traffic.interference.network.rate_parts
    if parts is not None:
        rates = rates * parts.T.ravel()[arc]
    return whole_packets(rates, arcs.packet) * (arcs.rate[arc] > 0)


def open_routes(traffic: Traffic, rule: PacketRule) -> Routes:
    """Let every destination's packets take any arc, where the rule and the size allow."""
    usable = np.flatnonzero(traffic.arcs.rate)
    count = len(destinations(traffic.table).target)
    if rule == "longest-queue":
        return traffic.program.shortest
    if count * len(usable) > max(_MOST_HOPS, 2 * len(usable)):
        return traffic.routes
    destination = np.arange(count).repeat(len(usable))
    arc = np.tile(usable, count)
    routes = build_routes(traffic.table, traffic.arcs, destination, arc, np.ones(len(arc)))
    leads_there = np.isfinite(_distances_for(traffic, routes, rule).distance[routes.following])
    if leads_there.all():
        return routes
    destination = routes.destination[routes.origin[leads_there]].astype(int)
    arc = routes.arc[leads_there].astype(int)
    return build_routes(traffic.table, traffic.arcs, destination, arc, np.ones(len(arc)))


def queue_worth(backlog: Floats, rates: Floats, rule: PacketRule) -> Floats:
    """Return what each link is worth, when the caller keeps its queue.

    Ours is what sending takes off the square of the queue. The baselines take queue times rate.
    """
    sent = np.minimum(backlog, rates)
    return sent * (2 * backlog - sent) if rule in ("progress", "nearby") else backlog * rates


def _distances_for(traffic: Traffic, routes: Routes, rule: PacketRule) -> Distances:
    """Start from the published bias: the fastest link is as long as a typical link's rate.

    In local mode a length depends on its own link alone.
    """
    arcs = traffic.arcs
    is_gateway = traffic.table.is_gateway
    stations = len(routes.node)
    count = len(destinations(traffic.table).target)
    goodput = arcs.goodput / arcs.packet
    typical = float(goodput[goodput > 0].mean()) if goodput.any() else 1.0
    speed = np.full(len(is_gateway), 1e-9)
    np.maximum.at(speed, arcs.tail, goodput)
    rate = np.maximum(goodput, 1e-30)
    if rule == "nearby":
        length = np.maximum(arcs.rate, 1) ** _HOPS_FIRST / rate
    else:
        length = typical * goodput.max() / rate
    distances = Distances(
        first_station=np.searchsorted(routes.destination, np.arange(count + 1)),
        order=np.arange(stations),
        distance=np.append(np.full(stations, np.inf), 0),
        kind=np.full(count, LIGHT, np.int64),
        arrived=np.zeros(count),
        length=np.tile(length, (2, 1)),
        backlog=np.zeros(len(speed) + 1),
        occupancy=np.zeros(len(speed) + 1),
        speed=np.append(speed, speed @ is_gateway + 1e-9),
        goodput=goodput,
        typical=typical,
    )
    while relax(routes, distances, LIGHT, 0, stations):
        distances.order[:] = np.lexsort((distances.distance[:-1], routes.destination))
    return distances
