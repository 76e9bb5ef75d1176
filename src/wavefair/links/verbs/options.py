"""The options of `schedule`, `plan`, `check` and TSCH."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wavefair.core.limits import MAX_CHANNELS
from wavefair.core.options import FILE, FLAG, POSITIVE, SLOTS, Options, Seeded, option, whole
from wavefair.links.model.options import MinimumOptions
from wavefair.links.online.options import SchedulerOptions
from wavefair.links.radio.options import RadioOptions

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import ArrayLike

    from wavefair.links.planning.repair import Start
    from wavefair.links.results.result import Scored
    from wavefair.links.traffic.flows import Flows
    from wavefair.links.traffic.next_hops import Route

_CELLS = whole(least=2, most=10**9)  # the shared cell, and at least one more


@dataclass(frozen=True, kw_only=True, eq=False)
class _WithFlows(Options):
    flows: Flows | None = option(
        None, None, "The traffic to route and replay. Links then need no minimum."
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class _WithRates(Options):
    rates: ArrayLike | None = option(
        None,
        FILE,
        "A trace of each link's rate and availability, slot by slot.",
        job="Run",
        in_python="It is (slots, num_links), with 0 where a link is down.",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class ScheduleOptions(_WithRates, _WithFlows, SchedulerOptions):
    slots: int | None = option(
        None,
        SLOTS,
        "The horizon; by default 200, or the trace's. With traffic 1,000, or as many as it takes "
        "to tell whether the flows keep their reliability.",
        job="Run",
    )
    available: ArrayLike | None = option(
        None, None, "(slots, num_links): false where a link must stay silent."
    )
    keep_moves: bool = option(
        False,
        None,
        "Keep every move of packets, for `write_packets`. Without it, a run with flows also keeps "
        "only its first half million or so transmissions, so that its memory does not grow.",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class PlanOptions(_WithFlows, RadioOptions, Seeded, MinimumOptions):
    slots: int | None = option(
        None,
        SLOTS,
        "The frame's length; by default a short one that meets the minimums.",
        job="Run",
    )
    start: Scored | Start | None = option(
        None,
        FILE,
        "Repair this frame, at as few nodes as will do.",
        job="Run",
        in_python="It is an earlier result, or what `read_start` returns.",
        in_studies=False,
    )
    failures: bool = option(
        False,
        FLAG,
        "Also give the demand that is left after each single failure.",
        job="Traffic",
        in_studies=False,
    )
    time_limit_s: float | None = option(
        None,
        POSITIVE._replace(metavar="S"),
        "Stop improving after about so many seconds. Runs may then differ.",
        job="Run",
        in_studies=False,
    )
    reserved_slots: int = option(
        0,
        whole(least=0),
        "Leave the first slots to a shared cell. They count in the frame's length, and so in the "
        "shares, and every radio listens in them.",
        on_command_line=False,
    )
    coprime_with: int = option(
        1,
        whole(),
        "A length that is chosen for you shares no factor with this, such as a hopping length.",
        on_command_line=False,
    )
    max_cells: int | None = option(
        None,
        _CELLS,
        "With flows, a length that is chosen for you gives no node more cells than this.",
        on_command_line=False,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckOptions(_WithRates, _WithFlows, RadioOptions, Seeded, MinimumOptions):
    routes: Iterable[Route] | None = option(
        None,
        FILE,
        "Replay on these next hops. By default on the schedule's own moves, or else on the best "
        "routes that its cells allow.",
        job="Traffic",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class TschOptions(Options):
    hopping_length: int = option(
        4, whole(most=MAX_CHANNELS), "Channels in the hopping sequence.", job="TSCH"
    )
    max_cells: int = option(
        32, _CELLS, "Cells that a node can hold, the shared one included.", job="TSCH"
    )
