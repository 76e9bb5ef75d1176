"""Tables of traffic: what nodes send and receive, flows, and the packets that arrive."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_FLOWS, MAX_PACKETS, MAX_SLOTS
from wavefair.core.types import Ints
from wavefair.formats.networks.link_table import read_node_table
from wavefair.formats.schedules.link_ids import nodes_in
from wavefair.formats.source import read_bytes
from wavefair.formats.tables.reader import read_columns, reading
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.links.model.network import Network
from wavefair.links.traffic.flows import ANY_GATEWAY, Flow, Flows, NodeDemand, most_demand


def load_flows(
    network: Network,
    *,
    flows: FilePath | None = None,
    gateway: Iterable[str] = (),
    demand: float | None = None,
    downlink: float | None = None,
    demands: FilePath | None = None,
    deadline: int | None = None,
    reliability: float | None = None,
    pattern: str | None = None,
    arrivals: FilePath | None = None,
    queue: int | None = None,
    tries: int | None = None,
    slot_ms: float | None = None,
) -> Flows | None:
    """Gather traffic from its files and options, as the commands and studies name them."""
    gateways = [gateway] if isinstance(gateway, str) else list(gateway)
    if all(each is None for each in (flows, demand, downlink, demands)):
        if gateways or {deadline, reliability, pattern, arrivals, queue, tries} != {None}:
            raise InputError(
                "No traffic is stated. Add `demand`, `downlink`, `demands` or `flows`."
            )
        return None
    if pattern and arrivals:
        raise InputError("`arrivals` are not drawn, so leave out `pattern`.")
    own, flagged = read_demands(demands, network) if demands else ({}, [])
    found = Flows(
        read_flows(flows, network, gateways=flagged + gateways) if flows else (),
        gateways=flagged + gateways,
        demand=demand or 0.0,
        downlink=downlink or 0.0,
        node_demands=own,
        deadline=deadline,
        reliability=reliability,
        pattern=pattern or "even",
        queue=queue,
        tries=tries,
    )
    if not arrivals:
        return found
    return replace(found, arrivals=read_arrivals(arrivals, len(found.on(network).demand)))


def read_demands(
    path: FilePath, network: Network | None = None, *, column: Columns = ()
) -> tuple[dict[Any, NodeDemand | float], list[Any]]:
    """Return the `node_demands` and the `gateways` of `Flows`, from a table of nodes.

    Beside `id` it has any of `demand`, `downlink`, `deadline`, `reliability`, and `gateway`, which
    holds 1 or 0. Empty cells take the common value. With `network`, unknown nodes are refused.
    """
    with reading(path, column):
        rows = read_node_table(read_bytes(path))
        names = nodes_in(rows, network, "id")
        rows.require_once(rows.cells("id")[:, 0], "id", "that id")
        if not any(map(rows.has, ("downlink", "gateway", "deadline"))):
            rows.needs("demand")
        amounts = (
            _optional(rows, role, 0, most_demand(network)) for role in ("demand", "downlink")
        )
        asked = dict(zip(names, map(NodeDemand, *amounts, *_promises(rows)), strict=True))
        gateways = list(compress(names, rows.flags("gateway")))
    return {
        name: each.demand if each.demand is not None and each == NodeDemand(each.demand) else each
        for name, each in asked.items()
        if each != NodeDemand()
    }, gateways


def read_flows(
    path: FilePath,
    network: Network | None = None,
    *,
    gateways: Iterable[Hashable] = (),
    column: Columns = (),
) -> list[Flow]:
    """Read `source`, `target`, `demand`, and optionally `deadline` and `reliability`.

    The node `*` is any gateway. With `network`, unknown nodes are refused.
    """
    with reading(path, column):
        rows = read_columns(path, "source", "target", "demand", max_rows=MAX_FLOWS)
        ends = [nodes_in(rows, network, role, or_any_gateway=True) for role in ("source", "target")]
        loops = {frozenset((node, ANY_GATEWAY)) for node in gateways}
        pairs = map(frozenset, zip(*ends, strict=True))
        differs = np.array([len(pair) > 1 and pair not in loops for pair in pairs], bool)
        rows.require(differs, "target", "a flow cannot end where it starts, so give another node")
        rows.require(~np.isnan(rows.numbers("demand")), "demand", "give the flow a demand")
        demands = _optional(rows, "demand", 0, most_demand(network))
        return list(map(Flow, *ends, demands, *_promises(rows)))


def read_arrivals(path: FilePath, flows: int = MAX_FLOWS, *, column: Columns = ()) -> Ints:
    """Return rows of `slot`, `flow` and `packets`, for so many flows."""
    ends = {"slot": MAX_SLOTS, "flow": flows, "packets": MAX_PACKETS}
    with reading(path, column):
        rows = read_columns(path, *ends)
        return np.column_stack([rows.counts(role, end) for role, end in ends.items()])


def _promises(rows: Table) -> tuple[list[Any], list[Any]]:
    in_slots = rows.unit("deadline") in ("", "slot", "slots")
    is_good = np.isnan(slots := rows.numbers("deadline")) | (in_slots & (slots == np.floor(slots)))
    rows.require(is_good, "deadline", "give whole slots, with no unit: time over a slot's length")
    deadlines = _optional(rows, "deadline", 1, MAX_SLOTS)
    return [each and int(each) for each in deadlines], _optional(rows, "reliability", 0, 1)


def _optional(rows: Table, role: str, least: float, most: float) -> list[Any]:
    """Return a column's numbers, with None for an empty cell or a missing column."""
    return [None if math.isnan(each) else each for each in rows.within(role, least, most).tolist()]
