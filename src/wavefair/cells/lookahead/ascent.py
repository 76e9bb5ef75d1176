"""Coordinate ascent on one slot's weighted sum of rates, with each AP serving its best user.

A search cannot climb the steps of a rate table, so it follows a slope through them. What it finds
is then valued on the steps themselves, which is what the plan counts on.

Every loop over users is plain 32-bit arithmetic, so that it compiles to vector instructions.
"""

from typing import NamedTuple, Self

import numpy as np

from wavefair.cells.model.rates import SMOOTH, STEPPED, F, to_rates
from wavefair.cells.model.state import Cells
from wavefair.core.kernel import inlined, simd_kernel
from wavefair.core.types import Floats, Ints

# The levels that an AP tries. They span decades, since gains do.
_FROM_OFF = (1.0, 0.1, 0.01, 0.001, 1e-5)
_FROM_ON = (0.0, 0.1, 0.5, 2.0, 10.0)  # times the present power
_WORTH_MOVING = 1 + 1e-4  # the error of `fast_shannon`: a smaller gain may be none


class Workspace(NamedTuple):
    """The cells, the rate model's curve and the users' weights, then scratch space by user."""

    ap_of: Ints
    first: Ints
    curve: Floats
    weights: Floats
    interference: Floats  # 64 bits, so that taking a loud AP out of it leaves the rest exact
    signal: Floats
    rest: Floats  # the interference without the AP that is being moved
    reach: Floats  # that AP's SNR at the users of other cells
    own: Floats  # and at its own users
    rate: Floats

    @classmethod
    def of(cls, cells: Cells, curve: Floats) -> Self:
        users = len(cells.users)
        return cls(
            ap_of=cells.ap_of,
            first=cells.first,
            curve=curve.copy(),
            weights=np.ones(users, F),
            interference=np.ones(users),
            signal=np.ones(users, F),
            rest=np.ones(users, F),
            reach=np.ones(users, F),
            own=np.ones(users, F),
            rate=np.ones(users, F),
        )


@inlined
def total_value(space: Workspace) -> float:
    """Return the sum over APs of the best weighted rate in `space.rate`."""
    first = space.first
    total = np.float64(0)
    for ap in range(len(first) - 1):
        best = F(0)
        for user in range(np.uint64(first[ap]), np.uint64(first[ap + 1])):
            best = max(best, space.weights[user] * space.rate[user])
        total += best
    return total


@simd_kernel
def rate_users(snr: Floats, power: Floats, space: Workspace) -> float:
    """Return the value of a (num_aps,) power vector, and leave each user's rate in `space`."""
    return _rate_users(snr, power, space, STEPPED)


@inlined
def _rate_users(snr: Floats, power: Floats, space: Workspace, row: int) -> float:
    ap_of = space.ap_of
    interference = space.interference
    signal = space.signal
    rate = space.rate
    for user in range(len(rate)):
        interference[user] = 1.0
        signal[user] = snr[ap_of[user], user] * power[ap_of[user]]
    for ap in range(len(power)):
        level = power[ap]
        heard = snr[ap]
        if level > 0:
            for user in range(len(rate)):
                interference[user] += np.float64(level) * (
                    heard[user] if ap_of[user] != ap else F(0)
                )
    for user in range(len(rate)):
        rate[user] = signal[user] / F(interference[user])
    to_rates(space.curve, row, rate)
    return total_value(space)


@simd_kernel
def ascend(snr: Floats, power: Floats, space: Workspace, sweeps: int) -> float:
    """Improve `power` in place, one AP at a time; then do as `rate_users`."""
    ap_of = space.ap_of
    interference = space.interference
    signal = space.signal
    rate = space.rate
    rest = space.rest
    reach = space.reach
    own = space.own
    value = _rate_users(snr, power, space, SMOOTH)
    for _ in range(sweeps):
        moved = False
        for ap in range(len(power)):
            heard = snr[ap]
            present = power[ap]
            for user in range(len(rate)):
                inside = ap_of[user] == ap
                own[user] = heard[user] if inside else F(0)
                reach[user] = F(0) if inside else heard[user]
                signal[user] = F(0) if inside else signal[user]
                rest[user] = max(F(interference[user] - np.float64(present) * reach[user]), F(1))
            best = present
            tried = present
            to_beat = value + (_WORTH_MOVING - 1) * value / len(power)
            for option in range(len(_FROM_ON)):
                aim = present * _FROM_ON[option] if present > 0 else _FROM_OFF[option]
                level = F(min(aim, 1.0))
                if level in (present, tried):
                    continue
                tried = level
                for user in range(len(rate)):
                    wanted = signal[user] + level * own[user]
                    rate[user] = wanted / (rest[user] + level * reach[user])
                to_rates(space.curve, SMOOTH, rate)
                found = total_value(space)
                if found > to_beat:
                    best = level
                    value = found
                    to_beat = found
                    moved = True
            power[ap] = best
            for user in range(len(rate)):
                signal[user] += best * own[user]
                interference[user] += (np.float64(best) - np.float64(present)) * reach[user]
        if not moved:
            break
    loudest = F(1e-30)
    for ap in range(len(power)):
        loudest = max(loudest, power[ap])
    for ap in range(len(power)):  # scaling all powers up never hurts
        power[ap] = min(power[ap] / loudest, F(1)) if power[ap] > F(1e-15) * loudest else F(0)
    return rate_users(snr, power, space)
