"""Blocks of a plan: each one SNR matrix, with a few power vectors and the rates that they give.

A power vector with its rates is a column, as in column generation: new ones are searched for
under the present weights, and replace those that the plan has not used for longest.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from wavefair.cells.lookahead.ascent import Workspace, ascend, rate_users, total_value
from wavefair.cells.model.rates import F
from wavefair.core.kernel import inlined, simd_kernel
from wavefair.core.types import Floats, Ints

CHOICES = 8
_ONE_SWEEP: Any = np.int64(1)  # a plain 1 would compile the search a second time

# Both are shares of one AP's mean value.
_SAME = 1e-3
_HOPELESS = 0.4
_FIRST_USE = 0.3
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
            np.zeros((blocks, aps, users), F),
            np.ones((blocks, CHOICES, aps), F),
            np.zeros((users, blocks * CHOICES), F),
            np.zeros((blocks, CHOICES), F),
            np.zeros(blocks),
            np.zeros(1, np.int64),
            np.zeros(CHOICES, F),
            np.ones(aps, F),
        )


@simd_kernel
def load(columns: Columns, space: Workspace, start: int, snr: Floats, source: int) -> None:
    """Put (any, num_aps, num_users) SNRs in the blocks from `start`, and recompute their rates.

    They take their powers from the blocks from `source`, which is `start` or later.
    """
    for index in range(len(snr)):
        block, origin = start + index, source + index
        for ap in range(snr.shape[1]):
            _copy(snr[index, ap], columns.snr[block, ap])
        for choice in range(CHOICES):
            _copy(columns.power[origin, choice], columns.power[block, choice])
            columns.use[block, choice] = columns.use[origin, choice]
            rate_users(columns.snr[block], columns.power[block, choice], space)
            _store(columns, space, block, choice)


@simd_kernel
def enter(
    columns: Columns, space: Workspace, first: int, snr: Floats, like: tuple[int, int], last: Floats
) -> None:
    """Do as `load` for a slot's subbands, with the powers `last` in place of the least used.

    Each keeps its powers, but the subband ``like[0]`` takes those of the block ``like[1]``.
    """
    for band in range(len(snr)):
        block, idle = first + band, 0 * first
        load(columns, space, block, snr[band : band + 1], like[1] if band == like[0] else block)
        for choice in range(CHOICES):
            idle = choice if columns.use[block, choice] < columns.use[block, idle] else idle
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
        block = columns.cursor[0] = (columns.cursor[0] + 1) % len(columns.slots)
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
                    best, user[band, ap] = value, each
            level, rate = columns.trial[ap], space.rate[user[band, ap]]
            is_useless = rate <= 0 or (rate < _WHISPER and level < _WHISPER)
            power[band, ap] = 0.0 if is_useless else level


@inlined
def _best_choice(columns: Columns, space: Workspace, block: int) -> int:
    """Leave the value of each of a block's columns in `values`, and return the best."""
    values, best = columns.values, 0
    for choice in range(CHOICES):
        for user in range(len(space.rate)):
            space.rate[user] = columns.rates[user, block * CHOICES + choice]
        values[choice] = total_value(space)
        best = choice if values[choice] > values[best] else best
    return best


@inlined
def _add_trial(columns: Columns, space: Workspace, block: int) -> None:
    value = ascend(columns.snr[block], columns.trial, space, _ONE_SWEEP)
    values, use, per_ap = columns.values, columns.use[block], value / len(columns.trial)
    best = 0
    for choice in range(CHOICES):
        if abs(value - values[choice]) <= _SAME * per_ap:
            return
        best = choice if values[choice] > values[best] else best
    idle = (best + 1) % CHOICES
    for choice in range(CHOICES):
        idle = choice if choice != best and use[choice] < use[idle] else idle
    if value > values[best] - _HOPELESS * per_ap:
        _copy(columns.trial, columns.power[block, idle])
        _store(columns, space, block, idle)
        values[idle], use[idle] = value, _FIRST_USE


@inlined
def _store(columns: Columns, space: Workspace, block: int, choice: int) -> None:
    for user in range(len(space.rate)):
        columns.rates[user, block * CHOICES + choice] = space.rate[user]


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for index in range(len(source)):
        target[index] = source[index]
