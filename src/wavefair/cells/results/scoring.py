"""The one scorer: rates from decisions and gains alone, and proofs that minimums cannot be met."""

from collections.abc import Iterator

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import Cells
from wavefair.core.types import Floats, Ints
from wavefair.models.radio import shannon, user_rates


def mean_rates(
    channels: Channels, cells: Cells, power_w: Floats, user: Ints, warmup: int
) -> Floats:
    """Return each user's mean rate after warm-up, from (num_slots, num_aps) decisions."""
    total = np.zeros(channels.num_users)
    for slots, snr in _snr_chunks(channels, cells, warmup):
        power = power_w[slots, None, cells.aps] / channels.p_max_w
        served = user[slots, cells.aps[cells.ap_of]] == cells.users
        total[cells.users] += (user_rates(snr, cells.membership, power)[:, 0] * served).sum(axis=0)
    return total / (channels.num_slots - warmup)


def proven_loads(channels: Channels, cells: Cells, min_rate: Floats, warmup: int) -> Floats:
    """Return, for each AP, a lower bound on the share of slots that its users' minimums need.

    It ignores interference. For any prices, the minimums cost no more than the best-paying user
    of each slot brings in; the prices used are 1 / mean rate. A load above 1 is infeasible.
    """
    loads = np.zeros(channels.num_aps)
    if not len(cells.aps):
        return loads

    def alone() -> Iterator[Floats]:
        for _, snr in _snr_chunks(channels, cells, warmup):
            yield shannon(snr[:, cells.ap_of, np.arange(len(cells.users))])

    wanted = min_rate[cells.users]
    price = (wanted > 0) / np.maximum(sum(rates.sum(axis=0) for rates in alone()), 1e-100)
    starts = cells.first[:-1]
    income = sum(
        np.maximum.reduceat(price * rates, starts, axis=1).sum(axis=0) for rates in alone()
    )
    cost = np.add.reduceat(price * wanted, starts) * (channels.num_slots - warmup)
    loads[cells.aps] = cost / np.maximum(income, 1e-100)
    return loads


def _snr_chunks(channels: Channels, cells: Cells, warmup: int) -> Iterator[tuple[slice, Floats]]:
    length = max(1, 2**19 // max(1, cells.membership.size))
    for start in range(warmup, channels.num_slots, length):
        slots = slice(start, start + length)
        yield slots, cells.snr(channels, slots, float)
