"""Anneal a frame's cells and routes, for the fewest cells that keep each flow in time.

Hops come to follow each other, and retry cells fall where they help.
"""

import math
import os
from typing import NamedTuple

import numpy as np

from wavefair.core.draws import uniform
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.planning import lateness
from wavefair.links.planning.frames import Brief
from wavefair.links.planning.lateness import ROOT, Forest, Tables, follow_routes, rescore, take_back
from wavefair.links.radio.contention import Contention, find_successes
from wavefair.links.traffic.routes import Routes
from wavefair.links.traffic.traffic import Traffic
from wavefair.links.traffic.trees import Tree, bundles_of, routes_along, tree_amounts

_T = [float(x) for x in os.environ.get("DT", "2,.05,4,1.5,1,5").split(",")]

_MOST_ENTRIES = 8_000_000
_NOBODY, _RESERVED = -1, -2
_REROUTE, _ADD, _DROP = 0.1, 0.25, 0.4  # a draw below each picks that move; others shift a cell
_NEAR = 3  # slots, within which a cell that must give way looks for room


class _Board(NamedTuple):
    """A frame under search.

    Attributes
    ----------
    channel : (slots, num_links)
    holder : (slots, num_nodes)
        The arc that each node serves; `room` is the cells that it can still take.
    has_cell, cells, is_changed
        For each arc, as `rescore` reads them.
    flips : (any, 3)
        The arcs and slots that the current move has changed, and their channels before it.
    """

    links: Contention
    channels: int
    usable: Bools
    senders: Ints
    succeeded: Bools
    channel: Ints
    holder: Ints
    room: Ints
    ends: Ints
    has_cell: Floats
    cells: Ints
    is_changed: Bools
    flips: Ints
    state: Ints


def can_be_timed(traffic: Traffic, trees: list[Tree], slots: int) -> bool:
    """Whether only flows need cells, and the search can make enough moves to gain."""
    deadline, stations = traffic.table.deadline, len(trees) * len(trees[0].via)
    longest = deadline[np.isfinite(deadline)].max()
    return not traffic.floor.any() and stations * slots * longest < _MOST_ENTRIES


class Timing:
    """The search, from a frame `start` for the flows on `trees`.

    Attributes
    ----------
    flows
        Those with a deadline and a route. Other arrays have an entry for each of these.
    """

    def __init__(
        self, brief: Brief, traffic: Traffic, trees: list[Tree], start: Transmissions
    ) -> None:
        interference, slots, links = brief.interference, start.slots, len(traffic.floor)
        nodes = len(interference.links.at_node.sizes)
        self._traffic, self._trees = traffic, trees
        self._bundles = bundles_of(traffic.table, traffic.arcs)
        self._forest, self.flows = lateness.forest_of(traffic, self._bundles, trees, slots)
        self._forest.weight[:] = _T[2]
        self._tables = lateness.tables_for(self._forest, slots)
        self._board = board = _Board(
            interference.links,
            interference.channels,
            interference.usable,
            np.empty(nodes, np.int32),
            np.empty(links, bool),
            np.full((slots, links), IDLE, np.int8),
            np.full((slots, nodes), _NOBODY),
            np.full(nodes, int(min(brief.max_cells - 1, slots))),
            np.tile(interference.links.ends, (2, 1)),
            np.zeros((2 * links, 2, 2 * slots), np.float32),
            np.zeros(2 * links, np.int64),
            np.zeros(2 * links, bool),
            np.empty((2 * slots + 6, 3), np.int64),
            np.random.default_rng(brief.seed).integers(2**62, size=1),
        )
        board.holder[: brief.reserved] = _RESERVED
        board.channel[start.slot, start.link] = start.channel
        _load(board, start.arcs(links), start.slot)

    @property
    def chances(self) -> Floats:
        """Of being late or dropped, as the search sees them."""
        side = self._tables.side[self._forest.station]
        return self._tables.chance[side, np.arange(len(side))]

    def improve(self, allowed: Floats, *, is_first: bool) -> None:
        """Cool the search, the first time from hot. Flows that are still late grow heavier."""
        forest, heats = (
            self._forest,
            np.geomspace(_T[0], _T[1], 16)[0 if is_first else -int(_T[5]) :],
        )
        work = min(1e10 * _T[4] / 16, 2e4 * self._tables.late[0].size)
        forest.allowed[:] = allowed
        for heat in heats:
            _anneal(forest, self._tables, self._board, work, heat * forest.weight.mean() / _T[2])
            forest.weight[:] *= (self.chances / allowed).clip(1 / _T[3], _T[3])
            forest.weight[:] = forest.weight.clip(_T[2], 1000)

    def frame(self) -> tuple[Transmissions, Routes]:
        board, traffic, trees, first = self._board, self._traffic, [], 0
        for bundle, tree in zip(self._bundles, self._trees, strict=True):
            count = len(tree_amounts(bundle, tree, np.ones(len(traffic.table.demand)))[0])
            arc, via = self._forest.arc[first : first + count], np.full_like(tree.via, -1)
            via[bundle.far[arc]], first = arc, first + count
            trees.append(tree._replace(via=via))
        nothing: list[tuple[Ints, Floats]] = [(np.empty(0, int), np.empty(0))] * len(trees)
        routes = routes_along(traffic.table, traffic.arcs, self._bundles, trees, nothing)
        sent = Transmissions.from_channels(board.channel)
        arc = board.holder[sent.slot, board.ends[sent.link, 0]]
        return sent.reversing(arc != sent.link).take(routes.on_arc.sizes[arc] > 0), routes


@inlined
def _flip(board: _Board, arc: int, slot: int) -> None:
    slots, is_on = len(board.holder), not board.has_cell[arc, 0, slot]
    board.cells[arc] += 2 * is_on - 1
    for side in range(2):
        board.has_cell[arc, 0, side * slots + slot] = is_on
        board.has_cell[arc, 1, (side + 1) * slots - 1 - slot] = is_on
        board.holder[slot, board.ends[arc, side]] = arc if is_on else _NOBODY
        board.room[board.ends[arc, side]] -= 2 * is_on - 1


@lean_kernel
def _load(board: _Board, arcs: Ints, slots: Ints) -> None:
    for cell in range(len(arcs)):
        _flip(board, arcs[cell], slots[cell])


@inlined
def _change(board: _Board, arc: int, slot: int, flips: int) -> int:
    _flip(board, arc, slot)
    board.flips[flips, 0], board.flips[flips, 1], board.is_changed[arc] = arc, slot, True
    return flips + 1


@inlined
def _place_near(board: _Board, arc: int, slot: int, flips: int, avoided: int) -> int:
    """Give an arc the free slot nearest to this one, if there is any close by."""
    holder, way = board.holder, 1 if uniform(board.state) < 0.5 else -1
    for step in range(2 * _NEAR + 1):
        near = (slot + (step + 1) // 2 * (way if step % 2 else -way)) % len(holder)
        first, second = holder[near, board.ends[arc, 0]], holder[near, board.ends[arc, 1]]
        if first == _NOBODY and second == _NOBODY and near != avoided:
            return _change(board, arc, near, flips)
    return flips


@inlined
def _move_cell(board: _Board, arc: int, kind: float) -> int:
    """Add, drop or shift one of an arc's cells. Those in its way look for room where it was."""
    slots, flips = len(board.holder), 0
    slot = left = int(uniform(board.state) * slots)
    if kind > _ADD and board.cells[arc]:
        while not board.has_cell[arc, 0, left]:
            left = (left + 1) % slots
        flips, reach = _change(board, arc, left, 0), 1 + int(slots / 2 * uniform(board.state) ** 4)
        slot = (left + (reach if uniform(board.state) < 0.5 else -reach)) % slots
        if kind < _DROP or slot == left:
            return flips
    if board.has_cell[arc, 0, slot] or board.holder[slot, 0] == _RESERVED:
        return flips
    for side in range(2):
        evicted = board.holder[slot, board.ends[arc, side]]
        if evicted != _NOBODY:
            flips = _place_near(board, evicted, left, _change(board, evicted, slot, flips), slot)
    return _change(board, arc, slot, flips)


@inlined
def _reroute(forest: Forest, board: _Board, station: int) -> int:
    """Hang a station from another parent, with cells near its old ones. Return -1 if it cannot."""
    first, end = forest.choices.start[station], forest.choices.start[station + 1]
    if first == end:
        return -1
    choice = forest.choices.items[first + int(uniform(board.state) * (end - first))]
    old, new, above = forest.arc[station], forest.choice_arc[choice], forest.choice_parent[choice]
    while above not in (ROOT, station):
        above = forest.parent[above]
    if above == station or new == old:
        return -1
    forest.arc[station], forest.parent[station] = new, forest.choice_parent[choice]
    flips, is_shared, needs_cells = 0, False, board.cells[new] == 0
    for arc in forest.arc:
        is_shared |= arc == old
    for slot in range(len(board.holder)):
        if board.has_cell[old, 0, slot]:
            flips = flips if is_shared else _change(board, old, slot, flips)
            flips = _place_near(board, new, slot, flips, -1) if needs_cells else flips
    board.is_changed[new] = True
    return flips


@inlined
def _find_channels(board: _Board, flips: int) -> bool:
    """Give the new cells channels on which they spoil nothing, or else change no channel."""
    links = len(board.usable)
    for flip in range(flips):
        row, link = board.channel[board.flips[flip, 1]], board.flips[flip, 0] % links
        board.flips[flip, 2], is_clear = row[link], row[link] != IDLE
        row[link], first = IDLE, int(uniform(board.state) * board.channels)
        for channel in range(0 if is_clear else board.channels):
            row[link], is_clear = (first + channel) % board.channels, True
            find_successes(board.links, row, board.usable, board.senders, board.succeeded)
            for other in range(links):
                is_clear &= board.succeeded[other] | (row[other] == IDLE)
            if is_clear:
                break
        if not is_clear:
            for undone in board.flips[: flip + 1][::-1]:
                board.channel[undone[1], undone[0] % links] = undone[2]
            return False
    return True


@lean_kernel
def _anneal(forest: Forest, tables: Tables, board: _Board, work: float, heat: float) -> None:
    """Work is counted in entries of the tables."""
    for arc in forest.arc:
        board.is_changed[arc] = True
    follow_routes(forest, tables)
    penalty = rescore(forest, tables, board.has_cell, board.cells, board.is_changed)[0]
    for arc in forest.arc:
        board.is_changed[arc] = False
    while work > 0:
        station, kind = int(uniform(board.state) * len(forest.arc)), uniform(board.state)
        arc, parent, added, fits = forest.arc[station], forest.parent[station], 0, True
        flips = (
            _reroute(forest, board, station) if kind < _REROUTE else _move_cell(board, arc, kind)
        )
        work -= 20 * len(forest.arc) + 500
        if flips < 0:
            continue
        if kind < _REROUTE:
            follow_routes(forest, tables)
        trial, count = rescore(forest, tables, board.has_cell, board.cells, board.is_changed)
        work -= count * tables.late[0, 0].size
        board.is_changed[forest.arc[station]] = False
        for flip in board.flips[:flips]:
            is_on = board.has_cell[flip[0], 0, flip[1]] > 0
            room = min(board.room[board.ends[flip[0], 0]], board.room[board.ends[flip[0], 1]])
            added, fits, board.is_changed[flip[0]] = (
                added + 2 * is_on - 1,
                fits & (room >= 0 or not is_on),
                False,
            )
        if fits and trial + added - penalty < -heat * math.log(uniform(board.state)):
            work -= 20 * len(board.usable)
            if _find_channels(board, flips):
                penalty = trial
                continue
        take_back(tables)
        for flip in board.flips[:flips][::-1]:
            _flip(board, flip[0], flip[1])
        if kind < _REROUTE:
            forest.arc[station], forest.parent[station] = arc, parent
            follow_routes(forest, tables)
