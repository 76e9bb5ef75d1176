"""Run a policy over a whole trace."""

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import Channels, check_min_rate
from wavefair.cells.model.reports import Reporting
from wavefair.cells.model.state import CellPolicy
from wavefair.cells.online.inputs import check_arrivals
from wavefair.cells.online.radios import RateSource, rate_model_of
from wavefair.cells.online.trace import Setting, run_trace
from wavefair.cells.results.result import CellResult
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.policies import name_of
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
    rate_table: RateSource = None,
    csi_delay: int = 0,
    csi_period: int = 1,
    csi_noise_db: float = 0.0,
    arrivals: ArrayLike | None = None,
) -> CellResult:
    """Decide each AP's power and user in every slot, never seeing a later slot.

    Other options are those of `Allocator`. A user's own minimum in `channels` overrides `min_rate`.

    Parameters
    ----------
    csi_delay, csi_period, csi_noise_db
        The policy sees the gains so many slots late, every so many slots, with Gaussian errors
        of this deviation [dB]. It is told what arrived, and is scored on the true gains.
    arrivals : (num_slots, num_users)
        What arrives for each user [bit/s/Hz times slots]. By default all always have data.
    """
    check_channels(channels)
    setting = Setting(
        channels=channels,
        min_rate=combined_minimums(channels, min_rate),
        max_wait=max_wait,
        warmup=warmup,
        rate_model=rate_model_of(rate_table),
        reporting=Reporting(csi_delay, csi_period, csi_noise_db),
        arrivals=check_arrivals(arrivals, channels),
        seed=seed,
    )
    allocator = setting.allocator(policy=policy, model=model, slack_cost=slack_cost)
    decisions, recorder = run_trace(setting, allocator)
    return CellResult(
        setting=setting,
        decisions=decisions,
        slack_cost=slack_cost,
        policy=name_of(policy),
        decision_time_s=recorder.slot_time_s,
        multiplier_history=recorder.history(),
    )


def check_channels(channels: object) -> None:
    if not isinstance(channels, Channels):
        raise InputError(
            f"channels is of type {type(channels).__name__}. Give read_channels(path) for a file, "
            "or Channels(gain, p_max_w, noise_w) for an array."
        )


def combined_minimums(channels: Channels, min_rate: ArrayLike | None) -> Floats:
    """Return each user's own minimum, else the run's, else NaN."""
    users = channels.num_users
    shared = np.full(users, np.nan) if min_rate is None else check_min_rate(min_rate, users)
    own = channels.min_rate
    return shared if own is None else np.where(np.isnan(own), shared, own)
