"""A client's questions about traffic: does it fit, how much more would, and who falls short."""

from collections.abc import Iterator

import numpy as np

from wavefair.core.words import percent, timed
from wavefair.links.results.carried import Carried
from wavefair.report.tables import MAX_ROWS, Table


def key_figures(carried: Carried, slot_ms: float | None) -> dict[str, str]:
    traffic, totals, fails = carried.traffic, carried.delivery.totals(), carried.is_failing
    hedge = "" if traffic.fits_exactly else ", at most"
    figures = {
        "flows get through": f"{np.count_nonzero(~fails):,} of {len(fails):,}",
        "of the packets delivered": percent(totals["delivered_part"] or 0),
        f"this demand would fit{hedge}": f"{traffic.max_scale:.3g} times",
    }
    if totals["delivered"]:
        figures["mean delay"] = timed(totals["mean_delay"], slot_ms)
        figures["for 99% of packets"] = timed(totals["p99_delay"], slot_ms)
    return figures | {"of slots spent listening": f"{carried.delivery.nodes.listening.mean():.1%}"}


def answers(carried: Carried, slot_ms: float | None) -> Iterator[Table]:
    traffic, delivery, limits = carried.traffic, carried.delivery, carried.limits
    rows: list[tuple[str, ...]] = [
        (each.description, f"{each.load:.1%}") for each in limits[:MAX_ROWS]
    ]
    yield Table("Where the limit is", ("place", "busy"), rows, len(limits))
    failing = np.flatnonzero(carried.is_failing & ~traffic.is_stranded)
    worst = failing[np.argsort(delivery.reliability[failing], kind="stable")][:MAX_ROWS].tolist()
    rows = [
        (
            traffic.describe_flow(flow),
            percent(delivery.reliability[flow]),
            percent(traffic.table.reliability[flow]),
            timed(delivery.p99_delay[flow], slot_ms) if delivery.delivered[flow] else "",
            "proven" * bool(traffic.is_ruled_out[flow]),
        )
        for flow in worst
    ]
    header = ("flow", "in time", "asked for", "99% within", "out of reach")
    yield Table("Flows that fall short", header, rows, len(failing))
    stranded = traffic.unreachable
    names = ", ".join(map(str, stranded[:100])) + ", ..." * (len(stranded) > 100)
    yield Table(
        f"Nodes without a route: {len(stranded):,}", ("nodes",), [(names,)] * bool(stranded), 1
    )
    rows = [
        (each.change, f"{each.max_demand:.4g}", f"+{each.added_demand / traffic.max_demand:.1%}")
        for each in carried.upgrades[:5]
    ]
    yield Table("What to upgrade", ("change", "the most that then fits", "gain"), rows, len(rows))
    failures = carried.failures or []
    rows = [
        (f"{each.kind} {each.place}", percent(each.carried), f"{len(each.stranded):,}")
        for each in failures[:MAX_ROWS]
    ]
    header_row = ("what fails", "of the demand still fits", "nodes stranded")
    yield Table("The worst single failures", header_row, rows, len(failures))
