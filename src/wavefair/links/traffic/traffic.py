"""Flows on one network: what they could carry at most, and the routes for a frame."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from decimal import ROUND_DOWN, Context
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.lists import Lists
from wavefair.core.types import Bools, Floats
from wavefair.core.words import as_lines
from wavefair.links.model.minimums import MinShare, resolve_shares
from wavefair.links.model.network import Network
from wavefair.links.proofs.capacity import Groups, basic_groups, overloaded_groups, pooled_groups
from wavefair.links.radio.interference import Interference, RadioOptions, build_interference
from wavefair.links.traffic.arcs import arcs_of
from wavefair.links.traffic.arrivals import checked_arrivals, drawn_arrivals
from wavefair.links.traffic.flow_program import FlowProgram, Limits
from wavefair.links.traffic.flows import GATEWAYS, Flows
from wavefair.links.traffic.queues import Paths, Queues
from wavefair.links.traffic.routes import Routes

_COMFORT = 1.1  # routes split once the shortest have less room than this factor
_QUEUE_SLOTS = 1000
_DRIFT = 0.01
_MOST_SHARE = 1e6


class Traffic:
    """Flows on a network. Each answer is worked out when first asked for.

    Attributes
    ----------
    flows, table
        As given, and as arrays with an entry for each flow.
    floor : (num_links,)
        The links' own minimum shares.
    """

    def __init__(
        self, interference: Interference, flows: Flows, min_share: MinShare = None
    ) -> None:
        if not isinstance(flows, Flows):
            raise InputError(
                f"flows is {flows!r}; give wavefair.Flows([(source, target, demand)])."
            )
        self.interference, self.flows, self.table = (
            interference,
            flows,
            flows.on(interference.network),
        )
        self.floor = resolve_shares(interference.network, min_share, unset=0.0)
        self.arcs = arcs_of(interference, counts_packets=flows.arrivals is not None)
        self.arrivals = (
            None
            if flows.arrivals is None
            else checked_arrivals(flows.arrivals, len(self.table.demand))
        )

        self._boost = 1.0

    def allow_for(self, rates: Floats | None) -> None:
        """Keep the bound true under (slots, num_links) rates that pass the weights."""
        if rates is not None:
            weights = self.interference.network.weights
            self._boost = float(
                (rates.max(axis=0)[weights > 0] / weights[weights > 0]).max(initial=1)
            )

    @cached_property
    def program(self) -> FlowProgram:
        interference = self.interference
        floor, overloaded = (
            self.floor * interference.usable,
            partial(overloaded_groups, interference),
        )
        return FlowProgram(
            self.table,
            self.arcs,
            Limits(basic_groups(interference), self.arcs.link, floor, overloaded),
        )

    @cached_property
    def pooled(self) -> FlowProgram:
        """`program`, for any way of dealing links out to the radios that were counted."""
        if self.interference.network.is_assigned is None:
            return self.program
        limits = self.program.limits._replace(
            groups=pooled_groups(self.interference), overloaded=None
        )
        return FlowProgram(self.table, self.arcs, limits)

    @cached_property
    def routes(self) -> Routes:
        """The shortest routes, or the leanest with some room to spare if those have too little."""
        program = self.program
        if program.scale_of(program.shortest) >= _COMFORT:
            return program.shortest
        return program.leanest(_COMFORT)

    def routes_within(self, shares: Floats) -> Routes:
        """Return the routes that carry most on these (num_arcs,) shares of the slots."""
        arcs = self.arcs._replace(rate=self.arcs.rate * (shares > 0))
        each = np.arange(len(shares), dtype=np.int32)
        alone = Groups(
            Lists(np.append(each, np.int32(len(each))), each), np.maximum(shares, 1e-12), 0 * each
        )
        return FlowProgram(self.table, arcs, Limits(alone, each, 0 * shares)).leanest(1)

    @cached_property
    def is_ruled_out(self) -> Bools:
        """Whether each flow is proven unable to keep its reliability, even with every slot."""
        table, arcs = self.table, self.arcs
        hops = FlowProgram(
            table, arcs, self.program.limits, np.where(arcs.rate > 0, 1.0, np.inf)
        ).distance
        tries = np.minimum(
            table.deadline - np.nan_to_num(hops, posinf=0) + 1, self.flows.tries or np.inf
        )
        # Its first hop and its last must each succeed, on at best their node's best link.
        best = np.zeros((2, len(table.is_gateway) + 1))
        for row, end in zip(best, (arcs.tail, arcs.head), strict=True):
            np.maximum.at(row, end, arcs.delivery.max(axis=1) * (arcs.rate > 0))
            row[GATEWAYS] = row[:-1].max(where=table.is_gateway, initial=0)
        lost = 1 - np.minimum(best[0, table.source], best[1, table.target])
        fails = 1 - lost ** np.maximum(tries, 0) < table.reliability - 1e-12
        return fails & np.isfinite(hops) & self._sends

    @property
    def _sends(self) -> Bools:
        sends = self.table.demand > 0
        if self.arrivals is not None:
            sends[self.arrivals[self.arrivals[:, 2] > 0, 1]] = True
        return sends

    @property
    def is_stranded(self) -> Bools:
        """Whether each flow has something to send, and no route."""
        return self._sends & ~self.program.is_routed

    @property
    def unreachable(self) -> tuple[Hashable, ...]:
        """The nodes whose flows are stranded."""
        return self.far_ends(self.is_stranded)

    def far_ends(self, flows: Bools) -> tuple[Hashable, ...]:
        """Return the sources of these flows, or their targets if they start at the gateways."""
        table, nodes = self.table, self.interference.network.nodes
        ends = np.where(table.source == GATEWAYS, table.target, table.source)[flows]
        return tuple(nodes[node] for node in dict.fromkeys(ends.tolist()))

    @property
    def max_scale(self) -> float:
        """A proven bound on the factor by which all demands can grow, on any routes."""
        return self._boost * float(self.pooled.bound) if self.largest_demand else 0.0

    @property
    def is_overloaded(self) -> bool:
        """Whether the demands that have a route are proven not to fit."""
        return self.program.scale_of(self.program.shortest) < 1 and self.max_scale < 1 - 1e-6

    @property
    def largest_demand(self) -> float:
        return float(self.table.demand.max(where=self.program.is_routed, initial=0))

    @property
    def max_demand(self) -> float:
        """The largest flow's demand at `max_scale`."""
        return self.max_scale * self.largest_demand

    @property
    def fits_exactly(self) -> bool:
        """Whether a long enough frame reaches that bound, as under shared-node interference."""
        return bool(
            self.interference.is_matching and self.program.reached >= 0.999 * self.max_scale
        )

    @property
    def airtime(self) -> Floats:
        """(2, num_links): the share of slots that `routes` need along each link, and against it."""
        return self.program.airtime(self.routes).reshape(2, -1)

    @property
    def load(self) -> Floats:
        """What each link carries, in the unit of the weights."""
        return self.routes.arc_loads(self.table.demand).reshape(2, -1).sum(axis=0)

    @cached_property
    def network(self) -> Network:
        """The links with the minimums that the routes need, each pointing its busier way."""
        network, (along, against) = self.interference.network, self.airtime
        is_turned = (against > along)[:, None]
        turned: dict[str, Any] = {
            name: np.where(is_turned, pairs[:, ::-1], pairs)
            for name in ("ends", "radios", "is_assigned")
            if (pairs := getattr(network, name)) is not None
        }
        network = replace(network, delivery=None)  # the minimums allow for the losses
        # A link that would need more than all slots keeps that share, so that it counts as short.
        return replace(
            network, min_share=np.clip(along + against, self.floor, _MOST_SHARE), **turned
        )

    def carried_scale(self, shares: Floats) -> float:
        """Return the factor on all demands that `routes` carry with these (num_links,) shares."""
        needed = self.airtime.sum(axis=0)
        return float((shares[needed > 0] / needed[needed > 0]).min()) if needed.any() else 0.0

    def queues(
        self,
        routes: Routes,
        *,
        slots: int,
        seed: int,
        keeps_moves: bool = False,
        drifts: bool = False,
    ) -> Queues:
        """Start a replay on these routes, in which packets arrive for `slots` slots.

        If the flows' clocks drift, even arrivals meet each other at every phase in the long run.
        """
        arcs, flows, is_gateway = self.arcs, self.flows, self.table.is_gateway
        room = np.full(len(is_gateway), flows.queue or _QUEUE_SLOTS)
        if flows.queue is None:
            np.maximum.at(room, np.r_[arcs.tail, arcs.head], np.tile(_QUEUE_SLOTS * arcs.rate, 2))
        if self.arrivals is None:
            rate = self.table.demand / arcs.packet
            arrivals = drawn_arrivals(rate, flows.pattern, slots, seed, drifts * _DRIFT)
        else:
            arrivals = iter([(slots, self.arrivals[self.arrivals[:, 0] < slots])])
        return Queues(
            Paths(routes, arcs.tail, arcs.head, arcs.delivery),
            arrivals,
            deadline=self.table.deadline,
            room=np.append(room, room @ is_gateway),
            tries=flows.tries,
            seed=seed,
            keeps_moves=keeps_moves,
        )

    def describe_flow(self, flow: int) -> str:
        return "{} -> {}".format(*self.flow_ends(flow, "gateway"))

    def flow_ends(self, flow: int, any_gateway: str) -> tuple[str, str]:
        names = self.interference.network.nodes
        source, target = (
            any_gateway if node == GATEWAYS else str(names[node])
            for node in (self.table.source[flow], self.table.target[flow])
        )
        return source, target

    def summary(self, shares: Floats | None = None, *, scale: float | None = None) -> str:
        """Say how much would fit, and what a schedule with these link shares carries."""
        demands = self.table.demand[self.table.demand > 0]
        who = "a flow" if demands.min() == demands.max() else "for the largest flow"
        lines = [
            f"  would fit     {'' if self.fits_exactly else 'at most '}"
            f"{_rounded_down(self.max_demand)} {who}, on the best routes "
            f"({_rounded_down(self.max_scale)} times yours)"
        ]
        if (scale := scale if shares is None else self.carried_scale(shares)) is not None:
            most = _rounded_down(scale * self.largest_demand)
            lines.append(f"  this carries  up to {most} {who}, with the slots that its links have")
        if lost := self.unreachable:
            names = ", ".join(map(str, lost[:5])) + ", ..." * (len(lost) > 5)
            lines.append(f"  no route      {names} ({len(lost):,} in all)")
        return as_lines(lines)

    def to_dict(
        self, shares: Floats | None = None, *, scale: float | None = None
    ) -> dict[str, Any]:
        carried = scale if shares is None else self.carried_scale(shares)
        return {
            "max_demand": self.max_demand,
            "max_scale": self.max_scale,
            "fits_exactly": self.fits_exactly,
            "carried_demand": carried and carried * self.largest_demand,
            "carried_scale": carried,
            "unreachable": list(map(str, self.unreachable)),
        }


def route_traffic(
    network: Network,
    *,
    gateways: Iterable[Hashable],
    demand: float = 0.0,
    node_demands: Mapping[Any, float] | None = None,
    min_share: MinShare = None,
    **radio: Unpack[RadioOptions],
) -> Traffic:
    """Route each node's demand to the gateways and bound what would fit, without scheduling."""
    flows = Flows(gateways=gateways, demand=demand, node_demands=node_demands or {})
    return Traffic(build_interference(network, **radio), flows, min_share)


def _rounded_down(value: float) -> str:
    """Keep four digits, so that a demand copied from the summary still fits."""
    return f"{float(Context(4, ROUND_DOWN).create_decimal(f'{value:.6g}')):g}"
