"""Link adaptation: the rate that each transmission is sent at, and what its fate teaches."""

import math

import numpy as np

from wavefair.cells.knowledge.tracker import Tracker
from wavefair.cells.model.rates import NEPERS_PER_DB, SLOPE, RateTable
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints

_SHIFT_KEPT = 0.85  # from slot to slot, as the reports catch up with what a loss revealed
_BIAS_STEP, _BIAS_KEPT, _MOST_BIAS = 0.4 * NEPERS_PER_DB, 0.995, 10 * NEPERS_PER_DB
_DELAY_STEP, _LONGEST_DELAY = 0.5, 64


class Adaptation:
    """Each rate is the one that is expected to deliver most.

    A loss or a success moves the belief in that user's signal at once. More losses than expected
    mean that reports are later than assumed, or that the radio needs more than its table says.
    """

    def __init__(self, table: RateTable, finds_delay_of: Tracker | None) -> None:
        self._table, self._tracker = table, finds_delay_of
        self._logs: Floats = np.empty((0, 0))  # a shift for each subband, then the bias

    def regroup(self, bands: int, was_at: Ints) -> None:
        old = self._logs.reshape(bands + 1, -1)
        self._logs = np.pad(old, ((0, 0), (0, 1))).take(was_at, axis=1)

    def correct(self, snr: Floats, ap_of: Ints) -> None:
        """Apply what was learnt to each user's own signal, in (subbands, APs, users) SNRs."""
        _correct(snr, ap_of, self._logs)

    def choose(self, user: Ints, sinr: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return each (subband, AP)'s rate and its chance."""
        self._variance = variance
        return self._table.choose(sinr, variance)

    def learn(self, user: Ints, chance: Floats, arrived: Floats) -> None:
        """Take the part of each (subband, AP)'s transmission that arrived; a silent user is -1."""
        luck = _learn(self._logs, user, chance, arrived, self._variance)
        if self._tracker is not None:
            delay = self._tracker.delay - _DELAY_STEP * luck
            self._tracker.delay = min(max(delay, 0), _LONGEST_DELAY)


class OuterLoop:
    """The usual rule: a back-off for each user, which steers its losses to a target.

    The defaults are the best for `wmmse` on generated networks with late, noisy reports.
    """

    def __init__(
        self, table: RateTable, start_db: float, target: float = 0.1, step_db: float = 0.5
    ) -> None:
        self._table, self._start_db, self._target, self._step_db = table, start_db, target, step_db
        self._back_off_db: Floats = np.empty(0)

    def regroup(self, bands: int, was_at: Ints) -> None:
        self._back_off_db = np.append(self._back_off_db, self._start_db)[was_at]

    def correct(self, snr: Floats, ap_of: Ints) -> None:
        """The reports stand as they are."""

    def choose(self, user: Ints, sinr: Floats, variance: Floats) -> tuple[Floats, Floats]:
        sent, _ = self._table.choose(sinr / 10 ** (self._back_off_db[user] / 10), 0 * variance)
        return sent, 1.0 * (self._table.reached(sinr) >= sent)

    def learn(self, user: Ints, chance: Floats, arrived: Floats) -> None:
        counts = (user >= 0) & (chance > 0)  # no back-off helps below the lowest row
        step_db = self._step_db * (1 - arrived[counts] / (1 - self._target))
        np.add.at(self._back_off_db, user[counts], step_db)
        np.clip(self._back_off_db, 0, 20, out=self._back_off_db)


@lean_kernel
def _correct(snr: Floats, ap_of: Ints, logs: Floats) -> None:
    for band in range(len(snr)):
        for user in range(len(ap_of)):
            logs[band, user] *= _SHIFT_KEPT
            snr[band, ap_of[user], user] *= math.exp(logs[band, user] + logs[-1, user])


@lean_kernel
def _learn(logs: Floats, user: Ints, chance: Floats, arrived: Floats, variance: Floats) -> float:
    """Return by how much more arrived than was expected, for each transmission."""
    total, count = 0.0, 1e-9
    for band in range(len(user)):
        for ap in range(user.shape[1]):
            served, expected = user[band, ap], chance[band, ap]
            if served >= 0:
                luck = arrived[band, ap] - expected
                # A Newton step on the logistic likelihood, under the belief's own variance.
                step = SLOPE * luck / (1 + SLOPE**2 * expected * (1 - expected))
                logs[band, served] += step * math.sqrt(variance[band, ap])
                bias = _BIAS_KEPT * logs[-1, served] + _BIAS_STEP * luck
                logs[-1, served] = min(max(bias, -_MOST_BIAS), _MOST_BIAS)
                total, count = total + luck, count + 1
    return total / math.sqrt(count)
