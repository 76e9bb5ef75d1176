"""Generated networks as tensors, for the two cell trainers."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import Channels


def draw_seed(rng: np.random.Generator) -> int:
    """Return a generator seed far above those that people type, so tests stay unseen."""
    return int(rng.integers(2**32, 2**62))


def tensor(values: ArrayLike, device: torch.device) -> torch.Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32, device=device)


def stacked(
    networks: Sequence[Channels], device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the (networks, slots, aps, users) SNRs and the (networks, aps, users) membership."""
    snr = tensor([each.gain * each.snr_per_gain for each in networks], device)
    aps = np.arange(networks[0].num_aps)[:, None]
    return snr, tensor([each.serving_ap == aps for each in networks], device)
