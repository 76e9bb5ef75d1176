"""Blocks of a plan: each one SNR matrix, with a few power vectors and the rates that they give.

A power vector with its rates is a column, as in column generation: new ones are searched for
under the present weights, and replace those that the plan has not used for longest.
"""

from typing import NamedTuple, Self, cast

import numpy as np

from wavefair.cells.lookahead.ascent import Workspace, ascend, rate_users, total_value
from wavefair.cells.model.rates import F
from wavefair.core.kernel import inlined, simd_kernel
from wavefair.core.types import Floats, Ints

CHOICES = 8  # columns in a block; every step of the weights goes through them all
_ONE_SWEEP = cast(int, np.int64(1))  # a plain 1 would compile the search a second time

_SAME = 1e-3  # of one AP's mean value: a column this close to another adds nothing
_HOPELESS = 0.4  # of the same: a column this far below the best would not be used
_FIRST_USE = 0.3  # so that a new column is not the next to be replaced
_WHISPER = 3e-3  # an AP whose power and rate are both below this is better off


class Columns(NamedTuple):
    """The blocks, and scratch space.

    Attributes
    ----------
    snr : (blocks, num_aps, num_users)
    power : (blocks, CHOICES, num_aps)
    rates : (num_users, blocks * CHOICES)
    use : (blocks, CHOICES)
        The largest share of its block that a column has had, fading with time.
    slots : (blocks,)
        How many slots each block stands for.
    """

    snr: Floats
    power: Floats
    rates: Floats
    use: Floats
    slots: Floats
    cursor: Ints
    values: Floats
    trial: Floats

    @classmethod
    def empty(cls, blocks: int, aps: int, users: int) -> Self:
        return cls(
            snr=np.zeros((blocks, aps, users), F),
            power=np.ones((blocks, CHOICES, aps), F),
            rates=np.zeros((users, blocks * CHOICES), F),
            use=np.zeros((blocks, CHOICES), F),
            slots=np.zeros(blocks),
            cursor=np.zeros(1, np.int64),
            values=np.zeros(CHOICES, F),
            trial=np.ones(aps, F),
        )


@simd_kernel
def load(columns: Columns, space: Workspace, start: int, snr: Floats, source: int) -> None:
    """Put (any, num_aps, num_users) SNRs in the blocks from `start`, and recompute their rates.

    They take their powers from the blocks from `source`, which is `start` or later.
    """
    for index in range(len(snr)):
        block = start + index
        origin = source + index
        for ap in range(snr.shape[1]):
            _copy(snr[index, ap], columns.snr[block, ap])
        for choice in range(CHOICES):
            _copy(columns.power[origin, choice], columns.power[block, choice])
            columns.use[block, choice] = columns.use[origin, choice]
            rate_users(columns.snr[block], columns.power[block, choice], space)
            _store(columns, space, block, choice)


@simd_kernel
def enter(
    columns: Columns,
    space: Workspace,
    first: int,
    snr: Floats,
    forecast_band: int,
    forecast_block: int,
    last: Floats,
) -> None:
    """Do as `load` for a slot's subbands, with the powers `last` in place of the least used.

    Each keeps its powers, but the subband that was forecast takes those of its forecast.
    """
    for band in range(len(snr)):
        block = first + band
        source = forecast_block if band == forecast_band else block
        load(columns, space, block, snr[band : band + 1], source)
        idle = 0 * first  # a plain 0 would compile `_store` a second time
        for choice in range(CHOICES):
            if columns.use[block, choice] < columns.use[block, idle]:
                idle = choice
        for ap in range(last.shape[1]):
            columns.power[block, idle, ap] = last[band, ap]
        rate_users(columns.snr[block], columns.power[block, idle], space)
        _store(columns, space, block, idle)


@simd_kernel
def offer(columns: Columns, space: Workspace, block: int, powers: Floats) -> None:
    """Improve each of the (any, num_aps) `powers` by one sweep, and add those worth keeping."""
    _best_choice(columns, space, block)
    for index in range(len(powers)):
        _copy(powers[index], columns.trial)
        _add_trial(columns, space, block)


@simd_kernel
def improve(columns: Columns, space: Workspace, count: int) -> None:
    """Search from the best column of each of the next `count` blocks that are in use."""
    for _ in range(len(columns.slots)):
        if count == 0:
            break
        block = (columns.cursor[0] + 1) % len(columns.slots)
        columns.cursor[0] = block
        if columns.slots[block] > 0:
            count -= 1
            _copy(columns.power[block, _best_choice(columns, space, block)], columns.trial)
            _add_trial(columns, space, block)


@simd_kernel
def choose(columns: Columns, space: Workspace, first: int, power: Floats, user: Ints) -> None:
    """Write out the best powers, improved, and the users to serve, for the blocks from `first`."""
    for band in range(len(power)):
        block = first + band
        _copy(columns.power[block, _best_choice(columns, space, block)], columns.trial)
        ascend(columns.snr[block], columns.trial, space, _ONE_SWEEP)
        for ap in range(power.shape[1]):
            best = -1.0
            for each in range(space.first[ap], space.first[ap + 1]):
                value = space.weights[each] * space.rate[each]
                if value > best:
                    best = value
                    user[band, ap] = each
            level = columns.trial[ap]
            rate = space.rate[user[band, ap]]
            is_useless = rate <= 0 or (rate < _WHISPER and level < _WHISPER)
            power[band, ap] = 0.0 if is_useless else level


@inlined
def _best_choice(columns: Columns, space: Workspace, block: int) -> int:
    """Leave the value of each of a block's columns in `values`, and return the best."""
    values = columns.values
    best = 0
    for choice in range(CHOICES):
        for user in range(len(space.rate)):
            space.rate[user] = columns.rates[user, block * CHOICES + choice]
        values[choice] = total_value(space)
        if values[choice] > values[best]:
            best = choice
    return best


@inlined
def _add_trial(columns: Columns, space: Workspace, block: int) -> None:
    value = ascend(columns.snr[block], columns.trial, space, _ONE_SWEEP)
    values = columns.values
    use = columns.use[block]
    per_ap = value / len(columns.trial)
    best = 0
    for choice in range(CHOICES):
        if abs(value - values[choice]) <= _SAME * per_ap:
            return
        if values[choice] > values[best]:
            best = choice
    idle = (best + 1) % CHOICES
    for choice in range(CHOICES):
        if choice != best and use[choice] < use[idle]:
            idle = choice
    if value > values[best] - _HOPELESS * per_ap:
        _copy(columns.trial, columns.power[block, idle])
        _store(columns, space, block, idle)
        values[idle] = value
        use[idle] = _FIRST_USE


@inlined
def _store(columns: Columns, space: Workspace, block: int, choice: int) -> None:
    for user in range(len(space.rate)):
        columns.rates[user, block * CHOICES + choice] = space.rate[user]


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for index in range(len(source)):
        target[index] = source[index]
