"""The best repeating frame, with a proven bound."""

import math
import time
from typing import Unpack

import numpy as np

from wavefair.core.errors import InputError, check_count, check_positive
from wavefair.core.limits import check_max_wait
from wavefair.links.model.minimums import (
    MinShare,
    check_slots,
    required_slots,
    resolve_shares,
    wait_limits,
    with_waits,
)
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.planning.covering import cover, regularise
from wavefair.links.planning.frames import Brief, Frame
from wavefair.links.planning.lengths import Lengths
from wavefair.links.planning.throughput import maximise
from wavefair.links.proofs.capacity import basic_groups
from wavefair.links.radio.interference import RadioOptions, build_interference
from wavefair.links.results.diagnosis import Diagnosis
from wavefair.links.results.result import LinkResult
from wavefair.links.results.score import score


def plan(
    network: Network,
    *,
    min_share: MinShare = None,
    max_wait: int | None = None,
    slots: int | None = None,
    seed: int = 0,
    time_limit_s: float | None = None,
    reserved_slots: int = 0,
    coprime_with: int = 1,
    **radio: Unpack[RadioOptions],
) -> LinkResult:
    """Plan a collision-free repeating frame that meets the minimums and carries the most.

    Parameters
    ----------
    min_share, max_wait
        As for `Scheduler`.
    slots
        The frame's length. By default, a short one that meets the minimums.
    time_limit_s
        Stop improving after about this long. The result then depends on the machine's speed.
    reserved_slots
        Leave the first slots empty. They count in the frame's length, and so in the shares.
    coprime_with
        A length that is chosen for you shares no factor with this, such as a hopping length.
    **radio
        See `build_interference`.
    """
    started_s = time.thread_time()
    limit_s = math.inf if time_limit_s is None else check_positive("time_limit_s", time_limit_s)
    deadline = time.monotonic() + limit_s
    check_count("seed", seed, least=0)
    check_count("coprime_with", coprime_with)
    reserved = check_count("reserved_slots", reserved_slots, least=0)
    if slots is not None and check_slots(network, slots) <= reserved:
        raise InputError(f"All {slots} slots are reserved. Give at least {reserved + 1}.")
    shares = resolve_shares(network, min_share)
    interference = build_interference(network, **radio)
    needed = with_waits(shares, check_max_wait(max_wait))
    brief = Brief(
        interference,
        basic_groups(interference),
        seed=seed,
        deadline=deadline,
        reserved=reserved,
        coprime_with=coprime_with,
    )
    repeats = 1
    if slots is None:
        frame = Lengths(brief, shares, max_wait).covered_frame()
    else:
        # With no minimum, the best slot repeated is the best frame.
        repeats = 1 if shares.any() else slots - reserved
        required, usable = required_slots(shares, slots), (slots - reserved) // repeats
        frame = cover(Frame(brief, required, usable, for_waits=required_slots(needed, slots)))
    bound = maximise(frame) * repeats
    granted = np.minimum(frame.counts, frame.required).astype(np.int64)
    regularise(frame, wait_limits(shares, max_wait, granted, frame.required))

    channel = np.tile(frame.channel, (repeats, 1))
    transmissions = Transmissions.from_channels(
        np.pad(channel, ((reserved, 0), (0, 0)), constant_values=IDLE)
    )
    scored, length = score(interference, transmissions), transmissions.slots
    short = np.flatnonzero(scored.successes < required_slots(needed, length))
    return LinkResult(
        interference,
        transmissions,
        scored,
        min_share=shares,
        max_wait=max_wait,
        policy="plan",
        seed=seed,
        granted=np.minimum(scored.successes, frame.required),
        diagnosis=Diagnosis(frame.brief, needed, slots=length, suspects=short),
        decision_time_s=(time.thread_time() - started_s) / length,
        upper_bound=max(bound / length, scored.throughput),
    )
