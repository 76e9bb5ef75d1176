"""The verdict on traffic: which flows get through, and what limits them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wavefair.core.tabular import Columns, Tabular
from wavefair.core.types import Bools, Floats
from wavefair.core.verdict import Proof, Requirement
from wavefair.core.words import as_lines, counted, listed, percent, timed
from wavefair.links.planning.frames import FrameJob
from wavefair.links.proofs.capacity import WIRE
from wavefair.links.results.delivery import Delivery
from wavefair.links.results.diagnosis import Bottleneck, Diagnosis
from wavefair.links.results.evidence import (
    Evidence,
    allowed_misses,
    is_sampled,
    slots_to_settle,
    slots_to_show,
)
from wavefair.links.results.grants import GIVEN
from wavefair.links.results.tables import records
from wavefair.links.results.upgrades import Failure, Upgrade, rank_upgrades
from wavefair.links.traffic.next_hops import Route, moves_along, next_hops
from wavefair.links.traffic.routes import NO_ROUTE, Routes
from wavefair.links.traffic.traffic import Traffic

_SHORT_OF_ALL = 1 - 1e-6  # a factor on the demand up to this is no rounding error

# So many of each are named, which keeps a summary to one screen.
_SHOWN = 3  # flows, limits and failures
_SHOWN_UPGRADES = 2
_SHOWN_DEAF_NODES = 5


@dataclass(frozen=True, eq=False, repr=False)
class Carried(Tabular):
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

    @property
    def link_loads(self) -> Floats:
        """(2, num_links): what the routes put on each link and against it, in the weights' unit."""
        return self.traffic.arcs.by_link(self._loads)

    @property
    def uses_wires(self) -> bool:
        return bool(self._loads[self.traffic.arcs.wired].any())

    @cached_property
    def next_hops(self) -> list[Route]:
        """For a frame: where each node sends each target's packets."""
        if self.routes is None:
            return []
        return next_hops(self.traffic, moves_along(self.traffic, self.routes))

    @cached_property
    def upgrades(self) -> list[Upgrade]:
        """For a frame: what would raise the demand that fits, best first."""
        return [] if self.routes is None else rank_upgrades(self.traffic)

    @cached_property
    def scale(self) -> float | None:
        """For a frame: the factor on all demands that its cells carry."""
        if self.shares is None:
            return None
        if not self._loads.any():
            return 0.0
        traffic = self.traffic
        history = traffic.measured.history
        misses = allowed_misses(traffic).min()
        in_bad_rounds = np.quantile(
            history.success, misses, axis=0, weights=history.parts, method="inverted_cdf"
        )
        # No demand is small enough for an arc that goes dead: its flows are named as cut off.
        success = np.where(in_bad_rounds > 0, in_bad_rounds, traffic.arcs.success)
        return float(self._room(np.minimum(success, traffic.measured.success)).min())

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Each flow has room for its demand, has a route, and delivers enough in time."""
        return [self._needs_room(), self._needs_route(), self._needs_reliability()]

    @cached_property
    def is_failing(self) -> Bools:
        """Whether a flow has no route, too few cells, or too few packets in time."""
        return np.any([each.is_failing for each in self.requirements], axis=0)

    @cached_property
    def is_undecided(self) -> Bools:
        """Whether a flow does well enough so far, on too few packets to tell."""
        if not self.delivery.arrived.any():
            return self.traffic.sends & self._is_routed
        is_open = Evidence.of(self.traffic, self.delivery).is_open()
        return is_open & (self.delivery.reliability >= self.traffic.table.reliability)

    @property
    def is_met(self) -> bool:
        return all(each.holds for each in self.requirements)

    @cached_property
    def limits(self) -> tuple[Bottleneck, ...]:
        """The places that the traffic keeps busiest."""
        traffic = self.traffic
        arcs = self.traffic.arcs
        airtime = self._loads / np.where(arcs.goodput > 0, arcs.goodput, 1)
        groups = traffic.program.limits.groups
        job = FrameJob(traffic.interference, groups.where(groups.kind != WIRE))
        on_air = np.maximum(arcs.by_link(airtime).sum(axis=0), traffic.floor)
        found = list(Diagnosis(job, on_air).busiest)
        most = max((each.load for each in found), default=0.0)
        nodes = traffic.interference.network.nodes
        for arc in arcs.wired[airtime[arcs.wired] > min(most, 1)].tolist():
            ends = nodes[arcs.tail[arc]], nodes[arcs.head[arc]]
            description = "the wire from {} to {}".format(*ends)
            found.append(
                Bottleneck("wire", ends, np.empty(0, int), float(airtime[arc]), description)
            )
        return tuple(sorted(found, key=lambda each: -each.load))

    def verdict(self, slot_ms: float | None = None) -> str:
        """Say what became of the packets, and why."""
        traffic = self.traffic
        totals = self.delivery.totals()
        if not totals["arrived"]:
            return (
                f"no packet arrived in {counted(self.delivery.slots, 'slot')}. Run it for longer."
            )
        delivered = f"{percent(totals['delivered_part'])} of the packets are delivered"
        if totals["delivered"]:
            delivered += f", in {timed(totals['mean_delay'], slot_ms)} on average"
        if self.is_met:
            return f"{delivered}; every flow gets through."
        if traffic.is_overloaded:  # a short run can deliver most of what its queues hide
            return f"no routes can carry this much; at most {percent(traffic.max_scale)} fits."
        if not self.is_failing.any():
            return f"{delivered}. {self._how_to_tell()}"
        if (self.is_failing & ~traffic.is_stranded & ~traffic.is_ruled_out).any():
            return f"{delivered}; there is no proof that all of these flows had to fail."
        return f"{delivered}; no schedule could serve these flows."

    def _how_to_tell(self) -> str:
        if self.traffic.arrivals is not None:
            return "List more arrivals, or use `plan`, which repeats them."
        if self.routes is not None:
            return "Ask for a lower reliability or a shorter deadline, which fewer slots can show."
        least = max(slots_to_show(self.traffic), 2 * self.delivery.slots)
        most = max(slots_to_settle(self.traffic, self.delivery), least)
        slots = " to ".join(dict.fromkeys(f"{float(f'{each:.2g}'):,.0f}" for each in (least, most)))
        if self.traffic.has_rate_trace:
            return f"It takes a longer trace of rates to tell: {slots} slots."
        return f"It takes {slots} slots to tell, or use `plan`."

    def _needs_room(self) -> Requirement:
        """The factor on its demand that a flow has room for must reach 1."""
        traffic = self.traffic
        table = self.traffic.table
        is_asked = traffic.program.is_routed & ~traffic.is_cut_off & (table.demand > 0)
        is_asked &= traffic.arrivals is None  # a list is judged by its packets alone
        is_cramped = self._cramped_time() > 1 - table.reliability if is_asked.any() else False
        if (scale := self.scale) is None:
            arrived = self.delivery.arrived
            delivered = self.delivery.delivered
            scale = delivered[is_asked].sum() / max(arrived[is_asked].sum(), 1)

        def prove() -> Proof | None:
            if not traffic.is_overloaded:
                return None
            return Proof("overloaded", is_asked * GIVEN * traffic.max_scale)

        return Requirement(
            name="demand",
            subject="flow",
            fault="got too few slots",
            asked=1.0 * is_asked,
            delivered=np.where(is_asked & is_cramped, min(scale, _SHORT_OF_ALL), 1.0),
            prove=prove,
        )

    def _needs_route(self) -> Requirement:
        traffic = self.traffic

        def prove() -> Proof | None:
            if not traffic.is_stranded.any():
                return None
            return Proof("stranded", 1.0 * traffic.program.is_routed)

        return Requirement(
            name="route",
            subject="flow",
            fault="had no route",
            asked=1.0 * traffic.sends,
            delivered=1.0 * self._is_routed,
            prove=prove,
        )

    def _needs_reliability(self) -> Requirement:
        traffic = self.traffic
        asked = traffic.table.reliability * (traffic.sends & self._is_routed)
        delivery = self.delivery
        delivered = delivery.reliability
        if self.routes is not None and traffic.arrivals is None:
            # With room, and nothing to miss by, what a frame still holds will get through.
            kept = delivery.part_of_judged(delivery.judged - delivery.dropped)
            delivered = np.where(is_sampled(traffic), delivered, kept)
        # What is ruled out fails, whatever a few lucky packets did.
        delivered = np.where(
            traffic.is_ruled_out, np.minimum(delivered, traffic.best_reliability), delivered
        )

        def prove() -> Proof | None:
            if traffic.is_overloaded:
                return Proof("overloaded", 0 * asked)
            if not traffic.is_ruled_out.any():
                return None
            possible = asked * ~traffic.is_ruled_out
            return Proof("stranded" if traffic.is_cut_off.any() else "deadline", possible)

        is_timed = np.isfinite(traffic.table.deadline).any()
        return Requirement(
            name="reliability",
            subject="flow",
            fault="delivered too few packets" + (" in time" if is_timed else ""),
            asked=asked,
            delivered=delivered,
            is_undecided=self.is_undecided & ~traffic.is_ruled_out,
            prove=prove,
        )

    @property
    def _is_routed(self) -> Bools:
        if self.routes is None:
            return self.traffic.program.is_routed
        return self.routes.entry != NO_ROUTE

    def _cramped_time(self) -> Floats:
        """Return each flow's part of the time without room, which a short replay would hide."""
        history = self.traffic.arcs.history
        routes = self.routes
        if routes is None:
            return np.full(len(self._is_routed), self.traffic.overloaded_time)
        time = np.zeros(len(routes.entry))
        for part, success in zip(history.parts, history.success, strict=True):
            is_cramped = self._room(success) < _SHORT_OF_ALL
            if is_cramped.any():
                time += part * (routes.path_sums(1.0 * is_cramped[routes.arc]) > 0)
        return time

    @cached_property
    def _loads(self) -> Floats:
        routes = self.traffic.routes if self.routes is None else self.routes
        return routes.arc_loads(self.traffic.table.demand)

    def _room(self, success: Floats) -> Floats:
        """Return what each arc's cells carry at this rate of success, over its load."""
        assert self.shares is not None
        arcs = self.traffic.measured
        loads = self._loads
        carried = arcs.with_wires(self.shares) * arcs.rate * arcs.packet * success
        return np.divide(carried, loads, out=np.full(len(loads), np.inf), where=loads > 0)

    def lines(self, slot_ms: float | None = None) -> list[str]:
        totals = self.delivery.totals()
        nodes = self.delivery.nodes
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
            named = [self.describe_failure(flow) for flow in worst[:_SHOWN]]
            lines.append(f"  falling short {listed(named, len(worst))}")
        rounds = self.traffic.interference.network.rounds
        if rounds and rounds.deaf:
            deaf = [each.description for each in rounds.deaf[:_SHOWN_DEAF_NODES]]
            lines.append(f"  deaf          {listed(deaf, len(rounds.deaf))}")
        lines += as_lines(self.traffic.lines(self.scale)).splitlines()
        routes = "at this demand" if self.routes is None else "on this frame's routes"
        lines += [
            f"  limit         {each.description}: {each.load:.1%} busy {routes}"
            for each in self.limits[:_SHOWN]
        ]
        lines += [f"  upgrade       {each.description}" for each in self.upgrades[:_SHOWN_UPGRADES]]
        lines += [f"  failure       {each.description}" for each in (self.failures or ())[:_SHOWN]]
        lines.append(
            f"  nodes         listen in {nodes.listening.mean():.1%} of slots on average; "
            f"the longest queue is {counted(int(nodes.longest_queue.max()), 'packet')}"
        )
        return lines

    def describe_failure(self, flow: int) -> str:
        part = self.delivery.reliability[flow]
        asked = self.traffic.table.reliability[flow]
        proof = ", proven out of reach" if self.traffic.is_ruled_out[flow] else ""
        how = "in time" if self.traffic.table.deadline[flow] < np.inf else "delivered"
        fault = f"{percent(part)} {how}" if part < asked or proof else "too few slots"
        if not self._is_routed[flow]:
            fault = "the schedule has no route for it"
        return f"{self.traffic.describe_flow(flow)} ({fault}{proof})"

    def summary(self, *, slot_ms: float | None = None) -> str:
        """Say what became of the packets, for people. `slot_ms` adds milliseconds."""
        return as_lines([self.verdict(slot_ms), *self.lines(slot_ms)])

    def describe_briefly(self) -> str:
        parts = [counted(len(self.is_failing), "flow"), f"{self.is_failing.sum():,} short"]
        if (delivered := self.delivery.totals()["delivered_part"]) is not None:
            parts.append(f"{percent(delivered)} delivered")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"Carried({self.describe_briefly()})"

    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        return {"flows": self.flow_table, "nodes": self.node_table}

    def flow_table(self) -> Columns:
        traffic = self.traffic
        return {
            **traffic.flow_columns(),
            "in_time": self.delivery.reliability,
            "met": ~self.is_failing & ~self.is_undecided,
            "undecided": self.is_undecided & ~self.is_failing,
            "ruled_out": traffic.is_stranded | traffic.is_ruled_out,
            **self.delivery.flow_table(),
        }

    def node_table(self) -> Columns:
        nodes = self.traffic.interference.network.nodes
        return {"id": list(nodes), **self.delivery.nodes._asdict()}

    def to_dict(self, slot_ms: float | None = None) -> dict[str, object]:
        traffic = self.traffic
        totals = self.delivery.totals()
        per_flow = records(self.flow_table(), whole=["deadline", "p99_delay"])
        if slot_ms:
            for record in [totals, *per_flow]:
                for name in ("mean_delay", "p99_delay"):
                    record[f"{name}_ms"] = record[name] and record[name] * slot_ms
        kept = self.delivery.part_of_judged(self.delivery.delivered)[traffic.program.is_routed]
        scale = float(kept.min(initial=1)) if self.scale is None else self.scale
        rounds = traffic.interference.network.rounds
        return {
            **totals,
            "replayed_slots": self.delivery.slots,
            "flows_short": int(self.is_failing.sum()),
            "max_demand": traffic.max_demand,
            "max_scale": traffic.max_scale,
            "fits_exactly": traffic.fits_exactly,
            "carried_demand": scale * traffic.largest_demand,
            "carried_scale": scale,
            "unreachable": list(map(str, traffic.unreachable)),
            "upgrades": [each._asdict() for each in self.upgrades],
            "failures": self.failures and [each.to_dict() for each in self.failures],
            "deaf_nodes": [
                {"id": str(node), "from_s": from_s, "until_s": until_s}
                for node, from_s, until_s in (rounds.deaf if rounds else ())
            ],
            "flows": per_flow,
            "nodes": records(self.node_table()),
        }
