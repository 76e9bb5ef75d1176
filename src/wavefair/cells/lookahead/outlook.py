"""A rough plan of the slots to come, and the weights under which it meets the minimums."""

import numpy as np

from wavefair.cells.lookahead.ascent import Workspace
from wavefair.cells.lookahead.balance import Duals, Goal, balance
from wavefair.cells.lookahead.columns import Columns, choose, improve, load, offer
from wavefair.cells.lookahead.finish import finish
from wavefair.cells.lookahead.proposers import propose_powers
from wavefair.cells.model.rates import F
from wavefair.cells.model.state import CellState
from wavefair.core.ledger import LAST_CALL
from wavefair.core.types import Floats, Ints

_LEAST_POWER = 0.01  # of full power, for service that must not be a mere token


class Outlook:
    """Blocks that stand for the coming slots, and one weight for each user."""

    def __init__(self, state: CellState, blocks: int) -> None:
        cells = state.cells
        self._aps, users = cells.membership.shape
        self._cells = cells
        self.blocks = Columns.empty(blocks, self._aps, users)
        self.space = Workspace.of(cells, state.rate_model.curve(state.usual_variance))
        self.duals = Duals.start(blocks, users)
        self.chosen: Floats = np.ones((len(state.subband_snr), self._aps))
        """The last slot's powers, before they were finished."""

    def load(self, start: int, snr: Floats, powers_from: int | None = None) -> None:
        """Put (any, num_aps, num_users) SNRs in the blocks from `start`."""
        load(self.blocks, self.space, start, snr, start if powers_from is None else powers_from)

    def propose(self, start: int, stop: int, rng: np.random.Generator) -> None:
        """Add power vectors from many starts to some blocks, each improved by one more sweep."""
        proposed = propose_powers(self.blocks.snr[start:stop], self.space, rng)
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

    def choose(self, first: int, state: CellState, urgency: Floats) -> tuple[Floats, Ints]:
        """Return (num_subbands, num_aps) powers and users. The slot's blocks start at `first`."""
        user = np.empty(self.chosen.shape, np.int64)
        rank = np.zeros(user.shape)  # above 0 for the users that cannot wait
        weights = self.space.weights
        if np.count_nonzero(urgency):
            weights = self._choose_under_urgency(first, state, urgency, user, rank)
        else:
            choose(self.blocks, self.space, first, self.chosen, user)
        power = self.chosen.copy()
        if len(power) > 1 or state.rate_model.least_sinr or state.backlog is not None:
            finish(state, weights, power, user, rank)
        return power, user

    def _choose_under_urgency(
        self, first: int, state: CellState, urgency: Floats, user: Ints, rank: Floats
    ) -> Floats:
        """Write `chosen`, `user` and `rank`, and return the weights as urgency raises them.

        A user that cannot wait has a subband to itself, at the power that suits everyone.
        """
        power = self.chosen
        aps, bands, forced = _cannot_wait(state, urgency)
        rank[bands, aps] = 1 + state.ledger.untried[forced]
        factor = 1 + urgency
        factor[forced] = 1
        raised = self.space.weights * factor.astype(F)
        for band in range(len(power)):
            weights = raised * (rank[band, self._cells.ap_of] == 0)
            forced_here = forced[bands == band]
            weights[forced_here] = raised[forced_here]
            space = self.space._replace(weights=weights)
            choose(self.blocks, space, first + band, power[band : band + 1], user[band : band + 1])
        user[bands, aps] = forced
        power[bands, aps] = power[bands, aps].clip(_LEAST_POWER)
        return raised

    def multipliers(self, goal: Goal) -> Floats:
        """Return what each minimum adds to its user's weight."""
        weights = self.duals.weights
        if not goal.fair:
            return weights - 1
        slope = goal.span / np.maximum(goal.credit + goal.chance * self.duals.planned, 1e-30)
        return np.maximum(weights - slope, 0) * (weights * goal.target > 1)


def _cannot_wait(state: CellState, urgency: Floats) -> tuple[Ints, Ints, Ints]:
    """Return the APs, subbands and users: the most urgent first take their best subband."""
    pressing = np.flatnonzero(urgency >= LAST_CALL)
    taken: dict[tuple[int, int], int] = {}
    # Among equals, whoever was tried longest ago goes first, so that a failing user blocks no one.
    order = np.lexsort((-state.ledger.untried[pressing], -urgency[pressing]))
    for user in pressing[order].tolist():
        ap = int(state.cells.ap_of[user])
        for band in np.argsort(-state.subband_snr[:, ap, user], kind="stable").tolist():
            if (ap, band) not in taken:
                taken[ap, band] = user
                break
    aps, bands = np.array(list(taken), int).reshape(-1, 2).T
    return aps, bands, np.array(list(taken.values()), int)
