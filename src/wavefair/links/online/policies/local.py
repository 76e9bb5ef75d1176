"""Local mode as a policy: every link's agent, and the air between them."""

from hashlib import blake2b

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.multipliers import DualRule
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.online.hop_values import NEARBY
from wavefair.links.online.local.agents import Agents, repeats_for
from wavefair.links.online.local.air import Air, LossyAir
from wavefair.links.online.local.talks import Stake
from wavefair.links.online.policies.base import Slot
from wavefair.links.radio.contention import count_rivals
from wavefair.links.radio.interference import Interference
from wavefair.models.arrays import Weights


class Local:
    """Decides by `rounds` rounds of messages between rivals, of which the part `loss` is lost."""

    name, packet_rule = "local", NEARBY
    rule = DualRule(is_local=True)

    def __init__(self, rounds: int, loss: float | None, weights: Weights | None = None) -> None:
        self._rounds = rounds
        self._loss = float(loss or 0)
        self._weights = weights
        self._seed: int | None = None
        self.agents: Agents | None = None
        self.is_regular: Bools = np.empty(0, bool)
        """Which links must be served every so many slots. The slot loop sets it."""

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        if interference.is_summed:
            raise InputError(
                "Summed interference reaches past a link's neighbours, so it has no local mode. "
                "Leave out the local rounds, or use two-hop or range interference."
            )
        self._seed = int(rng.integers(2**62)) if self._seed is None else self._seed
        contention, old = interference.contention, self.agents
        keys = keys_of(interference, self._seed)
        repeats = repeats_for(self._loss, self._rounds)
        self.agents = agents = Agents(
            keys,
            count_rivals(contention),
            rounds=self._rounds,
            repeats=repeats,
            weights=self._weights,
        )
        if old is not None:
            agents.take_over(old)
        self._air = LossyAir(contention, keys, self._loss) if self._loss else Air(contention)
        self._channels = np.arange(interference.channels)[:, None]

    def units(self, weights: Floats) -> Floats:
        """Return what a multiplier of 1 is worth to each link."""
        assert self.agents is not None
        return np.maximum(self.agents.unit[: len(weights)], weights).clip(1e-20)

    def stake(self, slot: Slot) -> Stake:
        assert self.agents is not None
        extra = slot.multipliers * slot.chance + slot.urgency * slot.available
        weight, extra = np.tile([slot.weights * slot.chance, extra], len(self._channels))
        is_regular = np.tile(self.is_regular, len(self._channels))
        return self.agents.stake(slot.number, weight, extra, is_regular)

    def decide(self, slot: Slot) -> Ints:
        assert self.agents is not None
        rounds, heard = self.agents.negotiate(slot.number, self.stake(slot)), None
        try:
            for number in range(self._rounds + 1):
                heard = self._air.hear(rounds.send(heard), slot.number, number)  # type: ignore[arg-type]
        except StopIteration as decided:
            wins = decided.value.reshape(len(self._channels), -1)
        self.own_successes = wins.any(axis=0)  # no two rivals can both win
        return np.where(self.own_successes, wins.argmax(axis=0), IDLE).astype(np.int8)


def keys_of(interference: Interference, seed: int) -> Ints:
    """Return a random key for each contender, which depends on no other link."""
    digests = (
        blake2b(f"{seed} {each}".encode(errors="replace"), digest_size=8)
        for each in interference.network.link_ids
    )
    keys = np.frombuffer(b"".join(each.digest() for each in digests), "<i8") >> 3
    return (keys + 7919 * np.arange(interference.channels)[:, None]).ravel()
