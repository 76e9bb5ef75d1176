"""What a slot's transmissions do to the queues: the kernels of the one packet replay.

Packets that share a flow and a history move as one batch. Each station's batches form a linked
list, oldest first, so memory follows what is queued and not how long the run is.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wavefair.core.draws import binomial
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.traffic.routes import DELIVERED, NO_ROUTE, Routes

Records: TypeAlias = NDArray[np.void]

END = -1
"""Where a list of batches ends."""

WINDOW_SLOTS = 256
"""Misses are summed over so many slots, to learn whether they come in clumps."""

_SENDING_WORK = 10  # what a transmission with packets costs, against a cell that stays silent
_EXACT_DELAYS = 256  # each delay below this has a bin of its own
_BINS_PER_OCTAVE = 32  # beyond, which makes a bin about 2% wide
_OCTAVES = 16  # up to 16 million slots

_LONG_DELAYS = _EXACT_DELAYS * 2 ** (np.arange(1, _OCTAVES * _BINS_PER_OCTAVE) / _BINS_PER_OCTAVE)
BIN_EDGES = np.concatenate([np.arange(_EXACT_DELAYS), np.ceil(_LONG_DELAYS) - 1])
"""The longest delay in each bin of the histograms."""


def _record(kind: type, *fields: str) -> np.dtype[np.void]:
    return np.dtype([(field, kind) for field in fields], align=True)


BATCH = _record(
    np.int64,
    "flow",
    "born",  # the slot in which its packets arrived
    "count",
    "tries",  # on the current hop
    "since",  # the first slot in which it may leave its station
    "next",  # in its station's list, or in the list of free batches
)
STATION = _record(np.int64, "first", "last", "held")  # its list of batches, and their packets
NODE = _record(
    np.int64,
    "queued",
    "room",  # the most packets that it can hold
    "longest_queue",
    "sending_slots",
)
ARC = _record(
    np.int64,
    "unacked",  # packets that got over, and that the sender repeats for want of an acknowledgement
    "unacked_tries",
    "unanswered",  # tries since the last acknowledgement
)
FLOW = _record(
    np.float64,
    "arrived",
    "delivered",
    "on_time",
    "dropped",
    "total_delay",
    "deadline",
    "window",  # the last one with a miss
    "window_misses",
    "misses_squared",  # summed over the windows
)
LOG_ENTRY = _record(np.int64, "slot", "hop", "flow", "sent", "arrived")
COUNTERS = _record(
    np.int64,
    "slot",
    "first_free",  # batch
    "live_batches",
    "next_arrival",
    "next_order",
    "logged",
    "most_tries",
    "unacked",  # over all arcs
    "work",
)


class QueueState(NamedTuple):
    """All that the replay changes. The records are of the types above.

    Attributes
    ----------
    nodes : (num_nodes + 1,)
        The last is the gateways' shared queue.
    delays : (num_flows, bins)
        A histogram for each flow.
    credit : (num_hops,)
        What each hop may still take of its station.
    counters, random : (1,)
    """

    batches: Records
    stations: Records
    nodes: Records
    arcs: Records
    flows: Records
    delays: Floats
    credit: Floats
    log: Records
    counters: Records
    random: Ints


class Sends(NamedTuple):
    """Transmissions that repeat: slot t has those from ``start[t % period]`` to the next start.

    `packets` is how many each can carry, and `is_clear` whether any of them can arrive.
    """

    start: Ints
    arc: Ints
    channel: Ints
    packets: Ints
    is_clear: Bools


class Paths(NamedTuple):
    """What the replay only reads: the routes, and the `Arcs` in the current round."""

    routes: Routes
    tail: Ints
    head: Ints
    rate: Ints
    delivery: Floats
    acks: Floats
    first_wire: int


class Orders(NamedTuple):
    """What a run sent, for replaying it. `score` and `quota` are scratch, for each hop."""

    slot: Ints
    hop: Ints
    packets: Ints
    score: Floats
    quota: Floats


class _Packets(NamedTuple):
    """Packets that join a station, and the first slot in which they may leave it."""

    flow: int
    born: int
    number: int
    since: int


class _Choice(NamedTuple):
    """The hop that goes next over an arc, its batch, and the batch before that in the list."""

    hop: int
    batch: int
    before: int


@inlined
def _miss(state: QueueState, flow: int, count: int) -> None:
    """Note packets that are lost or late."""
    figures = state.flows[flow]
    window = state.counters[0]["slot"] // WINDOW_SLOTS
    if figures["window"] != window:
        figures["window"] = window
        figures["window_misses"] = 0
    figures["misses_squared"] += count * (2 * figures["window_misses"] + count)
    figures["window_misses"] += count


@inlined
def _drop(state: QueueState, flow: int, count: int) -> None:
    if count:
        state.flows[flow]["dropped"] += count
        _miss(state, flow, count)


@inlined
def _enqueue(routes: Routes, state: QueueState, station: int, packets: _Packets) -> None:
    """Add packets to a station, as far as its node has room."""
    flow, born, count, since = packets
    node = state.nodes[routes.node[station]]
    taken = max(min(count, node["room"] - node["queued"]), 0)
    _drop(state, flow, count - taken)
    if taken <= 0:
        return
    last = state.stations[station]["last"]
    if last != END and _can_join(state.batches[last], packets):
        state.batches[last]["count"] += taken
    else:
        _link_in(state, station, last, _Packets(flow, born, taken, since))
    state.stations[station]["held"] += taken
    node["queued"] += taken
    node["longest_queue"] = max(node["longest_queue"], node["queued"])
    for hop in range(routes.first_hop[station], routes.first_hop[station + 1]):
        state.credit[hop] += taken * routes.share[hop]


@inlined
def _can_join(batch: np.void, packets: _Packets) -> bool:
    return (
        batch["flow"] == packets.flow
        and batch["born"] == packets.born
        and batch["since"] == packets.since
        and batch["tries"] == 0
    )


@inlined
def _link_in(state: QueueState, station: int, before: int, packets: _Packets) -> None:
    """Put a new batch behind `before`, which is `END` only in an empty station."""
    counters = state.counters[0]
    new = counters["first_free"]
    batch = state.batches[new]
    counters["first_free"] = batch["next"]
    counters["live_batches"] += 1
    batch["flow"] = packets.flow
    batch["born"] = packets.born
    batch["count"] = packets.number
    batch["tries"] = 0
    batch["since"] = packets.since
    if before == END:
        batch["next"] = END
        state.stations[station]["first"] = new
    else:
        batch["next"] = state.batches[before]["next"]
        state.batches[before]["next"] = new
    if before == state.stations[station]["last"]:
        state.stations[station]["last"] = new


@inlined
def _unlink(state: QueueState, station: int, batch: int, before: int) -> None:
    batches = state.batches
    counters = state.counters[0]
    if before == END:
        state.stations[station]["first"] = batches[batch]["next"]
    else:
        batches[before]["next"] = batches[batch]["next"]
    if batch == state.stations[station]["last"]:
        state.stations[station]["last"] = before
    batches[batch]["next"] = counters["first_free"]
    counters["first_free"] = batch
    counters["live_batches"] -= 1


@inlined
def _admit(routes: Routes, state: QueueState, arrivals: Ints) -> None:
    """Queue what has come by now, of rows of slot, flow and packets."""
    counters = state.counters[0]
    now = counters["slot"]
    while counters["next_arrival"] < len(arrivals):
        slot, flow, count = arrivals[counters["next_arrival"]]
        if slot > now:
            return
        counters["next_arrival"] += 1
        state.flows[flow]["arrived"] += count
        if routes.entry[flow] == NO_ROUTE:
            _drop(state, flow, count)
        else:
            _enqueue(routes, state, routes.entry[flow], _Packets(flow, now, count, now))


@inlined
def _choose(routes: Routes, state: QueueState, arc: int, score: Floats) -> _Choice:
    """Take the hop of highest `score`; without scores, the oldest packets that have credit."""
    slot = state.counters[0]["slot"]
    batches = state.batches
    chosen = _Choice(-1, -1, -1)
    best = -math.inf
    for entry in range(routes.on_arc.start[arc], routes.on_arc.start[arc + 1]):
        hop = routes.on_arc.items[entry]
        before = END
        batch = state.stations[routes.origin[hop]]["first"]
        if batch == END or (score[hop] if len(score) else state.credit[hop]) <= 1e-9:
            continue
        while batch != END and batches[batch]["since"] > slot:
            before = batch
            batch = batches[batch]["next"]
        if batch != END:
            merit = score[hop] if len(score) else -float(batches[batch]["born"])
            if merit > best:
                chosen = _Choice(np.int64(hop), batch, before)  # type: ignore[arg-type]
                best = merit
    return chosen


@inlined
def _attempt(
    paths: Paths, state: QueueState, choice: _Choice, count: int, delivery: float, acks: float
) -> None:
    """Send `count` packets of a batch over a hop. Those that fail stay where they are."""
    routes = paths.routes
    counters = state.counters[0]
    slot = counters["slot"]
    hop = choice.hop
    station = routes.origin[hop]
    batch = state.batches[choice.batch]
    flow = batch["flow"]
    born = batch["born"]
    tries = batch["tries"] + 1

    arrived = binomial(state.random, count, delivery)
    unacked = arrived - binomial(state.random, arrived, acks)
    _note_answer(state, routes.arc[hop], arrived > unacked)
    failed = count - arrived
    if tries >= counters["most_tries"]:
        _drop(state, flow, failed)
        failed = 0
    elif unacked:
        _await_acks(paths, state, routes.arc[hop], unacked, tries)

    state.stations[station]["held"] -= count - failed
    state.nodes[routes.node[station]]["queued"] -= count - failed
    state.credit[hop] -= count - failed
    batch["count"] -= count
    if failed and batch["count"]:  # those that were not sent keep their own count of tries
        _link_in(state, station, choice.batch, _Packets(flow, born, batch["count"], batch["since"]))
        state.batches[batch["next"]]["tries"] = batch["tries"]
    if failed:
        batch["count"] = failed
        batch["since"] = slot + 1
        batch["tries"] = tries
    elif batch["count"] == 0:
        _unlink(state, station, choice.batch, choice.before)

    if len(state.log):
        entry = state.log[counters["logged"]]
        entry["slot"] = slot
        entry["hop"] = hop
        entry["flow"] = flow
        entry["sent"] = count
        entry["arrived"] = arrived
        counters["logged"] += 1
    if routes.following[hop] == DELIVERED:
        _deliver(state, flow, arrived, slot - born + 1)
    else:
        _enqueue(routes, state, routes.following[hop], _Packets(flow, born, arrived, slot + 1))


@inlined
def _deliver(state: QueueState, flow: int, count: int, delay: int) -> None:
    figures = state.flows[flow]
    figures["delivered"] += count
    figures["total_delay"] += float(count) * delay
    if delay <= figures["deadline"]:
        figures["on_time"] += count
    else:
        _miss(state, flow, count)
    column = delay
    if delay >= _EXACT_DELAYS:
        column = _EXACT_DELAYS + int(_BINS_PER_OCTAVE * math.log2(delay / _EXACT_DELAYS))
    state.delays[flow, min(column, state.delays.shape[1] - 1)] += count


@inlined
def _note_answer(state: QueueState, arc: int, is_answered: bool) -> None:
    state.arcs[arc]["unanswered"] = 0 if is_answered else state.arcs[arc]["unanswered"] + 1


@inlined
def _await_acks(paths: Paths, state: QueueState, arc: int, count: int, tries: int) -> None:
    """Keep copies at the sender. Those of one arc share the count of tries of the newest."""
    sender = state.arcs[arc]
    if sender["unacked"] == 0 or tries < sender["unacked_tries"]:
        sender["unacked_tries"] = tries
    sender["unacked"] += count
    state.nodes[paths.tail[arc]]["queued"] += count
    state.counters[0]["unacked"] += count


@inlined
def _repeat(paths: Paths, state: QueueState, arc: int, count: int, chance: float) -> None:
    """Send copies of packets that are over already. The receiver keeps none of them."""
    sender = state.arcs[arc]
    sender["unacked_tries"] += 1
    done = binomial(state.random, count, chance)
    _note_answer(state, arc, done > 0)
    if sender["unacked_tries"] >= state.counters[0]["most_tries"]:
        done = count
    sender["unacked"] -= done
    state.nodes[paths.tail[arc]]["queued"] -= done
    state.counters[0]["unacked"] -= done


@inlined
def _send(paths: Paths, state: QueueState, sends: Sends, score: Floats, quota: Floats) -> None:
    """Run a slot's transmissions, then its wires. No hop passes its `quota`, if there are any."""
    counters = state.counters[0]
    slot = counters["slot"]
    row = slot % (len(sends.start) - 1)
    begin = sends.start[row]
    end = sends.start[row + 1]
    for entry in range(begin, end + len(paths.tail) - paths.first_wire):
        is_on_air = entry < end
        arc = sends.arc[entry] if is_on_air else paths.first_wire + entry - end
        node = state.nodes[paths.tail[arc]]
        if node["queued"] + state.nodes[-1]["queued"] == 0:
            continue
        capacity = paths.rate[arc]
        delivery = 1.0
        acks = 1.0
        if is_on_air:
            channel = (slot + sends.channel[entry]) % paths.delivery.shape[1]
            capacity = sends.packets[entry]
            delivery = paths.delivery[arc, channel] * sends.is_clear[entry]
            acks = paths.acks[arc, channel]
        room = capacity
        repeats = min(room, state.arcs[arc]["unacked"])
        if repeats > 0:
            _repeat(paths, state, arc, repeats, delivery * acks)
            room -= repeats
        while room > 0:
            choice = _choose(paths.routes, state, arc, score)
            hop = choice.hop
            if hop < 0:
                break
            count = min(room, state.batches[choice.batch]["count"])
            if len(quota) > 0:
                count = min(count, int(quota[hop]))
                quota[hop] -= count
                if quota[hop] == 0:
                    score[hop] = 0
            elif len(score) == 0:
                count = min(count, math.ceil(state.credit[hop] - 1e-9))
            _attempt(paths, state, choice, count, delivery, acks)
            room -= count
        node["sending_slots"] += is_on_air and room < capacity
        counters["work"] += _SENDING_WORK
    counters["work"] += 1 + end - begin
    counters["slot"] += 1


@lean_kernel
def admit_slot(routes: Routes, state: QueueState, arrivals: Ints) -> None:
    _admit(routes, state, arrivals)


@lean_kernel
def send_slot(
    paths: Paths, state: QueueState, sends: Sends, score: Floats, listening: Floats
) -> None:
    _send(paths, state, sends, score, score[:0])
    for arc in sends.arc:
        listening[paths.head[arc]] += 1


@lean_kernel
def replay_slots(
    paths: Paths,
    state: QueueState,
    sends: Sends,
    orders: Orders,
    arrivals: Ints,
    stop: int,
    reserve: int,
) -> None:
    """Run up to slot `stop`, or until the batches could run out of room."""
    counters = state.counters[0]
    while 2 * counters["live_batches"] + reserve <= len(state.batches):
        if counters["live_batches"] == 0 and counters["unacked"] == 0:  # skip the idle slots
            row = counters["next_arrival"]
            counters["slot"] = min(arrivals[row, 0], stop) if row < len(arrivals) else stop
        slot = counters["slot"]
        if slot >= stop:
            return
        _admit(paths.routes, state, arrivals)
        first = last = counters["next_order"]
        while last < len(orders.slot) and orders.slot[last] <= slot:
            hop = orders.hop[last]
            if orders.slot[last] == slot:
                orders.quota[hop] += orders.packets[last]
                orders.score[hop] = max(orders.score[hop], len(orders.slot) - last)
            last += 1
        _send(paths, state, sends, orders.score, orders.quota)
        for hop in orders.hop[first:last]:
            orders.score[hop] = 0
            orders.quota[hop] = 0
        counters["next_order"] = last
