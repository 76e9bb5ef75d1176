"""`learned` and `search`: weights from a plan of the slots to come, then this slot's powers."""

from collections.abc import Hashable

import numpy as np

from wavefair.cells.lookahead.columns import enter
from wavefair.cells.lookahead.forecast import MOST_STEPS, Forecaster
from wavefair.cells.lookahead.goals import goal_for
from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.lookahead.proposers import NetworkProposer, Proposer, SearchProposer
from wavefair.cells.model.state import CellState
from wavefair.core.files import FilePath
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.models import learned_cells, learned_reports
from wavefair.models.arrays import Weights
from wavefair.models.store import Model, load_model, read_model

# The plan's blocks: past slots, this slot's subbands, the slot of the latest forecast (the
# origin), then the forecasts. Those of other slots take the subbands in turn, so the plan hardly
# grows with their number.
_PAST = 32
_NOW = _PAST

_RESERVE = 3  # strides, about one fade: rough reports cannot tell when the last good slots come
_PERSISTENCE = 0.4
_ENOUGH_FORECASTS = 8
_PROPOSED_AT_ONCE = 5
_SEARCHES_PER_SLOT = 3
_STEPS_PER_SLOT = 3


class LookAhead:
    """Forecasts the gains as far as they can be trusted; past slots stand in for the rest."""

    joins_subbands = True
    _outlook: Outlook

    def __init__(self, proposer: Proposer, report_weights: Weights | None = None) -> None:
        self._proposer, self.report_weights = proposer, report_weights
        self._ids: list[Hashable] = []

    @property
    def multipliers(self) -> Floats:
        return self._outlook.multipliers(self._goal)

    def start(self, state: CellState) -> None:
        """Look ahead anew. The users that stay keep their weights."""
        known = dict(zip(self._ids, self._outlook.duals.weights, strict=True)) if self._ids else {}
        self._bands = len(state.subband_snr)
        self._origin, self._forecasts = _NOW + self._bands, -1
        self._ids, self._outlook = state.user_ids, Outlook(state, self._origin + 2 + MOST_STEPS)
        self._outlook.duals.weights[:] = [known.get(each, 1.0) for each in self._ids]
        self._forecaster = Forecaster(state.rng)
        self._age = self._stride = self._ahead = 0  # of the latest forecast
        self._kept = self._proposed = 0  # past blocks, and blocks from the origin with proposals

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        self._goal = goal_for(state, _RESERVE * self._stride * (state.variance is not None))
        window = self._goal.window
        if not self._stride:
            self._first_plan(state, window)
        elif self._age == self._stride:
            self._next_plan(state, window)
        self._enter_slot(state)
        self._outlook.advance(self._goal, _SEARCHES_PER_SLOT, _STEPS_PER_SLOT)
        self._age += 1
        return self._outlook.choose(_NOW, state, self._goal.urgency)

    def _first_plan(self, state: CellState, window: int) -> None:
        self._forecast(state, window)
        if self._ahead < _ENOUGH_FORECASTS or window > 2 * self._ahead * self._stride:
            ages = np.arange(self._stride, len(state.history), self._stride)[:_PAST]
            self._kept = len(ages)
            self._outlook.load(
                _NOW - len(ages),
                state.history.back(ages, -(1 + np.arange(len(ages))) % self._bands),
            )
        self._enter_slot(state)
        self._outlook.advance(self._goal, 0, 5)
        self._outlook.settle(self._goal, 2)
        self._propose(state)
        if self._bands > 1:
            self._outlook.propose(self._proposer, _NOW, self._origin, state.rng)
        self._outlook.settle(self._goal, 4)

    def _next_plan(self, state: CellState, window: int) -> None:
        outlook = self._outlook
        if window > self._ahead * self._stride:
            outlook.load(
                _NOW - 1 - self._kept % _PAST, outlook.blocks.snr[self._origin, None], self._origin
            )
            self._kept += 1
        last = self._origin + self._ahead
        outlook.blocks.power[last + 1 :] = outlook.blocks.power[last]
        self._forecast(state, window)
        self._proposed = max(0, self._proposed - 1)
        if self._proposed <= min(1, self._ahead):
            self._propose(state)

    def _forecast(self, state: CellState, window: int) -> None:
        self._forecasts += 1
        self._outlook.space.curve[:] = state.rate_model.curve(state.usual_variance)
        snr = self._forecaster.predict(state.history, window - 1, self._forecasts)
        self._age, self._stride, self._ahead = 0, self._forecaster.stride, len(snr) - 1
        # Each block takes over the powers of the next, which was a forecast of the same slot.
        self._outlook.load(self._origin, snr, self._origin + 1)

    def _propose(self, state: CellState) -> None:
        """Ask for the next few blocks at once: a pass of the GNN is mostly fixed cost."""
        start = self._proposed
        self._proposed = min(self._ahead + 1, start + _PROPOSED_AT_ONCE)
        if start < self._proposed:
            self._outlook.propose(
                self._proposer, self._origin + start, self._origin + self._proposed, state.rng
            )

    def _enter_slot(self, state: CellState) -> None:
        outlook, kept = self._outlook, min(self._kept, _PAST)
        nearest = min(self._ahead, 2 * self._age // self._stride)
        like = (self._forecasts + nearest) % self._bands, self._origin + nearest
        enter(outlook.blocks, outlook.space, _NOW, state.subband_snr, like, outlook.chosen)
        reach = self._goal.window, self._goal.fades
        counts = kept, self._bands, self._ahead
        _count_slots(outlook.blocks.slots, reach, self._age, self._stride, counts)


def learned(model: Model | FilePath | None = None) -> LookAhead:
    """Make the default policy. A model may also be one that proposes powers."""
    given = model if isinstance(model, Model | None) else read_model(model)
    if given is not None and given.kind == learned_cells.KIND:
        return LookAhead(NetworkProposer(model), learned().report_weights)
    weights = load_model(model, learned_reports.KIND, learned_reports.shapes).weights
    return LookAhead(SearchProposer(), weights)


@lean_kernel
def _count_slots(
    slots: Floats, reach: tuple[int, bool], age: int, stride: int, blocks: tuple[int, int, int]
) -> None:
    """Give each coming slot to the nearest forecast, and share the rest among all the samples."""
    (window, fades), (kept, bands, ahead) = reach, blocks
    origin, counted = _NOW + bands, 1.0
    for block in range(len(slots)):
        slots[block] = (_NOW <= block < origin) / bands
    for step in range(ahead + 1):
        end = min(max((step + 0.5) * stride + 0.5 - age, 1.0), window)
        slots[origin + step] = (end - counted) * (1 - fades * (end + counted) / 2 / window)
        counted = end
    rest = (window - counted) * (1 - fades * (window + counted) / 2 / window)
    if window - counted <= stride and ahead:
        slots[origin + ahead] += rest
    else:
        for block in range(_NOW - kept, origin + ahead + 1):
            slots[block] += (not _NOW <= block < origin) * rest / (kept + 1 + ahead)
    # Only this slot has every subband, so it stands in for a part of the others.
    part, later = _PERSISTENCE * (1 - 1 / bands), 0.0
    for block in range(len(slots)):
        if not _NOW <= block < origin:
            later, slots[block] = later + part * slots[block], (1 - part) * slots[block]
    for block in range(_NOW, origin):
        slots[block] += later / bands
