"""Moves of packets, and routes, as tables."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.formats.schedules.tsch import is_tsch
from wavefair.formats.source import damaged, decode, read_bytes
from wavefair.formats.tables.ids import look_up
from wavefair.formats.tables.reader import read_columns, reading
from wavefair.formats.tables.records import parse_json, table_of_records
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.writing import csv_lines, write_lines
from wavefair.links.model.network import Network
from wavefair.links.traffic.next_hops import Route

if TYPE_CHECKING:
    from wavefair.links.results.result import LinkResult


def write_packets(result: "LinkResult", path: FilePath) -> None:
    """Write `slot,source,target,flow,packets`: all that got over each link in each slot."""
    check_ending(path, "packets")
    if result.carried is None or (moves := result.carried.delivery.moves) is None:
        raise InputError("This result holds no moves. Give `schedule` flows and `keep_moves=True`.")
    arcs, nodes, moves = (
        result.carried.traffic.arcs,
        result.network.nodes,
        moves[np.lexsort(moves.T[2::-1])],
    )
    firsts = np.flatnonzero(np.diff(moves[:, :3], axis=0, prepend=-1).any(axis=1))
    slot, arc, flow, _ = moves[firsts].T
    packets = np.add.reduceat(moves[:, 3], firsts) if len(firsts) else firsts
    ends = {"source": (nodes, arcs.tail[arc]), "target": (nodes, arcs.head[arc])}
    flows = result.carried.traffic.table.ids, flow
    write_lines(path, csv_lines({"slot": slot, **ends, "flow": flows, "packets": packets}))


def write_routes(result: "LinkResult", path: FilePath) -> None:
    """Write a row for each `Route` of a frame."""
    check_ending(path, "routes")
    if result.carried is None or result.carried.routes is None:
        raise InputError("This result holds no routes. Give `plan` flows.")
    rows: list[Any] = [(*route[:4], int(route.from_gateways)) for route in result.carried.next_hops]
    columns = (([row[at] for row in rows], np.arange(len(rows))) for at in range(5))
    write_lines(path, csv_lines(dict(zip(Route._fields, columns, strict=True))))


def read_routes(path: FilePath, network: Network, *, column: Columns = ()) -> list[Route]:
    """Read `node`, `target`, `next_hop`, and optionally `share` and `from_gateways`."""
    with reading(path, column):
        return _routes(read_columns(path, "source", "target", "next_hop"), network)


def routes_with_cells(path: FilePath, network: Network) -> list[Route] | None:
    """Return the next hops that a file of TSCH cells holds, or None for any other schedule."""
    with reading(path):
        if suffix_of(path) != ".json" or not is_tsch(cells := parse_json(decode(read_bytes(path)))):
            return None
        with damaged("a list of next hops for each node"):
            hops = [
                {"node": n["id"], **hop} for n in cells["nodes"] for hop in n.get("next_hops", ())
            ]
        return _routes(table_of_records(hops, "next hop"), network) if hops else []


def _nodes(rows: Table, network: Network, role: str) -> list[Hashable]:
    texts, places = rows.ids(role)
    found = look_up(rows, network.nodes, "node", role, may_lack=True)
    return [
        network.nodes[node] if node >= 0 else texts[place]
        for node, place in zip(found[:, 0].tolist(), places[:, 0].tolist(), strict=True)
    ]


def _routes(rows: Table, network: Network) -> list[Route]:
    """A hop that the network lacks is kept, for `check` to name."""
    node, target, next_hop = (
        _nodes(rows, network, role) for role in ("source", "target", "next_hop")
    )
    shares = rows.numbers("share") if rows.has("share") else np.ones(len(rows))
    rows.require((shares > 0) & (shares <= 1), "share", "give a part above 0 and up to 1")
    return list(
        map(Route, node, target, next_hop, shares.tolist(), rows.flags("from_gateways").tolist())
    )
