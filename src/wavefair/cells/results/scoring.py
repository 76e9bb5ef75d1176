"""The one scorer: rates from decisions and true gains, and proofs that minimums cannot be met."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from wavefair.cells.model.state import Cells
from wavefair.cells.online.trace import Decisions, Setting, receive
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Bools, Floats

OVERLOADED = 1 + 1e-9
"""A load above this is infeasible."""

_CHUNK = 2**19  # values worked on at once
_ALWAYS_BUSY = np.empty((0, 0))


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


_TOTAL, _EARNED, _LONGEST, _QUEUE, _WAITING, _WAITED, _LINE, _BUSY = range(8)


def score(setting: Setting, decisions: Decisions, grace: Floats) -> Score:
    """Score a run. Nothing is owed for what arrives in a user's last `grace` slots."""
    channels, arrivals = setting.channels, setting.arrivals
    books, min_rate = np.zeros((8, channels.num_users)), np.nan_to_num(setting.min_rate)
    books[_LONGEST] = books[_WAITED] = np.inf  # until it is heard
    terms = min_rate, channels.num_slots - grace, setting.warmup
    for slots in _chunks(setting, 0 if arrivals is not None else setting.warmup):
        rates = receive(channels, setting.rate_model, decisions, slots.start, slots.stop)
        is_heard: Any = np.ones(rates.shape[::2], bool)
        if np.isinf(books[_LONGEST]).any():
            is_heard = channels.bands[slots].any(axis=(1, 2))
        arrived = _ALWAYS_BUSY if arrivals is None else arrivals[slots]
        _tally(rates.mean(axis=1), is_heard, arrived, slots.start, terms, books)
    scored = channels.num_slots - setting.warmup
    required = min_rate if arrivals is None else np.minimum(books[_EARNED] / scored, min_rate)
    rates, waiting = books[_TOTAL] / scored, books[_WAITING] / scored
    return Score(rates, required, books[_LONGEST], books[_QUEUE], waiting, books[_BUSY] / scored)


@lean_kernel
def _tally(
    rates: Floats,
    is_heard: Bools,
    arrivals: Floats,
    start: int,
    terms: tuple[Floats, Floats, int],
    books: Floats,
) -> None:
    min_rate, owed_until, warmup = terms
    for index, user in np.ndindex(rates.shape):
        slot, got, is_busy = start + index, rates[index, user], True
        if len(arrivals):
            queue = books[_QUEUE, user] + arrivals[index, user]
            got, is_busy = min(got, queue), queue > 0
            books[_QUEUE, user] = queue - got
            if slot >= warmup:
                # A line of the minimum rate, fed with the same traffic, says what is owed.
                fed = (queue if slot == warmup else arrivals[index, user]) * (
                    slot < owed_until[user]
                )
                earned = min(books[_LINE, user] + fed, min_rate[user])
                books[_LINE, user] += fed - earned
                books[_EARNED, user] += earned
                books[_WAITING, user] += queue
                books[_BUSY, user] += is_busy
        if slot >= warmup:
            books[_TOTAL, user] += got
            if is_heard[index, user] and books[_LONGEST, user] == np.inf:
                books[_LONGEST, user] = books[_WAITED, user] = 0
            if books[_LONGEST, user] < np.inf:
                books[_WAITED, user] = (books[_WAITED, user] + 1) * (is_busy and got <= 0)
                books[_LONGEST, user] = max(books[_LONGEST, user], books[_WAITED, user])


def own_snr(setting: Setting, cells: Cells) -> Iterator[Floats]:
    """Yield (some scored slots, num_subbands, num_users) SNRs from each user's own AP."""
    channels, aps = setting.channels, cells.aps[cells.ap_of]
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
    channels, reached = setting.channels, setting.rate_model.reached
    loads, starts = np.zeros(channels.num_aps), cells.first[:-1]
    if not len(cells.aps):
        return loads
    wanted = required[cells.users] * can_decode(setting, cells)
    bands = channels.num_subbands
    total = sum(reached(snr).mean(axis=1).sum(axis=0) for snr in own_snr(setting, cells))
    price = (wanted > 0) / np.maximum(total, 1e-100)
    # A subband that has between two of these shares of power carries at most the upper's rate.
    shares = np.geomspace(1 / 8, bands, 24) if bands > 1 else np.ones(1)
    floors, income = np.append(0, shares[:-1])[:, None, None, None], np.zeros(len(starts))
    for snr in own_snr(setting, cells):
        paid = np.array([np.maximum.reduceat(price * reached(s * snr), starts, 2) for s in shares])
        # Whatever power costs, the AP can buy only one share for each subband.
        most = paid[-1].mean(axis=1)
        for part in (0.05, 0.15, 0.4) if bands > 1 else ():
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
