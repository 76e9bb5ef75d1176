"""Tabu search for a slot: always take the best move, even a losing one, and do not take it back.

Each move looks at every contender, so this suits small or dense conflict graphs, where chains
find no way out of a local optimum.
"""

from typing import NamedTuple

import numpy as np

from wavefair.core.draws import uniform
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.lists import Lists
from wavefair.core.types import Bools, Floats, Ints

INDEX_BITS = 13  # which limits the search to 8,192 contenders
# A contender's key holds its gain, then random bits that break ties, then its index.
_LOW_BITS = INDEX_BITS + 7
_LOW = (1 << _LOW_BITS) - 1
_INDEX = (1 << INDEX_BITS) - 1
_FOR_EVER = 2**62
_NO_MOVE = -(2**63) + 1


class _Tuning(NamedTuple):
    tenure: int = (
        3  # moves for which an evicted contender stays out, so that none is undone at once
    )
    random_tenure: int = 8  # and up to so many more, so that the search does not cycle
    patience: int = 100  # moves without a new best, after which a random one leaves the basin
    move_work: int = 10  # what a move costs beside the contenders that it visits


_TUNING = _Tuning()


class TabuState(NamedTuple):
    """Scratch space, with an entry for each contender.

    Attributes
    ----------
    until
        The first move that may take it.
    worth
        Its value, in the place that the gain has in a `key`.
    held
        1 while it is in the slot.
    """

    key: Ints
    until: Ints
    worth: Ints
    held: Ints


@lean_kernel
def tabu_search(
    rivals: Lists, values: Floats, is_on: Bools, scratch: TabuState, state: Ints, work: int
) -> None:
    """Improve `is_on` in place. `state` is that of the random numbers."""
    key, until, worth, held = scratch
    total = 1e-300
    for each in range(len(values)):
        total += values[each]
    for each in range(len(values)):
        worth[each] = int(values[each] / total * 2.0**41) << _LOW_BITS
        key[each] = worth[each] | int(uniform(state) * _LOW) & ~_INDEX | each
        until[each] = 0 if worth[each] else _FOR_EVER
        held[each] = 0
    value = 0
    for each in range(len(values)):
        if is_on[each] and worth[each]:
            value += _take(rivals, scratch, each, 0, state)
    best = value
    move = 0
    since = 0
    is_unsaved = False
    while work > 0:
        move += 1
        since += 1
        top = _NO_MOVE
        for each in range(len(key)):
            top = max(top, key[each] if until[each] <= move else _NO_MOVE)
        taken = top & _INDEX
        if since > _TUNING.patience:
            taken = int(uniform(state) * len(key))
            since = 0
        work -= _TUNING.move_work + len(key) // 16
        if top == _NO_MOVE or until[taken] > move:
            continue
        if is_unsaved and key[taken] < 0:
            _save(held, is_on)
            is_unsaved = False
        value += _take(rivals, scratch, taken, move, state)
        work -= rivals.start[taken + 1] - rivals.start[taken]
        if value > best:
            since = 0
        if value >= best:
            best = value
            is_unsaved = True
    if is_unsaved:
        _save(held, is_on)


@inlined
def _save(held: Ints, is_on: Bools) -> None:
    for each in range(len(held)):
        is_on[each] = held[each] > 0


@inlined
def _take(rivals: Lists, scratch: TabuState, taken: int, move: int, state: Ints) -> int:
    """Put a contender in and evict its rivals. Return the gain."""
    key, until, worth, held = scratch
    gain = key[taken] & ~_LOW
    price = worth[taken]
    held[taken] = 1
    until[taken] = _FOR_EVER
    for entry in range(np.uint64(rivals.start[taken]), np.uint64(rivals.start[taken + 1])):
        rival = np.uint32(rivals.items[entry])
        key[rival] -= price
        if held[rival]:
            draw = uniform(state)
            freed = worth[rival]
            held[rival] = 0
            until[rival] = move + _TUNING.tenure + int(draw * _TUNING.random_tenure)
            key[rival] ^= int(draw * 2**30) & _LOW & ~_INDEX
            for other in range(np.uint64(rivals.start[rival]), np.uint64(rivals.start[rival + 1])):
                key[np.uint32(rivals.items[other])] += freed
    return gain
