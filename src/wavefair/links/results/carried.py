"""The verdict on traffic: which flows get through, and what limits them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from wavefair.core.types import Bools, Floats
from wavefair.core.words import counted, listed, percent, timed
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.planning.frames import Brief
from wavefair.links.results.delivery import Delivery, replay, sends_of
from wavefair.links.results.diagnosis import Bottleneck, Diagnosis
from wavefair.links.results.score import score
from wavefair.links.results.upgrades import Failure, Upgrade, rank_upgrades
from wavefair.links.traffic.next_hops import Route, next_hops, routes_from
from wavefair.links.traffic.queues import Queues
from wavefair.links.traffic.routes import NO_ROUTE, Routes
from wavefair.links.traffic.traffic import Traffic

_GIVEN = 0.8  # of the most that fits: an overloaded run that carries this much gave what it could


@dataclass(frozen=True, eq=False, repr=False)
class Carried:
    """What a schedule does for its flows. Arrays have an entry for each flow.

    Attributes
    ----------
    routes, shares
        For a frame: the routes that it was replayed on, and its (2, num_links) shares of the
        slots along each link and against it.
    failures
        If asked for: what each single failure would leave, worst first.
    """

    traffic: Traffic
    delivery: Delivery
    routes: Routes | None = None
    shares: Floats | None = None
    failures: list[Failure] | None = None

    @classmethod
    def of(cls, traffic: Traffic, queues: Queues) -> Self:
        return cls(traffic, Delivery.of(queues, traffic.table.is_gateway))

    @cached_property
    def link_loads(self) -> Floats:
        """(2, num_links): what the routes put on each link and against it, in the weights' unit."""
        routes = self.traffic.routes if self.routes is None else self.routes
        return routes.arc_loads(self.traffic.table.demand).reshape(2, -1)

    @cached_property
    def next_hops(self) -> list[Route]:
        """For a frame: where each node sends each target's packets."""
        return [] if self.routes is None else next_hops(self.traffic, self.routes)

    @cached_property
    def upgrades(self) -> list[Upgrade]:
        """For a frame: what would raise the demand that fits, best first."""
        return [] if self.routes is None else rank_upgrades(self.traffic)

    @cached_property
    def scale(self) -> float | None:
        """For a frame: the factor on all demands that its cells carry."""
        if self.shares is None:
            return None
        return float(self._room.min()) if self.link_loads.any() else 0.0

    @cached_property
    def is_failing(self) -> Bools:
        """Whether a flow has no route, too few cells, or too few packets in time."""
        table = self.traffic.table
        fails = (self.delivery.reliability < table.reliability) | self.traffic.is_stranded
        fails |= self.traffic.is_ruled_out  # whatever a few lucky packets did
        if self.routes is not None and self.traffic.arrivals is None:
            is_choked = self.routes.path_sums(1.0 * (self._room < 1 - 1e-6)[self.routes.arc]) > 0
            fails |= (is_choked | (self.routes.entry == NO_ROUTE)) & (table.demand > 0)
        return fails

    @cached_property
    def is_met(self) -> bool:
        if self.is_failing.any() or not self.delivery.arrived.any():
            return False
        # A short run can hide a queue that grows without end.
        return (
            self.traffic.arrivals is not None
            or self.routes is not None
            or not self.traffic.is_overloaded
        )

    @property
    def reason(self) -> Literal["overloaded", "stranded", "deadline"] | None:
        """Why not all flows can get through, if that is proven."""
        if self.is_met:
            return None
        if self.traffic.is_overloaded:
            return "overloaded"
        if self.traffic.is_stranded.any():
            return "stranded"
        return "deadline" if (self.traffic.is_ruled_out & self.is_failing).any() else None

    @property
    def gave_what_it_could(self) -> bool:
        traffic, delivery = self.traffic, self.delivery
        if not traffic.is_overloaded:
            return not (self.is_failing & ~traffic.is_stranded & ~traffic.is_ruled_out).any()
        is_routed = traffic.program.is_routed
        part = delivery.delivered[is_routed].sum() / max(delivery.arrived[is_routed].sum(), 1)
        return (part if self.scale is None else self.scale) >= _GIVEN * traffic.max_scale

    @cached_property
    def limits(self) -> tuple[Bottleneck, ...]:
        """The places that the traffic keeps busiest."""
        traffic, goodput = self.traffic, self.traffic.arcs.goodput.reshape(2, -1)
        airtime = (self.link_loads / np.where(goodput > 0, goodput, 1)).sum(axis=0)
        brief = Brief(traffic.interference, traffic.program.limits.groups)
        return Diagnosis(brief, np.maximum(airtime, traffic.floor)).busiest

    def verdict(self, slot_ms: float | None = None) -> str:
        totals, flows = self.delivery.totals(), counted(len(self.is_failing), "flow")
        if not totals["arrived"]:
            return (
                f"no packet arrived in {counted(self.delivery.slots, 'slot')}. Run it for longer."
            )
        delivered = f"{percent(totals['delivered_part'])} of the packets are delivered"
        if totals["delivered"]:
            delivered += f", in {timed(totals['mean_delay'], slot_ms)} on average"
        if self.is_met:
            return f"{delivered}; every flow gets through."
        if self.reason == "overloaded":  # a short run can deliver most of what its queues hide
            return f"no routes can carry this much; at most {percent(self.traffic.max_scale)} fits."
        cause = {
            "stranded": "some flows have no route",
            "deadline": "some flows must lose too many packets, or be late",
            None: f"it fails {self.is_failing.sum():,} of {flows}, with no proof that it had to",
        }
        return f"{delivered}; {cause[self.reason]}."

    def lines(self, slot_ms: float | None = None) -> list[str]:
        totals, nodes = self.delivery.totals(), self.delivery.nodes
        lines = [
            f"  packets       {totals['arrived']:,} arrived in "
            f"{counted(self.delivery.slots, 'slot')}: "
            f"{totals['delivered']:,} delivered, {totals['dropped']:,} dropped, "
            f"{int(self.delivery.waiting.sum()):,} still queued"
        ]
        if totals["delivered"]:
            lines.append(f"  delay         99% within {timed(totals['p99_delay'], slot_ms)}")
        failing = np.flatnonzero(self.is_failing & ~self.traffic.is_stranded)
        if failing.size:
            worst = failing[np.argsort(self.delivery.reliability[failing], kind="stable")]
            named = [self.describe_failure(flow) for flow in worst[:3]]
            lines.append(f"  falling short {listed(named, len(worst))}")
        lines += self.traffic.summary(scale=self.scale).splitlines()
        routes = "at this demand" if self.routes is None else "on this frame's routes"
        lines += [
            f"  limit         {each.description}: {each.load:.1%} busy {routes}"
            for each in self.limits[:3]
        ]
        lines += [f"  upgrade       {each.description}" for each in self.upgrades[:2]]
        lines += [f"  failure       {each.description}" for each in (self.failures or ())[:3]]
        lines.append(
            f"  nodes         listen in {nodes.listening.mean():.1%} of slots on average; "
            f"the longest queue is {counted(int(nodes.longest_queue.max()), 'packet')}"
        )
        return lines

    def describe_failure(self, flow: int) -> str:
        part, asked = self.delivery.reliability[flow], self.traffic.table.reliability[flow]
        proof = ", proven out of reach" * bool(self.traffic.is_ruled_out[flow])
        how = "in time" if self.traffic.table.deadline[flow] < np.inf else "delivered"
        fault = f"{percent(part)} {how}" if part < asked or proof else "too few slots"
        return f"{self.traffic.describe_flow(flow)} ({fault}{proof})"

    def to_dict(self, slot_ms: float | None = None) -> dict[str, Any]:
        traffic, table, nodes = self.traffic, self.traffic.table, self.delivery.nodes
        totals, per_flow = self.delivery.totals(), self.delivery.per_flow()
        columns: dict[str, Any] = {
            "demand": table.demand,
            "deadline": np.array([int(each) if each < np.inf else None for each in table.deadline]),
            "in_time": self.delivery.reliability,
            "met": ~self.is_failing,
            "ruled_out": traffic.is_stranded | traffic.is_ruled_out,
        }
        for flow, (record, *row) in enumerate(
            zip(per_flow, *(each.tolist() for each in columns.values()), strict=True)
        ):
            per_flow[flow] = (
                dict(
                    zip(
                        ("source", "target", *columns),
                        (*traffic.flow_ends(flow, "*"), *row),
                        strict=True,
                    )
                )
                | record
            )
        for record in [totals, *per_flow] if slot_ms else ():
            record |= {
                f"{name}_ms": record[name] and record[name] * slot_ms
                for name in ("mean_delay", "p99_delay")
            }
        kept = self.delivery.part_of_judged(self.delivery.delivered)[traffic.program.is_routed]
        scale = float(kept.min(initial=1)) if self.scale is None else self.scale
        names = map(str, traffic.interference.network.nodes)
        return {
            **totals,
            "replayed_slots": self.delivery.slots,
            "flows_short": int(self.is_failing.sum()),
            **traffic.to_dict(scale=scale),
            "upgrades": [each._asdict() for each in self.upgrades],
            "failures": self.failures and [each.to_dict() for each in self.failures],
            "flows": per_flow,
            "nodes": [
                dict(zip(("id", *nodes._fields), row, strict=True))
                for row in zip(names, *(each.tolist() for each in nodes), strict=True)
            ],
        }

    @property
    def _room(self) -> Floats:
        """What each arc's cells carry, over its load."""
        assert self.shares is not None
        loads, carried = self.link_loads.ravel(), self.shares.ravel() * self.traffic.arcs.goodput
        return np.divide(carried, loads, out=np.full(len(loads), np.inf), where=loads > 0)


def replay_frame(
    traffic: Traffic,
    routes: Routes | list[Route] | None,
    sent: Transmissions,
    *,
    seed: int,
    rates: Floats | None = None,
    effort: float = 1,
) -> Carried:
    """Replay a schedule: on these routes, or on the best that its cells allow."""
    links, succeeded = len(traffic.floor), score(traffic.interference, sent, rates=rates).succeeded
    sends = sends_of(traffic, sent, succeeded, rates)
    carried = np.bincount(sends.arc, sends.packets * succeeded, 2 * links)
    shares = carried / np.maximum(traffic.arcs.rate, 1) / sent.slots
    if not isinstance(routes, Routes):
        routes = (
            traffic.routes_within(shares)
            if routes is None
            else routes_from(traffic, routes, shares)
        )
    if not sent.repeats:
        queues = traffic.queues(routes, slots=sent.slots, seed=seed)
        queues.replay(sends, sent.slots)
        return Carried.of(traffic, queues)
    return Carried(
        traffic,
        replay(traffic, routes, sends, seed=seed, effort=effort),
        routes,
        shares.reshape(2, -1),
    )
