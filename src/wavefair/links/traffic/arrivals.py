"""When packets arrive: as given, or drawn a stretch of slots at a time."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.draws import MANY, normal_count, uniform
from wavefair.core.errors import InputError
from wavefair.core.kernel import lean_kernel
from wavefair.core.limits import MAX_PACKETS, MAX_SLOTS
from wavefair.core.types import Floats, Ints

BURST = 10  # packets, or slots' worth if that is more
_ROWS_AT_ONCE = 50_000  # about, so that memory does not grow with the run
_FIRST_STRETCH = 1024  # slots, so that a short run draws little


def checked_arrivals(arrivals: ArrayLike, flows: int) -> Ints:
    """Return rows of slot, flow and packets, in order of slot."""
    rows = np.asarray(arrivals)
    if rows.size and (rows.ndim != 2 or rows.shape[1] != 3 or rows.dtype.kind not in "iuf"):
        raise InputError(f"arrivals has shape {rows.shape}; give rows of slot, flow and packets.")
    rows = rows.reshape(-1, 3)
    ends = np.array([MAX_SLOTS, flows, MAX_PACKETS])
    is_valid = (rows >= 0) & (rows < ends) & (rows == np.floor(rows))
    if not is_valid.all():
        row, column = np.argwhere(~is_valid)[0]
        raise InputError(
            f"Row {row} of arrivals has {('slot', 'flow', 'packets')[column]} "
            f"{rows[row, column]:g}; give a whole number from 0 to {ends[column] - 1:,}."
        )
    return rows[np.argsort(rows[:, 0], kind="stable")].astype(np.int64)


def listed_arrivals(rows: Ints, every: int | None = None) -> Iterator[tuple[float, Ints]]:
    """Like `drawn_arrivals`, for rows that come once, or again after `every` slots."""
    if every is None:
        yield math.inf, rows
        return
    copies = max(1, _ROWS_AT_ONCE // max(len(rows), 1))
    stretch = np.tile(rows, (copies, 1))
    stretch[:, 0] += every * np.arange(copies).repeat(len(rows))
    for start in itertools.count(0, every * copies):
        yield start + every * copies, stretch + np.array([start, 0, 0])


def batch_sizes(rate: Floats, pattern: str) -> Floats:
    """Return how many packets arrive together, at (num_flows,) packets per slot."""
    return np.ceil(np.maximum(rate, 1) * (BURST if pattern == "bursty" else 1))


def drawn_arrivals(
    rate: Floats, pattern: str, seed: int, drift: float = 0
) -> Iterator[tuple[float, Ints]]:
    """Yield a slot, and the rows of all that arrives between the last one and that.

    Parameters
    ----------
    rate : (num_flows,)
        Packets per slot.
    drift
        The most that a flow's clock runs slow. It changes now and then, so that no two keep step.
    """
    rng = np.random.default_rng([seed, 1])
    size = batch_sizes(rate, pattern) if pattern == "bursty" else np.ones(len(rate))
    gap = size / np.maximum(rate, 1e-300)
    clock = gap * (rng.random(len(rate)) if pattern == "even" else rng.exponential(size=len(rate)))
    state = rng.integers(2**62, size=1)
    longest = math.ceil(_ROWS_AT_ONCE / np.minimum(1 / gap, 1).sum())
    rows = np.empty((4 * _ROWS_AT_ONCE + 4 * len(rate), 3), np.int64)
    stop = 0
    while True:
        stop += min(max(stop, _FIRST_STRETCH), longest)
        slowed = gap * (1 + drift * rng.random(len(gap))) if drift else gap
        drawn = rows[: _draw(slowed, size, clock, pattern == "even", stop, state, rows)]
        yield stop, drawn[np.argsort(drawn[:, 0], kind="stable")]


@lean_kernel
def _draw(
    gap: Floats, size: Floats, clock: Floats, is_even: bool, stop: int, state: Ints, rows: Ints
) -> int:
    """Each flow has a mean gap between its arrivals, their size, and the time of the next."""
    filled = 0
    for flow in range(len(gap)):
        while clock[flow] < stop and filled < len(rows):
            slot = int(clock[flow])
            count = 0
            if is_even:
                count = int((slot + 1 - clock[flow]) / gap[flow]) + 1
                clock[flow] += count * gap[flow]
            elif gap[flow] * MANY < 1:
                count = normal_count(state, 1 / gap[flow], 1 / gap[flow])
                clock[flow] = slot + 1
            while clock[flow] < slot + 1:
                count += 1
                clock[flow] -= gap[flow] * math.log(uniform(state))
            rows[filled, 0] = slot
            rows[filled, 1] = flow
            rows[filled, 2] = count * size[flow]
            filled += 1
    return filled
