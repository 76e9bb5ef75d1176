"""Two sources of good power vectors for given weights: the GNN, and a search from many starts."""

from typing import Protocol

import numpy as np

from wavefair.cells.lookahead.ascent import Workspace, ascend
from wavefair.cells.model.rates import F
from wavefair.cells.model.state import Cells
from wavefair.core.files import FilePath
from wavefair.core.kernel import simd_kernel
from wavefair.core.types import Floats
from wavefair.models.evaluation import run_gnn
from wavefair.models.learned_cells import KIND, UsersByAp, forward, shapes
from wavefair.models.store import Model, load_model

_STARTS = 8
_SWEEPS = 3


class Proposer(Protocol):
    def __call__(
        self, snr: Floats, cells: Cells, space: Workspace, rng: np.random.Generator
    ) -> Floats:
        """Return (blocks, choices, num_aps) powers for (blocks, num_aps, num_users) SNRs."""


class NetworkProposer:
    """One pass of the GNN over all blocks at once."""

    def __init__(self, model: Model | FilePath | None = None) -> None:
        self._weights = load_model(model, KIND, shapes).weights

    def __call__(
        self, snr: Floats, cells: Cells, space: Workspace, rng: np.random.Generator
    ) -> Floats:
        by_ap = UsersByAp(cells.membership, cells.first[:-1])
        user_weights = space.weights[None, None].repeat(len(snr), axis=0)
        return run_gnn(forward, self._weights, snr, by_ap, user_weights)


class SearchProposer:
    """Coordinate ascent from full power and from random on-off patterns."""

    def __call__(
        self, snr: Floats, cells: Cells, space: Workspace, rng: np.random.Generator
    ) -> Floats:
        share_on = np.linspace(1, 0.3, _STARTS)[:, None]
        power = (rng.random((len(snr), _STARTS, len(cells.aps))) < share_on).astype(F)
        _ascend_all(snr, power, space, _SWEEPS)
        return power


@simd_kernel
def _ascend_all(snr: Floats, power: Floats, space: Workspace, sweeps: int) -> None:
    for block in range(len(snr)):
        for choice in range(power.shape[1]):
            ascend(snr[block], power[block, choice], space, sweeps)
