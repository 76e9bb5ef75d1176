"""What the GNN is shown of each pair: its filter and latest reports, free of units and speed."""

import math

import numpy as np

from wavefair.cells.knowledge.fading import DEPTH, KEPT_REPORTS, SPEED, Reports, believed
from wavefair.cells.model.rates import F, fast_shannon
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.types import Floats, Ints

_BLOCKS = 8  # of the latest reports. The shipped model is trained on these features, in this order
_BLOCK_RADIANS = 0.3  # reports that are closer than this are averaged


@lean_kernel
def describe(
    reports: Reports,
    beliefs: Floats,
    motions: Floats,
    pairs: Ints,
    kinds: Ints,
    delay: int,
    noise_db: float,
    found: Floats,
) -> None:
    """Write (rows, edges, features) for (rows, edges) `pairs`. Row r is user ``r % num_users``."""
    for row in range(len(pairs)):
        kind = kinds[row % len(kinds)]
        for edge in range(pairs.shape[1]):
            pair = pairs[row, edge]
            shown = found[row, edge]
            count = reports.seen[pair]
            for index in range(len(shown)):
                shown[index] = 0
            if not count:
                continue
            then, now = believed(reports, beliefs, motions, pair, kind, delay)
            turn = SPEED[kind] * reports.gap[(count - 1) % KEPT_REPORTS, pair]
            size = min(max(round(_BLOCK_RADIANS / turn), 1), KEPT_REPORTS // _BLOCKS)
            unit = 1 / (size * reports.mean[pair])
            for block in range(min(_BLOCKS, count // size)):
                total = 0.0
                for index in range(count - (block + 1) * size, count - block * size):
                    total += reports.amplitude[index % KEPT_REPORTS, pair]
                shown[block] = 2 * (total * unit - 1)
            # Each is scaled to lie near -1 to 1.
            rest = shown[_BLOCKS:]
            rest[0] = 1  # the pair has been heard
            rest[1] = 2 * (now.level - 1)
            rest[2] = 2 * now.slope
            rest[3] = 2 * (then.level - 1)
            rest[4] = 2 * then.slope
            rest[5] = 0.4 * _log(100 * (now.level**2 + now.level_variance)) - 2.5
            rest[6] = 0.4 * _log(1000 * now.level_variance) - 1.5
            rest[7] = 0.5 * _log(20 * SPEED[kind] * (reports.age[pair] + delay)) - 1.5
            rest[8] = 0.7 * _log(20 * turn * size) - 2
            rest[9] = 0.7 * _log(min(turn * count, 50.0)) - 2
            rest[10] = _log(min(noise_db, 5.0)) - 1
            rest[11] = 4 * DEPTH[kind] - 1


@lean_kernel
def apply_moves(moves: Floats, pairs: Ints, estimate: Floats, variance: Floats) -> None:
    for row in range(len(pairs)):
        for edge in range(pairs.shape[1]):
            pair = pairs[row, edge]
            estimate[pair] *= math.exp(moves[row, edge, 0] * math.sqrt(variance[pair]))
            variance[pair] *= math.exp(moves[row, edge, 1])


@inlined
def _log(value: float) -> np.float32:
    return fast_shannon(F(value))
