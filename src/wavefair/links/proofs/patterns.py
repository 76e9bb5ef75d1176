"""Exact demands on a few links, from every slot that they could form.

This proves what no clique or odd set shows, such as an odd ring in a bare conflict graph.
"""

from typing import NamedTuple

import numpy as np

from wavefair.core.lists import Lists, lists_of
from wavefair.core.programs import Program
from wavefair.core.types import Floats, Ints
from wavefair.links.radio.interference import Interference

REGION_SIZES = (48, 24, 12)  # in links; the next is tried when one has too many slots to list
_MAX_STEPS = 10_000  # of that listing, which can grow exponentially


class Region(NamedTuple):
    """Some links, and for each the maximal slots (numbered from 0) that hold it."""

    links: Ints
    patterns_with: Lists

    def time_needed(self, demand: Floats | Ints) -> tuple[float, Ints]:
        """Return the least time that serves the links' `demand`, and the links that set it.

        An integer demand is served in whole slots.
        """
        count = int(self.patterns_with.items.max()) + 1
        is_whole = demand.dtype.kind == "i"
        program = Program(-np.ones(count), 0, np.inf, whole=is_whole, max_nodes=200)
        program.add_rows(self.patterns_with, -demand[self.links], -1.0)
        solution = program.solve()
        binding = demand[self.links] > 0 if is_whole else solution.prices > 1e-9
        return -solution.bound, self.links[binding]


def region_around(interference: Interference, link: int) -> Region | None:
    """Return the largest neighbourhood of a link whose slots are few enough to list."""
    nearest = [link]
    for member in nearest:
        if len(nearest) < REGION_SIZES[0]:
            beside = interference.neighbours(member)[: REGION_SIZES[0]].tolist()
            nearest += [other for other in beside if other not in nearest]
    for size in REGION_SIZES:
        links = np.array(nearest[:size])
        if patterns := _maximal_slots(interference, links):
            holds = np.array([[mask >> bit & 1 for mask in patterns] for bit in range(len(links))])
            return Region(links, lists_of(map(np.flatnonzero, holds)))
    return None


def _maximal_slots(interference: Interference, links: Ints) -> list[int] | None:
    """List the maximal conflict-free sets as bit masks, by Bron and Kerbosch's method."""
    count = len(links)
    channels = interference.channels
    ends = interference.links.ends[links]
    meets = (ends[:, None, :, None] == ends[None, :, None, :]).any(axis=(2, 3))
    rivals = np.array([np.isin(links, interference.links.rivals.get(link)) for link in links])
    clashes = np.tile(meets, (channels, channels)) | np.kron(np.eye(channels, dtype=bool), rivals)
    blocked = [int.from_bytes(np.packbits(row, bitorder="little"), "little") for row in clashes]
    found: set[int] = set()
    pending = [(0, (1 << len(blocked)) - 1, 0)]
    for _ in range(_MAX_STEPS):
        if not pending:
            return sorted(found)
        chosen, open_, passed = pending.pop()
        if not open_ | passed:
            found.add(chosen)
            continue
        branches = open_ & blocked[(open_ | passed).bit_length() - 1]
        while branches:
            contender = branches.bit_length() - 1
            allowed = ~blocked[contender]
            bit = 1 << contender
            pending.append((chosen | 1 << contender % count, open_ & allowed, passed & allowed))
            branches ^= bit
            open_ ^= bit
            passed |= bit
    return None
