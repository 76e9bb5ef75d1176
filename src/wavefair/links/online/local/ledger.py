"""What a link is owed, as it can tell from its own deliveries and the number of its rivals."""

import math

import numpy as np

from wavefair.core.demand import Prices
from wavefair.core.ledger import Ledger, Terms, Turns
from wavefair.core.lists import no_lists
from wavefair.core.multipliers import DualRule
from wavefair.core.types import Bools, Floats
from wavefair.links.model.minimums import ONCE, required_slots, wait_limits
from wavefair.links.online.ledger import PATIENCE, PERIOD
from wavefair.links.radio.contention import Contention

# Tuned on generated networks.
_DUE = 17.0  # the urgency of a link that is due, which outweighs many rivals
_FALL = 3.6  # so that one with a turn of its whole crowd to spare adds half a unit
_LEAD = 2  # slots that are added to such a turn


def crowds(links: Contention) -> Floats:
    """Return about how many links take turns with each one, itself included."""
    return links.at_node.sizes[links.ends].max(axis=1) + links.rivals.sizes / 3


class LocalLedger(Ledger):
    """No link knows who else is due, so each grows urgent over as many slots as it has `crowd`."""

    relaxes = False

    def __init__(
        self,
        shares: Floats,
        crowd: Floats,
        *,
        rule: DualRule,
        horizon: int | None,
        max_wait: int | None,
    ) -> None:
        period = max(PERIOD, (max_wait or 0) + 1)
        terms = Terms(horizon=horizon, period=period, is_whole=True, patience=PATIENCE, rule=rule)
        minimum = np.where(shares == ONCE, 1 / (horizon or period), shares)
        all_kept = np.ones(len(shares), int)
        waits = wait_limits(minimum, max_wait, all_kept, all_kept)
        if rule.slack_cost < math.inf and max_wait is None:
            waits[:] = math.inf
        super().__init__(minimum, waits, Turns(no_lists(0), np.empty(0, np.int64)), terms)
        self._crowd = crowd
        if horizon:
            self.owed[:] = required_slots(minimum, self.period)

    def price(self, is_up: Bools, rates: Floats | None = None) -> Prices:
        prices = super().price(is_up)
        left = self.slots_left
        tries = 1 / np.maximum(prices.chance, 1e-3)
        spare = (self.max_wait - self.waited) / (tries * (self._crowd + _LEAD))
        if self.terms.horizon:
            spare[self.waited + left <= self.max_wait] = math.inf
        if self.terms.rule.slack_cost == math.inf:
            needs = np.ceil(self.owed - 1e-9) * tries
            for_debt = (left - needs) / (np.sqrt(needs.clip(1)) * tries * (self._crowd + _LEAD))
            spare = np.where(needs > 0, np.minimum(spare, np.maximum(for_debt, 0)), spare)
        # Past its deadline it goes on rising, so that the one who has waited longest goes first.
        prices.urgency[:] = _DUE * np.exp(-_FALL * spare.clip(0)) * (1 - _FALL * spare.clip(max=0))
        return prices
