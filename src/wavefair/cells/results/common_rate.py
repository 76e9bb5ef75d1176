"""The largest part of their minimums that all users get at once, from a run that asks for it."""

from dataclasses import replace

import numpy as np

from wavefair.cells.model.state import HISTORY_SLOTS
from wavefair.cells.online.trace import Setting, run_trace
from wavefair.cells.results.scoring import score
from wavefair.core.types import Floats, Ints

# The trial's length: enough for a fade or two, and for everyone's turn.
_SLOTS = 200
_SLOTS_PER_USER = 8
_BEYOND_REACH = 64.0  # bit/s/Hz: Shannon's rate at the largest SNR that is accepted is 60


def common_factor(setting: Setting, serving_ap: Ints, asked: Floats) -> float:
    """Ask the default policy for far more than `asked`, and return the least factor that it gave.

    Only the first scored slots are run, with every user busy.
    """
    channels = setting.channels
    crowd = int(np.bincount(serving_ap[serving_ap >= 0]).max())
    warmup = min(setting.warmup, HISTORY_SLOTS)
    slots = slice(setting.warmup - warmup, setting.warmup + max(_SLOTS, _SLOTS_PER_USER * crowd))
    trial = replace(
        setting,
        channels=replace(channels, gain=channels.gain[slots], serving_ap=serving_ap),
        min_rate=asked * (_BEYOND_REACH / asked.max()),
        warmup=warmup,
        arrivals=None,
    )
    allocator = trial.allocator()
    allocator.sets_aside = False
    rates = score(trial, run_trace(trial, allocator)[0], np.zeros(len(asked))).rates
    return float((rates[asked > 0] / asked[asked > 0]).min())
