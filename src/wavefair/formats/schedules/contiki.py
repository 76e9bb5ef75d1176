"""A slotframe as one C file for Contiki-NG."""

import re
from collections.abc import Hashable, Iterator
from itertools import accumulate, groupby
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from wavefair.core.limits import check_limit

if TYPE_CHECKING:
    from wavefair.links.traffic.next_hops import Route
    from wavefair.links.verbs.tsch import Slotframe

MAX_C_NODES = 65_535  # the C file numbers them in 16 bits

_OWN_QUEUES = 2  # of the neighbour table, for beacons and broadcasts

_OPTIONS = {
    "TX": "LINK_OPTION_TX",
    "RX": "LINK_OPTION_RX",
    "SHARED": "LINK_OPTION_TX | LINK_OPTION_RX | LINK_OPTION_SHARED | LINK_OPTION_TIME_KEEPING",
}


def c_source(slotframe: "Slotframe") -> str:
    """Fill in the template. Ids appear only inside string literals, never in comments."""
    check_limit("nodes", len(slotframe.cells), MAX_C_NODES, "Write the cells as JSON.")
    number = {node: place for place, node in enumerate(slotframe.cells)}
    cells = slotframe.cells.values()
    routes = slotframe.routes.values()
    lines = []
    for place, own in enumerate(cells):
        lines.append(f"  /* node {place} */\n")
        for slot, channel, option, other in own:
            lines.append(
                f"  {{ {slot}, {number.get(other, 0)}, {channel}, {_OPTIONS[option]} }},\n"
            )
    receivers = ({cell.neighbour for cell in own if cell.option == "TX"} for own in cells)
    return Template(Path(__file__).with_suffix(".c.in").read_text("utf-8")).substitute(
        hopping_length=slotframe.hopping_length,
        num_nodes=len(number),
        length=slotframe.length,
        most_cells=max(map(len, cells)),
        most_queues=_OWN_QUEUES + max(map(len, receivers)),
        offsets=slotframe.least_channels,
        sequence_length=len(slotframe.hopping_sequence),
        sequence=", ".join(map(str, slotframe.hopping_sequence or [0])),
        ids="".join(f"  {_literal(str(node))}, /* {place} */\n" for node, place in number.items()),
        cells="".join(lines),
        hops="".join(line for own in routes for line in _hops(own, number)),
        first_cell=",".join(f"\n  {start}" for start in accumulate(map(len, cells), initial=0)),
        first_hop=",".join(f"\n  {start}" for start in accumulate(map(len, routes), initial=0)),
    )


def _hops(routes: list["Route"], number: dict[Hashable, int]) -> Iterator[str]:
    """Give each branch of a route its share of the 16-bit draws."""

    def key(route: "Route") -> tuple[int, bool]:
        return number.get(route.target, MAX_C_NODES), route.from_gateways

    for (target, from_gateways), group in groupby(sorted(routes, key=key), key):
        branches = list(group)
        ends = list(accumulate(route.share for route in branches))
        for route, end in zip(branches, ends, strict=True):
            last_draw = round(0xFFFF * end / ends[-1])
            yield f"  {{ {target}, {number[route.next_hop]}, {last_draw}, {from_gateways:d} }},\n"


def _literal(text: str) -> str:
    # Octal escapes end after three digits, whereas hexadecimal ones swallow the next letter.
    data = text.encode(errors="backslashreplace")
    return '"' + re.sub(rb"[^\w .:-]", lambda byte: b"\\%03o" % byte[0][0], data).decode() + '"'
