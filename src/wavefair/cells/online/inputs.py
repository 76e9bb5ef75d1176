"""Checks of what a caller hands over in each slot."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wavefair.cells.model.channels import MAX_SNR, Channels, check_gain
from wavefair.core.errors import InputError
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Bools, Floats

ENDLESS = 1e9
"""A backlog that stands for infinity, and from which a slot's rate can still be taken."""


def as_snr(gain: Floats, reported: Bools | None, p_max_w: Floats, noise_w: Floats) -> Floats:
    """Return (num_subbands, num_aps, num_users) SNRs, with 0 for what is not heard or reported."""
    if reported is not None:
        gain = np.where(reported.reshape(gain.shape), gain, 0)
    bands = gain if gain.ndim == 3 else gain[None]
    snr = np.empty(bands.shape, np.float32)
    if not _scale(bands, p_max_w, noise_w, snr):
        check_gain(gain, p_max_w.max() / noise_w.min())
    return snr


def check_reported(reported: ArrayLike | None, shape: tuple[int, ...]) -> Bools | None:
    """Return a (num_subbands, num_aps, num_users) mask. One matrix serves every subband."""
    if reported is None:
        return None
    mask = np.asarray(reported)
    if mask.shape not in (shape, shape[-2:]) or not _is_true_or_false(mask):
        raise InputError(
            f"reported has shape {mask.shape}; give true or false for each gain, of shape {shape}."
        )
    found = np.empty((1, *shape)[-3:], bool)
    found[:] = mask
    return found


def _is_true_or_false(values: NDArray[np.generic]) -> bool:
    return values.dtype == bool or bool(np.isin(values, (0, 1)).all())


def check_amounts(name: str, given: ArrayLike, users: int, bands: int = 1) -> Floats:
    """Return (1 or `bands`, num_users) amounts of at least 0. Only queues may be endless."""
    try:
        amounts = np.array(given, float, order="C", ndmin=2)
    except (TypeError, ValueError):
        amounts = np.empty((0, 0))
    most = np.inf if name == "queues" else ENDLESS
    if amounts.shape not in ((1, users), (bands, users)) or not _cap(amounts.ravel(), most):
        kind = name if name == "queues" else f"finite {name}"
        raise InputError(f"Give {users} {kind} of at least 0, one for each user.")
    return amounts


def check_arrivals(arrivals: ArrayLike | None, channels: Channels) -> Floats | None:
    if arrivals is None:
        return None
    shape = channels.num_slots, channels.num_users
    if np.shape(arrivals) != shape:
        raise InputError(f"arrivals has shape {np.shape(arrivals)}; give (slots, users): {shape}.")
    amounts = np.array(arrivals, float, order="C")
    if not _cap(amounts.ravel(), np.inf):
        raise InputError("arrivals holds a negative amount or NaN. Give 0 where nothing arrives.")
    return amounts


@lean_kernel
def _scale(gain: Floats, p_max_w: Floats, noise_w: Floats, snr: Floats) -> bool:
    faults = 0
    for band in range(len(gain)):
        for ap in range(len(p_max_w)):
            for user in range(len(noise_w)):
                value = gain[band, ap, user] * (p_max_w[ap] / noise_w[user])
                faults += (value < 0) | (value > MAX_SNR)
                snr[band, ap, user] = value if value > 0 else 0
    return faults == 0


@lean_kernel
def _cap(amounts: Floats, most: float) -> bool:
    for index in range(len(amounts)):
        if not 0 <= amounts[index] <= most:
            return False
        amounts[index] = min(amounts[index], ENDLESS)
    return True
