"""The multipliers: each link's price for being behind on its minimum."""

import math
from dataclasses import dataclass

import numpy as np

from wavefair.core.kernel import lean_kernel
from wavefair.core.multipliers import stepped
from wavefair.core.types import Floats, Ints
from wavefair.links.model.minimums import ONCE, required_slots
from wavefair.links.proofs.capacity import NEARLY, Groups, basic_groups, nearly_full_groups
from wavefair.links.proofs.relaxation import grant
from wavefair.links.radio.interference import Interference

WINDOW = 200
"""Without a horizon, minimums fall due every this many slots."""

MAX_MULTIPLIER = 50.0
_STEPS_PER_QUOTA = 1.5  # a link that is owed few slots must rise as fast as one that is owed many
_LAST_CALL = 6.0  # the urgency of a group with no slot to spare
_SECOND_CALL = 2.0  # above any weight, and below a last call
_CAUTION = 0.15  # the part of a window kept in hand once links have failed or been down


@dataclass(frozen=True)
class DualRule:
    """How a policy's multipliers are updated.

    Attributes
    ----------
    slack_cost
        The resilience: at rest, a link gives up ``multiplier / slack_cost`` of its share.
    paced
        Aim at what is still owed over the slots that are left, and add urgency where a node or
        clique runs out of slots. Otherwise aim at the minimum share itself, as the paper does.
    """

    step: float = 0.1
    slack_cost: float = math.inf
    paced: bool = True


PAPER_RULE = DualRule(step=2.0, slack_cost=20.0, paced=False)


# The rows of a ledger, which holds where each link stands before a slot.
_STATE = 0  # the multiplier, kept for the next window even while nothing is owed
_OWED = 1  # successes still due before the deadline
_MULTIPLIER, _PACE, _URGENCY = 2, 3, 4


class Pacer:
    """Tracks what each link is owed, up to a horizon or from window to window."""

    def __init__(
        self, interference: Interference, shares: Floats, rule: DualRule, horizon: int | None
    ) -> None:
        self.groups = self._watched = self._basic = basic_groups(interference)
        self.slack_cost = rule.slack_cost
        self.window = horizon or WINDOW
        self.slots_left = self.window
        self.is_cautious = False
        self.relaxes = rule.paced and rule.slack_cost == math.inf
        """Whether minimums come first, so that infeasible ones are relaxed ahead of time."""
        self.granted: Ints = np.zeros(len(shares), np.int64)
        self._interference, self._rule, self._repeats = interference, rule, horizon is None
        self._shares = np.where(shares == ONCE, 1 / self.window, shares)
        self._ledger = self._before = np.zeros((5, len(shares)))
        self._due = np.zeros(len(shares))  # the exact number of successes due at the deadline
        self._cut: Ints = np.zeros(len(shares), np.int64)  # what relaxation took
        self._step = np.full(len(shares), rule.step)
        self._served = np.zeros(len(shares), dtype=bool)  # in this window, before a change

    @property
    def multipliers(self) -> Floats:
        return self._ledger[_MULTIPLIER]

    @property
    def pace(self) -> Floats:
        return self._ledger[_PACE]

    @property
    def urgency(self) -> Floats:
        return self._ledger[_URGENCY]

    def open_window(self) -> None:
        """Start the first window, or the next one."""
        arrears = self._arrears() if self.slots_left == 0 else np.zeros_like(self._due)
        # A surplus is not banked, and a debt that cannot be paid must not pile up.
        arrears = np.where(arrears <= -1, 0, np.minimum(arrears, 1 + 0.99 * (arrears - 1)))
        self.slots_left, self._served[:] = self.window, False
        self._set_deadline(arrears, np.minimum(arrears, 1))

    def take_over(self, old: "Pacer", kept: Ints, old_positions: Ints) -> None:
        """Continue `old`'s window; the links at `kept` keep their multipliers and arrears."""
        self.slots_left, self.is_cautious = old.slots_left, old.is_cautious
        self._ledger[_STATE, kept] = old._ledger[_STATE, old_positions]
        arrears = np.zeros_like(self._due)
        arrears[kept] = old._arrears()[old_positions]
        self._served[kept] = (old._served | (old._ledger[_OWED] < old.granted))[old_positions]
        self._set_deadline(arrears, arrears)

    def book(self, delivered: Floats) -> None:
        """Update the multipliers with one slot's deliveries."""
        self._before = self._ledger
        self.slots_left -= 1
        if self.relaxes and self.slots_left in (self.window // 2, self.window // 5):
            self._watch(self.pace)
        self.rebook(delivered)

    def rebook(self, delivered: Floats) -> None:
        """Replace the deliveries that were booked last."""
        self._update(self._step, delivered)

    def _arrears(self) -> Floats:
        """Return how many successes each link is behind its share, as of now."""
        delivered = self.granted - self._ledger[_OWED]
        return self._due - self._shares * self.slots_left - delivered

    def _set_deadline(self, arrears: Floats, repaid: Floats) -> None:
        slots = max(self.slots_left, 1)
        self._due = arrears + self._shares * self.slots_left
        wanted = (repaid + self._shares * self.slots_left) / slots
        self.granted = required = required_slots(wanted.clip(0), slots)
        if self.relaxes:
            claims = arrears if self._repeats else None
            self.granted, self.groups = grant(
                self._interference,
                self._basic,
                self.granted,
                slots,
                claims=claims,
                served=self._served,
            )
            self._watch(self.granted / slots)
            self._cut = required - self.granted
        if self._rule.paced:
            quota = np.maximum(self._shares * self.window, 1)
            self._step = np.maximum(self._rule.step, _STEPS_PER_QUOTA / quota)
        self._before = self._ledger.copy()
        self._before[_OWED] = self.granted
        self._update(np.zeros_like(self._step), np.zeros_like(self._step))

    def _watch(self, shares: Floats) -> None:
        """Give urgency also to the cliques and odd sets that these shares nearly fill."""
        self._watched = self.groups
        # No odd set is more than half again as full as the fullest node.
        if self._basic.loads(shares).max() > NEARLY / 1.5:
            self._watched = self.groups.plus(nearly_full_groups(self._interference, shares))

    def _update(self, step: Floats, delivered: Floats) -> None:
        rule, left = self._rule, self.slots_left
        self._ledger = ledger = np.empty_like(self._before)
        if not rule.paced:
            _update_ledger(self._before, ledger, delivered, step, self.slack_cost, 1.0, math.inf)
            ledger[_MULTIPLIER], ledger[_PACE] = ledger[_STATE], self._shares
        elif rule.slack_cost < math.inf:
            # The slack is a share of the whole window, but must be given up in what is left.
            cost = self.slack_cost * (left + 1) / self.window
            _update_ledger(self._before, ledger, delivered, step, cost, max(left, 1.0), math.inf)
        else:
            lead = _CAUTION * self.window * self.is_cautious
            in_hand = max(left - lead - 0.02 * self.window, 1.0)
            _update_ledger(self._before, ledger, delivered, step, math.inf, in_hand, 1.0)
            _add_urgency(ledger, self._watched, left - lead)
            if self.is_cautious:
                # Slots that a down link cannot use go first to the links that were cut for it.
                owed = ledger[_OWED]
                ledger[_URGENCY] += _SECOND_CALL * ((owed <= 0) & (owed > -self._cut))


@lean_kernel
def _update_ledger(
    before: Floats,
    after: Floats,
    delivered: Floats,
    step: Floats,
    slack_cost: float,
    slots_in_hand: float,
    max_pace: float,
) -> None:
    for link in range(len(delivered)):
        shortfall = before[_PACE, link] - delivered[link]
        state = stepped(before[_STATE, link], shortfall, step[link], slack_cost)
        owed = before[_OWED, link] - delivered[link]
        after[_STATE, link] = state = min(state, MAX_MULTIPLIER)
        after[_OWED, link] = owed
        after[_MULTIPLIER, link] = state * (owed > 0)
        after[_PACE, link] = min(max(owed, 0.0) * (1 / slots_in_hand), max_pace)
        after[_URGENCY, link] = 0.0


@lean_kernel
def _add_urgency(ledger: Floats, groups: Groups, slots_left: float) -> None:
    """Raise the links of each group whose debts leave it few slots to spare."""
    members = groups.members
    for group in range(len(groups.capacity)):
        begin, end = np.uint32(members.start[group]), np.uint32(members.start[group + 1])
        spare = groups.capacity[group] * slots_left
        for entry in range(begin, end):
            spare -= max(ledger[_OWED, np.uint32(members.items[entry])], 0.0)
        if spare < 16:
            urgency = _LAST_CALL / (1 + max(spare, 0.0)) ** 2
            for entry in range(begin, end):
                link = np.uint32(members.items[entry])
                ledger[_URGENCY, link] += urgency * (ledger[_OWED, link] > 0)
