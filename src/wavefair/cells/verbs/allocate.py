"""Run a policy over a whole trace."""

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import Channels, check_min_rate
from wavefair.cells.model.reports import Reporting
from wavefair.cells.online.inputs import check_arrivals
from wavefair.cells.online.radios import rate_model_of
from wavefair.cells.online.trace import Setting, run_trace
from wavefair.cells.results.result import CellResult
from wavefair.cells.verbs.options import AllocateOptions
from wavefair.core.errors import InputError
from wavefair.core.options import takes
from wavefair.core.policies import name_of
from wavefair.core.types import Floats


@takes(AllocateOptions)
def allocate(channels: Channels, options: AllocateOptions) -> CellResult:
    """Decide each AP's power and user in every slot, never seeing a later slot.

    The policy sees the reports and is told what arrived. It is scored on the true gains.

    Returns
    -------
    CellResult
        Its `status`, `summary()`, each user's `rates`, and the `power_w` and `user` of each slot.

    Examples
    --------
    >>> import wavefair as wf
    >>> channels = wf.generate_channels(aps=2, users=4, slots=60)
    >>> result = wf.allocate(channels, min_rate=0.2)
    >>> result.status, result.power_w.shape, bool(result.rates.min() >= 0.2)
    ('met', (60, 2), True)
    """
    check_channels(channels)
    setting = Setting(
        channels=channels,
        min_rate=combined_minimums(channels, options.min_rate),
        max_wait=options.max_wait,
        warmup=options.warmup,
        rate_model=rate_model_of(options.rate_table),
        reporting=Reporting(options.csi_delay, options.csi_period, options.csi_noise_db),
        arrivals=check_arrivals(options.arrivals, channels),
        seed=options.seed,
    )
    allocator = setting.allocator(
        policy=options.policy, model=options.model, slack_cost=options.slack_cost
    )
    decisions, recorder = run_trace(setting, allocator)
    return CellResult(
        setting=setting,
        decisions=decisions,
        slack_cost=options.slack_cost,
        policy=name_of(options.policy),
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
