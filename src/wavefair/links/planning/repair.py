"""Mend an existing frame, and touch as few nodes as possible."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted
from wavefair.links.model.network import Network
from wavefair.links.model.radios import has_names, unassigned
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.planning.frames import Frame, FrameJob

_ROUNDS = 60
_GROWTH = 1.25  # of a short link's weight in each round, so that it takes its cheapest slots
_THROUGHPUT = 0.1  # against the cost of one more node to reload


class Start(NamedTuple):
    """An earlier frame on today's links, and the nodes whose cells were on links that are gone."""

    transmissions: Transmissions
    nodes_that_lost_cells: tuple[Hashable, ...] = ()

    def __repr__(self) -> str:
        nodes = counted(len(self.nodes_that_lost_cells), "node")
        return f"Start({self.transmissions!r}, {nodes} lost cells)"

    @classmethod
    def of(cls, sent: Transmissions, earlier: Network, network: Network) -> Self:
        """Carry a frame over from the network that it was made for."""
        now = _places(earlier, network)
        nodes_that_lost_cells: Iterable[Hashable] = ()
        if network.conflicts is None:
            nodes_that_lost_cells = (
                earlier.nodes[end] for end in np.unique(earlier.ends[sent.link[now[sent.link] < 0]])
            )
            is_turned = np.array(
                [
                    old[0] != network.link_ends[new][0]
                    for old, new in zip(earlier.link_ends, now, strict=True)
                ]
            )
            sent = sent.reversing((sent.arcs(len(now)) >= len(now)) ^ is_turned[sent.link])
        radios = None
        if sent.radios is not None:
            radios = np.full((network.num_links + 1, 2), -1)
            radios[now] = np.where(is_turned[:, None], sent.radios[:, ::-1], sent.radios)
        radios = None if radios is None else radios[:-1]
        kept = replace(sent, link=now[sent.link], radios=radios, moves=None)
        return cls(kept.take(kept.link >= 0), tuple(nodes_that_lost_cells))

    def changed_nodes(
        self, network: Network, sent: Transmissions, *, by_direction: bool
    ) -> tuple[Hashable, ...]:
        """Return the nodes, or a conflict graph's links, whose cells differ in a new frame."""
        old, count = self.transmissions, network.num_links
        keys = (
            (each.slot.astype(np.int64) * 128 + each.channel) * 2 * count
            + (each.arcs(count) if by_direction else each.link)
            for each in (old, sent)
        )
        links = (
            np.setxor1d(*keys) % count if old.slots == sent.slots else np.r_[old.link, sent.link]
        )
        if network.conflicts is not None:
            return tuple(network.link_names[link] for link in np.unique(links))
        before, now = (
            np.asarray(0 if each.radios is None else each.radios) for each in (old, sent)
        )
        is_counted = ~has_names(unassigned(network))[network.ends]
        moved = np.flatnonzero(((before != now) & (before >= 0) & is_counted).any(axis=1))
        links = np.r_[links, np.intersect1d(moved, old.link)]
        nodes = {network.nodes[node] for node in np.unique(network.ends[links])}.union(
            self.nodes_that_lost_cells
        )
        return tuple(node for node in network.nodes if node in nodes)


def _places(earlier: Network, network: Network) -> Ints:
    """Return where each earlier link is now, or -1. On other named radios, a link is another."""
    found = np.array(
        [network.link_index.get(each, -1) for each in earlier.link_ends or earlier.link_ids]
    )
    if earlier.radios is None and network.radios is None:
        return found

    def ends_of(owner: Network, link: int) -> dict[Hashable, str]:
        radios = ("", "") if owner.radios is None else owner.radios[link].tolist()
        return dict(zip(owner.link_ends[link], radios, strict=True))

    network, between = unassigned(network), defaultdict(list)
    for link, pair in enumerate(network.link_ends):
        between[network.link_index[pair]].append(link)
    named = set(compress(network.nodes, has_names(network)))
    for link, place in enumerate(found.tolist()):
        old, found[link] = ends_of(earlier, link), -1
        for new in between[place]:
            if all(
                radio == old[node] for node, radio in ends_of(network, new).items() if node in named
            ):
                found[link] = new
                between[place].remove(new)
                break
    return found


def start_length(job: FrameJob, start: Start | None) -> int | None:
    """Return the earlier frame's length, if today's may have it too."""
    slots = 0 if start is None else start.transmissions.slots
    return slots if slots > job.reserved and job.allowed_length(slots) == slots else None


def repair(frame: Frame, start: Start, max_wait: Floats) -> Frame:
    """Fill an empty frame from `start`. Short links grow heavier until they displace others."""
    interference, old = frame.interference, _valid_slots(frame, start.transmissions)
    network, nodes_that_lost_cells = interference.network, set(start.nodes_that_lost_cells)
    ends = network.ends if network.conflicts is None else interference.links.ends
    is_touched = np.array(
        [each in nodes_that_lost_cells for each in network.nodes or network.link_names]
    )
    frame.load(old)
    frame.max_wait, urgency = max_wait, np.ones(network.num_links)

    def solve(values: Floats, now: Ints) -> Ints:
        untouched, is_on = (~is_touched[ends]).sum(axis=1), now != IDLE
        # A cell that stays saves its nodes a reload, and a new one costs them one.
        values = values + np.where(is_on, untouched + _THROUGHPUT, -untouched)
        found = frame.improved(values.clip(0), now)
        if values[found != IDLE].sum() <= values[is_on].sum() + 1e-9:
            return now
        is_touched[ends[found != now]] = True
        return found

    with frame.keeping_best(aims=3) as note:
        for _ in range(_ROUNDS):
            frame.sweep(
                lambda counts, is_needed: (
                    _THROUGHPUT * frame.worth
                    + urgency * np.maximum(counts < frame.granted, is_needed) * 2
                ),
                solve,
            )
            note()
            is_behind = frame.behind()
            if not is_behind.any() or frame.is_out_of_time:
                break
            urgency[is_behind] *= _GROWTH
    return frame


def _valid_slots(frame: Frame, sent: Transmissions) -> Ints:
    """Return the old frame's slots, less the transmissions that no longer work."""
    interference, reserved = frame.interference, frame.job.reserved
    is_inside = (sent.slot >= reserved) & (sent.slot < reserved + frame.slots)
    sent = sent.take(is_inside & (sent.channel < interference.channels))
    channel = np.full_like(frame.channel, IDLE)
    channel[sent.slot - reserved, sent.link] = sent.channel
    for row in channel:
        while (failed := np.flatnonzero((row != IDLE) > interference.successes(row))).size:
            row[failed[frame.required[failed].argmin()]] = IDLE
    return channel
