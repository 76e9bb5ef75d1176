"""The yardstick: the best allocation that we find when the whole trace is known."""

from numpy.typing import ArrayLike

from wavefair.cells.lookahead.ledger import Ledger
from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.lookahead.proposers import SearchProposer
from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import Cells, CellState
from wavefair.cells.results.result import CellResult
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.types import Floats, Ints

_SEARCHES_PER_SLOT = 24
_STEPS_PER_SLOT = 8


def hindsight(
    channels: Channels,
    *,
    min_rate: ArrayLike | None = None,
    warmup: int = 0,
    seed: int = 0,
    slack_cost: float | None = None,
) -> CellResult:
    """Allocate as `allocate` does, but planning on the true gains of the slots to come.

    The result is a real allocation, one user for each AP and slot, and is the best found rather
    than a bound.
    """
    policy = _Hindsight(channels)
    return allocate(
        channels, min_rate=min_rate, warmup=warmup, seed=seed, policy=policy, slack_cost=slack_cost
    )


class _Hindsight:
    """Keeps a block for every slot of the window, in a ring."""

    name = "hindsight"

    def __init__(self, channels: Channels) -> None:
        self._channels = channels
        self._cells: Cells | None = None

    @property
    def multipliers(self) -> Floats:
        return self._outlook.multipliers(self._goal)

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        assert state.remaining is not None
        slot = self._channels.num_slots - state.remaining
        if state.cells is not self._cells:
            self._start(state, slot)
        else:
            self._goal = self._ledger.goal(state)
        outlook, size = self._outlook, len(self._outlook.blocks.slots)
        block = slot % size
        outlook.propose(SearchProposer(), block, block + 1, state.rng)
        outlook.advance(self._goal, _SEARCHES_PER_SLOT, _STEPS_PER_SLOT)
        power, user = outlook.choose(block, self._goal)
        self._ledger.serve_the_forgotten(state, power, user)
        outlook.blocks.slots[block] = 0
        if size < state.remaining:
            self._load(state, slot + size)
        return power, user

    def _start(self, state: CellState, slot: int) -> None:
        self._cells, self._ledger = state.cells, Ledger(state)
        self._goal, size = self._ledger.goal(state), self._ledger.window(state)
        self._outlook = outlook = Outlook(state.cells, size)
        for later in range(slot, slot + size):
            self._load(state, later)
        for _ in range(2):
            outlook.settle(self._goal, 6)
            outlook.propose(SearchProposer(), 0, size, state.rng)
        outlook.settle(self._goal, 6)

    def _load(self, state: CellState, slot: int) -> None:
        block = slot % len(self._outlook.blocks.slots)
        self._outlook.load(block, state.cells.snr(self._channels, slice(slot, slot + 1)))
        self._outlook.blocks.slots[block] = 1
