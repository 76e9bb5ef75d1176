"""`learned` and `search`: weights from a plan of the slots to come, then this slot's powers."""

import logging
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from wavefair.cells.lookahead.columns import enter
from wavefair.cells.lookahead.forecast import MOST_STEPS, Forecaster
from wavefair.cells.lookahead.goals import goal_for
from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.model.state import CellPolicy, CellState
from wavefair.core.files import FilePath
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.models import learned_cells, learned_reports
from wavefair.models.arrays import Weights
from wavefair.models.store import Model, load_model, read_model

_log = logging.getLogger("wavefair")

# The plan's blocks: past slots, this slot's subbands, the slot of the latest forecast (the
# origin), then the forecasts. Those of other slots take the subbands in turn, so the plan hardly
# grows with their number.
_PAST = 32
_NOW = _PAST


class _Tuning(NamedTuple):
    """The constants of the plan. The counts trade its quality against the time of a slot."""

    reserve_strides: int = 3  # about one fade: rough reports hide when the last good slots come
    persistence: float = 0.4  # the part of later slots that this slot's subbands stand in for
    enough_forecasts: int = 8  # with fewer, the first plan also needs past slots
    blocks_proposed_at_once: int = 5  # so that a search from many starts is not run at each stride
    searches_per_slot: int = 3  # blocks that look for a better column
    steps_per_slot: int = 3  # of dual descent


_TUNING = _Tuning()


class LookAhead(CellPolicy):
    """Forecasts the gains as far as they can be trusted; past slots stand in for the rest."""

    joins_subbands = True
    _outlook: Outlook

    def __init__(self, report_weights: Weights | None = None) -> None:
        self.report_weights = report_weights
        self._ids: list[Hashable] = []

    @property
    def multipliers(self) -> Floats:  # type: ignore[override]  # only ever read
        return self._outlook.multipliers(self._goal)

    def start(self, state: CellState) -> None:
        """Look ahead anew. The users that stay keep their weights."""
        known = dict(zip(self._ids, self._outlook.duals.weights, strict=True)) if self._ids else {}
        self._ids = state.user_ids
        self._bands = len(state.subband_snr)
        self._origin = _NOW + self._bands
        self._outlook = Outlook(state, self._origin + 2 + MOST_STEPS)
        self._outlook.duals.weights[:] = [known.get(each, 1.0) for each in self._ids]
        self._forecaster = Forecaster(state.rng)
        self._forecast_number = -1
        self._age = 0  # slots since the latest forecast
        self._stride = 0  # slots between its steps
        self._ahead = 0  # its steps
        self._kept = 0  # past blocks
        self._proposed = 0  # blocks from the origin that have had their search from many starts

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        reserve = 0 if state.variance is None else _TUNING.reserve_strides * self._stride
        self._goal = goal_for(state, reserve)
        window = self._goal.window
        if not self._stride:
            self._first_plan(state, window)
        elif self._age == self._stride:
            self._next_plan(state, window)
        self._enter_slot(state)
        self._outlook.advance(self._goal, _TUNING.searches_per_slot, _TUNING.steps_per_slot)
        self._age += 1
        return self._outlook.choose(_NOW, state, self._goal.urgency)

    def _first_plan(self, state: CellState, window: int) -> None:
        self._forecast(state, window)
        if self._ahead < _TUNING.enough_forecasts or window > 2 * self._ahead * self._stride:
            ages = np.arange(self._stride, len(state.history), self._stride)[:_PAST]
            subbands = -(1 + np.arange(len(ages))) % self._bands
            self._kept = len(ages)
            self._outlook.load(_NOW - len(ages), state.history.back(ages, subbands))
        self._enter_slot(state)
        self._outlook.advance(self._goal, searches=0, steps=5)
        self._outlook.settle(self._goal, rounds=2)
        self._propose(state)
        if self._bands > 1:
            self._outlook.propose(_NOW, self._origin, state.rng)
        self._outlook.settle(self._goal, rounds=4)

    def _next_plan(self, state: CellState, window: int) -> None:
        outlook = self._outlook
        if window > self._ahead * self._stride:  # the old origin becomes a past block
            oldest = _NOW - 1 - self._kept % _PAST
            outlook.load(oldest, outlook.blocks.snr[self._origin, None], self._origin)
            self._kept += 1
        last = self._origin + self._ahead
        outlook.blocks.power[last + 1 :] = outlook.blocks.power[last]
        self._forecast(state, window)
        self._proposed = max(0, self._proposed - 1)
        if self._proposed <= min(1, self._ahead):
            self._propose(state)

    def _forecast(self, state: CellState, window: int) -> None:
        self._forecast_number += 1
        self._outlook.space.curve[:] = state.rate_model.curve(state.usual_variance)
        snr = self._forecaster.predict(state.history, window - 1, self._forecast_number)
        self._age = 0
        self._stride = self._forecaster.stride
        self._ahead = len(snr) - 1
        # Each block takes over the powers of the next, which was a forecast of the same slot.
        self._outlook.load(self._origin, snr, self._origin + 1)

    def _propose(self, state: CellState) -> None:
        start = self._proposed
        self._proposed = min(self._ahead + 1, start + _TUNING.blocks_proposed_at_once)
        if start < self._proposed:
            self._outlook.propose(self._origin + start, self._origin + self._proposed, state.rng)

    def _enter_slot(self, state: CellState) -> None:
        outlook = self._outlook
        nearest = min(self._ahead, 2 * self._age // self._stride)  # of the forecasts
        enter(
            outlook.blocks,
            outlook.space,
            _NOW,
            state.subband_snr,
            (self._forecast_number + nearest) % self._bands,
            self._origin + nearest,
            outlook.chosen,
        )
        _count_slots(
            outlook.blocks.slots,
            self._goal.window,
            self._goal.fades,
            self._age,
            self._stride,
            min(self._kept, _PAST),
            self._bands,
            self._ahead,
        )


def learned(model: Model | FilePath | None = None) -> LookAhead:
    """Make the default policy."""
    given = model if isinstance(model, Model | None) else read_model(model)
    if given is not None and given.kind == learned_cells.KIND:
        _log.warning(
            "Left out the model, which sets the powers of `policy='resilient-sagnn'`. "
            "`train learned-reports` makes one for this policy."
        )
        model = None
    return LookAhead(load_model(model, learned_reports.KIND, learned_reports.shapes).weights)


@lean_kernel
def _count_slots(
    slots: Floats,
    window: int,
    fades: bool,
    age: int,
    stride: int,
    kept: int,
    bands: int,
    ahead: int,
) -> None:
    """Give each coming slot to the nearest forecast, and share the rest among all the samples."""
    origin = _NOW + bands
    counted = 1.0
    for block in range(len(slots)):
        slots[block] = 1 / bands if _NOW <= block < origin else 0.0
    for step in range(ahead + 1):
        end = min(max((step + 0.5) * stride + 0.5 - age, 1.0), window)
        slots[origin + step] = (end - counted) * (1 - fades * (end + counted) / 2 / window)
        counted = end
    rest = (window - counted) * (1 - fades * (window + counted) / 2 / window)
    if window - counted <= stride and ahead:
        slots[origin + ahead] += rest
    else:
        for block in range(_NOW - kept, origin + ahead + 1):
            if not _NOW <= block < origin:
                slots[block] += rest / (kept + 1 + ahead)
    # Only this slot has every subband, so it stands in for a part of the others.
    part = _TUNING.persistence * (1 - 1 / bands)
    later = 0.0
    for block in range(len(slots)):
        if not _NOW <= block < origin:
            later += part * slots[block]
            slots[block] *= 1 - part
    for block in range(_NOW, origin):
        slots[block] += later / bands
