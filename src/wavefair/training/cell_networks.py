"""Generated networks, or a user's own, as tensors, for the cell trainers."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import Channels, strongest_ap
from wavefair.cells.model.generator import add_fading
from wavefair.cells.model.state import Cells
from wavefair.core.errors import InputError


def draw_seed(rng: np.random.Generator) -> int:
    """Return a generator seed far above those that people type, so tests stay unseen."""
    return int(rng.integers(2**32, 2**62))


def described(channels: Sequence[Channels]) -> dict[str, str]:
    """Return what tells a run on the user's channels from any other, as a trainer's options."""
    digest = hashlib.sha256()
    for each in channels:
        some_slots = each.gain[:: -(-each.num_slots // 16)]
        digest.update(np.ascontiguousarray(some_slots * each.snr_per_gain).data)
    return {"channels": digest.hexdigest()[:16]} if channels else {}


def tensor(values: ArrayLike, device: torch.device) -> torch.Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32, device=device)


def window(
    given: Sequence[Channels], slots: int, rng: np.random.Generator, speed_m_s: float | None = 1.0
) -> Channels:
    """Draw up to `slots` slots of one of a user's networks. A static one gets fading."""
    channels = given[int(rng.integers(len(given)))]
    if not channels.is_static:
        first = rng.integers(max(channels.num_slots - slots, 0) + 1)
        return replace(channels, gain=channels.gain[first : first + slots])
    channels = channels.over(slots)
    return add_fading(channels, speed_m_s=speed_m_s, seed=draw_seed(rng)) if speed_m_s else channels


def in_use(channels: Channels, rng: np.random.Generator) -> Channels:
    """Return one subband's SNRs, for only the APs that have users and the users that hear one."""
    snr = channels.bands[:, rng.integers(channels.num_subbands)] * channels.snr_per_gain
    mean = snr.mean(axis=0)
    serving = strongest_ap(mean) if channels.serving_ap is None else channels.serving_ap
    cells = Cells.from_serving(np.where(mean[serving, np.arange(len(serving))] > 0, serving, -1))
    if not len(cells.aps):
        raise InputError("No user hears its AP in some of these channels. Leave those out.")
    return Channels(snr[:, cells.aps[:, None], cells.users], 1.0, 1.0, cells.ap_of)


def stacked(
    networks: Sequence[Channels], device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the (networks, slots, aps, users) SNRs and the (networks, aps, users) membership."""
    snr = tensor([each.gain * each.snr_per_gain for each in networks], device)
    aps = np.arange(networks[0].num_aps)[:, None]
    return snr, tensor([each.serving_ap == aps for each in networks], device)
