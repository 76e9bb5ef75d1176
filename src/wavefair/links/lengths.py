"""Frame lengths that suit the minimums."""

import math
from collections.abc import Iterator

import numpy as np

from wavefair.core.limits import MAX_LINK_SLOTS, MAX_SLOTS
from wavefair.core.types import Floats
from wavefair.links.capacity import FULL, Groups
from wavefair.links.minimums import required_slots

_TRIES = 8
_REACH = 1000  # how many lengths are examined for each try
_ROUNDING = (
    1.05  # how far rounding up may inflate the minimums, if a slightly longer frame avoids it
)


def promising_lengths(
    groups: Groups, shares: Floats, *, least: int = 1, reserved: int = 0, coprime_with: int = 1
) -> Iterator[int]:
    """Yield a few growing lengths at which rounding the shares up to slots overloads no group.

    A group that is overloaded at any length only has to serve each of its links once.
    """
    hopeless = groups.loads(shares) > FULL
    once = math.ceil(groups.loads((shares > 0).astype(np.float64)).max())
    least = max(least, max(once, 1) + reserved)
    longest = min(MAX_SLOTS, MAX_LINK_SLOTS // len(shares))
    rows, capacity = groups.members.to_matrix(len(shares))[~hopeless], groups.capacity[~hopeless]
    for attempt in range(_TRIES):
        found: list[int] = []
        nearest = (math.inf, min(least, longest))
        for slots in range(least, min(least + _REACH, longest + 1)):
            if found and slots > max(2 * found[0], found[0] + 32):
                break
            if math.gcd(slots, coprime_with) != 1:
                continue
            required = required_slots(shares, slots)
            overload = (rows @ required / capacity).max(initial=0) - (slots - reserved)
            nearest = min(nearest, (overload, slots))
            if overload <= 0:
                found.append(slots)
                # The default minimum of one slot each has no share to round.
                if required @ (shares > 1e-9) <= _ROUNDING * shares.sum() * slots:
                    found = [slots]
                    break
        length = found[0] if found else nearest[1]
        yield length
        if not found:
            return
        least = length + 1 + (length // 5 if attempt > 1 else 0)
