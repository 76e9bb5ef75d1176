"""A client's questions about traffic: does it fit, how much more would, and who falls short."""

import numpy as np

from wavefair.core.types import Bools
from wavefair.core.words import percent, timed
from wavefair.links.results.carried import Carried
from wavefair.report.tables import MAX_ROWS, Table

_MOST_STRANDED = 100  # their names share one cell
_MOST_UPGRADES = 5  # only the best few are worth weighing


def key_figures(carried: Carried, slot_ms: float | None) -> dict[str, str]:
    traffic = carried.traffic
    totals = carried.delivery.totals()
    is_undecided = _is_undecided(carried)
    gets_through = ~carried.is_failing & ~is_undecided
    figures = {"flows get through": f"{gets_through.sum():,} of {len(gets_through):,}"}
    if is_undecided.any():
        figures["have too few packets to tell"] = f"{is_undecided.sum():,}"
    figures["of the packets delivered"] = percent(totals["delivered_part"] or 0)
    hedge = "" if traffic.fits_exactly else ", at most"
    figures[f"this demand would fit{hedge}"] = f"{traffic.max_scale:.3g} times"
    if totals["delivered"]:
        figures["mean delay"] = timed(totals["mean_delay"], slot_ms)
        figures["for 99% of packets"] = timed(totals["p99_delay"], slot_ms)
    return figures | {"of slots spent listening": f"{carried.delivery.nodes.listening.mean():.1%}"}


def answers(carried: Carried, slot_ms: float | None) -> list[Table]:
    return [
        _limits(carried),
        _failing_flows(carried, slot_ms),
        _undecided_flows(carried),
        _stranded_nodes(carried),
        _upgrades(carried),
        _failures(carried),
    ]


def _is_undecided(carried: Carried) -> Bools:
    """Whether a flow has too few packets to tell, and fails for no other reason."""
    return carried.is_undecided & ~carried.is_failing


def _limits(carried: Carried) -> Table:
    rows = [(each.description, f"{each.load:.1%}") for each in carried.limits[:MAX_ROWS]]
    return Table("Where the limit is", ("place", "busy"), rows, len(carried.limits))


def _failing_flows(carried: Carried, slot_ms: float | None) -> Table:
    traffic = carried.traffic
    delivery = carried.delivery
    failing = np.flatnonzero(carried.is_failing & ~traffic.is_stranded)
    worst = failing[np.argsort(delivery.reliability[failing], kind="stable")]
    rows = [
        (
            traffic.describe_flow(flow),
            percent(delivery.reliability[flow]),
            percent(traffic.table.reliability[flow]),
            timed(delivery.p99_delay[flow], slot_ms) if delivery.delivered[flow] else "",
            "proven" if traffic.is_ruled_out[flow] else "",
        )
        for flow in worst[:MAX_ROWS].tolist()
    ]
    header = ("flow", "in time", "asked for", "99% within", "out of reach")
    return Table("Flows that fall short", header, rows, len(failing))


def _undecided_flows(carried: Carried) -> Table:
    traffic = carried.traffic
    arrived = carried.delivery.arrived
    undecided = np.flatnonzero(_is_undecided(carried))
    fewest_first = undecided[np.argsort(arrived[undecided], kind="stable")]
    rows = [
        (
            traffic.describe_flow(flow),
            f"{arrived[flow]:,.0f}",
            percent(traffic.table.reliability[flow]),
        )
        for flow in fewest_first[:MAX_ROWS].tolist()
    ]
    header = ("flow", "packets", "asked for")
    return Table("Flows with too few packets to tell", header, rows, len(undecided))


def _stranded_nodes(carried: Carried) -> Table:
    stranded = carried.traffic.unreachable
    names = ", ".join(map(str, stranded[:_MOST_STRANDED]))
    if len(stranded) > _MOST_STRANDED:
        names += ", ..."
    rows = [(names,)] if stranded else []
    return Table(f"Nodes without a route: {len(stranded):,}", ("nodes",), rows, len(rows))


def _upgrades(carried: Carried) -> Table:
    rows = [
        (
            each.change,
            f"{each.max_demand:.4g}",
            f"+{each.added_demand / carried.traffic.max_demand:.1%}",
        )
        for each in carried.upgrades[:_MOST_UPGRADES]
    ]
    return Table("What to upgrade", ("change", "the most that then fits", "gain"), rows, len(rows))


def _failures(carried: Carried) -> Table:
    failures = carried.failures or []
    rows = [
        (f"{each.kind} {each.place}", percent(each.carried), f"{len(each.stranded):,}")
        for each in failures[:MAX_ROWS]
    ]
    header = ("what fails", "of the demand still fits", "nodes stranded")
    return Table("The worst single failures", header, rows, len(failures))
