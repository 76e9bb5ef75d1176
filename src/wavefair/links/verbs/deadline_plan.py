"""`plan` with deadlines: plan, replay, and correct the plan by what the replay shows."""

from collections.abc import Iterator
from itertools import count
from typing import TypeAlias

import numpy as np

from wavefair.core.types import Floats
from wavefair.links.model.minimums import required_slots, with_waits
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.planning.carrying import (
    finished,
    with_floor,
)
from wavefair.links.planning.deadlines import SAFETY, DelayModel, best_model
from wavefair.links.planning.frames import FrameJob
from wavefair.links.planning.lateness import MARGIN
from wavefair.links.planning.lengths import Lengths
from wavefair.links.planning.timing import Timing, can_be_timed
from wavefair.links.results.replay import replay_frame
from wavefair.links.traffic.routes import Routes
from wavefair.links.traffic.traffic import Traffic

_TRIALS = (0.05, 0.05, 0.1, 0.1, 0.2, 0.2, 0.3, 0.3)  # each a part of the replay that judges
_USUAL_RETIMINGS = 3  # after which a frame that is close will do
_RETIMINGS = 6
_EFFORTS = 0.4, 2.0  # a short trial can pass by luck, so a long one confirms it
_FAR = 0.2  # of the misses allowed: below it, luck does not matter
_CLOSE = 0.6  # a trial with more than this part of the misses allowed is close
_MOST_SHORTENING = 1.07  # in one round: a short search cannot follow a larger step
_LONGEST = 400

_Trial: TypeAlias = tuple[tuple[float, ...], Transmissions, Routes]


def plan_deadlines(
    job: FrameJob, traffic: Traffic, slots: int | None, max_wait: int | None
) -> tuple[Transmissions, Routes]:
    """Correct a plan by trials on their own draws, and keep the leanest frame that passes."""
    model = best_model(job, traffic)
    sent = _sized(job, traffic, model, slots, max_wait)
    if model.trees is not None and can_be_timed(traffic, model.trees, sent.slots):
        trials = _annealed(job, traffic, Timing(job, traffic, model.trees, sent))
    else:
        trials = _resized(job, traffic, model, slots, max_wait)
    return min(trials, key=lambda trial: trial[0])[1:]


def _annealed(job: FrameJob, traffic: Traffic, timing: Timing) -> Iterator[_Trial]:
    misses = np.maximum(1 - traffic.table.reliability[timing.flows], 1e-6)
    bias, seeds = np.ones(len(misses)), count(job.seed + 1)
    timing.sketch(misses / MARGIN)
    for number in range(_RETIMINGS):
        timing.polish(misses / MARGIN / bias)
        sent, routes = timing.frame()
        for effort in _EFFORTS:
            trial = replay_frame(traffic, routes, sent, seed=next(seeds), effort=effort)
            packets = trial.delivery.arrived[timing.flows]
            missed = (1 - trial.delivery.reliability[timing.flows]) * packets
            excess = (missed - 1) / (packets * misses + 1)
            if not _FAR < excess.max() < 1:
                break
        # A flow that is close to its limit here would often pass it on other draws.
        doubt = np.maximum(excess - _CLOSE, 0).sum()
        yield (doubt, trial.is_failing.sum(), len(sent)), sent, routes
        is_enough = number >= _USUAL_RETIMINGS - 1 and excess.max() < (1 + _CLOSE) / 2
        if not doubt or is_enough or job.is_out_of_time:
            return
        bias *= excess.max(initial=1)  # or the search makes the same mistake at other flows
        bias = np.maximum(bias, (missed + 1) / (timing.chances * packets + 2))
        # Packets that queue for bunched cells are late in a way that the search cannot see.
        delay = trial.delivery.worst_delay((1 - traffic.table.reliability) / MARGIN)
        lateness = np.nan_to_num(delay / traffic.table.deadline)[timing.flows]
        timing.shorten_deadlines(np.where(excess > _CLOSE, lateness.clip(1, _MOST_SHORTENING), 1))


def _resized(
    job: FrameJob, traffic: Traffic, model: DelayModel, slots: int | None, max_wait: int | None
) -> Iterator[_Trial]:
    deadline = traffic.table.deadline
    for number, effort in enumerate(_TRIALS):
        sent = _sized(job, traffic, model, slots, max_wait)
        trial = replay_frame(traffic, model.routes, sent, seed=job.seed + 1 + number, effort=effort)
        worst = trial.delivery.worst_delay((1 - traffic.table.reliability) / SAFETY)
        lateness = np.nan_to_num(worst / deadline, nan=0.9, posinf=0) * traffic.is_timed
        excess = round(max(lateness.max() - 1, 0), 1)
        yield (trial.is_failing.sum(), excess, len(sent) / sent.slots), sent, model.routes
        if job.is_out_of_time:
            return
        # Late flows gain at once, and early ones give up their slack in smaller and smaller steps.
        model.budget /= np.where(
            lateness > 1, 1.02 * lateness, lateness.clip(0.5) ** 0.7**number
        ).clip(0.5, 2)


def _sized(
    job: FrameJob, traffic: Traffic, model: DelayModel, slots: int | None, max_wait: int | None
) -> Transmissions:
    """Return a frame with the model's cells, spread evenly."""
    shares = with_floor(model.solve(30).shares, with_waits(traffic.floor, max_wait))
    length = slots or _length_for(job, traffic, shares)
    load = traffic.arcs.by_link(traffic.program.airtime(model.routes))
    shares = _within(job, shares, load, length)
    frame = Lengths(job, shares).covered(length)
    return finished(frame, required_slots(shares, length), traffic.floor, max_wait)


def _length_for(job: FrameJob, traffic: Traffic, shares: Floats) -> int:
    """Return a length that rounds the shares finely, and within the cells that a node can hold."""
    deadline = traffic.table.deadline
    wish = min(deadline[traffic.is_timed].min() / 2, _LONGEST)
    at_node = job.interference.links.at_node
    while (
        wish > 2
        and at_node.sums(required_slots(shares, int(wish)).sum(axis=0)).max() >= job.max_cells
    ):
        wish -= 1
    least = Lengths(job, np.minimum(shares, 1e-9), is_shortest=True).promising()[0]
    return job.allowed_length(max(int(wish) - 1 * (job.coprime_with > 1), least))


def _within(job: FrameJob, shares: Floats, load: Floats, length: int) -> Floats:
    """Round shares to the nearest cell that carries the load, and trim the groups that overflow."""
    least = required_slots(1.05 * load, length)
    cells = np.maximum(np.ceil(shares * length - 0.3), least)
    members = job.groups.members
    for group in np.flatnonzero(
        job.groups.loads(cells.sum(axis=0)) > length - job.reserved
    ).tolist():
        links = members.get(group)
        while (
            cells[:, links].sum() > job.groups.capacity[group] * (length - job.reserved)
            and (spare := (cells - least)[:, links]).max() > 0
        ):
            side, link = np.unravel_index(spare.argmax(), spare.shape)
            cells[side, links[link]] -= 1
    return cells / length
