"""`plan` with flows: choose routes and a frame, and judge them by replaying packets."""

import numpy as np

from wavefair.core.types import Floats
from wavefair.links.model.minimums import required_slots, with_waits
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.planning.carrying import collection_frame, finished, frame_for, with_floor
from wavefair.links.planning.deadlines import SAFETY, best_model
from wavefair.links.planning.frames import Brief
from wavefair.links.planning.lengths import Lengths
from wavefair.links.results.carried import replay_frame
from wavefair.links.traffic.routes import Routes
from wavefair.links.traffic.traffic import Traffic

_TRIALS = (0.1, 0.1, 0.15, 0.15, 0.3, 0.3, 0.5, 0.5)  # each a part of the replay that judges
_CELLS_PER_DEADLINE = 2  # a frame this many deadlines long rounds cells finely enough
_LONGEST = 400


def plan_traffic(
    brief: Brief, traffic: Traffic, slots: int | None, max_wait: int | None
) -> tuple[Transmissions, Routes]:
    if not traffic.largest_demand and not traffic.floor.any():
        return Transmissions.from_channels(
            np.full((slots or brief.reserved + 1, 1), -1)
        ), traffic.routes
    if (collected := _collection(brief, traffic, slots)) is not None:
        return collected, traffic.routes
    is_timed = np.isfinite(traffic.table.deadline) & traffic.program.is_routed
    if is_timed.any() and traffic.program.scale_of(traffic.routes) > 1:
        return _for_deadlines(brief, traffic, slots, max_wait)
    return frame_for(brief, traffic, slots, max_wait), traffic.routes


def _collection(brief: Brief, traffic: Traffic, slots: int | None) -> Transmissions | None:
    """Where each frame gathers one round of packets, order its hops so that none waits."""
    table, arrivals = traffic.table, traffic.arrivals
    if traffic.floor.any() or (traffic.arcs.delivery[traffic.airtime.ravel() > 0] < 1).any():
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
    longest = slots or brief.longest
    if (sent := collection_frame(brief, traffic, traffic.routes, packets, longest)) is None:
        return None
    sent = sent.lasting(slots or brief.allowed_length(sent.slots))
    return sent if replay_frame(traffic, traffic.routes, sent, seed=brief.seed + 1).is_met else None


def _for_deadlines(
    brief: Brief, traffic: Traffic, slots: int | None, max_wait: int | None
) -> tuple[Transmissions, Routes]:
    """Correct the model's budgets by trials on their own random draws, and keep the leanest frame."""
    model, deadline, trials = best_model(brief, traffic), traffic.table.deadline, []
    for number, effort in enumerate(_TRIALS):
        shares = with_floor(model.solve(30).shares, with_waits(traffic.floor, max_wait))
        length = slots or _length_for(brief, traffic, shares)
        shares = _within(brief, shares, traffic.program.airtime(model.routes), length)
        sent = finished(
            Lengths(brief, shares).covered(length),
            required_slots(shares, length),
            traffic.floor,
            max_wait,
        )
        trial = replay_frame(
            traffic, model.routes, sent, seed=brief.seed + 1 + number, effort=effort
        )
        worst = trial.delivery.worst_delay((1 - traffic.table.reliability) / SAFETY)
        lateness = np.nan_to_num(worst / deadline, nan=0.9, posinf=0) * np.isfinite(deadline)
        excess = np.maximum(lateness - 1, 0)
        trials.append(
            (int(trial.is_failing.sum()), round(excess.max(), 1), len(sent) / length, number, sent)
        )
        if brief.is_out_of_time:
            break
        # Late flows gain at once, and early ones give up their slack in smaller and smaller steps.
        model.budget /= np.where(
            lateness > 1, 1.02 * lateness, lateness.clip(0.5) ** 0.7**number
        ).clip(0.5, 2)
    return min(trials)[-1], model.routes


def _length_for(brief: Brief, traffic: Traffic, shares: Floats) -> int:
    """Return a length that rounds the shares finely, and within the cells that a node can hold."""
    deadline = traffic.table.deadline
    wish = min(_CELLS_PER_DEADLINE * deadline.min(), _LONGEST)
    at_node = brief.interference.links.at_node
    while (
        wish > 2
        and at_node.sums(required_slots(shares, int(wish)).sum(axis=0)).max() >= brief.max_cells
    ):
        wish -= 1
    least = Lengths(brief, np.minimum(shares, 1e-9), is_shortest=True).promising()[0]
    return brief.allowed_length(max(int(wish) - 1 * (brief.coprime_with > 1), least))


def _within(brief: Brief, shares: Floats, load: Floats, length: int) -> Floats:
    """Round shares to the nearest cell that carries the load, and trim the groups that overflow."""
    least = required_slots(1.05 * load.reshape(2, -1), length)
    cells = np.maximum(np.ceil(shares * length - 0.3), least)
    members = brief.groups.members
    for group in np.flatnonzero(
        brief.groups.loads(cells.sum(axis=0)) > length - brief.reserved
    ).tolist():
        links = members.get(group)
        while (
            cells[:, links].sum() > brief.groups.capacity[group] * (length - brief.reserved)
            and (spare := (cells - least)[:, links]).max() > 0
        ):
            side, link = np.unravel_index(spare.argmax(), spare.shape)
            cells[side, links[link]] -= 1
    return cells / length
