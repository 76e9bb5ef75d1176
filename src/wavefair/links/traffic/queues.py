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
from wavefair.links.traffic.routes import DELIVERED, NO_ROUTE, Routes

# The columns of the batches. SINCE is the first slot in which one may leave its station.
FLOW, BORN, COUNT, TRIES, SINCE, NEXT = range(6)
FIRST, LAST, HELD = range(3)  # of the stations
QUEUED, ROOM, LONGEST, SENDING, LISTENING = range(5)  # of the nodes
ARRIVED, RECEIVED, ON_TIME, DROPPED, DELAY, DEADLINE = range(6)  # of the flows
_RANDOM, _SLOT, _FREE, _LIVE, _CURSOR, _MOVES, _MOST_TRIES = range(7)
_END = -1

_EXACT, _BINS_PER_OCTAVE = 256, 32
BIN_EDGES = np.r_[
    :_EXACT, np.ceil(_EXACT * 2 ** (np.arange(1, 16 * _BINS_PER_OCTAVE) / _BINS_PER_OCTAVE)) - 1
]
"""The longest delay in each bin of the histograms."""


class Books(NamedTuple):
    """All that the replay changes. `credit` is what each hop may still take of its station."""

    batches: Ints
    stations: Ints
    nodes: Ints
    flows: Floats
    delays: Floats
    credit: Floats
    moves: Ints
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
    """What the replay only reads. `tail`, `head` and `delivery` are those of `Arcs`."""

    routes: Routes
    tail: Ints
    head: Ints
    delivery: Floats


class Queues:
    """The packets of a run.

    Parameters
    ----------
    arrivals
        Yields a slot, and the rows of slot, flow and packets that arrive before it.
    room : (num_nodes + 1,)
        The packets that each node can hold; the last is the gateways' shared queue.
    """

    def __init__(
        self,
        paths: Paths,
        arrivals: Iterator[tuple[int, Ints]],
        *,
        deadline: Floats,
        room: Ints,
        tries: int | None,
        seed: int,
        keeps_moves: bool = False,
    ) -> None:
        routes, self.paths, self._arrivals = paths.routes, paths, arrivals
        self.books = books = Books(
            np.empty((0, 6), np.int64),
            np.full((len(routes.node), 3), [_END, _END, 0]),
            np.zeros((len(room), 5), np.int64),
            np.zeros((len(deadline), 6)),
            np.zeros((len(deadline), len(BIN_EDGES))),
            np.zeros(len(routes.arc)),
            np.empty((0, 4), np.int64),
            np.array(
                [np.random.default_rng([seed, 2]).integers(2**62), 0, _END, 0, 0, 0, tries or 2**62]
            ),
        )
        books.nodes[:, ROOM], books.flows[:, DEADLINE] = room, deadline
        self._rows: Ints = np.empty((0, 3), np.int64)
        self._known_until: float = 0
        self._moves: list[Ints] | None = [] if keeps_moves else None

    @property
    def slot(self) -> int:
        return int(self.books.counters[_SLOT])

    def admit(self) -> None:
        """Queue this slot's arrivals."""
        self._prepare()
        _admit_slot(self.paths.routes, self.books, self._rows)

    def send(self, sends: Sends, score: Floats) -> None:
        """End the slot. Each arc takes its hops of positive (num_hops,) `score`, highest first."""
        _send_slot(self.paths, self.books, sends, score)

    def replay(self, sends: Sends, stop: int) -> None:
        """Run a frame up to slot `stop`. Hops keep their shares; the longest queued go first."""
        while self.slot < stop:
            self._prepare()
            until = int(min(stop, self._known_until))
            _replay(self.paths, self.books, sends, self._rows, until, self._reserve)

    def waiting(self) -> Ints:
        """Return the batches that are still queued."""
        return self.books.batches[self.books.batches[:, COUNT] > 0]

    def moves(self) -> Ints | None:
        """Return rows of slot, arc, flow and packets, for all that got over a link."""
        if self._moves is None:
            return None
        return np.concatenate([*self._moves, self.books.moves[: self.books.counters[_MOVES]]])

    def _prepare(self) -> None:
        """Fetch arrivals, and make room for all the batches that one slot could add."""
        books, counters = self.books, self.books.counters
        if counters[_SLOT] >= self._known_until:
            self._known_until, self._rows = next(self._arrivals, (math.inf, self._rows[:0]))
            busiest = np.unique(self._rows[:, 0], return_counts=True)[1].max(initial=0)
            self._reserve, counters[_CURSOR] = 2 * int(busiest) + 2 * len(self.paths.tail), 0
        size, needed = len(books.batches), 2 * counters[_LIVE] + self._reserve
        if size < needed:
            more = np.zeros((2 * needed - size, 6), np.int64)
            more[:, NEXT] = np.append(np.arange(size + 1, 2 * needed), counters[_FREE])
            counters[_FREE] = size
            self.books = books = books._replace(batches=np.concatenate([books.batches, more]))
        if self._moves is not None and len(books.moves) - counters[_MOVES] < needed:
            self._moves.append(books.moves[: counters[_MOVES]].copy())
            self.books, counters[_MOVES] = (
                books._replace(moves=np.empty((8 * needed, 4), np.int64)),
                0,
            )


@inlined
def _enqueue(
    routes: Routes, books: Books, station: int, packets: tuple[int, int, int], since: int
) -> None:
    """Add (flow, born, count) packets to a station, as far as its node has room."""
    (flow, born, count), batches = packets, books.batches
    node = routes.node[station]
    taken = min(count, books.nodes[node, ROOM] - books.nodes[node, QUEUED])
    books.flows[flow, DROPPED] += count - taken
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
            books.flows[flow, DROPPED] += count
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
    paths: Paths, books: Books, place: tuple[int, int, int], count: int, chance: float
) -> None:
    """Send `count` packets of a batch over a hop. Those that fail stay where they are."""
    (hop, batch, before), routes, batches, counters = (
        place,
        paths.routes,
        books.batches,
        books.counters,
    )
    station, slot, flow, born = (
        routes.origin[hop],
        counters[_SLOT],
        batches[batch, FLOW],
        batches[batch, BORN],
    )
    arrived = binomial(counters, count, chance)
    failed = (count - arrived) * (batches[batch, TRIES] + 1 < counters[_MOST_TRIES])
    books.flows[flow, DROPPED] += count - arrived - failed
    books.stations[station, HELD] -= count - failed
    books.nodes[routes.node[station], QUEUED] -= count - failed
    books.credit[hop] -= count - failed
    batches[batch, COUNT] -= count
    if failed and batches[batch, COUNT]:
        _link_in(books, station, batch, (flow, born, batches[batch, COUNT]), batches[batch, SINCE])
        batches[batches[batch, NEXT], TRIES] = batches[batch, TRIES]
    if failed:
        batches[batch, COUNT], batches[batch, SINCE] = failed, slot + 1
        batches[batch, TRIES] += 1
    elif batches[batch, COUNT] == 0:
        if before == _END:
            books.stations[station, FIRST] = batches[batch, NEXT]
        else:
            batches[before, NEXT] = batches[batch, NEXT]
        if batch == books.stations[station, LAST]:
            books.stations[station, LAST] = before
        batches[batch, NEXT], counters[_FREE] = counters[_FREE], batch
        counters[_LIVE] -= 1
    if arrived and len(books.moves):
        move = books.moves[counters[_MOVES]]
        move[0], move[1], move[2], move[3] = slot, routes.arc[hop], flow, arrived
        counters[_MOVES] += 1
    if routes.following[hop] != DELIVERED:
        _enqueue(routes, books, routes.following[hop], (flow, born, arrived), slot + 1)
        return
    delay = slot - born + 1
    books.flows[flow, RECEIVED] += arrived
    books.flows[flow, ON_TIME] += arrived * (delay <= books.flows[flow, DEADLINE])
    books.flows[flow, DELAY] += float(arrived) * delay
    if delay >= _EXACT:
        delay = _EXACT + int(_BINS_PER_OCTAVE * math.log2(delay / _EXACT))
    books.delays[flow, min(delay, books.delays.shape[1] - 1)] += arrived


@inlined
def _send(paths: Paths, books: Books, sends: Sends, score: Floats) -> None:
    slot, delivery = books.counters[_SLOT], paths.delivery
    row = slot % (len(sends.start) - 1)
    for entry in range(sends.start[row], sends.start[row + 1]):
        arc, room = sends.arc[entry], sends.packets[entry]
        while room > 0 and books.nodes[paths.tail[arc], QUEUED] + books.nodes[-1, QUEUED]:
            place = _next_batch(paths.routes, books, arc, score)
            if place[0] < 0:
                break
            count = min(room, books.batches[place[1], COUNT])
            if not len(score):
                count = min(count, math.ceil(books.credit[place[0]] - 1e-9))
            chance = delivery[arc, (slot + sends.channel[entry]) % delivery.shape[1]]
            _attempt(paths, books, place, count, chance * sends.is_clear[entry])
            room -= count
        books.nodes[paths.tail[arc], SENDING] += room < sends.packets[entry]
        books.nodes[paths.head[arc], LISTENING] += 1
    books.counters[_SLOT] += 1


@lean_kernel
def _admit_slot(routes: Routes, books: Books, rows: Ints) -> None:
    _admit(routes, books, rows)


@lean_kernel
def _send_slot(paths: Paths, books: Books, sends: Sends, score: Floats) -> None:
    _send(paths, books, sends, score)


@lean_kernel
def _replay(paths: Paths, books: Books, sends: Sends, rows: Ints, stop: int, reserve: int) -> None:
    """Stop early where the batches or the moves could run out of room."""
    counters = books.counters
    while counters[_SLOT] < stop:
        needed = 2 * counters[_LIVE] + reserve
        if needed > len(books.batches) or 0 < len(books.moves) < needed + counters[_MOVES]:
            return
        _admit(paths.routes, books, rows)
        _send(paths, books, sends, books.credit[:0])
