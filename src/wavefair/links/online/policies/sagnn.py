"""The link paper's policy (its Algorithm 2)."""

import numpy as np

from wavefair.core.files import FilePath
from wavefair.core.multipliers import PAPER_RULE
from wavefair.core.types import Ints
from wavefair.links.online.policies.base import Policy, Slot, on_random_channels
from wavefair.links.radio.interference import Interference
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.models import sagnn
from wavefair.models.evaluation import run_gnn
from wavefair.models.store import Model, load_model

_ROUNDING = 1e-6  # about the error of sums in single precision


def conflicts_and_shift(interference: Interference) -> tuple[NeighbourSum, NeighbourSum]:
    """Return the conflict matrix A, and ``D^-1/2 A D^-1/2``."""
    return NeighbourSum(interference), NeighbourSum(interference, before=0.5, after=0.5)


class Sagnn(Policy):
    """A link transmits when the GNN, given the multipliers, puts it above one half.

    Parameters
    ----------
    soft_update
        Update the multipliers from the soft output, as the paper's figures were obtained.
        Otherwise from real successes.
    """

    name = "sagnn"
    rule = PAPER_RULE

    def __init__(self, model: Model | FilePath | None = None, *, soft_update: bool = True) -> None:
        self._weights = load_model(model, sagnn.KIND, sagnn.shapes).weights
        self._soft_update = soft_update

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        self._conflicts, self._shift = conflicts_and_shift(interference)

    def decide(self, slot: Slot) -> Ints:
        # Links that look alike would collide for ever. Rounding errors part them on some
        # machines only; noise of the same size does so on all.
        noise = _ROUNDING * slot.rng.random(len(slot.multipliers))
        multipliers = (slot.multipliers + noise).astype(np.float32)
        soft = run_gnn(sagnn.forward, self._weights, self._shift, multipliers) * slot.available
        if self._soft_update:
            self.own_successes = sagnn.soft_successes(self._conflicts, soft)
        return on_random_channels(soft > 0.5, slot)
