"""What each link hears in a round: the sum and the largest of each number that its rivals send."""

import numpy as np

from wavefair.core.draws import keyed
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.limits import check_limit
from wavefair.core.lists import Lists
from wavefair.core.types import Floats, Ints
from wavefair.links.online.local.talks import Message
from wavefair.links.radio.contention import Contention, count_rivals, rival_lists

MAX_LOSSY_PAIRS = 5_000_000  # the last message is kept for each pair of rivals


class Air:
    """Delivers every message. Numbers are at least 0.

    A rival that shares both radios, as a link's copy on another channel does, is heard at each.
    """

    def __init__(self, contention: Contention) -> None:
        self._contention = contention

    def hear(self, message: Message, slot: int, round_: int) -> Floats:
        """Return (2, contenders, numbers) sums and maxima."""
        sent = message.numbers
        heard = np.zeros((2, *sent.shape), sent.dtype)
        total, first, second = np.empty((3, sent.shape[1]))
        _hear_all(self._contention, sent, total, first, second, heard)
        return heard


class LossyAir(Air):
    """Loses each message to each rival on its own. A link goes by the last of its kind."""

    def __init__(self, contention: Contention, keys: Ints, loss: float) -> None:
        remedy = "Leave out `message_loss`."
        check_limit("pairs of rivals", count_rivals(contention).sum(), MAX_LOSSY_PAIRS, remedy)
        self._rivals = rival_lists(contention)
        self._keys = keys
        self._loss = loss
        self._last: Floats = np.empty((0, 0))

    def hear(self, message: Message, slot: int, round_: int) -> Floats:
        sent, is_update = message
        if not is_update:
            self._last = np.zeros((len(self._rivals.items), sent.shape[1]), sent.dtype)
        heard = np.zeros((2, *sent.shape), sent.dtype)
        when = (slot << 12) + round_
        _hear_some(self._rivals, self._keys, when, self._loss, sent, self._last, heard)
        return heard


@inlined
def is_lost(sender: int, receiver: int, when: int, loss: float) -> bool:
    return keyed(sender * 3 + receiver, when) < loss


@inlined
def _add(sent: Floats, heard: Floats, receiver: np.uint32) -> None:
    sums = heard[0, receiver]
    most = heard[1, receiver]
    for number in range(len(sent)):
        sums[number] += sent[number]
        most[number] = max(most[number], sent[number])


@lean_kernel
def _hear_all(
    net: Contention, sent: Floats, total: Floats, first: Floats, second: Floats, heard: Floats
) -> None:
    """`total`, `first` and `second` are scratch: each number's sum and two largest at a node."""
    at_node = net.at_node
    rivals = net.rivals
    width = sent.shape[1]
    for node in range(len(at_node.start) - 1):
        members = at_node.items[at_node.start[node] : at_node.start[node + 1]]
        if len(members) < 2:
            continue
        for number in range(width):
            total[number] = first[number] = second[number] = 0
        for member in members:
            own = sent[np.uint32(member)]
            for number in range(width):
                total[number] += own[number]
                second[number] = max(second[number], min(first[number], own[number]))
                first[number] = max(first[number], own[number])
        for member in members:
            at = np.uint32(member)
            own = sent[at]
            sums = heard[0, at]
            most = heard[1, at]
            for number in range(width):
                sums[number] += max(total[number] - own[number], 0.0)
                others = second[number] if own[number] == first[number] else first[number]
                most[number] = max(most[number], others)
    for receiver in range(len(sent)):
        for entry in range(rivals.start[receiver], rivals.start[receiver + 1]):
            _add(sent[np.uint32(rivals.items[entry])], heard, np.uint32(receiver))


@lean_kernel
def _hear_some(
    rivals: Lists,
    keys: Ints,
    when: int,
    loss: float,
    sent: Floats,
    last: Floats,
    heard: Floats,
) -> None:
    for receiver in range(len(sent)):
        for entry in range(rivals.start[receiver], rivals.start[receiver + 1]):
            sender = rivals.items[entry]
            if not is_lost(keys[sender], keys[receiver], when, loss):
                for number in range(sent.shape[1]):
                    last[entry, number] = sent[sender, number]
            _add(last[entry], heard, np.uint32(receiver))
