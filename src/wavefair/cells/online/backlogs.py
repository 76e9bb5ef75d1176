"""What users with traffic are owed: what a line of their minimum rate would have carried."""

import numpy as np

from wavefair.core.ledger import Ledger
from wavefair.core.lists import reordered
from wavefair.core.types import Floats, Ints

_FORESIGHT_SLOTS = 50  # over which the line's backlog and recent arrivals stand for those to come


class Backlogs:
    """Follows the caller's queues. Arrays have one entry for each user of the cells."""

    def __init__(self, users: int) -> None:
        self._left: Floats = np.zeros(users)  # the real backlog after the last slot
        self._line: Floats = np.zeros(users)  # the backlog of the line
        self._arriving: Floats = np.zeros(users)  # the moving average of arrivals

    def regroup(self, was_at: Ints) -> None:
        self._left = reordered(self._left, was_at)
        self._line = reordered(self._line, was_at)
        self._arriving = reordered(self._arriving, was_at)

    def charge(self, queues: Floats, min_rate: Floats, ledger: Ledger) -> None:
        """Make the ledger owe only what each user's traffic has earned, and may still earn."""
        arrived = queues - self._left  # negative where the caller dropped some
        self._left[:] = queues
        self._line = np.maximum(self._line + arrived, 0)
        counted = arrived.clip(0, min_rate * _FORESIGHT_SLOTS)
        self._arriving += (counted - self._arriving) / _FORESIGHT_SLOTS
        earned = np.minimum(min_rate, self._line)
        self._line -= earned
        debt = np.minimum(ledger.owed - ledger.minimum * ledger.slots_left + earned, queues)
        coming = self._arriving + self._line / min(ledger.slots_left, _FORESIGHT_SLOTS)
        ledger.minimum[:] = np.minimum(min_rate, np.maximum(coming, earned))
        ledger.owed[:] = debt + ledger.minimum * (ledger.slots_left - 1)
        ledger.waited[queues <= 0] = 0

    def serve(self, delivered: Floats) -> None:
        self._left = np.maximum(self._left - delivered, 0)
