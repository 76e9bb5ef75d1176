"""What links are owed: whole slots, cut where they cannot fit and reserved where they barely do."""

import math
from functools import partial
from typing import Self

import numpy as np

from wavefair.core.demand import Prices
from wavefair.core.ledger import Ledger, Terms, Turns
from wavefair.core.multipliers import DualRule
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.minimums import ONCE, required_slots, wait_limits
from wavefair.links.online.reservations import Debts, Reservations
from wavefair.links.planning.frames import FrameJob
from wavefair.links.proofs.capacity import NEARLY, basic_groups, nearly_full_groups
from wavefair.links.proofs.relaxation import grant
from wavefair.links.radio.interference import Interference

PERIOD = 200
"""Without a horizon, minimums fall due every this many slots."""

PATIENCE = 8.0  # a link that delivers one try in ten seldom rests
_SETTLING = 10  # slots without a change before a frame is worth planning
_SECOND_CALL = 2.0  # above any weight, and below a deadline


class LinkLedger(Ledger):
    """The links' `Demand`.

    Attributes
    ----------
    granted
        The successes that each link was granted when the period or the network last changed.
    proven
        The groups of links that are known to limit each other.
    """

    def __init__(
        self,
        interference: Interference,
        shares: Floats,
        *,
        rule: DualRule,
        horizon: int | None,
        max_wait: int | None,
        seed: int,
    ) -> None:
        self.proven = self._basic = basic_groups(interference)
        is_once = shares == ONCE
        period = max(PERIOD, (max_wait or 0) + 1) if is_once.any() else PERIOD
        terms = Terms(horizon=horizon, period=period, is_whole=True, patience=PATIENCE, rule=rule)
        minimum = np.where(is_once, 1 / (horizon or period), shares)
        unlimited = np.full(len(shares), math.inf)
        super().__init__(minimum, unlimited, Turns(*self._basic[:2]), terms)
        self.relaxes = rule.paced and rule.slack_cost == math.inf
        """Whether minimums come first, so that infeasible ones are relaxed ahead of time."""
        self.granted: Ints = np.zeros(len(shares), np.int64)
        self._interference, self._asked_wait, self._seed = interference, max_wait, seed
        self._reservations: Reservations | None = None
        self._is_open = self._has_cuts = False
        self._behind: Floats = np.zeros(len(shares))  # so that rounding goes to each in turn
        self._plan_at: int | None = None  # the slots that will be left when a frame is planned
        self._head_start, self._settling = 0, 0
        if max_wait is not None and horizon is not None and 2 * max_wait < horizon:
            # Where it is easy, the first and last waits add up to one, so the schedule can repeat.
            is_easy = self._basic.loads((shares > 0) / (max_wait // 2 + 1)).max() <= 0.75
            self.waited[:] = self._head_start = is_easy * (max_wait // 2)
            self.overrun = is_easy * (max_wait - max_wait // 2)

    def take_over(self, old: Self, was_at: Ints) -> None:
        super().take_over(old, was_at)
        self._behind, self._settling = np.append(old._behind, 0)[was_at], _SETTLING

    def renew(self) -> None:
        self._behind = 0.99 * self._behind + self.minimum * self.period - self.granted
        self._is_open, self._settling = False, 0
        super().renew()

    def _open(self) -> None:
        """Grant what is owed for the rest of the period, and set the waits to suit."""
        interference, slots = self._interference, max(self.slots_left, 1)
        owed = required_slots(self.owed.clip(0) / slots, slots)
        for_waits = 0 if self._asked_wait is None else slots // (self._asked_wait + 1)
        self.granted = required = np.maximum(owed, for_waits * (self.minimum > 0))
        if self.relaxes:
            claims = None if self.terms.horizon else self._behind
            fit = partial(grant, interference, slots=slots, claims=claims)
            is_unserved = self.waited - self._head_start >= self.period - slots
            self.granted, self.proven = fit(self._basic, owed, first=is_unserved)
            if (required > owed).any():
                self.granted, self.proven = fit(self.proven, required, first=self.granted)
            self._watch(self.granted / slots)
        if self.relaxes or self._asked_wait is not None:
            self.max_wait = wait_limits(self.minimum, self._asked_wait, self.granted, required)
        if self.relaxes and self.terms.rule.plans:
            self._plan_at = slots - self._settling
        self.forgiven = self.owed - np.where(self.owed > 0, self.granted, 0)
        self._is_cut = self.granted < required
        self._has_cuts, self._is_open = self._is_cut.any(), True

    def _reserve(self) -> None:
        owed = np.rint(self.owed - self.forgiven).clip(0).astype(np.int64)
        # A wait is easy to keep at twice the slots that it needs, as the default ones have.
        is_tight = 2 / (self.max_wait + 1) > np.maximum(self.minimum, self.granted / self.period)
        debts = Debts(owed, self.slots_left, self.max_wait, bool(is_tight.any()))
        job = FrameJob(self._interference, self._watched, seed=self._seed)
        self._reservations = Reservations.of(job, debts, self._reservations)
        if self._reservations is not None:  # what no frame was found for is tried, not promised
            self.granted = self.granted - (owed - self._reservations.left).clip(0)

    def price(self, is_up: Bools, rates: Floats | None = None) -> Prices:
        if self.slots_left == 0:
            self.renew()
        if not self._is_open and is_up.any():  # an opening slot that no link can use is no grant
            self._open()
        elif self.relaxes and self.slots_left in (self.period // 2, self.period // 5):
            self._watch((self.owed - self.forgiven).clip(0) / max(self.slots_left, 1))
        if self.slots_left == self._plan_at:
            self._reserve()
        prices = super().price(is_up)
        if self._has_cuts:  # slots that others leave unused go first to the links that were cut
            prices.urgency[:] += _SECOND_CALL * (self._is_cut & (self.owed > 1e-9))
        if self._reservations is None:
            return prices
        slots_to_wait = self.max_wait - self.waited
        to_an_end = min(self.slots_left, self.period - self.slots_left)
        if self.terms.horizon and to_an_end <= (self._asked_wait or -1) < self.period / 2:
            slots_to_wait[self.minimum > 0] = 0  # the frame's own ends join up
        return self._reservations.press(prices, self.owed - self.forgiven, slots_to_wait)

    def _watch(self, shares: Floats) -> None:
        """Let the cliques and odd sets that these shares nearly fill add urgency too."""
        self._watched = self.proven
        # No odd set is more than half again as full as the fullest node.
        if self._basic.loads(shares).max() > NEARLY / 1.5:
            self._watched = self.proven.plus(nearly_full_groups(self._interference, shares))
        self.groups = Turns(*self._watched[:2])
