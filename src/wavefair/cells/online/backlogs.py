"""What users with traffic are owed: what a line of their minimum rate would have carried."""

import numpy as np

from wavefair.core.ledger import Ledger
from wavefair.core.types import Floats, Ints

_FORESIGHT_SLOTS = 50  # over which the line's backlog and recent arrivals stand for those to come


class Backlogs:
    """Follows the caller's queues. Arrays have one entry for each user of the cells."""

    def __init__(self, users: int) -> None:
        # The real backlog after the last slot, that of the line, and the mean of arrivals.
        self._books = np.zeros((3, users))

    def regroup(self, was_at: Ints) -> None:
        self._books = np.pad(self._books, ((0, 0), (0, 1))).take(was_at, axis=1)

    def charge(self, queues: Floats, min_rate: Floats, ledger: Ledger) -> None:
        """Make the ledger owe only what each user's traffic has earned, and may still earn."""
        left, line, arriving = self._books
        arrived = queues - left  # negative where the caller dropped some
        line[:], left[:] = np.maximum(line + arrived, 0), queues
        arriving += (arrived.clip(0, min_rate * _FORESIGHT_SLOTS) - arriving) / _FORESIGHT_SLOTS
        earned = np.minimum(min_rate, line)
        line -= earned
        debt = np.minimum(ledger.owed - ledger.minimum * ledger.slots_left + earned, queues)
        coming = arriving + line / min(ledger.slots_left, _FORESIGHT_SLOTS)
        ledger.minimum[:] = np.minimum(min_rate, np.maximum(coming, earned))
        ledger.owed[:] = debt + ledger.minimum * (ledger.slots_left - 1)
        ledger.waited[queues <= 0] = 0

    def serve(self, delivered: Floats) -> None:
        self._books[0] = np.maximum(self._books[0] - delivered, 0)
