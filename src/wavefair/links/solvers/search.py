"""Local search for a valuable, collision-free slot: by chains of moves, or by tabu search."""

import numpy as np

from wavefair.core.threads import in_parallel
from wavefair.core.types import Floats, Ints
from wavefair.links.radio.contention import count_rivals, rival_lists
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.chains import (
    CLEAR,
    CONTENDER,
    COUNTERS,
    LOAD,
    NODE,
    SEARCH,
    TUNING,
    WRITE,
    Board,
    improve_slot,
)
from wavefair.links.solvers.regions import regions
from wavefair.links.solvers.tabu import INDEX_BITS, TabuState, tabu_search


class SlotSearch:
    """Improves slots of one network."""

    def __init__(self, interference: Interference, rng: np.random.Generator) -> None:
        self._contention = net = interference.contention
        self._channels = interference.channels
        self.size = len(net.at_node.items) + len(net.rivals.items) + len(net.loads.source_load)
        """The work of one pass over the network's conflicts."""
        count = len(net.ends)
        nodes = len(net.at_node.start) - 1
        discount = np.clip((TUNING.cached / count) ** 0.4, 0.25, 1)
        self._pass = max(self.size, TUNING.least_size) * discount
        shared = (
            np.zeros(count, CONTENDER),
            np.zeros(nodes, NODE),
            np.empty(2 * count if interference.is_summed else 0, np.int64),
        )

        def board(*, is_fenced: bool) -> Board:
            counters = np.zeros(1, COUNTERS)
            counters["random"] = rng.integers(2**62)
            counters["is_fenced"] = is_fenced
            return Board(*shared, np.empty(count + 2 * TUNING.depth + 1, np.int32), counters)

        self._board = board(is_fenced=False)
        inner, self._rest = regions(net)
        self._regions = [(board(is_fenced=True), starts) for starts in inner]
        self._board.contenders["seam"][self._rest] = True
        self._board.contenders["reach"] = TUNING.worth_trying
        self._pairs = None
        self._is_dense = False
        if count <= 1 << INDEX_BITS and not interference.is_summed:
            sizes = count_rivals(net)
            links_in_a_slot = (1 / (1 + sizes)).sum()
            is_few = links_in_a_slot <= TUNING.tabu_links and sizes.sum() < TUNING.tabu_pairs
            self._is_dense = is_few and len(net.rivals.items) > 0
            if self._is_dense:
                self.size *= TUNING.tabu_work
            if self._is_dense or count <= TUNING.tabu_contenders:
                self._pairs = rival_lists(net, is_distinct=True)
        self._tabu = TabuState(*np.empty((4, 0 if self._pairs is None else count), np.int64))

    def steer(self, preference: Floats, eagerness: Floats) -> None:
        """Say where to look. This never changes what a slot is worth.

        Parameters
        ----------
        preference : (num_links,)
            How much a chain prefers to go on with each link, in widths of its random noise.
        eagerness : (num_links,)
            A factor on how much value a chain may evict to start from each link.
        """
        contenders = self._board.contenders.reshape(self._channels, -1)
        contenders["preference"] = preference
        contenders["reach"] = TUNING.worth_trying * eagerness

    def improve(
        self,
        channel: Ints,
        values: Floats,
        *,
        effort: float,
        heat: float = 0.0,
        patience: float = 1.0,
    ) -> Ints:
        """Return a collision-free slot worth at least as much as the collision-free `channel`.

        Parameters
        ----------
        values : (num_links,)
            What each link is worth in this slot. A link that is worth nothing stays silent.
        effort
            The counted work to spend, in passes over the network's conflicts.
        heat
            Above 0, early chains may lose up to this part of a link's value, and so may the slot.
        patience
            Stop once this part of the work has passed without a gain.
        """
        if self._channels > 1:
            values = np.tile(values, self._channels)
        improved = channel.copy()
        work = int(effort * self._pass)
        if self._pairs is not None and (self._is_dense or heat):
            is_on = (channel == np.arange(self._channels)[:, None]).ravel()
            random = self._board.counters["random"]
            tabu_search(self._pairs, values, is_on, self._tabu, random, TUNING.tabu_work * work)
            on_channel, link = np.divmod(np.flatnonzero(is_on), len(channel))
            improved[:] = -1
            improved[link] = on_channel
            work = 0
            heat = 0.0
        net = self._contention
        board = self._board
        rest = self._rest
        if not self._regions:
            stages = CLEAR | LOAD | SEARCH | WRITE
            improve_slot(net, board, rest, values, improved, work, heat, patience, stages)
            return improved

        def run(board: Board, starts: Ints, stages: int) -> None:
            share = work * len(starts) // len(values)
            improve_slot(net, board, starts, values, improved, share, heat, patience, stages)

        run(board, rest, CLEAR | LOAD)
        in_parallel(lambda region: run(*region, LOAD | SEARCH), self._regions)
        run(board, rest, SEARCH | WRITE)
        return improved
