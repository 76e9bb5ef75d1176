"""Local search for a valuable, collision-free slot.

A move puts one contender in and evicts whatever is in its way. A chain follows that with the
best move that the evictions opened, again and again, then keeps its best prefix. Under
shared-node interference a chain is an alternating path.
"""

from typing import NamedTuple

import numpy as np

from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.contention import FULL_LOAD, Contention
from wavefair.links.interference import Interference

_TIE = 1e-9
P = [24, 0.3, 0.4, 0.1, 0.12]


class _Board(NamedTuple):
    """A slot under search, with the running sums that price a move in constant time."""

    active: Bools
    holder: Ints  # per node: its active contender, or -1
    held: Floats  # per node: that contender's value
    crowd: Floats  # per contender: the value of its active rivals
    load: Ints  # per receiver: summed interference
    barred: Ints  # per contender: the last chain that may not take it
    node_barred: Ints
    trail: Ints  # the contenders that the current chain has flipped
    counters: Ints  # chains so far, random state, where the last sweep stopped


class SlotSearch:
    """Improves slots of one network."""

    def __init__(self, interference: Interference, rng: np.random.Generator) -> None:
        self._contention = contention = interference.contention
        self._channels = interference.channels
        count, nodes = len(contention.ends), len(contention.at_node.start) - 1
        self.size = len(contention.at_node.items) + len(contention.rivals.items)
        self.size += len(contention.loads.source_load)
        self._board = _Board(
            np.zeros(count, dtype=bool),
            np.empty(nodes, np.int32),
            np.empty(nodes),
            np.empty(count),
            np.empty(2 * count if interference.is_summed else 0, np.int64),
            np.zeros(count, np.int64),
            np.zeros(nodes, np.int64),
            np.empty(2 * count + 2, np.int32),
            np.array([0, rng.integers(2**62), 0]),
        )
        self._order = np.argsort(
            np.tile(interference.degree, self._channels), kind="stable"
        ).astype(np.int32)
        self._order = np.arange(count, dtype=np.int32)

    def improve(self, channel: Ints, values: Floats, *, effort: float) -> Ints:
        """Return a collision-free slot worth at least as much as the collision-free `channel`.

        Parameters
        ----------
        values : (num_links,)
            What each link is worth in this slot. A link that is worth nothing stays silent.
        effort
            The counted work to spend on chains, in passes over the network's conflicts.
        depth
            The most moves in a chain.
        """
        if self._channels > 1:
            values = np.tile(values, self._channels)
        improved = channel.copy()
        work = int(effort * self.size)
        _improve(self._contention, self._board, values, improved, work, *P)
        return improved


@inlined
def _uniform(board: _Board) -> float:
    state = board.counters[1] * 6364136223846793005 + 1442695040888963407
    board.counters[1] = state
    return ((state >> 40) & 0xFFFFFF) / 0x1000000


@inlined
def _price(net: Contention, board: _Board, contender: int) -> float:
    """Return the value of the active contenders that conflict with this one."""
    first, second = np.uint32(net.ends[contender, 0]), np.uint32(net.ends[contender, 1])
    apart = board.holder[first] != board.holder[second]
    return board.held[first] + apart * board.held[second] + board.crowd[contender]


@inlined
def _flip(net: Contention, board: _Board, values: Floats, contender: int) -> float:
    """Turn a contender on or off, and return the change in the slot's value."""
    on = not board.active[contender]
    board.active[contender] = on
    change = values[contender] if on else -values[contender]
    for side in range(2):
        node = np.uint32(net.ends[contender, side])
        board.holder[node] = contender if on else -1
        board.held[node] = change if on else 0.0
    for entry in range(
        np.uint32(net.rivals.start[contender]), np.uint32(net.rivals.start[contender + 1])
    ):
        board.crowd[np.uint32(net.rivals.items[entry])] += change
    if len(board.load):
        victims, sign = net.loads.victims, 1 if on else -1
        for entry in range(
            np.uint32(victims.start[contender]), np.uint32(victims.start[contender + 1])
        ):
            board.load[np.uint32(victims.items[entry])] += sign * net.loads.victim_load[entry]
    return change


@inlined
def _overloader(net: Contention, board: _Board, contender: int) -> int:
    """Return an active contender that must leave before the sums let this one in, or -1."""
    loads = net.loads
    for entry in range(loads.victims.start[contender], loads.victims.start[contender + 1]):
        receiver = loads.victims.items[entry]
        if (
            board.active[receiver // 2]
            and board.load[receiver] + loads.victim_load[entry] > FULL_LOAD
        ):
            return receiver // 2
    for receiver in range(2 * contender, 2 * contender + 2):
        if board.load[receiver] > FULL_LOAD:
            loudest, most = -1, 0
            for entry in range(loads.sources.start[receiver], loads.sources.start[receiver + 1]):
                if board.active[loads.sources.items[entry]] and loads.source_load[entry] > most:
                    loudest, most = loads.sources.items[entry], loads.source_load[entry]
            return loudest
    return -1


@inlined
def _move(
    net: Contention, board: _Board, values: Floats, contender: int, length: int
) -> tuple[float, int]:
    """Put a contender in, evicting what is in its way; return the gain and the trail's length."""
    chain, gain = board.counters[0], 0.0
    first, second = np.uint32(net.ends[contender, 0]), np.uint32(net.ends[contender, 1])
    board.node_barred[first] = board.node_barred[second] = chain
    entry, stop = net.rivals.start[contender], net.rivals.start[contender + 1]
    while True:
        flipped = np.int64(max(board.holder[first], board.holder[second]))
        while flipped < 0 and entry < stop:
            rival = np.uint32(net.rivals.items[np.uint32(entry)])
            board.barred[rival] = chain
            if board.active[rival]:
                flipped = np.int64(rival)
            entry += 1
        if flipped < 0 and len(board.load):
            flipped = _overloader(net, board, contender)
        if flipped < 0:
            flipped = np.int64(contender)
        gain += _flip(net, board, values, np.uint32(flipped))
        board.barred[np.uint32(flipped)] = chain
        board.trail[length] = flipped
        length += 1
        if flipped == contender:
            return gain, length


@inlined
def _best_opened(
    net: Contention, board: _Board, values: Floats, evicted: int, noise: float
) -> tuple[int, float, int]:
    """Return the best move beside an evicted contender (or -1), its promise, and the work done."""
    chain, best, promise, work = board.counters[0], -1, -np.inf, 0
    for side in range(3):
        if side < 2:
            lists, owner = net.at_node, np.uint32(net.ends[evicted, side])
            if board.holder[owner] >= 0:
                continue
        else:
            lists, owner = net.rivals, np.uint32(evicted)
        work += lists.start[owner + 1] - lists.start[owner]
        for entry in range(np.uint32(lists.start[owner]), np.uint32(lists.start[owner + 1])):
            other = np.uint32(lists.items[entry])
            gain = values[other] - _price(net, board, other) + noise * _uniform(board)
            is_open = (board.barred[other] != chain) & (values[other] > 0) & (gain > promise)
            is_open &= board.node_barred[np.uint32(net.ends[other, 0])] != chain
            is_open &= board.node_barred[np.uint32(net.ends[other, 1])] != chain
            best = np.int64(other) if is_open else best
            promise = gain if is_open else promise
    return best, promise, work


@inlined
def _chain(
    net: Contention,
    board: _Board,
    values: Floats,
    contender: int,
    depth: int,
    noise: float,
    drop: float,
    slop: float,
) -> int:
    """Run one chain from a contender, keep its best prefix, and return the work done."""
    board.counters[0] += 1
    gain, best_gain, length, kept, work, pending = 0.0, 0.0, 0, 0, 0, 0
    floor, noise = drop * values[contender], noise * values[contender]
    for step in range(depth):
        change, length = _move(net, board, values, contender, length)
        gain += change
        work += 4 + net.rivals.start[contender + 1] - net.rivals.start[contender]
        if len(board.load):
            work += net.loads.victims.start[contender + 1] - net.loads.victims.start[contender]
        if gain >= best_gain - _TIE - slop:
            best_gain, kept = max(gain, best_gain), length
        if step == depth - 1:
            break
        # Earlier evictions stay pending for as long as they have a move to offer.
        best, promise, back = -1, -np.inf, length - 2
        while back >= max(0, length - 6):
            evicted = np.uint32(board.trail[back])
            if not board.active[evicted]:
                other, offered, cost = _best_opened(net, board, values, evicted, noise)
                work += cost
                if offered > promise:
                    best, promise = other, offered
            back -= 1
        if best < 0 or gain + promise < best_gain - floor:
            break
        contender = np.uint32(best)
    for back in range(length - 1, kept - 1, -1):
        _flip(net, board, values, np.uint32(board.trail[back]))
    return work


@lean_kernel
def _improve(
    net: Contention,
    board: _Board,
    values: Floats,
    channel: Ints,
    work: int,
    depth: int,
    noise,
    drop,
    eager,
    slop,
) -> None:
    count, num_links = len(values), len(channel)
    for node in range(len(board.holder)):
        board.holder[node], board.held[node] = -1, 0.0
    for contender in range(count):
        board.active[contender], board.crowd[contender] = False, 0.0
    for receiver in range(len(board.load)):
        board.load[receiver] = 0
    for link in range(num_links):
        if channel[link] >= 0 and values[link] > 0:
            _flip(net, board, values, np.uint32(channel[link] * num_links + link))

    # Plain gains come first and last, so that no budget leaves one untaken.
    for stage in range(3):
        visits = count * (8 if stage == 1 else 1)
        position = board.counters[2]
        for _ in range(visits):
            position = position + 1 if position + 1 < count else 0
            contender = np.uint32(position)
            value, price = values[contender], _price(net, board, contender)
            if stage != 1:
                if value <= price + _TIE:
                    continue
            else:
                work -= 1
                if work <= 0:
                    break
                lead = value - price
                dear = max(
                    board.held[np.uint32(net.ends[contender, 0])],
                    board.held[np.uint32(net.ends[contender, 1])],
                )
                if (
                    board.active[contender]
                    or value <= 0
                    or not (lead > -eager * value or (value * (1 - slop) > 0.5 * price))
                ):
                    continue
            work -= (stage == 1) * _chain(
                net, board, values, contender, depth if stage == 1 else 1, noise, drop, 0.0
            )
        board.counters[2] = position

    for link in range(num_links):
        channel[link] = -1
    for offset in range(count // num_links):
        for link in range(num_links):
            channel[link] = offset if board.active[offset * num_links + link] else channel[link]
