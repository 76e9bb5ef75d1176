"""Verification of any schedule, whoever made it."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.options import takes
from wavefair.core.tabular import Columns
from wavefair.core.types import Floats
from wavefair.core.verdict import Requirement
from wavefair.core.words import as_lines, counted, listed, sentences
from wavefair.links.model.edits import with_nodes
from wavefair.links.model.minimums import ONCE, check_slots, resolve_shares
from wavefair.links.model.network import Network
from wavefair.links.model.radios import assignment, fitted_to, open_ends, with_counts
from wavefair.links.model.transmissions import IDLE, Moves, Transmissions, Vanished
from wavefair.links.planning.frames import FrameJob
from wavefair.links.proofs.capacity import basic_groups
from wavefair.links.radio.interference import interference_of
from wavefair.links.results.carried import Carried
from wavefair.links.results.replay import arc_shares, replay_frame, replay_run
from wavefair.links.results.result import Scored
from wavefair.links.results.score import Score, checked_trace, score
from wavefair.links.traffic.next_hops import (
    Route,
    flows_over,
    moves_of,
    own_destinations,
    routes_of,
)
from wavefair.links.traffic.traffic import Traffic
from wavefair.links.verbs.options import CheckOptions

MAX_NAMED = 10_000
"""Collisions past this many are counted but not spelled out."""
_CULPRITS = 5


class Collision(NamedTuple):
    """A transmission that fails, and why."""

    slot: int
    link: int
    channel: int
    cause: str


class LostLink(NamedTuple):
    """A link that the schedule or its routes use and the network lacks, and its flows."""

    source: Hashable
    target: Hashable
    flows: list[int]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CheckResult(Scored):
    """A schedule's figures and verdict, with every failed transmission and short link."""

    vanished: tuple[LostLink, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether it is `met` without a collision. A run's own moves answer for its collisions."""
        sent = self.transmissions
        has_own_moves = bool(self.carried and sent.moves and not sent.repeats)
        return self.status == "met" and (has_own_moves or not self.collisions)

    @cached_property
    def failures(self) -> tuple[Collision, ...]:
        """The first `MAX_NAMED` failed transmissions."""
        return tuple(islice(self._failures(), MAX_NAMED))

    def summary(self, *, slot_ms: float | None = None) -> str:
        lines = [f"{'ok' if self.ok else 'failed'}: {self._headline(slot_ms)}"]
        lines += [f"  vanished      {self._describe_lost(link)}" for link in self.vanished]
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
        ids = self.carried.traffic.table.ids if self.carried else ()
        return {
            "ok": self.ok,
            "status": self.status,
            "reason": self.reason,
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
            "vanished_links": [
                {"source": str(source), "target": str(target), "flows": [ids[at] for at in flows]}
                for source, target, flows in self.vanished
            ],
            "late_links": [record(link) for link in np.flatnonzero(self.late).tolist()],
        }

    def __repr__(self) -> str:
        outcome = "ok" if self.ok else "failed"
        collisions = counted(self.collisions, "collision")
        return f"CheckResult({outcome}, {self.status}, {collisions}, {self.links_short:,} short)"

    def _link_figures(self) -> Columns:
        failed = self.transmissions.link[~self.score.succeeded]
        collisions = np.bincount(failed, minlength=self.network.num_links)
        return {**super()._link_figures(), "collisions": collisions}

    def _requirements(self) -> list[Requirement]:
        found = []
        if lost := len(self.vanished):
            exists = np.r_[np.zeros(lost), np.ones(len(np.unique(self.transmissions.link)))]
            found.append(
                Requirement(
                    name="link",
                    subject="link",
                    fault="vanished from the network",
                    asked=np.ones(len(exists)),
                    delivered=exists,
                )
            )
        if self.transmissions.repeats:  # a run may gamble on a slot, but a frame always loses it
            found.append(
                Requirement(
                    name="collision",
                    subject="transmission",
                    fault="failed",
                    asked=np.ones(len(self.transmissions)),
                    delivered=1.0 * self.score.succeeded,
                )
            )
        return found + super()._requirements()

    def _headline(self, slot_ms: float | None) -> str:
        said = [self.verdict.describe()]
        if self.status == "met" and not self.ok:
            said.append(counted(self.collisions, "collision"))
        if self.carried:
            said.append(self.carried.verdict(slot_ms))
        elif self.ok:
            said.append("no collision, and every link gets its minimum")
        elif self.status == "relaxed":
            said.append("no schedule of this length meets all that is asked")
        return sentences(said)

    def _describe_lost(self, link: LostLink) -> str:
        name = f"{link.source} {'->' if self.network.directed else '-'} {link.target}"
        if self.network.conflicts is not None:
            return str(link.source)
        if not (self.carried and link.flows):
            return name
        flows = [self.carried.traffic.describe_flow(flow) for flow in link.flows[:_CULPRITS]]
        return f"{name}, which carried {listed(flows, len(link.flows))}"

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


@takes(CheckOptions)
def check(network: Network, transmissions: Transmissions, options: CheckOptions) -> CheckResult:
    """Verify a schedule against a network's interference and minimums, and replay any flows.

    Returns
    -------
    CheckResult
        Whether it is `ok`, the run's own `status`, and each of its `failures`.

    Examples
    --------
    >>> import wavefair as wf
    >>> line = wf.Network.from_links([("a", "b"), ("b", "c")])
    >>> frame = wf.plan(line, min_share=0.5).transmissions
    >>> wf.check(line, frame, min_share=0.5).ok, wf.check(line, frame, min_share=0.6).ok
    (True, False)
    """
    flows = options.flows
    slots = check_slots(network, transmissions.slots)
    shares = resolve_shares(network, options.min_share, unset=ONCE if flows is None else 0.0)
    network = with_counts(with_vanished_nodes(network, transmissions), options.radios)
    interference = interference_of(network, options)
    for name, column, count, remedy in (
        ("slot", transmissions.slot, slots, "Give more `slots`."),
        ("link", transmissions.link, network.num_links, "Give the network that it was made for."),
        ("channel", transmissions.channel, interference.channels, "Give more `channels`."),
    ):
        outside = column[(column < 0) | (column >= count)]
        if outside.size:
            raise InputError(
                f"The schedule uses {name} {outside[0]}, outside 0 to {count - 1}. {remedy}"
            )
    if (np.diff(transmissions.slot) < 0).any():
        order = np.argsort(transmissions.slot, kind="stable")
        transmissions = transmissions.take(order)
    if open_ends(network).any():
        interference = interference.rebuilt(fitted_to(network, transmissions))
        stated = -1 if transmissions.radios is None else transmissions.radios
        is_moved = open_ends(network) & (stated >= 0) & (stated != assignment(interference.network))
        if is_moved.any():
            node = network.ends[is_moved][0]
            raise InputError(
                f"The schedule uses more radios than node {network.nodes[node]} has. "
                "Give more `radios`."
            )
    trace = checked_trace("rates", options.rates, network, slots)
    scored = score(interference, transmissions, rates=trace)
    carried, vanished = None, _lost_links(network, transmissions.vanished)
    if flows is not None:
        traffic = Traffic(interference, flows, shares)
        traffic.allow_for(trace)
        carried, vanished = _replay(
            traffic, transmissions, scored, options.routes, options.seed, trace
        )
    elif options.routes is not None:
        raise InputError("Routes need the traffic that takes them. Add the flows.")
    return CheckResult(
        FrameJob(interference, basic_groups(interference), reserved=transmissions.reserved),
        transmissions,
        scored,
        min_share=shares,
        max_wait=options.max_wait,
        carried=carried,
        vanished=vanished,
    )


def with_vanished_nodes(network: Network, sent: Transmissions) -> Network:
    """A node that lost its last link still has its traffic, which now has no route."""
    if not sent.vanished or network.conflicts is not None:
        return network
    return with_nodes(
        network, (end for link in sent.vanished for end in (link.source, link.target))
    )


def _replay(
    traffic: Traffic,
    sent: Transmissions,
    scored: Score,
    listed_routes: Iterable[Route] | None,
    seed: int,
    rates: Floats | None,
) -> tuple[Carried, tuple[LostLink, ...]]:
    shares = arc_shares(traffic, sent, scored.succeeded, rates)
    moves, gone = sent.moves, list(sent.vanished)
    if listed_routes is not None:
        moves, without_link = moves_of(traffic, listed_routes, shares)
        gone += without_link
        if not (without_link or _suits(traffic, moves)):
            raise InputError(
                "No route leads to a flow's target. For the gateways, that target is *."
            )
    elif moves is not None and len(moves.arc) and not _suits(traffic, moves):
        moves = None  # they are those of other traffic
    lost = _lost_links(
        traffic.interference.network,
        gone,
        lambda link: [] if moves is None else flows_over(traffic, link, moves, gone),
    )
    if moves is not None and moves.slot is not None and not sent.repeats:
        return replay_run(traffic, moves, sent, seed=seed, rates=rates), lost
    has_routes = moves is not None and moves.slot is None
    routes = routes_of(traffic, moves) if moves and has_routes else traffic.routes_within(shares)
    replay = replay_frame if sent.repeats else replay_run
    return replay(traffic, routes, sent, seed=seed, rates=rates), lost


def _suits(traffic: Traffic, moves: Moves) -> bool:
    return bool((own_destinations(traffic, moves) >= 0).any())


def _lost_links(
    network: Network,
    gone: Iterable[Vanished],
    flows_of: Callable[[Vanished], list[int]] = lambda _: [],
) -> tuple[LostLink, ...]:
    """Name each link once, in the direction in which it first comes."""
    found: dict[Hashable, LostLink] = {}
    for each in gone:
        ends = each.source, each.target
        link = found.setdefault(ends if network.directed else frozenset(ends), LostLink(*ends, []))
        link.flows[:] = sorted({*link.flows, *flows_of(each)})
    return tuple(found.values())
