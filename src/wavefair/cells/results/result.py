"""What a run of power control and user selection delivered, and the verdict on it."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

import numpy as np

from wavefair.cells.results.figures import CellFigures
from wavefair.cells.results.requirements import Queues, longest_waits, minimum_rates
from wavefair.cells.results.summary import as_text
from wavefair.cells.results.tables import ap_columns, user_columns
from wavefair.core.tabular import Columns, Tabular
from wavefair.core.verdict import Judged, Verdict


class CellResult(CellFigures, Judged, Tabular):
    """Decisions, every figure that follows from them, and the verdict. Rates are in bit/s/Hz.

    `to_frame` gives the tables `users` and `nodes`, which has a row for each AP.

    Attributes
    ----------
    decision_time_s
        CPU time for each scored slot.
    """

    @cached_property
    def queues(self) -> Queues | None:
        """Whether the arrivals were carried; None without any."""
        arrivals = self.setting.arrivals
        return None if arrivals is None else Queues(self, arrivals)

    @cached_property
    def verdict(self) -> Verdict:
        """What was asked and what was delivered: minimums, then waits, then queues."""
        requirements = [minimum_rates(self)]
        if self.max_wait is not None:
            requirements.append(longest_waits(self, self.max_wait))
        if self.queues:
            requirements.append(self.queues.requirement)
        return Verdict(requirements)

    def summary(self, *, slot_ms: float | None = None) -> str:
        return as_text(self, self.verdict, self.queues, slot_ms)

    def to_dict(self, *, slot_ms: float | None = None) -> dict[str, object]:
        """Return the `--json` object."""
        channels = self.channels
        reporting = self.setting.reporting
        users = user_columns(self)
        wait_ms = {"longest_wait_ms": self.worst_wait * slot_ms} if slot_ms else {}
        return {
            "version": 1,
            "status": self.status,
            "reason": self.reason,
            "policy": self.policy,
            "seed": self.seed,
            "aps": channels.num_aps,
            "users": channels.num_users,
            "subbands": channels.num_subbands,
            "slots": channels.num_slots,
            "warmup": self.warmup,
            "rate_table": self.setting.rate_model.name,
            "csi_delay": reporting.delay,
            "csi_period": reporting.period,
            "csi_noise_db": reporting.noise_db,
            "mean_rate": self.mean_rate,
            "p5_rate": self.p5_rate,
            "common_rate": self.common_rate,
            "lost_part": self.lost_part,
            "objective": self.objective,
            "users_short": self.users_short,
            "longest_wait": self.worst_wait,
            **wait_ms,
            "max_wait": self.max_wait,
            "users_late": self.users_late,
            "hopeless_users": np.flatnonzero(self.hopeless).tolist(),
            "unreachable_users": np.flatnonzero(self.unreachable).tolist(),
            "overloaded_aps": self.overloaded_aps.tolist(),
            "notes": list(channels.notes),
            "per_user": [
                dict(zip(users, row, strict=True)) for row in zip(*users.values(), strict=True)
            ],
        }

    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        return {"users": partial(user_columns, self), "nodes": partial(ap_columns, self)}

    def __repr__(self) -> str:
        return f"CellResult({self.status}, mean {self.mean_rate:.3g}, {self.users_short} short)"
