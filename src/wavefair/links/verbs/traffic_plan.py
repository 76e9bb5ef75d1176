"""`plan` with flows: choose routes and a frame, and judge them by replaying packets."""

import numpy as np

from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.planning.carrying import (
    collection_frame,
    frame_for,
    mended,
)
from wavefair.links.planning.frames import FrameJob
from wavefair.links.planning.repair import Start, start_length
from wavefair.links.results.replay import replay_frame
from wavefair.links.traffic.routes import Routes
from wavefair.links.traffic.traffic import Traffic
from wavefair.links.verbs.deadline_plan import plan_deadlines


def plan_traffic(
    job: FrameJob, traffic: Traffic, slots: int | None, max_wait: int | None, start: Start | None
) -> tuple[Transmissions, Routes]:
    """Mend `start` if that serves every flow that can be served, and else plan anew."""
    if start is not None and (length := start_length(job, start)) and slots in (None, length):
        for sent, routes in mended(job, traffic, start, max_wait):
            is_failing = replay_frame(traffic, routes, sent, seed=job.seed + 1).is_failing
            fits = _most_cells(job, sent) < job.max_cells
            if fits and not (is_failing > (traffic.is_stranded | traffic.is_cut_off)).any():
                return sent, routes
    if not traffic.largest_demand and not traffic.floor.any():
        silence = np.full((slots or job.reserved + 1, 1), IDLE)
        return Transmissions.from_channels(silence), traffic.routes
    if (collected := _collection(job, traffic, slots)) is not None:
        return collected, traffic.routes
    if traffic.is_timed.any() and traffic.program.scale_of(traffic.routes) > 1:
        return plan_deadlines(job, traffic, slots, max_wait)
    return _within_cells(job, traffic, slots, max_wait), traffic.routes


def _within_cells(
    job: FrameJob, traffic: Traffic, slots: int | None, max_wait: int | None
) -> Transmissions:
    """Shorten a frame of our own length until every node can hold its cells."""
    sent = first = frame_for(job, traffic, slots, max_wait)
    while slots is None and (excess := _most_cells(job, sent) / (job.max_cells - 1)) > 1:
        shorter = [
            length
            for length in range(job.reserved + 1, min(int(sent.slots / excess) + 2, sent.slots))
            if length == job.allowed_length(length)
        ]
        if not shorter:
            return first
        sent = frame_for(job, traffic, shorter[-1], max_wait)
    return sent


def _most_cells(job: FrameJob, sent: Transmissions) -> int:
    return int(job.interference.network.per_node(sent.link).max())


def _collection(job: FrameJob, traffic: Traffic, slots: int | None) -> Transmissions | None:
    """Where each frame gathers one round of packets, order its hops so that none waits."""
    table, arrivals = traffic.table, traffic.arrivals
    if traffic.floor.any() or traffic.uses_lossy_arcs:
        return None
    if arrivals is not None:
        first = arrivals[arrivals[:, 0] == 0]
        packets = np.bincount(first[:, 1], first[:, 2], len(table.demand)).astype(float)
    else:
        packets = (table.demand * (slots or 0) / traffic.arcs.packet).round(2)
        if np.isfinite(table.deadline).any() or (packets[table.demand > 0] != 1).any():
            return None
    if not packets[table.demand > 0].all():
        return None
    longest = slots or job.longest
    if (sent := collection_frame(job, traffic, traffic.routes, packets, longest)) is None:
        return None
    sent = sent.lasting(slots or job.allowed_length(sent.slots))
    return sent if replay_frame(traffic, traffic.routes, sent, seed=job.seed + 1).is_met else None
