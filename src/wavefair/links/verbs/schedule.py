"""Scheduling over a horizon, in one call."""

import logging
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_FLOWS, MAX_SLOTS
from wavefair.core.policies import name_of
from wavefair.core.progress import report
from wavefair.core.recording import Recorder
from wavefair.core.types import Floats
from wavefair.links.model.minimums import (
    MinShare,
    check_slots,
    required_slots,
    resolve_shares,
    with_waits,
)
from wavefair.links.model.network import Network
from wavefair.links.model.radios import assignment
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.online.hop_values import PROGRESS
from wavefair.links.online.ledger import PERIOD
from wavefair.links.online.local.ledger import LocalLedger
from wavefair.links.online.packets import PacketDemand, open_routes
from wavefair.links.online.policies.base import Policy
from wavefair.links.online.scheduler import Scheduler
from wavefair.links.planning.frames import Brief
from wavefair.links.planning.sectors import interference_for
from wavefair.links.proofs.capacity import basic_groups
from wavefair.links.proofs.relaxation import grant
from wavefair.links.radio.interference import RadioOptions
from wavefair.links.results.carried import Carried
from wavefair.links.results.delivery import grace
from wavefair.links.results.diagnosis import Diagnosis
from wavefair.links.results.result import LinkResult
from wavefair.links.results.score import Scorer, checked_trace
from wavefair.links.traffic.arrivals import checked_arrivals
from wavefair.links.traffic.flows import Flows
from wavefair.links.traffic.traffic import Traffic
from wavefair.models.store import Model

_TRAFFIC_SLOTS = 1000
_AT_ONCE = 1_000_000  # links times slots
_KEPT_WITH_FLOWS = 500_000

_log = logging.getLogger("wavefair")


def schedule(
    network: Network,
    *,
    min_share: MinShare = None,
    max_wait: int | None = None,
    slots: int | None = None,
    seed: int = 0,
    policy: str | Policy = "learned",
    model: Model | FilePath | None = None,
    slack_cost: float | None = None,
    local_rounds: int | None = None,
    message_loss: float | None = None,
    flows: Flows | None = None,
    keep_moves: bool = False,
    rates: ArrayLike | None = None,
    available: ArrayLike | None = None,
    **radio: Unpack[RadioOptions],
) -> LinkResult:
    """Decide slot by slot, and score the outcome. The options are those of `Scheduler`.

    Parameters
    ----------
    slots
        The horizon: by default the length of the traces; else 200, or 1,000 with flows.
    flows
        Route and schedule these packets from their queues. Links then need no minimum.
    keep_moves
        Keep every move of packets, for `write_packets`. Without it, a run with flows also keeps
        only its first half million or so transmissions, so that its memory does not grow.
    rates, available : (slots, num_links)
        What `Scheduler.step` is handed in each slot.
    """
    if slots is None:
        given = [np.shape(trace)[:1] for trace in (rates, available) if trace is not None]
        slots = min(
            (shape[0] for shape in given if shape),
            default=PERIOD if flows is None else _slots_for(flows),
        )
    slots = check_slots(network, slots)
    rate_trace = checked_trace("rates", rates, network, slots)
    up_trace = checked_trace("available", available, network, slots)
    if flows is not None:
        floor = resolve_shares(network, min_share, unset=0.0)
        network = interference_for(network, floor, flows, radio).network
    scheduler = Scheduler(
        network,
        min_share=0 if flows is not None and min_share is None else min_share,
        max_wait=max_wait,
        slots=slots,
        seed=seed,
        policy=policy,
        model=model,
        slack_cost=slack_cost,
        local_rounds=local_rounds,
        message_loss=message_loss,
        **radio,
    )
    interference, shares, ledger = scheduler.interference, scheduler.shares, scheduler.ledger
    packets = None if flows is None else _packets_for(scheduler, flows, slots, seed, keep_moves)
    if packets is not None:
        packets.traffic.allow_for(rate_trace)
    recorder = Recorder(range(slots), network.num_links, lambda: scheduler.multipliers)
    scorer, kept, room = Scorer(interference, rate_trace), [], math.inf
    if packets is not None and not keep_moves:
        room = _KEPT_WITH_FLOWS
    for sent in _stretches(scheduler, packets, recorder, (rate_trace, up_trace)):
        succeeded = scorer.add(sent)
        if room > 0:
            kept.append((sent, succeeded))
        room -= len(sent)
    report("scoring")
    transmissions = Transmissions.joined([sent for sent, _ in kept])
    transmissions = transmissions.on_radios(assignment(interference.network))
    scored = scorer.total(np.concatenate([succeeded for _, succeeded in kept]), repeats=False)
    needed = with_waits(shares, max_wait, slots)
    required = required_slots(needed, slots)
    is_local = isinstance(ledger, LocalLedger)
    granted, groups = (
        (required, basic_groups(interference)) if is_local else (ledger.granted, ledger.proven)
    )
    short = np.flatnonzero(scored.successes < required)
    if short.size and not ledger.relaxes:
        granted, groups = grant(interference, groups, required, slots)
    return LinkResult(
        interference,
        transmissions,
        scored,
        min_share=shares,
        max_wait=max_wait,
        carried=None if packets is None else Carried.of(packets.traffic, packets.queues),
        policy=name_of(policy),
        seed=seed,
        local_rounds=local_rounds,
        message_loss=message_loss,
        granted=granted,
        diagnosis=Diagnosis(Brief(interference, groups), needed, slots=slots, suspects=short),
        decision_time_s=recorder.slot_time_s,
        multiplier_history=recorder.history(),
    )


def _packets_for(
    scheduler: Scheduler, flows: Flows, slots: int, seed: int, keeps_moves: bool
) -> PacketDemand:
    """Hand the scheduler the flows' queues as its demand."""
    traffic = Traffic(scheduler.interference, flows, scheduler.shares)
    if traffic.arrivals is not None and (traffic.arrivals[:, 0] >= slots).any():
        _log.warning("Left out the arrivals from slot %d on, where the run ends.", slots)
    rule = getattr(scheduler.policy, "packet_rule", PROGRESS)
    queues = traffic.queues(
        open_routes(traffic, rule), slots=slots, seed=seed, keeps_moves=keeps_moves
    )
    minimums = scheduler.ledger if scheduler.shares.any() else None
    scheduler.demand = packets = PacketDemand(traffic, queues, rule, minimums)
    return packets


def _stretches(
    scheduler: Scheduler,
    packets: PacketDemand | None,
    slots: Iterable[int],
    traces: tuple[Floats | None, ...],
) -> Iterator[Transmissions]:
    """Decide the slots, and yield their transmissions some slots at a time."""
    length, slots = max(1, _AT_ONCE // scheduler.network.num_links), iter(slots)
    while True:
        rows, is_reversed = [], []
        for slot in islice(slots, length):
            rows.append(
                scheduler.step(*(None if each is None else each[slot] for each in traces)).channel
            )
            if packets is not None:
                is_reversed.append(
                    packets.send(rows[-1], scheduler.interference.successes(rows[-1]))
                )
        if not rows:
            return
        sent = Transmissions.from_channels(rows)
        yield sent.reversing(np.concatenate(is_reversed)) if is_reversed else sent


def _slots_for(flows: Flows) -> int:
    """Run until the last of the given arrivals can be judged."""
    rows = checked_arrivals(() if flows.arrivals is None else flows.arrivals, MAX_FLOWS)
    end = int(rows[:, 0].max(initial=0)) + 1
    return max(_TRAFFIC_SLOTS, min(end + grace(2 * end), MAX_SLOTS))
