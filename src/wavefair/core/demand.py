"""What a slot loop knows of what is owed. A claimant is a link or a user."""

from typing import NamedTuple, Protocol

from wavefair.core.types import Bools, Floats, Ints


class Prices(NamedTuple):
    """What serving each claimant is worth in this slot, beyond its own weight.

    Attributes
    ----------
    multipliers
        Rise while a claimant is behind.
    urgency
        Rises as a deadline nears that the claimant shares with too many others.
    pace
        What it needs in each coming slot, on average.
    chance
        The part of a transmission that is expected to arrive; 0 while it is down or left to rest.
    planned
        The channels of a slot that holds every claimant that cannot wait, if one was planned.
    weights
        What each would carry, where that is not simply its rate.
    """

    multipliers: Floats
    urgency: Floats
    pace: Floats
    chance: Floats
    planned: Ints | None = None
    weights: Floats | None = None


class Demand(Protocol):
    """Prices each slot, then books it. The loops call the two in turn."""

    def price(self, is_up: Bools, rates: Floats | None = None) -> Prices:
        """Price the next slot, in which the claimants that are up can be served at `rates`."""

    def book(self, promised: Floats, delivered: Floats) -> None:
        """Record what that slot's transmissions should have carried, and what arrived."""
