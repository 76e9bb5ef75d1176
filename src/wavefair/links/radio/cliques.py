"""Greedy search for heavy cliques of the conflict graph."""

from typing import NamedTuple

import numpy as np

from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.lists import Lists, first_of_each, joined
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.radio.contention import Contention
from wavefair.links.radio.interference import Interference

_ROUNDS = 11  # of growing cliques from the pairs that are left; a denser graph keeps its pairs


class _Ranking(NamedTuple):
    """Each link's place by weight, the links in that order, and scratch space to sort places."""

    rank: Ints
    by_weight: Ints
    queue: Ints
    times: Ints


class _Tallies(NamedTuple):
    """How many members of the clique each link is a rival of, and how many are at each node."""

    per_link: Ints
    per_node: Ints


def grow_cliques(interference: Interference, weights: Floats, seeds: Ints | None = None) -> Lists:
    """Grow a maximal clique from each seed, heaviest links first, and return the distinct ones.

    Parameters
    ----------
    seeds : (num_seeds, 2)
        Pairs of conflicting links. By default, each link that has a rival, paired with itself.
    """
    links = interference.links
    count = len(weights)
    by_weight = np.argsort(-weights, kind="stable").astype(np.int32)
    rank = np.empty(count, np.int32)
    rank[by_weight] = np.arange(count)
    if seeds is None:
        seeds = by_weight[links.rivals.sizes[by_weight] > 0].repeat(2).reshape(-1, 2)
    room = 2 * len(links.rivals.items) + 8 * count + 1000
    found = Lists(np.zeros(len(seeds) + 1, np.int32), np.empty(room, np.int32))
    _grow(
        links,
        interference.reverse,
        np.ascontiguousarray(seeds, np.int32),
        _Ranking(rank, by_weight, np.empty(2 * count + 2, np.int32), np.zeros(count, np.int32)),
        _Tallies(np.zeros(count, np.int32), np.zeros(len(links.at_node.start), np.int32)),
        np.zeros(count, dtype=bool),
        found,
    )
    found = Lists(found.start, found.items[: found.start[-1]])
    signature = found.sums(np.random.default_rng(0).integers(2**36, size=count))
    first = first_of_each(signature)[0]
    return found.take(first[found.sizes[first] > 1])


def covering_cliques(interference: Interference) -> Lists:
    """Return cliques that between them hold every pair of rivals."""
    count = interference.network.num_links
    weights = interference.degree.astype(np.float64)
    rivals = interference.links.rivals.to_matrix(count, bool)
    cliques = grow_cliques(interference, weights)
    for attempt in range(_ROUNDS + 1):
        members = cliques.to_matrix(count, bool)
        pairs = np.column_stack((rivals > members.T @ members).tocoo().coords)
        pairs = pairs[pairs[:, 0] < pairs[:, 1]].astype(np.int32)
        if not len(pairs):
            break
        if attempt == _ROUNDS:  # too dense to finish: each remaining pair is a clique of its own
            more = Lists(np.arange(0, pairs.size + 1, 2, dtype=np.int32), pairs.ravel())
        else:
            more = grow_cliques(interference, weights, pairs[np.unique(pairs[:, 0], True)[1]])
        cliques = joined(cliques, more)
    return cliques


@inlined
def _tally(links: Contention, reverse: Ints, tallies: _Tallies, link: int, by: int) -> None:
    """Count a member in or out, so that any link's conflicts with the members are one look-up."""
    per_link, per_node = tallies
    per_node[links.ends[link, 0]] += by
    per_node[links.ends[link, 1]] += by
    for entry in range(links.rivals.start[link], links.rivals.start[link + 1]):
        per_link[links.rivals.items[entry]] += by
    if reverse[link] >= 0:
        per_link[reverse[link]] -= by  # it is counted at both nodes


@inlined
def _sort(items: Ints, count: int, times: Ints) -> None:
    """Count many items, in the zeros `times`. Shell sort few: it compiles faster than Numba's."""
    if 100 * count > len(times):
        for position in range(count):
            times[items[position]] += 1
        position = 0
        for item in range(len(times)):
            while times[item]:
                items[position] = item
                times[item] = times[item] - 1
                position += 1
        return
    gap = count
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for position in range(gap, count):
            item = items[position]
            hole = position
            while hole >= gap and items[hole - gap] > item:
                items[hole] = items[hole - gap]
                hole -= gap
            items[hole] = item


@lean_kernel
def _grow(
    links: Contention,
    reverse: Ints,
    seeds: Ints,
    ranking: _Ranking,
    tallies: _Tallies,
    covered: Bools,
    found: Lists,
) -> None:
    rank, by_weight, queue, times = ranking
    per_link, per_node = tallies
    work = min(20 * len(found.items), 100_000_000 + len(found.items)) + 2_000_000
    filled = 0
    for seed in range(len(seeds)):
        link = seeds[seed, 0]
        begin = filled
        queued = 0
        # In a dense graph, once the budget is spent, only links in no clique yet form new ones.
        if work > 0 or not covered[link]:
            for side in range(3):
                lists = links.at_node if side < 2 else links.rivals
                owner = links.ends[link, side] if side < 2 else link
                for entry in range(lists.start[owner], lists.start[owner + 1]):
                    queue[queued] = rank[lists.items[entry]]
                    queued += 1
            _sort(queue, queued, times)
        if queued and filled + queued <= len(found.items):
            partner = seeds[seed, 1]
            last = -1
            has_budget = work > 0
            for position in range(-2, queued):
                other = by_weight[queue[position]] if position >= 0 else seeds[seed, position + 2]
                is_new = other != last and (position < 0 or (other != link and other != partner))
                is_new &= has_budget or position < 0 or not covered[other]
                last = other
                met = per_node[links.ends[other, 0]] + per_node[links.ends[other, 1]]
                if is_new and met + per_link[other] == filled - begin:
                    found.items[filled] = other
                    covered[other] = True
                    filled += 1
                    _tally(links, reverse, tallies, other, 1)
                    work -= links.rivals.start[other + 1] - links.rivals.start[other]
            for entry in range(begin, filled):
                _tally(links, reverse, tallies, found.items[entry], -1)
            work -= queued
        found.start[seed + 1] = filled
