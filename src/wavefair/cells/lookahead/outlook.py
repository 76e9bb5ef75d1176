"""A rough plan of the slots to come, and the weights under which it meets the minimums."""

import numpy as np

from wavefair.cells.lookahead.ascent import F, Workspace
from wavefair.cells.lookahead.balance import Duals, Goal, balance
from wavefair.cells.lookahead.columns import Columns, choose, improve, load, offer
from wavefair.cells.lookahead.proposers import Proposer
from wavefair.cells.model.state import Cells
from wavefair.core.ledger import LAST_CALL
from wavefair.core.types import Floats, Ints

_LEAST_POWER = 0.01  # of full power, for service that must not be a mere token


class Outlook:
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
            offer(self.blocks, self.space, block, powers)

    def settle(self, goal: Goal, rounds: int, steps: int = 5) -> None:
        """Alternate between searching every block for a better column and moving the weights."""
        for _ in range(rounds):
            self.advance(goal, len(self.blocks.slots), steps)

    def advance(self, goal: Goal, searches: int, steps: int) -> None:
        """Search the next few blocks for a better column, then step the weights."""
        improve(self.blocks, self.space, searches)
        balance(self.blocks, self.space, self.duals, goal, searches, steps)

    def choose(self, block: int, urgency: Floats) -> tuple[Floats, Ints]:
        """Return the powers and users for a block that is the present slot."""
        power, user = np.empty(self._aps), np.empty(self._aps, np.int64)
        if not urgency.any():
            choose(self.blocks, self.space, block, power, user)
            return power, user
        cells, first = self._cells, self._cells.best_users(urgency)
        is_forced = urgency[first] >= LAST_CALL
        # A user that cannot wait has its AP to itself, at the power that suits everyone.
        weights = self.space.weights * np.where(is_forced[cells.ap_of], 0, 1 + urgency).astype(F)
        weights[first[is_forced]] = self.space.weights[first[is_forced]]
        choose(self.blocks, self.space._replace(weights=weights), block, power, user)
        user[is_forced], power[is_forced] = first[is_forced], power[is_forced].clip(_LEAST_POWER)
        return power, user

    def multipliers(self, goal: Goal) -> Floats:
        """Return what each minimum adds to its user's weight."""
        weights = self.duals.weights
        if not goal.fair:
            return weights - 1
        slope = goal.span / np.maximum(goal.credit + goal.chance * self.duals.planned, 1e-30)
        return np.maximum(weights - slope, 0) * (weights * goal.target > 1)
