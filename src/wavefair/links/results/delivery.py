"""What became of each flow's packets."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.traffic import queues as books
from wavefair.links.traffic.arcs import whole_packets
from wavefair.links.traffic.arrivals import BURST
from wavefair.links.traffic.queues import Queues, Sends
from wavefair.links.traffic.routes import Routes
from wavefair.links.traffic.traffic import Traffic

_REPEATS, _LEAST_SLOTS = 40, 4000  # of a frame's replay
_CHANCES = 50  # to miss, that a replay gives each flow at just the reliability that it asks for
_PACKETS = 20  # of the slowest flow, where none can be late or dropped
_WORK = 90_000_000  # transmissions and packets in a frame's replay


class NodeFigures(NamedTuple):
    """(num_nodes,) each: the most packets queued, and the shares of slots with the radio on."""

    longest_queue: Ints
    sending: Floats
    listening: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Delivery:
    """Counts of packets, with an entry for each flow. Delays are in slots.

    Attributes
    ----------
    on_time
        Those delivered within the flow's deadline.
    overdue
        Those still queued after their deadline, or after a tenth of the run.
    moves : (any, 4)
        Rows of slot, arc, flow and packets, if they were kept. See `Transmissions.arcs`.
    """

    slots: int
    arrived: Floats
    delivered: Floats
    dropped: Floats
    on_time: Floats
    overdue: Floats
    total_delay: Floats
    histogram: Floats
    nodes: NodeFigures
    moves: Ints | None

    @classmethod
    def of(cls, queues: Queues, is_gateway: Bools) -> Self:
        flows, nodes, slots = queues.books.flows.T, queues.books.nodes.T, queues.slot
        flow, born, count = queues.waiting()[:, [books.FLOW, books.BORN, books.COUNT]].T
        is_overdue = slots - born >= np.minimum(flows[books.DEADLINE][flow], grace(slots))
        longest = nodes[books.LONGEST]
        return cls(
            slots=slots,
            arrived=flows[books.ARRIVED],
            delivered=flows[books.RECEIVED],
            dropped=flows[books.DROPPED],
            on_time=flows[books.ON_TIME],
            overdue=np.bincount(flow, count * is_overdue, flows.shape[1]).astype(float),
            total_delay=flows[books.DELAY],
            histogram=queues.books.delays,
            nodes=NodeFigures(
                longest[:-1] + longest[-1] * is_gateway,
                nodes[books.SENDING, :-1] / slots,
                nodes[books.LISTENING, :-1] / slots,
            ),
            moves=queues.moves(),
        )

    @property
    def waiting(self) -> Floats:
        return self.arrived - self.delivered - self.dropped

    @property
    def reliability(self) -> Floats:
        """The part that arrived in time, of the packets whose fate is known."""
        return self.part_of_judged(self.on_time)

    def part_of_judged(self, packets: Floats) -> Floats:
        judged = self.delivered + self.dropped + self.overdue
        return np.divide(packets, judged, out=np.ones(len(judged)), where=judged > 0)

    @property
    def mean_delay(self) -> Floats:
        """Over the delivered packets; NaN for a flow without any."""
        with np.errstate(invalid="ignore"):
            return self.total_delay / self.delivered

    @property
    def p99_delay(self) -> Floats:
        """Exact up to 255 slots, and at most 2% too long beyond."""
        return _quantile(self.histogram, 0.99)

    def worst_delay(self, misses: Floats) -> Floats:
        """Estimate the delay that only this part of each flow's packets exceeds.

        Retries give delays an exponential tail, so it is drawn out from the part that was seen.
        """
        seen = np.minimum(5 / np.maximum(self.delivered, 1), 0.01)
        near, far = (_quantile(self.histogram, 1 - part) for part in (30 * seen, seen))
        further = np.log(seen / np.maximum(misses, 1e-6)).clip(0) / np.log(30)
        return np.where(seen < 0.01, far + (far - near) * further, _quantile(self.histogram, 1.0))

    def totals(self) -> dict[str, Any]:
        """Return the figures of all flows together, as JSON values."""
        return _figures(*(each.sum(axis=0, keepdims=True) for each in self._columns))[0]

    def per_flow(self) -> list[dict[str, Any]]:
        return _figures(*self._columns)

    @property
    def _columns(self) -> tuple[Floats, ...]:
        return self.arrived, self.delivered, self.dropped, self.total_delay, self.histogram


def grace(slots: int) -> int:
    """Return how long a packet may stay queued before its flow counts as not keeping up."""
    return max(slots // 10, min(slots // 2, 100), 1)


def sends_of(
    traffic: Traffic, sent: Transmissions, succeeded: Bools, rates: Floats | None
) -> Sends:
    arcs, arc = traffic.arcs, sent.arcs(len(traffic.floor))
    packets = (
        arcs.rate[arc] if rates is None else whole_packets(rates[sent.slot, sent.link], arcs.packet)
    )
    return Sends(sent.slot_starts(), arc, sent.channel.astype(np.int8), packets, succeeded)


def replay(
    traffic: Traffic, routes: Routes, sends: Sends, *, seed: int, effort: float = 1
) -> Delivery:
    """Repeat a frame until each flow's reliability shows, then let the last packets through."""
    table, period = traffic.table, len(sends.start) - 1
    if traffic.arrivals is None:
        rate = (table.demand / traffic.arcs.packet)[table.demand > 0]
        rate /= BURST if traffic.flows.pattern == "bursty" else 1
        misses = np.maximum(1 - table.reliability[table.demand > 0], 1e-5)
        work = (
            len(sends.arc) / period
            + 1
            + np.minimum(routes.hop_loads(table.demand) / traffic.arcs.packet, 1).sum()
        )
        is_judged = traffic.flows.tries is not None or np.isfinite(table.deadline).any()
        wanted = (_CHANCES / misses / rate).max() if is_judged else _PACKETS / rate.min()
        slots = int(
            effort
            * min(max(wanted, _LEAST_SLOTS, _REPEATS * period), max(_WORK / work, 10 * period))
        )
    else:
        slots = int(traffic.arrivals[:, 0].max(initial=0)) + 1
    queues = traffic.queues(routes, slots=slots, seed=seed, drifts=True)
    queues.replay(sends, slots)
    for _ in range(_REPEATS):  # as long as a route may be, in frames
        if len(queues.waiting()):
            queues.replay(sends, queues.slot + max(period, slots // _REPEATS // 4))
    return Delivery.of(queues, table.is_gateway)


def _quantile(histogram: Floats, part: Floats | float) -> Floats:
    histogram = histogram[:, : np.flatnonzero(histogram.any(axis=0)).max(initial=0) + 1]
    so_far = histogram.cumsum(axis=1)
    delay = books.BIN_EDGES[(so_far >= (part * so_far[:, -1])[:, None]).argmax(axis=1)]
    return np.where(so_far[:, -1] > 0, delay, np.nan)


def _figures(
    arrived: Floats, delivered: Floats, dropped: Floats, delay: Floats, histogram: Floats
) -> list[dict[str, Any]]:
    columns = (
        each.tolist() for each in (arrived, delivered, dropped, delay, _quantile(histogram, 0.99))
    )
    return [
        {
            "arrived": int(arrived),
            "delivered": int(delivered),
            "dropped": int(dropped),
            "delivered_part": delivered / arrived if arrived else None,
            "mean_delay": delay / delivered if delivered else None,
            "p99_delay": None if math.isnan(p99) else int(p99),
        }
        for arrived, delivered, dropped, delay, p99 in zip(*columns, strict=True)
    ]
