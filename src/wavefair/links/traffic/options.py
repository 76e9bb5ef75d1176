"""The options of traffic."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wavefair.core.options import FILE, SLOTS, Kind, Options, choice, number, option, whole
from wavefair.links.model.options import ShareOptions
from wavefair.links.radio.options import RadioOptions

if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Mapping
    from typing import Any

    from wavefair.core.files import FilePath

PATTERNS = ("even", "poisson", "bursty")
RATIO = number(0, 1)

_JOB = "Traffic"
_PACKETS = whole(most=2**53)  # which a float still counts


@dataclass(frozen=True, kw_only=True, eq=False)
class TrafficOptions(Options):
    """Traffic as the commands and the studies state it. In Python it is a `Flows`."""

    flows: FilePath | None = option(
        None,
        FILE,
        "A table of source, target, and demand or period; or an origin-destination matrix. "
        "* is any gateway.",
        job=_JOB,
    )
    gateway: Iterable[str] = option(
        (), Kind(str, "NODE", is_repeated=True), "A way in and out of the network.", job=_JOB
    )
    demand: float | None = option(
        None,
        number(least=0),
        "What each node sends to the gateways, in the unit of the weights: with whole weights, "
        "packets per slot.",
        job=_JOB,
    )
    downlink: float | None = option(
        None, number(least=0), "What each node receives from the gateways.", job=_JOB
    )
    demands: FilePath | None = option(
        None, FILE, "A table of id, and demand, downlink or gateway (1 or 0).", job=_JOB
    )
    deadline: int | None = option(None, SLOTS, "Slots within which packets must arrive.", job=_JOB)
    reliability: float | None = option(
        None, RATIO, "The part of the packets that must arrive in time; by default 0.99.", job=_JOB
    )
    pattern: str | None = option(
        None, choice(PATTERNS), "Arrivals: even (the default), poisson or bursty.", job=_JOB
    )
    arrivals: FilePath | None = option(
        None, FILE, "A table of slot, flow and packets, in place of drawn ones.", job=_JOB
    )
    queue: int | None = option(
        None, _PACKETS, "The packets that a node can hold; for TSCH 16.", job=_JOB
    )
    tries: int | None = option(
        None, _PACKETS, "Tries on a link before a packet is dropped; for TSCH 8.", job=_JOB
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class RouteOptions(RadioOptions, ShareOptions):
    gateways: Iterable[Hashable] = option((), None, "The ways out of the network.")
    demand: float = option(0.0, None, "What each other node sends, in the unit of the weights.")
    node_demands: Mapping[Any, float] | None = option(None, None, "By id, the nodes that differ.")
