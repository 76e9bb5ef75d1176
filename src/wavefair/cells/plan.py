"""A rough plan of the slots to come, and the weights under which it meets the minimums."""

import numpy as np

from wavefair.cells.ascent import Workspace
from wavefair.cells.balance import Duals, Goal, balance
from wavefair.cells.columns import Columns, choose, improve, load, offer
from wavefair.cells.proposers import Proposer
from wavefair.cells.state import Cells
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints


class Plan:
    """Blocks that stand for the coming slots, and one weight for each user."""

    def __init__(self, cells: Cells, blocks: int) -> None:
        self._aps, users = cells.membership.shape
        self._cells = cells
        self.blocks = Columns.empty(blocks, self._aps, users)
        self.space = Workspace.of(cells)
        self.duals = Duals.start(blocks, users)

    def load(self, start: int, snr: Floats, powers_from: int | None = None) -> None:
        """Put (any, num_aps, num_users) SNRs in the blocks from `start`."""
        load(self.blocks, self.space, start, snr, start if powers_from is None else powers_from)

    def propose(self, proposer: Proposer, start: int, stop: int, rng: np.random.Generator) -> None:
        """Add a proposer's power vectors to some blocks, each improved by one sweep."""
        proposed = proposer(self.blocks.snr[start:stop], self._cells, self.space, rng)
        for block, powers in enumerate(proposed, start):
            offer(self.blocks, self.space, block, powers, 1)

    def settle(self, goal: Goal, rounds: int, steps: int = 5) -> None:
        """Alternate between searching every block for a better column and moving the weights."""
        for _ in range(rounds):
            self.decide(goal, -1, len(self.blocks.slots), steps)

    def decide(self, goal: Goal, block: int, searches: int, steps: int) -> tuple[Floats, Ints]:
        """Search some blocks, step the weights, and return the powers and users for `block`."""
        power, user = np.empty(self._aps), np.empty(self._aps, np.int64)
        _decide(self.blocks, self.space, self.duals, goal, block, searches, steps, power, user)
        return power, user

    def multipliers(self, goal: Goal) -> Floats:
        """Return what each minimum adds to its user's weight."""
        weights = self.duals.weights
        if not goal.fair:
            return weights - 1
        slope = goal.span / np.maximum(goal.credit + self.duals.planned, 1e-30)
        return np.maximum(weights - slope, 0) * (weights * goal.min_rate > 1)


@lean_kernel
def _decide(
    blocks: Columns,
    space: Workspace,
    duals: Duals,
    goal: Goal,
    block: int,
    searches: int,
    steps: int,
    power: Floats,
    user: Ints,
) -> None:
    """One call for a whole slot, because handing arrays to a kernel costs as much as a step."""
    improve(blocks, space, searches)
    balance(blocks, space, duals, goal, searches, steps)
    if block >= 0:
        choose(blocks, space, block, power, user)
