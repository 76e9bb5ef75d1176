"""A slot that is filled greedily, by rounds in which the local maxima join."""

import numpy as np

from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.radio.contention import Contention
from wavefair.links.radio.interference import Interference


def elect(interference: Interference, priority: Floats, rounds: int) -> Ints:
    """Return the slot that `rounds` rounds of messages between conflicting links produce.

    In an odd round, each contender still in the race announces its priority, and joins the slot
    if it heard none as high. In an even round the winners say so, and their neighbours withdraw.
    A link's decision thus depends only on the priorities within `rounds` conflict hops.

    Parameters
    ----------
    priority : (num_links * channels,)
        By contender. Those at 0 do not take part.
    """
    contention = interference.contention
    channel = np.full(interference.network.num_links, IDLE, np.int8)
    runner_up = np.empty(len(contention.at_node.start) - 1)
    winners = np.empty(len(priority), np.int32)
    _elect(contention, priority.copy(), (rounds + 1) // 2, runner_up, winners, channel)
    return channel


def greedy_slot(interference: Interference, priority: Floats) -> Ints:
    """Take links in order of (num_links,) priority, each on the first channel that is free."""
    later = 1 - 1e-12 * np.arange(interference.channels)[:, None]
    channel = elect(interference, (priority * later).ravel(), rounds=2 * len(priority))
    while interference.is_summed:
        failed = (channel != IDLE) & ~interference.successes(channel)
        if not failed.any():
            break
        channel[np.flatnonzero(failed)[priority[failed].argmin()]] = IDLE
    return channel


@lean_kernel
def _elect(
    net: Contention,
    priority: Floats,
    elections: int,
    runner_up: Floats,
    winners: Ints,
    channel: Ints,
) -> None:
    at_node = net.at_node
    rivals = net.rivals
    for _ in range(elections):
        for node in range(len(at_node.start) - 1):
            first = 0.0
            second = 0.0
            for entry in range(at_node.start[node], at_node.start[node + 1]):
                heard = priority[at_node.items[entry]]
                second = max(second, min(first, heard))
                first = max(first, heard)
            runner_up[node] = second
        count = 0
        for contender in range(len(priority)):
            own = priority[contender]
            wins = own > max(runner_up[net.ends[contender, 0]], runner_up[net.ends[contender, 1]])
            entry = rivals.start[contender]
            while wins and entry < rivals.start[contender + 1]:
                wins = own > priority[rivals.items[entry]]
                entry += 1
            winners[count] = contender
            count += wins
        if count == 0:
            break
        for position in range(count):
            winner = winners[position]
            channel[winner % len(channel)] = winner // len(channel)
            for side in range(3):
                lists = at_node if side < 2 else rivals
                owner = net.ends[winner, side] if side < 2 else winner
                for entry in range(lists.start[owner], lists.start[owner + 1]):
                    priority[lists.items[entry]] = 0.0
