"""The options of a `Scheduler`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wavefair.core.options import FILE, NAME, POSITIVE, SLOTS, Seeded, number, option, whole
from wavefair.links.model.options import MinimumOptions
from wavefair.links.radio.options import RadioOptions

if TYPE_CHECKING:
    from wavefair.core.files import FilePath
    from wavefair.links.online.policies.base import Policy
    from wavefair.models.store import Model

_JOB = "Policy"


@dataclass(frozen=True, kw_only=True, eq=False)
class SchedulerOptions(RadioOptions, Seeded, MinimumOptions):
    slots: int | None = option(
        None,
        SLOTS,
        "The horizon by which the minimums fall due. Without one, they do every 200 slots.",
    )
    policy: str | Policy = option(
        "learned",
        NAME,
        "learned, sagnn, greedy, max-weight, fplinq, p-persistent, p-persistent-ca or "
        "module:Class; for traffic also backpressure, backpressure-shared or longest-queue.",
        job=_JOB,
        in_python="It may also be your own `Policy`.",
        in_studies=False,
    )
    model: Model | FilePath | None = option(
        None, FILE, "Your own model, from wavefair train.", job=_JOB, in_studies=False
    )
    slack_cost: float | None = option(
        None,
        POSITIVE._replace(metavar="A"),
        "Trade minimums for throughput: a shortfall s in share costs A/2 * s^2. "
        "By default minimums come first.",
        job="Minimums",
    )
    local_rounds: int | None = option(
        None,
        whole(most=1000),
        "Let each link decide from this many rounds of messages with its rivals.",
        job=_JOB,
    )
    message_loss: float | None = option(
        None, number(0, 0.9), "The part of those messages that is lost.", job=_JOB
    )
