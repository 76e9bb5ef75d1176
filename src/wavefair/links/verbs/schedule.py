"""Scheduling over a horizon, in one call."""

import time
from collections.abc import Iterator
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.files import FilePath
from wavefair.core.types import Floats, Ints
from wavefair.links.model.minimums import MinShare, check_slots, required_slots
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.online.pacing import WINDOW
from wavefair.links.online.policies.base import Policy
from wavefair.links.online.scheduler import Scheduler
from wavefair.links.proofs.relaxation import grant
from wavefair.links.radio.interference import RadioOptions
from wavefair.links.results.diagnosis import Diagnosis
from wavefair.links.results.result import LinkResult, MultiplierHistory
from wavefair.links.results.score import checked_trace, score
from wavefair.models.store import Model

_HISTORY_SLOTS, _HISTORY_LINKS, _HISTORY_VALUES = 200, 500, 10_000_000


def schedule(
    network: Network,
    *,
    min_share: MinShare = None,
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
        slots = min((shape[0] for shape in given if shape), default=WINDOW)
    slots = check_slots(network, slots)
    rate_trace = checked_trace("rates", rates, network, slots)
    up_trace = checked_trace("available", available, network, slots)
    scheduler = Scheduler(
        network,
        min_share=min_share,
        slots=slots,
        seed=seed,
        policy=policy,
        model=model,
        slack_cost=slack_cost,
        local_rounds=local_rounds,
        **radio,
    )
    samples = min(slots, _HISTORY_SLOTS, max(2, _HISTORY_VALUES // network.num_links))
    sampled = np.linspace(0, slots - 1, samples).round().astype(np.int64)
    history = np.empty((samples, network.num_links), np.float32)

    def decisions() -> Iterator[Ints]:
        rows = dict(zip(sampled.tolist(), history, strict=True))
        for slot in range(slots):
            yield scheduler.step(
                None if rate_trace is None else rate_trace[slot],
                None if up_trace is None else up_trace[slot],
            ).channel
            if slot in rows:
                rows[slot][:] = scheduler.pacer.multipliers

    started_s = time.thread_time()
    transmissions = Transmissions.from_channels(decisions())
    decision_time_s = (time.thread_time() - started_s) / slots

    interference, shares, pacer = scheduler.interference, scheduler.shares, scheduler.pacer
    scored = score(interference, transmissions, rates=rate_trace)
    required = required_slots(shares, slots)
    granted, groups = pacer.granted, pacer.groups
    short = np.flatnonzero(scored.successes < required)
    if short.size and not pacer.relaxes:
        granted, groups = grant(interference, groups, required, slots)
    return LinkResult(
        interference,
        transmissions,
        shares,
        scored,
        policy=getattr(scheduler.policy, "name", type(scheduler.policy).__name__),
        seed=seed,
        granted=granted,
        diagnosis=Diagnosis(interference, shares, groups, slots, suspects=short),
        decision_time_s=decision_time_s,
        multiplier_history=_thinned(sampled, history),
    )


def _thinned(slots: Ints, history: Floats) -> MultiplierHistory:
    """Keep the links with the largest multipliers, and an even sample of the rest."""
    by_peak = np.argsort(-history.max(axis=0), kind="stable")
    stride = 1 + (len(by_peak) - 1) // _HISTORY_LINKS
    links = np.union1d(by_peak[:20], by_peak[::stride])
    return MultiplierHistory(slots, links, history[:, links])
