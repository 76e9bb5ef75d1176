"""Packets replayed on a finished schedule: a frame over and over, or a run once."""

import math

import numpy as np

from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.transmissions import Moves, Transmissions
from wavefair.links.online.packets import capacities, open_routes
from wavefair.links.results.carried import Carried
from wavefair.links.results.delivery import Delivery
from wavefair.links.results.evidence import (
    ENOUGH,
    Evidence,
    is_sampled,
    slots_for,
    slots_for_rounds,
)
from wavefair.links.results.score import score
from wavefair.links.traffic.forwarding import Orders, Sends
from wavefair.links.traffic.next_hops import own_destinations
from wavefair.links.traffic.queues import orders_of
from wavefair.links.traffic.routes import Routes, build_routes
from wavefair.links.traffic.traffic import Traffic

_REPEATS = 40  # of a frame in its replay, at least; no route is taken to need more
_LEAST_SLOTS = 4000  # of that replay, so that a short frame sees many packets too
_ROUND_REPEATS = 10  # of a frame, in each round of a trace
_PACKETS = 20  # of the slowest flow, where none can be late or dropped
_USUAL_WORK = 90_000_000  # cells, in the first stretch of a replay
_MOST_WORK = 1_000_000_000  # cells, which take some seconds
_SURE = 1000  # clumps allowed: a flow that is still open then is within 8% of its limit


def arc_shares(
    traffic: Traffic, sent: Transmissions, succeeded: Bools, rates: Floats | None = None
) -> Floats:
    """Return each arc's share of the slots, at its own rate."""
    arcs = traffic.measured
    sends = _sends(traffic, sent, succeeded, rates)
    carried = np.bincount(sends.arc, sends.packets * succeeded, len(arcs.rate))
    return arcs.with_wires(arcs.by_link(carried / np.maximum(arcs.rate, 1) / sent.slots))


def replay_frame(
    traffic: Traffic,
    routes: Routes,
    sent: Transmissions,
    *,
    seed: int,
    rates: Floats | None = None,
    effort: float | None = None,
) -> Carried:
    """Repeat a frame until each flow's reliability shows, then let the last packets through.

    A search that gives an `effort` gets that part of the usual replay, whatever it shows.
    """
    succeeded = score(traffic.interference, sent, rates=rates).succeeded
    sends = _sends(traffic, sent, succeeded, rates)
    period = sent.slots
    slots = _usual_slots(traffic, routes, sent, effort or 1)
    pause = max(period, slots // _REPEATS // 4)
    every = period * (math.ceil(slots / period) + _REPEATS)
    for_rounds = min(slots_for_rounds(traffic), _MOST_WORK / _work(traffic, routes, sent))
    cycle = max(slots, int((effort or 1) * for_rounds))
    queues = traffic.queues(routes, seed=seed, cycle=cycle, repeats_every=every)

    def delivery() -> Delivery:
        return Delivery.of(queues, traffic.table.is_gateway, reserved=sent.reserved / period)

    queues.replay(sends, cycle)
    while effort is None and 2 * queues.work < _MOST_WORK and queues.slot < 2**40:
        if not Evidence.of(traffic, delivery()).needs_more(_SURE):
            break
        queues.replay(sends, 2 * queues.slot)
    queues.close()
    for _ in range(_REPEATS):  # as long as a route may be, in frames
        if not queues.is_empty:
            queues.replay(sends, queues.slot + pause)
    shares = traffic.arcs.by_link(arc_shares(traffic, sent, succeeded, rates))
    return Carried(traffic, delivery(), routes, shares)


def replay_run(
    traffic: Traffic,
    way: Routes | Moves,
    sent: Transmissions,
    *,
    seed: int,
    rates: Floats | None = None,
) -> Carried:
    """Replay a schedule once: on fixed routes, or move by move as its run sent the packets."""
    routes, orders = (way, None) if isinstance(way, Routes) else _orders(traffic, way)
    succeeded = score(traffic.interference, sent, rates=rates).succeeded
    queues = traffic.queues(routes, seed=seed, cycle=sent.slots)
    queues.replay(_sends(traffic, sent, succeeded, rates), sent.slots, orders)
    return Carried(traffic, Delivery.of(queues, traffic.table.is_gateway))


def _sends(traffic: Traffic, sent: Transmissions, succeeded: Bools, rates: Floats | None) -> Sends:
    arc = sent.arcs(traffic.arcs.num_links)
    packets = traffic.measured.rate[arc]
    if rates is not None:
        packets = capacities(traffic, arc, rates[sent.slot, sent.link])
    return Sends(sent.slot_starts(), arc, sent.channel.astype(np.int8), packets, succeeded)


def _usual_slots(traffic: Traffic, routes: Routes, sent: Transmissions, effort: float) -> int:
    if traffic.arrivals is not None:
        return traffic.listed_slots
    rounds = len(traffic.arcs.history.parts)
    rate = traffic.table.demand / traffic.arcs.packet
    wanted = _PACKETS / rate[rate > 0].min()
    if is_sampled(traffic).any():
        wanted = slots_for(traffic, ENOUGH).max()
    least = max(_LEAST_SLOTS, sent.slots * max(_REPEATS, _ROUND_REPEATS * rounds))
    most = max(_USUAL_WORK / _work(traffic, routes, sent), 10 * sent.slots)
    return int(effort * min(max(wanted, least), most))


def _work(traffic: Traffic, routes: Routes, sent: Transmissions) -> float:
    """Return about what a slot of the replay costs, in cells."""
    loads = routes.hop_loads(traffic.table.demand / traffic.arcs.packet)
    return 1 + len(sent) / sent.slots + np.minimum(loads, 1).sum()


def _orders(traffic: Traffic, moves: Moves) -> tuple[Routes, Orders]:
    """Return routes with every hop that a policy may take, and the moves as orders on them."""
    assert moves.slot is not None
    num_arcs = len(traffic.arcs.tail)

    def keys_of(routes: Routes) -> Ints:
        return routes.destination[routes.origin].astype(np.int64) * num_arcs + routes.arc

    destination = own_destinations(traffic, moves)
    wanted = destination * num_arcs + moves.arc
    known = [keys_of(open_routes(traffic, "progress")), keys_of(traffic.program.shortest)]
    keys = np.unique(np.concatenate([*known, wanted[destination >= 0]]))
    routes = build_routes(
        traffic.table, traffic.arcs, *np.divmod(keys, num_arcs), np.ones(len(keys))
    )
    hop_keys = keys_of(routes)
    is_known = np.isin(wanted, hop_keys)
    by_key = np.argsort(hop_keys)
    hop = by_key[np.searchsorted(hop_keys[by_key], wanted[is_known])]
    return routes, orders_of(moves.slot[is_known], hop, moves.amount[is_known], len(hop_keys))
