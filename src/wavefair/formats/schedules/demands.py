"""Tables of traffic: what nodes send and receive, flows, and the packets that arrive."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_FLOWS, MAX_PACKETS, MAX_SLOTS
from wavefair.core.types import Ints
from wavefair.formats.networks.link_table import read_node_table
from wavefair.formats.networks.listing import NODE_ID, SOURCE, TARGET
from wavefair.formats.schedules.link_ids import SLOT, nodes_in
from wavefair.formats.tables.table import Table, read_columns
from wavefair.links.model.network import Network
from wavefair.links.traffic.flows import ANY_GATEWAY, Flow, Flows, NodeDemand, most_demand

DEMAND = ("demand", "rate", "load", "uplink")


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
) -> Flows | None:
    """Gather traffic from its files and options, as the commands and studies name them."""
    gateways = [gateway] if isinstance(gateway, str) else list(gateway)
    if all(each is None for each in (flows, demand, downlink, demands)):
        if gateways or any(
            each is not None for each in (deadline, reliability, pattern, arrivals, queue, tries)
        ):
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
    return (
        replace(found, arrivals=read_arrivals(arrivals, len(found.on(network).demand)))
        if arrivals
        else found
    )


def read_demands(
    path: FilePath, network: Network | None = None
) -> tuple[dict[Any, NodeDemand | float], list[Any]]:
    """Return the `node_demands` and the `gateways` of `Flows`, from a table of nodes.

    Beside `id` it has any of `demand`, `downlink`, `deadline`, `reliability`, and `gateway`, which
    holds 1 or 0. Empty cells take the common value. With `network`, unknown nodes are refused.
    """
    rows = read_node_table(path)
    names = nodes_in(rows, network, column := rows.index(*NODE_ID))
    first = {name: row for row, name in reversed(list(enumerate(names)))}
    rows.require(
        np.isin(np.arange(len(rows)), list(first.values())),
        column,
        "an earlier row has that id, so merge the two",
    )
    rows.index(*DEMAND, "downlink", "gateway", "is_gateway", "deadline")
    asked = map(
        NodeDemand,
        _demands(rows, network, *DEMAND),
        _demands(rows, network, "downlink"),
        *_promises(rows),
    )
    flag = rows.find("gateway", "is_gateway")
    flags = [False] * len(rows) if flag is None else rows.flags(flag, if_empty=False).tolist()
    demands: dict[Any, Any] = {
        name: each.demand if each == NodeDemand(each.demand) else each
        for name, each in zip(names, asked, strict=True)
        if each != NodeDemand()
    }
    return demands, [name for name, is_gateway in zip(names, flags, strict=True) if is_gateway]


def read_flows(
    path: FilePath, network: Network | None = None, *, gateways: Iterable[Hashable] = ()
) -> list[Flow]:
    """Read `source`, `target`, `demand`, and optionally `deadline` and `reliability`.

    The node `*` is any gateway. With `network`, unknown nodes are refused.
    """
    rows = read_columns(path, SOURCE, TARGET, DEMAND, max_rows=MAX_FLOWS)
    columns = rows.index(*SOURCE), rows.index(*TARGET)
    ends: list[list[Hashable]] = [
        nodes_in(rows, network, column, or_any_gateway=True) for column in columns
    ]
    loops = {frozenset((node, ANY_GATEWAY)) for node in gateways}
    differs = np.array(
        [len(set(pair)) > 1 and frozenset(pair) not in loops for pair in zip(*ends, strict=True)],
        bool,
    )
    rows.require(differs, columns[1], "a flow cannot end where it starts, so give another node")
    rows.require(
        rows.column(rows.index(*DEMAND)) > 0, rows.index(*DEMAND), "give the flow a demand"
    )
    return list(map(Flow, *ends, _demands(rows, network, *DEMAND), *_promises(rows)))


def read_arrivals(path: FilePath, flows: int = MAX_FLOWS) -> Ints:
    """Return rows of `slot`, `flow` and `packets`, for so many flows."""
    names = SLOT, ("flow", "flow_id"), ("packets", "count")
    rows = read_columns(path, *names)
    ends = MAX_SLOTS, flows, MAX_PACKETS
    return np.column_stack(
        [rows.counts(rows.index(*each), end) for each, end in zip(names, ends, strict=True)]
    )


def _demands(rows: Table, network: Network | None, *names: str) -> list[Any]:
    return _optional(rows, names, 0, most_demand(network))


def _promises(rows: Table) -> tuple[list[Any], list[Any]]:
    if (column := rows.find("deadline", "deadline_ms")) is not None:
        in_slots = rows.unit(column) in ("", "slot", "slots") and rows.find("deadline_ms") is None
        is_good = (rows.column(column) == 0) | (in_slots & (rows.numbers(column) % 1 == 0))
        rows.require(is_good, column, "name the column deadline, and give whole slots")
    deadlines = _optional(rows, ("deadline", "deadline_slots"), 1, MAX_SLOTS)
    return [each and int(each) for each in deadlines], _optional(rows, ("reliability",), 0, 1)


def _optional(rows: Table, names: tuple[str, ...], least: float, most: float) -> list[Any]:
    """Return a column's numbers, with None for an empty cell or a missing column."""
    if (column := rows.find(*names)) is None:
        return [None] * len(rows)
    values, is_given = rows.numbers(column), rows.column(column) > 0
    rows.require(
        ~is_given | ((values >= least) & (values <= most)),
        column,
        f"give a number from {least:g} to {most:g}",
    )
    return [None if math.isnan(value) else value for value in values.tolist()]
