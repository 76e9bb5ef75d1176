"""The slot loop that every cell policy runs through."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.knowledge.adaptation import Adaptation, OuterLoop
from wavefair.cells.knowledge.tracker import Tracker
from wavefair.cells.model.channels import check_power, check_size, real_gain
from wavefair.cells.model.rates import RateTable
from wavefair.cells.model.reports import Reporting
from wavefair.cells.model.state import (
    AVERAGING,
    Cells,
    CellState,
    History,
    hopeless_users,
    rate_alone,
    turns_of_the_faint,
    usual_wait,
)
from wavefair.cells.online.backlogs import Backlogs
from wavefair.cells.online.driver import PolicyDriver
from wavefair.cells.online.inputs import ENDLESS, as_snr, check_amounts, check_reported
from wavefair.cells.online.options import AllocatorOptions
from wavefair.cells.online.radios import (
    Allocation,
    Sending,
    allocation_of,
    rate_model_of,
    send,
)
from wavefair.cells.online.roster import Roster
from wavefair.core.demand import Demand
from wavefair.core.errors import InputError
from wavefair.core.kernel import kernel, lean_kernel
from wavefair.core.ledger import LAST_CALL, Ledger, Terms, Turns
from wavefair.core.lists import grouped, places
from wavefair.core.multipliers import DualRule
from wavefair.core.options import takes
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted

# Without a horizon, minimums fall due after a period. A shorter one could not wait out slow fades.
_PERIOD = 1000
_PERIOD_PER_USER = 40
_PATIENCE = 3.0  # Shannon rates always arrive, so a few losses in a row are a strong sign
_PATIENCE_WITH_TABLE = 10.0  # a table's rates are lost now and then by design
_WAIT_WITH_TABLE = 0.7  # of a given limit: the rest is for sitting out a fade, and for retries
_STEP = 0.2  # of the ledger's multipliers, which the policies without look-ahead follow
_LONGEST_REVIEW = 200  # slots between reviews of who serves whom, once mean gains change little
_WHOLE = 0.8  # of a rate: a smaller shortfall than this leaves is overhead, and no loss
_USUAL_BACK_OFF_DB = 3.0  # where the outer loop starts under rough reports


class Allocator:
    """Decides powers and users one slot at a time, knowing only the reports so far."""

    _shape: tuple[int, ...]  # of the latest gains
    _noise_w: Floats

    @takes(AllocatorOptions)
    def __init__(self, options: AllocatorOptions) -> None:
        """Start at slot 0."""
        slots, warmup, noise_w = options.slots, options.warmup, options.noise_w
        csi_delay, csi_noise_db = options.csi_delay, options.csi_noise_db
        self.p_max_w = check_power("p_max_w", options.p_max_w)
        if not isinstance(noise_w, Mapping):
            noise_w = check_power("noise_w", noise_w)
        self.slots = slots
        self.warmup = warmup
        if slots is not None and warmup >= slots:
            raise InputError(
                f"warmup is {warmup}, which leaves none of the {slots} slots to score."
            )
        self.slot = 0
        self._slack_cost = options.slack_cost
        self._rng = np.random.default_rng(options.seed)
        self._policy = PolicyDriver(options.policy, options.model)
        self._given = options.serving_ap, options.min_rate, noise_w
        self._max_wait = options.max_wait
        self._roster: Roster | None = None
        self._next_review = 0
        self._unbooked: Sending | None = None  # the last slot, until the next step
        self._arrived: Floats | None = None  # the part of each of its transmissions, if told
        self._backlogs: Backlogs | None = None
        self.sets_aside = options.slack_cost is None
        """Whether users that are hopeless even alone are served only as their waits require."""

        self.rate_model = rate_model_of(options.rate_table)
        told = Reporting(csi_delay or 0, 1, csi_noise_db or 0.0)
        is_plain = self._policy.takes_reports_as_exact
        self._tracker = Tracker(
            told.delay,
            csi_noise_db,
            predicts=not is_plain,
            weights=self._policy.report_weights,
        )
        if slots is not None and told.delay >= slots:
            raise InputError(
                f"csi_delay is {told.delay}, so no report comes within the {slots} slots."
            )
        self._adaptation: Adaptation | OuterLoop | None = None
        if isinstance(table := self.rate_model, RateTable):
            self._adaptation = (
                OuterLoop(table, 0 if told.is_exact else _USUAL_BACK_OFF_DB)
                if is_plain
                else Adaptation(table, self._tracker if csi_delay is None else None)
            )

    def step(
        self,
        gain: ArrayLike,
        users: Sequence[Hashable] | None = None,
        *,
        reported: ArrayLike | None = None,
        queues: ArrayLike | None = None,
    ) -> Allocation:
        """Decide the next slot.

        Parameters
        ----------
        gain : ([num_subbands,] num_aps, num_users)
            The latest reports, as linear gains; NaN is not heard.
        users
            Each column's id, so that users can join and leave. By default the users are those of
            the last slot, and at first 0, 1, 2...
        reported : ([num_subbands,] num_aps, num_users)
            Which gains are new. The others are ignored, and keep their estimates.
        queues : (num_users,)
            What waits for each user [bit/s/Hz times slots]. By default all always have data.
        """
        if self.slot == self.slots:
            raise InputError(f"All {self.slots} slots are decided. Leave `slots` out to run on.")
        state = self._observe(real_gain(gain), users, reported, queues)
        cells = state.cells
        shape = state.subband_snr.shape[:2]
        power: ArrayLike
        user: ArrayLike
        if self.slot < self.warmup or not len(cells.aps):
            turns = self.slot + np.arange(shape[0])[:, None]
            power = np.ones(shape)
            user = cells.first[:-1] + turns % cells.load
        else:
            power, user = self._policy.decide(self._priced(state))
        self._unbooked = send(state, self._adaptation, power, user)
        self.slot += 1
        return allocation_of(self._unbooked, state, self._p_max_w, self._shape)

    def feedback(self, rate: ArrayLike) -> None:
        """Tell what each user really received in the last slot, in place of what was expected.

        With subbands, give each user's mean over them, or better (num_subbands, num_users).
        A user that was not served must have 0.
        """
        if self._roster is None or self._unbooked is None:
            raise InputError("There is no slot to give feedback on. Call step first.")
        sending, state = self._unbooked, self._state
        told = check_amounts("rates", rate, len(self._roster.ids), len(sending.user))
        band, user = _first_unserved(told, state.cells.users, sending.user)
        if user >= 0:
            where = f" on subband {band}" if len(told) > 1 else ""
            raise InputError(
                f"Feedback gives user {self._roster.ids[user]!r} a rate of {told[band, user]:g}"
                f"{where}, but the last slot sent it nothing. Give 0 for a user that was not "
                "served, in the order of the gains' columns."
            )
        self._arrived = np.empty_like(sending.sent)
        _compare(told, state.cells.users, sending, self._arrived)
        if state.backlog is not None:
            np.minimum(sending.delivered, state.backlog, out=sending.delivered)

    @property
    def csi_delay(self) -> float:
        """How many slots late the reports are taken to be."""
        return self._tracker.delay

    @property
    def csi_noise_db(self) -> float:
        """How noisy the reports are taken to be [dB]."""
        return self._tracker.noise_db

    @property
    def serving_ap(self) -> Ints:
        """Each user's AP; -1 for a user that has not yet heard it. Empty before the first slot."""
        return self._roster.serving.copy() if self._roster else np.empty(0, int)

    @property
    def multipliers(self) -> Floats:
        """What each user's minimum adds to its weight; 0 under a policy that has none."""
        found = np.zeros(len(self.serving_ap))
        if self._roster:
            cells = self._state.cells
            found[cells.users] = self._policy.multipliers(cells)
        return found

    def __repr__(self) -> str:
        parts = [f"policy {self._policy.name}", f"{counted(self.slot, 'slot')} decided"]
        if self._roster:
            parts += [counted(self._shape[-2], "AP"), counted(self._shape[-1], "user")]
        return f"Allocator({', '.join(parts)})"

    def _priced(self, state: CellState) -> CellState:
        state.elapsed = self.slot - self.warmup
        state.remaining = None if self.slots is None else self.slots - self.slot
        if self._backlogs and state.backlog is not None:
            self._backlogs.charge(state.backlog, self._min_rate, state.ledger)
        state.prices = cast(Demand, state.ledger).price(self._is_up)
        if self._has_faint:
            state.prices.urgency[:] += LAST_CALL * (self._is_up & turns_of_the_faint(state))
        return state

    def _observe(
        self,
        gain: Floats,
        users: Sequence[Hashable] | None,
        reported: ArrayLike | None,
        queues: ArrayLike | None,
    ) -> CellState:
        """Check a slot's input, and only then take it in."""
        roster = self._roster
        known = roster.ids if roster else tuple(range(gain.shape[-1])) if gain.ndim else ()
        ids = known if users is None else tuple(users)
        shape = (*(self._shape if roster else gain.shape)[:-1], len(ids))
        if gain.shape != shape or gain.ndim not in (2, 3) or 0 in shape[:-1]:
            expected = shape if roster else "(APs, users) or (subbands, APs, users)"
            raise InputError(f"gain has shape {gain.shape}; give one slot, of shape {expected}.")
        if is_new := roster is None or ids != roster.ids:
            check_size(1, *shape)
            roster = roster or Roster(shape[-2], ids, *self._given)
            self._p_max_w = np.full(shape[-2], check_power("p_max_w", self.p_max_w, shape[-2]))
        assert roster is not None
        noise_w = roster.noise_w(ids) if is_new else self._noise_w
        mask = check_reported(reported, shape)
        snr = as_snr(gain, mask, self._p_max_w, noise_w)
        backlog = None if queues is None else check_amounts("queues", queues, len(ids))[0]
        if is_new:
            self._tracker.regroup(snr.shape, roster.enrol(ids, self.slot))
            self._shape, self._noise_w = shape, noise_w
        self._book()
        return self._take_in(roster, *self._tracker.update(snr, mask), backlog, is_new)

    def _take_in(
        self,
        roster: Roster,
        snr: Floats,
        variance: Floats | None,
        backlog: Floats | None,
        is_new: bool,
    ) -> CellState:
        reviews = self.slot >= self._next_review or self.slot == self.warmup
        if reviews:
            self._next_review = self.slot + min(4 + self.slot // 4, _LONGEST_REVIEW)
        if roster.listen(snr, reviews=reviews) or is_new:
            self._regroup(roster, snr)
            reviews = True
        state = self._state
        cells, state.subband_snr = state.cells, state.history.next
        _gather(snr, cells.aps, cells.users, state.subband_snr)
        state.history.slots_seen += 1
        state.variance = None if variance is None else np.empty_like(state.subband_snr)
        if variance is not None:
            _gather(variance, cells.aps, cells.users, state.variance)  # type: ignore[arg-type]
        if self._adaptation:
            self._adaptation.correct(state.subband_snr, cells.ap_of)
        self._is_up: Bools = np.empty(len(cells.users), bool)
        _find_up(state.subband_snr, cells.ap_of, self.rate_model.least_sinr, self._is_up)
        if backlog is None and self._backlogs:
            backlog = np.full(len(roster.ids), ENDLESS)
        if backlog is not None:
            self._backlogs = self._backlogs or Backlogs(len(cells.users))
            state.backlog = backlog[cells.users]
            self._is_up &= state.backlog > 0
        if reviews:
            mean = roster.mean_snr[cells.aps[cells.ap_of], cells.users]
            alone = rate_alone(self.rate_model, np.tile(mean, (len(snr), 1))) * state.ledger.chance
            state.is_faint = (mean < self.rate_model.least_sinr) & (len(snr) > 1)
            self._has_faint = bool(state.is_faint.any())
            state.is_hopeless = hopeless_users(alone, state.min_rate, cells) & self.sets_aside
        return state

    def _book(self) -> None:
        if self._unbooked is None:
            return
        state, sending = self._state, self._unbooked
        promised = sending.promised
        delivered = sending.delivered
        if self._adaptation and self._arrived is not None:
            self._adaptation.learn(sending.user, sending.chance, self._arrived)
        state.average += AVERAGING * (delivered - state.average)
        if self.slot > self.warmup:
            state.ledger.book(promised, delivered)
            if state.ledger.slots_left == 0:
                state.ledger.renew()
            state.delivered += delivered
            state.recent[state.elapsed % len(state.recent)] = delivered
            if self._backlogs:
                self._backlogs.serve(delivered)
        self._unbooked = self._arrived = None

    def _regroup(self, roster: Roster, heard: Floats) -> None:
        """Take new users or APs into account. The users that stay keep all that is known."""
        cells = Cells.from_serving(roster.serving)
        ids, min_rate = [roster.ids[user] for user in cells.users], roster.min_rate[cells.users]
        snr, self._min_rate = heard[:, cells.aps[:, None], cells.users], np.nan_to_num(min_rate)
        ledger, history = (
            self._ledger_for(cells, len(snr), self._min_rate.copy()),
            History(*snr.shape),
        )
        was_at, usual_variance = np.full(len(ids), -1), 0.0
        sums: Floats
        sums, recent = (
            np.zeros((2, len(ids))),
            np.zeros((usual_wait(cells).max(initial=1), len(ids))),
        )
        if self._roster is not None:
            old = self._state
            was_at, usual_variance = places(ids, old.user_ids), old.usual_variance
            if old.user_ids:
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
        self._roster = roster
        if self._adaptation:
            self._adaptation.regroup(len(snr), was_at)
        if self._backlogs:
            self._backlogs.regroup(was_at)
        self._state: CellState = CellState(
            cells=cells,
            user_ids=ids,
            min_rate=ledger.minimum,
            slack_cost=self._slack_cost,
            fair=bool(np.isnan(roster.min_rate).any()),
            rng=self._rng,
            rate_model=self.rate_model,
            usual_variance=usual_variance,
            snr=snr[0],
            subband_snr=snr,
            history=history,
            average=sums[0].copy(),
            delivered=sums[1].copy(),
            recent=recent,
            ledger=ledger,
        )

    def _ledger_for(self, cells: Cells, bands: int, min_rate: Floats) -> Ledger:
        load, max_wait = cells.load[cells.ap_of], usual_wait(cells)
        turns = -(-load // bands)
        if self._max_wait is not None:  # a crowd that cannot keep it still takes turns
            aim = int(self._max_wait * (_WAIT_WITH_TABLE if self._adaptation else 1))
            max_wait = np.where(turns > self._max_wait + 1, turns, np.maximum(aim, turns - 1))
        terms = Terms(
            horizon=self.slots and self.slots - self.warmup,
            period=max(_PERIOD, _PERIOD_PER_USER * int(load.max(initial=0))),
            is_whole=False,
            patience=_PATIENCE_WITH_TABLE if self._adaptation else _PATIENCE,
            rule=DualRule(step=_STEP, slack_cost=self._slack_cost or math.inf),
        )
        members = grouped(cells.ap_of, np.arange(len(load)), len(cells.aps))
        groups = Turns(members, np.full(len(cells.aps), bands))
        return Ledger(min_rate, max_wait.astype(float), groups, terms)


@lean_kernel
def _gather(values: Floats, aps: Ints, users: Ints, found: Floats) -> None:
    for band in range(len(values)):
        for ap in range(len(aps)):
            row = values[band, aps[ap]]
            for user in range(len(users)):
                found[band, ap, user] = row[np.uint64(users[user])]


@lean_kernel
def _find_up(snr: Floats, ap_of: Ints, least_sinr: float, is_up: Bools) -> None:
    """Say who could receive something, with all of its AP's power on its best subband."""
    for user in range(len(ap_of)):
        best = 0.0
        for band in range(len(snr)):
            best = max(best, snr[band, ap_of[user], user])
        is_up[user] = best * len(snr) > least_sinr


@kernel
def _first_unserved(told: Floats, users: Ints, served: Ints) -> tuple[int, int]:
    """Return the row and column of a rate that no transmission can have carried, or -1s."""
    is_served = np.zeros(told.shape, np.bool_)
    for band, ap in np.ndindex(served.shape):
        if served[band, ap] >= 0:
            is_served[band % len(told), users[served[band, ap]]] = True
    for band, user in np.ndindex(told.shape):
        if told[band, user] > 0 and not is_served[band, user]:
            return band, user
    return -1, -1


@lean_kernel
def _compare(told: Floats, users: Ints, sending: Sending, arrived: Floats) -> None:
    """Book what each user received, and write the part of each transmission that arrived."""
    promised = sending.promised
    delivered = sending.delivered
    for each in range(len(users)):
        delivered[each] = 0
        for band in range(len(told)):
            delivered[each] += told[band, users[each]] / len(told)
    for band in range(len(arrived)):
        for ap in range(arrived.shape[1]):
            served = sending.user[band, ap]
            if served >= 0:
                part = delivered[served] / max(promised[served], 1e-300)
                if len(told) == len(arrived):  # a transmission arrives whole, or not at all
                    part = 1.0 * (told[band, users[served]] > 0)
                else:  # a small shortfall is overhead
                    part = 1.0 if part > _WHOLE else part
                arrived[band, ap] = part
