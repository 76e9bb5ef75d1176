"""An estimate of the largest rate that all users could get at once."""

import math

import numpy as np

from wavefair.cells.lookahead.balance import Goal
from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.lookahead.proposers import SearchProposer
from wavefair.cells.model.channels import Channels
from wavefair.cells.model.state import Cells
from wavefair.core.types import Floats

_SAMPLES = 16
_ROUNDS = 24
_PROPOSE_AT = 10
_BEYOND_REACH = 64.0

# What the default policy keeps of a plan that knows every slot and may split it. These are fitted
# to the low end of its runs on generated networks.
_KEPT_IF_STATIC, _KEPT_IF_FADING = 0.96, 0.93
_SLOTS_LOST = 0.8  # by each user, because slots are whole
_COLD_LOSS = 1.5  # over the root of the scored slots, while there is no past to forecast from
_WARMING_SLOTS = 25


def common_factor(channels: Channels, cells: Cells, asked: Floats, warmup: int) -> float:
    """Plan a sample of the scored slots for rates in proportion to `asked`, and return the factor
    on those that a run keeps."""
    users, scored = len(cells.users), channels.num_slots - warmup
    if cells.load.max() > scored:
        return 0.0
    slots = np.linspace(warmup, channels.num_slots - 1, _SAMPLES).round().astype(int)
    outlook = Outlook(cells, _SAMPLES)
    for block, slot in enumerate(slots):
        outlook.load(block, cells.snr(channels, slice(slot, slot + 1)))
    outlook.blocks.slots[:] = 1 / _SAMPLES
    duals, ones = outlook.duals, np.ones(users)
    duals.weights[:] = np.where(asked > 0, 1e5, 1)
    goal = Goal(
        window=1,
        fades=False,
        span=1.0,
        target=asked * (_BEYOND_REACH / asked.max()),  # so it looks for the common fraction
        credit=0 * ones,
        chance=ones,
        trust=ones,
        urgency=ones,
        slack_cost=math.inf,
        fair=False,
    )
    levels = []
    for turn in range(_ROUNDS):
        if turn == _PROPOSE_AT:
            outlook.propose(SearchProposer(), 0, _SAMPLES, np.random.default_rng(0))
        outlook.settle(goal, 1, steps=8)
        levels.append(max(float(duals.weights @ duals.planned / (duals.weights @ asked)), 1e-30))
    level = float(np.mean(levels[-4:]))
    in_whole_slots = level / (1 + _SLOTS_LOST * cells.load.max() / scored)
    if channels.is_static:
        return _KEPT_IF_STATIC * in_whole_slots
    cold_loss = _COLD_LOSS / math.sqrt(scored) * math.exp(-warmup / _WARMING_SLOTS)
    return _KEPT_IF_FADING * in_whole_slots * max(1 - cold_loss, 0.0)
