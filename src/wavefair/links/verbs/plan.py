"""The best repeating frame, with a proven bound."""

import logging
import math
import time
from dataclasses import replace

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.options import takes
from wavefair.core.progress import report
from wavefair.core.threads import cpu_time_s
from wavefair.core.types import Floats
from wavefair.links.model.minimums import (
    ONCE,
    check_slots,
    required_slots,
    resolve_shares,
    wait_limits,
    with_waits,
)
from wavefair.links.model.network import Network
from wavefair.links.model.radios import assignment, fitted_to, with_counts
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.online.scheduler import Scheduler
from wavefair.links.planning.covering import regularise
from wavefair.links.planning.frames import Frame, FrameJob
from wavefair.links.planning.lengths import Lengths
from wavefair.links.planning.repair import Start, repair, start_length
from wavefair.links.planning.sectors import interference_for
from wavefair.links.planning.throughput import maximise
from wavefair.links.proofs.bound import pooled_bound
from wavefair.links.proofs.capacity import basic_groups
from wavefair.links.radio.options import RadioOptions
from wavefair.links.results.replay import replay_frame
from wavefair.links.results.result import LinkResult, Scored
from wavefair.links.results.score import score
from wavefair.links.results.upgrades import single_failures
from wavefair.links.traffic.next_hops import moves_along, routes_of
from wavefair.links.traffic.traffic import Traffic
from wavefair.links.verbs.options import PlanOptions
from wavefair.links.verbs.traffic_plan import plan_traffic

_log = logging.getLogger("wavefair")


@takes(PlanOptions)
def plan(network: Network, options: PlanOptions) -> LinkResult:
    """Plan a collision-free repeating frame that meets the minimums and carries the most.

    With flows it chooses their routes and cells, in place of the most throughput.

    Returns
    -------
    LinkResult
        Its `status`, `summary()`, `transmissions` and proven `upper_bound`. With flows, `carried`
        has the routes and tells of the packets.

    Examples
    --------
    >>> import wavefair as wf
    >>> line = wf.Network.from_links([("a", "b"), ("b", "c")], weights=[3, 1])
    >>> frame = wf.plan(line, min_share=0.25)
    >>> frame.status, frame.slots, frame.throughput, frame.upper_bound
    ('met', 4, 2.5, 2.5)
    """
    started_s = cpu_time_s()
    deadline = time.monotonic() + (options.time_limit_s or math.inf)
    flows, slots, seed = options.flows, options.slots, options.seed
    max_wait, reserved = options.max_wait, options.reserved_slots
    if slots is not None and check_slots(network, slots) <= reserved:
        raise InputError(f"All {slots} slots are reserved. Give at least {reserved + 1}.")
    shares = resolve_shares(network, options.min_share, unset=ONCE if flows is None else 0.0)
    start = as_start(options.start, network)
    if start is not None:
        network = fitted_to(with_counts(network, options.radios), start.transmissions)
    interference = interference_for(network, shares, flows, options)
    needed = with_waits(shares, max_wait)
    job = FrameJob(
        interference,
        basic_groups(interference),
        seed=seed,
        deadline=deadline,
        reserved=reserved,
        coprime_with=options.coprime_with,
        max_cells=options.max_cells or math.inf,
    )
    carried, bound, least = None, None, None
    if flows is None:
        if options.failures:
            raise InputError("`failures` are judged by the demand left. Add the traffic.")
        job, sent, bound, least = _for_links(job, shares, slots, max_wait, start)
        if not (shares.any() or start or job.is_hurried):
            radio = RadioOptions.of(options).given()
            scheduler = Scheduler(network, min_share=0, slots=1, seed=seed, **radio)
            sent = _or_the_online_slot(sent, job, scheduler)
    else:
        report("routing and planning the traffic")
        traffic = Traffic(interference, flows, shares)
        # A cell must hop over all the channels that were measured, or their mean would not hold.
        job = replace(job, coprime_with=math.lcm(job.coprime_with, traffic.arcs.delivery.shape[1]))
        outages = single_failures(traffic) if options.failures else None
        sent, routes = plan_traffic(job, traffic, slots, max_wait, start)
        # The verdict is on what a file of this frame holds, so that `check` finds the same.
        moves = moves_along(traffic, routes)
        sent = replace(sent, reserved=reserved, moves=moves)
        carried = replay_frame(traffic, routes_of(traffic, moves), sent, seed=seed)
        carried = replace(carried, failures=outages)

    if job.is_out_of_time:
        _log.info("The time limit ended the search. A longer one may give a better frame.")
    report("scoring")
    sent = replace(sent, radios=assignment(interference.network), reserved=reserved)
    scored, required = score(interference, sent), required_slots(needed, sent.slots)
    return LinkResult(
        job,
        sent,
        scored,
        min_share=shares,
        max_wait=max_wait,
        carried=carried,
        policy="plan",
        seed=seed,
        granted=np.minimum(scored.successes, required),
        decision_time_s=(cpu_time_s() - started_s) / sent.slots,
        upper_bound=None if bound is None else max(bound / sent.slots, scored.throughput),
        least_slots=least if (scored.successes >= required).all() else None,
        changed_nodes=start and start.changed_nodes(network, sent, by_direction=flows is not None),
    )


def as_start(start: Scored | Start | None, network: Network) -> Start | None:
    if isinstance(start, Scored):
        return Start.of(start.transmissions, start.network, network)
    if start is not None and not isinstance(start, Start):
        raise InputError("`start` needs an earlier result, or what read_start returns.")
    return start


def _or_the_online_slot(sent: Transmissions, job: FrameJob, scheduler: Scheduler) -> Transmissions:
    """With no minimum, a frame must not carry less than one slot of `schedule`, repeated."""
    channel, weights = scheduler.step().channel, scheduler.network.weights
    rows = [np.full_like(channel, IDLE)] * job.reserved + [channel] * (sent.slots - job.reserved)
    other = Transmissions.from_channels(rows)
    return max(sent, other, key=lambda each: weights[each.link].sum())


def _for_links(
    job: FrameJob, shares: Floats, slots: int | None, max_wait: int | None, start: Start | None
) -> tuple[FrameJob, Transmissions, float, int | None]:
    """Return the groups that were found, a frame, and bounds on its sum of weights and length."""
    frame, repeats, least = _covered(job, shares, slots or start_length(job, start), max_wait)
    job.colouring.left = 0
    report("raising the throughput")
    bound = maximise(frame) * repeats
    granted = np.minimum(frame.counts, frame.required).astype(np.int64)
    waits = wait_limits(shares, max_wait, granted, frame.required)
    sent = regularise(frame, waits).transmissions(repeats)
    if start is not None and sent.slots == start.transmissions.slots:
        if slots is None and not frame.meets_minimums:
            longer = _for_links(job, shares, None, max_wait, None)
            scored = score(job.interference, longer[1])
            if (scored.successes >= required_slots(shares, scored.slots)).all():
                return longer
        mended = repair(Frame(frame.job, granted, sent.slots - job.reserved), start, waits)
        is_late = max_wait is not None and mended.overdue().sum() > frame.overdue().sum()
        if mended.meets_minimums and not is_late:
            sent = mended.transmissions()
    if job.interference.network.is_assigned is not None:
        free = sent.slots - job.reserved
        relative = pooled_bound(job.interference, granted / free).value
        bound, least = relative * free * float(job.interference.network.weights.max()), None
    return frame.job, sent, bound, least


def _covered(
    job: FrameJob, shares: Floats, slots: int | None, max_wait: int | None
) -> tuple[Frame, int, int | None]:
    """Return a frame that holds the minimums, its repeats within `slots`, and a least length."""
    report("fitting the minimums")
    lengths = Lengths(job, shares, max_wait)
    if slots is None:
        frame, least = lengths.shortest()
        return frame, 1, least
    # With no minimum, the best slot repeated is the best frame.
    repeats = 1 if shares.any() else slots - job.reserved
    return lengths.fitted(slots - repeats + 1), repeats, None
