"""The one scorer: rates from decisions and true gains, and proofs that minimums cannot be met."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wavefair.cells.model.state import Cells
from wavefair.cells.online.trace import Decisions, Setting, receive
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Bools, Floats

OVERLOADED = 1 + 1e-9
"""A load above this is infeasible."""

_CHUNK = 2**19  # values worked on at once, which bounds the memory
_ALWAYS_BUSY = np.empty((0, 0))  # in place of arrivals, since a kernel takes no None
# For the bound with subbands. Any values keep it proven; more of them make it tighter and slower.
_POWER_LEVELS = 24
_POWER_PRICES = (0.05, 0.15, 0.4)  # as parts of what a subband earns at full power


class Score(NamedTuple):
    """One entry for each user, over the scored slots.

    Attributes
    ----------
    rates, required
        The mean rate that arrived, and that it was owed.
    longest_wait
        The most slots in a row with data and without service, once it was heard.
    backlog, waiting
        What was left at the end, and the mean of what waited.
    busy_share
        The part of the slots in which it had data, given arrivals.
    """

    rates: Floats
    required: Floats
    longest_wait: Floats
    backlog: Floats
    waiting: Floats
    busy_share: Floats


class _Tally(NamedTuple):
    """Each user's running counts. `waited` and `longest_wait` are infinite until it is heard.

    Attributes
    ----------
    delivered, earned, queue_sum, busy_slots
        Sums over the scored slots: of what arrived, what was owed, what waited, and of the
        slots with data.
    queue, virtual_queue
        The backlog, and that of a line of the minimum rate that is fed with the same traffic.
    """

    delivered: Floats
    earned: Floats
    queue_sum: Floats
    busy_slots: Floats
    queue: Floats
    virtual_queue: Floats
    waited: Floats
    longest_wait: Floats


class _Terms(NamedTuple):
    min_rate: Floats
    owed_until: Floats  # the slot from which a user's arrivals earn it nothing
    warmup: int


def score(setting: Setting, decisions: Decisions, grace: Floats) -> Score:
    """Score a run. Nothing is owed for what arrives in a user's last `grace` slots."""
    channels = setting.channels
    arrivals = setting.arrivals
    min_rate = np.nan_to_num(setting.min_rate)
    terms = _Terms(min_rate, channels.num_slots - grace, setting.warmup)
    tally = _Tally(*(np.zeros(channels.num_users) for _ in _Tally._fields))
    tally.waited[:] = np.inf
    tally.longest_wait[:] = np.inf
    for slots in _chunks(setting, 0 if arrivals is not None else setting.warmup):
        rates = receive(channels, setting.rate_model, decisions, slots.start, slots.stop)
        is_heard = np.ones((len(rates), channels.num_users), bool)
        if np.isinf(tally.longest_wait).any():
            is_heard[:] = channels.bands[slots].any(axis=(1, 2))
        arrived = _ALWAYS_BUSY if arrivals is None else arrivals[slots]
        _count(rates.mean(axis=1), is_heard, arrived, slots.start, terms, tally)
    scored = channels.num_slots - setting.warmup
    return Score(
        rates=tally.delivered / scored,
        required=min_rate if arrivals is None else np.minimum(tally.earned / scored, min_rate),
        longest_wait=tally.longest_wait,
        backlog=tally.queue,
        waiting=tally.queue_sum / scored,
        busy_share=tally.busy_slots / scored,
    )


@lean_kernel
def _count(
    rates: Floats, is_heard: Bools, arrivals: Floats, start: int, terms: _Terms, tally: _Tally
) -> None:
    """Add the (slots, num_users) rates from slot `start` on to the tally."""
    for index, user in np.ndindex(rates.shape):
        slot = start + index
        got = rates[index, user]
        is_busy = True
        if len(arrivals):
            queue = tally.queue[user] + arrivals[index, user]
            got = min(got, queue)
            is_busy = bool(queue > 0)
            tally.queue[user] = queue - got
            if slot >= terms.warmup:
                arrived = queue if slot == terms.warmup else arrivals[index, user]
                fed = arrived if slot < terms.owed_until[user] else 0.0
                earned = min(tally.virtual_queue[user] + fed, terms.min_rate[user])
                tally.virtual_queue[user] += fed - earned
                tally.earned[user] += earned
                tally.queue_sum[user] += queue
                tally.busy_slots[user] += is_busy
        if slot < terms.warmup:
            continue
        tally.delivered[user] += got
        if is_heard[index, user] and tally.longest_wait[user] == np.inf:
            tally.longest_wait[user] = 0
            tally.waited[user] = 0
        if tally.longest_wait[user] < np.inf:
            tally.waited[user] = tally.waited[user] + 1 if is_busy and got <= 0 else 0
            tally.longest_wait[user] = max(tally.longest_wait[user], tally.waited[user])


def own_snr(setting: Setting, cells: Cells) -> Iterator[Floats]:
    """Yield (some scored slots, num_subbands, num_users) SNRs from each user's own AP."""
    channels = setting.channels
    aps = cells.aps[cells.ap_of]
    scale = np.broadcast_to(channels.snr_per_gain, channels.gain.shape[-2:])[aps, cells.users]
    for slots in _chunks(setting, setting.warmup):
        yield channels.bands[slots][:, :, aps, cells.users] * scale


def can_decode(setting: Setting, cells: Cells) -> Bools:
    """Say who would decode in some scored slot, with all of its AP's power and no interference."""
    best = np.max([snr.max(axis=(0, 1)) for snr in own_snr(setting, cells)], axis=0)
    return setting.rate_model.reached(best * setting.channels.num_subbands) > 0


def proven_loads(setting: Setting, cells: Cells, required: Floats) -> Floats:
    """Return, for each AP, a lower bound on the share of slots that its users' minimums need.

    It ignores interference. For any prices, the minimums cost no more than the best-paying user
    of each slot and subband brings in; the prices used are 1 / mean rate. A load above 1 is
    infeasible. Users that never decode are left out, since no share of slots would do.
    """
    channels = setting.channels
    reached = setting.rate_model.reached
    loads = np.zeros(channels.num_aps)
    starts = cells.first[:-1]
    if not len(cells.aps):
        return loads
    wanted = required[cells.users] * can_decode(setting, cells)
    bands = channels.num_subbands
    total = sum(reached(snr).mean(axis=1).sum(axis=0) for snr in own_snr(setting, cells))
    price = (wanted > 0) / np.maximum(total, 1e-100)
    # A subband that has between two of these shares of power carries at most the upper's rate.
    shares = np.geomspace(1 / 8, bands, _POWER_LEVELS) if bands > 1 else np.ones(1)
    floors = np.append(0, shares[:-1])[:, None, None, None]
    income = np.zeros(len(starts))
    for snr in own_snr(setting, cells):
        paid = np.array([np.maximum.reduceat(price * reached(s * snr), starts, 2) for s in shares])
        # Whatever power costs, the AP can buy only one share for each subband.
        most = paid[-1].mean(axis=1)
        if bands > 1:
            for part in _POWER_PRICES:
                cost = part * paid[-1].mean(axis=1, keepdims=True)
                most = np.minimum(most, ((paid - cost * floors).max(axis=0) + cost).mean(axis=1))
        income += most.sum(axis=0)
    cost = np.add.reduceat(price * wanted, starts) * (channels.num_slots - setting.warmup)
    loads[cells.aps] = cost / np.maximum(income, 1e-100)
    return loads


def _chunks(setting: Setting, start: int) -> Iterator[slice]:
    channels = setting.channels
    length = max(1, _CHUNK // channels.gain[0].size)
    return (slice(first, first + length) for first in range(start, channels.num_slots, length))
