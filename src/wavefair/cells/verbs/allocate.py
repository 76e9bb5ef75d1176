"""Run a policy over a whole trace."""

from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import Channels, check_min_rate
from wavefair.cells.model.state import CellPolicy
from wavefair.cells.online.allocator import Allocator
from wavefair.cells.results.result import CellResult
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.policies import name_of
from wavefair.core.recording import Recorder
from wavefair.core.types import Floats
from wavefair.models.store import Model


def allocate(
    channels: Channels,
    *,
    min_rate: ArrayLike | None = None,
    max_wait: int | None = None,
    warmup: int = 0,
    seed: int = 0,
    policy: str | CellPolicy = "learned",
    model: Model | FilePath | None = None,
    slack_cost: float | None = None,
) -> CellResult:
    """Decide each AP's power and user in every slot, never seeing a later slot.

    The options are those of `Allocator`. A user's own minimum in `channels` overrides `min_rate`.
    """
    if not isinstance(channels, Channels):
        raise InputError(
            f"channels is of type {type(channels).__name__}. Give read_channels(path) for a file, "
            "or Channels(gain, p_max_w, noise_w) for an array."
        )
    minimums = combined_minimums(channels, min_rate)
    allocator = Allocator(
        p_max_w=channels.p_max_w,
        noise_w=channels.noise_w,
        serving_ap=channels.serving_ap,
        min_rate=minimums,
        max_wait=max_wait,
        slots=channels.num_slots,
        warmup=warmup,
        seed=seed,
        policy=policy,
        model=model,
        slack_cost=slack_cost,
    )
    power_w = np.empty(channels.gain.shape[:2])
    user = np.empty(power_w.shape, np.int32)
    scored = range(warmup, channels.num_slots)
    recorder = Recorder(scored, channels.num_users, lambda: allocator.multipliers)
    for slot in chain(range(warmup), recorder):
        power_w[slot], user[slot], _ = allocator.step(channels.gain[slot])
    return CellResult(
        channels=channels,
        power_w=power_w,
        user=user,
        serving_ap=allocator.serving_ap,
        min_rate=np.nan_to_num(minimums),
        max_wait=max_wait,
        slack_cost=slack_cost,
        warmup=warmup,
        policy=name_of(policy),
        seed=seed,
        decision_time_s=recorder.slot_time_s,
        multiplier_history=recorder.history(),
    )


def combined_minimums(channels: Channels, min_rate: ArrayLike | None) -> Floats:
    """Return each user's own minimum, else the run's, else NaN."""
    users = channels.num_users
    shared = np.full(users, np.nan) if min_rate is None else check_min_rate(min_rate, users)
    own = channels.min_rate
    return shared if own is None else np.where(np.isnan(own), shared, own)
