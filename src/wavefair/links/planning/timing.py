"""Anneal a frame's cells and routes, for the fewest cells that keep each flow in time.

Hops come to follow each other, and retry cells fall where they help.
"""

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.planning.cell_moves import anneal, board_for
from wavefair.links.planning.frames import FrameJob
from wavefair.links.planning.lateness import forest_of, tables_for
from wavefair.links.traffic.routes import Routes
from wavefair.links.traffic.traffic import Traffic
from wavefair.links.traffic.trees import Tree, bundles_of, routes_along, tree_amounts

_MOST_ENTRIES = 8_000_000
_WORK, _SWEEPS = 7e8, 20_000  # at each heat: so many entries, or the tables so many times over
_SKETCH, _POLISH = np.geomspace(3, 0.15, 14), np.geomspace(0.2, 0.08, 4)  # heats, in cells
_WEIGHTS, _GROWTH = (4.0, 1000.0), 1.3  # of a flow's lateness, and the most it moves at each heat


def can_be_timed(traffic: Traffic, trees: list[Tree], slots: int) -> bool:
    """Whether only flows need cells, and the search can make enough moves to gain."""
    deadline, stations = traffic.table.deadline, len(trees) * len(trees[0].via)
    longest = deadline[traffic.is_timed].max()
    return not traffic.floor.any() and stations * slots * longest < _MOST_ENTRIES


class Timing:
    """The search, from a frame `start` for the flows on `trees`.

    Attributes
    ----------
    flows
        Those with a deadline and a route. Other arrays have an entry for each of these.
    """

    def __init__(
        self, job: FrameJob, traffic: Traffic, trees: list[Tree], start: Transmissions
    ) -> None:
        self._job, self._traffic, self._trees = job, traffic, trees
        self._bundles = bundles_of(traffic.table, traffic.arcs)
        self._forest, self.flows = forest_of(traffic, self._bundles, trees, start.slots)
        self._forest.weight[:] = _WEIGHTS[0]
        self._load(start, traffic.arcs.delivery.mean(axis=1, keepdims=True))

    def _load(self, sent: Transmissions, delivery: Floats) -> None:
        self._board = board_for(self._job, sent, delivery)
        self._tables = tables_for(self._forest, sent.slots * delivery.shape[1])

    @property
    def chances(self) -> Floats:
        """Of being late or dropped, as the search sees them."""
        side = self._tables.side[self._forest.station]
        return self._tables.chance[side, np.arange(len(side))]

    def sketch(self, allowed: Floats) -> None:
        """Cool from hot on the links' mean losses, then turn to each channel's if that fits."""
        self._improve(allowed, _SKETCH)
        delivery = self._traffic.arcs.delivery
        if self._tables.late[0].size * delivery.shape[1] < _MOST_ENTRIES:
            self._load(self.frame()[0], delivery)
            self._improve(allowed, _SKETCH[-3:-1])

    def polish(self, allowed: Floats) -> None:
        self._improve(allowed, _POLISH)

    def shorten_deadlines(self, factor: Floats) -> None:
        """Plan each flow for a deadline so many times shorter."""
        self._forest.deadline[:] = np.ceil(self._forest.deadline / factor)

    def _improve(self, allowed: Floats, heats: Floats) -> None:
        forest, tables, weight = self._forest, self._tables, self._forest.weight
        forest.allowed[:] = allowed
        for heat in heats[: 1 if self._job.is_out_of_time else None]:
            # Long rows run several times faster for each entry.
            work = min(_WORK * self._board.delivery.shape[1] ** 0.5, _SWEEPS * tables.late[0].size)
            anneal(forest, tables, self._board, work, heat * weight.mean() / _WEIGHTS[0])
            weight[:] = (weight * (self.chances / allowed).clip(1 / _GROWTH, _GROWTH)).clip(
                *_WEIGHTS
            )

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
