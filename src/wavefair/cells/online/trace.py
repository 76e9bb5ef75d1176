"""An `Allocator` run over a trace: it hears reports, and the true gains decide what arrives."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.rates import RateModel, RateTable
from wavefair.cells.model.reports import Reporting
from wavefair.cells.online.allocator import Allocator
from wavefair.core.kernel import lean_kernel
from wavefair.core.recording import Recorder
from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted


class Decisions(NamedTuple):
    """A whole allocation, warm-up included. Arrays are (num_slots, [num_subbands,] num_aps).

    Attributes
    ----------
    power_w, user
        Each AP's power [W] and the user that it serves, or -1.
    sent
        The rate that was chosen from a rate table [bit/s/Hz], or None.
    warmup
        The slots that were not scored, where that is known.
    """

    power_w: Floats
    user: Ints
    sent: Floats | None = None
    warmup: int | None = None

    def __repr__(self) -> str:
        shape = np.shape(self.power_w)
        axes = ("slot", "subband", "AP") if len(shape) == 3 else ("slot", "AP")
        parts = [counted(size, axis) for size, axis in zip(shape, axes, strict=False)]
        if self.sent is not None:
            parts.append("with rates")
        return f"Decisions({', '.join(parts)})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Setting:
    """What is asked on a trace, and under which conditions. `min_rate` is NaN for none."""

    channels: Channels
    min_rate: Floats
    max_wait: int | None
    warmup: int
    rate_model: RateModel
    reporting: Reporting
    arrivals: Floats | None
    seed: int

    def __repr__(self) -> str:
        return f"Setting({self.channels}, reports {self.reporting.describe()})"

    def allocator(self, **options: Any) -> Allocator:
        channels = self.channels
        return Allocator(
            p_max_w=channels.p_max_w,
            noise_w=channels.noise_w,
            serving_ap=channels.serving_ap,
            min_rate=self.min_rate,
            max_wait=self.max_wait,
            slots=channels.num_slots,
            warmup=self.warmup,
            seed=self.seed,
            rate_table=self.rate_model if isinstance(self.rate_model, RateTable) else None,
            csi_delay=self.reporting.delay,
            csi_noise_db=self.reporting.noise_db,
            **options,
        )


def run_trace(setting: Setting, allocator: Allocator) -> tuple[Decisions, Recorder]:
    channels = setting.channels
    model = setting.rate_model
    arrivals = setting.arrivals
    power_w = np.empty(channels.gain.shape[:-1])
    user = np.empty(power_w.shape, np.int32)
    sent = np.empty_like(power_w)
    queues = None if arrivals is None else np.zeros(channels.num_users)
    is_told = not setting.reporting.is_exact or queues is not None
    scored = range(setting.warmup, channels.num_slots)
    recorder = Recorder(scored, channels.num_users, lambda: allocator.multipliers)
    reports = setting.reporting.reports(channels.gain, setting.seed)
    for slot in chain(range(setting.warmup), recorder):
        gain, reported = next(reports)
        if arrivals is not None:
            queues += arrivals[slot]
        step = allocator.step(gain, reported=reported, queues=queues)
        power_w[slot] = step.power_w
        user[slot] = step.user
        sent[slot] = step.sent
        if is_told:
            received = receive(channels, model, Decisions(power_w, user, sent), slot, slot + 1)[0]
            allocator.feedback(received)
            if queues is not None:
                queues -= np.minimum(queues, received.mean(axis=0))
    is_chosen = isinstance(model, RateTable)
    return Decisions(power_w, user, sent if is_chosen else None, setting.warmup), recorder


def receive(
    channels: Channels, model: RateModel, decisions: Decisions, start: int, stop: int
) -> Floats:
    """Return the (slots, num_subbands, num_users) rates that the true gains deliver."""
    gain = channels.bands[start:stop]
    power_w = decisions.power_w[start:stop].reshape(gain.shape[:3])
    user = decisions.user[start:stop].reshape(power_w.shape)
    sinr = np.zeros(power_w.shape)
    noise_w = np.full(channels.num_users, channels.noise_w / channels.num_subbands)
    _true_sinr(gain, power_w, user, noise_w, sinr)
    if decisions.sent is None:
        rates = model.reached(sinr)
    else:
        rates = model.delivered(sinr, decisions.sent[start:stop].reshape(sinr.shape))
    received = np.zeros((*sinr.shape[:2], gain.shape[3] + 1))  # silent APs write past the users
    _scatter(rates, user, received)
    return received[..., :-1]


@lean_kernel
def _true_sinr(gain: Floats, power_w: Floats, user: Ints, noise_w: Floats, sinr: Floats) -> None:
    for slot, band, ap in np.ndindex(power_w.shape):
        served = user[slot, band, ap]
        if served >= 0:
            levels = power_w[slot, band]
            interference = noise_w[served]
            for other in range(len(levels)):
                if other != ap and levels[other] > 0:
                    interference += levels[other] * gain[slot, band, other, served]
            sinr[slot, band, ap] = levels[ap] * gain[slot, band, ap, served] / interference


@lean_kernel
def _scatter(rates: Floats, user: Ints, received: Floats) -> None:
    for slot, band, ap in np.ndindex(rates.shape):
        received[slot, band, user[slot, band, ap]] += rates[slot, band, ap]
