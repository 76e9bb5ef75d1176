"""What is owed to each user, as the goal of an outlook over the next slots."""

import math

import numpy as np

from wavefair.cells.lookahead.balance import Goal
from wavefair.cells.model.state import CellState
from wavefair.core.kernel import lean_kernel
from wavefair.core.ledger import LUMP, OWED, WAITED, is_silent
from wavefair.core.types import Bools, Floats

_WINDOW, _WINDOW_PER_USER = 200, 8  # a minimum can wait this long for a good fade
_FAIR_REACH = 0.44  # of a stretch; an outlook that counts on more keeps putting users off
_LEAST_TRUST = 0.7
# Under rough reports a user may lose its last transmissions, and a poor one can afford it least.
_AT_RISK, _MOST_AT_RISK = 2, 0.25  # transmissions, and at most this part of a fair share of slots

_TARGET, _CREDIT, _CHANCE, _TRUST, _URGENCY = range(5)


def goal_for(state: CellState, reserve: float = 0.0) -> Goal:
    """Minimums hold at the ledger's deadline. Fairness holds over every stretch of slots.

    A stretch is as long as the usual wait. A slot then counts less the further it is from the
    present, since fewer stretches hold them both. The last `reserve` slots are not counted on.
    """
    ledger, prices, stretch = state.ledger, state.prices, len(state.recent)
    left, has_minimums = ledger.slots_left, bool(np.count_nonzero(state.min_rate))
    window = min(left, max(_WINDOW, _WINDOW_PER_USER * state.cells.most_users))
    slides = state.fair and (state.remaining is None or ledger.period > stretch)
    if fades := slides and not has_minimums:
        window = min(math.ceil(_FAIR_REACH * stretch), state.remaining or stretch)
    paid_by = 1 if state.slack_cost else max(1 - reserve / left, _LEAST_TRUST)
    clock = window, left, ledger.period, state.elapsed, ledger.terms.patience, paid_by
    kind = _AT_RISK * bool(reserve), state.fair, slides, fades, not state.slack_cost
    users = (
        state.min_rate,
        ledger.max_wait,
        state.cells.crowd,
        prices.pace,
        prices.chance,
        prices.urgency,
    )
    rows = np.empty((5, len(state.min_rate)))
    terms = np.array((*clock, *kind), float)
    span = _fill(terms, ledger.books, state.recent, users, state.is_hopeless | state.is_faint, rows)
    target, credit, chance, trust, urgency = rows
    return Goal(
        window,
        fades,
        span,
        target,
        credit,
        chance,
        trust,
        urgency,
        state.slack_cost or math.inf,
        state.fair,
    )


@lean_kernel
def _fill(
    given: Floats,
    books: Floats,
    recent: Floats,
    users: tuple[Floats, ...],
    is_left_out: Bools,
    rows: Floats,
) -> float:
    """Write the arrays of a `Goal`, and return its span."""
    window, left, period, elapsed, patience, paid_by = given[:6]
    at_risk, fair, slides, fades, is_strict = given[6:]
    min_rate, max_wait, crowd, pace, chance, urgency = users
    credit, stretch = rows[_CREDIT], len(recent)
    span = window * (1 - fades / 2) if fair else period - left + window
    for user in range(len(credit)):
        credit[user] = 0
    for age in range(min(int(elapsed), stretch) if fair else 0):
        counts, past = (
            (1 - slides * (age / stretch) ** 2) ** 2,
            recent[(int(elapsed) - 1 - age) % stretch],
        )
        span += counts
        for user in range(len(credit)):
            credit[user] += counts * past[user]
    for user in range(len(credit)):
        owed, is_heard = books[OWED, user], not is_silent(books, user, patience)
        need = owed - min_rate[user] * (left - window)  # within the window, to be on course
        if fair:
            credit[user] -= books[LUMP, user] * min(at_risk, _MOST_AT_RISK * span / crowd[user])
        else:
            credit[user] = min_rate[user] * span - need
        is_asking = min_rate[user] > 0 and is_heard and not is_left_out[user]
        rows[_TARGET, user] = max(credit[user] + need, 0) / span * is_asking
        rows[_CHANCE, user] = chance[user] * is_heard
        # The ledger's pace says how much of the slots that are left can be counted on.
        rows[_TRUST, user] = paid_by * (owed / left / pace[user] if pace[user] > 0 else 1.0)
        # An outlook gives a small debt a sliver of every slot, which never wins a whole one.
        waited = min(books[WAITED, user] / min(max_wait[user] + 1, period), 1.0)
        rows[_URGENCY, user] = urgency[user] + waited**2 * is_strict * (
            owed > 0 and min_rate[user] > 0
        )
    return span
