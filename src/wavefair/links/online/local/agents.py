"""The protocol of local mode, as each contender runs it.

A slot's last round is a bid. A contender transmits only if it has heard every rival's bid and its
own is higher, so two rivals never both transmit, whatever is lost. Where messages get lost, the
same bid fills the last few rounds.
"""

import math
from collections.abc import Generator
from typing import Self

import numpy as np

from wavefair.core.draws import keyed
from wavefair.core.kernel import lean_kernel
from wavefair.core.lists import places
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.online.local.talks import LocalState, Message, talk
from wavefair.models.arrays import Weights
from wavefair.models.local_gnn import LONGEST

# The numbers of a bid's message.
BID, UNIT, PRESENT = range(3)

CYCLE = 10
"""A link with a minimum starts from what it did this many slots ago, so that a pattern which
serves everyone in turn can form and improve. Any other starts from the last slot."""

_LAGS = np.array([1, 2, CYCLE, 2 * CYCLE, 4 * CYCLE])  # slots ago, which the GNN is shown
_MEMORY = 0.05  # how much one slot counts in the activity
_UNHEARD = 0.003  # the chance of missing a rival's bid that is worth another round to avoid
_FLOOR = 1e4  # added to a bid, so that any is above silence
_UNIT_KEPT = 0.9  # from hop to hop and from slot to slot, so that a large weight stays local


def repeats_for(loss: float, rounds: int) -> int:
    """Return how many of a slot's rounds carry the bid."""
    wanted = math.ceil(math.log(_UNHEARD) / math.log(loss)) if loss else 1
    return max(1, min(wanted, (rounds + 1) // 2))


class Agents:
    """Contenders that each have a random key and a number of rivals. They may be one, or all.

    Attributes
    ----------
    history
        A bit for each of its last decisions, the latest lowest.
    activity
        How often each has transmitted lately.
    age
        The slots that each has taken part in.
    unit
        The largest weight nearby, against which a multiplier is measured.
    """

    def __init__(
        self, keys: Ints, rivals: Ints, *, rounds: int, repeats: int, weights: Weights | None
    ) -> None:
        self.keys = keys
        self._rivals = rivals.astype(float)
        self._weights = weights
        self._rounds = rounds
        self._repeats = repeats
        self.history: Ints = np.zeros(len(keys), np.int64)
        self.activity: Floats = 1 / (1 + self._rivals)
        self.age: Ints = np.zeros(len(keys), np.int64)
        self.unit: Floats = np.zeros(len(keys))

    def take_over(self, old: Self) -> None:
        """Keep the state of the contenders that stay."""
        was_at = places(self.keys.tolist(), old.keys.tolist())
        stays = was_at >= 0
        for name in "history", "activity", "age", "unit":
            getattr(self, name)[stays] = getattr(old, name)[was_at[stays]]

    def local_state(
        self, slot: int, weight: Floats, extra: Floats, is_regular: Bools
    ) -> LocalState:
        """Start a slot. Each is worth its weight, plus `extra` units."""
        self.unit = np.maximum(self.unit, weight).clip(1e-20)
        past = np.column_stack([self.history[:, None] >> (_LAGS - 1) & 1, 3 * self.activity])
        a_cycle_ago = self.history >> (CYCLE - 1) & 1
        holds = 1.0 * np.where(is_regular & (self.age >= CYCLE), a_cycle_ago, self.history & 1)
        return LocalState(
            weight + self.unit * extra, holds, past, self._rivals, self._draws(slot, 0)
        )

    def negotiate(self, slot: int, local: LocalState) -> Generator[Message, Floats, Bools]:
        """Yield each round's messages, as `talk` does, and return who transmits."""
        # More rounds than the GNN knows are spent on several bids, each going on from the last.
        rounds = self._rounds - self._repeats + 1
        parts = -(-rounds // LONGEST)
        takes_part = local.value > 0
        for part in range(parts):
            local = local._replace(holds=local.holds * takes_part)
            bids = yield from talk(local, (rounds + part) // parts - 1, self._weights)
            bids = (_FLOOR + bids.astype(float)).clip(1) * takes_part
            message = np.column_stack([bids, self.unit, np.ones(len(bids))])
            for repeat in range(self._repeats if part == parts - 1 else 1):
                sums, most = yield Message(message, repeat > 0)
            wins = (bids > most[:, BID]) & (sums[:, PRESENT] == self._rivals)
            local = local._replace(holds=1.0 * wins, draws=self._draws(slot, part + 1))
        self.history = self.history << 1 | wins
        self.age += 1
        self.activity += _MEMORY * (wins - self.activity)
        self.unit = _UNIT_KEPT * np.maximum(self.unit, most[:, UNIT])
        return wins

    def _draws(self, slot: int, part: int) -> Floats:
        draws = np.empty((len(self.keys), 2))
        _draw(self.keys, (slot << 12) + 2 * part, draws)
        return draws


@lean_kernel
def _draw(keys: Ints, counter: int, draws: Floats) -> None:
    for row in range(len(keys)):
        draws[row, 0] = keyed(keys[row], counter)
        draws[row, 1] = keyed(keys[row], counter + 1)
