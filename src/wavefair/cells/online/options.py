"""The options of an `Allocator`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wavefair.cells.model.options import RATE, REPORT_DELAY, REPORT_NOISE, ServiceOptions
from wavefair.core.options import FILE, NAME, POSITIVE, REQUIRED, Options, Seeded, option, whole

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from numpy.typing import ArrayLike

    from wavefair.cells.model.state import CellPolicy
    from wavefair.core.files import FilePath
    from wavefair.models.store import Model


@dataclass(frozen=True, kw_only=True, eq=False)
class GoalOptions(Seeded, ServiceOptions):
    """What a policy works for."""

    warmup: int = option(
        0,
        whole(least=0),
        "Slots of full-power round robin, which feed averages and forecasts but are not scored.",
        job="Run",
    )
    slack_cost: float | None = option(
        None,
        POSITIVE._replace(metavar="A"),
        "Trade minimums for throughput: a shortfall s costs A/2 * s^2. "
        "By default minimums come first.",
        job="Minimums",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class PolicyOptions(Options):
    policy: str | CellPolicy = option(
        "learned",
        NAME,
        "learned, search, resilient-sagnn, myopic-search, resilient-gnn, full-reuse, itlinq, "
        "wmmse, fplinq or module:Class.",
        job="Policy",
        in_python="It may also be your own `CellPolicy`.",
        in_studies=False,
    )
    model: Model | FilePath | None = option(
        None, FILE, "Your own model, from wavefair train.", job="Policy", in_studies=False
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class AllocatorOptions(PolicyOptions, GoalOptions):
    p_max_w: ArrayLike = option(
        REQUIRED,
        None,
        "The APs' largest power over the whole band [W]: one number, or one for each.",
    )
    noise_w: ArrayLike | Mapping[Any, float] = option(
        REQUIRED,
        None,
        "The users' noise over the whole band [W]: one number, or in order or by id.",
    )
    serving_ap: ArrayLike | Mapping[Any, int] | None = option(
        None,
        None,
        "Each user's AP, in order or by id. By default, the one it has heard best so far.",
    )
    min_rate: ArrayLike | Mapping[Any, float] | None = option(  # type: ignore[assignment]
        None,
        RATE,
        "Minimum mean rate [bit/s/Hz]: one for all, or each user's, in order or by id. The goal is "
        "then the sum of rates. While any user has none, it is proportional fairness.",
    )
    slots: int | None = option(
        None, whole(), "The horizon, warm-up included. Without one, minimums are long-run means."
    )
    csi_delay: int | None = option(
        None,
        REPORT_DELAY,
        "How many slots late the reports are. By default it is found from the losses that "
        "`feedback` tells.",
    )
    csi_noise_db: float | None = option(
        None,
        REPORT_NOISE,
        "The deviation of the reports' errors [dB]. By default it is found from the reports.",
    )
