"""What became of each flow's packets."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.traffic import queues as books
from wavefair.links.traffic.queues import Queues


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
    cycle
        The slots in which the replay passed through a trace's rounds.
    on_time
        Those delivered within the flow's deadline.
    overdue
        Those still queued after their deadline, or after a tenth of the run.
    clump
        How many misses come together: their variance over their mean.
    moves : (any, 4)
        Rows of slot, arc, flow and packets, if they were kept. See `Network.arc_ends`.
    """

    slots: int
    cycle: int
    arrived: Floats
    delivered: Floats
    dropped: Floats
    on_time: Floats
    overdue: Floats
    clump: Floats
    total_delay: Floats
    histogram: Floats
    nodes: NodeFigures
    moves: Ints | None

    @classmethod
    def of(
        cls, queues: Queues, is_gateway: Bools, *, reserved: float = 0, has_moves: bool = False
    ) -> Self:
        """`reserved` is the share of slots in which every radio listens to a shared cell."""
        flows, nodes, slots = queues.books.flows.T, queues.books.nodes.T, queues.slot
        flow, born, count = queues.waiting()[:, [books.FLOW, books.BORN, books.COUNT]].T
        is_overdue = slots - born >= np.minimum(flows[books.DEADLINE][flow], grace(slots))
        longest = nodes[books.LONGEST]
        missed = flows[books.RECEIVED] - flows[books.ON_TIME] + flows[books.DROPPED]
        windows = math.ceil(slots / books.WINDOW_SLOTS)
        return cls(
            slots=slots,
            cycle=queues.cycle,
            arrived=flows[books.ARRIVED],
            delivered=flows[books.RECEIVED],
            dropped=flows[books.DROPPED],
            on_time=flows[books.ON_TIME],
            overdue=np.bincount(flow, count * is_overdue, flows.shape[1]).astype(float),
            clump=(flows[books.MISSES_SQUARED] - missed**2 / windows) / missed.clip(1),
            total_delay=flows[books.DELAY],
            histogram=queues.books.delays,
            nodes=NodeFigures(
                longest[:-1] + longest[-1] * is_gateway,
                nodes[books.SENDING, :-1] / slots,
                queues.listening / slots + reserved,
            ),
            moves=_got_over(queues) if has_moves else None,
        )

    @property
    def waiting(self) -> Floats:
        return self.arrived - self.delivered - self.dropped

    @property
    def reliability(self) -> Floats:
        """The part that arrived in time, of the packets whose fate is known."""
        return self.part_of_judged(self.on_time)

    @property
    def judged(self) -> Floats:
        """The packets whose fate is known."""
        return self.delivered + self.dropped + self.overdue

    def part_of_judged(self, packets: Floats) -> Floats:
        judged = self.judged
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


def _got_over(queues: Queues) -> Ints:
    log = queues.log()
    log = log[log[:, books.LOG_ARRIVED] > 0]
    arc = queues.paths.routes.arc[log[:, books.LOG_HOP]]
    return np.column_stack(
        [log[:, books.LOG_SLOT], arc, log[:, [books.LOG_FLOW, books.LOG_ARRIVED]]]
    )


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
