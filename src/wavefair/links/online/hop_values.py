"""What the packets on each hop are worth in this slot.

Our rule values a packet by the progress that a hop makes towards its destination, on lengths that
grow with the queues at both ends. The drop in its own queue is added, as in backpressure, so that
long queues find every route that there is.
"""

import math
from typing import Literal, NamedTuple, TypeAlias, get_args

from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.links.traffic.forwarding import Paths, QueueState
from wavefair.links.traffic.routes import DELIVERED, Routes

PacketRule: TypeAlias = Literal[
    "progress", "nearby", "backpressure", "backpressure-shared", "longest-queue"
]
"""`nearby` is `progress` on fixed lengths, from the queues at a link's two ends alone."""

PACKET_RULES: tuple[PacketRule, ...] = get_args(PacketRule)

# Kernels know a rule by its place.
_PROGRESS = PACKET_RULES.index("progress")
_NEARBY = PACKET_RULES.index("nearby")
_BACKPRESSURE = PACKET_RULES.index("backpressure")
_LONGEST_QUEUE = PACKET_RULES.index("longest-queue")

LIGHT = 0
BULK = 1
"""The two kinds of backlog. A light one cares for few hops, and a bulk for fast links."""


class _Tuning(NamedTuple):
    """Fitted on generated networks. A pair is for a `LIGHT` backlog and for a `BULK`."""

    reroute_slots: int = 2  # between two updates of the distances
    sweeps: int = 3  # in each update, over stations that are nearly in order already
    backlog_smoothing: float = 0.25  # how much one slot counts in a node's backlog
    occupancy_smoothing: float = 0.07  # and in its occupancy
    occupancy_length: float = 0.27  # what a node that always holds packets adds to a hop's length
    bulk_backlog: float = 0.35  # in slots of a typical link; a backlog above this is a bulk
    slow_link_length: tuple[float, float] = (0.07, 0.55)  # how much a slow link lengthens a hop
    least_progress: tuple[float, float] = (0.3, 0.07)  # a hop must make this part of its length
    # Small backlogs go first: a destination weighs (backlog + offset) ** -exponent.
    backlog_exponent: float = 0.54
    backlog_offset: float = 0.26
    # So do rare packets: a light one also weighs (rate / usual + offset) ** -exponent.
    rate_exponent: float = 0.43
    usual_rate: float = 0.04
    rate_offset: float = 0.05
    merge_bonus: float = 0.8  # for catching up with packets ahead, whose slots they then share
    doubling_slots: int = 30  # at a station, over which a packet's worth doubles
    stale_slots: int = 600  # of age, past which worth grows fast, so that no bulk starves
    most_staleness: int = 16  # the largest factor for that age
    pressure: float = 0.27  # what a drop of one slot's packets is worth, against full progress


_TUNING = _Tuning()


class Distances(NamedTuple):
    """How far each station is from its destination, and the load that this rests on.

    Attributes
    ----------
    first_station : (num_destinations + 1,)
    order : (num_stations,)
        Each destination's stations, nearest first. They start at `first_station`.
    distance : (num_stations + 1,)
        The last entry is 0, for `DELIVERED`.
    kind, arrived : (num_destinations,)
        Whether its backlog is `LIGHT` or a `BULK`, and its packets so far.
    length : (2, num_arcs)
        For each kind.
    backlog, occupancy : (num_nodes + 1,)
        Running means of the log of the slots that each node's queue would take, and of the length
        that it adds for holding any packet.
    speed : (num_nodes + 1,)
        The most packets that each node gets through in a slot.
    goodput : (num_arcs,)
        Packets that arrive in a slot; `typical` is their mean.
    """

    first_station: Ints
    order: Ints
    distance: Floats
    kind: Ints
    arrived: Floats
    length: Floats
    backlog: Floats
    occupancy: Floats
    speed: Floats
    goodput: Floats
    typical: float


class Offers(NamedTuple):
    """Each arc's hops of positive `score` form a list from `best`, through `following`.

    `worth` is what the packets that fit in its `capacity` add up to.
    """

    score: Floats
    following: Ints
    best: Ints
    capacity: Ints
    worth: Floats


@lean_kernel
def relax(routes: Routes, distances: Distances, kind: int, begin: int, end: int) -> bool:
    """Shorten these stations' distances by one sweep, and say whether any fell."""
    distance = distances.distance
    length = distances.length[kind]
    fell = False
    for place in range(begin, end):
        station = distances.order[place]
        nearest = distance[station]
        for hop in range(routes.first_hop[station], routes.first_hop[station + 1]):
            nearest = min(nearest, length[routes.arc[hop]] + distance[routes.following[hop]])
        fell |= nearest < distance[station]
        distance[station] = nearest
    return fell


@lean_kernel
def reroute(paths: Paths, state: QueueState, distances: Distances, rate: Ints, slot: int) -> None:
    """Follow how busy the nodes are, and now and then work out the distances anew."""
    for node in range(len(distances.speed)):
        queued = state.nodes[node]["queued"]
        slots = math.log1p(queued / distances.speed[node]) if queued else 0.0
        added = _TUNING.occupancy_length if queued > 0 else 0.0
        distances.backlog[node] += _TUNING.backlog_smoothing * (slots - distances.backlog[node])
        distances.occupancy[node] += _TUNING.occupancy_smoothing * (
            added - distances.occupancy[node]
        )
    if slot % _TUNING.reroute_slots:
        return
    for destination in range(len(distances.arrived)):
        distances.arrived[destination] = 0
    for flow, station in enumerate(paths.routes.entry):
        if station >= 0:
            distances.arrived[paths.routes.destination[station]] += state.flows[flow]["arrived"]
    _set_lengths(paths, distances, rate)
    for destination in range(len(distances.kind)):
        begin = distances.first_station[destination]
        end = distances.first_station[destination + 1]
        backlog = 0
        for station in range(begin, end):
            backlog += state.stations[station]["held"]
        if backlog == 0:
            continue
        for station in range(begin, end):
            distances.distance[station] = math.inf
        is_bulk = backlog > _TUNING.bulk_backlog * distances.typical
        distances.kind[destination] = BULK if is_bulk else LIGHT
        for _ in range(_TUNING.sweeps):
            if not relax(paths.routes, distances, distances.kind[destination], begin, end):
                break


@inlined
def _set_lengths(paths: Paths, distances: Distances, rate: Ints) -> None:
    backlog = distances.backlog
    occupancy = distances.occupancy
    fastest = 1
    for arc in range(len(rate)):
        fastest = max(fastest, rate[arc])
    for arc in range(len(rate)):
        tail = paths.tail[arc]
        head = paths.head[arc]
        congestion = 1 + backlog[tail] + occupancy[tail] + backlog[head] + occupancy[head]
        tries = max(rate[arc], 1) / max(distances.goodput[arc], 1e-9)
        slowness = fastest / max(rate[arc], 1) - 1
        for kind in (LIGHT, BULK):
            stretch = 1 + _TUNING.slow_link_length[kind] * slowness
            distances.length[kind, arc] = congestion * tries * stretch


def pass_idle_slots(distances: Distances, slots: int) -> None:
    """Do to the nodes' running means what `reroute` would in so many slots without a packet."""
    distances.backlog[:] *= (1 - _TUNING.backlog_smoothing) ** slots
    distances.occupancy[:] *= (1 - _TUNING.occupancy_smoothing) ** slots


@lean_kernel
def value_hops(
    routes: Routes, state: QueueState, distances: Distances, offers: Offers, rule: int, slot: int
) -> None:
    """Score the hops of every station that holds packets, and sum what each arc could send."""
    distance = distances.distance
    typical = distances.typical
    for arc in range(len(offers.best)):
        offers.best[arc] = -1
    for destination in range(len(distances.kind)):
        begin = distances.first_station[destination]
        end = distances.first_station[destination + 1]
        kind = distances.kind[destination]
        backlog = 0
        for station in range(begin, end):
            backlog += state.stations[station]["held"]
        weight = _small_first(backlog / typical)
        if kind == LIGHT:
            rate = distances.arrived[destination] / (slot + 1) / typical
            weight *= (rate / _TUNING.usual_rate + _TUNING.rate_offset) ** -_TUNING.rate_exponent
        for station in range(begin, end):
            held = state.stations[station]["held"]
            if held == 0:
                continue
            oldest = state.batches[state.stations[station]["first"]]
            waited = min((slot - oldest["since"]) / _TUNING.doubling_slots, 1)
            age = (slot - oldest["born"]) / _TUNING.stale_slots
            staleness = min(1 + age**4, _TUNING.most_staleness)
            for hop in range(routes.first_hop[station], routes.first_hop[station + 1]):
                arc = routes.arc[hop]
                following = routes.following[hop]
                ahead = state.stations[following]["held"] if following != DELIVERED else 0
                drop = held - ahead
                progress = distance[station] - distance[following]
                if rule == _PROGRESS:
                    progress = progress / distances.length[kind, arc] - _TUNING.least_progress[kind]
                    bonus = _TUNING.merge_bonus if ahead > 0 and kind == LIGHT else 0.0
                    progress *= (1 + waited) * (1 + bonus)
                    score = weight * staleness * (progress + _TUNING.pressure * drop / typical)
                elif rule == _NEARBY:
                    goodput = distances.goodput[arc]
                    progress /= distances.length[LIGHT, arc]
                    progress -= _TUNING.least_progress[LIGHT]
                    worth = progress * (1 + waited) + _TUNING.pressure * drop / goodput
                    score = worth * _small_first(held / goodput)
                elif rule == _LONGEST_QUEUE:
                    score = held
                else:
                    score = drop + progress
                offers.score[hop] = score
                if score > 0:
                    _offer(offers, arc, hop, rule == _BACKPRESSURE)
    _sum_offers(routes, state, offers, rule)


@inlined
def _small_first(backlog_slots: float) -> float:
    return (backlog_slots + _TUNING.backlog_offset) ** -_TUNING.backlog_exponent


@inlined
def _sum_offers(routes: Routes, state: QueueState, offers: Offers, rule: int) -> None:
    for arc in range(len(offers.best)):
        hop = offers.best[arc]
        room = offers.capacity[arc]
        worth = 0.0
        while hop >= 0 and room > 0:
            packets = room  # backpressure counts a link's whole rate, however few packets there are
            if rule in (_PROGRESS, _NEARBY):
                packets = min(room, state.stations[routes.origin[hop]]["held"])
            worth += packets * offers.score[hop]
            if rule != _LONGEST_QUEUE:  # that rule adds up all of the arc's queues
                room -= packets
            hop = offers.following[hop]
        offers.worth[arc] = worth


@inlined
def _offer(offers: Offers, arc: int, hop: int, is_exclusive: bool) -> None:
    """Put a hop in its arc's list. If only one may send, the other loses its score."""
    before = -1
    after = int(offers.best[arc])
    while after >= 0 and offers.score[after] >= offers.score[hop]:
        before = after
        after = int(offers.following[after])
    if is_exclusive and before >= 0:
        offers.score[hop] = 0
        return
    if is_exclusive and after >= 0:
        offers.score[after] = 0
        after = -1
    offers.following[hop] = after
    if before < 0:
        offers.best[arc] = hop
    else:
        offers.following[before] = hop
