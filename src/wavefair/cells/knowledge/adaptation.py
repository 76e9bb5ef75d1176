"""Link adaptation: the rate that each transmission is sent at, and what its fate teaches."""

import math

import numpy as np

from wavefair.cells.knowledge.tracker import Tracker
from wavefair.cells.model.rates import NEPERS_PER_DB, SLOPE, RateTable
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints

_SHIFT_KEPT = 0.85  # from slot to slot, as the reports catch up with what a loss revealed
_BIAS_STEP, _BIAS_KEPT, _MOST_BIAS = 0.3 * NEPERS_PER_DB, 0.995, 60 * NEPERS_PER_DB
_DELAY_STEP, _LONGEST_DELAY = 0.5, 64
_TREND_STEP, _TYPICAL_TREND = 0.2, 0.15

# After a row of shifts and a row of recent levels for each subband:
_BIAS, _SURPRISE = -1, -2


class Adaptation:
    """Each rate is the one that is expected to deliver most.

    A loss or a success moves the belief in that user's signal at once. Losses that go on
    mean that the radio needs more than its table says. Losses that come while signals fall mean
    that reports are later than assumed.
    """

    def __init__(self, table: RateTable, finds_delay_of: Tracker | None) -> None:
        self._table, self._tracker = table, finds_delay_of
        self._logs: Floats = np.empty((0, 0))

    def regroup(self, bands: int, was_at: Ints) -> None:
        old = self._logs.reshape(2 * bands + 2, -1)
        self._logs = np.pad(old, ((0, 0), (0, 1))).take(was_at, axis=1)

    def correct(self, snr: Floats, ap_of: Ints) -> None:
        """Apply what was learnt to each user's own signal, in (subbands, APs, users) SNRs."""
        self._trend = np.empty(snr.shape[::2])
        _correct(snr, ap_of, self._table.least_sinr, self._logs, self._trend)

    def choose(self, user: Ints, sinr: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return each (subband, AP)'s rate and its chance."""
        self._variance = variance
        return self._table.choose(sinr, variance)

    def learn(self, user: Ints, chance: Floats, arrived: Floats) -> None:
        """Take the part of each (subband, AP)'s transmission that arrived; a silent user is -1."""
        lag = _learn(self._logs, self._trend, user, (chance, arrived, self._variance))
        if self._tracker is not None:
            delay = self._tracker.delay + _DELAY_STEP * lag
            self._tracker.delay = min(max(delay, 0), _LONGEST_DELAY)


class OuterLoop:
    """The usual rule: a back-off for each user, which steers its losses to a target.

    The defaults are within 1% of the best for `wmmse` on generated networks with rough reports.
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
def _correct(snr: Floats, ap_of: Ints, least_sinr: float, logs: Floats, trend: Floats) -> None:
    bands = len(snr)
    for band in range(bands):
        for user in range(len(ap_of)):
            own, usual = snr[band, ap_of[user], user], logs[bands + band, user]
            trend[band, user] = 2 * (own - usual) / (own + usual + 1e-30)
            logs[bands + band, user] += _TREND_STEP * (own - usual)
            logs[band, user] *= _SHIFT_KEPT
            # No bias takes a user below the lowest rate, from where it could never recover.
            biased = max(own * math.exp(logs[_BIAS, user]), min(own, 2 * least_sinr))
            snr[band, ap_of[user], user] = biased * math.exp(logs[band, user])


@lean_kernel
def _learn(logs: Floats, trend: Floats, user: Ints, fates: tuple[Floats, Floats, Floats]) -> float:
    """Return how much the luck of these transmissions went with the trend of their signals."""
    (chance, arrived, variance), total, count = fates, 0.0, 1e-9
    for band in range(len(user)):
        for ap in range(user.shape[1]):
            served, expected = user[band, ap], chance[band, ap]
            if served >= 0:
                luck = arrived[band, ap] - expected
                # A Newton step on the logistic likelihood, under the belief's own variance.
                step = SLOPE * luck / (1 + SLOPE**2 * expected * (1 - expected))
                logs[band, served] += step * math.sqrt(variance[band, ap])
                # From the third on, each unexpected loss in a row counts for more.
                run = logs[_SURPRISE, served] = (logs[_SURPRISE, served] - luck) * (luck < 0)
                bias = _BIAS_KEPT * logs[_BIAS, served] + _BIAS_STEP * luck * max(run - 1, 1) ** 2
                logs[_BIAS, served] = min(max(bias, -_MOST_BIAS), _MOST_BIAS)
                total += luck * min(max(trend[band, served] / _TYPICAL_TREND, -1), 1)
                count += 1
    return total / math.sqrt(count)
