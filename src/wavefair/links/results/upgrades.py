"""What one upgrade would add to the demand that fits, and what one failure would leave."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavefair.core.limits import check_limit
from wavefair.core.types import Bools
from wavefair.core.words import counted, percent
from wavefair.links.model.network import Network
from wavefair.links.model.radios import unassigned
from wavefair.links.traffic.flow_program import FlowProgram
from wavefair.links.traffic.traffic import Traffic

# Each upgrade that is tried, and each failure of a used link, takes a flow program of its own.
_CANDIDATES = 8  # upgrades of each kind
_WORK = 8000  # those times the links times the bundles
_MOST_FOR_FAILURES = 10_000  # links times bundles
_FASTER = 2.0  # the factor that `Upgrade.change` states


class Upgrade(NamedTuple):
    """One more `radio` at a node, or a `link` made twice as fast, and the largest demand then."""

    kind: str
    place: str
    max_demand: float
    added_demand: float

    @property
    def change(self) -> str:
        if self.kind == "radio":
            return f"one more radio at {self.place}"
        return f"twice the rate on {self.place}"

    @property
    def description(self) -> str:
        return f"{self.change} adds {self.added_demand:.4g}, for up to {self.max_demand:.4g}"


class Failure(NamedTuple):
    """A `link`, `wire` or `gateway` that fails.

    Attributes
    ----------
    max_demand
        The largest demand that then fits for every flow: 0 if one is `stranded`.
    carried
        The part of all of today's demand that then fits.
    """

    kind: str
    place: str
    max_demand: float
    carried: float
    stranded: tuple[Hashable, ...]

    @property
    def description(self) -> str:
        if self.stranded:
            left = f"{counted(len(self.stranded), 'node')} stranded"
        else:
            left = f"{self.max_demand:.4g} a flow at most"
        return f"{self.kind} {self.place}: {percent(self.carried)} of the demand fits; {left}"

    def to_dict(self) -> dict[str, object]:
        return self._asdict() | {"stranded": list(map(str, self.stranded))}


def rank_upgrades(traffic: Traffic) -> list[Upgrade]:
    """Solve the flow program again for the nodes and links whose airtime is dearest."""
    network = unassigned(traffic.interference.network)
    program = traffic.pooled
    affordable = _WORK // (network.num_links * program.num_bundles)
    if network.num_links < _WORK:
        affordable += 1
    count = min(_CANDIDATES, affordable)
    if not (traffic.max_demand and count):
        return []
    spent = program.spending[: network.num_links]
    at_node = np.bincount(network.ends.ravel(), spent.repeat(2), network.num_nodes)
    trials = [
        ("radio", str(network.nodes[node]), _with_radio(network, node))
        for node in np.argsort(-at_node, kind="stable")[:count]
        if at_node[node]
    ]
    for link in np.argsort(-spent, kind="stable")[:count].tolist():
        if spent[link]:
            faster = network.weights * np.where(np.arange(network.num_links) == link, _FASTER, 1)
            trials.append(("link", network.describe_link(link), replace(network, weights=faster)))
    found = []
    for kind, place, changed in trials:
        most = Traffic(
            traffic.interference.rebuilt(changed), traffic.flows, traffic.floor
        ).max_demand
        if most > 1.001 * traffic.max_demand:
            found.append(Upgrade(kind, place, most, most - traffic.max_demand))
    return sorted(found, key=lambda each: -round(each.added_demand / traffic.max_demand, 6))


def single_failures(traffic: Traffic) -> list[Failure]:
    """Return every gateway's, link's and wire's failure, worst first."""
    table = traffic.table
    network = traffic.interference.network
    before = traffic.pooled
    size = network.num_links * before.num_bundles
    check_limit("links times targets", size, _MOST_FOR_FAILURES, "Leave out `failures=True`.")
    if not traffic.largest_demand:
        return []
    arcs = traffic.measured
    airtime = np.bincount(arcs.link, before.airtime(before.leanest(before.reached)))

    def without(is_lost: Bools) -> FlowProgram:
        if not airtime[arcs.link[is_lost]].any():
            return before
        return FlowProgram(table, arcs.only(~is_lost), before.limits)

    def cases() -> Iterator[tuple[str, str, FlowProgram]]:
        for node in np.flatnonzero(table.is_gateway).tolist():
            # Its radio still relays; only its wire is gone.
            is_other = np.arange(network.num_nodes) != node
            others = table._replace(is_gateway=table.is_gateway & is_other)
            yield (
                "gateway",
                str(network.nodes[node]),
                FlowProgram(others, arcs, before.limits),
            )
        for link in range(network.num_links):
            yield "link", network.describe_link(link), without(arcs.link == link)
        for wire, (source, target) in enumerate(network.wires.ends.tolist()):
            is_lost = np.isin(np.arange(len(arcs.link)), arcs.wired[wire :: network.wires.size])
            yield "wire", f"{network.nodes[source]} - {network.nodes[target]}", without(is_lost)

    found = []
    for kind, place, program in cases():
        stranded = traffic.far_ends((table.demand > 0) & (program.is_routed < before.is_routed))
        routed = table.demand[program.is_routed].sum()
        most = 0.0 if stranded or not routed else program.bound * traffic.largest_demand
        found.append(
            Failure(
                kind,
                place,
                most,
                float(min(program.bound, 1) * routed / table.demand.sum()),
                stranded,
            )
        )
    return sorted(found, key=lambda each: (each.carried, each.max_demand))


def _with_radio(network: Network, node: int) -> Network:
    """Give a node one more radio, and let all of them take any of its links."""
    counts = np.zeros(network.num_nodes, int)
    if network.radio_counts is not None:
        counts[:] = network.radio_counts
    radios = network.radios
    is_here = network.ends == node
    if radios is not None and any(radios[is_here]):
        counts[node] = len(set(radios[is_here])) + 1
    else:
        counts[node] = max(counts[node], 1) + 1
    return replace(
        network,
        radio_counts=counts,
        radios=None if radios is None else np.where(is_here, "", radios),
    )
