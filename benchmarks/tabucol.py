"""TabuCol (Hertz and de Werra, 1987), with Galinier and Hao's tenure: the peer for short frames."""

import random
import time

import numba
import numpy as np

_MOVES_AT_ONCE, _TENURE = 5000, 0.6


def fewest_colours(neighbours, time_limit_s):
    """Start from a greedy colouring, and take one colour away at a time until the time is up."""
    deadline, count = time.process_time() + time_limit_s, len(neighbours.start) - 1
    colour = np.full(count, -1)
    for vertex in np.argsort(-neighbours.sizes):
        taken = set(colour[neighbours.get(vertex)])
        colour[vertex] = next(each for each in range(count) if each not in taken)
    rng, best = np.random.default_rng(0), colour.max() + 1
    while best > 1:
        colour = np.where(colour == best - 1, rng.integers(best - 1, size=count), colour)
        clashes, barred_until = np.zeros((2, count, best - 1), np.int32)
        np.add.at(clashes, (neighbours.owners, colour[neighbours.items]), 1)
        move = 0
        while not _search(*neighbours, colour, clashes, barred_until, move):
            move += _MOVES_AT_ONCE
            if time.process_time() > deadline:
                return best
        best -= 1
    return best


@numba.njit
def _search(start, items, colour, clashes, barred_until, first_move):
    own = np.array([clashes[vertex, colour[vertex]] for vertex in range(len(colour))])
    total = least = own.sum() // 2
    for move in range(first_move, first_move + _MOVES_AT_ONCE):
        if total == 0:
            return True
        best, ties, troubled, vertex, new = 2**30, 0, 0, -1, -1
        for each in range(len(colour)):
            if own[each] == 0:
                continue
            troubled += 1
            for option in range(clashes.shape[1]):
                change = clashes[each, option] - own[each]
                if change > best or option == colour[each]:
                    continue
                if barred_until[each, option] <= move or total + change < least:
                    best, ties = change, 1 if change < best else ties + 1
                    if ties == 1 or random.random() * ties < 1:
                        vertex, new = each, option
        if vertex < 0:
            continue
        old, colour[vertex], total = colour[vertex], new, total + best
        least, own[vertex] = min(least, total), clashes[vertex, new]
        barred_until[vertex, old] = move + 1 + int(_TENURE * troubled) + random.randrange(10)
        for other in items[start[vertex] : start[vertex + 1]]:
            clashes[other, old] -= 1
            clashes[other, new] += 1
            own[other] = clashes[other, colour[other]]
    return total == 0
