"""Channels from Sionna SYS path loss. Sionna itself is not imported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavefair.cells.model.channels import Channels, watts
from wavefair.core.errors import InputError, check_choice, check_number
from wavefair.core.types import Ints


def from_sionna(
    pathloss: Any,
    *,
    p_max_dbm: float,
    noise_w: float,
    association: Any = None,
    slot_axis: str = "symbols",
) -> Channels:
    """Convert the downlink output of `sionna.sys.get_pathloss`. Units are Sionna's.

    Parameters
    ----------
    pathloss : (..., num_users, num_aps, num_ofdm_symbols)
        Linear, 1 / gain. Infinity or NaN means not heard.
    noise_w
        Noise power [W] over the band that `p_max_dbm` is spread on.
    association : (num_users, num_aps)
        1 where the AP serves the user. By default, each user joins its strongest AP.
    slot_axis
        ``"symbols"`` makes each symbol a slot. ``"first"`` takes slots stacked along the first
        axis, and averages the gain over each one's symbols. Any other axis must have length 1.
    """
    loss = _array(pathloss)
    is_stacked = check_choice("slot_axis", slot_axis, ("symbols", "first")) == "first"
    if loss.ndim < 3 + is_stacked or set(loss.shape[is_stacked:-3]) - {1} or not loss.size:
        raise InputError(
            f"pathloss has shape {loss.shape}; give (users, APs, symbols) for one network of the "
            'batch, or (slots, users, APs, symbols) with slot_axis="first".'
        )
    if loss.dtype.kind not in "fiu" or (loss <= 0).any():
        raise InputError("pathloss must be real, linear and above 0, as get_pathloss returns it.")
    if 30 <= loss.min() <= loss.max() <= 250:
        raise InputError("pathloss lies between 30 and 250, as if in dB. Give 10 ** (dB / 10).")
    gain = np.nan_to_num(1 / loss).reshape(-1, *loss.shape[-3:])
    gain = gain.mean(axis=-1).transpose(0, 2, 1) if is_stacked else gain[0].T
    serving_ap = None if association is None else _serving(_array(association), loss.shape[-3:-1])
    p_max_w = watts(check_number("p_max_dbm", p_max_dbm))
    return Channels(np.ascontiguousarray(gain), p_max_w, noise_w, serving_ap)


def _serving(association: NDArray[Any], shape: tuple[int, ...]) -> Ints:
    is_matrix = association.shape == shape and np.isin(association, (0, 1)).all()
    if not is_matrix or association.sum(axis=1).max() > 1:
        raise InputError(
            f"association has shape {association.shape}; give a 0/1 matrix of shape {shape}, "
            "a row for each user, with at most one AP in a row."
        )
    return np.where(association.any(axis=1), association.argmax(axis=1), -1)


def _array(values: Any) -> NDArray[Any]:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
