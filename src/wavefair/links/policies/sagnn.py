"""The link paper's policy (its Algorithm 2)."""

import numpy as np

from wavefair.core.types import FilePath, Floats, Ints
from wavefair.links.interference import Interference
from wavefair.links.neighbours import NeighbourSum
from wavefair.links.pacing import PAPER_RULE
from wavefair.links.policies.base import Slot, on_random_channels
from wavefair.models import sagnn
from wavefair.models.store import Model, load_model


class Sagnn:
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
        self.soft_successes: Floats | None = None
        self._weights = load_model(model, sagnn.KIND, sagnn.shapes).weights
        self._soft_update = soft_update

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        self._conflicts = NeighbourSum(interference)
        self._shift = NeighbourSum(interference, before=0.5, after=0.5)

    def decide(self, slot: Slot) -> Ints:
        soft = sagnn.forward(self._weights, self._shift, slot.multipliers.astype(np.float32))
        soft *= slot.available
        if self._soft_update:
            self.soft_successes = sagnn.soft_successes(self._conflicts, soft)
        return on_random_channels(soft > 0.5, slot)
