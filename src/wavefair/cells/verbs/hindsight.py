"""The yardstick: the best allocation that we find when the whole trace is known."""

import numpy as np

from wavefair.cells.lookahead.goals import goal_for
from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import CellPolicy, CellState
from wavefair.cells.results.result import CellResult
from wavefair.cells.verbs.allocate import allocate
from wavefair.cells.verbs.options import HindsightOptions
from wavefair.core.options import takes
from wavefair.core.types import Floats, Ints

_SEARCHES_PER_SLOT = 24
_STEPS_PER_SLOT = 8


@takes(HindsightOptions)
def hindsight(channels: Channels, options: HindsightOptions) -> CellResult:
    """Allocate as `allocate` does, but planning on the true gains of the slots to come.

    It does not foresee `arrivals`.

    Returns
    -------
    CellResult
        A real allocation, with one user for each AP, subband and slot. It is the best found, and
        not a bound.

    Examples
    --------
    >>> import wavefair as wf
    >>> wf.hindsight(wf.generate_channels(aps=2, users=4, slots=60), min_rate=0.2).status
    'met'
    """
    return allocate(channels, policy=_Hindsight(channels), **options.given())


class _Hindsight(CellPolicy):
    """Keeps a block for every subband of every slot of the window, in a ring."""

    name = "hindsight"
    joins_subbands = True

    def __init__(self, channels: Channels) -> None:
        self._channels, self._bands = channels, channels.num_subbands

    @property
    def multipliers(self) -> Floats:  # type: ignore[override]  # only ever read
        return self._outlook.multipliers(self._goal)

    def start(self, state: CellState) -> None:
        self._goal = goal = goal_for(state)
        self._size = goal.window
        self._outlook = outlook = Outlook(state, self._size * self._bands)
        for later in range(self._size):
            self._load(state, self._now(state) + later)
        self._count_slots(state)
        for _ in range(2):
            outlook.settle(goal, 6)
            for block in np.flatnonzero(outlook.blocks.slots).tolist():
                outlook.propose(block, block + 1, state.rng)
        outlook.settle(goal, 6)

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        outlook, slot = self._outlook, self._now(state)
        self._goal, first = goal_for(state), slot % self._size * self._bands
        self._count_slots(state)
        outlook.propose(first, first + self._bands, state.rng)
        outlook.advance(self._goal, _SEARCHES_PER_SLOT * self._bands, _STEPS_PER_SLOT)
        decision = outlook.choose(first, state, self._goal.urgency)
        if slot + self._size < self._channels.num_slots:
            self._load(state, slot + self._size)
        return decision

    def _now(self, state: CellState) -> int:
        return self._channels.num_slots - (state.remaining or 0)

    def _count_slots(self, state: CellState) -> None:
        ahead = (np.arange(self._size) - self._now(state)) % self._size / self._goal.window
        slots = (ahead < 1) * (1 - self._goal.fades * ahead)
        self._outlook.blocks.slots[:] = np.repeat(slots / self._bands, self._bands)

    def _load(self, state: CellState, slot: int) -> None:
        self._outlook.load(slot % self._size * self._bands, state.cells.snr(self._channels, slot))
