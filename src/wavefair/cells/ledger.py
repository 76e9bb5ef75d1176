"""What is owed to each user, as the goal of a plan over the next window of slots."""

import numpy as np

from wavefair.cells.balance import Goal
from wavefair.cells.state import CellState
from wavefair.core.types import Floats, Ints

_WINDOW = 200
_MEMORY_WINDOWS = 10

# When minimums come first, a shortfall of 0.1% outweighs a thousand times as much rate.
_FIRST_COST = 1e6
# A plan may split a slot but a run cannot, so it aims a little high and finishes a little early.
_MARGIN = 0.5
_SPARE_SLOTS = 4
_URGENCY = 0.6


class Ledger:
    """Turns each slot's state into a `Goal`; call `goal` once a slot."""

    def __init__(self, state: CellState) -> None:
        self._most_users = int(state.cells.load.max())
        self.longest_window = max(_WINDOW, 8 * self._most_users)
        self._cost = state.slack_cost or _FIRST_COST / max(float(state.min_rate.max()), 1e-6)
        self._credit: Floats = np.zeros(len(state.delivered))
        self._counted: Floats = np.zeros(len(state.delivered))
        self._memory = state.elapsed - 1.0

    def window(self, state: CellState) -> int:
        """Return how many slots to plan, this one included."""
        return min(self.longest_window, state.remaining or self.longest_window)

    def goal(self, state: CellState) -> Goal:
        window, credit, memory = self.window(state), state.delivered, float(state.elapsed)
        if state.remaining is None:
            # Old slots fade, so that no debt or surplus grows without end.
            kept = 1 - 1 / (_MEMORY_WINDOWS * window)
            credit = self._credit = kept * self._credit + (state.delivered - self._counted)
            memory = self._memory = kept * self._memory + 1
            self._counted = state.delivered.copy()
        span = memory + window
        if state.slack_cost:
            return Goal(state.min_rate, credit, span, self._cost, state.fair, 0.0, 1.0, 0.0)
        trust, urgency = 1 - min(0.5, _SPARE_SLOTS / window), _URGENCY * memory / window
        return Goal(state.min_rate, credit, span, self._cost, state.fair, _MARGIN, trust, urgency)

    def serve_the_forgotten(self, state: CellState, power: Floats, user: Ints) -> None:
        """When minimums come first, change a decision so that no user ends with nothing."""
        left = state.remaining or self.longest_window - state.elapsed % self.longest_window
        if state.slack_cost or left > self._most_users + _SPARE_SLOTS:
            return
        cells = state.cells
        waiting = (state.delivered == 0) & (state.fair | (state.min_rate > 0))
        if not waiting.any():
            return
        signal = waiting * state.snr[cells.ap_of, np.arange(len(waiting))]
        best = cells.best_users(signal)
        is_due = np.add.reduceat(waiting, cells.first[:-1], dtype=int) + _SPARE_SLOTS >= left
        forced = is_due & (signal[best] > 0) & ~(waiting[user] & (power > 0))
        power[forced], user[forced] = 1.0, best[forced]
