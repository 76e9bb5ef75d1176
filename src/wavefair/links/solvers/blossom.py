"""Maximum-weight matching by Edmonds' blossoms, from a greedy start.

Every unmatched node grows an alternating tree, all on one clock and the dearest first. A tree ends
when it meets another or one of its nodes costs nothing, and the others go on. So trees mostly stay
small, and the time grows about as the links do, where Python's libraries take cubic time.

Link l is the arcs 2l and 2l + 1, and arc a leaves ``tail[a]``. Blossoms are numbered after the
nodes. Prices change lazily: while a tree grows, those of its even nodes fall with the clock, and
those of its odd nodes rise. A blossom's inside is matched only when it is opened.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from wavefair.core.kernel import inlined, kernel, step
from wavefair.core.lists import Lists
from wavefair.core.types import Bools, Ints

# Plain numbers would compile the steps once for each.
_NONE, _ODD, _OUTSIDE, _EVEN = cast(list[int], list(np.array([-1, -1, 0, 1])))

_BLOSSOM = np.dtype(  # a node is a blossom of one
    [
        ("price", "i8"),
        ("since", "i8"),  # the clock when the price was last brought up to date
        ("label", "i8"),
        ("up", "i8"),  # the arc to its parent in the tree
        ("mate", "i8"),  # its matched arc
        ("base", "i8"),  # the node that this arc leaves
        ("around", "i8"),  # the blossom that it is a child of
        ("arc", "i8"),  # to the next child in that blossom's cycle
        ("next", "i8"),
        ("prior", "i8"),
        ("child", "i8"),  # its own first child
        # The nodes of an outermost blossom share a `leader`, whose `top` is that blossom. A blossom
        # takes its `own_leader` from its largest child, so that only the nodes of the smaller ones
        # change when it forms or dissolves.
        ("leader", "i8"),
        ("top", "i8"),
        ("own_leader", "i8"),
        ("size", "i8"),
        ("padding", "i8"),  # to two cache lines
    ],
    align=True,
)
_COUNTERS = np.dtype(
    [
        ("clock", "i8"),
        ("events", "i8"),  # in the heap
        ("spare", "i8"),  # numbers for new blossoms
        ("mark", "i8"),  # of the last search for where two paths meet
        ("tickets", "i8"),
        ("dearest", "i8"),  # the highest price of a root
    ],
    align=True,
)
# An event is an arc, or a node or blossom counted from -1 down. Those due at one time are taken in
# turn: else, among equal weights, one tree would cover the network before each augmentation.
_HEAP_ENTRY = np.dtype([("time", "i8"), ("ticket", "i8")], align=True)
_EVENT_BITS = 28  # a ticket ends in its event, and starts with its turn


class _Forest(NamedTuple):
    arcs: Lists
    tail: Ints
    weight: Ints
    blossoms: NDArray[np.void]
    heap: NDArray[np.void]
    queue: Ints
    spare: Ints
    stack: Ints
    counters: NDArray[np.void]


@kernel
def max_weight_matching(arcs: Lists, tail: Ints, weight: Ints) -> Bools:
    """Return which links are matched.

    Parameters
    ----------
    arcs
        Those that leave each node.
    weight : (num_links,)
        Even whole numbers below 2 ** 58.
    """
    nodes = len(arcs.start) - 1
    blossoms = np.zeros(2 * nodes, _BLOSSOM)
    forest = _Forest(
        arcs=arcs,
        tail=tail,
        weight=weight,
        blossoms=blossoms,
        heap=np.empty(4 * len(tail) + 8 * nodes, _HEAP_ENTRY),
        queue=np.empty(2 * nodes, np.int64),
        spare=np.arange(nodes, 2 * nodes),
        stack=np.empty(2 * nodes, np.int64),
        counters=np.zeros(1, _COUNTERS),
    )
    counters = forest.counters[0]
    counters["spare"] = nodes
    _start_greedily(forest)
    for root in range(nodes):
        if blossoms[root]["mate"] == _NONE and blossoms[root]["price"] > 0:
            # An even price, so that two trees meet at a whole time.
            blossoms[root]["price"] += blossoms[root]["price"] & 1
            counters["dearest"] = max(counters["dearest"], blossoms[root]["price"])
    _rebuild_heap(forest)
    _grow_trees(forest)
    for node in range(nodes):
        while _top(blossoms, node) != node:
            _open(forest, _top(blossoms, node))
    is_matched = np.zeros(len(weight), np.bool_)
    for node in range(nodes):
        if blossoms[node]["mate"] != _NONE:
            is_matched[blossoms[node]["mate"] >> 1] = True
    return is_matched


@inlined
def _start_greedily(forest: _Forest) -> None:
    """Price each node as low as its links allow, and match along those that this makes tight."""
    arcs = forest.arcs
    tail = forest.tail
    weight = forest.weight
    blossoms = forest.blossoms
    for node in range(len(arcs.start) - 1):
        blossoms[node]["mate"] = blossoms[node]["around"] = _NONE
        blossoms[node]["base"] = blossoms[node]["leader"] = blossoms[node]["own_leader"] = node
        blossoms[node]["top"] = node
        blossoms[node]["size"] = 1
        for arc in arcs.items[arcs.start[node] : arcs.start[node + 1]]:
            blossoms[node]["price"] = max(blossoms[node]["price"], weight[arc >> 1] >> 1)
    for node in range(len(arcs.start) - 1):
        price = 0
        best = _NONE
        for arc in arcs.items[arcs.start[node] : arcs.start[node + 1]]:
            needed = weight[arc >> 1] - blossoms[tail[arc ^ 1]]["price"]
            is_free = blossoms[tail[arc ^ 1]]["mate"] == _NONE
            if needed > price or (needed == price and is_free and weight[arc >> 1] > 0):
                price = needed
                best = arc if is_free else _NONE
        blossoms[node]["price"] = price
        if best != _NONE and blossoms[node]["mate"] == _NONE:
            blossoms[node]["mate"] = best
            blossoms[tail[best ^ 1]]["mate"] = best ^ 1


@inlined
def _grow_trees(forest: _Forest) -> None:
    tail = forest.tail
    blossoms = forest.blossoms
    counters = forest.counters[0]
    while counters["events"]:
        time, event = _pop(forest)
        if time != _due(forest, event):
            continue
        counters["clock"] = time
        if event < 0 and -1 - event >= len(blossoms) // 2:
            _open_odd(forest, -1 - event)
        elif event < 0 and blossoms[_top(blossoms, -1 - event)]["label"] == _OUTSIDE:
            _label(forest, -1 - event, _EVEN, _NONE)
        elif event < 0:
            _end_tree(forest, _top(blossoms, -1 - event), _NONE, -1 - event)
        else:
            here = _top(blossoms, tail[event])
            there = _top(blossoms, tail[event ^ 1])
            if blossoms[there]["label"] == _EVEN:
                meeting = _meeting(forest, here, there)
                if meeting != _NONE:
                    _shrink(forest, event, meeting)
                    continue
                _end_tree(forest, there, event ^ 1, tail[event ^ 1])
            elif blossoms[there]["mate"] == _NONE:
                blossoms[there]["mate"] = event ^ 1
                blossoms[there]["base"] = tail[event ^ 1]
            else:
                _label(forest, there, _ODD, event ^ 1)
                mate = blossoms[there]["mate"] ^ 1
                _label(forest, _top(blossoms, tail[mate]), _EVEN, mate)
                continue
            _end_tree(forest, here, event, tail[event])


@inlined
def _price(forest: _Forest, node: int) -> int:
    blossoms = forest.blossoms
    elapsed = forest.counters[0]["clock"] - blossoms[node]["since"]
    return blossoms[node]["price"] - blossoms[_top(blossoms, node)]["label"] * elapsed


@step
def _due(forest: _Forest, event: int) -> int:
    """Return when an event falls due as things stand, or -1 if it cannot."""
    blossoms = forest.blossoms
    now = forest.counters[0]["clock"]
    if event < 0:
        owner = -1 - event
        if owner < len(blossoms) // 2:
            is_alone = blossoms[owner]["mate"] == _NONE and blossoms[owner]["around"] == _NONE
            if is_alone and blossoms[owner]["label"] == _OUTSIDE and blossoms[owner]["price"] > 0:
                return forest.counters[0]["dearest"] - blossoms[owner]["price"]
            return (
                now + _price(forest, owner)
                if blossoms[_top(blossoms, owner)]["label"] == _EVEN
                else -1
            )
        return (
            blossoms[owner]["since"] + blossoms[owner]["price"]
            if blossoms[owner]["label"] == _ODD
            else -1
        )
    source = forest.tail[event]
    target = forest.tail[event ^ 1]
    here = _top(blossoms, source)
    there = _top(blossoms, target)
    if here == there or blossoms[here]["label"] != _EVEN or blossoms[there]["label"] == _ODD:
        return -1
    slack = _price(forest, source) + _price(forest, target) - forest.weight[event >> 1]
    return now + (slack >> blossoms[there]["label"])


@step
def _push(forest: _Forest, event: int) -> None:
    heap = forest.heap
    time = _due(forest, event)
    place = forest.counters[0]["events"]
    if time < 0:
        return
    if place == len(heap):  # most are stale or repeated, so there is room for those that hold
        _rebuild_heap(forest)
        place = forest.counters[0]["events"]
    _sift_up(forest, place, time, event)
    forest.counters[0]["events"] = place + 1


@inlined
def _sift_up(forest: _Forest, place: int, time: int, event: int) -> None:
    heap = forest.heap
    forest.counters[0]["tickets"] += 1
    while place and heap[(place - 1) >> 1]["time"] > time:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place]["time"] = time
    heap[place]["ticket"] = (
        (forest.counters[0]["tickets"] << _EVENT_BITS) + event + len(forest.blossoms)
    )


@step
def _rebuild_heap(forest: _Forest) -> None:
    count = 0
    for event in range(-len(forest.blossoms), len(forest.tail)):
        time = _due(forest, event)
        if time >= 0:
            _sift_up(forest, count, time, event)
            count += 1
    forest.counters[0]["events"] = count


@inlined
def _is_before(one: np.void, other: np.void) -> bool:
    # Without a branch, which is faster here.
    wins_tie = (one["time"] == other["time"]) & (one["ticket"] < other["ticket"])
    return wins_tie | (one["time"] < other["time"])


@inlined
def _pop(forest: _Forest) -> tuple[int, int]:
    """Take the earliest event off the heap, and return its time and itself."""
    heap = forest.heap
    time = heap[0]["time"]
    event = (heap[0]["ticket"] & (1 << _EVENT_BITS) - 1) - len(forest.blossoms)
    forest.counters[0]["events"] -= 1
    count = forest.counters[0]["events"]
    place = 0
    while 2 * place + 1 < count:
        child = 2 * place + 1
        child += child + 1 < count and _is_before(heap[child + 1], heap[child])
        if not _is_before(heap[child], heap[count]):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = heap[count]
    return time, event


@step
def _leaves(forest: _Forest, blossom: int) -> int:
    """List a blossom's nodes in `stack`, and return how many they are."""
    blossoms = forest.blossoms
    stack = forest.stack
    count = 1
    place = 0
    stack[0] = blossom
    while place < count:
        if stack[place] < len(blossoms) // 2:
            place += 1
            continue
        first = stack[place] = blossoms[stack[place]]["child"]
        child = blossoms[first]["next"]
        while child != first:
            stack[count] = child
            count += 1
            child = blossoms[child]["next"]
    return count


@step
def _label(forest: _Forest, blossom: int, label: int, up: int) -> None:
    """Bring an outermost blossom's prices up to date, relabel it, and queue what may follow."""
    blossoms = forest.blossoms
    counters = forest.counters[0]
    leaves = forest.stack[: _leaves(forest, blossom)]
    now = counters["clock"]
    old = blossoms[blossom]["label"]
    for node in leaves:
        blossoms[node]["price"] = _price(forest, node)
        blossoms[node]["since"] = now
    if blossom >= len(blossoms) // 2:
        blossoms[blossom]["price"] += old * (now - blossoms[blossom]["since"])
    blossoms[blossom]["since"] = now
    blossoms[blossom]["label"] = label
    blossoms[blossom]["up"] = up
    if label == _ODD and blossom >= len(blossoms) // 2:
        _push(forest, -1 - blossom)
    if label != _EVEN or old == _EVEN:
        return
    for node in leaves:
        _push(forest, -1 - node)
        for arc in forest.arcs.items[forest.arcs.start[node] : forest.arcs.start[node + 1]]:
            _push(forest, arc)


@inlined
def _parent(forest: _Forest, blossom: int) -> int:
    up = forest.blossoms[blossom]["up"]
    return _NONE if up == _NONE else _top(forest.blossoms, forest.tail[up ^ 1])


@step
def _end_tree(forest: _Forest, blossom: int, mate: int, base: int) -> None:
    """Give an even blossom a new mate or none, and swap the matching on its path to the root."""
    blossoms = forest.blossoms
    tail = forest.tail
    while True:
        blossoms[blossom]["mate"] = mate
        blossoms[blossom]["base"] = base
        odd = _parent(forest, blossom)
        if odd == _NONE:
            break
        up = blossoms[odd]["up"]
        blossoms[odd]["mate"] = up
        blossoms[odd]["base"] = tail[up]
        blossom = _parent(forest, odd)
        mate = up ^ 1
        base = tail[up ^ 1]
    arcs = forest.arcs
    queue = forest.queue
    count = 1
    place = 0
    queue[0] = blossom
    while place < count:
        _label(forest, queue[place], _OUTSIDE, _NONE)
        for node in forest.stack[: _leaves(forest, queue[place])]:
            for arc in arcs.items[arcs.start[node] : arcs.start[node + 1]]:
                child = _top(blossoms, tail[arc ^ 1])
                if blossoms[child]["label"] and blossoms[child]["up"] == arc ^ 1:
                    queue[count] = child
                    count += 1
        place += 1
    for member in queue[:count]:
        _expose(forest, member)


@step
def _expose(forest: _Forest, blossom: int) -> None:
    """Let the trees reach a blossom that has left its own."""
    for node in forest.stack[: _leaves(forest, blossom)]:
        for arc in forest.arcs.items[forest.arcs.start[node] : forest.arcs.start[node + 1]]:
            _push(forest, arc ^ 1)


@inlined
def _meeting(forest: _Forest, blossom: int, other: int) -> int:
    """Return where two paths to the root meet, if they are in one tree. Arcs hold the marks."""
    blossoms = forest.blossoms
    counters = forest.counters[0]
    counters["mark"] -= 1
    while max(blossom, other) != _NONE:
        if blossom != _NONE:
            if blossoms[blossom]["arc"] == counters["mark"]:
                return blossom
            blossoms[blossom]["arc"] = counters["mark"]
            blossom = _parent(forest, blossom)
        blossom, other = other, blossom
    return _NONE


@inlined
def _shrink(forest: _Forest, arc: int, meeting: int) -> None:
    """Make a blossom of the odd cycle that an arc between two even blossoms closes."""
    blossoms = forest.blossoms
    tail = forest.tail
    counters = forest.counters[0]
    ends = _top(blossoms, tail[arc]), _top(blossoms, tail[arc ^ 1])
    _join(blossoms, ends[0], arc, ends[1])
    for side in range(2):
        child = ends[side]
        while child != meeting:
            parent = _parent(forest, child)
            up = blossoms[child]["up"]
            if side:
                _join(blossoms, child, up, parent)
            else:
                _join(blossoms, parent, up ^ 1, child)
            child = parent
    counters["spare"] -= 1
    new = forest.spare[counters["spare"]]
    child = meeting
    blossoms[new]["price"] = 0
    blossoms[new]["since"] = counters["clock"]
    blossoms[new]["label"] = _EVEN
    blossoms[new]["up"] = blossoms[meeting]["up"]
    blossoms[new]["child"] = meeting
    blossoms[new]["around"] = _NONE
    blossoms[new]["mate"] = blossoms[meeting]["mate"]
    blossoms[new]["base"] = blossoms[meeting]["base"]
    blossoms[new]["arc"] = 0
    blossoms[new]["size"] = 0
    largest = meeting
    while blossoms[child]["around"] == _NONE:
        if blossoms[child]["label"] == _ODD:
            _label(forest, child, _EVEN, _NONE)
        elif child >= len(blossoms) // 2:
            blossoms[child]["price"] += counters["clock"] - blossoms[child]["since"]
        largest = child if blossoms[child]["size"] > blossoms[largest]["size"] else largest
        blossoms[new]["size"] += blossoms[child]["size"]
        blossoms[child]["around"] = new
        child = blossoms[child]["next"]
    blossoms[new]["own_leader"] = leader = blossoms[largest]["own_leader"]
    blossoms[leader]["top"] = new
    while blossoms[child]["label"]:
        if child != largest:
            _set_leader(forest, child, leader)
        blossoms[child]["label"] = _OUTSIDE
        child = blossoms[child]["next"]


@inlined
def _set_leader(forest: _Forest, blossom: int, leader: int) -> None:
    for node in forest.stack[: _leaves(forest, blossom)]:
        forest.blossoms[node]["leader"] = leader


@inlined
def _top(blossoms: NDArray[np.void], node: int) -> int:
    return blossoms[blossoms[node]["leader"]]["top"]


@inlined
def _join(blossoms: NDArray[np.void], child: int, arc: int, following: int) -> None:
    blossoms[child]["arc"] = arc
    blossoms[child]["next"] = following
    blossoms[following]["prior"] = child


@step
def _open(forest: _Forest, blossom: int) -> None:
    """Dissolve a blossom that is outside the tree, and match its children around its base."""
    blossoms = forest.blossoms
    tail = forest.tail
    child = forest.blossoms[blossom]["child"]
    while blossoms[child]["around"] == blossom:
        leader = blossoms[child]["own_leader"]
        if leader != blossoms[blossom]["own_leader"]:
            _set_leader(forest, child, leader)
        blossoms[leader]["top"] = child
        blossoms[child]["around"] = _NONE
        child = blossoms[child]["next"]
    first = _top(blossoms, blossoms[blossom]["base"])
    blossoms[first]["mate"] = blossoms[blossom]["mate"]
    blossoms[first]["base"] = blossoms[blossom]["base"]
    child = blossoms[first]["next"]
    while child != first:
        arc = blossoms[child]["arc"]
        partner = blossoms[child]["next"]
        blossoms[child]["mate"] = arc
        blossoms[child]["base"] = tail[arc]
        blossoms[partner]["mate"] = arc ^ 1
        blossoms[partner]["base"] = tail[arc ^ 1]
        child = blossoms[partner]["next"]
    forest.spare[forest.counters[0]["spare"]] = blossom
    forest.counters[0]["spare"] += 1


@inlined
def _open_odd(forest: _Forest, blossom: int) -> None:
    """Dissolve an odd blossom whose price has run out. The tree keeps the even way round it."""
    blossoms = forest.blossoms
    tail = forest.tail
    up = forest.blossoms[blossom]["up"]
    _label(forest, blossom, _OUTSIDE, _NONE)
    _open(forest, blossom)
    entry = _top(blossoms, tail[up])
    last = _top(blossoms, blossoms[blossom]["base"])
    child = entry
    goes_on = blossoms[entry]["mate"] == blossoms[entry]["arc"]
    _label(forest, child, _ODD, up)
    while child != last:
        mate = blossoms[child]["mate"] ^ 1
        even = _top(blossoms, tail[mate])
        child = blossoms[even]["next"] if goes_on else blossoms[even]["prior"]
        _label(
            forest, child, _ODD, blossoms[even]["arc"] ^ 1 if goes_on else blossoms[child]["arc"]
        )
        _label(forest, even, _EVEN, mate)
    child = blossoms[entry]["next"]
    while child != entry:
        if blossoms[child]["label"] == _OUTSIDE:
            _expose(forest, child)
        child = blossoms[child]["next"]
