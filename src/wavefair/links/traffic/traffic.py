"""Flows on one network: what they could carry at most, and the routes for a frame."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from decimal import ROUND_DOWN, Context
from functools import cached_property
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.lists import Lists
from wavefair.core.options import takes
from wavefair.core.tabular import Columns, Tabular
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import as_lines, counted
from wavefair.links.model.minimums import MinShare, resolve_shares
from wavefair.links.model.network import Network
from wavefair.links.proofs.capacity import (
    Groups,
    basic_groups,
    overloaded_groups,
    pooled_groups,
    wire_groups,
)
from wavefair.links.radio.interference import Interference, interference_of
from wavefair.links.traffic.arcs import Arcs, arcs_of
from wavefair.links.traffic.arrivals import checked_arrivals, drawn_arrivals, listed_arrivals
from wavefair.links.traffic.flow_program import FlowProgram, Limits
from wavefair.links.traffic.flows import ANY_GATEWAY, GATEWAYS, Flows
from wavefair.links.traffic.options import RouteOptions
from wavefair.links.traffic.queues import Queues
from wavefair.links.traffic.risks import best_reliability, time_with_a_route, without_needless_risks
from wavefair.links.traffic.routes import Routes

_COMFORT = 1.1  # routes split once the shortest have less room than this factor
_QUEUE_SLOTS = 1000  # of a node's fastest link, which its queue holds unless a size is given
_DRIFT = 0.01  # the most that a flow's clock runs slow, so that flows meet at every phase
_MOST_SHARE = 1e6  # keeps a share finite; any above 1 counts as short
_SHOWN_NODES = 5  # so that their names fit on a line
_HOPS = 4  # that share the misses which a flow is allowed


class Traffic(Tabular):
    """Flows on a network. Each answer is worked out when first asked for.

    Attributes
    ----------
    flows, table
        As given, and as arrays with an entry for each flow.
    floor : (num_links,)
        The links' own minimum shares.
    measured
        The arcs as they are, for the bounds and the replay.
    arcs
        The arcs to plan on: as in their bad rounds, and without those that are a needless risk.
    """

    def __init__(
        self, interference: Interference, flows: Flows, min_share: MinShare = None
    ) -> None:
        if not isinstance(flows, Flows):
            raise InputError(
                f"flows is {flows!r}; give wavefair.Flows([(source, target, demand)])."
            )
        self.interference = interference
        self.flows = flows
        self.table = flows.on(interference.network)
        self.floor = resolve_shares(interference.network, min_share, unset=0.0)
        self.arrivals = None
        if flows.arrivals is not None:
            self.arrivals = checked_arrivals(flows.arrivals, len(self.table.demand))
        self.measured = arcs_of(interference, flows.tries, counts_packets=self.arrivals is not None)
        misses = max(1 - float(self.table.reliability.max()), 1e-6) / _HOPS
        self.arcs = without_needless_risks(
            self.measured.in_bad_rounds(flows.tries, misses), self.table, flows.tries, misses
        )
        self.has_rate_trace = False
        self._boost = 1.0

    def allow_for(self, rates: Floats | None) -> None:
        """Keep the bound true under (slots, num_links) rates that pass the weights."""
        if rates is not None:
            self.has_rate_trace = True
            weights = self.interference.network.weights
            self._boost = float(
                (rates.max(axis=0)[weights > 0] / weights[weights > 0]).max(initial=1)
            )

    @cached_property
    def program(self) -> FlowProgram:
        return FlowProgram(self.table, self.arcs, self._limits(basic_groups(self.interference)))

    @cached_property
    def pooled(self) -> FlowProgram:
        """The program of the bounds: on all arcs, and for any way of dealing out counted radios."""
        if self.interference.network.is_assigned is not None:
            limits = self._limits(pooled_groups(self.interference))._replace(overloaded=None)
            return FlowProgram(self.table, self.measured, limits)
        if self.arcs is self.measured:
            return self.program
        return FlowProgram(self.table, self.measured, self.program.limits)

    def _limits(self, groups: Groups) -> Limits:
        interference = self.interference
        arcs = self.arcs
        return Limits(
            groups.plus(wire_groups(arcs.link[arcs.wired])),
            arcs.link,
            np.r_[self.floor * interference.usable, np.zeros(len(arcs.wired))],
            lambda airtime: overloaded_groups(interference, airtime[: arcs.num_links]),
        )

    @cached_property
    def routes(self) -> Routes:
        """The shortest routes, or the leanest with some room to spare if those have too little."""
        program = self.program
        if program.scale_of(program.shortest) >= _COMFORT:
            return program.shortest
        return program.leanest(_COMFORT)

    def routes_within(self, shares: Floats) -> Routes:
        """Return the routes that carry most on these (num_arcs,) shares of the slots."""
        arcs = replace(self.arcs, rate=self.measured.rate * (shares > 0))
        each = np.arange(len(shares), dtype=np.int32)
        alone = Groups(
            Lists(np.append(each, np.int32(len(each))), each), np.maximum(shares, 1e-12), 0 * each
        )
        return FlowProgram(self.table, arcs, Limits(alone, each, 0 * shares)).leanest(1)

    @cached_property
    def best_reliability(self) -> Floats:
        """A proven bound on the part of each flow's packets that arrives in time."""
        bound = best_reliability(self.measured, self.table, self.flows.tries)
        return np.minimum(bound, self._time_with_a_route)

    @cached_property
    def _time_with_a_route(self) -> Floats:
        return time_with_a_route(self.measured, self.table)

    @property
    def is_ruled_out(self) -> Bools:
        """Whether each flow has a route, but cannot keep its reliability even with every slot."""
        return self._falls_below(self.best_reliability)

    @property
    def is_cut_off(self) -> Bools:
        """Whether a flow is ruled out by the rounds of a trace in which it has no route."""
        return self._falls_below(self._time_with_a_route)

    def _falls_below(self, bound: Floats) -> Bools:
        return (bound < self.table.reliability - 1e-9) & self.program.is_routed & self.sends

    @property
    def is_timed(self) -> Bools:
        """Whether a flow has a deadline that a plan should work for."""
        return np.isfinite(self.table.deadline) & self.program.is_routed & ~self.is_cut_off

    @property
    def sends(self) -> Bools:
        """Whether each flow has packets."""
        sends = self.table.demand > 0
        if self.arrivals is not None:
            sends[self.arrivals[self.arrivals[:, 2] > 0, 1]] = True
        return sends

    @property
    def listed_slots(self) -> int:
        """The slots up to the last listed arrival; 0 if arrivals are drawn."""
        return 0 if self.arrivals is None else int(self.arrivals[:, 0].max(initial=0)) + 1

    @property
    def is_stranded(self) -> Bools:
        """Whether each flow has something to send, and no route."""
        return self.sends & ~self.program.is_routed

    @cached_property
    def overloaded_time(self) -> float:
        """The part of the time that is in rounds in which no routes carry the demand."""
        parts = self.measured.history.parts
        if len(parts) == 1:
            return float(self.is_overloaded)
        is_overloaded = [self._overloads(self.measured.in_round(at)) for at in range(len(parts))]
        return float(parts @ is_overloaded)

    def _overloads(self, arcs: Arcs) -> bool:
        program = FlowProgram(self.table, arcs, self.pooled.limits)
        return program.scale_of(program.shortest) < 1 and self._boost * program.bound < 1 - 1e-6

    @property
    def unreachable(self) -> tuple[Hashable, ...]:
        """The nodes whose flows are stranded."""
        return self.far_ends(self.is_stranded)

    def far_ends(self, flows: Bools) -> tuple[Hashable, ...]:
        """Return the sources of these flows, or their targets if they start at the gateways."""
        table = self.table
        nodes = self.interference.network.nodes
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
        if not self.interference.is_matching or len(self.measured.history.parts) > 1:
            return False  # a trace's bound is that of its mean round
        return bool(self.program.reached >= 0.999 * self.max_scale)

    @property
    def airtime(self) -> Floats:
        """(2, num_links): the share of slots that `routes` need along each link, and against it."""
        return self.arcs.by_link(self.program.airtime(self.routes))

    @property
    def uses_lossy_arcs(self) -> bool:
        return bool(self.arcs.is_lossy[self.program.airtime(self.routes) > 0].any())

    @cached_property
    def network(self) -> Network:
        """The links with the minimums that the routes need, each pointing its busier way."""
        network = self.interference.network
        along, against = self.airtime
        is_turned = (against > along)[:, None]
        turned: dict[str, Any] = {
            name: np.where(is_turned, pairs[:, ::-1], pairs)
            for name in ("ends", "radios", "is_assigned", "rate_parts")
            if (pairs := getattr(network, name)) is not None
        }
        # The minimums allow for the losses.
        network = replace(network, delivery=None, loses_acks=None, rounds=None, round_delivery=None)
        # A link that would need more than all slots keeps that share, so that it counts as short.
        return replace(
            network, min_share=np.clip(along + against, self.floor, _MOST_SHARE), **turned
        )

    def queues(
        self, routes: Routes, *, seed: int, cycle: int, repeats_every: int | None = None
    ) -> Queues:
        """Start a replay on these routes, in which a trace's rounds pass in `cycle` slots.

        A frame's replay gives `repeats_every`: listed arrivals come again after so many slots,
        and drawn ones drift, so that they meet each other at every phase in the long run.
        """
        arcs = self.measured
        flows = self.flows
        is_gateway = self.table.is_gateway
        if flows.queue is None:
            room = np.full(len(is_gateway), _QUEUE_SLOTS)
            np.maximum.at(room, np.r_[arcs.tail, arcs.head], np.tile(_QUEUE_SLOTS * arcs.rate, 2))
        else:
            room = np.full(len(is_gateway), min(math.ceil(flows.queue / arcs.packet), 2**53))
        if self.arrivals is None:
            drift = _DRIFT if repeats_every else 0
            arrivals = drawn_arrivals(self.table.demand / arcs.packet, flows.pattern, seed, drift)
        else:
            arrivals = listed_arrivals(self.arrivals, repeats_every)
        return Queues(
            routes,
            arcs,
            arrivals,
            deadline=self.table.deadline,
            room=np.append(room, room @ is_gateway),
            tries=flows.tries,
            seed=seed,
            cycle=cycle,
        )

    def describe_flow(self, flow: int) -> str:
        nodes = self.interference.network.nodes
        source, target = (
            "gateway" if node == GATEWAYS else nodes[node]
            for node in (self.table.source[flow], self.table.target[flow])
        )
        return f"{source!s} -> {target!s}"

    def summary(self) -> str:
        """Say how much would fit, and which nodes have no route."""
        return as_lines(self.lines())

    def lines(self, scale: float | None = None) -> list[str]:
        """The summary's lines, with one for a frame that carries `scale` times all demands."""
        demands = self.table.demand[self.table.demand > 0]
        who = "a flow" if demands.min() == demands.max() else "for the largest flow"
        lines = [
            f"  would fit     {'' if self.fits_exactly else 'at most '}"
            f"{_rounded_down(self.max_demand)} {who}, on the best routes "
            f"({_rounded_down(self.max_scale)} times yours)"
        ]
        if scale is not None:
            most = _rounded_down(scale * self.largest_demand)
            lines.append(f"  this carries  up to {most} {who}, with the slots that its links have")
        if lost := self.unreachable:
            names = ", ".join(map(str, lost[:_SHOWN_NODES]))
            if len(lost) > _SHOWN_NODES:
                names += ", ..."
            lines.append(f"  no route      {names} ({len(lost):,} in all)")
        return lines

    def __repr__(self) -> str:
        flows = counted(len(self.table.demand), "flow")
        stranded = f"{self.is_stranded.sum():,} stranded"
        return f"Traffic({flows}, {stranded}, max demand {_rounded_down(self.max_demand)})"

    def flow_columns(self) -> Columns:
        """Return the columns that open any table of flows. A deadline is NaN if there is none."""
        table = self.table
        nodes = self.interference.network.nodes

        def ids(ends: Ints) -> list[Hashable]:
            return [ANY_GATEWAY if node == GATEWAYS else nodes[node] for node in ends.tolist()]

        return {
            "source": ids(table.source),
            "target": ids(table.target),
            "id": list(table.ids),
            "demand": table.demand,
            "deadline": np.where(np.isfinite(table.deadline), table.deadline, np.nan),
        }

    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        return {"flows": self._flow_table, "links": self._link_table}

    def _flow_table(self) -> Columns:
        return {
            **self.flow_columns(),
            "max_demand": self.max_scale * self.table.demand * self.program.is_routed,
            "stranded": self.is_stranded,
            "ruled_out": self.is_stranded | self.is_ruled_out,
        }

    def _link_table(self) -> Columns:
        loads = self.arcs.by_link(self.routes.arc_loads(self.table.demand))
        return {
            **self.interference.network.link_table(),
            "load": loads.sum(axis=0),
            "airtime": self.airtime.sum(axis=0),
        }


@takes(RouteOptions)
def route_traffic(network: Network, options: RouteOptions) -> Traffic:
    """Route each node's demand to the gateways and bound what would fit, without scheduling.

    Returns
    -------
    Traffic
        Its `max_demand` is the bound, and its `network` has the minimums that the routes need.
    """
    flows = Flows(
        gateways=options.gateways, demand=options.demand, node_demands=options.node_demands or {}
    )
    return Traffic(interference_of(network, options), flows, options.min_share)


def _rounded_down(value: float) -> str:
    """Keep four digits, so that a demand copied from the summary still fits."""
    return f"{float(Context(4, ROUND_DOWN).create_decimal(f'{value:.6g}')):g}"
