"""Run a policy over a whole trace."""

import time

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import Channels, check_min_rate
from wavefair.cells.model.state import CellPolicy
from wavefair.cells.online.allocator import Allocator
from wavefair.cells.results.result import CellResult, MultiplierHistory
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.types import Floats
from wavefair.models.store import Model

_HISTORY_SLOTS = 50
_HISTORY_USERS = 64


def allocate(
    channels: Channels,
    *,
    min_rate: ArrayLike | None = None,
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
        slots=channels.num_slots,
        warmup=warmup,
        seed=seed,
        policy=policy,
        model=model,
        slack_cost=slack_cost,
    )
    power_w = np.empty(channels.gain.shape[:2])
    user = np.empty(power_w.shape, np.int32)
    scored = channels.num_slots - warmup
    sampled = range(warmup, channels.num_slots, -(-scored // _HISTORY_SLOTS))
    multipliers = []
    started_s = time.process_time()
    for slot, gain in enumerate(channels.gain):
        if slot == warmup:
            started_s = time.process_time()
        power_w[slot], user[slot], _ = allocator.step(gain)
        if slot in sampled:
            multipliers.append(allocator.multipliers)
    decision_time_s = (time.process_time() - started_s) / scored
    return CellResult(
        channels,
        power_w,
        user,
        allocator.serving_ap,
        np.nan_to_num(minimums),
        slack_cost,
        warmup,
        policy if isinstance(policy, str) else getattr(policy, "name", type(policy).__name__),
        seed,
        decision_time_s,
        _history(sampled, np.array(multipliers)),
    )


def combined_minimums(channels: Channels, min_rate: ArrayLike | None) -> Floats:
    """Return each user's own minimum, else the run's, else NaN."""
    users = channels.num_users
    shared = np.full(users, np.nan) if min_rate is None else check_min_rate(min_rate, users)
    own = channels.min_rate
    return shared if own is None else np.where(np.isnan(own), shared, own)


def _history(slots: range, values: Floats) -> MultiplierHistory:
    users = np.sort(np.argsort(-values.max(axis=0), kind="stable")[:_HISTORY_USERS])
    return MultiplierHistory(np.array(slots), users, values[:, users])
