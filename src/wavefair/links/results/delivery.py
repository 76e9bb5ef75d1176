"""What became of each flow's packets."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from wavefair.core.tabular import Columns
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted
from wavefair.links.results.tables import records
from wavefair.links.traffic.forwarding import BIN_EDGES, WINDOW_SLOTS
from wavefair.links.traffic.queues import Queues


class NodeFigures(NamedTuple):
    """(num_nodes,) each: the most packets queued, and the shares of slots with the radio on."""

    longest_queue: Ints
    sending: Floats
    listening: Floats

    def __repr__(self) -> str:
        nodes = counted(len(self.sending), "node")
        return f"NodeFigures({nodes}, longest queue {self.longest_queue.max():,})"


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
        flows = queues.state.flows
        nodes = queues.state.nodes
        slots = queues.slot
        waiting = queues.waiting()
        patience = np.minimum(flows["deadline"][waiting["flow"]], grace(slots))
        overdue = waiting[slots - waiting["born"] >= patience]
        missed = flows["delivered"] - flows["on_time"] + flows["dropped"]
        windows = math.ceil(slots / WINDOW_SLOTS)
        longest = nodes["longest_queue"]
        return cls(
            slots=slots,
            cycle=queues.cycle,
            arrived=flows["arrived"],
            delivered=flows["delivered"],
            dropped=flows["dropped"],
            on_time=flows["on_time"],
            overdue=np.bincount(overdue["flow"], overdue["count"], len(flows)).astype(float),
            clump=(flows["misses_squared"] - missed**2 / windows) / missed.clip(1),
            total_delay=flows["total_delay"],
            histogram=queues.state.delays,
            nodes=NodeFigures(
                longest[:-1] + longest[-1] * is_gateway,
                nodes["sending_slots"][:-1] / slots,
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
        return records(self._figures(is_summed=True), whole=["p99_delay"])[0]

    def per_flow(self) -> list[dict[str, Any]]:
        return records(self.flow_table(), whole=["p99_delay"])

    def flow_table(self) -> Columns:
        return self._figures(is_summed=False)

    def __repr__(self) -> str:
        packets = counted(int(self.arrived.sum()), "packet")
        return (
            f"Delivery({packets} in {counted(self.slots, 'slot')}, "
            f"{int(self.delivered.sum()):,} delivered, {int(self.dropped.sum()):,} dropped)"
        )

    def _figures(self, *, is_summed: bool) -> Columns:
        """Return a row for each flow, or one for all of them."""

        def rows(values: Floats) -> Floats:
            return values.sum(axis=0, keepdims=True) if is_summed else values

        arrived = rows(self.arrived)
        delivered = rows(self.delivered)
        with np.errstate(invalid="ignore"):  # NaN without packets
            return {
                "arrived": _counts(arrived),
                "delivered": _counts(delivered),
                "dropped": _counts(rows(self.dropped)),
                "delivered_part": delivered / arrived,
                "mean_delay": rows(self.total_delay) / delivered,
                "p99_delay": _quantile(rows(self.histogram), 0.99),
            }


def grace(slots: int) -> int:
    """Return how long a packet may stay queued before its flow counts as not keeping up."""
    return max(slots // 10, min(slots // 2, 100), 1)


def _got_over(queues: Queues) -> Ints:
    log = queues.log()
    log = log[log["arrived"] > 0]
    arc = queues.paths.routes.arc[log["hop"]]
    return np.column_stack([log["slot"], arc, log["flow"], log["arrived"]])


def _quantile(histogram: Floats, part: Floats | float) -> Floats:
    histogram = histogram[:, : np.flatnonzero(histogram.any(axis=0)).max(initial=0) + 1]
    so_far = histogram.cumsum(axis=1)
    delay = BIN_EDGES[(so_far >= (part * so_far[:, -1])[:, None]).argmax(axis=1)]
    return np.where(so_far[:, -1] > 0, delay, np.nan)


def _counts(packets: Floats) -> Ints:
    """Return whole numbers: Python's own, where an overload passes what 64 bits hold."""
    return np.array([int(count) for count in packets.tolist()])
