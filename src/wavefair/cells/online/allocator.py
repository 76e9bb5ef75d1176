"""The slot loop that every cell policy runs through."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import (
    MAX_SNR,
    check_gain,
    check_min_rate,
    check_power,
    check_serving,
    check_size,
    real_gain,
    strongest_ap,
)
from wavefair.cells.model.state import (
    AVERAGING,
    HISTORY_SLOTS,
    CellPolicy,
    Cells,
    CellState,
    History,
)
from wavefair.cells.online.policies import policy_maker
from wavefair.core.errors import InputError, check_count, check_positive
from wavefair.core.files import FilePath
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.models.store import Model


class Allocation(NamedTuple):
    """One slot's decision.

    Attributes
    ----------
    power_w : (num_aps,)
        Transmit power [W].
    user : (num_aps,)
        The user that each AP serves; -1 for a silent AP.
    rate : (num_users,)
        The Shannon rate that this gives each user [bit/s/Hz].
    """

    power_w: Floats
    user: Ints
    rate: Floats


class Allocator:
    """Decides powers and users one slot at a time, knowing only the gains so far.

    Parameters
    ----------
    p_max_w, noise_w
        Each AP's largest power, and each user's noise power [W].
    serving_ap : (num_users,)
        Each user's AP. By default, the one that it has heard best by the first scored slot.
    min_rate
        Minimum mean rate [bit/s/Hz]: one for all, or one for each user. The sum of rates is then
        the utility. With none, or with NaN for some users, the utility is proportional fairness.
    slots
        The horizon, warm-up included. Without one, minimums hold as long-run means.
    warmup
        Slots of full-power round robin, which feed averages and forecasts but do not count.
    policy
        A name from `POLICIES`, or your own `CellPolicy`.
    slack_cost
        Trade minimums for utility: a shortfall s costs ``slack_cost / 2 * s ** 2``.
    """

    def __init__(
        self,
        *,
        p_max_w: float,
        noise_w: float,
        serving_ap: ArrayLike | None = None,
        min_rate: ArrayLike | None = None,
        slots: int | None = None,
        warmup: int = 0,
        seed: int = 0,
        policy: str | CellPolicy = "learned",
        model: Model | FilePath | None = None,
        slack_cost: float | None = None,
    ) -> None:
        self.p_max_w = check_power("p_max_w", p_max_w)
        self._snr_per_gain = self.p_max_w / check_power("noise_w", noise_w)
        self.slots = None if slots is None else check_count("slots", slots)
        self.warmup = check_count("warmup", warmup, least=0)
        if slots is not None and warmup >= slots:
            raise InputError(
                f"warmup is {warmup}, which leaves none of the {slots} slots to score."
            )
        self.slot = 0
        self._slack_cost = None if slack_cost is None else check_positive("slack_cost", slack_cost)
        self._rng = np.random.default_rng(check_count("seed", seed, least=0))
        self._make_policy = policy_maker(policy, model)
        self._is_foreign = not isinstance(policy, str)
        self._given = serving_ap, min_rate
        self._policy: CellPolicy | None = None
        self._shape: tuple[int, ...] = ()

    def step(self, gain: ArrayLike) -> Allocation:
        """Decide the next slot from its (num_aps, num_users) linear gains; NaN is not heard."""
        if self.slot == self.slots:
            raise InputError(f"All {self.slots} slots are decided. Leave `slots` out to run on.")
        state = self._observe(real_gain(gain))
        cells = state.cells
        power: Floats
        user: Ints
        if self.slot < self.warmup or not len(cells.aps):
            power, user = np.ones(len(cells.aps)), cells.first[:-1] + self.slot % cells.load
        else:
            state.elapsed = self.slot - self.warmup
            state.remaining = None if self.slots is None else self.slots - self.slot
            if self._policy is None:
                self._policy = self._make_policy()
            snr = state.snr
            if self._is_foreign:  # it may write to what it is shown
                state.snr = snr.copy()
            power, user = self._policy.decide(state)
            state.snr = snr
        allocation = self._transmit(state, power, user)
        self.slot += 1
        return allocation

    def feedback(self, rate: ArrayLike) -> None:
        """Replace the last slot's Shannon rates by the (num_users,) rates really delivered."""
        if not self.slot:
            raise InputError("There is no slot to give feedback on. Call step first.")
        rate = np.asarray(rate, float)
        if rate.shape != self._shape[1:] or not (np.isfinite(rate) & (rate >= 0)).all():
            raise InputError(
                f"Give {self._shape[1]} finite rates of at least 0, one for each user."
            )
        state = self._state
        change = rate[state.cells.users] - self._counted
        state.average += AVERAGING * change
        state.delivered += change * (self.slot > self.warmup)
        self._counted += change

    @property
    def serving_ap(self) -> Ints:
        """Each user's AP; -1 for a user that has not yet heard it. Empty before the first slot."""
        return self._serving.copy() if self._shape else np.empty(0, int)

    @property
    def multipliers(self) -> Floats:
        """What each user's minimum adds to its weight; 0 under a policy that has none."""
        found = np.zeros(self._shape[1:] or 0)
        if (values := getattr(self._policy, "multipliers", None)) is not None:
            found[self._state.cells.users] = values
        return found

    def _observe(self, gain: Floats) -> CellState:
        if gain.shape != self._shape or not self._shape:
            self._start(gain)
        if self._wanted is None and self.slot <= self.warmup:
            self._choose_aps(check_gain(gain, self._snr_per_gain))
        elif len(self._unheard):
            self._admit(check_gain(gain, self._snr_per_gain))
        self._remember(gain)
        return self._state

    def _remember(self, gain: Floats) -> None:
        state, scale = self._state, self._snr_per_gain
        snr, cells = state.history.next, state.cells
        if not _gather(gain, cells.aps, cells.users, scale, snr):
            _gather(check_gain(gain, scale), cells.aps, cells.users, scale, snr)
        state.snr = snr
        state.history.slots_seen += 1

    def _start(self, gain: Floats) -> None:
        if self._shape or gain.ndim != 2 or not gain.size:
            expected = self._shape or "(APs, users)"
            raise InputError(f"gain has shape {gain.shape}; give one slot, of shape {expected}.")
        aps, users = gain.shape
        check_size(1, aps, users)
        serving_ap, min_rate = self._given
        self._wanted = None if serving_ap is None else check_serving(serving_ap, aps, users)
        self._min_rate = check_min_rate(
            np.full(users, np.nan) if min_rate is None else min_rate, users
        )
        self._shape = gain.shape
        self._heard = np.zeros(gain.shape if self._wanted is None else 0)
        self._early_gains: deque[Floats] = deque(maxlen=HISTORY_SLOTS)
        self._regroup(np.full(users, -1))

    def _choose_aps(self, gain: Floats) -> None:
        """Follow the mean gain through warm-up: a mean over the whole trace would see ahead."""
        self._heard += gain
        if not np.array_equal(serving := strongest_ap(self._heard), self._serving):
            self._regroup(serving)
        if self.slot < self.warmup:
            self._early_gains.append(gain.copy())
            return
        self._regroup(serving)
        while self._early_gains:
            self._remember(self._early_gains.popleft())

    def _admit(self, gain: Floats) -> None:
        """Add the users that hear their AP for the first time."""
        users = self._unheard
        aps = strongest_ap(gain[:, users]) if self._wanted is None else self._wanted[users]
        if (hears := gain[aps, users] > 0).any():
            serving = self._serving.copy()
            serving[users[hears]] = aps[hears]
            self._regroup(serving)

    def _regroup(self, serving: Ints) -> None:
        average, delivered = np.zeros((2, len(serving)))
        joined = np.full(len(serving), max(0, self.slot - self.warmup))
        if self.slot:
            before = self._state
            average[before.cells.users] = before.average
            delivered[before.cells.users] = before.delivered
            joined[before.cells.users] = before.joined
        cells = Cells.from_serving(serving)
        self._serving, self._policy = serving, None
        may_join = True if self._wanted is None else self._wanted >= 0
        self._unheard = np.flatnonzero((serving < 0) & may_join)
        self._counted = np.zeros(len(cells.users))
        self._state: CellState = CellState(
            cells,
            np.nan_to_num(self._min_rate[cells.users]),
            self._slack_cost,
            fair=bool(np.isnan(self._min_rate).any()),
            rng=self._rng,
            snr=np.zeros((len(cells.aps), len(cells.users)), np.float32),
            history=History(len(cells.aps), len(cells.users)),
            average=average[cells.users],
            delivered=delivered[cells.users],
            joined=joined[cells.users],
        )

    def _transmit(self, state: CellState, power: Floats, user: Ints) -> Allocation:
        cells = state.cells
        power, user = np.ascontiguousarray(power, float), np.ascontiguousarray(user, np.int64)
        aps, users = self._shape
        allocation = Allocation(np.zeros(aps), np.empty(aps, np.int64), np.zeros(users))
        is_valid = power.shape == user.shape == cells.aps.shape and _deliver(
            state.snr, power, user, cells.first, self._counted, state.average
        )
        if not is_valid:
            raise InputError(
                f"In slot {self.slot} the policy returned powers {power} and users {user}. Return, "
                f"for each of the {len(cells.aps)} APs, a share of 0 to 1 and one of its own users."
            )
        if self.slot >= self.warmup:
            state.delivered += self._counted
        _spell_out(power, user, self._counted, cells.aps, cells.users, self.p_max_w, *allocation)
        return allocation


@lean_kernel
def _gather(gain: Floats, aps: Ints, users: Ints, snr_per_gain: float, snr: Floats) -> bool:
    """Write the cells' SNRs, unless some gain is missing or out of range."""
    bad, highest = 0, MAX_SNR / snr_per_gain * (1 + 1e-6)
    for ap in range(gain.shape[0]):
        for user in range(gain.shape[1]):
            bad += not (gain[ap, user] >= 0) & (gain[ap, user] <= highest)
    if bad:
        return False
    for ap in range(len(aps)):
        row = gain[aps[ap]]
        for user in range(len(users)):
            snr[ap, user] = row[users[user]] * snr_per_gain
    return True


@lean_kernel
def _deliver(
    snr: Floats, power: Floats, user: Ints, first: Ints, rate: Floats, average: Floats
) -> bool:
    """Write each user's rate and step its average, unless the decision is not allowed."""
    for ap in range(len(power)):
        if not (power[ap] == 0 or (0 < power[ap] <= 1 and first[ap] <= user[ap] < first[ap + 1])):
            return False
    for each in range(len(rate)):
        rate[each] = 0.0
        average[each] *= 1 - AVERAGING
    for ap in range(len(power)):
        if power[ap] > 0:
            served, interference = user[ap], 1.0
            for other in range(len(power)):
                if other != ap:
                    interference += power[other] * snr[other, served]
            rate[served] = np.log1p(power[ap] * snr[ap, served] / interference) / np.log(2.0)
            average[served] += AVERAGING * rate[served]
    return True


@lean_kernel
def _spell_out(
    power: Floats,
    user: Ints,
    rate: Floats,
    aps: Ints,
    users: Ints,
    p_max_w: float,
    all_power_w: Floats,
    all_user: Ints,
    all_rate: Floats,
) -> None:
    """Write a decision in the input's numbering."""
    for ap in range(len(all_user)):
        all_user[ap] = -1
    for ap in range(len(power)):
        if power[ap] > 0:
            all_power_w[aps[ap]] = power[ap] * p_max_w
            all_user[aps[ap]] = users[user[ap]]
            all_rate[users[user[ap]]] = rate[user[ap]]
