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

# The levels that an AP tries. They are closer than the plan's, whose powers they refine.
_FACTORS = np.array([1, 0, 0.5, 0.8, 1.25, 2], F)  # the first keeps the power as it is
_FROM_OFF = np.array([0, 0, 0.01, 0.1, 0.4, 1], F)
_SWEEPS = 2  # the second lets each AP answer the moves of the others
_WORTH_MOVING = 1e-4  # the error of `fast_shannon`: a smaller gain may be none
_HALVINGS = 10  # of the price of power, which finds it to about a thousandth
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


class _Scratch(NamedTuple):
    """Working space.

    Attributes
    ----------
    interference, interference_variance, backlog : (num_users,)
        On one subband, with the backlog that the earlier subbands leave.
    levels, values : (num_subbands, options)
        The powers that one AP tries, and each subband's value at them.
    """

    interference: Floats
    interference_variance: Floats
    backlog: Floats
    levels: Floats
    values: Floats


def finish(state: CellState, weights: Floats, power: Floats, user: Ints, rank: Floats) -> None:
    """Improve (num_subbands, num_aps) powers and users in place.

    A user with a `rank` above 0 cannot wait, and gives way only to a higher rank.
    """
    is_forced = rank > 0
    snr = state.subband_snr
    bands, aps = power.shape
    users = len(weights)
    backlog = np.full(users, 1e30) if state.backlog is None else state.backlog * bands
    variance = np.zeros_like(snr[:1]) if state.variance is None else state.variance
    slot = _Slot(snr, variance, state.rate_model.grid, state.cells.first, weights, backlog)
    served = _Served(
        heard=np.empty((bands, aps, aps), F),
        heard_variance=np.empty((bands, aps, aps), F),
        own=np.empty(power.shape, F),
        own_variance=np.empty(power.shape, F),
        weight=np.empty(power.shape, F),
        room=np.empty(power.shape, F),
        interference=np.empty(power.shape),
        interference_variance=np.empty(power.shape),
    )
    scratch = _Scratch(
        interference=np.empty(users, F),
        interference_variance=np.empty(users, F),
        backlog=np.empty(users, F),
        levels=np.empty((bands, len(_FACTORS))),
        values=np.empty((bands, len(_FACTORS))),
    )
    _finish(slot, served, power, user, is_forced, scratch)
    if is_forced.any():
        _rescue(slot, state.rate_model.least_sinr, power, user, rank)


@simd_kernel
def _finish(
    slot: _Slot, served: _Served, power: Floats, user: Ints, is_forced: Bools, scratch: _Scratch
) -> None:
    for _ in range(_SWEEPS):
        _select(slot, served, power, user, is_forced, scratch)
        for ap in range(power.shape[1]):
            for band in range(len(power)):
                _try_levels(slot.grid, served, power, band, ap, scratch)
            _spend(served, power, ap, scratch)
    _select(slot, served, power, user, is_forced, scratch)
    for band in range(len(power)):
        for ap in range(power.shape[1]):
            if served.room[band, ap] <= 0 or served.weight[band, ap] <= 0:
                power[band, ap] = 0


@inlined
def _select(
    slot: _Slot, served: _Served, power: Floats, user: Ints, is_forced: Bools, scratch: _Scratch
) -> None:
    """Give each AP its best user on each subband, and gather what those users hear."""
    bands, aps = power.shape
    first = slot.first
    interference = scratch.interference
    spread = scratch.interference_variance
    left = scratch.backlog
    for each in range(len(left)):
        left[each] = slot.backlog[each]
    for band in range(bands):
        snr = slot.snr[band]
        variance = slot.variance[min(band, len(slot.variance) - 1)]
        for each in range(len(left)):
            interference[each] = 1
            spread[each] = 0
        for ap in range(aps):
            level = F(power[band, ap])
            if level <= 0:
                continue
            low = first[ap]
            high = first[ap + 1]
            for each in range(len(left)):
                heard = F(0) if low <= each < high else level * snr[ap, each]
                interference[each] += heard
                spread[each] += heard * heard * variance[ap, each]
        for ap in range(aps):
            level = F(power[band, ap] or 1)
            best = F(-1)
            carried = F(0)
            for each in range(first[ap], first[ap + 1]):
                unsure = variance[ap, each] + spread[each] / interference[each] ** 2
                rate = expected_rate(slot.grid, level * snr[ap, each] / interference[each], unsure)
                value = slot.weights[each] * min(rate, left[each])
                wins = each == user[band, ap] if is_forced[band, ap] else value > best
                if wins:
                    best = value
                    carried = min(rate, left[each])
                    user[band, ap] = each
            chosen = user[band, ap]
            served.own[band, ap] = snr[ap, chosen]
            served.own_variance[band, ap] = variance[ap, chosen]
            served.room[band, ap] = left[chosen]
            served.weight[band, ap] = slot.weights[chosen]
            served.interference[band, ap] = interference[chosen]
            served.interference_variance[band, ap] = spread[chosen]
            if power[band, ap] > 0:
                left[chosen] -= carried
        for ap in range(aps):
            for other in range(aps):
                heard = snr[ap, user[band, other]] * F(other != ap)
                served.heard[band, ap, other] = heard
                served.heard_variance[band, ap, other] = variance[ap, user[band, other]]


@inlined
def _try_levels(
    grid: Floats, served: _Served, power: Floats, band: int, ap: int, scratch: _Scratch
) -> None:
    """Write a few powers of one AP, and the subband's value at each."""
    present = F(power[band, ap])
    levels = power[band]
    heard = served.heard[band, ap]
    heard_variance = served.heard_variance[band, ap]
    interference = served.interference[band]
    spread = served.interference_variance[band]
    own = served.own[band]
    own_variance = served.own_variance[band]
    weight = served.weight[band]
    room = served.room[band]
    for option in range(len(_FACTORS)):
        level = min(present * _FACTORS[option] if present > 0 else _FROM_OFF[option], F(len(power)))
        more = level - present
        more_spread = level * level - present * present
        total = F(0)
        for each in range(len(levels)):
            loud = heard[each]
            noise = max(F(interference[each]) + more * loud, F(1))
            swing = F(spread[each]) + more_spread * loud * loud * heard_variance[each]
            signal = own[each] * (level if each == ap else F(levels[each]))
            unsure = own_variance[each] + max(swing, F(0)) / (noise * noise)
            total += weight[each] * min(expected_rate(grid, signal / noise, unsure), room[each])
        scratch.levels[band, option] = level
        scratch.values[band, option] = total * (1 + _WORTH_MOVING if option == 0 else 1.0)


@inlined
def _spend(served: _Served, power: Floats, ap: int, scratch: _Scratch) -> None:
    """Take the best level on each subband, at the least price of power that keeps the total."""
    bands = len(power)
    low = 0.0
    high = 0.0
    for band in range(bands):
        high = max(high, scratch.values[band, 0])
    price = 0.0
    spent, gained = _bought(scratch, price)
    if spent > bands:
        for _ in range(_HALVINGS):
            price = (low + high) / 2 if low else high / 8
            spent, gained = _bought(scratch, price)
            if spent > bands:
                low = price
            else:
                high = price
        price = high
        spent, gained = _bought(scratch, price)
    if spent > bands or gained <= 0:
        return
    for band in range(bands):
        level = scratch.levels[band, _best_option(scratch, band, price)]
        present = power[band, ap]
        if level == present:
            continue
        power[band, ap] = level
        for each in range(power.shape[1]):
            loud = np.float64(served.heard[band, ap, each])
            served.interference[band, each] += (level - present) * loud
            served.interference_variance[band, each] += (
                (level * level - present * present) * loud * loud
            ) * served.heard_variance[band, ap, each]


@inlined
def _bought(scratch: _Scratch, price: float) -> tuple[float, float]:
    """Return the power that an AP spends at this price, and the value that it gains."""
    spent = 0.0
    gained = 0.0
    for band in range(len(scratch.levels)):
        option = _best_option(scratch, band, price)
        spent += scratch.levels[band, option]
        gained += scratch.values[band, option] - scratch.values[band, 0]
    return spent, gained


@inlined
def _best_option(scratch: _Scratch, band: int, price: float) -> int:
    best = 0
    most = -np.inf
    for option in range(scratch.levels.shape[1]):
        worth = scratch.values[band, option] - price * scratch.levels[band, option]
        if worth > most:
            best = option
            most = worth
    return best


def _rescue(slot: _Slot, least_sinr: float, power: Floats, user: Ints, rank: Floats) -> None:
    """Make room for the users that cannot wait: more power, then their loudest rivals off."""
    bands = len(power)
    is_settled = np.zeros(power.shape, bool)
    for place in np.argsort(-rank, axis=None, kind="stable")[: np.count_nonzero(rank)].tolist():
        band, ap = divmod(place, power.shape[1])
        if is_settled[band, ap]:
            continue
        snr = slot.snr[band, :, user[band, ap]]
        variance = slot.variance[band % len(slot.variance), ap, user[band, ap]]
        need = 1.01 * least_sinr * math.exp(_SAFE * math.sqrt(2 * variance))
        room = bands - power[:, ap] @ is_settled[:, ap]
        is_settled[band, ap] = True
        heard = power[band] * snr * (np.arange(len(snr)) != ap)
        while True:
            wanted = need * (1 + heard.sum()) / snr[ap]
            rivals = heard * ~is_settled[band]
            if not (wanted > max(power[band, ap], 1) and rivals.any()):
                break
            loudest = rivals.argmax()
            power[band, loudest] = 0
            heard[loudest] = 0
            is_settled[band, loudest] = True
        power[band, ap] = np.clip(np.max([wanted, power[band, ap], 0.01]), 0, room.clip(0))
        excess = power[:, ap].sum() - bands
        if excess > 0:  # its AP's other subbands pay
            free = ~is_settled[:, ap]
            power[free, ap] *= max(1 - excess / (power[free, ap].sum() + 1e-30), 0)
