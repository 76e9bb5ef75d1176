"""What is owed to each user, as the goal of a plan over the next window of slots."""

import numpy as np

from wavefair.cells.lookahead.balance import Goal
from wavefair.cells.model.state import CellState
from wavefair.core.types import Floats, Ints

_WINDOW = 200
_MEMORY_WINDOWS = 10
_PERIOD_WINDOWS = 5  # a shorter period could not wait out slow fades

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
        self._has_deadlines = bool(state.min_rate.any())
        self._period = self.longest_window * (_PERIOD_WINDOWS if self._has_deadlines else 1)
        # A ledger starts anew when a user joins. Each user brings only its own recent arrears.
        self._memory = float(min(state.elapsed, self._period))
        due = state.min_rate * self._memory
        arrears = state.min_rate * (state.elapsed - state.joined) - state.delivered
        self._credit: Floats = due - np.clip(arrears, 0, due)
        self._counted, self._elapsed = state.delivered.copy(), state.elapsed

    def window(self, state: CellState) -> int:
        """Return how many slots to plan, this one included."""
        if state.remaining is None and not self._has_deadlines:
            return self.longest_window
        return min(self.longest_window, self._slots_left(state))

    def goal(self, state: CellState) -> Goal:
        window, credit, memory = self.window(state), state.delivered, float(state.elapsed)
        if state.remaining is None:
            self._count_and_fade(state)
            credit, memory = self._credit, self._memory
        span = memory + window
        if state.slack_cost:
            return Goal(state.min_rate, credit, span, self._cost, state.fair, 0.0, 1.0, 0.0)
        trust, urgency = 1 - min(0.5, _SPARE_SLOTS / window), _URGENCY * memory / window
        return Goal(state.min_rate, credit, span, self._cost, state.fair, _MARGIN, trust, urgency)

    def serve_the_forgotten(self, state: CellState, power: Floats, user: Ints) -> None:
        """When minimums come first, change a decision so that no user ends with nothing."""
        left = self._slots_left(state)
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

    def _slots_left(self, state: CellState) -> int:
        """Without a horizon, minimums fall due after each period, or a plan would put them off."""
        return state.remaining or self._period - state.elapsed % self._period

    def _count_and_fade(self, state: CellState) -> None:
        """Old slots fade, so that no debt or surplus grows without end."""
        self._credit = self._credit + state.delivered - self._counted
        self._memory += state.elapsed - self._elapsed
        self._counted, self._elapsed = state.delivered.copy(), state.elapsed
        # What falls due must not move while the plan aims at it.
        period = self._period if self._has_deadlines else 1
        if state.elapsed % period:
            return
        kept = 1 - period / (_MEMORY_WINDOWS * self.longest_window)
        self._credit *= kept
        self._memory *= kept
        if self._has_deadlines and not (state.fair or state.slack_cost):
            # A surplus would excuse a later drought.
            self._credit = np.minimum(self._credit, state.min_rate * self._memory)
