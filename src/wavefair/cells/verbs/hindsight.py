"""The yardstick: the best allocation that we find when the whole trace is known."""

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.lookahead.goals import goal_for
from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.lookahead.proposers import SearchProposer
from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import CellState
from wavefair.cells.results.result import CellResult
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.types import Floats, Ints

_SEARCHES_PER_SLOT = 24
_STEPS_PER_SLOT = 8


def hindsight(
    channels: Channels,
    *,
    min_rate: ArrayLike | None = None,
    max_wait: int | None = None,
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
        channels,
        min_rate=min_rate,
        max_wait=max_wait,
        warmup=warmup,
        seed=seed,
        policy=policy,
        slack_cost=slack_cost,
    )


class _Hindsight:
    """Keeps a block for every slot of the window, in a ring."""

    name = "hindsight"

    def __init__(self, channels: Channels) -> None:
        self._channels = channels

    @property
    def multipliers(self) -> Floats:
        return self._outlook.multipliers(self._goal)

    def start(self, state: CellState) -> None:
        self._goal = goal = goal_for(state)
        self._outlook = outlook = Outlook(state.cells, goal.window)
        for later in range(goal.window):
            self._load(state, self._now(state) + later)
        for _ in range(2):
            outlook.settle(goal, 6)
            outlook.propose(SearchProposer(), 0, goal.window, state.rng)
        outlook.settle(goal, 6)

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        outlook, slot, size = self._outlook, self._now(state), len(self._outlook.blocks.slots)
        self._goal, block = goal_for(state), slot % size
        ahead = (np.arange(size) - block) % size / self._goal.window
        outlook.blocks.slots[:] = (ahead < 1) * (1 - self._goal.fades * ahead)
        outlook.propose(SearchProposer(), block, block + 1, state.rng)
        outlook.advance(self._goal, _SEARCHES_PER_SLOT, _STEPS_PER_SLOT)
        decision = outlook.choose(block, self._goal.urgency)
        if slot + size < self._channels.num_slots:
            self._load(state, slot + size)
        return decision

    def _now(self, state: CellState) -> int:
        return self._channels.num_slots - (state.remaining or 0)

    def _load(self, state: CellState, slot: int) -> None:
        block = slot % len(self._outlook.blocks.slots)
        self._outlook.load(block, state.cells.snr(self._channels, slice(slot, slot + 1)))
        self._outlook.blocks.slots[block] = 1
