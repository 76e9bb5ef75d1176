"""The options of `allocate`, `hindsight` and `check_allocation`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wavefair.cells.model.options import REPORT_DELAY, REPORT_NOISE, REPORT_PERIOD, ServiceOptions
from wavefair.cells.online.options import GoalOptions, PolicyOptions
from wavefair.core.options import FILE, Options, option, whole

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_JOB = "Reports and rates"


@dataclass(frozen=True, kw_only=True, eq=False)
class _WithArrivals(Options):
    arrivals: ArrayLike | None = option(
        None,
        FILE,
        "What arrives for each user: a table of slot, user and amount [bit/s/Hz times slots]. "
        "By default all always have data.",
        job="Traffic",
        in_python="It is (num_slots, num_users).",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class HindsightOptions(_WithArrivals, GoalOptions):
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class AllocateOptions(PolicyOptions, HindsightOptions):
    csi_delay: int = option(0, REPORT_DELAY, "Reports come so many slots late.", job=_JOB)
    csi_period: int = option(1, REPORT_PERIOD, "Reports come every so many slots.", job=_JOB)
    csi_noise_db: float = option(
        0.0, REPORT_NOISE, "The deviation of each report's Gaussian error [dB].", job=_JOB
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckAllocationOptions(_WithArrivals, ServiceOptions):
    warmup: int | None = option(
        None,
        whole(least=0),
        "Slots at the start that are not scored; by default the allocation's own.",
        job="Run",
    )
