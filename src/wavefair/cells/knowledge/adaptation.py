"""Link adaptation: the rate that each transmission is sent at, and what its fate teaches."""

import math
from typing import NamedTuple

import numpy as np

from wavefair.cells.knowledge.tracker import Tracker
from wavefair.cells.model.rates import NEPERS_PER_DB, SLOPE, RateTable
from wavefair.core.kernel import lean_kernel
from wavefair.core.lists import reordered
from wavefair.core.types import Floats, Ints

_SHIFT_KEPT = 0.85  # from slot to slot, as the reports catch up with what a loss revealed
_BIAS_STEP = 0.3 * NEPERS_PER_DB  # small, so that only losses that go on add up
_BIAS_KEPT = 0.995  # for each transmission, so that a fault that has passed is forgotten
_MOST_BIAS = 60 * NEPERS_PER_DB  # twice the span of the standard tables
_DELAY_STEP = 0.5  # slots, since one slot's losses say little
_LONGEST_DELAY = 64  # slots: keeps a run of bad luck from driving the estimate without end
_TREND_STEP = 0.2  # of the moving average that a signal is compared with: about five slots
_TYPICAL_TREND = 0.15  # a steeper one counts no more, so that no deep fade decides alone
_MOST_BACK_OFF_DB = 20  # or a user in an outage would take long to come back


class _Learnt(NamedTuple):
    """What the fates of transmissions have taught. The last axis runs over users.

    Attributes
    ----------
    shift : (num_subbands, num_users)
        The short-lived correction of the log of the user's signal.
    recent_snr : (num_subbands, num_users)
        The moving average of that signal.
    bias : (num_users,)
        The lasting correction.
    losses : (num_users,)
        The unexpected losses in a row, each counted by how unexpected it was.
    """

    shift: Floats
    recent_snr: Floats
    bias: Floats
    losses: Floats


class Adaptation:
    """Each rate is the one that is expected to deliver most.

    A loss or a success moves the belief in that user's signal at once. Losses that go on
    mean that the radio needs more than its table says. Losses that come while signals fall mean
    that reports are later than assumed.
    """

    def __init__(self, table: RateTable, finds_delay_of: Tracker | None) -> None:
        self._table = table
        self._tracker = finds_delay_of
        self._learnt = _Learnt(np.empty((0, 0)), np.empty((0, 0)), np.empty(0), np.empty(0))

    def regroup(self, bands: int, was_at: Ints) -> None:
        old = self._learnt
        self._learnt = _Learnt(
            shift=reordered(old.shift.reshape(bands, -1), was_at),
            recent_snr=reordered(old.recent_snr.reshape(bands, -1), was_at),
            bias=reordered(old.bias, was_at),
            losses=reordered(old.losses, was_at),
        )

    def correct(self, snr: Floats, ap_of: Ints) -> None:
        """Apply what was learnt to each user's own signal, in (subbands, APs, users) SNRs."""
        self._trend = np.empty(self._learnt.shift.shape)
        _correct(snr, ap_of, self._table.least_sinr, self._learnt, self._trend)

    def choose(self, user: Ints, sinr: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return each (subband, AP)'s rate and its chance."""
        self._variance = variance
        return self._table.choose(sinr, variance)

    def learn(self, user: Ints, chance: Floats, arrived: Floats) -> None:
        """Take the part of each (subband, AP)'s transmission that arrived; a silent user is -1."""
        lag = _learn(self._learnt, self._trend, user, chance, arrived, self._variance)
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
        self._table = table
        self._start_db = start_db
        self._target = target
        self._step_db = step_db
        self._back_off_db: Floats = np.empty(0)

    def regroup(self, bands: int, was_at: Ints) -> None:
        self._back_off_db = reordered(self._back_off_db, was_at, new=self._start_db)

    def correct(self, snr: Floats, ap_of: Ints) -> None:
        """The reports stand as they are."""

    def choose(self, user: Ints, sinr: Floats, variance: Floats) -> tuple[Floats, Floats]:
        backed_off = sinr / 10 ** (self._back_off_db[user] / 10)
        sent, _ = self._table.choose(backed_off, np.zeros_like(variance))
        return sent, (self._table.reached(sinr) >= sent).astype(float)

    def learn(self, user: Ints, chance: Floats, arrived: Floats) -> None:
        counts = (user >= 0) & (chance > 0)  # no back-off helps below the lowest row
        step_db = self._step_db * (1 - arrived[counts] / (1 - self._target))
        np.add.at(self._back_off_db, user[counts], step_db)
        np.clip(self._back_off_db, 0, _MOST_BACK_OFF_DB, out=self._back_off_db)


@lean_kernel
def _correct(snr: Floats, ap_of: Ints, least_sinr: float, learnt: _Learnt, trend: Floats) -> None:
    for band in range(len(snr)):
        for user in range(len(ap_of)):
            own = snr[band, ap_of[user], user]
            usual = learnt.recent_snr[band, user]
            trend[band, user] = 2 * (own - usual) / (own + usual + 1e-30)
            learnt.recent_snr[band, user] += _TREND_STEP * (own - usual)
            learnt.shift[band, user] *= _SHIFT_KEPT
            # No bias takes a user below the lowest rate, from where it could never recover.
            biased = max(own * math.exp(learnt.bias[user]), min(own, 2 * least_sinr))
            snr[band, ap_of[user], user] = biased * math.exp(learnt.shift[band, user])


@lean_kernel
def _learn(
    learnt: _Learnt, trend: Floats, user: Ints, chance: Floats, arrived: Floats, variance: Floats
) -> float:
    """Return how much the luck of these transmissions went with the trend of their signals."""
    total = 0.0
    count = 1e-9
    for band in range(len(user)):
        for ap in range(user.shape[1]):
            served = user[band, ap]
            if served < 0:
                continue
            expected = chance[band, ap]
            luck = arrived[band, ap] - expected
            # A Newton step on the logistic likelihood, under the belief's own variance.
            step = SLOPE * luck / (1 + SLOPE**2 * expected * (1 - expected))
            learnt.shift[band, served] += step * math.sqrt(variance[band, ap])
            # From the third on, each unexpected loss in a row counts for more.
            losses = learnt.losses[served] - luck if luck < 0 else 0.0
            learnt.losses[served] = losses
            bias = _BIAS_KEPT * learnt.bias[served] + _BIAS_STEP * luck * max(losses - 1, 1) ** 2
            learnt.bias[served] = min(max(bias, -_MOST_BIAS), _MOST_BIAS)
            total += luck * min(max(trend[band, served] / _TYPICAL_TREND, -1), 1)
            count += 1
    return total / math.sqrt(count)
