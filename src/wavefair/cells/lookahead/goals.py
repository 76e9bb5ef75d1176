"""What is owed to each user, as the goal of an outlook over the next slots."""

import math
from typing import NamedTuple

import numpy as np

from wavefair.cells.lookahead.balance import Goal
from wavefair.cells.model.state import CellState
from wavefair.core.kernel import lean_kernel
from wavefair.core.ledger import LUMP, OWED, WAITED, is_silent
from wavefair.core.types import Bools, Floats

# The slots that are planned: a minimum can wait this long for a good fade.
_WINDOW = 200
_WINDOW_PER_USER = 8
_FAIR_REACH = 0.44  # of a stretch; an outlook that counts on more keeps putting users off
_LEAST_TRUST = 0.7  # or near a deadline the reserve would leave no slots to count on
# Under rough reports a user may lose its last transmissions, and a poor one can afford it least.
_AT_RISK = 2.0  # transmissions
_MOST_AT_RISK = 0.25  # of a fair share of slots


class _Terms(NamedTuple):
    """What holds for all users.

    Attributes
    ----------
    window, left, period, elapsed
        Slots: those planned, those until minimums fall due, those between two such deadlines,
        and those scored so far.
    paid_by
        The part of the slots that are left in which debts are to be paid.
    at_risk
        How many of its transmissions a user does not count on.
    slides, fades
        Whether past slots, and coming slots, count less the further off they are.
    is_strict
        Whether minimums come first.
    """

    window: float
    left: float
    period: float
    elapsed: int
    patience: float
    paid_by: float
    at_risk: float
    fair: bool
    slides: bool
    fades: bool
    is_strict: bool


class _Users(NamedTuple):
    min_rate: Floats
    max_wait: Floats
    crowd: Floats
    pace: Floats
    chance: Floats
    urgency: Floats
    is_left_out: Bools


def goal_for(state: CellState, reserve: float = 0.0) -> Goal:
    """Minimums hold at the ledger's deadline. Fairness holds over every stretch of slots.

    A stretch is as long as the usual wait. A slot then counts less the further it is from the
    present, since fewer stretches hold them both. The last `reserve` slots are not counted on.
    """
    ledger = state.ledger
    prices = state.prices
    stretch = len(state.recent)
    left = ledger.slots_left
    window = min(left, max(_WINDOW, _WINDOW_PER_USER * state.cells.most_users))
    slides = state.fair and (state.remaining is None or ledger.period > stretch)
    fades = slides and not np.count_nonzero(state.min_rate)
    if fades:
        window = min(math.ceil(_FAIR_REACH * stretch), state.remaining or stretch)
    terms = _Terms(
        window=float(window),
        left=float(left),
        period=float(ledger.period),
        elapsed=state.elapsed,
        patience=ledger.terms.patience,
        paid_by=1.0 if state.slack_cost else max(1 - reserve / left, _LEAST_TRUST),
        at_risk=_AT_RISK if reserve else 0.0,
        fair=state.fair,
        slides=slides,
        fades=fades,
        is_strict=not state.slack_cost,
    )
    users = _Users(
        min_rate=state.min_rate,
        max_wait=ledger.max_wait,
        crowd=state.cells.crowd,
        pace=prices.pace,
        chance=prices.chance,
        urgency=prices.urgency,
        is_left_out=state.is_hopeless | state.is_faint,
    )
    target, credit, chance, trust, urgency = np.empty((5, len(state.min_rate)))
    span = _fill(terms, users, ledger.books, state.recent, target, credit, chance, trust, urgency)
    slack_cost = state.slack_cost or math.inf
    return Goal(window, fades, span, target, credit, chance, trust, urgency, slack_cost, state.fair)


@lean_kernel
def _fill(
    terms: _Terms,
    users: _Users,
    books: Floats,
    recent: Floats,
    target: Floats,
    credit: Floats,
    chance: Floats,
    trust: Floats,
    urgency: Floats,
) -> float:
    """Write the last five, which are the arrays of a `Goal`, and return its span."""
    window = terms.window
    left = terms.left
    stretch = len(recent)
    for user in range(len(credit)):
        credit[user] = 0
    if terms.fair:
        span = window / 2 if terms.fades else window
        for age in range(min(terms.elapsed, stretch)):
            counts = (1 - (age / stretch) ** 2) ** 2 if terms.slides else 1.0
            past = recent[(terms.elapsed - 1 - age) % stretch]
            span += counts
            for user in range(len(credit)):
                credit[user] += counts * past[user]
    else:
        span = terms.period - left + window
    for user in range(len(credit)):
        owed = books[OWED, user]
        min_rate = users.min_rate[user]
        is_heard = not is_silent(books, user, terms.patience)
        need = owed - min_rate * (left - window)  # within the window, to be on course
        if terms.fair:
            at_risk = min(terms.at_risk, _MOST_AT_RISK * span / users.crowd[user])
            credit[user] -= books[LUMP, user] * at_risk
        else:
            credit[user] = min_rate * span - need
        is_asking = min_rate > 0 and is_heard and not users.is_left_out[user]
        target[user] = max(credit[user] + need, 0) / span if is_asking else 0.0
        chance[user] = users.chance[user] if is_heard else 0.0
        # The ledger's pace says how much of the slots that are left can be counted on.
        pace = users.pace[user]
        trust[user] = terms.paid_by * (owed / left / pace if pace > 0 else 1.0)
        urgency[user] = users.urgency[user]
        # An outlook gives a small debt a sliver of every slot, which never wins a whole one.
        if terms.is_strict and owed > 0 and min_rate > 0:
            longest = min(users.max_wait[user] + 1, terms.period)
            urgency[user] += min(books[WAITED, user] / longest, 1.0) ** 2
    return span
