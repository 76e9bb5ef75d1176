"""What the packets on each hop are worth in this slot.

Our rule values a packet by the progress that a hop makes towards its destination, on lengths that
grow with the queues at both ends. The drop in its own queue is added, as in backpressure, so that
long queues find every route that there is. The constants were fitted on generated networks.
"""

import math
from typing import NamedTuple

from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.links.traffic.queues import ARRIVED, BORN, FIRST, HELD, QUEUED, SINCE, Books, Paths
from wavefair.links.traffic.routes import DELIVERED, Routes

PROGRESS, BACKPRESSURE, SHARED_BACKPRESSURE, LONGEST_QUEUE, NEARBY = range(5)
"""The rules. `NEARBY` is ours on fixed lengths, from the queues at a link's two ends alone."""

_REROUTE_SLOTS, _SWEEPS = 2, 3
_SMOOTHING = (0.25, 0.07)  # how much one slot counts in a node's backlog, and in its occupancy
_OCCUPANCY = 0.27  # what a node that always holds packets adds to a hop's length
_BULK_BACKLOG = 0.35  # in slots of a typical link. Less than this cares for hops, more for rates
_RATE_CARE = (0.07, 0.55)  # how much a slow link lengthens a hop, for light and bulk backlogs
_LEAST_PROGRESS = (0.3, 0.07)  # the same two
_SMALL_FIRST, _SMALLEST = 0.54, 0.26  # a destination's weight is (backlog + smallest) ** -this
_SLOW_FIRST, _USUAL_RATE = 0.43, 0.04  # likewise for the arrivals of a light one
_MERGING = 0.8  # what catching up with packets ahead is worth: from there they share their slots
_PATIENCE = 30  # slots at a station, over which a packet's worth doubles
_STALE = 600  # slots of age, past which a bulk's worth grows fast, so that none starves
_PRESSURE = 0.27  # what a drop of one slot's packets in the queue is worth, against full progress


class Compass(NamedTuple):
    """Where each destination lies.

    Attributes
    ----------
    order : (num_stations,)
        Each destination's stations, nearest first. They start at `first_station`.
    distance : (num_stations + 1,)
        The last entry is 0, for `DELIVERED`.
    is_bulk, arrived : (num_destinations,)
        Which row of the (2, num_arcs) `length` its distances are on, and its packets so far.
    busy : (2, num_nodes + 1)
        The log of the slots that each node's queue would take, and how often it holds any.
    speed : (num_nodes + 1,)
        The most packets that each node gets through in a slot.
    goodput : (num_arcs,)
        Packets that arrive in a slot; `typical` is their mean.
    """

    first_station: Ints
    order: Ints
    distance: Floats
    is_bulk: Ints
    arrived: Floats
    length: Floats
    busy: Floats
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
def relax(routes: Routes, compass: Compass, row: int, begin: int, end: int) -> bool:
    """Shorten these stations' distances by one sweep, and say whether any fell."""
    distance, length, fell = compass.distance, compass.length[row], False
    for place in range(begin, end):
        station = compass.order[place]
        nearest = distance[station]
        for hop in range(routes.first_hop[station], routes.first_hop[station + 1]):
            nearest = min(nearest, length[routes.arc[hop]] + distance[routes.following[hop]])
        fell |= nearest < distance[station]
        distance[station] = nearest
    return fell


@lean_kernel
def reroute(paths: Paths, books: Books, compass: Compass, rate: Ints, slot: int) -> None:
    """Follow how busy the nodes are, and now and then work out the distances anew."""
    busy, top = compass.busy, 1
    for node in range(len(compass.speed)):
        queued = books.nodes[node, QUEUED]
        slots = math.log1p(queued / compass.speed[node]) if queued else 0.0
        busy[0, node] += _SMOOTHING[0] * (slots - busy[0, node])
        busy[1, node] += _SMOOTHING[1] * (_OCCUPANCY * (queued > 0) - busy[1, node])
    if slot % _REROUTE_SLOTS:
        return
    for destination in range(len(compass.arrived)):
        compass.arrived[destination] = 0
    for flow, station in enumerate(paths.routes.entry):
        if station >= 0:
            compass.arrived[paths.routes.destination[station]] += books.flows[flow, ARRIVED]
    for arc in range(len(rate)):
        top = max(top, rate[arc])
    for arc in range(len(rate)):
        tail, head = paths.tail[arc], paths.head[arc]
        crowded = 1 + busy[0, tail] + busy[1, tail] + busy[0, head] + busy[1, head]
        tries = max(rate[arc], 1) / max(compass.goodput[arc], 1e-9)
        for row in range(2):
            compass.length[row, arc] = (
                crowded * tries * (1 + _RATE_CARE[row] * (top / max(rate[arc], 1) - 1))
            )
    for destination in range(len(compass.is_bulk)):
        begin, end = compass.first_station[destination], compass.first_station[destination + 1]
        backlog = 0
        for station in range(begin, end):
            backlog += books.stations[station, HELD]
        if backlog == 0:
            continue
        for station in range(begin, end):
            compass.distance[station] = math.inf
        compass.is_bulk[destination] = backlog > _BULK_BACKLOG * compass.typical
        for _ in range(_SWEEPS):
            if not relax(paths.routes, compass, compass.is_bulk[destination], begin, end):
                break


def forget(compass: Compass, slots: int) -> None:
    """Do to the nodes' busyness what `reroute` would in so many slots without a packet."""
    for row, smoothing in zip(compass.busy, _SMOOTHING, strict=True):
        row *= (1 - smoothing) ** slots


@lean_kernel
def value_hops(
    routes: Routes, books: Books, compass: Compass, offers: Offers, rule: int, slot: int
) -> None:
    """Score the hops of every station that holds packets, and sum what each arc could send."""
    held, distance, score = books.stations[:, HELD], compass.distance, offers.score
    for arc in range(len(offers.best)):
        offers.best[arc] = -1
    for destination in range(len(compass.is_bulk)):
        stations = range(compass.first_station[destination], compass.first_station[destination + 1])
        backlog, is_bulk = 0, compass.is_bulk[destination]
        for station in stations:
            backlog += held[station]
        weight = (backlog / compass.typical + _SMALLEST) ** -_SMALL_FIRST
        if not is_bulk:
            rate = compass.arrived[destination] / (slot + 1) / compass.typical
            weight *= (rate / _USUAL_RATE + 0.05) ** -_SLOW_FIRST
        for station in stations:
            if held[station] == 0:
                continue
            oldest = books.batches[books.stations[station, FIRST]]
            waited = min((slot - oldest[SINCE]) / _PATIENCE, 1)
            stale = 1 + ((slot - oldest[BORN]) / _STALE) ** 4
            for hop in range(routes.first_hop[station], routes.first_hop[station + 1]):
                arc, following = routes.arc[hop], routes.following[hop]
                ahead = held[following] if following != DELIVERED else 0
                drop, progress = held[station] - ahead, distance[station] - distance[following]
                if rule == PROGRESS:
                    progress = progress / compass.length[is_bulk, arc] - _LEAST_PROGRESS[is_bulk]
                    progress *= (1 + waited) * (1 + _MERGING * (ahead > 0 and not is_bulk))
                    score[hop] = (
                        weight * min(stale, 16) * (progress + _PRESSURE * drop / compass.typical)
                    )
                elif rule == NEARBY:
                    progress = progress / compass.length[0, arc] - _LEAST_PROGRESS[0]
                    worth = progress * (1 + waited) + _PRESSURE * drop / compass.goodput[arc]
                    slots = held[station] / compass.goodput[arc]
                    score[hop] = worth * (slots + _SMALLEST) ** -_SMALL_FIRST
                else:
                    score[hop] = held[station] if rule == LONGEST_QUEUE else drop + progress
                if score[hop] > 0:
                    _offer(offers, arc, hop, rule == BACKPRESSURE)
    for arc in range(len(offers.best)):
        hop, room, worth = offers.best[arc], offers.capacity[arc], 0.0
        while hop >= 0 and room > 0:
            # Backpressure counts a link's whole rate, however few packets there are.
            packets = min(room, held[routes.origin[hop]]) if rule in (PROGRESS, NEARBY) else room
            worth += packets * score[hop]
            hop, room = offers.following[hop], room - packets * (rule != LONGEST_QUEUE)
        offers.worth[arc] = worth


@inlined
def _offer(offers: Offers, arc: int, hop: int, is_exclusive: bool) -> None:
    """Put a hop in its arc's list. If only one may send, the other loses its score."""
    before, after = -1, int(offers.best[arc])
    while after >= 0 and offers.score[after] >= offers.score[hop]:
        before, after = after, int(offers.following[after])
    if is_exclusive and max(before, after) >= 0:
        offers.score[hop if before >= 0 else after] = 0
        after = -1
        if before >= 0:
            return
    offers.following[hop] = after
    if before < 0:
        offers.best[arc] = hop
    else:
        offers.following[before] = hop
