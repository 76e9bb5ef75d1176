"""The most valuable slot, exactly: a matching where that suffices, an integer program otherwise."""

from functools import cached_property
from typing import TypeAlias

import numpy as np

from wavefair.core.lists import Lists, grouped
from wavefair.core.programs import Program
from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.radio.cliques import covering_cliques
from wavefair.links.radio.contention import FULL_LOAD
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.blossom import max_weight_matching
from wavefair.links.solvers.branching import Branching, is_small_and_dense

_BRANCHING_WORK = 100_000_000  # steps of about a nanosecond, before the integer program takes over
_UNITS = 2**50  # the matching takes whole weights


class Matching:
    """Maximum-weight matching, for a network whose only conflicts are shared nodes."""

    def __init__(self, interference: Interference) -> None:
        self._tail = interference.links.ends.ravel().astype(np.int64)
        nodes = len(interference.links.at_node.start) - 1
        arcs = grouped(self._tail, np.arange(len(self._tail)), nodes)
        self._arcs = Lists(arcs.start, arcs.items.astype(np.int64))

    def solve(self, values: Floats, start: Ints) -> tuple[Ints, float]:
        """Return the best slot, and a proven bound on its value."""
        unit = 2.0 ** np.frexp(values.max())[1] / _UNITS  # a power of two, which keeps ties exact
        weight = 2 * np.ceil(values / unit).astype(np.int64)
        is_on = max_weight_matching(self._arcs, self._tail, weight) & (values > 0)
        return is_on.astype(np.int8) + np.int8(IDLE), float(values @ is_on) + len(values) * unit


class Packing:
    """Maximum-weight independent set by HiGHS, with channels and summed interference."""

    def __init__(self, interference: Interference, max_nodes: int | None = None) -> None:
        self._interference = interference
        self._max_nodes = max_nodes
        self._program: Program | None = None

    def _build(self) -> Program:
        interference = self._interference
        contention = interference.contention
        count = interference.network.num_links
        size = len(contention.ends)
        program = Program(
            np.zeros(size),
            0,
            np.tile(interference.usable, interference.channels),
            whole=True,
            max_nodes=self._max_nodes,
            mip_feasibility_tolerance=1e-9,
        )
        program.add_rows(contention.at_node, 1)
        cliques = covering_cliques(interference)
        program.add_rows(cliques.repeated(interference.channels, count), 1)
        if interference.is_summed:
            # An active contender's receivers bear a load of at most 1; an idle one's, any.
            sources = contention.loads.sources
            part = contention.loads.source_load / FULL_LOAD
            receivers = np.arange(2 * size)
            excess = np.maximum(np.bincount(sources.owners, part, 2 * size) - 1, 0)
            entries = grouped(
                np.r_[sources.owners, receivers], np.arange(len(part) + 2 * size), 2 * size
            )
            columns = np.r_[sources.items, receivers // 2].astype(np.int32)[entries.items]
            program.add_rows(
                Lists(entries.start, columns), 1 + excess, np.r_[part, excess][entries.items]
            )
        return program

    def solve(self, values: Floats, start: Ints) -> tuple[Ints, float]:
        """Return the best slot found, no worse than `start`, and a proven bound on any slot."""
        channels = np.arange(self._interference.channels)[:, None]
        # An interrupted program may still be running, so it is kept only once it has finished.
        program = self._program or self._build()
        self._program = None
        program.set_gain(np.tile(values, len(channels)))
        taken, bound, _ = program.solve((start == channels).ravel())
        self._program = program
        channel = start
        if taken is not None:
            on = taken.reshape(len(channels), -1) > 0.5
            channel = np.where(on.any(axis=0), on.argmax(axis=0), IDLE).astype(np.int8)
        is_kept = self._interference.successes(channel) & (values > 0)
        return np.where(is_kept, channel, IDLE), bound + 1e-6


class Dense:
    """Branching first, and the integer program if that does not finish."""

    def __init__(self, interference: Interference, max_nodes: int | None) -> None:
        self._interference = interference
        self._is_limited = max_nodes is not None
        self._branching = Branching(interference.contention, _BRANCHING_WORK)

    def solve(self, values: Floats, start: Ints) -> tuple[Ints, float]:
        channel, bound = self._branching.solve(values, start)
        if self._is_limited or bound <= (values @ (channel != IDLE)) * (1 + 1e-6):
            return channel, bound
        return self._packing.solve(values, channel)

    @cached_property
    def _packing(self) -> Packing:
        return Packing(self._interference)


ExactSolver: TypeAlias = Matching | Dense | Packing


def exact_solver(interference: Interference, max_nodes: int | None = None) -> ExactSolver:
    """Return the fastest exact solver. With `max_nodes`, it may stop short of a proof."""
    if interference.is_matching:
        return Matching(interference)
    if is_small_and_dense(interference):
        return Dense(interference, max_nodes)
    return Packing(interference, max_nodes)
