"""The last step of a slot: users and powers for the rate that is expected to arrive.

The plan works on one subband at a time, with one uncertainty for all. Here each transmission has
its own, a user takes no more than its backlog, and an AP moves power between its subbands. Powers
are in equal shares: an AP has one for each subband.
"""

import math
from typing import NamedTuple

import numpy as np

from wavefair.cells.model.rates import F, expected_rate
from wavefair.cells.model.state import CellState
from wavefair.core.kernel import inlined, simd_kernel
from wavefair.core.types import Bools, Floats, Ints

_FACTORS = np.array([1, 0, 0.5, 0.8, 1.25, 2], F)  # the first keeps the power as it is
_FROM_OFF = np.array([0, 0, 0.01, 0.1, 0.4, 1], F)
_SWEEPS = 2
_WORTH_MOVING = 1e-4
_HALVINGS = 10  # of the price of power
_SAFE = 1.5  # deviations by which a user that cannot wait clears the lowest rate


class _Slot(NamedTuple):
    """`variance` has one subband of zeros when gains are exact."""

    snr: Floats
    variance: Floats
    grid: Floats
    first: Ints
    weights: Floats
    backlog: Floats


class _Served(NamedTuple):
    """For each subband, and the user of each AP b: `heard[band, a, b]` comes from another AP a."""

    heard: Floats
    heard_variance: Floats
    own: Floats
    own_variance: Floats
    weight: Floats
    room: Floats
    interference: Floats
    interference_variance: Floats


def finish(state: CellState, weights: Floats, power: Floats, user: Ints, rank: Floats) -> None:
    """Improve (num_subbands, num_aps) powers and users in place.

    A user with a `rank` above 0 cannot wait, and gives way only to a higher rank.
    """
    is_forced = rank > 0
    snr, (bands, aps) = state.subband_snr, power.shape
    backlog = np.full(len(weights), 1e30) if state.backlog is None else state.backlog * bands
    variance = np.zeros_like(snr[:1]) if state.variance is None else state.variance
    slot = _Slot(snr, variance, state.rate_model.grid, state.cells.first, weights, backlog)
    served = _Served(
        *np.empty((2, bands, aps, aps), F),
        *np.empty((4, bands, aps), F),
        *np.empty((2, bands, aps)),
    )
    scratch = np.empty((3, len(weights)), F)
    values = np.empty((2, bands, len(_FACTORS)))
    _finish(slot, served, power, user, is_forced, scratch, values)
    if is_forced.any():
        _rescue(slot, state.rate_model.least_sinr, power, user, rank)


@simd_kernel
def _finish(
    slot: _Slot,
    served: _Served,
    power: Floats,
    user: Ints,
    is_forced: Bools,
    scratch: Floats,
    values: Floats,
) -> None:
    for _ in range(_SWEEPS):
        _select(slot, served, power, user, is_forced, scratch)
        for ap in range(power.shape[1]):
            for band in range(len(power)):
                _try_levels(slot.grid, served, power, band, ap, values)
            _spend(served, power, ap, values)
    _select(slot, served, power, user, is_forced, scratch)
    for band in range(len(power)):
        for ap in range(power.shape[1]):
            power[band, ap] *= served.room[band, ap] > 0 and served.weight[band, ap] > 0


@inlined
def _select(
    slot: _Slot, served: _Served, power: Floats, user: Ints, is_forced: Bools, scratch: Floats
) -> None:
    """Give each AP its best user on each subband, and gather what those users hear."""
    (bands, aps), first = power.shape, slot.first
    interference, spread, left = scratch[0], scratch[1], scratch[2]
    for each in range(len(left)):
        left[each] = slot.backlog[each]
    for band in range(bands):
        snr, variance = slot.snr[band], slot.variance[min(band, len(slot.variance) - 1)]
        for each in range(len(left)):
            interference[each], spread[each] = 1, 0
        for ap in range(aps):
            level, low, high = F(power[band, ap]), first[ap], first[ap + 1]
            for each in range(len(left) if level > 0 else 0):
                heard = F(0) if low <= each < high else level * snr[ap, each]
                interference[each] += heard
                spread[each] += heard * heard * variance[ap, each]
        for ap in range(aps):
            level, best, carried = F(power[band, ap] or 1), F(-1), F(0)
            for each in range(first[ap], first[ap + 1]):
                unsure = variance[ap, each] + spread[each] / interference[each] ** 2
                rate = expected_rate(slot.grid, level * snr[ap, each] / interference[each], unsure)
                value = slot.weights[each] * min(rate, left[each])
                if each == user[band, ap] if is_forced[band, ap] else value > best:
                    best, carried, user[band, ap] = value, min(rate, left[each]), each
            chosen = user[band, ap]
            served.own[band, ap], served.room[band, ap] = snr[ap, chosen], left[chosen]
            served.own_variance[band, ap] = variance[ap, chosen]
            served.weight[band, ap] = slot.weights[chosen]
            served.interference[band, ap] = interference[chosen]
            served.interference_variance[band, ap] = spread[chosen]
            left[chosen] -= carried * (power[band, ap] > 0)
        for ap in range(aps):
            for other in range(aps):
                heard = snr[ap, user[band, other]] * F(other != ap)
                served.heard[band, ap, other] = heard
                served.heard_variance[band, ap, other] = variance[ap, user[band, other]]


@inlined
def _try_levels(
    grid: Floats, served: _Served, power: Floats, band: int, ap: int, values: Floats
) -> None:
    """Write a few powers of one AP, and the subband's value at each."""
    present, levels = F(power[band, ap]), power[band]
    heard, heard_variance = served.heard[band, ap], served.heard_variance[band, ap]
    interference, spread = served.interference[band], served.interference_variance[band]
    own, own_variance = served.own[band], served.own_variance[band]
    weight, room = served.weight[band], served.room[band]
    for option in range(len(_FACTORS)):
        level = min(present * _FACTORS[option] if present > 0 else _FROM_OFF[option], F(len(power)))
        more, more_spread, total = level - present, level * level - present * present, F(0)
        for each in range(len(levels)):
            loud = heard[each]
            noise = max(F(interference[each]) + more * loud, F(1))
            swing = F(spread[each]) + more_spread * loud * loud * heard_variance[each]
            signal = own[each] * (level if each == ap else F(levels[each]))
            unsure = own_variance[each] + max(swing, F(0)) / (noise * noise)
            total += weight[each] * min(expected_rate(grid, signal / noise, unsure), room[each])
        values[0, band, option] = level
        values[1, band, option] = total * (1 + _WORTH_MOVING * (option == 0))


@inlined
def _spend(served: _Served, power: Floats, ap: int, values: Floats) -> None:
    """Take the best level on each subband, at the least price of power that keeps the total."""
    bands, low, high = len(power), 0.0, 0.0
    for band in range(bands):
        high = max(high, values[1, band, 0])
    price = 0.0
    if _bought(values, price)[0] > bands:
        for _ in range(_HALVINGS):
            price = (low + high) / 2 if low else high / 8
            low, high = (price, high) if _bought(values, price)[0] > bands else (low, price)
        price = high
    spent, gained = _bought(values, price)
    if spent > bands or gained <= 0:
        return
    for band in range(bands):
        level, present = values[0, band, _best_option(values, band, price)], power[band, ap]
        power[band, ap] = level
        for each in range(power.shape[1] if level != present else 0):
            loud = np.float64(served.heard[band, ap, each])
            served.interference[band, each] += (level - present) * loud
            served.interference_variance[band, each] += (
                (level * level - present * present) * loud * loud
            ) * served.heard_variance[band, ap, each]


@inlined
def _bought(values: Floats, price: float) -> tuple[float, float]:
    spent, gained = 0.0, 0.0
    for band in range(values.shape[1]):
        option = _best_option(values, band, price)
        spent += values[0, band, option]
        gained += values[1, band, option] - values[1, band, 0]
    return spent, gained


@inlined
def _best_option(values: Floats, band: int, price: float) -> int:
    best, most = 0, -np.inf
    for option in range(values.shape[2]):
        worth = values[1, band, option] - price * values[0, band, option]
        best, most = (option, worth) if worth > most else (best, most)
    return best


def _rescue(slot: _Slot, least_sinr: float, power: Floats, user: Ints, rank: Floats) -> None:
    """Make room for the users that cannot wait: more power, then their loudest rivals off."""
    bands, is_settled = len(power), np.zeros(power.shape, bool)
    for place in np.argsort(-rank, axis=None, kind="stable")[: np.count_nonzero(rank)].tolist():
        band, ap = divmod(place, power.shape[1])
        if is_settled[band, ap]:
            continue
        snr, variance = slot.snr[band, :, user[band, ap]], slot.variance[band % len(slot.variance)]
        need = 1.01 * least_sinr * math.exp(_SAFE * math.sqrt(2 * variance[ap, user[band, ap]]))
        room = bands - power[:, ap] @ is_settled[:, ap]
        is_settled[band, ap] = True
        heard = power[band] * snr * (np.arange(len(snr)) != ap)
        while (wanted := need * (1 + heard.sum()) / snr[ap]) > max(power[band, ap], 1):
            if not (heard * ~is_settled[band]).any():
                break
            loudest = (heard * ~is_settled[band]).argmax()
            power[band, loudest], heard[loudest], is_settled[band, loudest] = 0, 0, True
        power[band, ap] = np.clip(np.max([wanted, power[band, ap], 0.01]), 0, room.clip(0))
        if (excess := power[:, ap].sum() - bands) > 0:  # its AP's other subbands pay
            free = ~is_settled[:, ap]
            power[free, ap] *= max(1 - excess / (power[free, ap].sum() + 1e-30), 0)
