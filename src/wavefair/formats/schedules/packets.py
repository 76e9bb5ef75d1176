"""Moves of packets, and routes, as tables."""

from typing import TYPE_CHECKING

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.core.types import Floats
from wavefair.formats.schedules.link_ids import nodes_in
from wavefair.formats.schedules.tsch import is_tsch, next_hop_rows
from wavefair.formats.source import decode, naming, read_bytes, writing_text
from wavefair.formats.tables.records import parse_json
from wavefair.formats.tables.spreadsheet import csv_cells
from wavefair.formats.tables.table import Table, read_columns
from wavefair.links.model.network import Network
from wavefair.links.traffic.next_hops import Route

if TYPE_CHECKING:
    from wavefair.links.results.result import LinkResult

_ROWS_AT_ONCE = 100_000


def write_packets(result: "LinkResult", path: FilePath) -> None:
    """Write `slot,source,target,flow,packets`: all that got over each link in each slot."""
    check_ending(path, "packets")
    if result.carried is None or (moves := result.carried.delivery.moves) is None:
        raise InputError("This result holds no moves. Give `schedule` flows and `keep_moves=True`.")
    arcs, names = result.carried.traffic.arcs, np.array(csv_cells(result.network.nodes), object)
    ends = names[arcs.tail] + "," + names[arcs.head]
    moves = moves[np.lexsort(moves.T[2::-1])]
    firsts = np.flatnonzero(np.diff(moves[:, :3], axis=0, prepend=-1).any(axis=1))
    packets = np.add.reduceat(moves[:, 3], firsts) if len(firsts) else firsts
    with writing_text(path) as file:
        file.write("slot,source,target,flow,packets\n")
        for start in range(0, len(firsts), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            slot, arc, flow, _ = moves[firsts[part]].T
            columns = (each.tolist() for each in (slot, ends[arc], flow, packets[part]))
            file.writelines(map("{},{},{},{}\n".format, *columns))


def write_routes(result: "LinkResult", path: FilePath) -> None:
    """Write a row for each `Route` of a frame."""
    check_ending(path, "routes")
    if result.carried is None or result.carried.routes is None:
        raise InputError("This result holds no routes. Give `plan` flows.")
    with writing_text(path) as file:
        file.write(",".join(Route._fields) + "\n")
        for route in result.carried.next_hops:
            file.write(
                f"{','.join(csv_cells(route[:3]))},{route.share!r},{route.from_gateways:d}\n"
            )


def read_routes(path: FilePath, network: Network) -> list[Route]:
    """Read `node`, `target`, `next_hop`, and optionally `share` and `from_gateways`."""
    return _routes(read_columns(path, *((name,) for name in Route._fields[:3])), network)


def routes_with_cells(path: FilePath, network: Network) -> list[Route] | None:
    """Return the next hops that a file of TSCH cells holds, or None for any other schedule."""
    if suffix_of(path) != ".json":
        return None
    with naming(path):
        document = parse_json(decode(path, read_bytes(path)))
        if not is_tsch(document):
            return None
        rows = next_hop_rows(path, document)
        return [] if rows is None else _routes(rows, network)


def _routes(rows: Table, network: Network) -> list[Route]:
    node, target, next_hop = (
        nodes_in(rows, network, rows.index(name), or_any_gateway=name == "target")
        for name in Route._fields[:3]
    )
    is_link = np.array(
        [pair in network.link_index for pair in zip(node, next_hop, strict=True)], bool
    )
    rows.require(is_link, rows.index("next_hop"), "the network has no link to it from that node")
    shares: Floats = np.ones(len(rows))
    flags = np.zeros(len(rows), bool)
    if (column := rows.find("share")) is not None:
        shares = rows.numbers(column)
        rows.require((shares > 0) & (shares <= 1), column, "give a part above 0 and up to 1")
    if (column := rows.find("from_gateways")) is not None:
        flags = rows.flags(column, if_empty=False)
    return list(map(Route, node, target, next_hop, shares.tolist(), flags.tolist()))
