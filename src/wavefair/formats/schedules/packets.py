"""Moves of packets, and routes, as tables."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.formats.schedules.tsch import is_tsch, next_hop_rows
from wavefair.formats.source import decode, read_bytes
from wavefair.formats.tables.ids import look_up
from wavefair.formats.tables.reader import read_columns, reading
from wavefair.formats.tables.records import parse_json
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.writing import Fields, Names, csv_lines, write_lines
from wavefair.links.model.network import Network
from wavefair.links.traffic.next_hops import Route

if TYPE_CHECKING:
    from wavefair.links.results.result import LinkResult


def write_packets(result: "LinkResult", path: FilePath) -> None:
    """Write `slot,source,target,flow,packets`: all that got over each link in each slot."""
    check_ending(path, "packets")
    if result.carried is None or result.carried.delivery.moves is None:
        raise InputError("This result holds no moves. Give `schedule` flows and `keep_moves=True`.")
    traffic = result.carried.traffic
    slot, arc, flow, packets = result.carried.delivery.moves.T
    order = np.lexsort((flow, arc, slot))
    keys = np.column_stack([slot, arc, flow])[order]
    starts = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1))
    firsts = order[starts]
    fields: Fields = {
        "slot": slot[firsts],
        "source": Names(result.network.nodes, traffic.arcs.tail[arc[firsts]]),
        "target": Names(result.network.nodes, traffic.arcs.head[arc[firsts]]),
        "flow": Names(traffic.table.ids, flow[firsts]),
        "packets": np.add.reduceat(packets[order], starts) if len(starts) else starts,
    }
    write_lines(path, csv_lines(fields))


def write_routes(result: "LinkResult", path: FilePath) -> None:
    """Write a row for each `Route` of a frame."""
    check_ending(path, "routes")
    if result.carried is None or result.carried.routes is None:
        raise InputError("This result holds no routes. Give `plan` flows.")
    routes = result.carried.next_hops
    rows = np.arange(len(routes))
    fields: Fields = {
        "node": Names([route.node for route in routes], rows),
        "target": Names([route.target for route in routes], rows),
        "next_hop": Names([route.next_hop for route in routes], rows),
        "share": np.array([route.share for route in routes], float),
        "from_gateways": np.array([route.from_gateways for route in routes], int),
    }
    write_lines(path, csv_lines(fields))


def read_routes(path: FilePath, network: Network, *, column: Columns = ()) -> list[Route]:
    """Read `node`, `target`, `next_hop`, and optionally `share` and `from_gateways`."""
    with reading(path, column):
        return _routes(read_columns(path, "source", "target", "next_hop"), network)


def routes_with_cells(path: FilePath, network: Network) -> list[Route] | None:
    """Return the next hops that a file of TSCH cells holds, or None for any other schedule."""
    with reading(path):
        if suffix_of(path) != ".json":
            return None
        document = parse_json(decode(read_bytes(path)))
        if not is_tsch(document):
            return None
        rows = next_hop_rows(document)
        return _routes(rows, network) if len(rows) else []


def _nodes(rows: Table, network: Network, role: str) -> list[Hashable]:
    texts, places = rows.ids(role)
    found = look_up(rows, network.nodes, "node", role, may_lack=True)
    return [
        network.nodes[node] if node >= 0 else texts[place]
        for node, place in zip(found[:, 0].tolist(), places[:, 0].tolist(), strict=True)
    ]


def _routes(rows: Table, network: Network) -> list[Route]:
    """A hop that the network lacks is kept, for `check` to name."""
    nodes = _nodes(rows, network, "source")
    targets = _nodes(rows, network, "target")
    next_hops = _nodes(rows, network, "next_hop")
    shares = rows.numbers("share") if rows.has("share") else np.ones(len(rows))
    rows.require((shares > 0) & (shares <= 1), "share", "give a part above 0 and up to 1")
    from_gateways = rows.flags("from_gateways")
    return list(map(Route, nodes, targets, next_hops, shares.tolist(), from_gateways.tolist()))
