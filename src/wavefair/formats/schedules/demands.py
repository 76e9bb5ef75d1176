"""Tables of traffic: what nodes send and receive, flows, and the packets that arrive."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from os import PathLike

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_FLOWS, MAX_PACKETS, MAX_SLOTS
from wavefair.core.types import Floats, Ints
from wavefair.formats.networks.link_table import read_node_table
from wavefair.formats.notes import note
from wavefair.formats.schedules.amounts import Amounts
from wavefair.formats.schedules.demand_matrix import flows_of_matrix, matrix_header
from wavefair.formats.schedules.link_ids import nodes_in
from wavefair.formats.source import read_bytes
from wavefair.formats.tables.ids import look_up
from wavefair.formats.tables.numbers import is_number
from wavefair.formats.tables.reader import (
    SUMMARIES,
    below_header,
    header_row,
    read_columns,
    read_table,
    reading,
    without_footer,
)
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.links.model.network import Network
from wavefair.links.traffic.flows import ANY_GATEWAY, Flow, Flows, NodeDemand, most_demand
from wavefair.links.traffic.options import TrafficOptions

_FLOW_ROLES = "source", "target", "demand or period"


def flows_of(
    network: Network, stated: TrafficOptions, slot_ms: float | None = None
) -> Flows | None:
    """Gather traffic from its files and options. A study's `flows` may be `Flows` already."""
    gateways: list[Hashable] = (
        [stated.gateway] if isinstance(stated.gateway, str) else list(stated.gateway)
    )
    if all(each is None for each in (stated.flows, stated.demand, stated.downlink, stated.demands)):
        if stated.given():
            raise InputError(
                "No traffic is stated. Add `demand`, `downlink`, `demands` or `flows`."
            )
        return None
    if stated.pattern and stated.arrivals is not None:
        raise InputError("`arrivals` are not drawn, so leave out `pattern`.")
    fields = stated.given()
    for name in "flows", "gateway", "demands", "arrivals":
        fields.pop(name, None)
    if stated.demands is not None:
        fields["node_demands"], flagged = read_demands(stated.demands, network, slot_ms=slot_ms)
        gateways = flagged + gateways
    if gateways:
        fields["gateways"] = gateways
    listed: object = stated.flows
    if isinstance(listed, str | PathLike):
        fields["listed"] = read_flows(listed, network, gateways=gateways, slot_ms=slot_ms)
    elif listed is not None and not isinstance(listed, Flows):
        raise InputError(f"flows is {listed!r}; give a file, or wavefair.Flows.")
    found = replace(listed if isinstance(listed, Flows) else Flows(), **fields)
    if isinstance(stated.arrivals, str | PathLike):
        return replace(found, arrivals=read_arrivals(stated.arrivals, found.on(network).ids))
    return found if stated.arrivals is None else replace(found, arrivals=stated.arrivals)


def read_demands(
    path: FilePath,
    network: Network | None = None,
    *,
    slot_ms: float | None = None,
    column: Columns = (),
) -> tuple[dict[Hashable, NodeDemand | float], list[Hashable]]:
    """Return the `node_demands` and the `gateways` of `Flows`, from a table of nodes.

    Beside `id` it has any of `demand` (or `period` and `size`), `downlink`, `deadline`,
    `reliability`, and `gateway`, which holds 1 or 0. Empty cells take the common value.
    `network` and `slot_ms` serve as in `read_flows`.
    """
    with reading(path, column):
        rows = read_node_table(read_bytes(path))
        if network and SUMMARIES.isdisjoint(str(node).casefold() for node in network.nodes):
            rows = without_footer(rows, "id")
        names = nodes_in(rows, network, "id")
        rows.require_once(rows.cells("id")[:, 0], "id", "that id")
        if not any(map(rows.has, ("period", "downlink", "gateway", "deadline"))):
            rows.needs("demand")
        amounts = Amounts(rows, network, slot_ms)
        uplinks = _optional(_demands(amounts))
        downlinks = _optional(_in_range(amounts, "downlink", amounts.rates("downlink")))
        deadlines, reliabilities = _promises(amounts)
        gateways = list(compress(names, rows.flags("gateway")))
    node_demands: dict[Hashable, NodeDemand | float] = {}
    asked = map(NodeDemand, uplinks, downlinks, deadlines, reliabilities)
    for name, each in dict(zip(names, asked, strict=True)).items():
        if each.demand is not None and each == NodeDemand(each.demand):
            node_demands[name] = each.demand
        elif each != NodeDemand():
            node_demands[name] = each
    return node_demands, gateways


def read_flows(
    path: FilePath,
    network: Network | None = None,
    *,
    gateways: Iterable[Hashable] = (),
    slot_ms: float | None = None,
    column: Columns = (),
) -> list[Flow]:
    """Read a row for each flow, or an origin-destination matrix.

    A row has `source`, `target`, and `demand` or else `period` and perhaps `size`; optionally
    `flow` (its id), `deadline` and `reliability`. The node `*` is any gateway.

    Parameters
    ----------
    network
        Its nodes are the only ones allowed, and demands are converted to its `rate_unit`.
    slot_ms
        The length of a slot, for the columns that are in seconds or by the second.
    """
    with reading(path, column):
        rows = _flow_rows(path, network)
        sources = nodes_in(rows, network, "source", or_any_gateway=True)
        targets = nodes_in(rows, network, "target", or_any_gateway=True)
        loops = {frozenset((node, ANY_GATEWAY)) for node in gateways}
        pairs = map(frozenset, zip(sources, targets, strict=True))
        differs = np.array([len(pair) > 1 and pair not in loops for pair in pairs], bool)
        rows.require(differs, "target", "a flow cannot end where it starts, so give another node")
        amounts = Amounts(rows, network, slot_ms)
        demands = _demands(amounts)
        stated = "demand" if rows.has("demand") else "period"
        rows.require(~np.isnan(demands), stated, "give the flow a demand or a period")
        deadlines, reliabilities = _promises(amounts)
        ids = _flow_ids(rows)
    return list(map(Flow, sources, targets, demands.tolist(), deadlines, reliabilities, ids))


def read_arrivals(
    path: FilePath, flows: int | Sequence[str] = MAX_FLOWS, *, column: Columns = ()
) -> Ints:
    """Return rows of slot, the flow's place among all flows, and packets.

    Parameters
    ----------
    flows
        The ids that the column `flow` holds, as in ``flows.on(network).ids``; or how many flows
        there are, if it counts them from 0.
    """
    with reading(path, column):
        rows = read_columns(path, "slot", "flow", "packets")
        slots = rows.counts("slot", MAX_SLOTS)
        places = _flow_places(rows, flows)
        return np.column_stack([slots, places, rows.counts("packets", MAX_PACKETS)])


def _flow_rows(path: FilePath, network: Network | None) -> Table:
    table = read_table(read_bytes(path), *_FLOW_ROLES, max_rows=MAX_FLOWS)
    if header_row(table, *_FLOW_ROLES) is None:
        nodes = [ANY_GATEWAY, *map(str, network.nodes if network else ())]
        row = matrix_header(table, nodes)
        if row is not None:
            return flows_of_matrix(table, row)
    return below_header(table, *_FLOW_ROLES)


def _flow_ids(rows: Table) -> list[str | None]:
    named = rows.take(rows.is_filled("flow"))
    named.require_once(named.cells("flow")[:, 0], "flow", "that id", "rename one")
    ids, index = rows.ids("flow", may_be_empty=True)
    return [ids[at] or None for at in index[:, 0].tolist()]


def _flow_places(rows: Table, flows: int | Sequence[str]) -> Ints:
    if not isinstance(flows, Sequence):
        return rows.counts("flow", flows)
    own_ids = [name for place, name in enumerate(flows) if name != str(place)]
    if any(map(is_number, own_ids)) or not rows.select("flow", is_number).all():
        return look_up(rows, flows, "flow", "flow")[:, 0]
    if own_ids:  # they are all words, so a number can only be a place
        note("Took each flow's number as its place among the flows, counted from 0.")
    return rows.counts("flow", len(flows))


def _demands(amounts: Amounts) -> Floats:
    """Return each row's demand, from its period where it states none."""
    demands = _in_range(amounts, "demand", amounts.rates("demand"))
    is_open = np.isnan(demands)
    if is_open.any() and amounts.rows.has("period"):
        periodic = replace(amounts, rows=amounts.rows.take(is_open))
        demands[is_open] = _in_range(periodic, "period", periodic.periodic_rates())
    return demands


def _in_range(amounts: Amounts, role: str, demands: Floats) -> Floats:
    most = most_demand(amounts.network)
    remedy = f"give a demand from 0 to {most:g}, in the unit of the weights"
    amounts.rows.require(~((demands < 0) | (demands > most)), role, remedy)
    return demands


def _promises(amounts: Amounts) -> tuple[list[int | None], list[float | None]]:
    """Return each row's deadline and reliability."""
    rows = amounts.rows
    slots = amounts.whole_slots("deadline")
    is_bad = (slots < 1) | (slots > MAX_SLOTS)
    rows.require(~is_bad, "deadline", f"give from 1 to {MAX_SLOTS:,} slots")
    deadlines = [None if each is None else int(each) for each in _optional(slots)]
    return deadlines, _optional(rows.within("reliability", 0, 1))


def _optional(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(each) else each for each in numbers.tolist()]
