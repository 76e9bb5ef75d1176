"""The slides' policy: one pass of the resilient GNN, with users sampled from its selection head."""

import numpy as np

from wavefair.cells.model.state import CellPolicy, CellState
from wavefair.cells.online.policies.baselines import best_that_decode, fair_ratios, is_servable
from wavefair.core.files import FilePath
from wavefair.core.types import Floats, Ints
from wavefair.models.evaluation import run_gnn
from wavefair.models.resilient_gnn import KIND, forward, shapes
from wavefair.models.store import Model, load_model


class ResilientGnn(CellPolicy):
    """Its minimum and slack cost are fixed in training; a run's own only change the report."""

    takes_reports_as_exact = True

    def __init__(self, model: Model | FilePath | None = None) -> None:
        self._weights = load_model(model, KIND, shapes).weights

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        ratios = fair_ratios(state).astype(np.float32)
        inputs = state.snr[None], state.cells.membership[None], ratios[None]
        [power], [chance] = run_gnn(forward, self._weights, *inputs)
        chance = (chance + 1e-30) * is_servable(state)
        # The winner of a race of exponential clocks is a sample in proportion to their rates.
        speed = chance / state.rng.standard_exponential(len(chance))
        return power, best_that_decode(state, power, speed)
