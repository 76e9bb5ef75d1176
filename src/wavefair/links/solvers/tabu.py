"""Tabu search for a slot: always take the best move, even a losing one, and do not take it back.

Each move looks at every contender, so this suits small or dense conflict graphs, where chains
find no way out of a local optimum.
"""

import numpy as np

from wavefair.core.draws import uniform
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.lists import Lists
from wavefair.core.types import Bools, Floats, Ints

INDEX_BITS = 13
# A contender's key holds its gain, then random bits that break ties, then its index.
_LOW_BITS = INDEX_BITS + 7
_LOW, _INDEX = (1 << _LOW_BITS) - 1, (1 << INDEX_BITS) - 1
_FOR_EVER, _NO_MOVE = 2**62, -(2**63) + 1
_TENURE, _SPREAD = 3, 8  # moves for which an evicted contender stays out: at least, and at random
_PATIENCE = 100  # moves without a new best
_MOVE = 10  # the fixed work of one


@lean_kernel
def tabu_search(
    rivals: Lists, values: Floats, is_on: Bools, books: Ints, state: Ints, work: int
) -> None:
    """Improve `is_on` in place. `books` is (4, contenders) scratch space."""
    key, until, worth, held = books[0], books[1], books[2], books[3]
    total = 1e-300
    for each in range(len(values)):
        total += values[each]
    for each in range(len(values)):
        worth[each] = int(values[each] / total * 2.0**41) << _LOW_BITS
        key[each] = worth[each] | int(uniform(state) * _LOW) & ~_INDEX | each
        until[each], held[each] = 0 if worth[each] else _FOR_EVER, 0
    value = 0
    for each in range(len(values)):
        if is_on[each] and worth[each]:
            value += _take(rivals, books, each, 0, state)
    best, move, since, is_unsaved = value, 0, 0, False
    while work > 0:
        move, since, top = move + 1, since + 1, _NO_MOVE
        for each in range(len(key)):
            top = max(top, key[each] if until[each] <= move else _NO_MOVE)
        taken = top & _INDEX
        if since > _PATIENCE:  # a random move shakes it out of a basin
            taken, since = int(uniform(state) * len(key)), 0
        work -= _MOVE + len(key) // 16
        if top == _NO_MOVE or until[taken] > move:
            continue
        if is_unsaved and key[taken] < 0:
            is_unsaved = _save(held, is_on)
        value += _take(rivals, books, taken, move, state)
        work -= rivals.start[taken + 1] - rivals.start[taken]
        if value >= best:
            since, best, is_unsaved = since * (value == best), value, True
    if is_unsaved:
        _save(held, is_on)


@inlined
def _save(held: Ints, is_on: Bools) -> bool:
    for each in range(len(held)):
        is_on[each] = held[each] > 0
    return False


@inlined
def _take(rivals: Lists, books: Ints, taken: int, move: int, state: Ints) -> int:
    """Put a contender in and evict its rivals. Return the gain."""
    key, until, worth, held = books[0], books[1], books[2], books[3]
    gain, price = key[taken] & ~_LOW, worth[taken]
    held[taken], until[taken] = 1, _FOR_EVER
    for entry in range(np.uint64(rivals.start[taken]), np.uint64(rivals.start[taken + 1])):
        rival = np.uint32(rivals.items[entry])
        key[rival] -= price
        if held[rival]:
            luck, freed = uniform(state), worth[rival]
            held[rival], until[rival] = 0, move + _TENURE + int(luck * _SPREAD)
            key[rival] ^= int(luck * 2**30) & _LOW & ~_INDEX
            for other in range(np.uint64(rivals.start[rival]), np.uint64(rivals.start[rival + 1])):
                key[np.uint32(rivals.items[other])] += freed
    return gain
