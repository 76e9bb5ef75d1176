"""Fit a frame's grants by graph colouring, where solving slot by slot leaves some links short.

Each granted slot of a link is a vertex, and each slot and channel a colour. Two tabu searches
take turns, since each solves graphs that defeat the other. One leaves vertices uncoloured, and
lets those grow heavier. The other colours all, and removes clashes.
"""

from typing import Any, NamedTuple

import numpy as np

from wavefair.core.draws import uniform
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.lists import Lists
from wavefair.core.progress import report
from wavefair.core.types import Bools, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.planning.frames import Frame
from wavefair.links.radio.contention import count_rivals, rival_lists

_MAX_EDGES, _MAX_CELLS = 4_000_000, 4_000_000
_TURN = 100_000_000  # work, in steps of about a nanosecond
_TENURE, _SPREAD = 0.6, 10  # moves for each vertex in trouble, and at random
_HEAVIER = 50  # moves between two rises in weight
_TROUBLES = 0


class _Graph(NamedTuple):
    """`is_hard` edges share a radio, and so hold on all the channels of a slot."""

    edges: Lists
    is_hard: Bools
    channels: int


class _Search(NamedTuple):
    """`cost[v, c]` weighs the neighbours of v that have, or bar, the colour c."""

    colour: Ints
    weight: Ints
    cost: Ints
    barred_until: Ints
    troubled: Ints
    place: Ints
    counters: Ints
    state: Ints


def recolour(frame: Frame, start: Ints) -> bool:
    """Give `frame` all its grants if a way is found from `start`, which may have more slots."""
    interference, granted, budget = frame.interference, frame.granted, frame.job.colouring
    colours, first = frame.slots * interference.channels, np.append(0, np.cumsum(granted))
    edges = (count_rivals(interference.links) + 1) @ granted**2
    if (
        interference.is_summed
        or edges > _MAX_EDGES
        or first[-1] * colours > _MAX_CELLS
        or budget.left <= 0
    ):
        return False
    graph, link_of = _graph(frame, first), np.repeat(np.arange(len(granted)), granted)
    # The fullest slots stay, and each link keeps as many of them as it needs.
    kept = start[np.argsort(-(start != IDLE).sum(axis=1), kind="stable")[: frame.slots]]
    copy = np.cumsum(kept != IDLE, axis=0) - 1
    slot, link = np.nonzero((kept != IDLE) & (copy < granted))
    given = np.full(len(link_of), -1)
    given[first[link] + copy[slot, link]] = slot * graph.channels + kept[slot, link]

    state, turn = frame.rng.integers(2**62, size=1), 0
    while budget.left > 0 and not frame.is_out_of_time:
        report(f"looking for a frame of {frame.slots + frame.job.reserved} slots")
        is_partial, count = turn % 2 == 0, len(given)
        search = _Search(
            given.copy(),
            np.ones(count, np.int64),
            np.zeros((count, colours), np.int32),
            np.zeros((count, colours), np.int32),
            np.full(count, -1),
            np.full(count, -1),
            np.zeros(1, np.int64),
            state,
        )
        work = min(_TURN * (1 + turn // 2) * 2, budget.left)
        budget.left -= work - _search(graph, search, is_partial, int(work))
        if not search.counters[_TROUBLES]:
            channel = np.full_like(frame.channel, IDLE)
            channel[search.colour // graph.channels, link_of] = search.colour % graph.channels
            frame.load(channel)
            return True
        turn += 1
    return False


def _graph(frame: Frame, first: Ints) -> _Graph:
    links, granted = frame.interference.links, frame.granted
    pairs, each = rival_lists(links, is_distinct=True), np.arange(len(granted))
    source, target = np.append(pairs.owners, each), np.append(pairs.items, each)
    is_hard = (links.ends[source][:, :, None] == links.ends[target][:, None]).any(axis=(1, 2))
    copies = Lists(first, np.arange(first[-1], dtype=np.int32))
    sources = copies.take(source)
    targets = copies.take(target[sources.owners])
    source, pair = sources.items[targets.owners], sources.owners[targets.owners]
    order = np.flatnonzero(source != targets.items)
    order = order[np.argsort(source[order], kind="stable")]
    edges = Lists(np.searchsorted(source[order], np.arange(first[-1] + 1)), targets.items[order])
    return _Graph(edges, is_hard[pair[order]], frame.interference.channels)


@lean_kernel
def _search(graph: _Graph, search: _Search, is_partial: bool, work: int) -> int:
    """Move until no vertex is in trouble, and return the work that is left."""
    colour, weight, cost, barred_until, troubled, _, counters, state = search
    colours = cost.shape[1]
    for vertex in range(len(colour)):
        if colour[vertex] >= 0:
            _count(graph, cost, vertex, colour[vertex], 1)
    for vertex in range(len(colour) * (not is_partial)):
        if colour[vertex] < 0:
            colour[vertex] = int(uniform(state) * colours)
            _count(graph, cost, vertex, colour[vertex], 1)
    for vertex in range(len(colour)):
        _note(search, vertex)
    move = 0
    while counters[_TROUBLES] and work > 0:
        move, best, ties = move + 1, 2**30, 0
        vertex, new = troubled[0], -1
        for each in troubled[: counters[_TROUBLES]]:
            own, costs, bars = colour[each], cost[each], barred_until[each]
            saved = weight[each] if is_partial else costs[own]
            least = 2**30  # without a branch, so that most rows are passed over quickly
            for option in range(colours):
                least = min(least, costs[option])
            for option in range(colours if least - saved <= best else 0):
                if costs[option] - saved <= best and bars[option] <= move and option != own:
                    ties, best = (
                        1 if costs[option] - saved < best else ties + 1,
                        costs[option] - saved,
                    )
                    if ties == 1 or uniform(state) * ties < 1:
                        vertex, new = each, option
        begin, end = np.uint64(graph.edges.start[vertex]), np.uint64(graph.edges.start[vertex + 1])
        work -= 90 + counters[_TROUBLES] * colours + 3 * int(end - begin) * graph.channels
        if new < 0:
            continue
        until = move + 1 + int(_TENURE * counters[_TROUBLES] + _SPREAD * uniform(state))
        old, colour[vertex] = colour[vertex], new
        _count(graph, cost, vertex, new, weight[vertex])
        if not is_partial:
            _count(graph, cost, vertex, old, -1)
            barred_until[vertex, old] = until
        for entry in range(begin, end):
            other = np.uint32(graph.edges.items[entry])
            held = colour[other]
            if (
                held == new
                or (held == old and not is_partial)
                or (graph.channels > 1 and held >= 0)
            ):
                if is_partial and cost[other, held]:
                    _count(graph, cost, other, held, -weight[other])
                    colour[other], barred_until[other, held] = -1, until
                _note(search, other)
        _note(search, vertex)
        if is_partial and counters[_TROUBLES] and move % _HEAVIER == 0:
            weight[troubled[int(uniform(state) * counters[_TROUBLES])]] += 1
    return work


@inlined
def _count(graph: _Graph, cost: Ints, vertex: Any, colour: int, by: int) -> None:
    edges, channels, column = graph.edges, graph.channels, np.uint32(colour)
    entries = range(np.uint64(edges.start[vertex]), np.uint64(edges.start[vertex + 1]))
    for entry in entries:
        cost[np.uint32(edges.items[entry]), column] += by
    for channel in range(channels if channels > 1 else 0):
        beside = colour - colour % channels + channel
        for entry in entries:
            cost[edges.items[entry], beside] += by * (graph.is_hard[entry] and beside != colour)


@inlined
def _note(search: _Search, vertex: Any) -> None:
    """Keep the list of the vertices that have no colour, or a clash."""
    colour, place, troubled, counters = (
        search.colour[vertex],
        search.place,
        search.troubled,
        search.counters,
    )
    is_troubled = colour < 0 or search.cost[vertex, colour] > 0
    if is_troubled and place[vertex] < 0:
        place[vertex], troubled[counters[_TROUBLES]] = counters[_TROUBLES], vertex
        counters[_TROUBLES] += 1
    elif not is_troubled and place[vertex] >= 0:
        counters[_TROUBLES] -= 1
        last = troubled[place[vertex]] = troubled[counters[_TROUBLES]]
        place[last], place[vertex] = place[vertex], -1
