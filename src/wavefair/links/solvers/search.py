"""Local search for a valuable, collision-free slot.

A move puts one contender in and evicts whatever is in its way. A chain follows that with the
best move that the evictions opened, again and again, then keeps its best prefix. Under
shared-node interference a chain is an alternating path. A release takes one contender out and
fills the hole, which finds the many light links that together outweigh a heavy one.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32  # an unsigned index spares Numba the check for negative ones
from numpy.typing import NDArray

from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.threads import in_parallel
from wavefair.core.types import Floats, Ints
from wavefair.links.radio.contention import FULL_LOAD, Contention, count_rivals, rival_lists
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.regions import regions
from wavefair.links.solvers.tabu import INDEX_BITS, tabu_search

_TIE = 1e-12
_DEPTH = 24  # moves in a chain
_LOOK_BACK = 6  # how far down its trail a chain looks for evictions to follow up
_MAX_SWEEPS = 8
_LEAST_SIZE = 400  # below this, a slot's fixed costs dwarf the search
_CACHED = 50_000  # past this many contenders each step costs more, so fewer are taken
_RELEASES = 0.1  # the part of the active contenders that a sweep releases
# As parts of the value of a chain's first contender:
_NOISE = 0.3  # added to each move on offer, so that repeated chains differ
_DIP = 0.4  # how far a chain may fall below its best
_WORTH_TRYING = 1.75  # the most that the first move may evict
_FEW, _MOST_PAIRS = 12, 20_000_000  # a slot of so few links is left to the tabu search
_SMALL = 150  # and so is a long search of so few contenders
_TABU_WORK = 3  # its steps are cheaper
_CHAINS, _RANDOM, _CURSOR, _IS_FENCED, _HAS_GAINED = range(5)
_CLEAR, _LOAD, _SEARCH, _WRITE = 1, 2, 4, 8  # what one call of the kernel does

# Records, so that a visit to a large network misses the cache once and not three times.
# `barred` is the last chain that may not take a contender, or any contender at a node.
# A contender on a `seam` is left alone while the regions are searched.
_CONTENDER = np.dtype(
    [
        ("crowd", "f8"),
        ("preference", "f4"),
        ("reach", "f4"),
        ("barred", "i4"),
        ("active", "?"),
        ("seam", "?"),
    ],
    align=True,
)
_NODE = np.dtype([("held", "f8"), ("barred", "i4"), ("holder", "i4")], align=True)


class _Board(NamedTuple):
    """A slot under search, with the running sums that price a move in constant time.

    A contender's `crowd` is the value of its active rivals. A node's `holder` is its active
    contender or -1, and `held` is that contender's value.
    """

    contenders: NDArray[np.void]
    nodes: NDArray[np.void]
    load: Ints  # per receiver: summed interference
    trail: Ints  # the contenders that the current chain has flipped
    counters: Ints


class SlotSearch:
    """Improves slots of one network."""

    def __init__(self, interference: Interference, rng: np.random.Generator) -> None:
        self._contention = net = interference.contention
        self._channels = interference.channels
        self.size = len(net.at_node.items) + len(net.rivals.items) + len(net.loads.source_load)
        """The work of one pass over the network's conflicts."""
        count, nodes = len(net.ends), len(net.at_node.start) - 1
        self._pass = max(self.size, _LEAST_SIZE) * np.clip((_CACHED / count) ** 0.4, 0.25, 1)
        shared = (
            np.zeros(count, _CONTENDER),
            np.zeros(nodes, _NODE),
            np.empty(2 * count if interference.is_summed else 0, np.int64),
        )

        def board(*, is_fenced: bool) -> _Board:
            counters = np.zeros(32, np.int64)  # so wide that no two threads' share a cache line
            counters[_RANDOM], counters[_IS_FENCED] = rng.integers(2**62), is_fenced
            return _Board(*shared, np.empty(count + 2 * _DEPTH + 1, np.int32), counters)

        self._board, (inner, self._rest) = board(is_fenced=False), regions(net)
        self._regions = [(board(is_fenced=True), starts) for starts in inner]
        self._board.contenders["seam"][self._rest] = True
        self._board.contenders["reach"] = _WORTH_TRYING
        self._pairs, self._is_dense = None, False
        if count <= 1 << INDEX_BITS and not interference.is_summed:
            sizes = count_rivals(net)
            is_few = (1 / (1 + sizes)).sum() <= _FEW and sizes.sum() < _MOST_PAIRS
            self._is_dense = is_few and len(net.rivals.items) > 0
            self.size *= _TABU_WORK if self._is_dense else 1
            if self._is_dense or count <= _SMALL:
                self._pairs = rival_lists(net, is_distinct=True)

    def steer(self, preference: Floats, eagerness: Floats) -> None:
        """Say where to look. This never changes what a slot is worth.

        Parameters
        ----------
        preference : (num_links,)
            How much a chain prefers to go on with each link, in widths of its random noise.
        eagerness : (num_links,)
            A factor on how much value a chain may evict to start from each link.
        """
        contenders = self._board.contenders.reshape(self._channels, -1)
        contenders["preference"], contenders["reach"] = preference, _WORTH_TRYING * eagerness

    def improve(
        self,
        channel: Ints,
        values: Floats,
        *,
        effort: float,
        heat: float = 0.0,
        patience: float = 1.0,
    ) -> Ints:
        """Return a collision-free slot worth at least as much as the collision-free `channel`.

        Parameters
        ----------
        values : (num_links,)
            What each link is worth in this slot. A link that is worth nothing stays silent.
        effort
            The counted work to spend, in passes over the network's conflicts.
        heat
            Above 0, early chains may lose up to this part of a link's value, and so may the slot.
        patience
            Stop once this part of the work has passed without a gain.
        """
        if self._channels > 1:
            values = np.tile(values, self._channels)
        improved, work = channel.copy(), int(effort * self._pass)
        if self._pairs is not None and (self._is_dense or heat):
            is_on = (channel == np.arange(self._channels)[:, None]).ravel()
            books, state = np.empty((4, len(values)), np.int64), self._board.counters[_RANDOM:]
            tabu_search(self._pairs, values, is_on, books, state, _TABU_WORK * work)
            improved[:], (on_channel, link) = -1, np.divmod(np.flatnonzero(is_on), len(channel))
            improved[link], work, heat = on_channel, 0, 0.0
        net, board, rest = self._contention, self._board, self._rest
        if not self._regions:
            _improve(
                net,
                board,
                rest,
                values,
                improved,
                (work, heat, patience),
                _CLEAR | _LOAD | _SEARCH | _WRITE,
            )
            return improved

        def run(board: _Board, starts: Ints, stages: int) -> None:
            share = work * len(starts) // len(values)
            _improve(net, board, starts, values, improved, (share, heat, patience), stages)

        run(board, rest, _CLEAR | _LOAD)
        in_parallel(lambda region: run(*region, _LOAD | _SEARCH), self._regions)
        run(board, rest, _SEARCH | _WRITE)
        return improved


@inlined
def _uniform(board: _Board) -> float:
    state = board.counters[_RANDOM] * 6364136223846793005 + 1442695040888963407
    board.counters[_RANDOM] = state
    return ((state >> 40) & 0xFFFFFF) / 0x1000000


@inlined
def _price(net: Contention, board: _Board, contender: uint32) -> float:
    """Return the value of the active contenders that conflict with this one."""
    first, second = uint32(net.ends[contender, 0]), uint32(net.ends[contender, 1])
    apart = board.nodes[first]["holder"] != board.nodes[second]["holder"]
    return (
        board.nodes[first]["held"]
        + apart * board.nodes[second]["held"]
        + board.contenders[contender]["crowd"]
    )


@inlined
def _flip(net: Contention, board: _Board, values: Floats, contender: uint32) -> float:
    """Turn a contender on or off, and return the change in the slot's value."""
    on = not board.contenders[contender]["active"]
    board.contenders[contender]["active"] = on
    change = values[contender] if on else -values[contender]
    for side in range(2):
        node = uint32(net.ends[contender, side])
        board.nodes[node]["holder"] = contender if on else -1
        board.nodes[node]["held"] = change if on else 0.0
    rivals, victims = net.rivals, net.loads.victims
    for entry in range(uint32(rivals.start[contender]), uint32(rivals.start[contender + 1])):
        board.contenders[uint32(rivals.items[entry])]["crowd"] += change
    if len(board.load):
        sign = 1 if on else -1
        for entry in range(uint32(victims.start[contender]), uint32(victims.start[contender + 1])):
            board.load[uint32(victims.items[entry])] += sign * net.loads.victim_load[entry]
    return change


@inlined
def _undo(net: Contention, board: _Board, values: Floats, length: int, kept: int) -> None:
    """Take back the trail's flips, except the first `kept`."""
    for back in range(length - 1, kept - 1, -1):
        _flip(net, board, values, uint32(board.trail[back]))


@inlined
def _overloader(net: Contention, board: _Board, contender: uint32) -> int:
    """Return an active contender that must leave before the sums let this one in, or -1."""
    victims, victim_load, sources, source_load = net.loads
    for entry in range(victims.start[contender], victims.start[contender + 1]):
        receiver = victims.items[entry]
        if (
            board.contenders[receiver // 2]["active"]
            and board.load[receiver] + victim_load[entry] > FULL_LOAD
        ):
            return receiver // 2
    for receiver in range(2 * contender, 2 * contender + 2):
        if board.load[receiver] > FULL_LOAD:
            loudest, most = -1, 0
            for entry in range(sources.start[receiver], sources.start[receiver + 1]):
                if board.contenders[sources.items[entry]]["active"] and source_load[entry] > most:
                    loudest, most = sources.items[entry], source_load[entry]
            return loudest
    return -1


@inlined
def _move(
    net: Contention, board: _Board, values: Floats, contender: uint32, length: int
) -> tuple[float, int]:
    """Put a contender in, evicting what is in its way; return the gain and the trail's length."""
    chain, gain = board.counters[_CHAINS], 0.0
    first, second = uint32(net.ends[contender, 0]), uint32(net.ends[contender, 1])
    board.nodes[first]["barred"] = board.nodes[second]["barred"] = chain
    entry, stop = net.rivals.start[contender], net.rivals.start[contender + 1]
    while True:
        flipped = int(max(board.nodes[first]["holder"], board.nodes[second]["holder"]))
        while flipped < 0 and entry < stop:
            rival = uint32(net.rivals.items[uint32(entry)])
            board.contenders[rival]["barred"] = chain
            if board.contenders[rival]["active"]:
                flipped = int(net.rivals.items[entry])
            entry += 1
        if flipped < 0 and len(board.load):
            flipped = _overloader(net, board, contender)
        target = contender if flipped < 0 else uint32(flipped)
        gain += _flip(net, board, values, target)
        board.contenders[target]["barred"], board.trail[length] = chain, target
        length += 1
        if flipped < 0:
            return gain, length


@inlined
def _best_opened(
    net: Contention, board: _Board, values: Floats, evicted: uint32, noise: float
) -> tuple[int, float, int]:
    """Return the best move beside an evicted contender, its promise, and the work done."""
    chain, best, promise, work = board.counters[_CHAINS], -1, -np.inf, 0
    is_fenced = board.counters[_IS_FENCED] > 0
    for side in range(3):
        if side < 2:
            lists, owner = net.at_node, uint32(net.ends[evicted, side])
            if board.nodes[owner]["holder"] >= 0:
                continue
        else:
            lists, owner = net.rivals, evicted
        work += lists.start[owner + 1] - lists.start[owner]
        for entry in range(uint32(lists.start[owner]), uint32(lists.start[owner + 1])):
            other = uint32(lists.items[entry])
            appeal = _uniform(board) + board.contenders[other]["preference"]
            gain = values[other] - _price(net, board, other) + noise * appeal
            is_better = (
                (board.contenders[other]["barred"] != chain)
                & (values[other] > 0)
                & (gain > promise)
            )
            is_better &= not (is_fenced & board.contenders[other]["seam"])
            is_better &= board.nodes[uint32(net.ends[other, 0])]["barred"] != chain
            is_better &= board.nodes[uint32(net.ends[other, 1])]["barred"] != chain
            best = lists.items[entry] if is_better else best
            promise = gain if is_better else promise
    return best, promise, work


@inlined
def _chain(
    net: Contention, board: _Board, values: Floats, contender: uint32, depth: int, heat: float
) -> int:
    """Run one chain from a contender, keep its best prefix, and return the work done.

    It may lose a random part, up to `heat`, of the contender's value.
    """
    board.counters[_CHAINS] = (board.counters[_CHAINS] + 1) & 0x7FFFFFFF
    gain, work = 0.0, 0
    length = kept = 0 * depth  # a plain 0 would compile the steps a second time
    best_gain = -heat * values[contender] * _uniform(board) ** 2 if heat else 0.0
    dip, noise = _DIP * values[contender], _NOISE * values[contender]
    for step in range(depth):
        change, length = _move(net, board, values, contender, length)
        gain += change
        work += 4 + net.rivals.start[contender + 1] - net.rivals.start[contender]
        if len(board.load):
            work += net.loads.victims.start[contender + 1] - net.loads.victims.start[contender]
        # A tie goes to the longer prefix: drifting between equal slots uncovers gains.
        if gain >= best_gain - _TIE:
            best_gain, kept = max(gain, best_gain), length
        best, promise = -1, -np.inf
        for back in range(max(0, length - _LOOK_BACK), length - 1 if step < depth - 1 else 0):
            evicted = uint32(board.trail[back])
            if not board.contenders[evicted]["active"]:
                other, offered, cost = _best_opened(net, board, values, evicted, noise)
                work += cost
                if offered > promise:
                    best, promise = other, offered
        if gain + promise < best_gain - dip:
            break
        contender = uint32(best)
    _undo(net, board, values, length, kept)
    board.counters[_HAS_GAINED] |= best_gain > _TIE
    return work


@inlined
def _release(net: Contention, board: _Board, values: Floats, holder: uint32) -> int:
    """Swap an active contender for all that fit in its place, if that gains; return the work."""
    board.trail[0], work = holder, 0
    length = work + 1  # a plain 1 would compile the steps a second time
    gain = _flip(net, board, values, holder)
    for side in range(3):
        lists = net.at_node if side < 2 else net.rivals
        owner = uint32(net.ends[holder, side]) if side < 2 else holder
        work += lists.start[owner + 1] - lists.start[owner]
        for entry in range(lists.start[owner], lists.start[owner + 1]):
            other = uint32(lists.items[entry])
            if other == holder or _price(net, board, other) >= 1e-6 * values[other]:
                continue
            # The price is a float sum, so it only hints that nothing is in the way.
            fits = (
                max(
                    board.nodes[net.ends[other, 0]]["holder"],
                    board.nodes[net.ends[other, 1]]["holder"],
                )
                < 0
            )
            for rival in range(net.rivals.start[other], net.rivals.start[other + 1]):
                fits &= not board.contenders[net.rivals.items[rival]]["active"]
            work += net.rivals.start[other + 1] - net.rivals.start[other]
            if (
                fits
                and values[other] > 0
                and not (board.counters[_IS_FENCED] and board.contenders[other]["seam"])
                and (not len(board.load) or _overloader(net, board, other) < 0)
            ):
                gain += _flip(net, board, values, other)
                board.trail[length] = other
                length += 1
    _undo(net, board, values, length, length * (gain > _TIE))
    return work


@lean_kernel
def _improve(
    net: Contention,
    board: _Board,
    starts: Ints,
    values: Floats,
    channel: Ints,
    limits: tuple[int, float, float],
    stages: int,
) -> None:
    """Load the contenders `starts` from `channel`, and search from them."""
    work, heat, patience = limits
    cooling, stretch = heat / (work + 1), int(patience * work)
    stop_at = max(work - stretch, 0)
    count, num_links = len(starts), len(channel)
    if stages & _CLEAR:
        for node in range(len(board.nodes)):
            board.nodes[node]["holder"], board.nodes[node]["held"] = -1, 0.0
        for contender in range(len(values)):
            board.contenders[contender]["active"], board.contenders[contender]["crowd"] = False, 0.0
        for receiver in range(len(board.load)):
            board.load[receiver] = 0
    offset = 0
    for position in range(count if stages & _LOAD else 0):
        start = uint32(starts[position])
        while start >= (offset + 1) * num_links:
            offset += 1
        if (channel[uint32(start - offset * num_links)] == offset) & (values[start] > 0):
            _flip(net, board, values, start)

    # Single moves that gain come first and last, so that no budget leaves one untaken.
    position = board.counters[_CURSOR]
    for stage in range(3 if stages & _SEARCH else 0):
        in_chains = stage == 1
        for _ in range(count * ((work if heat else _MAX_SWEEPS) if in_chains else 1)):
            position = position + 1 if position + 1 < count else 0
            start = uint32(starts[uint32(position)])
            work -= in_chains
            if board.counters[_HAS_GAINED]:
                stop_at, board.counters[_HAS_GAINED] = max(work - stretch, 0), False
            if in_chains and work <= stop_at:
                break
            reach = board.contenders[start]["reach"] if in_chains else 1 - _TIE
            is_promising = reach * values[start] > _price(net, board, start)
            if is_promising & (values[start] > 0) & (not board.contenders[start]["active"]):
                work -= in_chains * _chain(
                    net,
                    board,
                    values,
                    start,
                    _DEPTH if in_chains else 1,
                    max(cooling * work - 0.1 * heat, 0.0) * in_chains,
                )
            elif in_chains and (_uniform(board) < _RELEASES) & board.contenders[start]["active"]:
                work -= _release(net, board, values, start)
    board.counters[_CURSOR] = position

    for offset in range(len(values) // num_links if stages & _WRITE else 0):
        for link in range(num_links):
            is_on = board.contenders[offset * num_links + link]["active"]
            channel[link] = offset if is_on else (channel[link] if offset else -1)
