"""The exact maximum-weight slot."""

import numpy as np

from wavefair.core.limits import check_limit
from wavefair.core.multipliers import DualRule
from wavefair.core.types import Ints
from wavefair.links.online.policies.base import Policy, Slot
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.exact import exact_solver

MAX_MATCHED_LINKS = 500_000  # a matching's time grows about as the links do
MAX_EXACT_LINKS = 20_000  # an integer program's grows far faster


class MaxWeight(Policy):
    """Each slot, the collision-free set with the largest sum of weights and multipliers."""

    name = "max-weight"

    def __init__(self, *, rule: DualRule | None = None) -> None:
        self.rule = rule or DualRule()

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        limit = MAX_MATCHED_LINKS if interference.is_matching else MAX_EXACT_LINKS
        check_limit(
            "links for max-weight", interference.network.num_links, limit, "Use the policy learned."
        )
        self._solver = exact_solver(interference)

    def decide(self, slot: Slot) -> Ints:
        return self._solver.solve(slot.values, slot.previous)[0]
