"""Good power vectors for given weights, by coordinate ascent from many starts."""

import numpy as np

from wavefair.cells.lookahead.ascent import Workspace, ascend
from wavefair.cells.model.rates import F
from wavefair.core.kernel import simd_kernel
from wavefair.core.types import Floats

_STARTS = 8  # as many as a block has columns
_SWEEPS = 3  # over the APs; a start ends sooner once no power moves


def propose_powers(snr: Floats, space: Workspace, rng: np.random.Generator) -> Floats:
    """Return (blocks, starts, num_aps) powers for (blocks, num_aps, num_users) SNRs.

    The first start is full power, and the others are ever sparser random on-off patterns.
    """
    blocks, aps, _ = snr.shape
    share_on = np.linspace(1, 0.3, _STARTS)[:, None]
    power = (rng.random((blocks, _STARTS, aps)) < share_on).astype(F)
    _ascend_all(snr, power, space, _SWEEPS)
    return power


@simd_kernel
def _ascend_all(snr: Floats, power: Floats, space: Workspace, sweeps: int) -> None:
    for block in range(len(snr)):
        for choice in range(power.shape[1]):
            ascend(snr[block], power[block, choice], space, sweeps)
