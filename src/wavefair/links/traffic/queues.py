"""The packets of a run: their arrivals, the rounds of a trace, and room for the replay's state."""

import math
from collections.abc import Iterator

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.links.traffic import forwarding
from wavefair.links.traffic.arcs import Arcs
from wavefair.links.traffic.forwarding import END, Orders, Paths, QueueState, Records, Sends
from wavefair.links.traffic.routes import Routes

_LOG_ROWS = 10_000  # at least, in each part of the log, so that a new one is seldom needed
_ENDLESS_TRIES = 2**62


def orders_of(slot: Ints, hop: Ints, packets: Floats | Ints, num_hops: int) -> Orders:
    return Orders(
        slot.astype(np.int64),
        hop.astype(np.int64),
        packets.astype(np.int64),
        np.zeros(num_hops),
        np.zeros(num_hops),
    )


class Queues:
    """The packets of a run.

    Parameters
    ----------
    arrivals
        Yields a slot, and the rows of slot, flow and packets that arrive before it.
    room : (num_nodes + 1,)
        The packets that each node can hold; the last is the gateways' shared queue.
    cycle
        The slots in which the rounds of the arcs' history pass once.

    Attributes
    ----------
    listening : (num_nodes,)
        The slots in which each node had a cell to listen in.
    """

    def __init__(
        self,
        routes: Routes,
        arcs: Arcs,
        arrivals: Iterator[tuple[float, Ints]],
        *,
        deadline: Floats,
        room: Ints,
        tries: int | None,
        seed: int,
        cycle: int,
    ) -> None:
        self._history = arcs.history
        self._arrivals = arrivals
        self.paths = Paths(
            routes,
            arcs.tail,
            arcs.head,
            arcs.rate,
            arcs.history.delivery[0],
            arcs.history.acks[0],
            2 * arcs.num_links,
        )
        self.state = QueueState(
            batches=np.empty(0, forwarding.BATCH),
            stations=np.zeros(len(routes.node), forwarding.STATION),
            nodes=np.zeros(len(room), forwarding.NODE),
            arcs=np.zeros(len(arcs.tail), forwarding.ARC),
            flows=np.zeros(len(deadline), forwarding.FLOW),
            delays=np.zeros((len(deadline), len(forwarding.BIN_EDGES))),
            credit=np.zeros(len(routes.arc)),
            log=np.empty(0, forwarding.LOG_ENTRY),
            counters=np.zeros(1, forwarding.COUNTERS),
            random=np.array([np.random.default_rng([seed, 2]).integers(2**62)]),
        )
        self.state.stations["first"] = END
        self.state.stations["last"] = END
        self.state.nodes["room"] = room
        self.state.flows["deadline"] = deadline
        self._counters = self.state.counters[0]  # a view
        self._counters["first_free"] = END
        self._counters["most_tries"] = tries or _ENDLESS_TRIES
        self.listening: Floats = np.zeros(len(room) - 1)
        self._rows: Ints = np.empty((0, 3), np.int64)
        self._known_until: float = 0
        self.cycle = cycle
        self._round_ends = np.rint(cycle * self._history.parts.cumsum()).astype(np.int64)
        self._round_until = 0 if len(self._round_ends) > 1 else math.inf
        self._logs: list[Records] = []
        self._is_logging = False
        self._reserve = 0  # the batches that one slot could add, beside splitting the live ones

    @property
    def slot(self) -> int:
        return int(self._counters["slot"])

    @property
    def work(self) -> int:
        """The slots and transmissions that were replayed."""
        return int(self._counters["work"])

    @property
    def is_empty(self) -> bool:
        return not (self._counters["live_batches"] or self._counters["unacked"])

    def admit(self) -> None:
        """Queue this slot's arrivals."""
        self._prepare()
        forwarding.admit_slot(self.paths.routes, self.state, self._rows)

    def send(self, sends: Sends, score: Floats) -> None:
        """End the slot. Each arc takes its hops of positive (num_hops,) `score`, highest first."""
        forwarding.send_slot(self.paths, self.state, sends, score, self.listening)

    def skip_idle_slots(self, stop: int) -> None:
        """While nothing is queued, go on to the next arrival, or to slot `stop`."""
        counters = self._counters
        while self.is_empty and self.slot < stop:
            self._prepare()
            if counters["next_arrival"] < len(self._rows):
                counters["slot"] = min(self._rows[counters["next_arrival"], 0], stop)
                return
            counters["slot"] = min(self._known_until, stop)

    def replay(self, sends: Sends, stop: int, orders: Orders | None = None) -> None:
        """Run a schedule up to slot `stop`, on its `orders`.

        Without any, hops keep their shares and the packets that were queued longest go first.
        """
        heard = np.bincount(self.paths.head[sends.arc], minlength=len(self.listening))
        self.listening += heard * (stop - self.slot) / (len(sends.start) - 1)
        none = np.empty(0, np.int64)
        orders = orders or orders_of(none, none, none, 0)
        while self.slot < stop:
            self._prepare()
            until = int(min(stop, self._known_until, self._round_until))
            forwarding.replay_slots(
                self.paths, self.state, sends, orders, self._rows, until, self._reserve
            )

    def close(self) -> None:
        """Let no more packets arrive, and stay in this round."""
        self._rows = self._rows[:0]
        self._known_until = self._round_until = math.inf

    def waiting(self) -> Records:
        """Return the batches that are still queued."""
        return self.state.batches[self.state.batches["count"] > 0]

    def keep_log(self, is_wanted: bool) -> None:
        """Start or stop noting all that is sent."""
        self._is_logging = is_wanted
        self._new_log(0)

    def log(self) -> Records:
        """Return a `LOG_ENTRY` for each batch that was sent."""
        return np.concatenate([*self._logs, self.state.log[: self._counters["logged"]]])

    def _new_log(self, rows: int) -> None:
        self._logs.append(self.state.log[: self._counters["logged"]].copy())
        self._counters["logged"] = 0
        self.state = self.state._replace(log=np.empty(rows, forwarding.LOG_ENTRY))

    def _prepare(self) -> None:
        """Fetch arrivals and the round, and make room for all that one slot could add."""
        counters = self._counters
        slot = self.slot
        if slot >= self._round_until:
            self._enter_round()
        if slot >= self._known_until:
            self._known_until, self._rows = next(self._arrivals)
            busiest = np.unique(self._rows[:, 0], return_counts=True)[1].max(initial=0)
            self._reserve = 2 * int(busiest) + 2 * len(self.paths.tail)
            counters["next_arrival"] = 0
        needed = 2 * counters["live_batches"] + self._reserve
        if len(self.state.batches) < needed:
            self._grow_batches(2 * needed)
        if self._is_logging and len(self.state.log) - counters["logged"] < needed:
            self._new_log(max(8 * needed, _LOG_ROWS))

    def _grow_batches(self, size: int) -> None:
        """Put the new batches at the front of the list of free ones."""
        old = self.state.batches
        batches = np.zeros(size, forwarding.BATCH)
        batches[: len(old)] = old
        batches["next"][len(old) : -1] = np.arange(len(old) + 1, size)
        batches["next"][-1] = self._counters["first_free"]
        self._counters["first_free"] = len(old)
        self.state = self.state._replace(batches=batches)

    def _enter_round(self) -> None:
        phase = self.slot % self.cycle
        number = int(np.searchsorted(self._round_ends, phase, side="right"))
        self._round_until = self.slot - phase + int(self._round_ends[number])
        self.paths = self.paths._replace(
            delivery=self._history.delivery[number], acks=self._history.acks[number]
        )
