"""The best slot of a small, dense conflict graph, by branch and bound on sets of bits.

What is left is covered by cliques, among which each contender's value is split. A slot takes at
most one from each clique, which bounds it.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from wavefair.core.kernel import inlined, kernel
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.radio.contention import Contention, count_rivals, rival_lists
from wavefair.links.radio.interference import Interference

MAX_CONTENDERS = 512  # the search's tables grow with the square of this
_ONE = np.uint64(1)
_TIE = 1e-12  # a smaller gain is a rounding error


class _Scratch(NamedTuple):
    """The contenders with value left to cover, those that fit the clique, and each one's rest."""

    uncovered: Ints
    open: Ints
    rest: Floats


def is_small_and_dense(interference: Interference) -> bool:
    """Whether branching is likely to finish: slots hold few links, or there are few at all."""
    count = interference.network.num_links * interference.channels
    if count > MAX_CONTENDERS or interference.is_summed or interference.is_matching:
        return False
    # A slot holds about this many, and the work grows steeply with it.
    held = (1 / (1 + count_rivals(interference.contention))).sum()
    return count <= 64 or held * np.log2(count) < 60


class Branching:
    """Solves slots of one network, in at most `work` steps of about a nanosecond each."""

    def __init__(self, contention: Contention, work: float) -> None:
        rivals = rival_lists(contention)
        count = len(contention.ends)
        self._order = np.argsort(rivals.sizes, kind="stable")
        clashes = np.zeros((count, -(-count // 64) * 64), bool)
        rank = np.argsort(self._order)
        clashes[rank[rivals.owners], rank[rivals.items]] = True
        self._clashes = np.packbits(clashes, axis=1, bitorder="little").view("<u8")
        self._work = work
        self.spent = 0

    def solve(self, values: Floats, start: Ints) -> tuple[Ints, float]:
        """Return the best slot found, no worse than `start`, and a proven bound on any slot."""
        channels = np.arange(len(self._order) // len(values))[:, None]
        tiled = np.tile(values, len(channels))[self._order]
        is_on = (start == channels).ravel()[self._order] & (tiled > 0)
        bound, spent = _branch(self._clashes, tiled, is_on, self._work)
        self.spent += spent
        channel = np.full_like(start, -1)
        on_channel, link = np.divmod(self._order[is_on], len(values))
        channel[link] = on_channel
        return channel, bound * (1 + 1e-9)


@kernel
def _branch(clashes: Ints, values: Floats, is_on: Bools, work: float) -> tuple[float, int]:
    """Improve `is_on` in place. Return the bound, and the work done."""
    count, words = clashes.shape
    # A row for each depth of the search.
    left = np.zeros((count + 2, words), np.uint64)  # the contenders that may still join
    order = np.empty((count + 1, count), np.int32)
    bounds = np.empty((count + 1, count))
    untried = np.zeros(count + 2, np.int64)
    value = np.zeros(count + 2)
    scratch = _Scratch(np.zeros(words, np.uint64), np.zeros(words, np.uint64), np.empty(count))
    best = 0.0
    spent = 0
    depth = 0
    for each in range(count):
        best += values[each] * is_on[each]
        left[0, each >> 6] |= np.uint64(values[each] > 0) << np.uint64(each & 63)
    is_new = True
    while depth >= 0:
        if is_new:
            untried[depth], steps = _cover(
                clashes, values, left[depth], scratch, order[depth], bounds[depth]
            )
            spent += steps
            is_new = False
        to_beat = best * (1 + _TIE)
        if not untried[depth] or value[depth] + bounds[depth, untried[depth] - 1] <= to_beat:
            depth -= 1
            continue
        if spent > work:
            return max(best, bounds[0, untried[0] - (depth == 0)]), spent
        untried[depth] -= 1
        taken = order[depth, untried[depth]]
        left[depth, taken >> 6] ^= _ONE << np.uint64(taken & 63)
        for word in range(words):
            left[depth + 1, word] = left[depth, word] & ~clashes[taken, word]
        depth += 1
        is_new = True
        value[depth] = value[depth - 1] + values[taken]
        if value[depth] > best * (1 + _TIE):
            best = value[depth]
            for each in range(count):
                is_on[each] = False
            for level in range(depth):
                is_on[order[level, untried[level]]] = True
    return best, spent


@inlined
def _cover(
    clashes: Ints,
    values: Floats,
    left: Ints,
    scratch: _Scratch,
    order: Ints,
    bounds: Floats,
) -> tuple[int, int]:
    """Order the contenders as their values are used up, each with a bound on it and those before.

    Return their number, and the work done.
    """
    uncovered, open_, rest = scratch
    words = len(left)
    count = placed = steps = 0
    for word in range(words):
        bits = uncovered[word] = left[word]
        while bits:
            each = 64 * word + np.int64(trailing_zeros(bits))  # type: ignore[call-arg]
            rest[each] = values[each]
            count += 1
            bits = bits & (bits - _ONE)
    total = 0.0
    while placed < count:
        end = placed
        least = np.inf
        for word in range(words):
            open_[word] = uncovered[word]
        for word in range(words):
            while open_[word]:
                each = order[end] = 64 * word + np.int64(trailing_zeros(open_[word]))  # type: ignore[call-arg]
                end += 1
                least = min(least, rest[each])
                for later in range(word, words):
                    open_[later] &= clashes[each, later]
        total += least
        steps += (end - placed) * (4 + words) + 8
        for place in range(placed, end):
            each = order[place]
            rest[each] -= least
            if rest[each] <= 0:
                uncovered[each >> 6] ^= _ONE << np.uint64(each & 63)
                order[placed] = each
                bounds[placed] = total
                placed += 1
    return count, steps
