"""An estimate of the largest rate that all users could get at once."""

import math

import numpy as np

from wavefair.cells.lookahead.balance import Goal
from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.lookahead.proposers import SearchProposer
from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import Cells

_SAMPLES = 16
_ROUNDS = 24
_PROPOSE_AT = 10

# What the default policy keeps of a plan that knows every slot and may split it. These are fitted
# to the low end of its runs on generated networks.
_KEPT_IF_STATIC, _KEPT_IF_FADING = 0.96, 0.93
_SLOTS_LOST = 0.8  # by each user, because slots are whole
_COLD_LOSS = 1.5  # over the root of the scored slots, while there is no past to forecast from
_WARMING_SLOTS = 25


def common_rate(channels: Channels, cells: Cells, warmup: int) -> float:
    """Plan a sample of the scored slots for equal rates, and return what a run keeps of that."""
    users, scored = len(cells.users), channels.num_slots - warmup
    if cells.load.max() > scored:
        return 0.0
    slots = np.linspace(warmup, channels.num_slots - 1, _SAMPLES).round().astype(int)
    outlook = Outlook(cells, _SAMPLES)
    for block, slot in enumerate(slots):
        outlook.load(block, cells.snr(channels, slice(slot, slot + 1)))
    outlook.blocks.slots[:] = 1 / _SAMPLES
    duals = outlook.duals
    duals.weights[:] = 1e6  # far from both limits: only the ratios matter here
    levels = [1.0]
    for turn in range(_ROUNDS):
        if turn == _PROPOSE_AT:
            outlook.propose(SearchProposer(), 0, _SAMPLES, np.random.default_rng(0))
        goal = Goal(np.full(users, levels[-1]), np.zeros(users), 1.0, 1e30, False, 0.0, 1.0, 0.0)
        outlook.settle(goal, 1, steps=8 if turn else 1)
        # At rest, rate can be traded among users at the ratio of their weights.
        levels.append(max(float(np.average(duals.planned, weights=duals.weights)), 1e-30))
    level = float(np.mean(levels[-4:]))
    one_slot = float(np.average(duals.slot_rate, weights=duals.weights)) / scored
    in_whole_slots = level / (1 + _SLOTS_LOST * one_slot / level)
    if channels.is_static:
        return _KEPT_IF_STATIC * in_whole_slots
    cold_loss = _COLD_LOSS / math.sqrt(scored) * math.exp(-warmup / _WARMING_SLOTS)
    return _KEPT_IF_FADING * in_whole_slots * max(1 - cold_loss, 0.0)
