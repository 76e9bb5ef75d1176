"""Scheduling over a horizon, in one call."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_FLOWS
from wavefair.core.policies import name_of
from wavefair.core.recording import Recorder
from wavefair.core.types import Ints
from wavefair.links.model.minimums import MinShare, check_slots, required_slots, with_waits
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.online.hop_values import PROGRESS
from wavefair.links.online.ledger import PERIOD
from wavefair.links.online.packets import PacketDemand, open_routes
from wavefair.links.online.policies.base import Policy
from wavefair.links.online.scheduler import Scheduler
from wavefair.links.planning.frames import Brief
from wavefair.links.proofs.relaxation import grant
from wavefair.links.radio.interference import RadioOptions
from wavefair.links.results.carried import Carried
from wavefair.links.results.delivery import Delivery
from wavefair.links.results.diagnosis import Diagnosis
from wavefair.links.results.result import LinkResult
from wavefair.links.results.score import checked_trace, score
from wavefair.links.traffic.arrivals import checked_arrivals
from wavefair.links.traffic.flows import Flows
from wavefair.links.traffic.traffic import Traffic
from wavefair.models.store import Model

_TRAFFIC_SLOTS = 1000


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
        Keep every move of packets, for `write_packets`.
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
        **radio,
    )
    interference, shares, ledger = scheduler.interference, scheduler.shares, scheduler.ledger
    packets = None
    if flows is not None:
        traffic = Traffic(interference, flows, shares)
        rule = getattr(scheduler.policy, "packet_rule", PROGRESS)
        queues = traffic.queues(
            open_routes(traffic, rule), slots=slots, seed=seed, keeps_moves=keep_moves
        )
        scheduler.demand = packets = PacketDemand(
            traffic, queues, rule, ledger if shares.any() else None
        )
    recorder, reversed_ = (
        Recorder(range(slots), network.num_links, lambda: scheduler.multipliers),
        [],
    )

    def decisions() -> Iterator[Ints]:
        for slot in recorder:
            rates_now, up_now = (
                None if trace is None else trace[slot] for trace in (rate_trace, up_trace)
            )
            channel = scheduler.step(rates_now, up_now).channel
            if packets is not None:
                packets.send(channel, interference.successes(channel))
                reversed_.append(packets.is_reversed[channel != IDLE])
            yield channel

    transmissions = Transmissions.from_channels(decisions(), repeats=False)
    if packets is not None:
        transmissions = replace(transmissions, is_reversed=np.concatenate(reversed_))
    scored = score(interference, transmissions, rates=rate_trace)
    needed = with_waits(shares, max_wait, slots)
    required = required_slots(needed, slots)
    granted, groups = ledger.granted, ledger.proven
    short = np.flatnonzero(scored.successes < required)
    if short.size and not ledger.relaxes:
        granted, groups = grant(interference, groups, required, slots)
    return LinkResult(
        interference,
        transmissions,
        scored,
        min_share=shares,
        max_wait=max_wait,
        carried=None
        if packets is None
        else Carried(
            packets.traffic, Delivery.of(packets.queues, packets.traffic.table.is_gateway)
        ),
        policy=name_of(policy),
        seed=seed,
        granted=granted,
        diagnosis=Diagnosis(Brief(interference, groups), needed, slots=slots, suspects=short),
        decision_time_s=recorder.slot_time_s,
        multiplier_history=recorder.history(),
    )


def _slots_for(flows: Flows) -> int:
    """Run at least as long as the given arrivals."""
    rows = checked_arrivals(() if flows.arrivals is None else flows.arrivals, MAX_FLOWS)
    return max(_TRAFFIC_SLOTS, int(rows[:, 0].max(initial=0)) + 1)
