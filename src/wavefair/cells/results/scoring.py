"""The one scorer: rates from decisions and gains alone, and proofs that minimums cannot be met."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import Cells
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.models.radio import shannon, user_rates


class Score(NamedTuple):
    """For each user: its mean rate, and the most slots in a row without one once it was heard."""

    rates: Floats
    longest_wait: Floats


def score(channels: Channels, power_w: Floats, user: Ints, warmup: int) -> Score:
    """Score the slots after warm-up, from (num_slots, num_aps) decisions."""
    aps, users = np.flatnonzero(power_w[warmup:].any(axis=0)), channels.num_users
    total, longest, last = np.zeros(users), np.zeros(users), np.full(users, np.inf)
    length = max(1, 2**19 // max(len(aps) ** 2, channels.gain[0].size))
    for start in range(warmup, channels.num_slots, length):
        slots = slice(start, start + length)
        gain, served = channels.gain[slots], user[slots][:, aps]
        if np.isinf(last).any():
            is_heard = gain.any(axis=1)
            last = np.minimum(
                last, np.where(is_heard.any(axis=0), start - 1 + is_heard.argmax(axis=0), np.inf)
            )
        snr = np.take_along_axis(gain[:, aps], served[:, None], 2) * np.float64(
            channels.snr_per_gain
        )
        power = power_w[slots, None, aps] / channels.p_max_w
        rates = user_rates(snr, np.eye(len(aps)), power)[:, 0]
        slot, ap = np.nonzero(rates > 0)
        total += np.bincount(served[slot, ap], rates[slot, ap], users)
        _note_waits(start + slot, served[slot, ap], last, longest)
    longest = np.where(np.isinf(last), np.inf, np.maximum(longest, channels.num_slots - 1 - last))
    return Score(total / (channels.num_slots - warmup), longest)


@lean_kernel
def _note_waits(slots: Ints, users: Ints, last: Floats, longest: Floats) -> None:
    for entry in range(len(slots)):
        user = users[entry]
        longest[user], last[user] = max(longest[user], slots[entry] - 1 - last[user]), slots[entry]


def rates_alone(channels: Channels, cells: Cells, warmup: int) -> Iterator[Floats]:
    """Yield, for some slots at a time, each user's rate at full power without interference."""
    length = max(1, 2**19 // max(1, len(cells.users)))
    for start in range(warmup, channels.num_slots, length):
        gain = channels.gain[start : start + length, cells.aps[cells.ap_of], cells.users]
        yield shannon(gain * np.float64(channels.snr_per_gain))


def proven_loads(channels: Channels, cells: Cells, min_rate: Floats, warmup: int) -> Floats:
    """Return, for each AP, a lower bound on the share of slots that its users' minimums need.

    It ignores interference. For any prices, the minimums cost no more than the best-paying user
    of each slot brings in; the prices used are 1 / mean rate. A load above 1 is infeasible.
    """
    loads = np.zeros(channels.num_aps)
    if not len(cells.aps):
        return loads
    alone = partial(rates_alone, channels, cells, warmup)
    wanted = min_rate[cells.users]
    price = (wanted > 0) / np.maximum(sum(rates.sum(axis=0) for rates in alone()), 1e-100)
    starts = cells.first[:-1]
    income = sum(
        np.maximum.reduceat(price * rates, starts, axis=1).sum(axis=0) for rates in alone()
    )
    cost = np.add.reduceat(price * wanted, starts) * (channels.num_slots - warmup)
    loads[cells.aps] = cost / np.maximum(income, 1e-100)
    return loads
