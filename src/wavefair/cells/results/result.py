"""What a run of power control and user selection delivered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import Cells, hopeless_users
from wavefair.cells.results.common_rate import common_factor
from wavefair.cells.results.scoring import Score, proven_loads, rates_alone, score
from wavefair.core.recording import MultiplierHistory
from wavefair.core.types import Bools, Floats, Ints, Status
from wavefair.core.words import timed

_NAMED = 5
_ESTIMATED = 0.85  # the common fraction is an estimate, so this much of it counts as given


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CellResult:
    """Decisions, and every figure that follows from them. Rates are in bit/s/Hz.

    Attributes
    ----------
    power_w, user : (num_slots, num_aps)
        Each AP's power [W] and the user that it served, or -1. Warm-up slots are included.
    serving_ap : (num_users,)
        Each user's last AP; -1 for a user that never heard it.
    min_rate : (num_users,)
        Each user's minimum; 0 for none.
    decision_time_s
        CPU time for each scored slot.
    """

    channels: Channels
    power_w: Floats
    user: Ints
    serving_ap: Ints
    min_rate: Floats
    max_wait: int | None
    slack_cost: float | None
    warmup: int
    policy: str
    seed: int
    decision_time_s: float
    multiplier_history: MultiplierHistory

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
        limit = np.inf if self.max_wait is None else self.max_wait
        return (self.longest_wait > limit) & np.isfinite(self.longest_wait)

    @property
    def users_late(self) -> int:
        return int(self.late.sum())

    @cached_property
    def hopeless(self) -> Bools:
        """The users that were set aside: even alone, they could not get their minimum."""
        cells, found = self._cells, np.zeros(self.channels.num_users, bool)
        alone = np.sum([each.sum(0) for each in rates_alone(self.channels, cells, self.warmup)], 0)
        found[cells.users] = hopeless_users(
            alone / self.scored_slots, self.min_rate[cells.users], cells
        )
        return found & self.short

    @property
    def slack(self) -> Floats:
        """How far each user fell below its minimum."""
        return np.where(self.short, self.min_rate - self.rates, 0.0)

    @property
    def short(self) -> Bools:
        return self.rates < self.min_rate * (1 - 1e-9)

    @property
    def unreachable(self) -> Bools:
        """The users that never heard their AP."""
        return self.serving_ap < 0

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
        loads = proven_loads(self.channels, self._cells, self.min_rate, self.warmup)
        return np.argsort(-loads, kind="stable")[: np.count_nonzero(loads > 1 + 1e-9)]

    @property
    def reason(self) -> str | None:
        """Why the minimums are proven infeasible: `overloaded` or `too_few_slots`, if they are."""
        if len(self.overloaded_aps) or (self.unreachable & self.short).any():
            return "overloaded"
        if self.users_late and self._cells.load.max() > self._most_turns:
            return "overloaded"
        return "too_few_slots" if self._most_users_in_need > self.scored_slots else None

    @property
    def status(self) -> Status:
        """`relaxed` takes a proof that too much was asked, and the common fraction delivered."""
        if not (self.users_short or self.users_late):
            return "met"
        return "relaxed" if self.reason and self._gave_its_grants else "missed"

    @property
    def scored_slots(self) -> int:
        return self.channels.num_slots - self.warmup

    @cached_property
    def common_rate(self) -> float:
        """The rate that all reachable users look able to get at once: an estimate, not a bound."""
        if self.unreachable.all():
            return 0.0
        estimate = common_factor(
            self.channels, self._cells, np.ones(len(self._cells.users)), self.warmup
        )
        return max(estimate, float(self.rates[~self.unreachable].min()))

    def summary(self, *, slot_ms: float | None = None) -> str:
        channels = self.channels
        lines = [
            self._verdict(),
            f"{channels.num_aps} APs, {channels.num_users} users, "
            f"{self.scored_slots} scored slots, policy {self.policy}, seed {self.seed}.",
            f"Rates [bit/s/Hz]: mean {self.mean_rate:.3g}, 5th percentile {self.p5_rate:.3g}, "
            f"lowest {self.rates.min():.3g}. "
            + (
                f"A common rate of about {self.common_rate:.2g} looks reachable."
                if self.common_rate
                else "No common rate above 0 looks reachable in these slots."
            ),
        ]
        if not self.unreachable.all():
            name = channels.describe_user(int(np.argmax(self.longest_wait == self.worst_wait)))
            lines.append(f"Longest wait: {timed(self.worst_wait, slot_ms)}, for {name}.")
        if self.users_late:
            names = _listed(np.flatnonzero(self.late), channels.describe_user)
            lines.append(f"Wait more than {self.max_wait} slots: {names}.")
        if self.hopeless.any():
            names = _listed(np.flatnonzero(self.hopeless), channels.describe_user)
            lines.append(f"Set aside, as too weak for their minimum even alone: {names}.")
        if self.objective is not None:
            lines.append(f"Sum of rates less the cost of slack: {self.objective:.4g}.")
        if self.unreachable.any():
            names = _listed(np.flatnonzero(self.unreachable), channels.describe_user)
            lines.append(f"Unreachable, with no signal from their AP: {names}.")
        if len(self.overloaded_aps):
            names = _listed(self.overloaded_aps, channels.describe_ap)
            lines.append(f"Overloaded even without interference: {names}.")
        if self.reason == "too_few_slots":
            lines.append(f"An AP has {self._most_users_in_need} users to serve: add slots.")
        if self.users_short:
            worst = np.argsort(-self.slack, kind="stable")[: self.users_short]
            lines.append(f"Furthest short: {_listed(worst, self._describe_shortfall)}.")
        return "\n".join(lines)

    def to_dict(self, *, slot_ms: float | None = None) -> dict[str, Any]:
        """Return the `--json` object."""
        channels = self.channels
        columns: dict[str, Sequence[Any]] = {
            "user": range(channels.num_users),
            "name": channels.user_names or [None] * channels.num_users,
            "ap": [None if ap < 0 else ap for ap in self.serving_ap.tolist()],
            "rate": self.rates.tolist(),
            "min_rate": self.min_rate.tolist(),
            "slack": self.slack.tolist(),
            "longest_wait": [int(wait) if wait < np.inf else None for wait in self.longest_wait],
        }
        return {
            "version": 1,
            "status": self.status,
            "reason": self.reason,
            "policy": self.policy,
            "seed": self.seed,
            "aps": channels.num_aps,
            "users": channels.num_users,
            "slots": channels.num_slots,
            "warmup": self.warmup,
            "mean_rate": self.mean_rate,
            "p5_rate": self.p5_rate,
            "common_rate": self.common_rate,
            "objective": self.objective,
            "users_short": self.users_short,
            "longest_wait": self.worst_wait,
            **({"longest_wait_ms": self.worst_wait * slot_ms} if slot_ms else {}),
            "max_wait": self.max_wait,
            "users_late": self.users_late,
            "hopeless_users": np.flatnonzero(self.hopeless).tolist(),
            "unreachable_users": np.flatnonzero(self.unreachable).tolist(),
            "overloaded_aps": self.overloaded_aps.tolist(),
            "notes": list(channels.notes),
            "per_user": [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ],
        }

    def __repr__(self) -> str:
        return f"CellResult({self.status}, mean {self.mean_rate:.3g}, {self.users_short} short)"

    @cached_property
    def _score(self) -> Score:
        return score(self.channels, self.power_w, self.user, self.warmup)

    @property
    def _most_turns(self) -> float:
        """The most users that one AP can serve within `max_wait`."""
        return np.inf if self.max_wait is None else self.max_wait + 1

    @cached_property
    def _gave_its_grants(self) -> bool:
        """Whether those who are not set aside got about the largest common fraction, in time."""
        users, load = self._cells.users, self._cells.load[self._cells.ap_of]
        if (self.late[users] & (self.longest_wait[users] > load * (load > self._most_turns))).any():
            return False
        asked = (self.min_rate * ~self.hopeless)[users]
        if not (asked > self.rates[users]).any():
            return True
        part = min(1, common_factor(self.channels, self._cells, asked, self.warmup))
        return bool((self.rates[users] >= _ESTIMATED * part * asked).all())

    @cached_property
    def _cells(self) -> Cells:
        return Cells.from_serving(self.serving_ap)

    @property
    def _most_users_in_need(self) -> int:
        in_need = self.serving_ap[(self.min_rate > 0) & ~self.unreachable]
        return int(np.bincount(in_need).max(initial=0))

    def _verdict(self) -> str:
        if self.status == "met":
            asked = self.min_rate.any()
            return "met: every user gets its minimum." if asked else "met: no minimum was asked."
        short = f"{self.users_short} of {self.channels.num_users} users are short"
        if not self.users_short:
            short = f"{self.users_late} of {self.channels.num_users} users wait too long"
        if self.status == "missed" and self.reason:
            return f"missed: too much is asked, and some got less than they could; {short}."
        if self.status == "relaxed":
            return f"relaxed: not all that is asked can be met; {short}."
        return f"missed: {short}, with no proof that it had to be so."

    def _describe_shortfall(self, user: int) -> str:
        name = self.channels.describe_user(user)
        return f"{name} ({self.rates[user]:.3g} of {self.min_rate[user]:.3g})"


def _listed(indices: Ints, describe: Callable[[int], str]) -> str:
    more = f" and {len(indices) - _NAMED} more" if len(indices) > _NAMED else ""
    return ", ".join(map(describe, indices[:_NAMED].tolist())) + more
