"""What is owed to each user, as the goal of an outlook over the next slots."""

import math

import numpy as np

from wavefair.cells.lookahead.balance import Goal
from wavefair.cells.model.state import CellState

_WINDOW, _WINDOW_PER_USER = 200, 8  # a minimum can wait this long for a good fade
_FAIR_REACH = 0.44  # of a stretch; an outlook that counts on more keeps putting users off


def goal_for(state: CellState) -> Goal:
    """Minimums hold at the ledger's deadline. Fairness holds over every stretch of slots.

    A stretch is as long as the usual wait. A slot then counts less the further it is from the
    present, since fewer stretches hold them both.
    """
    ledger, prices, stretch = state.ledger, state.prices, len(state.recent)
    left, has_minimums = ledger.slots_left, state.min_rate.any()
    window = min(left, max(_WINDOW, _WINDOW_PER_USER * int(state.cells.load.max())))
    slides = state.fair and (state.remaining is None or ledger.period > stretch)
    if fades := slides and not has_minimums:
        window = min(math.ceil(_FAIR_REACH * stretch), state.remaining or stretch)
    span = float(ledger.period - left + window)
    need = ledger.owed - state.min_rate * (left - window)  # within the window, to be on course
    credit = state.min_rate * span - need
    if state.fair:
        age = (state.elapsed - 1 - np.arange(stretch)) % stretch
        counts = (age < state.elapsed) * (1 - slides * (age / stretch) ** 2) ** 2
        credit, span = counts @ state.recent, counts.sum() + window * (1 - fades / 2)
    is_heard = ~ledger.is_silent
    is_asking = (state.min_rate > 0) & is_heard & ~state.is_hopeless
    urgency = prices.urgency
    if has_minimums and not state.slack_cost:
        # An outlook gives a small debt a sliver of every slot, which never wins a whole one.
        waited = ledger.waited / np.minimum(ledger.max_wait + 1, ledger.period)
        urgency = urgency + np.minimum(waited, 1) ** 2 * (ledger.owed > 0)
    return Goal(
        window=window,
        fades=fades,
        span=span,
        target=np.maximum(credit + need, 0) / span * is_asking,
        credit=credit,
        chance=prices.chance * is_heard,
        # The ledger's pace says how much of the slots that are left can be counted on.
        trust=np.divide(ledger.owed / left, prices.pace, np.ones(len(need)), where=prices.pace > 0),
        urgency=urgency,
        slack_cost=state.slack_cost or math.inf,
        fair=state.fair,
    )
