"""The moves that anneal a frame: add, drop, shift or retune a cell, or change a node's parent."""

import math
from typing import NamedTuple

import numpy as np

from wavefair.core.draws import uniform
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.planning.frames import FrameJob
from wavefair.links.planning.lateness import ROOT, Forest, Tables, follow_routes, rescore, take_back
from wavefair.links.radio.contention import Contention, find_successes

_NOBODY, _RESERVED = -1, -2
_REROUTE, _ADD, _DROP, _RETUNE = 0.1, 0.25, 0.4, 0.7  # a draw below each picks it; others shift
_NEAR = 3  # slots, within which a cell that must give way looks for room


class Board(NamedTuple):
    """A frame under search.

    Attributes
    ----------
    channel : (slots, num_links)
    holder : (slots, num_radios)
        The arc that each radio serves; `room` is the cells that it can still take.
    delivery : (num_arcs, hopping channels)
    gets_over, cells, is_changed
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
    delivery: Floats
    gets_over: Floats
    cells: Ints
    is_changed: Bools
    flips: Ints
    state: Ints


def board_for(job: FrameJob, sent: Transmissions, delivery: Floats) -> Board:
    interference, slots = job.interference, sent.slots
    links, arcs = len(interference.usable), len(delivery)
    no_radio = len(interference.links.at_node.sizes)  # at the ends of wires; it never has a cell
    radios = no_radio + 1
    ends = np.full((arcs, 2), no_radio, np.int32)
    ends[: 2 * links] = np.tile(interference.links.ends, (2, 1))
    board = Board(
        interference.links,
        interference.channels,
        interference.usable,
        np.empty(no_radio, np.int32),
        np.empty(links, bool),
        np.full((slots, links), IDLE, np.int8),
        np.full((slots, radios), _NOBODY),
        np.full(radios, int(min(job.max_cells - 1, slots))),
        ends,
        np.ascontiguousarray(delivery),
        np.zeros((arcs, 2, 2 * slots * delivery.shape[1]), np.float32),
        np.zeros(arcs, np.int64),
        np.zeros(arcs, bool),
        np.empty((2 * slots + 6, 3), np.int64),
        np.random.default_rng(job.seed).integers(2**62, size=1),
    )
    board.holder[: job.reserved] = _RESERVED
    board.gets_over[2 * links :] = 1  # a wire sends in every slot
    board.cells[2 * links :] = slots
    _load(board, np.column_stack([sent.arcs(links), sent.slot, sent.channel]).astype(np.int64))
    return board


@inlined
def _flip(board: Board, arc: int, slot: int, channel: int) -> None:
    """Turn a cell on, or off with the channel `IDLE`."""
    is_on, hopping = channel != IDLE, board.delivery.shape[1]
    period = len(board.holder) * hopping
    board.channel[slot, arc % len(board.usable)] = channel
    board.cells[arc] += 2 * is_on - 1
    for side in range(2):
        for time in range(slot, period, len(board.holder)):
            chance = is_on * board.delivery[arc, (time + channel) % hopping]
            board.gets_over[arc, 0, side * period + time] = chance
            board.gets_over[arc, 1, (side + 1) * period - 1 - time] = chance
        board.holder[slot, board.ends[arc, side]] = arc if is_on else _NOBODY
        board.room[board.ends[arc, side]] -= 2 * is_on - 1


@lean_kernel
def _load(board: Board, cells: Ints) -> None:
    for cell in cells:
        _flip(board, cell[0], cell[1], cell[2])


@inlined
def _has_cell(board: Board, arc: int, slot: int) -> bool:
    return bool(board.holder[slot, board.ends[arc, 0]] == arc)


@inlined
def _change(board: Board, arc: int, slot: int, flips: int) -> int:
    """Flip a cell, on a random channel, and note how to undo it."""
    before, flip = board.channel[slot, arc % len(board.usable)], board.flips[flips]
    flip[0], flip[1], flip[2], board.is_changed[arc] = arc, slot, before, True
    _flip(board, arc, slot, int(uniform(board.state) * board.channels) if before == IDLE else IDLE)
    return flips + 1


@inlined
def _place_near(board: Board, arc: int, slot: int, flips: int, avoided: int) -> int:
    """Give an arc the free slot nearest to this one, if there is any close by."""
    holder, way = board.holder, 1 if uniform(board.state) < 0.5 else -1
    for step in range(2 * _NEAR + 1):
        near = (slot + (step + 1) // 2 * (way if step % 2 else -way)) % len(holder)
        first, second = holder[near, board.ends[arc, 0]], holder[near, board.ends[arc, 1]]
        if first == _NOBODY and second == _NOBODY and near != avoided:
            return _change(board, arc, near, flips)
    return flips


@inlined
def _move_cell(board: Board, arc: int, kind: float) -> int:
    """Change one of an arc's cells. Those in its way look for room where it was."""
    if arc >= 2 * len(board.usable):  # a wire
        return -1
    slots, flips = len(board.holder), 0
    slot = left = int(uniform(board.state) * slots)
    if kind > _ADD and board.cells[arc]:
        while not _has_cell(board, arc, left):
            left = (left + 1) % slots
        flips, reach = _change(board, arc, left, 0), 1 + int(slots / 2 * uniform(board.state) ** 4)
        slot = (left + (reach if uniform(board.state) < 0.5 else -reach)) % slots
        if kind < _DROP:
            return flips
        if kind < _RETUNE and board.delivery.shape[1] > 1:
            slot = left
    if _has_cell(board, arc, slot) or board.holder[slot, 0] == _RESERVED:
        return flips
    for side in range(2):
        evicted = board.holder[slot, board.ends[arc, side]]
        if evicted != _NOBODY:
            flips = _place_near(board, evicted, left, _change(board, evicted, slot, flips), slot)
    return _change(board, arc, slot, flips)


@inlined
def _reroute(forest: Forest, board: Board, station: int) -> int:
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
        if _has_cell(board, old, slot):
            flips = flips if is_shared else _change(board, old, slot, flips)
            flips = _place_near(board, new, slot, flips, -1) if needs_cells else flips
    board.is_changed[new] = True
    return flips


@inlined
def _fits(board: Board, flips: int) -> bool:
    """Whether the radios can hold the new cells, and all in their slots get through."""
    for flip in board.flips[:flips]:
        if flip[2] != IDLE:
            continue
        row, ends = board.channel[flip[1]], board.ends[flip[0]]
        is_clear = min(board.room[ends[0]], board.room[ends[1]]) >= 0
        find_successes(board.links, row, board.usable, board.senders, board.succeeded)
        for link in range(len(row)):
            is_clear &= board.succeeded[link] | (row[link] == IDLE)
        if not is_clear:
            return False
    return True


@lean_kernel
def anneal(forest: Forest, tables: Tables, board: Board, work: float, heat: float) -> None:
    """Make moves at one heat. Work is counted in entries of the tables."""
    for arc in forest.arc:
        board.is_changed[arc] = True
    follow_routes(forest, tables)
    penalty = rescore(forest, tables, board.gets_over, board.cells, board.is_changed)[0]
    for arc in forest.arc:
        board.is_changed[arc] = False
    while work > 0:
        station, kind = int(uniform(board.state) * len(forest.arc)), uniform(board.state)
        arc, parent, reroutes = forest.arc[station], forest.parent[station], kind < _REROUTE
        flips = _reroute(forest, board, station) if reroutes else _move_cell(board, arc, kind)
        work -= 20 * len(forest.arc) + 500
        if flips < 0:
            continue
        if reroutes:
            follow_routes(forest, tables)
        trial, count = rescore(forest, tables, board.gets_over, board.cells, board.is_changed)
        work -= count * tables.late[0, 0].size
        board.is_changed[forest.arc[station]], added = False, 0
        for flip in board.flips[:flips]:
            board.is_changed[flip[0]] = False
            added += 1 if flip[2] == IDLE else -1
        if trial + added - penalty < -heat * math.log(uniform(board.state)):
            work -= 20 * len(board.usable)
            if _fits(board, flips):
                penalty = trial
                continue
        take_back(tables)
        for flip in board.flips[:flips][::-1]:
            _flip(board, flip[0], flip[1], flip[2])
        if reroutes:
            forest.arc[station], forest.parent[station] = arc, parent
            follow_routes(forest, tables)
