"""The second stage of a frame: the most throughput that its minimums allow, and the proof."""

import math
import time

import numpy as np

from wavefair.core.types import Floats
from wavefair.links.planning.frames import FIRM, Frame
from wavefair.links.proofs.bound import Bound, linear_bound
from wavefair.links.proofs.whole_slots import is_quick_to_price, most_throughput
from wavefair.links.solvers.branching import is_small_and_dense
from wavefair.links.solvers.exact import ExactSolver, exact_solver

_FEW_SLOTS = 4  # so short a frame leaves time to anneal each slot
_NEAR = 0.97  # of the bound: a frame that is further off gets a better one
_STIFFNESS = (0.15, 1.5)  # of the penalty: first in mean weights, last in largest weights


def maximise(frame: Frame) -> float:
    """Raise a covered frame's throughput, and return a proven bound on its sum of weights.

    The bound holds for every frame that meets the minimums as far as this one does.
    """
    interference, weights = frame.interference, frame.interference.network.weights
    relative = weights / (weights.max() or 1.0)

    def bound_for(counts: Floats) -> Bound:
        shares = counts / frame.slots
        halfway = (time.monotonic() + frame.job.deadline) / 2  # the rest is for the search
        return linear_bound(interference, frame.groups, relative, shares, deadline=halfway)

    if frame.job.deadline < math.inf:
        frame.fill()  # so that the time cannot run out on a frame that only holds its minimums
    bound = bound_for(frame.granted.astype(np.float64))
    goal = _in_whole_weights(frame, bound.value)
    _trade_under_penalty(frame, bound.multipliers, goal)
    solver = None
    if not _has_reached(frame, goal):
        frame.settle(frame.rounds // 2)
        if frame.slots <= _FEW_SLOTS and not interference.is_matching:
            frame.settle(2, frame.annealed)
        solver = _affordable_solver(frame, goal)
    if solver is not None and not _has_reached(frame, goal):
        solve = solver.solve
        frame.settle(2 if frame.slots > 1 else 1, lambda values, start: solve(values, start)[0])

    reached = np.minimum(frame.counts, frame.required)
    if (reached != frame.granted).any():
        bound = bound_for(reached)
    value = bound.value
    if solver is not None and not _has_reached(frame, goal):
        # The best slot at the minimums' prices bounds every slot, cliques or not.
        best = solver.solve(relative + bound.multipliers, frame.channel[0])[1]
        value = min(value, best - float(bound.multipliers @ reached) / frame.slots)
    if is_quick_to_price(interference) and not frame.is_out_of_time:
        is_loose = _total(frame) < _NEAR * _in_whole_weights(frame, value)
        if is_loose and reached.any():
            value = min(
                value, most_throughput(interference, relative, reached / frame.slots, frame.channel)
            )
    return _in_whole_weights(frame, value)


def _trade_under_penalty(frame: Frame, multipliers: Floats, goal: float) -> None:
    """Run the method of multipliers, with a penalty that stiffens."""
    multipliers, scale = multipliers.copy(), max(frame.worth.mean(), 1e-3)

    def values(counts: Floats, is_needed: Floats) -> Floats:
        behind = frame.granted - 0.5 - counts
        return frame.worth + np.maximum(multipliers + stiffness * behind, 0)

    with frame.keeping_best() as note:
        for stiffness in np.geomspace(_STIFFNESS[0] * scale, _STIFFNESS[1], frame.rounds):
            if _has_reached(frame, goal) or frame.is_out_of_time:
                break
            frame.sweep(values)
            note()
            multipliers += stiffness / 2 * (frame.granted - frame.counts)
            multipliers.clip(0, FIRM, out=multipliers)
        if frame.is_short and not frame.is_out_of_time:
            frame.settle(frame.rounds // 2)


def _has_reached(frame: Frame, goal: float) -> bool:
    return not frame.is_short and _total(frame) >= goal * (1 - 1e-9)


def _total(frame: Frame) -> float:
    return float(frame.interference.network.weights @ frame.counts)


def _affordable_solver(frame: Frame, goal: float) -> ExactSolver | None:
    interference, solves = frame.interference, frame.slots + 1
    links = interference.network.num_links
    if interference.is_matching:
        affordable = links * solves <= 500_000
    elif is_small_and_dense(interference):
        affordable = solves <= 4 or (links * interference.channels <= 60 and links * solves <= 5000)
    else:
        # Branching is quick only where the linear bound is already close.
        size = links * interference.channels
        is_close = size <= 60 or (_total(frame) >= 0.95 * goal and not interference.is_summed)
        affordable = size * solves <= 5000 and is_close and size <= 1000
    return (
        exact_solver(interference, max_nodes=100)
        if affordable and not frame.is_out_of_time
        else None
    )


def _in_whole_weights(frame: Frame, value: float) -> float:
    """Turn a bound per slot in relative weights into one on the frame's sum of weights."""
    weights = frame.interference.network.weights
    total = value * frame.slots * weights.max()
    if not 0 < weights.max() < 2**53 or (weights % 1).any():
        return float(total)
    unit = float(np.gcd.reduce(weights.astype(np.int64)))
    return math.floor(total / unit * (1 + 1e-12) + 1e-6) * unit
