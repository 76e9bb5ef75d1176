"""The default policy: a state-augmented GNN guides a decoder, which picks the slot."""

import numpy as np

from wavefair.core.files import FilePath
from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.online.policies.base import Slot
from wavefair.links.online.policies.greedy import Greedy
from wavefair.links.radio.interference import Interference
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.models import link_gnn
from wavefair.models.evaluation import run_gnn
from wavefair.models.store import Model, load_model

EFFORT = 4.0
"""In passes over the network's conflicts, where `greedy` takes one."""

REFRESH_SLOTS = 40
"""The GNN runs once in this many slots. In between, its advice stands."""

# The most that advice may scale each quantity, as a natural logarithm. With these limits the
# multipliers still win in the end, whatever a model says.
_GAIN = 1.2
_EAGERNESS = 0.4

_PREFERENCE = 2.5  # the most that advice may favour a link, in widths of the search's noise


class Learned(Greedy):
    """The GNN scales each link's multiplier, and tells the decoder where to look.

    Parameters
    ----------
    model
        By default, the shipped one.
    effort
        As for `Greedy`, whose search this uses.
    """

    name = "learned"

    def __init__(
        self,
        model: Model | FilePath | None = None,
        *,
        effort: float = EFFORT,
    ) -> None:
        super().__init__(effort=effort)
        self._weights = load_model(model, link_gnn.KIND, link_gnn.shapes).weights

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        super().start(interference, rng)
        links = interference.links
        self._mean = NeighbourSum(interference, before=1)
        self._degree = interference.degree
        crowds = links.at_node.sizes[links.ends]
        rivals = links.rivals.sizes / interference.channels
        counts = [1 + self._degree, crowds.min(axis=1), crowds.max(axis=1), 1 + rivals]
        self._shape = 0.5 * np.minimum(np.log(counts), 5)
        self._recent: Floats | None = None  # running means of weight, its variation, and activity
        self._slots_to_refresh = 0

    def decide(self, slot: Slot) -> Ints:
        if slot.has_queues:  # they change too fast for advice to hold
            return super().decide(slot)
        if self._slots_to_refresh == 0:
            self._refresh(slot)
        self._slots_to_refresh -= 1
        return self._searched(slot, slot.values_at(self._gain))

    def _refresh(self, slot: Slot) -> None:
        self._slots_to_refresh = REFRESH_SLOTS
        reading = run_gnn(link_gnn.read, self._weights, self._mean, self._features(slot))
        gain, preference, eagerness = link_gnn.advise(self._weights, reading).astype(np.float64)
        # Under a slack cost the multipliers are prices, and scaling them would change the cost.
        self._gain = np.exp(_GAIN * gain) if slot.minimums_first else np.ones(1)
        self._search.steer(_PREFERENCE * preference, np.exp(_EAGERNESS * eagerness))

    def _features(self, slot: Slot) -> Floats:
        """Return (num_links, FEATURES), each from the link itself or its neighbours."""
        now = slot.weights * slot.chance
        if self._recent is None:
            self._recent = np.array([now, np.zeros_like(now), 1 / (1 + self._degree)])
        weight, variation, activity = self._recent
        variation += 0.5 * (np.abs(now - weight) - variation)
        weight += 0.5 * (now - weight)
        activity += 0.5 * ((slot.previous != IDLE) - activity)
        features = np.empty((link_gnn.FEATURES, len(now)), np.float32)
        features[:4] = self._shape
        features[4] = np.minimum(weight, 2)
        features[5] = weight / (weight + self._mean @ weight + 1e-9)
        features[6] = variation / (variation + weight + 1e-9)
        features[7] = activity
        features[8] = slot.multipliers / (1 + slot.multipliers)
        features[9] = np.sqrt(np.minimum(slot.pace, 1))
        features[10] = np.minimum(self._degree * (self._mean @ slot.pace), 3)
        features[11] = slot.pace > 0
        return features.T
