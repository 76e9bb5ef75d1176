"""Verification of any schedule, whoever made it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError
from wavefair.core.options import check_option, check_optional
from wavefair.core.words import as_lines, counted, listed
from wavefair.links.model.minimums import ONCE, MinShare, check_slots, resolve_shares
from wavefair.links.model.network import Network
from wavefair.links.model.radios import assignment, fitted_to, open_ends, with_counts
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.radio.interference import RadioOptions, build_interference
from wavefair.links.results.carried import replay_frame
from wavefair.links.results.result import Scored
from wavefair.links.results.score import checked_trace, score
from wavefair.links.traffic.flows import Flows
from wavefair.links.traffic.next_hops import Route
from wavefair.links.traffic.traffic import Traffic

MAX_NAMED = 10_000
"""Collisions past this many are counted but not spelled out."""
_CULPRITS = 5


class Collision(NamedTuple):
    """A transmission that fails, and why."""

    slot: int
    link: int
    channel: int
    cause: str


@dataclass(frozen=True, eq=False, repr=False)
class CheckResult(Scored):
    """A schedule's figures, with every failed transmission and short link."""

    @property
    def ok(self) -> bool:
        return not (self.collisions or self._falls_short)

    @cached_property
    def failures(self) -> tuple[Collision, ...]:
        """The first `MAX_NAMED` failed transmissions."""
        return tuple(islice(self._failures(), MAX_NAMED))

    def summary(self, *, slot_ms: float | None = None) -> str:
        lines = [f"{'ok' if self.ok else 'failed'}: {self._verdict(slot_ms)}"]
        lines += self.carried.lines(slot_ms) if self.carried else []
        lines += [f"  slots         {self.slots:,}", *self._figure_lines(slot_ms)]
        lines += [
            f"collision in slot {slot}, channel {channel}: "
            f"{self.network.describe_link(link)} {cause}"
            for slot, link, channel, cause in self.failures
        ]
        if self.collisions > MAX_NAMED:
            lines.append(f"and {self.collisions - MAX_NAMED:,} more collisions")
        lines += [
            f"short: {self._describe_short(link)}" for link in np.flatnonzero(self.short).tolist()
        ]
        lines += [
            f"late: {self._describe_wait(link)}" for link in np.flatnonzero(self.late).tolist()
        ]
        return as_lines(lines)

    def to_dict(self, *, slot_ms: float | None = None) -> dict[str, Any]:
        record = self.network.link_record
        return {
            "ok": self.ok,
            **self.figures(slot_ms),
            "failed_transmissions": [
                {"slot": slot, "channel": channel, **record(link), "cause": cause}
                for slot, link, channel, cause in self.failures
            ],
            "short_links": [
                record(link)
                | {"successes": int(self.successes[link]), "required": int(self.required[link])}
                for link in np.flatnonzero(self.short).tolist()
            ],
            "late_links": [record(link) for link in np.flatnonzero(self.late).tolist()],
        }

    def _verdict(self, slot_ms: float | None) -> str:
        counts = {
            "collision": self.collisions,
            "short link": self.links_short,
            "late link": self.links_late,
        }
        faults = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        if self.carried:
            return f"{faults}. Of the traffic: " * bool(faults) + self.carried.verdict(slot_ms)
        return f"{faults or 'no collision, and every link gets its minimum'}."

    def _failures(self) -> Iterator[Collision]:
        sent, interference, network = self.transmissions, self.interference, self.network
        starts, ends = sent.slot_starts(), interference.links.ends
        for slot in np.unique(sent.slot[~self.score.succeeded]):
            entries = slice(starts[slot], starts[slot + 1])
            channel = np.full(network.num_links, IDLE, np.int8)
            channel[sent.link[entries]] = sent.channel[entries]
            times, clear = np.bincount(sent.link[entries]), interference.successes(channel)
            for entry in starts[slot] + np.flatnonzero(~self.score.succeeded[entries]):
                link = int(sent.link[entry])
                near = interference.neighbours(link)
                near = near[channel[near] != IDLE]
                near = near[
                    np.isin(ends[near], ends[link]).any(axis=1) | (channel[near] == channel[link])
                ]
                if times[link] > 1:
                    cause = "is listed more than once"
                elif near.size:
                    names = [network.describe_link(other) for other in near[:_CULPRITS]]
                    cause = f"conflicts with {listed(names, len(near))}"
                elif clear[link]:
                    cause = "is down: its rate is 0"
                elif interference.usable[link]:
                    cause = "is drowned by the sum of the others on its channel"
                else:
                    cause = "is too weak to clear the SINR threshold even alone"
                yield Collision(int(slot), link, int(sent.channel[entry]), cause)


def check(
    network: Network,
    transmissions: Transmissions,
    *,
    min_share: MinShare = None,
    max_wait: int | None = None,
    flows: Flows | None = None,
    routes: Iterable[Route] | None = None,
    seed: int = 0,
    rates: ArrayLike | None = None,
    **radio: Unpack[RadioOptions],
) -> CheckResult:
    """Verify a schedule against a network's interference and minimums.

    With `flows`, its packets are also replayed: on `routes`, or else on the best that
    its cells allow. `seed` draws the arrivals and the losses.
    """
    slots = check_slots(network, transmissions.slots)
    shares = resolve_shares(network, min_share, unset=ONCE * (flows is None))
    check_optional("max_wait", max_wait)
    network = with_counts(network, radio.get("radios"))
    interference = build_interference(network, **radio)
    for name, column, count, remedy in (
        ("slot", transmissions.slot, slots, "Give more `slots`."),
        ("link", transmissions.link, network.num_links, "Give the network that it was made for."),
        ("channel", transmissions.channel, interference.channels, "Give more `channels`."),
    ):
        for value in column[(column < 0) | (column >= count)][:1]:
            raise InputError(
                f"The schedule uses {name} {value}, outside 0 to {count - 1}. {remedy}"
            )
    if (np.diff(transmissions.slot) < 0).any():
        order = np.argsort(transmissions.slot, kind="stable")
        transmissions = transmissions.take(order)
    if open_ends(network).any():
        interference = interference.rebuilt(fitted_to(network, transmissions))
        stated = -1 if transmissions.radios is None else transmissions.radios
        is_moved = open_ends(network) & (stated >= 0) & (stated != assignment(interference.network))
        for node in network.ends[is_moved][:1]:
            raise InputError(
                f"The schedule uses more radios than node {network.nodes[node]} has. "
                "Give more `radios`."
            )
    trace = checked_trace("rates", rates, network, slots)
    scored = score(interference, transmissions, rates=trace)
    carried = None
    if flows is not None:
        traffic = Traffic(interference, flows, shares)
        traffic.allow_for(trace)
        given = None if routes is None else list(routes)
        carried = replay_frame(
            traffic, given, transmissions, seed=check_option("seed", seed), rates=trace
        )
    elif routes is not None:
        raise InputError("Routes need the traffic that takes them. Add the flows.")
    return CheckResult(
        interference, transmissions, scored, min_share=shares, max_wait=max_wait, carried=carried
    )
