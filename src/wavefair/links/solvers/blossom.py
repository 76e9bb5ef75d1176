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

from wavefair.core.kernel import inlined, kernel, step
from wavefair.core.lists import Lists
from wavefair.core.types import Bools, Ints

# Plain numbers would compile the steps once for each.
_NONE, _ODD, _OUTSIDE, _EVEN = cast(list[int], list(np.array([-1, -1, 0, 1])))
# A node's or blossom's own: its price, and the clock when that was last brought up to date; its
# label and the arc to its parent in the tree; its matched arc and base node; the blossom around
# it, with the arc to the next in that cycle and those neighbours; a blossom's first child.
_PRICE, _SINCE, _LABEL, _UP, _MATE, _BASE, _AROUND, _ARC, _NEXT, _PRIOR, _CHILD = range(11)
# The nodes of an outermost blossom share a leader, which knows that blossom. A blossom keeps the
# leader of its largest child, so that only the smaller ones are told when it forms or dissolves.
_LEADER, _TOP, _CHIEF, _SIZE = range(11, 15)
_CLOCK, _EVENTS, _SPARE, _MARK, _TICKETS, _DEAREST = range(6)
# An event is an arc, or a node or blossom counted from -1 down. Those due at one time are taken in
# turn: else, among equal weights, one tree would cover the network before each augmentation.
_EVENT_BITS = 28


class _Forest(NamedTuple):
    arcs: Lists
    tail: Ints
    weight: Ints
    books: Ints
    heap: Ints  # rows of a time and a ticket, which ends in the event
    queue: Ints
    spare: Ints
    stack: Ints
    counters: Ints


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
    books = np.zeros((2 * nodes, 16), np.int64)
    scratch = (
        np.empty(2 * nodes, np.int64),
        np.arange(nodes, 2 * nodes),
        np.empty(2 * nodes, np.int64),
    )
    heap, counters = np.empty((4 * len(tail) + 8 * nodes, 2), np.int64), np.zeros(6, np.int64)
    forest = _Forest(arcs, tail, weight, books, heap, scratch[0], scratch[1], scratch[2], counters)
    counters[_SPARE] = nodes
    _start_greedily(forest)
    for root in range(nodes):
        if books[root, _MATE] == _NONE and books[root, _PRICE] > 0:
            books[root, _PRICE] += books[root, _PRICE] & 1  # so that two trees meet at a whole time
            counters[_DEAREST] = max(counters[_DEAREST], books[root, _PRICE])
    _rebuild_heap(forest)
    _grow_trees(forest)
    for node in range(nodes):
        while _top(books, node) != node:
            _open(forest, _top(books, node))
    is_matched = np.zeros(len(weight), np.bool_)
    for node in range(nodes):
        if books[node, _MATE] != _NONE:
            is_matched[books[node, _MATE] >> 1] = True
    return is_matched


@inlined
def _start_greedily(forest: _Forest) -> None:
    """Price each node as low as its links allow, and match along those that this makes tight."""
    arcs, tail, weight, books = forest[:4]
    for node in range(len(arcs.start) - 1):
        books[node, _MATE] = books[node, _AROUND] = _NONE
        books[node, _BASE] = books[node, _LEADER] = books[node, _CHIEF] = node
        books[node, _TOP], books[node, _SIZE] = node, 1
        for arc in arcs.items[arcs.start[node] : arcs.start[node + 1]]:
            books[node, _PRICE] = max(books[node, _PRICE], weight[arc >> 1] >> 1)
    for node in range(len(arcs.start) - 1):
        price, best = 0, _NONE
        for arc in arcs.items[arcs.start[node] : arcs.start[node + 1]]:
            needed, is_free = (
                weight[arc >> 1] - books[tail[arc ^ 1], _PRICE],
                books[tail[arc ^ 1], _MATE] == _NONE,
            )
            if needed > price or (needed == price and is_free and weight[arc >> 1] > 0):
                price, best = needed, arc if is_free else _NONE
        books[node, _PRICE] = price
        if best != _NONE and books[node, _MATE] == _NONE:
            books[node, _MATE], books[tail[best ^ 1], _MATE] = best, best ^ 1


@inlined
def _grow_trees(forest: _Forest) -> None:
    tail, books, counters = forest.tail, forest.books, forest.counters
    while counters[_EVENTS]:
        time, event = _pop(forest)
        if time != _due(forest, event):
            continue
        counters[_CLOCK] = time
        if event < 0 and -1 - event >= len(books) // 2:
            _open_odd(forest, -1 - event)
        elif event < 0 and books[_top(books, -1 - event), _LABEL] == _OUTSIDE:
            _label(forest, -1 - event, _EVEN, _NONE)
        elif event < 0:
            _end_tree(forest, _top(books, -1 - event), _NONE, -1 - event)
        else:
            here, there = _top(books, tail[event]), _top(books, tail[event ^ 1])
            if books[there, _LABEL] == _EVEN:
                meeting = _meeting(forest, here, there)
                if meeting != _NONE:
                    _shrink(forest, event, meeting)
                    continue
                _end_tree(forest, there, event ^ 1, tail[event ^ 1])
            elif books[there, _MATE] == _NONE:
                books[there, _MATE], books[there, _BASE] = event ^ 1, tail[event ^ 1]
            else:
                _label(forest, there, _ODD, event ^ 1)
                mate = books[there, _MATE] ^ 1
                _label(forest, _top(books, tail[mate]), _EVEN, mate)
                continue
            _end_tree(forest, here, event, tail[event])


@inlined
def _price(forest: _Forest, node: int) -> int:
    books = forest.books
    elapsed = forest.counters[_CLOCK] - books[node, _SINCE]
    return books[node, _PRICE] - books[_top(books, node), _LABEL] * elapsed


@step
def _due(forest: _Forest, event: int) -> int:
    """Return when an event falls due as things stand, or -1 if it cannot."""
    books, now = forest.books, forest.counters[_CLOCK]
    if event < 0:
        owner = -1 - event
        if owner < len(books) // 2:
            is_alone = books[owner, _MATE] == _NONE and books[owner, _AROUND] == _NONE
            if is_alone and books[owner, _LABEL] == _OUTSIDE and books[owner, _PRICE] > 0:
                return forest.counters[_DEAREST] - books[owner, _PRICE]
            return now + _price(forest, owner) if books[_top(books, owner), _LABEL] == _EVEN else -1
        return books[owner, _SINCE] + books[owner, _PRICE] if books[owner, _LABEL] == _ODD else -1
    source, target = forest.tail[event], forest.tail[event ^ 1]
    here, there = _top(books, source), _top(books, target)
    if here == there or books[here, _LABEL] != _EVEN or books[there, _LABEL] == _ODD:
        return -1
    slack = _price(forest, source) + _price(forest, target) - forest.weight[event >> 1]
    return now + (slack >> books[there, _LABEL])


@step
def _push(forest: _Forest, event: int) -> None:
    heap, time, place = forest.heap, _due(forest, event), forest.counters[_EVENTS]
    if time < 0:
        return
    if place == len(heap):  # most are stale or repeated, so there is room for those that hold
        _rebuild_heap(forest)
        place = forest.counters[_EVENTS]
    _sift_up(forest, place, time, event)
    forest.counters[_EVENTS] = place + 1


@inlined
def _sift_up(forest: _Forest, place: int, time: int, event: int) -> None:
    heap = forest.heap
    forest.counters[_TICKETS] += 1
    while place and heap[(place - 1) >> 1, 0] > time:
        heap[place, 0], heap[place, 1] = heap[(place - 1) >> 1, 0], heap[(place - 1) >> 1, 1]
        place = (place - 1) >> 1
    heap[place, 0] = time
    heap[place, 1] = (forest.counters[_TICKETS] << _EVENT_BITS) + event + len(forest.books)


@step
def _rebuild_heap(forest: _Forest) -> None:
    count = 0
    for event in range(-len(forest.books), len(forest.tail)):
        time = _due(forest, event)
        if time >= 0:
            _sift_up(forest, count, time, event)
            count += 1
    forest.counters[_EVENTS] = count


@inlined
def _is_before(heap: Ints, one: int, other: int) -> bool:
    is_tie = heap[one, 0] == heap[other, 0]
    return heap[one, 1] < heap[other, 1] if is_tie else heap[one, 0] < heap[other, 0]


@inlined
def _pop(forest: _Forest) -> tuple[int, int]:
    heap, count = forest.heap, forest.counters[_EVENTS] - 1
    first, place, forest.counters[_EVENTS] = (
        (heap[0, 0], (heap[0, 1] & (1 << _EVENT_BITS) - 1) - len(forest.books)),
        0,
        count,
    )
    while 2 * place + 1 < count:
        child = 2 * place + 1
        child += child + 1 < count and _is_before(heap, child + 1, child)
        if not _is_before(heap, child, count):
            break
        heap[place, 0], heap[place, 1], place = heap[child, 0], heap[child, 1], child
    heap[place, 0], heap[place, 1] = heap[count, 0], heap[count, 1]
    return first


@step
def _leaves(forest: _Forest, blossom: int) -> int:
    """List a blossom's nodes in `stack`, and return how many they are."""
    books, stack, count, place = forest.books, forest.stack, 1, 0
    stack[0] = blossom
    while place < count:
        if stack[place] < len(books) // 2:
            place += 1
            continue
        first = stack[place] = books[stack[place], _CHILD]
        child = books[first, _NEXT]
        while child != first:
            stack[count], count, child = child, count + 1, books[child, _NEXT]
    return count


@step
def _label(forest: _Forest, blossom: int, label: int, up: int) -> None:
    """Bring an outermost blossom's prices up to date, relabel it, and queue what may follow."""
    books, counters, leaves = (
        forest.books,
        forest.counters,
        forest.stack[: _leaves(forest, blossom)],
    )
    now, old = counters[_CLOCK], books[blossom, _LABEL]
    for node in leaves:
        books[node, _PRICE], books[node, _SINCE] = _price(forest, node), now
    if blossom >= len(books) // 2:
        books[blossom, _PRICE] += old * (now - books[blossom, _SINCE])
    books[blossom, _SINCE], books[blossom, _LABEL], books[blossom, _UP] = now, label, up
    if label == _ODD and blossom >= len(books) // 2:
        _push(forest, -1 - blossom)
    for node in leaves[: len(leaves) * (label == _EVEN and old != _EVEN)]:
        _push(forest, -1 - node)
        for arc in forest.arcs.items[forest.arcs.start[node] : forest.arcs.start[node + 1]]:
            _push(forest, arc)


@inlined
def _parent(forest: _Forest, blossom: int) -> int:
    up = forest.books[blossom, _UP]
    return _NONE if up == _NONE else _top(forest.books, forest.tail[up ^ 1])


@step
def _end_tree(forest: _Forest, blossom: int, mate: int, base: int) -> None:
    """Give an even blossom a new mate or none, and swap the matching on its path to the root."""
    books, tail = forest.books, forest.tail
    while True:
        books[blossom, _MATE], books[blossom, _BASE] = mate, base
        odd = _parent(forest, blossom)
        if odd == _NONE:
            break
        up = books[odd, _UP]
        books[odd, _MATE], books[odd, _BASE] = up, tail[up]
        blossom, mate, base = _parent(forest, odd), up ^ 1, tail[up ^ 1]
    arcs, queue, count, place = forest.arcs, forest.queue, 1, 0
    queue[0] = blossom
    while place < count:
        _label(forest, queue[place], _OUTSIDE, _NONE)
        for node in forest.stack[: _leaves(forest, queue[place])]:
            for arc in arcs.items[arcs.start[node] : arcs.start[node + 1]]:
                child = _top(books, tail[arc ^ 1])
                if books[child, _LABEL] and books[child, _UP] == arc ^ 1:
                    queue[count], count = child, count + 1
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
    books, counters = forest.books, forest.counters
    counters[_MARK] -= 1
    while max(blossom, other) != _NONE:
        if blossom != _NONE:
            if books[blossom, _ARC] == counters[_MARK]:
                return blossom
            books[blossom, _ARC], blossom = counters[_MARK], _parent(forest, blossom)
        blossom, other = other, blossom
    return _NONE


@inlined
def _shrink(forest: _Forest, arc: int, meeting: int) -> None:
    """Make a blossom of the odd cycle that an arc between two even blossoms closes."""
    books, tail, counters = forest.books, forest.tail, forest.counters
    ends = _top(books, tail[arc]), _top(books, tail[arc ^ 1])
    _join(books, ends[0], arc, ends[1])
    for side in range(2):
        child = ends[side]
        while child != meeting:
            parent, up = _parent(forest, child), books[child, _UP]
            if side:
                _join(books, child, up, parent)
            else:
                _join(books, parent, up ^ 1, child)
            child = parent
    counters[_SPARE] -= 1
    new, child = forest.spare[counters[_SPARE]], meeting
    books[new, _PRICE], books[new, _SINCE], books[new, _LABEL] = 0, counters[_CLOCK], _EVEN
    books[new, _UP], books[new, _CHILD], books[new, _AROUND] = books[meeting, _UP], meeting, _NONE
    books[new, _MATE], books[new, _BASE] = books[meeting, _MATE], books[meeting, _BASE]
    books[new, _ARC], books[new, _SIZE], largest = 0, 0, meeting
    while books[child, _AROUND] == _NONE:
        if books[child, _LABEL] == _ODD:
            _label(forest, child, _EVEN, _NONE)
        elif child >= len(books) // 2:
            books[child, _PRICE] += counters[_CLOCK] - books[child, _SINCE]
        largest = child if books[child, _SIZE] > books[largest, _SIZE] else largest
        books[new, _SIZE] += books[child, _SIZE]
        books[child, _AROUND], child = new, books[child, _NEXT]
    books[new, _CHIEF] = chief = books[largest, _CHIEF]
    books[chief, _TOP] = new
    while books[child, _LABEL]:
        for node in forest.stack[: 0 if child == largest else _leaves(forest, child)]:
            books[node, _LEADER] = chief
        books[child, _LABEL], child = _OUTSIDE, books[child, _NEXT]


@inlined
def _top(books: Ints, node: int) -> int:
    return books[books[node, _LEADER], _TOP]


@inlined
def _join(books: Ints, child: int, arc: int, following: int) -> None:
    books[child, _ARC], books[child, _NEXT], books[following, _PRIOR] = arc, following, child


@step
def _open(forest: _Forest, blossom: int) -> None:
    """Dissolve a blossom that is outside the tree, and match its children around its base."""
    books, tail, child = forest.books, forest.tail, forest.books[blossom, _CHILD]
    while books[child, _AROUND] == blossom:
        chief = books[child, _CHIEF]
        for node in forest.stack[
            : 0 if chief == books[blossom, _CHIEF] else _leaves(forest, child)
        ]:
            books[node, _LEADER] = chief
        books[chief, _TOP] = child
        books[child, _AROUND], child = _NONE, books[child, _NEXT]
    first = _top(books, books[blossom, _BASE])
    books[first, _MATE], books[first, _BASE] = books[blossom, _MATE], books[blossom, _BASE]
    child = books[first, _NEXT]
    while child != first:
        arc, partner = books[child, _ARC], books[child, _NEXT]
        books[child, _MATE], books[child, _BASE] = arc, tail[arc]
        books[partner, _MATE], books[partner, _BASE] = arc ^ 1, tail[arc ^ 1]
        child = books[partner, _NEXT]
    forest.spare[forest.counters[_SPARE]] = blossom
    forest.counters[_SPARE] += 1


@inlined
def _open_odd(forest: _Forest, blossom: int) -> None:
    """Dissolve an odd blossom whose price has run out. The tree keeps the even way round it."""
    books, tail, up = forest.books, forest.tail, forest.books[blossom, _UP]
    _label(forest, blossom, _OUTSIDE, _NONE)
    _open(forest, blossom)
    entry, last = _top(books, tail[up]), _top(books, books[blossom, _BASE])
    child, goes_on = entry, books[entry, _MATE] == books[entry, _ARC]
    _label(forest, child, _ODD, up)
    while child != last:
        mate = books[child, _MATE] ^ 1
        even = _top(books, tail[mate])
        child = books[even, _NEXT] if goes_on else books[even, _PRIOR]
        _label(forest, child, _ODD, books[even, _ARC] ^ 1 if goes_on else books[child, _ARC])
        _label(forest, even, _EVEN, mate)
    child = books[entry, _NEXT]
    while child != entry:
        if books[child, _LABEL] == _OUTSIDE:
            _expose(forest, child)
        child = books[child, _NEXT]
