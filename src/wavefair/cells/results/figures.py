"""Every figure that follows from a run's decisions and the true gains."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavefair.cells.model.channels import Channels, strongest_ap
from wavefair.cells.model.state import Cells, hopeless_users, rate_alone, usual_wait
from wavefair.cells.online.trace import Decisions, Setting
from wavefair.cells.results.common_rate import common_factor
from wavefair.cells.results.reuse import ReusePlans
from wavefair.cells.results.scoring import (
    OVERLOADED,
    Score,
    can_decode,
    own_snr,
    proven_loads,
    score,
)
from wavefair.core.recording import MultiplierHistory
from wavefair.core.types import Bools, Floats, Ints

GIVEN = "given"
"""The policy of an allocation that is only checked, whose reports are not known."""

_GRACE = 0.2  # of the usual wait: traffic that arrives later need not be served by the end
_SAMPLED_SLOTS = 64  # of a trace, for mean signals that only explain a shortfall


class Signals(NamedTuple):
    """Each user's mean SNR, and its SINR with every AP at full power; NaN if unreachable."""

    snr_db: Floats
    sinr_db: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CellFigures:
    """The part of a `CellResult` that its verdict is drawn from. Rates are in bit/s/Hz.

    Attributes
    ----------
    decision_time_s
        CPU time for each scored slot.
    """

    setting: Setting
    decisions: Decisions
    slack_cost: float | None
    policy: str
    decision_time_s: float
    multiplier_history: MultiplierHistory

    @property
    def channels(self) -> Channels:
        return self.setting.channels

    @cached_property
    def serving_ap(self) -> Ints:
        """Each user's given AP, else the last that served it, else its loudest; -1 if unheard.

        It follows from the decisions, so a run and a check of its file agree on it.
        """
        channels = self.channels
        bands = channels.bands[:1] if channels.is_static else channels.bands
        loudest = bands.max(axis=(0, 1)) * channels.snr_per_gain
        serving = channels.serving_ap
        if serving is None:
            serving = strongest_ap(loudest)
            is_on = self.user >= 0
            serving[self.user[is_on]] = np.nonzero(is_on)[-1]
        return np.where(loudest[serving, np.arange(len(serving))] > 0, serving, -1)

    @cached_property
    def cells(self) -> Cells:
        return Cells.from_serving(self.serving_ap)

    @property
    def power_w(self) -> Floats:
        """(num_slots, [num_subbands,] num_aps): each AP's power [W], warm-up included."""
        return self.decisions.power_w

    @property
    def user(self) -> Ints:
        """The user that each AP served, or -1, in the shape of `power_w`."""
        return self.decisions.user

    @property
    def sent(self) -> Floats | None:
        """The rate that each AP chose, in the shape of `power_w`; None without a rate table."""
        return self.decisions.sent

    @property
    def min_rate(self) -> Floats:
        """Each user's minimum; 0 for none."""
        return np.nan_to_num(self.setting.min_rate)

    @property
    def required(self) -> Floats:
        """The mean rate that each user is owed: its minimum, or less if it has little to send."""
        return self._score.required

    @property
    def max_wait(self) -> int | None:
        return self.setting.max_wait

    @property
    def warmup(self) -> int:
        return self.setting.warmup

    @property
    def seed(self) -> int:
        return self.setting.seed

    @property
    def backlog(self) -> Floats:
        """What still waits for each user at the end, given arrivals [bit/s/Hz times slots]."""
        return self._score.backlog

    @property
    def mean_delay(self) -> Floats:
        """The slots that each user's arrivals waited, or have waited so far; NaN without any."""
        arrived = self.rates + self.backlog / self.scored_slots
        return self._score.waiting / np.where(arrived > 0, arrived, np.nan)

    @property
    def busy_share(self) -> Floats:
        """The part of the scored slots in which each user had data, given arrivals."""
        return self._score.busy_share

    @cached_property
    def lost_part(self) -> float:
        """The part of the rates that were sent which did not arrive."""
        sent = 0.0 if self.sent is None else self.sent[self.warmup :].sum()
        if not sent:
            return 0.0
        rates = self.rates
        if self.setting.arrivals is not None:  # a queue that runs empty is no loss
            rates = self._scored(replace(self.setting, arrivals=None)).rates
        arrived = rates.sum() * self.scored_slots * self.channels.num_subbands
        return max(0.0, round(1 - arrived / sent, 9))

    @cached_property
    def signal_db(self) -> Signals:
        """Each user's mean SNR, and its SINR with every AP at full power."""
        channels = self.channels
        cells = self.cells
        step = -(-self.scored_slots // _SAMPLED_SLOTS)
        mean_gain = channels.bands[self.warmup :: step].mean(axis=(0, 1), dtype=float)
        heard = (mean_gain * channels.snr_per_gain)[cells.aps[:, None], cells.users]
        own = (heard * cells.membership).sum(axis=0)
        interference = (heard * (1 - cells.membership)).sum(axis=0)

        def in_db(ratio: Floats) -> Floats:
            by_user = np.full(channels.num_users, np.nan)
            by_user[cells.users] = np.where(ratio > 0, ratio, np.nan)
            return 10 * np.log10(by_user)

        return Signals(snr_db=in_db(own), sinr_db=in_db(own / (1 + interference)))

    @cached_property
    def ap_loads(self) -> Floats:
        """The share of each AP's slots that its users' minimums need, at least."""
        if not self.required.any():
            return np.zeros(self.channels.num_aps)
        return proven_loads(self.setting, self.cells, self.required)

    @property
    def rates(self) -> Floats:
        """Each user's mean rate over the scored slots."""
        return self._score.rates

    @property
    def longest_wait(self) -> Floats:
        """Each user's most slots in a row without service; infinite if it is unreachable."""
        return np.where(self.unreachable, np.inf, self._score.longest_wait)

    @property
    def worst_wait(self) -> int:
        """The longest wait of any reachable user."""
        return int(self.longest_wait.max(where=np.isfinite(self.longest_wait), initial=0))

    @property
    def late(self) -> Bools:
        """Whether a reachable user waited longer than a `max_wait` that was given."""
        return (self.longest_wait > self._longest_allowed) & np.isfinite(self.longest_wait)

    @property
    def users_late(self) -> int:
        return int(self.late.sum())

    @cached_property
    def hopeless(self) -> Bools:
        """The users that were set aside: even alone, they could not get their minimum."""
        cells = self.cells
        found = np.zeros(self.channels.num_users, bool)
        if not self.users_short:
            return found
        model = self.setting.rate_model
        alone = np.sum([rate_alone(model, snr).sum(0) for snr in own_snr(self.setting, cells)], 0)
        found[cells.users] = hopeless_users(
            alone / self.scored_slots, self.required[cells.users], cells
        )
        return (found | self.out_of_range) & self.short & ~self.unreachable

    @property
    def slack(self) -> Floats:
        """How far each user fell below its minimum."""
        return np.where(self.short, self.required - self.rates, 0.0)

    @property
    def short(self) -> Bools:
        return self.rates < self.required * (1 - 1e-9)

    @property
    def unreachable(self) -> Bools:
        """The users that never heard their AP."""
        return self.serving_ap < 0

    @cached_property
    def out_of_range(self) -> Bools:
        """The users that no allocation could serve: unreachable, or always below the table."""
        found = np.ones(self.channels.num_users, bool)
        found[self.cells.users] = ~can_decode(self.setting, self.cells)
        return found

    @property
    def users_short(self) -> int:
        return int(self.short.sum())

    @property
    def mean_rate(self) -> float:
        return float(self.rates.mean())

    @property
    def p5_rate(self) -> float:
        return float(np.percentile(self.rates, 5))

    @property
    def objective(self) -> float | None:
        """The sum of rates less the cost of the slack; None without a slack cost."""
        return None if self.slack_cost is None else self.objective_at(self.slack_cost)

    def objective_at(self, slack_cost: float) -> float:
        return float(self.rates.sum() - slack_cost / 2 * np.square(self.slack).sum())

    @cached_property
    def overloaded_aps(self) -> Ints:
        """The APs that could not meet their users' minimums even with all others silent."""
        if not self.users_short:
            return np.empty(0, int)
        loads = self.ap_loads
        return np.argsort(-loads, kind="stable")[: np.count_nonzero(loads > OVERLOADED)]

    @property
    def scored_slots(self) -> int:
        return self.channels.num_slots - self.warmup

    @cached_property
    def common_rate(self) -> float:
        """The rate that the default policy gave all reachable users at once, when asked to.

        A check runs no policy, and gives that of a fixed reuse plan.
        """
        if self.unreachable.all():
            return 0.0
        found = 0.0
        if self.policy != GIVEN:
            found = common_factor(self.setting, self.serving_ap, 1.0 * ~self.unreachable)
        else:
            plans = ReusePlans(self.setting, self.cells)
            if plans.rate_alone.all():
                found = plans.common_factor(np.ones(len(self.cells.users)))
        return max(found, float(self.rates[~self.unreachable].min()))

    @cached_property
    def _score(self) -> Score:
        return self._scored(self.setting)

    def _scored(self, setting: Setting) -> Score:
        grace = np.zeros(self.channels.num_users)
        grace[self.cells.users] = np.minimum(_GRACE * usual_wait(self.cells), self._longest_allowed)
        return score(setting, self.decisions, grace)

    @property
    def _longest_allowed(self) -> float:
        return np.inf if self.max_wait is None else self.max_wait

    @property
    def most_users_in_need(self) -> int:
        """The most users that are owed something, at one AP."""
        in_need = self.serving_ap[(self.required > 0) & ~self.unreachable]
        return int(np.bincount(in_need).max(initial=0))
