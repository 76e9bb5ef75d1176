"""Scheduling over a horizon, in one call."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from wavefair.core.limits import MAX_LINK_SLOTS, MAX_SLOTS
from wavefair.core.options import takes
from wavefair.core.policies import name_of
from wavefair.core.progress import report
from wavefair.core.recording import Recorder
from wavefair.core.types import Floats
from wavefair.links.model.minimums import (
    check_slots,
    required_slots,
    resolve_shares,
    with_waits,
)
from wavefair.links.model.network import Network
from wavefair.links.model.radios import assignment
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.online.ledger import PERIOD
from wavefair.links.online.local.ledger import LocalLedger
from wavefair.links.online.options import SchedulerOptions
from wavefair.links.online.packets import PacketDemand, open_routes
from wavefair.links.online.scheduler import Scheduler
from wavefair.links.planning.frames import FrameJob
from wavefair.links.planning.sectors import interference_for
from wavefair.links.proofs.capacity import basic_groups
from wavefair.links.proofs.relaxation import grant
from wavefair.links.results.carried import Carried
from wavefair.links.results.delivery import Delivery, grace
from wavefair.links.results.evidence import Evidence, slots_to_show
from wavefair.links.results.result import LinkResult
from wavefair.links.results.score import Scorer, checked_trace
from wavefair.links.traffic.traffic import Traffic
from wavefair.links.verbs.options import ScheduleOptions

_AT_ONCE = 1_000_000  # links times slots
_KEPT_WITH_FLOWS = 500_000
_RUN_SLOTS = 1000  # with traffic, to begin with
_GROWTH = 4  # of a run that was too short to tell
_SLOT_COST = 500  # what a slot takes beside its links, in links
_MOST_WORK = 300_000_000  # links times slots that a run grows to: about half a minute

_log = logging.getLogger("wavefair")


class _Traces(NamedTuple):
    rates: Floats | None
    available: Floats | None


class _Run(NamedTuple):
    result: LinkResult
    decided_slots: int


@takes(ScheduleOptions)
def schedule(network: Network, options: ScheduleOptions) -> LinkResult:
    """Decide slot by slot which links transmit, and score the outcome.

    Returns
    -------
    LinkResult
        Its `status`, `summary()` and `transmissions`. With flows, `carried` tells of the packets.

    Examples
    --------
    >>> import wavefair as wf
    >>> line = wf.Network.from_links([("a", "b"), ("b", "c")], weights=[3, 1])
    >>> result = wf.schedule(line, min_share=0.25, slots=100)
    >>> result.status, result.shares.tolist()
    ('met', [0.75, 0.25])
    """
    slots = options.slots
    if slots is None:
        given = (options.rates, options.available)
        shapes = [np.shape(trace) for trace in given if trace is not None]
        slots = min((shape[0] for shape in shapes if shape), default=None)
    traffic = None
    if options.flows is not None:
        floor = resolve_shares(network, options.min_share, unset=0.0)
        interference = interference_for(network, floor, options.flows, options)
        traffic = Traffic(interference, options.flows, floor)
        network = interference.network
        if options.min_share is None:
            options = replace(options, min_share=0)
    if slots is not None:
        return _run(network, traffic, options, slots).result
    return _until_it_can_tell(partial(_run, network, traffic, options), _usual_slots(traffic))


def _usual_slots(traffic: Traffic | None) -> int:
    """Run until the last listed arrival can be judged."""
    if traffic is None:
        return PERIOD
    end = traffic.listed_slots
    return max(_RUN_SLOTS, min(end + grace(2 * end), MAX_SLOTS))


def _until_it_can_tell(run: Callable[[int], _Run], slots: int) -> LinkResult:
    """Start over with a longer horizon, by which the minimums then fall due."""
    while True:
        result, decided_slots = run(slots)
        carried, links = result.carried, result.network.num_links
        if carried is None or carried.traffic.arrivals is not None or carried.traffic.is_overloaded:
            return result
        traffic, delivery = carried.traffic, carried.delivery
        if delivery.arrived.any() and not Evidence.of(traffic, delivery).needs_more():
            return result
        affordable = _MOST_WORK / (links + _SLOT_COST) * slots / decided_slots
        most = min(affordable, MAX_SLOTS, MAX_LINK_SLOTS / links)
        least = max(slots_to_show(traffic), 2 * slots)
        if least + _RUN_SLOTS > most:
            return result
        wish = min(max(least, _GROWTH * slots), most - _RUN_SLOTS)
        slots = _RUN_SLOTS * math.ceil(wish / _RUN_SLOTS)


def _run(network: Network, traffic: Traffic | None, options: ScheduleOptions, slots: int) -> _Run:
    check_slots(network, slots)
    traces = _Traces(
        checked_trace("rates", options.rates, network, slots),
        checked_trace("available", options.available, network, slots),
    )
    scheduler = Scheduler(network, **SchedulerOptions.of(replace(options, slots=slots)).given())
    interference, shares, ledger = scheduler.interference, scheduler.shares, scheduler.ledger
    packets = None
    if traffic is not None:
        traffic.allow_for(traces.rates)
        packets = _packets_for(scheduler, traffic, slots, options.seed)
    recorder = Recorder(range(slots), len(shares), lambda: scheduler.multipliers)
    scorer, kept = Scorer(interference, traces.rates), []
    room = math.inf if packets is None or options.keep_moves else _KEPT_WITH_FLOWS
    for sent in _stretches(scheduler, slots, packets, recorder, traces):
        succeeded = scorer.add(sent)
        if room > 0:
            kept.append((sent, succeeded))
        room -= len(sent)
        if packets is not None and room <= 0:
            packets.queues.keep_log(False)
    report("scoring")
    transmissions = replace(
        Transmissions.joined([sent for sent, _ in kept]),
        radios=assignment(interference.network),
        moves=None if packets is None else packets.moves(),
    )
    scored = scorer.total(np.concatenate([succeeded for _, succeeded in kept]), repeats=False)
    required = required_slots(with_waits(shares, options.max_wait, slots), slots)
    if isinstance(ledger, LocalLedger):
        granted, groups = required, basic_groups(interference)
    else:
        granted, groups = ledger.granted, ledger.proven
    if (scored.successes < required).any() and not ledger.relaxes:
        granted, groups = grant(interference, groups, required, slots)
    carried = None
    if packets is not None:
        is_gateway = packets.traffic.table.is_gateway
        carried = Carried(
            packets.traffic, Delivery.of(packets.queues, is_gateway, has_moves=options.keep_moves)
        )
    result = LinkResult(
        FrameJob(interference, groups),
        transmissions,
        scored,
        min_share=shares,
        max_wait=options.max_wait,
        carried=carried,
        policy=name_of(options.policy),
        seed=options.seed,
        local_rounds=options.local_rounds,
        message_loss=options.message_loss,
        granted=granted,
        decision_time_s=recorder.slot_time_s,
        multiplier_history=recorder.history(),
    )
    return _Run(result, recorder.decided)


def _packets_for(scheduler: Scheduler, traffic: Traffic, slots: int, seed: int) -> PacketDemand:
    """Hand the scheduler the flows' queues as its demand."""
    if traffic.arrivals is not None and (traffic.arrivals[:, 0] >= slots).any():
        _log.warning("Left out the arrivals from slot %d on, where the run ends.", slots)
    rule = scheduler.members.packet_rule
    queues = traffic.queues(open_routes(traffic, rule), seed=seed, cycle=slots)
    queues.keep_log(True)
    minimums = scheduler.ledger if scheduler.shares.any() else None
    scheduler.demand = packets = PacketDemand(traffic, queues, rule, minimums)
    return packets


def _stretches(
    scheduler: Scheduler,
    slots: int,
    packets: PacketDemand | None,
    recorder: Recorder,
    traces: _Traces,
) -> Iterator[Transmissions]:
    """Decide the slots, and yield their transmissions some slots at a time."""
    length, to_decide = max(1, _AT_ONCE // scheduler.network.num_links), iter(recorder)
    while (start := scheduler.slot) < slots:
        decided, rows, is_reversed = [], [], []
        for slot in islice(to_decide, length):
            decided.append(slot - start)
            rows.append(
                scheduler.step(*(None if each is None else each[slot] for each in traces)).channel
            )
            if packets is not None:
                succeeded = scheduler.interference.successes(rows[-1])
                is_reversed.append(packets.send(rows[-1], succeeded))
                if (following := packets.skip_idle_slots(slots)) > slot + 1:
                    scheduler.skip_to(following)
                    recorder.skip_to(following)
        sent = Transmissions.from_channels(rows)
        if is_reversed:
            in_slot = np.array(decided, np.int32)[sent.slot]
            sent = replace(sent, slot=in_slot, is_reversed=np.concatenate(is_reversed))
        yield sent.lasting(scheduler.slot - start)
    next(to_decide, None)  # so that the recorder notes the last slot
