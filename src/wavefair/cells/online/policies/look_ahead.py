"""`learned` and `search`: weights from a plan of the slots to come, then this slot's powers."""

from collections.abc import Hashable

import numpy as np

from wavefair.cells.lookahead.balance import Goal
from wavefair.cells.lookahead.columns import enter
from wavefair.cells.lookahead.forecast import MOST_STEPS, Forecaster
from wavefair.cells.lookahead.goals import goal_for
from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.lookahead.proposers import Proposer
from wavefair.cells.model.state import CellState
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints

# The plan's blocks: past slots, this slot, the slot of the latest forecast, then the forecasts.
_PAST = 32
_NOW = _PAST
_ORIGIN = _NOW + 1

_ENOUGH_FORECASTS = 8
_PROPOSED_AT_ONCE = 5
_SEARCHES_PER_SLOT = 3
_STEPS_PER_SLOT = 3


class LookAhead:
    """Forecasts the gains as far as they can be trusted; past slots stand in for the rest."""

    _outlook: Outlook

    def __init__(self, proposer: Proposer) -> None:
        self._proposer = proposer
        self._ids: list[Hashable] = []

    @property
    def multipliers(self) -> Floats:
        return self._outlook.multipliers(self._goal)

    def start(self, state: CellState) -> None:
        """Look ahead anew. The users that stay keep their weights."""
        known = dict(zip(self._ids, self._outlook.duals.weights, strict=True)) if self._ids else {}
        self._ids, self._outlook = state.user_ids, Outlook(state.cells, _ORIGIN + 2 + MOST_STEPS)
        self._outlook.duals.weights[:] = [known.get(each, 1.0) for each in self._ids]
        self._forecaster = Forecaster(state.rng)
        self._last_power: Floats = np.ones(len(state.snr))
        self._age = self._stride = self._ahead = 0  # of the latest forecast
        self._kept = self._proposed = 0  # past blocks, and blocks from _ORIGIN with proposals

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        self._goal = goal_for(state)
        window = self._goal.window
        if not self._stride:
            self._first_plan(state, window)
        elif self._age == self._stride:
            self._next_plan(state, window)
        self._enter_slot(state)
        self._outlook.advance(self._goal, _SEARCHES_PER_SLOT, _STEPS_PER_SLOT)
        self._last_power, user = self._outlook.choose(_NOW, self._goal.urgency)
        self._age += 1
        return self._last_power, user

    def _first_plan(self, state: CellState, window: int) -> None:
        self._forecast(state, window)
        if self._ahead < _ENOUGH_FORECASTS or window > 2 * self._ahead * self._stride:
            ages = np.arange(self._stride, len(state.history), self._stride)[:_PAST]
            self._kept = len(ages)
            self._outlook.load(_NOW - len(ages), state.history.back(ages))
        self._enter_slot(state)
        self._outlook.advance(self._goal, 0, 5)
        self._outlook.settle(self._goal, 2)
        self._propose(state)
        self._outlook.settle(self._goal, 4)

    def _next_plan(self, state: CellState, window: int) -> None:
        outlook = self._outlook
        if window > self._ahead * self._stride:
            outlook.load(_NOW - 1 - self._kept % _PAST, outlook.blocks.snr[_ORIGIN, None], _ORIGIN)
            self._kept += 1
        last = _ORIGIN + self._ahead
        outlook.blocks.power[last + 1 :] = outlook.blocks.power[last]
        self._forecast(state, window)
        self._proposed = max(0, self._proposed - 1)
        if self._proposed <= min(1, self._ahead):
            self._propose(state)

    def _forecast(self, state: CellState, window: int) -> None:
        snr = self._forecaster.predict(state.history, window - 1)
        self._age, self._stride, self._ahead = 0, self._forecaster.stride, len(snr) - 1
        # Each block takes over the powers of the next, which was a forecast of the same slot.
        self._outlook.load(_ORIGIN, snr, _ORIGIN + 1)

    def _propose(self, state: CellState) -> None:
        """Ask for the next few blocks at once: a pass of the GNN is mostly fixed cost."""
        start = self._proposed
        self._proposed = min(self._ahead + 1, start + _PROPOSED_AT_ONCE)
        if start < self._proposed:
            self._outlook.propose(
                self._proposer, _ORIGIN + start, _ORIGIN + self._proposed, state.rng
            )

    def _enter_slot(self, state: CellState) -> None:
        outlook, kept = self._outlook, min(self._kept, _PAST)
        nearest = _ORIGIN + min(self._ahead, 2 * self._age // self._stride)
        enter(outlook.blocks, outlook.space, _NOW, state.snr[None], nearest, self._last_power)
        _count_slots(outlook.blocks.slots, self._goal, self._age, self._stride, (kept, self._ahead))


@lean_kernel
def _count_slots(slots: Floats, goal: Goal, age: int, stride: int, blocks: tuple[int, int]) -> None:
    """Give each coming slot to the nearest forecast, and share the rest among all the samples."""
    (kept, ahead), window = blocks, goal.window
    for block in range(len(slots)):
        slots[block] = 0
    slots[_NOW] = counted = 1.0
    for step in range(ahead + 1):
        reach = min(max((step + 0.5) * stride + 0.5 - age, 1.0), window)
        slots[_ORIGIN + step] = (reach - counted) * (
            1 - goal.fades * (reach + counted) / 2 / window
        )
        counted = reach
    rest = (window - counted) * (1 - goal.fades * (window + counted) / 2 / window)
    if window - counted <= stride and ahead:
        slots[_ORIGIN + ahead] += rest
        return
    for block in range(_NOW - kept, _ORIGIN + ahead + 1):
        if block != _NOW:
            slots[block] += rest / (kept + 1 + ahead)
