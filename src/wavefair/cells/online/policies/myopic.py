"""`myopic-search`: `search` without look-ahead, weighted by what was delivered so far."""

import math

import numpy as np

from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.lookahead.proposers import SearchProposer
from wavefair.cells.model.state import CellState
from wavefair.cells.online.policies.baselines import fair_weights
from wavefair.core.multipliers import update_multipliers
from wavefair.core.types import Floats, Ints

_STEP = 0.07


class MyopicSearch:
    """Each weight is the utility's slope plus a multiplier, updated as in link scheduling."""

    def __init__(self) -> None:
        self.multipliers: Floats = np.empty(0)
        self._counted: Floats = np.empty(0)

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        if len(self.multipliers):
            shortfall = state.min_rate - (state.delivered - self._counted)
            update_multipliers(self.multipliers, shortfall, _STEP, state.slack_cost or math.inf)
        else:
            self._outlook = Outlook(state.cells, 1)
            self.multipliers = np.zeros(len(state.min_rate))
            # Warm-up's shortfall, as far as the moving average remembers it.
            shortfall = state.min_rate - state.average
            for _ in range(len(state.history) - 1):
                update_multipliers(self.multipliers, shortfall, _STEP, state.slack_cost or math.inf)
        self._counted = state.delivered.copy()
        weights = self.multipliers + (fair_weights(state) if state.fair else 1)
        outlook = self._outlook
        outlook.space.weights[:] = weights / weights.max()
        outlook.load(0, state.snr[None])
        outlook.propose(SearchProposer(), 0, 1, state.rng)
        return outlook.choose(0)
