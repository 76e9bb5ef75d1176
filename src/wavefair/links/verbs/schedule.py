"""Scheduling over a horizon, in one call."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.files import FilePath
from wavefair.core.policies import name_of
from wavefair.core.recording import Recorder
from wavefair.links.model.minimums import MinShare, check_slots, required_slots, with_waits
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.online.ledger import PERIOD
from wavefair.links.online.policies.base import Policy
from wavefair.links.online.scheduler import Scheduler
from wavefair.links.planning.frames import Brief
from wavefair.links.proofs.relaxation import grant
from wavefair.links.radio.interference import RadioOptions
from wavefair.links.results.diagnosis import Diagnosis
from wavefair.links.results.result import LinkResult
from wavefair.links.results.score import checked_trace, score
from wavefair.models.store import Model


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
    rates: ArrayLike | None = None,
    available: ArrayLike | None = None,
    **radio: Unpack[RadioOptions],
) -> LinkResult:
    """Decide slot by slot, and score the outcome. The options are those of `Scheduler`.

    Parameters
    ----------
    slots
        The horizon: by default the length of the traces, or 200.
    rates, available : (slots, num_links)
        What `Scheduler.step` is handed in each slot.
    """
    if slots is None:
        given = [np.shape(trace)[:1] for trace in (rates, available) if trace is not None]
        slots = min((shape[0] for shape in given if shape), default=PERIOD)
    slots = check_slots(network, slots)
    rate_trace = checked_trace("rates", rates, network, slots)
    up_trace = checked_trace("available", available, network, slots)
    scheduler = Scheduler(
        network,
        min_share=min_share,
        max_wait=max_wait,
        slots=slots,
        seed=seed,
        policy=policy,
        model=model,
        slack_cost=slack_cost,
        local_rounds=local_rounds,
        **radio,
    )
    recorder = Recorder(range(slots), network.num_links, lambda: scheduler.multipliers)
    decisions = (
        scheduler.step(
            None if rate_trace is None else rate_trace[slot],
            None if up_trace is None else up_trace[slot],
        ).channel
        for slot in recorder
    )
    transmissions = Transmissions.from_channels(decisions, repeats=False)

    interference, shares, ledger = scheduler.interference, scheduler.shares, scheduler.ledger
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
        policy=name_of(policy),
        seed=seed,
        granted=granted,
        diagnosis=Diagnosis(Brief(interference, groups), needed, slots=slots, suspects=short),
        decision_time_s=recorder.slot_time_s,
        multiplier_history=recorder.history(),
    )
