"""What a run of power control and user selection delivered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import Cells
from wavefair.cells.results.common_rate import common_rate
from wavefair.cells.results.scoring import mean_rates, proven_loads
from wavefair.core.types import Bools, Floats, Ints, Status

_NAMED = 5


class MultiplierHistory(NamedTuple):
    """A bounded sample: `values` is (len(slot), len(user)), the largest multipliers included."""

    slot: Ints
    user: Ints
    values: Floats


@dataclass(frozen=True, eq=False, repr=False)
class CellResult:
    """Decisions, and every figure that follows from them. Rates are in bit/s/Hz.

    Attributes
    ----------
    power_w, user : (num_slots, num_aps)
        Each AP's power [W] and the user that it served, or -1. Warm-up slots are included.
    serving_ap : (num_users,)
        Each user's AP; -1 for a user that never heard it.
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
    slack_cost: float | None
    warmup: int
    policy: str
    seed: int
    decision_time_s: float
    multiplier_history: MultiplierHistory

    @cached_property
    def rates(self) -> Floats:
        """Each user's mean rate over the scored slots."""
        return mean_rates(self.channels, self._cells, self.power_w, self.user, self.warmup)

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
        return "too_few_slots" if self._most_users_in_need > self.scored_slots else None

    @property
    def status(self) -> Status:
        return "met" if not self.users_short else "relaxed" if self.reason else "missed"

    @property
    def scored_slots(self) -> int:
        return self.channels.num_slots - self.warmup

    @cached_property
    def common_rate(self) -> float:
        """The rate that all reachable users look able to get at once: an estimate, not a bound."""
        if self.unreachable.all():
            return 0.0
        estimate = common_rate(self.channels, self._cells, self.warmup)
        return max(estimate, float(self.rates[~self.unreachable].min()))

    def summary(self) -> str:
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

    def to_dict(self) -> dict[str, Any]:
        """Return the `--json` object."""
        channels = self.channels
        columns: dict[str, Sequence[Any]] = {
            "user": range(channels.num_users),
            "name": channels.user_names or [None] * channels.num_users,
            "ap": [None if ap < 0 else ap for ap in self.serving_ap.tolist()],
            "rate": self.rates.tolist(),
            "min_rate": self.min_rate.tolist(),
            "slack": self.slack.tolist(),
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
        if self.status == "relaxed":
            return f"relaxed: the minimums cannot all be met; {short}."
        return f"missed: {short}, with no proof that the minimums are out of reach."

    def _describe_shortfall(self, user: int) -> str:
        name = self.channels.describe_user(user)
        return f"{name} ({self.rates[user]:.3g} of {self.min_rate[user]:.3g})"


def _listed(indices: Ints, describe: Callable[[int], str]) -> str:
    more = f" and {len(indices) - _NAMED} more" if len(indices) > _NAMED else ""
    return ", ".join(map(describe, indices[:_NAMED].tolist())) + more
