"""An estimate of the largest rate that all users could get at once."""

import numpy as np

from wavefair.cells.balance import Goal
from wavefair.cells.channels import Channels
from wavefair.cells.plan import Plan
from wavefair.cells.proposers import SearchProposer
from wavefair.cells.state import Cells

_SAMPLES = 16
_ROUNDS = 24
_PROPOSE_AT = 10
_WITHOUT_FORESIGHT = 0.9  # of a plan that knows every slot and may split it


def common_rate(channels: Channels, cells: Cells, warmup: int) -> float:
    """Plan a sample of the scored slots for equal rates, and return what a run keeps of that."""
    users = len(cells.users)
    slots = np.linspace(warmup, channels.num_slots - 1, _SAMPLES).round().astype(int)
    plan = Plan(cells, _SAMPLES)
    for block, slot in enumerate(slots):
        plan.load(block, cells.snr(channels, slice(slot, slot + 1)))
    plan.blocks.slots[:] = 1 / _SAMPLES
    duals = plan.duals
    duals.weights[:] = 1e6  # far from both limits: only the ratios matter here
    levels = [1.0]
    for turn in range(_ROUNDS):
        if turn == _PROPOSE_AT:
            plan.propose(SearchProposer(), 0, _SAMPLES, np.random.default_rng(0))
        goal = Goal(np.full(users, levels[-1]), np.zeros(users), 1.0, 1e30, False, 0.0, 1.0, 0.0)
        plan.settle(goal, 1, steps=8 if turn else 1)
        # At rest, rate can be traded among users at the ratio of their weights.
        levels.append(max(float(np.average(duals.planned, weights=duals.weights)), 1e-30))
    return _WITHOUT_FORESIGHT * float(np.mean(levels[-4:]))
