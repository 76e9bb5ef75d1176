"""What a link policy is, and what it sees."""

from abc import abstractmethod
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError, check_choice
from wavefair.core.kernel import lean_kernel
from wavefair.core.multipliers import DualRule
from wavefair.core.policies import checked_member
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.online.hop_values import PACKET_RULES, PacketRule
from wavefair.links.radio.interference import Interference

_UNSCALED = np.ones(1)


class Slot(NamedTuple):
    """All that a policy knows when it decides. Each array has one entry per link.

    Attributes
    ----------
    number
        The slot, counted from 0.
    weights
        This slot's rates, divided by the largest. In local mode they are not divided.
    multipliers
        Rise while a link is behind its minimum.
    urgency
        Rises as a link's wait runs out, or its node or clique has few slots to spare.
    pace
        The share of the remaining slots that the link still needs.
    chance
        How often the link's transmissions arrive; 0 if it is unavailable or seems dead.
    previous
        The last slot's channels, `IDLE` for the silent links.
    minimums_first
        False when a slack cost trades minimums for throughput, at the multipliers' exact prices.
    interference
        The rules of the slot, and the network.
    rng
        Random numbers from the run's seed.
    planned
        Where minimums are tight: the channels of a valid slot with every link that cannot wait.
    has_queues
        Whether the weights say what waiting packets are worth.
    max_wait
        The longest wait that the link aims at, in slots; infinite if it has none.
    """

    number: int
    weights: Floats
    multipliers: Floats
    urgency: Floats
    pace: Floats
    chance: Floats
    previous: Ints
    minimums_first: bool
    interference: Interference
    rng: np.random.Generator
    planned: Ints | None = None
    has_queues: bool = False
    max_wait: Floats | None = None

    @property
    def available(self) -> Bools:
        return self.chance > 0

    @property
    def values(self) -> Floats:
        """What a transmission of each link is worth now."""
        return self.values_at(_UNSCALED)

    def values_at(self, gain: Floats) -> Floats:
        """The same with a factor on the multipliers: one for all, or one for each link."""
        values = np.empty(len(self.weights))
        _value(self.weights, self.multipliers, gain, self.chance, self.urgency, values)
        return values

    def __repr__(self) -> str:
        available = f"{self.available.sum():,} of {len(self.chance):,} links available"
        return f"Slot(number {self.number}, {available})"


@lean_kernel
def _value(
    weights: Floats,
    multipliers: Floats,
    gain: Floats,
    chance: Floats,
    urgency: Floats,
    values: Floats,
) -> None:
    for link in range(len(values)):
        worth = weights[link] + gain[link if len(gain) > 1 else 0] * multipliers[link]
        # A deadline is no less near for a lossy link.
        values[link] = worth * chance[link] + urgency[link] * (chance[link] > 0)


_LEAST_UNIT = 1e-30  # above 0, also as a float32


class Policy(Protocol):
    """Decides one slot at a time. Only `decide` is needed: any other member has its default.

    A policy need not subclass this. No member changes how its decisions are checked or scored.

    Attributes
    ----------
    name
        What results call it. By default, the name of its class.
    rule
        How its multipliers move. It is read once, when the scheduler is made.
    packet_rule
        With queues: how they set `Slot.weights`, and which packets a link sends. It is read once.
        One of "progress", "nearby", "backpressure", "backpressure-shared" and "longest-queue".
    own_successes : (num_links,)
        Read after each decision: what the multipliers count as each link's success, from 0 to 1.
        By default they count the transmissions that did not collide.
    """

    name: str
    rule: DualRule = DualRule()
    packet_rule: PacketRule = "progress"
    own_successes: Floats | Bools | None = None

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        """Prepare for a network: before the first slot, and after each update of the scheduler."""

    @abstractmethod
    def decide(self, slot: Slot) -> ArrayLike:
        """Return booleans (transmit on channel 0), or signed integer channels with -1 for idle."""

    def multiplier_units(self, weights: Floats) -> Floats | None:
        """Return the weight that a multiplier of 1 is worth to each link, given `Slot.weights`.

        Under a slack cost this is asked before each decision, to put the cost in that unit.
        By default the unit is the largest weight.
        """
        return None


class PolicyMembers:
    """Every member of `Policy`: an object's own, or else the default. Nothing else reads them."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.rule: DualRule = getattr(policy, "rule", Policy.rule)
        if not isinstance(self.rule, DualRule):
            raise InputError(f"The policy's rule is {self.rule!r}; give a wavefair.DualRule.")
        self.packet_rule: PacketRule = getattr(policy, "packet_rule", Policy.packet_rule)
        check_choice("packet_rule", self.packet_rule, PACKET_RULES)

    def own_successes(self, num_links: int) -> Floats | None:
        given = getattr(self._policy, "own_successes", Policy.own_successes)
        if given is None:
            return None
        return checked_member("own_successes", given, num_links, least=0, most=1)

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        if hasattr(self._policy, "start"):
            self._policy.start(interference, rng)

    def multiplier_units(self, weights: Floats) -> Floats | None:
        if not hasattr(self._policy, "multiplier_units"):
            return None
        units = self._policy.multiplier_units(weights)
        if units is None:
            return None
        return checked_member("multiplier_units", units, len(weights), least=_LEAST_UNIT)


def on_random_channels(transmits: Bools, slot: Slot) -> Ints:
    """Give each transmitting link a channel, for the policies that know of only one."""
    channels = slot.interference.channels
    chosen = slot.rng.integers(channels, size=len(transmits)) if channels > 1 else 0
    return np.where(transmits, chosen, IDLE).astype(np.int8)
