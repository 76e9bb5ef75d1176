"""The one packet replay: queues, and what a slot's transmissions do to them.

Packets that share a flow and a history move as one batch. Each station's batches form a linked
list, oldest first, so memory follows what is queued and not how long the run is.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wavefair.core.draws import binomial
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.traffic.arcs import Arcs
from wavefair.links.traffic.routes import DELIVERED, NO_ROUTE, Routes

# The columns of the batches. SINCE is the first slot in which one may leave its station.
FLOW, BORN, COUNT, TRIES, SINCE, NEXT = range(6)
FIRST, LAST, HELD = range(3)  # of the stations
QUEUED, ROOM, LONGEST, SENDING = range(4)  # of the nodes
ARRIVED, RECEIVED, ON_TIME, DROPPED, DELAY, DEADLINE = range(6)  # of the flows
_WINDOW, _WINDOW_MISSES, MISSES_SQUARED = range(6, 9)  # of the flows too
UNACKED, _UNACKED_TRIES, UNANSWERED = range(3)  # of the arcs
LOG_SLOT, LOG_HOP, LOG_FLOW, LOG_SENT, LOG_ARRIVED = range(5)  # of the log
_RANDOM, _SLOT, _FREE, _LIVE, _CURSOR, _LOGGED, _MOST_TRIES = range(7)  # of the counters
_ALL_UNACKED, _NEXT_ORDER, _WORK = range(7, 10)
_END = -1
_LOG_ROWS = 10_000
_SENDING_WORK = 10  # what a transmission with packets costs, against a cell that stays silent

WINDOW_SLOTS = 256
"""Misses are summed over so many slots, to learn whether they come in clumps."""

_EXACT, _BINS_PER_OCTAVE = 256, 32
BIN_EDGES = np.r_[
    :_EXACT, np.ceil(_EXACT * 2 ** (np.arange(1, 16 * _BINS_PER_OCTAVE) / _BINS_PER_OCTAVE)) - 1
]
"""The longest delay in each bin of the histograms."""


class Books(NamedTuple):
    """All that the replay changes.

    Attributes
    ----------
    arcs
        The packets that got over and that their sender repeats, for want of an acknowledgement;
        and the tries since the last one.
    credit
        What each hop may still take of its station.
    """

    batches: Ints
    stations: Ints
    nodes: Ints
    arcs: Ints
    flows: Floats
    delays: Floats
    credit: Floats
    log: Ints
    counters: Ints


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


def orders_of(slot: Ints, hop: Ints, packets: Floats | Ints, num_hops: int) -> Orders:
    return Orders(
        slot.astype(np.int64),
        hop.astype(np.int64),
        packets.astype(np.int64),
        np.zeros(num_hops),
        np.zeros(num_hops),
    )


class Queues:
    """The packets of a run.

    Parameters
    ----------
    arrivals
        Yields a slot, and the rows of slot, flow and packets that arrive before it.
    room : (num_nodes + 1,)
        The packets that each node can hold; the last is the gateways' shared queue.
    cycle
        The slots in which the rounds of the arcs' history pass once.

    Attributes
    ----------
    listening : (num_nodes,)
        The slots in which each node had a cell to listen in.
    """

    def __init__(
        self,
        routes: Routes,
        arcs: Arcs,
        arrivals: Iterator[tuple[float, Ints]],
        *,
        deadline: Floats,
        room: Ints,
        tries: int | None,
        seed: int,
        cycle: int,
    ) -> None:
        self._history, self._arrivals = arcs.history, arrivals
        self.paths = Paths(
            routes,
            arcs.tail,
            arcs.head,
            arcs.rate,
            arcs.history.delivery[0],
            arcs.history.acks[0],
            2 * arcs.num_links,
        )
        counters = np.zeros(_WORK + 1, np.int64)
        counters[_RANDOM] = np.random.default_rng([seed, 2]).integers(2**62)
        counters[_FREE] = _END
        counters[_MOST_TRIES] = tries or 2**62
        self.books = Books(
            batches=np.empty((0, NEXT + 1), np.int64),
            stations=np.full((len(routes.node), 3), [_END, _END, 0]),
            nodes=np.zeros((len(room), SENDING + 1), np.int64),
            arcs=np.zeros((len(arcs.tail), UNANSWERED + 1), np.int64),
            flows=np.zeros((len(deadline), MISSES_SQUARED + 1)),
            delays=np.zeros((len(deadline), len(BIN_EDGES))),
            credit=np.zeros(len(routes.arc)),
            log=np.empty((0, LOG_ARRIVED + 1), np.int64),
            counters=counters,
        )
        self.books.nodes[:, ROOM] = room
        self.books.flows[:, DEADLINE] = deadline
        self.listening: Floats = np.zeros(len(room) - 1)
        self._rows: Ints = np.empty((0, 3), np.int64)
        self._known_until: float = 0
        self.cycle = cycle
        self._round_ends = np.rint(cycle * self._history.parts.cumsum()).astype(np.int64)
        self._round_until = 0 if len(self._round_ends) > 1 else math.inf
        self._logs: list[Ints] = []
        self._is_logging = False

    @property
    def slot(self) -> int:
        return int(self.books.counters[_SLOT])

    @property
    def work(self) -> int:
        """The slots and transmissions that were replayed."""
        return int(self.books.counters[_WORK])

    @property
    def is_empty(self) -> bool:
        return not (self.books.counters[_LIVE] or self.books.counters[_ALL_UNACKED])

    def admit(self) -> None:
        """Queue this slot's arrivals."""
        self._prepare()
        _admit_slot(self.paths.routes, self.books, self._rows)

    def send(self, sends: Sends, score: Floats) -> None:
        """End the slot. Each arc takes its hops of positive (num_hops,) `score`, highest first."""
        _send_slot(self.paths, self.books, sends, score, self.listening)

    def skip_idle_slots(self, stop: int) -> None:
        """While nothing is queued, go on to the next arrival, or to slot `stop`."""
        counters = self.books.counters
        while self.is_empty and self.slot < stop:
            self._prepare()
            if counters[_CURSOR] < len(self._rows):
                counters[_SLOT] = min(self._rows[counters[_CURSOR], 0], stop)
                return
            counters[_SLOT] = min(self._known_until, stop)

    def replay(self, sends: Sends, stop: int, orders: Orders | None = None) -> None:
        """Run a schedule up to slot `stop`, on its `orders`.

        Without any, hops keep their shares and the packets that were queued longest go first.
        """
        heard = np.bincount(self.paths.head[sends.arc], minlength=len(self.listening))
        self.listening += heard * (stop - self.slot) / (len(sends.start) - 1)
        none = np.empty(0, np.int64)
        orders = orders or orders_of(none, none, none, 0)
        while self.slot < stop:
            self._prepare()
            until = int(min(stop, self._known_until, self._round_until))
            _replay(self.paths, self.books, sends, orders, self._rows, until, self._reserve)

    def close(self) -> None:
        """Let no more packets arrive, and stay in this round."""
        self._rows = self._rows[:0]
        self._known_until = self._round_until = math.inf

    def waiting(self) -> Ints:
        """Return the batches that are still queued."""
        return self.books.batches[self.books.batches[:, COUNT] > 0]

    def keep_log(self, is_wanted: bool) -> None:
        """Start or stop noting all that is sent."""
        self._is_logging = is_wanted
        self._new_log(0)

    def log(self) -> Ints:
        """Return a row for each batch that was sent, with the `LOG_` columns."""
        return np.concatenate([*self._logs, self.books.log[: self.books.counters[_LOGGED]]])

    def _new_log(self, rows: int) -> None:
        books = self.books
        self._logs.append(books.log[: books.counters[_LOGGED]].copy())
        books.counters[_LOGGED] = 0
        self.books = books._replace(log=np.empty((rows, LOG_ARRIVED + 1), np.int64))

    def _prepare(self) -> None:
        """Fetch arrivals and the round, and make room for all that one slot could add."""
        books, counters = self.books, self.books.counters
        if counters[_SLOT] >= self._round_until:
            self._enter_round()
        if counters[_SLOT] >= self._known_until:
            self._known_until, self._rows = next(self._arrivals)
            busiest = np.unique(self._rows[:, 0], return_counts=True)[1].max(initial=0)
            self._reserve = 2 * int(busiest) + 2 * len(self.paths.tail)
            counters[_CURSOR] = 0
        size, needed = len(books.batches), 2 * counters[_LIVE] + self._reserve
        if size < needed:
            more = np.zeros((2 * needed - size, NEXT + 1), np.int64)
            more[:, NEXT] = np.append(np.arange(size + 1, 2 * needed), counters[_FREE])
            counters[_FREE] = size
            self.books = books._replace(batches=np.concatenate([books.batches, more]))
        if self._is_logging and len(books.log) - counters[_LOGGED] < needed:
            self._new_log(max(8 * needed, _LOG_ROWS))

    def _enter_round(self) -> None:
        phase = self.slot % self.cycle
        number = int(np.searchsorted(self._round_ends, phase, side="right"))
        self._round_until = self.slot - phase + int(self._round_ends[number])
        self.paths = self.paths._replace(
            delivery=self._history.delivery[number], acks=self._history.acks[number]
        )


@inlined
def _miss(books: Books, flow: int, count: int) -> None:
    """Note packets that are lost or late."""
    figures, window = books.flows[flow], books.counters[_SLOT] // WINDOW_SLOTS
    if figures[_WINDOW] != window:
        figures[_WINDOW] = window
        figures[_WINDOW_MISSES] = 0
    figures[MISSES_SQUARED] += count * (2 * figures[_WINDOW_MISSES] + count)
    figures[_WINDOW_MISSES] += count


@inlined
def _drop(books: Books, flow: int, count: int) -> None:
    if count:
        books.flows[flow, DROPPED] += count
        _miss(books, flow, count)


@inlined
def _enqueue(
    routes: Routes, books: Books, station: int, packets: tuple[int, int, int], since: int
) -> None:
    """Add (flow, born, count) packets to a station, as far as its node has room."""
    (flow, born, count), batches = packets, books.batches
    node = routes.node[station]
    taken = max(min(count, books.nodes[node, ROOM] - books.nodes[node, QUEUED]), 0)
    _drop(books, flow, count - taken)
    if taken <= 0:
        return
    last = books.stations[station, LAST]
    is_alike = last != _END and batches[last, FLOW] == flow and batches[last, BORN] == born
    if is_alike and batches[last, SINCE] == since and batches[last, TRIES] == 0:
        batches[last, COUNT] += taken
    else:
        _link_in(books, station, last, (flow, born, taken), since)
    books.stations[station, HELD] += taken
    books.nodes[node, QUEUED] += taken
    books.nodes[node, LONGEST] = max(books.nodes[node, LONGEST], books.nodes[node, QUEUED])
    for hop in range(routes.first_hop[station], routes.first_hop[station + 1]):
        books.credit[hop] += taken * routes.share[hop]


@inlined
def _link_in(
    books: Books, station: int, before: int, packets: tuple[int, int, int], since: int
) -> None:
    """Put a new batch behind `before`, which is `_END` only in an empty station."""
    batches, new = books.batches, books.counters[_FREE]
    books.counters[_FREE] = batches[new, NEXT]
    books.counters[_LIVE] += 1
    batches[new, FLOW], batches[new, BORN], batches[new, COUNT] = packets
    batches[new, TRIES], batches[new, SINCE], batches[new, NEXT] = 0, since, _END
    if before == _END:
        books.stations[station, FIRST] = new
    else:
        batches[new, NEXT], batches[before, NEXT] = batches[before, NEXT], new
    if before == books.stations[station, LAST]:
        books.stations[station, LAST] = new


@inlined
def _admit(routes: Routes, books: Books, rows: Ints) -> None:
    counters = books.counters
    while counters[_CURSOR] < len(rows) and rows[counters[_CURSOR], 0] <= counters[_SLOT]:
        flow, count = rows[counters[_CURSOR], 1], rows[counters[_CURSOR], 2]
        counters[_CURSOR] += 1
        books.flows[flow, ARRIVED] += count
        if routes.entry[flow] == NO_ROUTE:
            _drop(books, flow, count)
        else:
            _enqueue(
                routes, books, routes.entry[flow], (flow, counters[_SLOT], count), counters[_SLOT]
            )


@inlined
def _next_batch(routes: Routes, books: Books, arc: int, score: Floats) -> tuple[int, int, int]:
    """Return the hop that goes next over an arc, its batch and the batch before that."""
    slot, batches = books.counters[_SLOT], books.batches
    chosen, best = (-1, -1, -1), -math.inf
    for entry in range(routes.on_arc.start[arc], routes.on_arc.start[arc + 1]):
        hop = routes.on_arc.items[entry]
        before, batch = _END, books.stations[routes.origin[hop], FIRST]
        if batch == _END or (score[hop] if len(score) else books.credit[hop]) <= 1e-9:
            continue
        while batch != _END and batches[batch, SINCE] > slot:
            before, batch = batch, batches[batch, NEXT]
        if batch != _END:
            merit = score[hop] if len(score) else -float(batches[batch, BORN])
            if merit > best:
                chosen, best = (int(hop), batch, before), merit
    return chosen


@inlined
def _attempt(
    paths: Paths,
    books: Books,
    place: tuple[int, int, int],
    count: int,
    chances: tuple[float, float],
) -> None:
    """Send `count` packets of a batch over a hop. Those that fail stay where they are."""
    hop, batch, before = place
    arrives, is_acknowledged = chances
    routes, batches, counters = paths.routes, books.batches, books.counters
    station, slot = routes.origin[hop], counters[_SLOT]
    flow, born, tries = batches[batch, FLOW], batches[batch, BORN], batches[batch, TRIES] + 1
    arrived = binomial(counters, count, arrives)
    unacked = arrived - binomial(counters, arrived, is_acknowledged)
    _note_answer(books, routes.arc[hop], arrived > unacked)
    failed = count - arrived
    if tries >= counters[_MOST_TRIES]:
        _drop(books, flow, failed)
        failed = 0
    elif unacked:
        _await_acks(paths, books, routes.arc[hop], unacked, tries)
    books.stations[station, HELD] -= count - failed
    books.nodes[routes.node[station], QUEUED] -= count - failed
    books.credit[hop] -= count - failed
    batches[batch, COUNT] -= count
    if failed and batches[batch, COUNT]:
        _link_in(books, station, batch, (flow, born, batches[batch, COUNT]), batches[batch, SINCE])
        batches[batches[batch, NEXT], TRIES] = batches[batch, TRIES]
    if failed:
        batches[batch, COUNT] = failed
        batches[batch, SINCE] = slot + 1
        batches[batch, TRIES] = tries
    elif batches[batch, COUNT] == 0:
        _unlink(books, station, batch, before)
    if len(books.log):
        row = books.log[counters[_LOGGED]]
        row[LOG_SLOT], row[LOG_HOP], row[LOG_FLOW] = slot, hop, flow
        row[LOG_SENT], row[LOG_ARRIVED] = count, arrived
        counters[_LOGGED] += 1
    if routes.following[hop] == DELIVERED:
        _deliver(books, flow, arrived, slot - born + 1)
    else:
        _enqueue(routes, books, routes.following[hop], (flow, born, arrived), slot + 1)


@inlined
def _unlink(books: Books, station: int, batch: int, before: int) -> None:
    batches, counters = books.batches, books.counters
    if before == _END:
        books.stations[station, FIRST] = batches[batch, NEXT]
    else:
        batches[before, NEXT] = batches[batch, NEXT]
    if batch == books.stations[station, LAST]:
        books.stations[station, LAST] = before
    batches[batch, NEXT] = counters[_FREE]
    counters[_FREE] = batch
    counters[_LIVE] -= 1


@inlined
def _deliver(books: Books, flow: int, count: int, delay: int) -> None:
    books.flows[flow, RECEIVED] += count
    books.flows[flow, DELAY] += float(count) * delay
    if delay <= books.flows[flow, DEADLINE]:
        books.flows[flow, ON_TIME] += count
    else:
        _miss(books, flow, count)
    if delay >= _EXACT:
        delay = _EXACT + int(_BINS_PER_OCTAVE * math.log2(delay / _EXACT))
    books.delays[flow, min(delay, books.delays.shape[1] - 1)] += count


@inlined
def _note_answer(books: Books, arc: int, is_answered: bool) -> None:
    books.arcs[arc, UNANSWERED] = 0 if is_answered else books.arcs[arc, UNANSWERED] + 1


@inlined
def _await_acks(paths: Paths, books: Books, arc: int, count: int, tries: int) -> None:
    """Keep copies at the sender. Those of one arc share the count of tries of the newest."""
    if books.arcs[arc, UNACKED] == 0 or tries < books.arcs[arc, _UNACKED_TRIES]:
        books.arcs[arc, _UNACKED_TRIES] = tries
    books.arcs[arc, UNACKED] += count
    books.nodes[paths.tail[arc], QUEUED] += count
    books.counters[_ALL_UNACKED] += count


@inlined
def _repeat(paths: Paths, books: Books, arc: int, count: int, chance: float) -> None:
    """Send copies of packets that are over already. The receiver keeps none of them."""
    books.arcs[arc, _UNACKED_TRIES] += 1
    done = binomial(books.counters, count, chance)
    _note_answer(books, arc, done > 0)
    if books.arcs[arc, _UNACKED_TRIES] >= books.counters[_MOST_TRIES]:
        done = count
    books.arcs[arc, UNACKED] -= done
    books.nodes[paths.tail[arc], QUEUED] -= done
    books.counters[_ALL_UNACKED] -= done


@inlined
def _send(paths: Paths, books: Books, sends: Sends, score: Floats, quota: Floats) -> None:
    """Run a slot's transmissions, then its wires. No hop passes its `quota`, if there are any."""
    slot = books.counters[_SLOT]
    row = slot % (len(sends.start) - 1)
    begin, end = sends.start[row], sends.start[row + 1]
    for entry in range(begin, end + len(paths.tail) - paths.first_wire):
        is_on_air = entry < end
        arc = sends.arc[entry] if is_on_air else paths.first_wire + entry - end
        if books.nodes[paths.tail[arc], QUEUED] + books.nodes[-1, QUEUED] == 0:
            continue
        whole = sends.packets[entry] if is_on_air else paths.rate[arc]
        room = whole
        arrives, is_acknowledged = 1.0, 1.0
        if is_on_air:
            channel = (slot + sends.channel[entry]) % paths.delivery.shape[1]
            arrives = paths.delivery[arc, channel] * sends.is_clear[entry]
            is_acknowledged = paths.acks[arc, channel]
        repeats = min(room, books.arcs[arc, UNACKED])
        if repeats > 0:
            _repeat(paths, books, arc, repeats, arrives * is_acknowledged)
            room -= repeats
        while room > 0:
            hop, batch, before = _next_batch(paths.routes, books, arc, score)
            if hop < 0:
                break
            count = min(room, books.batches[batch, COUNT])
            if len(quota) > 0:
                count = min(count, int(quota[hop]))
                quota[hop] -= count
                if quota[hop] == 0:
                    score[hop] = 0
            elif len(score) == 0:
                count = min(count, math.ceil(books.credit[hop] - 1e-9))
            _attempt(paths, books, (hop, batch, before), count, (arrives, is_acknowledged))
            room -= count
        books.nodes[paths.tail[arc], SENDING] += is_on_air and room < whole
        books.counters[_WORK] += _SENDING_WORK
    books.counters[_WORK] += 1 + end - begin
    books.counters[_SLOT] += 1


@lean_kernel
def _admit_slot(routes: Routes, books: Books, rows: Ints) -> None:
    _admit(routes, books, rows)


@lean_kernel
def _send_slot(paths: Paths, books: Books, sends: Sends, score: Floats, listening: Floats) -> None:
    _send(paths, books, sends, score, score[:0])
    for arc in sends.arc:
        listening[paths.head[arc]] += 1


@lean_kernel
def _replay(
    paths: Paths, books: Books, sends: Sends, orders: Orders, rows: Ints, stop: int, reserve: int
) -> None:
    """Stop early where the batches could run out of room."""
    counters = books.counters
    while 2 * counters[_LIVE] + reserve <= len(books.batches):
        if counters[_LIVE] == 0 and counters[_ALL_UNACKED] == 0:
            next_arrival = rows[counters[_CURSOR], 0] if counters[_CURSOR] < len(rows) else stop
            counters[_SLOT] = min(next_arrival, stop)
        if counters[_SLOT] >= stop:
            return
        _admit(paths.routes, books, rows)
        first = last = counters[_NEXT_ORDER]
        while last < len(orders.slot) and orders.slot[last] <= counters[_SLOT]:
            hop = orders.hop[last]
            if orders.slot[last] == counters[_SLOT]:
                orders.quota[hop] += orders.packets[last]
                orders.score[hop] = max(orders.score[hop], len(orders.slot) - last)
            last += 1
        _send(paths, books, sends, orders.score, orders.quota)
        for hop in orders.hop[first:last]:
            orders.score[hop] = orders.quota[hop] = 0
        counters[_NEXT_ORDER] = last
