"""The most valuable slot, exactly: a matching where that suffices, an integer program otherwise."""

import math

import numpy as np

from wavefair.core.lists import Lists, grouped
from wavefair.core.programs import Program
from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.radio.cliques import covering_cliques
from wavefair.links.radio.contention import FULL_LOAD
from wavefair.links.radio.interference import Interference

_UNITS = 2**50  # rustworkx matches integer weights only


class Matching:
    """Maximum-weight matching, for a network whose only conflicts are shared nodes."""

    def __init__(self, interference: Interference) -> None:
        import rustworkx

        network, reverse = interference.network, interference.reverse
        links = np.arange(network.num_links)
        self._twin = np.where(reverse >= 0, reverse, links)
        single = links[links <= self._twin]
        _, ends = np.unique(network.radio_ends[single], return_inverse=True)
        self._graph = rustworkx.PyGraph()
        edges = zip(*ends.reshape(-1, 2).T.tolist(), single.tolist(), strict=True)
        self._graph.extend_from_weighted_edge_list(list(edges))
        self._match = rustworkx.max_weight_matching

    def solve(self, values: Floats, start: Ints) -> tuple[Ints, float]:
        """Return the best slot, and a proven bound on its value."""
        unit = (values.max() or 1.0) / _UNITS
        better = np.maximum(values, values[self._twin])
        units = np.ceil(better / unit).astype(np.int64).tolist()
        pairs = self._match(self._graph, weight_fn=units.__getitem__)
        chosen = np.array([self._graph.get_edge_data(*pair) for pair in pairs], dtype=np.int64)
        chosen = np.where(values[chosen] == better[chosen], chosen, self._twin[chosen])
        channel = np.full_like(start, IDLE)
        channel[chosen[values[chosen] > 0]] = 0
        return channel, math.fsum(values[chosen]) + len(values) * unit


class Packing:
    """Maximum-weight independent set by HiGHS, with channels and summed interference."""

    def __init__(self, interference: Interference, max_nodes: int | None = None) -> None:
        self._interference = interference
        contention, count = interference.contention, interference.network.num_links
        size = len(contention.ends)
        self._program = program = Program(
            np.zeros(size),
            0,
            np.tile(interference.usable, interference.channels),
            whole=True,
            max_nodes=max_nodes,
            mip_feasibility_tolerance=1e-9,
        )
        program.add_rows(contention.at_node, 1)
        cliques = covering_cliques(interference)
        program.add_rows(cliques.repeated(interference.channels, count), 1)
        if interference.is_summed:
            # An active contender's receivers bear a load of at most 1; an idle one's, any.
            sources, part = contention.loads.sources, contention.loads.source_load / FULL_LOAD
            receivers = np.arange(2 * size)
            excess = np.maximum(np.bincount(sources.owners, part, 2 * size) - 1, 0)
            entries = grouped(
                np.r_[sources.owners, receivers], np.arange(len(part) + 2 * size), 2 * size
            )
            columns = np.r_[sources.items, receivers // 2].astype(np.int32)[entries.items]
            program.add_rows(
                Lists(entries.start, columns), 1 + excess, np.r_[part, excess][entries.items]
            )

    def solve(self, values: Floats, start: Ints) -> tuple[Ints, float]:
        """Return the best slot found, no worse than `start`, and a proven bound on any slot."""
        channels = np.arange(self._interference.channels)[:, None]
        self._program.set_gain(np.tile(values, len(channels)))
        taken, bound, _ = self._program.solve((start == channels).ravel())
        channel = start
        if taken is not None:
            on = taken.reshape(len(channels), -1) > 0.5
            channel = np.where(on.any(axis=0), on.argmax(axis=0), IDLE).astype(np.int8)
        return np.where(
            self._interference.successes(channel) & (values > 0), channel, IDLE
        ), bound + 1e-6


def exact_solver(interference: Interference, max_nodes: int | None = None) -> Matching | Packing:
    """Return the faster exact solver; `max_nodes` limits an integer program's search."""
    return Matching(interference) if interference.is_matching else Packing(interference, max_nodes)
