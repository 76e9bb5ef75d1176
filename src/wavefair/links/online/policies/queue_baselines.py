"""The usual schedulers for queues: each slot is filled greedily, heaviest link first."""

from wavefair.core.multipliers import DualRule
from wavefair.core.types import Ints
from wavefair.links.online.hop_values import PacketRule
from wavefair.links.online.policies.base import Policy, Slot
from wavefair.links.solvers.greedy import greedy_slot


class Backpressure(Policy):
    """Backpressure biased by shortest paths on rates (Zhao, Verma, Swami and Segarra).

    A link serves the one destination with the largest drop in queue plus bias.
    """

    name = "backpressure"
    packet_rule: PacketRule = "backpressure"
    rule = DualRule(paced=False)

    def decide(self, slot: Slot) -> Ints:
        ties = 1 + 1e-9 * slot.rng.random(len(slot.weights))
        return greedy_slot(slot.interference, slot.weights * ties * slot.available)


class SharedBackpressure(Backpressure):
    """The same, with the rest of a link's slot filled by other destinations."""

    name = "backpressure-shared"
    packet_rule = "backpressure-shared"


class LongestQueue(Backpressure):
    """On fixed shortest paths, links go in order of queue times rate."""

    name = "longest-queue"
    packet_rule = "longest-queue"
