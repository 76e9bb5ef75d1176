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
from wavefair.links.online.reservations import Reservations
from wavefair.links.planning.frames import Brief
from wavefair.links.proofs.capacity import NEARLY, basic_groups, nearly_full_groups
from wavefair.links.proofs.relaxation import grant
from wavefair.links.radio.interference import Interference

PERIOD = 200
"""Without a horizon, minimums fall due every this many slots."""

_PATIENCE = 8.0  # a link that delivers one try in ten seldom rests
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
        terms = Terms(
            horizon=horizon,
            period=PERIOD,
            is_whole=True,
            patience=_PATIENCE,
            rule=rule,
        )
        minimum = np.where(shares == ONCE, 1 / (horizon or PERIOD), shares)
        unlimited = np.full(len(shares), math.inf)
        super().__init__(minimum, unlimited, Turns(*self._basic[:2]), terms)
        self.relaxes = rule.paced and rule.slack_cost == math.inf
        """Whether minimums come first, so that infeasible ones are relaxed ahead of time."""
        self.granted: Ints = np.zeros(len(shares), np.int64)
        self._interference, self._asked_wait, self._seed = interference, max_wait, seed
        self._reservations: Reservations | None = None
        self._is_open = self._has_cuts = False
        self._behind: Floats = np.zeros(len(shares))  # so that rounding goes to each in turn
        if max_wait is not None and horizon is not None and max_wait < horizon:
            # `check` repeats a schedule, so its first and last waits must add up to one.
            self.waited[:] = self._head_start = max_wait // 2
            self.overrun = max_wait - max_wait // 2
        else:
            self._head_start = 0

    def take_over(self, old: Self, was_at: Ints) -> None:
        super().take_over(old, was_at)
        self._behind = np.append(old._behind, 0)[was_at]

    def renew(self) -> None:
        self._behind = 0.99 * self._behind + self.minimum * self.period - self.granted
        self._is_open = False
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
            brief = Brief(interference, self._watched, seed=self._seed)
            self._reservations = Reservations.of(
                brief, self.granted, self.max_wait, slots, self._reservations
            )
        self.forgiven = self.owed - np.where(self.owed > 0, self.granted, 0)
        self._is_cut = self.granted < required
        self._has_cuts, self._is_open = self._is_cut.any(), True
        if self._reservations is not None:  # what no frame was found for is tried, not promised
            self.granted = np.minimum(self.granted, self._reservations.left)

    def price(self, is_up: Bools) -> Prices:
        if self.slots_left == 0:
            self.renew()
        if not self._is_open and is_up.any():  # an opening slot that no link can use is no grant
            self._open()
        elif self.relaxes and self.slots_left in (self.period // 2, self.period // 5):
            self._watch((self.owed - self.forgiven).clip(0) / max(self.slots_left, 1))
        prices = super().price(is_up)
        if self._has_cuts:  # slots that others leave unused go first to the links that were cut
            prices.urgency[:] += _SECOND_CALL * (self._is_cut & (self.owed > 1e-9))
        if self._reservations is None:
            return prices
        slots_to_wait = self.max_wait - self.waited
        if min(self.slots_left, self.period - self.slots_left) <= 2 * self.overrun > 0:
            slots_to_wait[self.minimum > 0] = 0  # the frame's own ends join up
        return self._reservations.press(prices, self.owed - self.forgiven, slots_to_wait)

    def _watch(self, shares: Floats) -> None:
        """Let the cliques and odd sets that these shares nearly fill add urgency too."""
        self._watched = self.proven
        # No odd set is more than half again as full as the fullest node.
        if self._basic.loads(shares).max() > NEARLY / 1.5:
            self._watched = self.proven.plus(nearly_full_groups(self._interference, shares))
        self.groups = Turns(*self._watched[:2])
