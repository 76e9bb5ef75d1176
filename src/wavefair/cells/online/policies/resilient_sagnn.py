"""The two papers joined: a GNN that sees the resilient multipliers, in one pass with no search."""

import numpy as np

from wavefair.cells.model.state import CellPolicy, CellState
from wavefair.cells.online.policies.baselines import best_that_decode
from wavefair.cells.online.policies.myopic import weights_so_far
from wavefair.core.files import FilePath
from wavefair.core.types import Floats, Ints
from wavefair.models.evaluation import run_gnn
from wavefair.models.learned_cells import KIND, UsersByAp, first_start, forward, shapes
from wavefair.models.radio import user_rates
from wavefair.models.store import Model, load_model


class ResilientSagnn(CellPolicy):
    """The GNN sets the powers, and each AP then serves its user of highest weighted rate."""

    def __init__(self, model: Model | FilePath | None = None) -> None:
        self._weights = first_start(load_model(model, KIND, shapes).weights)

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        cells = state.cells
        snr = state.snr[None]
        self.multipliers, weights = weights_so_far(state)
        weights = (weights * (1 + state.prices.urgency) + 1e-12).astype(np.float32)
        by_ap = UsersByAp(cells.membership, cells.first[:-1])
        power = run_gnn(forward, self._weights, snr, by_ap, weights[None, None])
        rates = user_rates(snr, cells.membership, power)[0, 0]
        return power[0, 0], best_that_decode(state, power[0, 0], weights * (rates + 1e-12))
