"""Even spacing of each link's slots, which changes neither its count nor any conflict.

Between two slots, a connected cluster of conflicting links can trade places as a whole (a Kempe
change). A trade is made when it lowers the sum of the squared gaps between each link's slots.
"""

import numpy as np

from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.planning.frames import Frame
from wavefair.links.radio.contention import Contention

_TRADES_PER_SLOT = (20, 400)
_WORK = 500_000  # links times trades


def spread(frame: Frame) -> None:
    interference, channel, reserved = frame.interference, frame.channel, frame.job.reserved
    slots, count = channel.shape
    by_link = np.pad(channel.T, ((0, 0), (reserved, 0)), constant_values=IDLE).copy(order="C")
    if slots > 1:
        rng = np.random.default_rng(frame.job.seed)
        size = slots * int(np.clip(_WORK // (slots * count), *_TRADES_PER_SLOT))
        size = min(size, max(4 * slots, 100 * _WORK // count))
        first = np.arange(size) % slots
        distance = (slots ** rng.random(size)).astype(np.int64)  # mostly near, to fine-tune
        pairs = reserved + np.column_stack([first, (first + distance) % slots])
        holders = np.empty((2, len(interference.links.at_node.start) - 1), np.int32)
        scratch = np.zeros((3, count), np.int32)
        scratch[2] = (channel != IDLE).sum(axis=0)
        # Under summed interference only a whole slot is sure to stay valid.
        _trade(interference.links, by_link, pairs, interference.is_summed, holders, scratch)
    frame.load(by_link.T[reserved:])


@inlined
def _gap_product(channel: Ints, link: int, slot: int) -> int:
    """Return the distance to the link's last slot before `slot`, times that to its next."""
    slots, product = channel.shape[1], 1
    for direction in range(-1, 2, 2):
        gap, at = 0, slot
        while gap == 0 or channel[link, at] < 0:
            gap, at = gap + 1, at + direction
            at = at + slots * ((at < 0) - (at == slots))
        product *= gap
    return product


@inlined
def _cost_of_moving(channel: Ints, link: int, one: int, other: int) -> int:
    """Return half the rise in squared gaps, if the link has just one of the slots and swaps."""
    if (channel[link, one] < 0) == (channel[link, other] < 0):
        return 0
    origin = one if channel[link, one] >= 0 else other
    held, channel[link, origin] = channel[link, origin], -1
    cost = _gap_product(channel, link, origin) - _gap_product(channel, link, one + other - origin)
    channel[link, origin] = held
    return cost


@lean_kernel
def _trade(
    net: Contention, channel: Ints, pairs: Ints, whole_slots: bool, holders: Ints, scratch: Ints
) -> None:
    """The rows of `scratch` hold each link's last trade, the cluster, and each link's count."""
    count, rivals = len(channel), net.rivals
    for trade in range(1, len(pairs) + 1):
        one, other = pairs[trade - 1, 0], pairs[trade - 1, 1]
        for node in range(holders.shape[1]):
            holders[0, node] = holders[1, node] = -1
        for link in range(count):
            for side in range(2):
                if channel[link, pairs[trade - 1, side]] >= 0:
                    holders[side, net.ends[link, 0]] = holders[side, net.ends[link, 1]] = link
        size = done = cost = 0
        for seed in range(count):
            if scratch[0, seed] != trade and channel[seed, one] != channel[seed, other]:
                scratch[0, seed], scratch[1, size] = trade, seed
                size += 1
            while done < size:
                link = scratch[1, done]
                done += 1
                if scratch[2, link] > 1:
                    cost += _cost_of_moving(channel, link, one, other)
                for entry in range(-4, rivals.start[link + 1] - rivals.start[link]):
                    if entry < 0:
                        near = holders[entry & 1, net.ends[link, entry >> 1 & 1]]
                    else:
                        near = rivals.items[rivals.start[link] + entry]
                        meets = channel[near, one] == channel[link, other] >= 0
                        if not (meets or channel[near, other] == channel[link, one] >= 0):
                            continue
                    if near >= 0 and scratch[0, near] != trade:
                        scratch[0, near], scratch[1, size] = trade, near
                        size += 1
            if whole_slots and seed < count - 1:
                continue
            for position in range(size if cost <= 0 else 0):
                link = scratch[1, position]
                channel[link, one], channel[link, other] = channel[link, other], channel[link, one]
            size = done = cost = 0
