"""The slot loop that every cell policy runs through."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import (
    check_gain,
    check_power,
    check_size,
    real_gain,
)
from wavefair.cells.model.state import (
    AVERAGING,
    CellPolicy,
    Cells,
    CellState,
    History,
    hopeless_users,
    usual_wait,
)
from wavefair.cells.online.policies import POLICIES
from wavefair.cells.online.roster import PerUser, Roster
from wavefair.core.demand import Demand
from wavefair.core.errors import InputError, check_count, check_positive
from wavefair.core.files import FilePath
from wavefair.core.kernel import lean_kernel
from wavefair.core.ledger import Ledger, Terms, Turns
from wavefair.core.limits import check_max_wait
from wavefair.core.lists import grouped, places
from wavefair.core.multipliers import DualRule
from wavefair.core.policies import make_policy
from wavefair.core.types import Floats, Ints
from wavefair.models.radio import shannon
from wavefair.models.store import Model

_PERIOD, _PERIOD_PER_USER = 1000, 40  # a shorter one could not wait out slow fades
_PATIENCE = 3.0  # rates are chosen to arrive, so a few losses in a row are a strong sign
_STEP = 0.07
_LONGEST_REVIEW = 200  # slots between reviews of who serves whom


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
    serving_ap
        Each user's AP, in order or by id. By default, the one that it has heard best so far.
    min_rate
        Minimum mean rate [bit/s/Hz]: one for all, or each user's, in order or by id. The sum of
        rates is then the utility. While any user has none, it is proportional fairness.
    max_wait
        The most slots in a row that a user goes unserved. By default the aim is 100, or 10 for
        each user of its AP if that is more.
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
        serving_ap: PerUser = None,
        min_rate: PerUser = None,
        max_wait: int | None = None,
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
        self._policy: CellPolicy = make_policy(POLICIES, policy, model=model)
        self._is_foreign = not isinstance(policy, str)
        self._given, self._max_wait = (serving_ap, min_rate), check_max_wait(max_wait)
        self._roster: Roster | None = None
        self._next_review = 0
        self._own_pairs: Ints = np.empty(0, int)  # of each user and its AP, in the flat SNRs
        self._started: Cells | None = None  # the cells that the policy knows
        self._unbooked: Floats | None = None  # the last slot's rates, until the next step

    def step(self, gain: ArrayLike, users: Sequence[Hashable] | None = None) -> Allocation:
        """Decide the next slot from its (num_aps, num_users) linear gains; NaN is not heard.

        `users` gives each column's id, so that users can join and leave. By default the users
        are those of the last slot, and at first 0, 1, 2...
        """
        if self.slot == self.slots:
            raise InputError(f"All {self.slots} slots are decided. Leave `slots` out to run on.")
        state = self._observe(check_gain(real_gain(gain), self._snr_per_gain), users)
        cells = state.cells
        power: Floats
        user: Ints
        if self.slot < self.warmup or not len(cells.aps):
            power, user = np.ones(len(cells.aps)), cells.first[:-1] + self.slot % cells.load
        else:
            state.elapsed = self.slot - self.warmup
            state.remaining = None if self.slots is None else self.slots - self.slot
            snr, demand = state.snr, cast(Demand, state.ledger)
            state.prices = demand.price(snr.ravel()[self._own_pairs] > 0)
            if self._is_foreign:  # it may write to what it is shown
                state.snr = snr.copy()
            if self._started is not cells and hasattr(self._policy, "start"):
                self._policy.start(state)
            power, user = self._policy.decide(state)
            state.snr, self._started = snr, cells
        allocation = self._transmit(state, power, user)
        self.slot += 1
        return allocation

    def feedback(self, rate: ArrayLike) -> None:
        """Replace the last slot's Shannon rates by the (num_users,) rates really delivered."""
        if self._roster is None or self._unbooked is None:
            raise InputError("There is no slot to give feedback on. Call step first.")
        rate, users = np.asarray(rate, float), len(self._roster.ids)
        if rate.shape != (users,) or not (np.isfinite(rate) & (rate >= 0)).all():
            raise InputError(f"Give {users} finite rates of at least 0, one for each user.")
        self._unbooked[1] = rate[self._state.cells.users]

    @property
    def serving_ap(self) -> Ints:
        """Each user's AP; -1 for a user that has not yet heard it. Empty before the first slot."""
        return self._roster.serving.copy() if self._roster else np.empty(0, int)

    @property
    def multipliers(self) -> Floats:
        """What each user's minimum adds to its weight; 0 under a policy that has none."""
        found = np.zeros(len(self.serving_ap))
        if self._roster and self._started is self._state.cells:
            found[self._state.cells.users] = getattr(self._policy, "multipliers", 0)
        return found

    def _observe(self, gain: Floats, users: Sequence[Hashable] | None) -> CellState:
        roster = self._roster
        known = roster.ids if roster else tuple(range(gain.shape[-1])) if gain.ndim else ()
        ids = known if users is None else tuple(users)
        aps = len(roster.mean_gain) if roster else len(gain) if gain.ndim else 0
        if gain.shape != (aps, len(ids)):
            expected = (aps, len(ids)) if roster or users is not None else "(APs, users)"
            raise InputError(f"gain has shape {gain.shape}; give one slot, of shape {expected}.")
        was_at = None
        if roster is None or ids != roster.ids:
            check_size(1, *gain.shape)
            roster = roster or Roster(aps, ids, *self._given)
            was_at = roster.enrol(ids, self.slot)
        self._book()
        reviews = self.slot >= self._next_review or self.slot == self.warmup
        if reviews:
            self._next_review = self.slot + min(4 + self.slot // 4, _LONGEST_REVIEW)
        if roster.listen(gain, reviews=reviews) or was_at is not None:
            self._regroup(roster, gain)
            reviews = True
        state = self._state
        cells, state.snr = state.cells, state.history.next
        _gather(gain, cells.aps, cells.users, self._snr_per_gain, state.snr)
        state.history.slots_seen += 1
        if reviews:
            snr = roster.mean_gain[cells.aps[cells.ap_of], cells.users] * self._snr_per_gain
            alone = shannon(snr) * state.ledger.chance
            state.is_hopeless = hopeless_users(alone, state.min_rate, cells) & (
                not state.slack_cost
            )
        return state

    def _book(self) -> None:
        if self._unbooked is None:
            return
        state, (promised, delivered) = self._state, self._unbooked
        state.average += AVERAGING * (delivered - state.average)
        if self.slot > self.warmup:
            if state.ledger.slots_left == 0:
                state.ledger.renew()
            state.ledger.book(promised, delivered)
            state.delivered += delivered
            state.recent[state.elapsed % len(state.recent)] = delivered
        self._unbooked = None

    def _regroup(self, roster: Roster, gain: Floats) -> None:
        """Take new users or APs into account. The users that stay keep all that is known."""
        cells = Cells.from_serving(roster.serving)
        ids, min_rate = [roster.ids[user] for user in cells.users], roster.min_rate[cells.users]
        snr = (gain[cells.aps[:, None], cells.users] * self._snr_per_gain).astype(np.float32)
        ledger, history = self._ledger_for(cells, np.nan_to_num(min_rate)), History(*snr.shape)
        sums: Floats
        sums, recent = (
            np.zeros((2, len(ids))),
            np.zeros((usual_wait(cells).max(initial=1), len(ids))),
        )
        if self._roster is not None:
            old = self._state
            was_at = places(ids, old.user_ids)
            history = old.history.regrouped(places(cells.aps, old.cells.aps), was_at, snr)
            ledger.take_over(old.ledger, was_at)
            if self.slots is not None:  # a mean counts the slots in which a user went unheard
                listed_slots = self.slots - np.maximum(roster.listed_at[cells.users], self.warmup)
                ledger.owed[was_at < 0] = (ledger.minimum * listed_slots)[was_at < 0]
            sums = np.pad([old.average, old.delivered], ((0, 0), (0, 1)))[:, was_at]
            kept = old.elapsed - np.arange(min(len(recent), len(old.recent)))
            recent[kept % len(recent)] = np.pad(old.recent, ((0, 0), (0, 1)))[
                kept % len(old.recent)
            ][:, was_at]
        self._roster, self._started = roster, None
        self._own_pairs = cells.ap_of * len(ids) + np.arange(len(ids))
        self._state: CellState = CellState(
            cells=cells,
            user_ids=ids,
            min_rate=ledger.minimum,
            slack_cost=self._slack_cost,
            fair=bool(np.isnan(roster.min_rate).any()),
            rng=self._rng,
            snr=snr,
            history=history,
            average=sums[0].copy(),
            delivered=sums[1].copy(),
            recent=recent,
            ledger=ledger,
        )

    def _ledger_for(self, cells: Cells, min_rate: Floats) -> Ledger:
        load, max_wait = cells.load[cells.ap_of], usual_wait(cells)
        if self._max_wait is not None:  # a crowd that cannot keep it still takes turns
            max_wait = np.where(load > self._max_wait + 1, load, self._max_wait)
        terms = Terms(
            horizon=self.slots and self.slots - self.warmup,
            period=max(_PERIOD, _PERIOD_PER_USER * int(load.max(initial=0))),
            is_whole=False,
            patience=_PATIENCE,
            rule=DualRule(step=_STEP, slack_cost=self._slack_cost or math.inf),
        )
        turns = Turns(
            grouped(cells.ap_of, np.arange(len(load)), len(cells.aps)), np.ones_like(cells.aps)
        )
        return Ledger(min_rate, max_wait.astype(float), turns, terms)

    def _transmit(self, state: CellState, power: Floats, user: Ints) -> Allocation:
        cells, (aps, users) = state.cells, cast(Roster, self._roster).mean_gain.shape
        power, user = np.ascontiguousarray(power, float), np.ascontiguousarray(user, np.int64)
        rates = np.zeros((2, len(cells.users)))  # promised and delivered
        if not (
            power.shape == user.shape == cells.aps.shape
            and _deliver(state.snr, power, user, cells.first, rates)
        ):
            raise InputError(
                f"In slot {self.slot} the policy returned powers {power} and users {user}. Return, "
                f"for each of the {len(cells.aps)} APs, a share of 0 to 1 and one of its own users."
            )
        self._unbooked, is_on = rates, power > 0
        allocation = Allocation(np.zeros(aps), np.full(aps, -1), np.zeros(users))
        allocation.power_w[cells.aps] = power * self.p_max_w
        allocation.user[cells.aps[is_on]] = cells.users[user[is_on]]
        allocation.rate[cells.users] = rates[0]
        return allocation


@lean_kernel
def _gather(gain: Floats, aps: Ints, users: Ints, snr_per_gain: float, snr: Floats) -> None:
    for ap in range(len(aps)):
        row = gain[aps[ap]]
        for user in range(len(users)):
            snr[ap, user] = row[users[user]] * snr_per_gain


@lean_kernel
def _deliver(snr: Floats, power: Floats, user: Ints, first: Ints, rates: Floats) -> bool:
    """Write each served user's rate in both rows, unless the decision is not allowed."""
    for ap in range(len(power)):
        if not (power[ap] == 0 or (0 < power[ap] <= 1 and first[ap] <= user[ap] < first[ap + 1])):
            return False
    for ap in range(len(power)):
        if power[ap] > 0:
            served, interference = user[ap], 1.0
            for other in range(len(power)):
                if other != ap:
                    interference += power[other] * snr[other, served]
            rate = np.log1p(power[ap] * snr[ap, served] / interference) / np.log(2.0)
            rates[0, served] = rates[1, served] = rate
    return True
