"""The moves of the local search for a slot.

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
from wavefair.core.types import Floats, Ints
from wavefair.links.radio.contention import FULL_LOAD, Contention

_TIE = 1e-12  # a smaller gain is a rounding error


class _Tuning(NamedTuple):
    depth: int = 24  # the most moves in a chain
    look_back: int = 6  # how far down its trail a chain looks for evictions to follow up
    max_sweeps: int = 8  # over all contenders, in a search without heat
    least_size: int = 400  # below this, a slot's fixed costs dwarf the search
    cached: int = 50_000  # past this many contenders each step costs more, so fewer are taken
    releases: float = 0.1  # the part of the active contenders that a sweep releases
    # As parts of the value of a chain's first contender:
    noise: float = 0.3  # added to each move on offer, so that repeated chains differ
    dip: float = 0.4  # how far a chain may fall below its best
    worth_trying: float = 1.75  # the most that the first move may evict
    # Chains find no way out of a local optimum in small or dense graphs. Tabu search takes:
    tabu_links: int = 12  # a slot that holds about so few links,
    tabu_pairs: int = 20_000_000  # if it has fewer pairs of rivals than this, as all are listed;
    tabu_contenders: int = 150  # and a long search of so few contenders
    tabu_work: int = 3  # a factor on its work, as its steps are cheaper


TUNING = _Tuning()

# What one call of the kernel does, as bits.
CLEAR = 1
LOAD = 2
SEARCH = 4
WRITE = 8

# Records, so that a visit to a large network misses the cache once and not three times.
# `barred` is the last chain that may not take a contender, or any contender at a node.
# A contender on a `seam` is left alone while the regions are searched.
CONTENDER = np.dtype(
    [
        ("rival_value", "f8"),
        ("preference", "f4"),
        ("reach", "f4"),
        ("barred", "i4"),
        ("active", "?"),
        ("seam", "?"),
    ],
    align=True,
)
NODE = np.dtype([("held", "f8"), ("barred", "i4"), ("holder", "i4")], align=True)
COUNTERS = np.dtype(
    [
        ("chains", "i8"),  # so far, which numbers the current one
        ("random", "i8"),
        ("cursor", "i8"),  # where the last search left off among its contenders
        ("is_fenced", "?"),  # whether it keeps off the seams
        ("has_gained", "?"),
        ("padding", "i8", 28),  # so that no two threads' counters share a cache line
    ],
    align=True,
)


class Board(NamedTuple):
    """A slot under search, with the running sums that price a move in constant time.

    A contender's `rival_value` is the value of its active rivals. A node's `holder` is its active
    contender or -1, and `held` is that contender's value.
    """

    contenders: NDArray[np.void]
    nodes: NDArray[np.void]
    load: Ints  # per receiver: summed interference
    trail: Ints  # the contenders that the current chain has flipped
    counters: NDArray[np.void]


@inlined
def _uniform(board: Board) -> float:
    state = board.counters[0]["random"] * 6364136223846793005 + 1442695040888963407
    board.counters[0]["random"] = state
    return ((state >> 40) & 0xFFFFFF) / 0x1000000


@inlined
def _price(net: Contention, board: Board, contender: uint32) -> float:
    """Return the value of the active contenders that conflict with this one."""
    first, second = uint32(net.ends[contender, 0]), uint32(net.ends[contender, 1])
    apart = board.nodes[first]["holder"] != board.nodes[second]["holder"]
    return (
        board.nodes[first]["held"]
        + apart * board.nodes[second]["held"]
        + board.contenders[contender]["rival_value"]
    )


@inlined
def _flip(net: Contention, board: Board, values: Floats, contender: uint32) -> float:
    """Turn a contender on or off, and return the change in the slot's value."""
    on = not board.contenders[contender]["active"]
    board.contenders[contender]["active"] = on
    change = values[contender] if on else -values[contender]
    for side in range(2):
        node = uint32(net.ends[contender, side])
        board.nodes[node]["holder"] = contender if on else -1
        board.nodes[node]["held"] = change if on else 0.0
    rivals = net.rivals
    victims = net.loads.victims
    for entry in range(uint32(rivals.start[contender]), uint32(rivals.start[contender + 1])):
        board.contenders[uint32(rivals.items[entry])]["rival_value"] += change
    if len(board.load):
        sign = 1 if on else -1
        for entry in range(uint32(victims.start[contender]), uint32(victims.start[contender + 1])):
            board.load[uint32(victims.items[entry])] += sign * net.loads.victim_load[entry]
    return change


@inlined
def _undo(net: Contention, board: Board, values: Floats, length: int, kept: int) -> None:
    """Take back the trail's flips, except the first `kept`."""
    for back in range(length - 1, kept - 1, -1):
        _flip(net, board, values, uint32(board.trail[back]))


@inlined
def _overloader(net: Contention, board: Board, contender: uint32) -> int:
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
            loudest = -1
            most = 0
            for entry in range(sources.start[receiver], sources.start[receiver + 1]):
                if board.contenders[sources.items[entry]]["active"] and source_load[entry] > most:
                    loudest = sources.items[entry]
                    most = source_load[entry]
            return loudest
    return -1


@inlined
def _move(
    net: Contention, board: Board, values: Floats, contender: uint32, length: int
) -> tuple[float, int]:
    """Put a contender in, evicting what is in its way; return the gain and the trail's length."""
    chain = board.counters[0]["chains"]
    gain = 0.0
    first, second = uint32(net.ends[contender, 0]), uint32(net.ends[contender, 1])
    board.nodes[first]["barred"] = board.nodes[second]["barred"] = chain
    entry = net.rivals.start[contender]
    stop = net.rivals.start[contender + 1]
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
        board.contenders[target]["barred"] = chain
        board.trail[length] = target
        length += 1
        if flipped < 0:
            return gain, length


@inlined
def _best_opened(
    net: Contention, board: Board, values: Floats, evicted: uint32, noise: float
) -> tuple[int, float, int]:
    """Return the best move beside an evicted contender, its promise, and the work done."""
    chain = board.counters[0]["chains"]
    best = -1
    promise = -np.inf
    work = 0
    is_fenced = board.counters[0]["is_fenced"]
    for side in range(3):
        if side < 2:
            lists = net.at_node
            owner = uint32(net.ends[evicted, side])
            if board.nodes[owner]["holder"] >= 0:
                continue
        else:
            lists = net.rivals
            owner = evicted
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
    net: Contention, board: Board, values: Floats, contender: uint32, depth: int, heat: float
) -> int:
    """Run one chain from a contender, keep its best prefix, and return the work done.

    It may lose a random part, up to `heat`, of the contender's value.
    """
    board.counters[0]["chains"] = (board.counters[0]["chains"] + 1) & 0x7FFFFFFF
    gain = 0.0
    work = 0
    length = kept = 0 * depth  # a plain 0 would compile the steps a second time
    best_gain = -heat * values[contender] * _uniform(board) ** 2 if heat else 0.0
    dip = TUNING.dip * values[contender]
    noise = TUNING.noise * values[contender]
    for step in range(depth):
        change, length = _move(net, board, values, contender, length)
        gain += change
        work += 4 + net.rivals.start[contender + 1] - net.rivals.start[contender]
        if len(board.load):
            work += net.loads.victims.start[contender + 1] - net.loads.victims.start[contender]
        # A tie goes to the longer prefix: drifting between equal slots uncovers gains.
        if gain >= best_gain - _TIE:
            best_gain = max(gain, best_gain)
            kept = length
        if step == depth - 1:
            break
        best = -1
        promise = -np.inf
        for back in range(max(0, length - TUNING.look_back), length - 1):
            evicted = uint32(board.trail[back])
            if not board.contenders[evicted]["active"]:
                other, offered, cost = _best_opened(net, board, values, evicted, noise)
                work += cost
                if offered > promise:
                    best = other
                    promise = offered
        if gain + promise < best_gain - dip:
            break
        contender = uint32(best)
    _undo(net, board, values, length, kept)
    board.counters[0]["has_gained"] |= best_gain > _TIE
    return work


@inlined
def _release(net: Contention, board: Board, values: Floats, holder: uint32) -> int:
    """Swap an active contender for all that fit in its place, if that gains; return the work."""
    board.trail[0] = holder
    work = 0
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
            first, second = net.ends[other, 0], net.ends[other, 1]
            fits = max(board.nodes[first]["holder"], board.nodes[second]["holder"]) < 0
            for rival in range(net.rivals.start[other], net.rivals.start[other + 1]):
                fits &= not board.contenders[net.rivals.items[rival]]["active"]
            work += net.rivals.start[other + 1] - net.rivals.start[other]
            if (
                fits
                and values[other] > 0
                and not (board.counters[0]["is_fenced"] and board.contenders[other]["seam"])
                and (not len(board.load) or _overloader(net, board, other) < 0)
            ):
                gain += _flip(net, board, values, other)
                board.trail[length] = other
                length += 1
    kept = length if gain > _TIE else 0
    _undo(net, board, values, length, kept)
    return work


@lean_kernel
def improve_slot(
    net: Contention,
    board: Board,
    starts: Ints,
    values: Floats,
    channel: Ints,
    work: int,
    heat: float,
    patience: float,
    stages: int,
) -> None:
    """Load the contenders `starts` from `channel`, and search from them."""
    if stages & CLEAR:
        _clear(board)
    if stages & LOAD:
        _load(net, board, starts, values, channel)
    if stages & SEARCH:
        _search(net, board, starts, values, work, heat, patience)
    if stages & WRITE:
        _write(board, channel)


@inlined
def _clear(board: Board) -> None:
    for node in range(len(board.nodes)):
        board.nodes[node]["holder"] = -1
        board.nodes[node]["held"] = 0.0
    for contender in range(len(board.contenders)):
        board.contenders[contender]["active"] = False
        board.contenders[contender]["rival_value"] = 0.0
    for receiver in range(len(board.load)):
        board.load[receiver] = 0


@inlined
def _load(net: Contention, board: Board, starts: Ints, values: Floats, channel: Ints) -> None:
    num_links = len(channel)
    on_channel = 0
    for position in range(len(starts)):
        start = uint32(starts[position])
        while start >= (on_channel + 1) * num_links:
            on_channel += 1
        if (channel[uint32(start - on_channel * num_links)] == on_channel) & (values[start] > 0):
            _flip(net, board, values, start)


@inlined
def _search(
    net: Contention,
    board: Board,
    starts: Ints,
    values: Floats,
    work: int,
    heat: float,
    patience: float,
) -> None:
    """Single moves that gain come first and last, so that no budget leaves one untaken."""
    count = len(starts)
    cooling = heat / (work + 1)
    stretch = int(patience * work)
    stop_at = max(work - stretch, 0)
    position = board.counters[0]["cursor"]
    for stage in range(3):
        in_chains = stage == 1
        sweeps = 1
        if in_chains:
            sweeps = work if heat else TUNING.max_sweeps
        for _ in range(count * sweeps):
            position = position + 1 if position + 1 < count else 0
            start = uint32(starts[uint32(position)])
            work -= in_chains
            if board.counters[0]["has_gained"]:
                stop_at = max(work - stretch, 0)
                board.counters[0]["has_gained"] = False
            if in_chains and work <= stop_at:
                break
            reach = board.contenders[start]["reach"] if in_chains else 1 - _TIE
            is_promising = reach * values[start] > _price(net, board, start)
            if is_promising & (values[start] > 0) & (not board.contenders[start]["active"]):
                depth = TUNING.depth if in_chains else 1
                heat_now = max(cooling * work - 0.1 * heat, 0.0) if in_chains else 0.0
                spent = _chain(net, board, values, start, depth, heat_now)
                if in_chains:
                    work -= spent
            elif (
                in_chains
                and (_uniform(board) < TUNING.releases) & board.contenders[start]["active"]
            ):
                work -= _release(net, board, values, start)
    board.counters[0]["cursor"] = position


@inlined
def _write(board: Board, channel: Ints) -> None:
    num_links = len(channel)
    for link in range(num_links):
        channel[link] = 0 if board.contenders[link]["active"] else -1
    for on_channel in range(1, len(board.contenders) // num_links):
        for link in range(num_links):
            if board.contenders[on_channel * num_links + link]["active"]:
                channel[link] = on_channel
