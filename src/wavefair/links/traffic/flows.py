"""Traffic as users state it, and as arrays on one network."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError, check_number
from wavefair.core.limits import MAX_FLOWS, MAX_OVERLOAD, check_limit
from wavefair.core.options import SLOTS
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.network import Network
from wavefair.links.traffic.options import RATIO, TrafficOptions

ANY_GATEWAY = "*"
RELIABILITY = 0.99
"""The part of its packets that a flow must deliver, unless it asks for another."""

USUAL_TRIES = 8
"""After which radios commonly give a packet up."""

GATEWAYS = -1
"""In a `FlowTable`: whichever gateway suits."""


class Flow(NamedTuple):
    """Packets from `source` to `target`, either of which may be ``"*"`` for any gateway.

    The `demand` is in the unit of the weights: with whole weights, packets per slot. The part
    `reliability` of the packets must arrive within `deadline` slots. Without an `id`, a flow goes
    by its number.
    """

    source: Hashable
    target: Hashable
    demand: float
    deadline: int | None = None
    reliability: float | None = None
    id: str | None = None


class NodeDemand(NamedTuple):
    """What one node sends to the gateways and receives from them. None takes the common value."""

    demand: float | None = None
    downlink: float | None = None
    deadline: int | None = None
    reliability: float | None = None


class FlowTable(NamedTuple):
    """Each flow's ends as node indices or `GATEWAYS`, what it asks, and its id.

    `is_gateway` is by node.
    """

    source: Ints
    target: Ints
    demand: Floats
    deadline: Floats
    reliability: Floats
    is_gateway: Bools
    ids: Sequence[str]


@dataclass(frozen=True, eq=False)
class Flows:
    """The traffic of a run. Flows count from 0: those listed, the uplinks, then the downlinks.

    Attributes
    ----------
    listed
        Each a `Flow`, or a tuple of its fields.
    demand, downlink
        What every other node sends to the gateways, and receives from them.
    node_demands
        By node id, a demand or a `NodeDemand`, for the nodes that differ.
    deadline, reliability
        For the flows without their own. By default, 99% of the packets at any delay.
    pattern
        How packets arrive: `even`, `poisson`, or `bursty`, which is ten slots' worth or ten
        packets at a time, whichever is more.
    arrivals : (any, 3)
        Rows of slot, the flow's place from 0, and packets, in place of drawn ones.
    queue
        The packets that a node can hold. By default, 1,000 slots of its fastest link.
    tries
        How often a packet is sent over one link before it is dropped. By default, without end.
    """

    listed: Sequence[Flow | tuple[Any, ...]] = ()
    _: KW_ONLY
    gateways: Iterable[Hashable] = ()
    demand: float = 0.0
    downlink: float = 0.0
    node_demands: Mapping[Any, NodeDemand | float] = field(default_factory=dict)
    deadline: int | None = None
    reliability: float | None = None
    pattern: str = "even"
    arrivals: ArrayLike | None = None
    queue: int | None = None
    tries: int | None = None

    def __post_init__(self) -> None:
        TrafficOptions(  # which checks them
            pattern=self.pattern,
            deadline=self.deadline,
            reliability=self.reliability,
            queue=self.queue,
            tries=self.tries,
        )
        gateways = [self.gateways] if isinstance(self.gateways, str) else list(self.gateways)
        object.__setattr__(self, "gateways", gateways)

    def on(self, network: Network) -> FlowTable:
        """Find the flows' nodes in a network, and check what they ask."""
        if network.conflicts is not None:
            raise InputError(
                "A conflict graph has no nodes to route between. Leave out the traffic."
            )
        index: dict[Any, int] = {node: place for place, node in enumerate(network.nodes)}

        def find(node: Hashable) -> int:
            if node in index or node == ANY_GATEWAY:
                return index.get(node, GATEWAYS)
            raise InputError(
                f"The network has no node {node!r}. Its ids look like {network.nodes[0]!r}."
            )

        is_gateway = np.isin(np.arange(len(index)), list(map(find, self.gateways)))
        rows, most = [], most_demand(network)
        for name in ("demand", "downlink"):
            check_number(name, getattr(self, name), least=0, most=most)
        for number, each in enumerate(self.listed):
            if not isinstance(each, Sequence) or not 3 <= len(each) <= len(Flow._fields):
                raise InputError(f"Flow {number} is {each!r}; give (source, target, demand).")
            flow = Flow(*each)
            _checked(flow, f" of flow {_first(flow.id, number)}", most)
            rows.append(Flow(find(flow.source), find(flow.target), *flow[2:]))
        own = {find(node): each for node, each in self.node_demands.items()}
        for is_up in (True, False):
            for node in np.flatnonzero(~is_gateway).tolist():
                asks = own.get(node)
                asks = asks if isinstance(asks, NodeDemand) else NodeDemand(asks)
                demand = _first(
                    *((asks.demand, self.demand) if is_up else (asks.downlink, self.downlink))
                )
                if demand != 0:
                    ends = (node, GATEWAYS) if is_up else (GATEWAYS, node)
                    flow = Flow(*ends, demand, asks.deadline, asks.reliability)
                    rows.append(_checked(flow, f" of {network.nodes[node]!r}", most))
        return self._table(rows, is_gateway)

    def _table(self, rows: list[Flow], is_gateway: Bools) -> FlowTable:
        check_limit("flows", len(rows), MAX_FLOWS, "Merge some.")
        source, target = np.array([row[:2] for row in rows], np.int32).reshape(-1, 2).T.copy()
        demand = np.array([row.demand for row in rows], float)
        if not is_gateway.any() and (np.minimum(source, target) == GATEWAYS).any():
            raise InputError("Traffic needs somewhere to go. Name a gateway.")
        if not demand.any():
            raise InputError("No flow has a demand. Give a node other than a gateway one above 0.")
        at_gateway = np.append(is_gateway, True)
        is_loop = (source == target) | (
            (np.minimum(source, target) == GATEWAYS) & at_gateway[source] & at_gateway[target]
        )
        ids = _ids(rows)
        for flow in np.flatnonzero(is_loop)[:1]:
            raise InputError(f"Flow {ids[flow]} ends where it starts. Give it another target.")
        return FlowTable(
            source,
            target,
            demand,
            np.array([_first(row.deadline, self.deadline, math.inf) for row in rows], float),
            np.array(
                [_first(row.reliability, self.reliability, RELIABILITY) for row in rows], float
            ),
            is_gateway,
            ids,
        )


def most_demand(network: Network | None) -> float:
    """A demand past this is no overload, but a mistake of unit."""
    return MAX_OVERLOAD * (1e12 if network is None else float(network.weights.max()) or 1.0)


def _ids(flows: Sequence[Flow]) -> list[str]:
    """Return each flow's own id, or else its place, or the next number that no flow has."""
    taken = Counter(str(flow.id) for flow in flows if flow.id is not None)
    for name, times in taken.most_common(1):
        if times > 1:
            raise InputError(f"{times} flows have the id {name!r}. Give each its own.")
    ids, number = [], -1
    for place, flow in enumerate(flows):
        if flow.id is None:
            number = max(number + 1, place)
            while str(number) in taken:
                number += 1
        ids.append(str(_first(flow.id, number)))
    return ids


def _checked(flow: Flow, owner: str, most: float) -> Flow:
    check_number(f"demand{owner}", flow.demand, least=0, most=most)
    if flow.deadline is not None:
        SLOTS.check(f"deadline{owner}", flow.deadline)
    if flow.reliability is not None:
        RATIO.check(f"reliability{owner}", flow.reliability)
    return flow


def _first(*values: Any) -> Any:
    return next(value for value in values if value is not None)
