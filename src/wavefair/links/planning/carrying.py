"""Frames for routed traffic: cells for each direction of each link, and none for idle links."""

from collections.abc import Iterator

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.links.model.minimums import required_slots, wait_limits, with_waits
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.planning.covering import regularise
from wavefair.links.planning.frames import FIRM, Frame, FrameJob
from wavefair.links.planning.lengths import Lengths
from wavefair.links.planning.repair import Start, repair
from wavefair.links.proofs.capacity import FULL
from wavefair.links.solvers.greedy import greedy_slot
from wavefair.links.traffic.flow_program import FlowProgram
from wavefair.links.traffic.routes import DELIVERED, NO_ROUTE, Routes
from wavefair.links.traffic.traffic import Traffic

_HEADROOM = 1.25  # on what each link needs, where there is room: queues are short below 80% load
_DETOUR = 3  # times longer, for a link without cells, when routes are to change little
_SPARE = (1.5, 3, 6, 12)  # on the cells that a repair adds, until deadlines and bursts are served
_CUTS = (0.98, 0.9, 0.75, 0.5)  # of the most that fits, tried in turn when the demand does not


def frame_for(
    job: FrameJob, traffic: Traffic, slots: int | None, max_wait: int | None
) -> Transmissions:
    """Return a short frame that carries the traffic on its routes, or as much as fits."""
    airtime, room = traffic.airtime, traffic.program.scale_of(traffic.routes)
    is_steady = traffic.flows.pattern == "even" and not traffic.uses_lossy_arcs
    margin = 1 if is_steady else min(_HEADROOM, 1 + (room - 1) / 8)
    # Each try is the factor to cover, and the larger one that the frame's length must fit.
    tries = [(margin, margin), (1, (1 + room) / 2), (1, (1 + 7 * room) / 8)]
    for scale, fitted in tries if room >= 1 - 1e-9 else [(cut * room,) * 2 for cut in _CUTS]:
        floor = with_waits(traffic.floor, max_wait)
        if slots is not None:
            scale = _largest_fit(job, traffic, slots, scale)
        shares = with_floor(scale * airtime, floor)
        lengths = Lengths(job, shares, is_shortest=True)
        least = Lengths(
            job, with_floor(min(fitted, 4) * airtime, floor), is_shortest=True
        ).promising()[0]
        frame = lengths.covered_frame(least) if slots is None else lengths.covered(slots)
        if frame.meets_minimums:
            break
    length = frame.slots + job.reserved
    needed = required_slots(shares, length)
    if not job.reserved:  # a TSCH radio pays for each cell that it listens in
        wish = required_slots(min(_HEADROOM, 2 * room) * airtime, length).sum(axis=0)
        frame.sweep(lambda counts, _: FIRM * (counts < frame.granted) + (counts < wish))
    return finished(frame, needed, traffic.floor, max_wait)


def mended(
    job: FrameJob, traffic: Traffic, start: Start, max_wait: int | None
) -> Iterator[tuple[Transmissions, Routes]]:
    """Yield repairs of a frame: on the routes that change least first, and with ever more cells."""
    old, arcs, links = start.transmissions, traffic.arcs, len(traffic.floor)
    had = np.bincount(old.arcs(links), minlength=2 * links).reshape(2, -1)
    held = arcs.with_wires(had / old.slots)
    with np.errstate(divide="ignore"):
        length = np.where(held > 0, 1, _DETOUR) / arcs.goodput
    nearest = FlowProgram(traffic.table, arcs, traffic.program.limits, length).shortest
    choices = traffic.routes_within(held), nearest, traffic.routes
    for routes, spare in [*((each, 1) for each in choices), *((nearest, each) for each in _SPARE)]:
        if ((routes.entry == NO_ROUTE) & traffic.program.is_routed).any():
            continue
        airtime = arcs.by_link(traffic.program.airtime(routes))
        is_new = required_slots(airtime, old.slots) > had
        shares = airtime * np.where(is_new, spare, 1)
        needed = required_slots(with_floor(shares, with_waits(traffic.floor, max_wait)), old.slots)
        needed = np.maximum(needed, had * (shares > 0) * (spare > 1))
        frame = Frame(job, needed.sum(axis=0), old.slots - job.reserved)
        frame.worth[:] = 0
        repair(frame, start, wait_limits(traffic.floor, max_wait, frame.granted, frame.required))
        if frame.meets_minimums:
            yield _pointed(frame.transmissions(), old, needed), routes


def _pointed(sent: Transmissions, old: Transmissions, needed: Ints) -> Transmissions:
    """Keep each cell's direction, and turn only as many as the (2, num_links) needs call for."""
    links = needed.shape[1]
    key, old_key = (each.slot.astype(np.int64) * links + each.link for each in (sent, old))
    is_reversed, is_old = np.isin(key, old_key[old.arcs(links) >= links]), np.isin(key, old_key)
    against = np.bincount(sent.link, is_reversed, links)
    wanted = against.clip(needed[1], np.bincount(sent.link, minlength=links) - needed[0])
    for link in np.flatnonzero(wanted != against).tolist():
        turns = bool(wanted[link] > against[link])
        cells = np.flatnonzero((sent.link == link) & (is_reversed != turns))
        count = int(abs(wanted[link] - against[link]))
        is_reversed[cells[np.argsort(is_old[cells], kind="stable")[:count]]] = turns
    return sent.reversing(is_reversed)


def with_floor(shares: Floats, floor: Floats) -> Floats:
    """Raise each link's (2, num_links) shares to its floor, in its busier direction."""
    is_busier = np.arange(2)[:, None] == shares.argmax(axis=0)
    return shares + is_busier * np.maximum(floor - shares.sum(axis=0), 0)


def finished(frame: Frame, needed: Ints, floor: Floats, max_wait: int | None) -> Transmissions:
    """Spread a covered frame, and deal each link's cells out between its (2, num_links) needs."""
    regularise(frame, wait_limits(floor, max_wait, frame.granted, frame.required))
    sent = frame.transmissions()
    count = np.bincount(sent.link, minlength=len(floor))
    against = np.rint(count * needed[1] / np.maximum(needed.sum(axis=0), 1)).astype(int)
    return sent.reversing(sent.evenly(against))


def collection_frame(
    job: FrameJob, traffic: Traffic, routes: Routes, packets: Floats, longest: int
) -> Transmissions | None:
    """Deliver (num_flows,) packets that are all there at the start, if `longest` slots will do.

    Each slot serves the links with the most left to carry first. On a tree to one gateway, no
    frame is shorter.
    """
    arcs, links, is_routed = traffic.arcs, len(traffic.floor), routes.entry != NO_ROUTE
    held = np.bincount(routes.entry[is_routed], packets[is_routed], len(routes.node) + 1)
    left, is_reversed = np.ceil(routes.hop_loads(packets) - 1e-9), []
    rows: list[Ints] = [np.full(links, IDLE, np.int8)] * job.reserved
    while held[:DELIVERED].any():
        ready = np.minimum(left, held[routes.origin])
        if len(rows) >= longest or not ready.any():
            return None
        priority = (
            routes.on_arc.sums(left) / np.maximum(arcs.rate, 1) * (routes.on_arc.sums(ready) > 0)
        )
        along, against = arcs.by_link(priority)
        ties = 1 + 1e-10 * np.arange(links) / links
        rows.append(greedy_slot(job.interference, np.maximum(along, against) * ties))
        active = np.flatnonzero(rows[-1] != IDLE)
        is_reversed.append((against > along)[active])
        room = np.zeros(len(priority))
        room[arcs.wired] = arcs.rate[arcs.wired]
        room[active + links * is_reversed[-1]] = arcs.rate[active + links * is_reversed[-1]]
        moving = np.flatnonzero(ready * room[routes.arc])
        for hop in moving.tolist():
            ready[hop] = moved = min(ready[hop], room[routes.arc[hop]], held[routes.origin[hop]])
            room[routes.arc[hop]] -= moved
            held[routes.origin[hop]] -= moved
        left[moving] -= ready[moving]
        np.add.at(held, routes.following[moving], ready[moving])
    return (
        Transmissions.from_channels(rows).reversing(np.concatenate(is_reversed))
        if is_reversed
        else None
    )


def _largest_fit(job: FrameJob, traffic: Traffic, slots: int, most: float) -> float:
    """Bisect for the factor on the demands at which whole slots overload no group."""
    fits, airtime = 0.0, traffic.airtime
    for step in range(30):
        scale = min(most, fits + most / 2**step)
        needed = required_slots(with_floor(scale * airtime, traffic.floor), slots).sum(axis=0)
        if job.groups.loads(needed / (slots - job.reserved)).max() <= FULL:
            fits = scale
    return fits or most / 2**30
