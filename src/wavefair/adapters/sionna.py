"""Channels from Sionna, and allocations back to it. Sionna itself is not imported."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavefair.cells.model.channels import Channels, check_power, strongest_ap, watts
from wavefair.cells.online.radios import Allocation
from wavefair.cells.results.result import CellResult
from wavefair.core.errors import InputError, check_choice, check_count
from wavefair.core.types import Bools, Floats, Ints

_AVERAGED = (
    "The path loss is a mean over frequency, which overstates the rates of a wide band. "
    "Give from_sionna the frequency response to keep the subbands apart."
)


def from_sionna(
    pathloss: Any,
    *,
    p_max_dbm: Any,
    noise_w: Any,
    association: Any = None,
    slot_axis: str = "symbols",
    subbands: int | None = None,
) -> Channels:
    """Convert a downlink frequency response, or what `sionna.sys.get_pathloss` returns.

    Parameters
    ----------
    pathloss
        Either the complex (..., num_users, num_rx_ant, num_aps, num_tx_ant, num_ofdm_symbols,
        num_subcarriers), whose power is averaged over antennas; or the linear loss, (...,
        num_users, num_aps, num_ofdm_symbols), where infinity or NaN means not heard.
    p_max_dbm, noise_w
        Over the whole band: one number, or one for each AP or user.
    association : (num_users, num_aps)
        1 where the AP serves the user. By default, each user joins its strongest AP.
    slot_axis
        ``"symbols"`` makes each symbol a slot. ``"first"`` takes slots stacked along the first
        axis, and averages the gain over each one's symbols. Any other axis must have length 1.
    subbands
        Joins neighbouring subcarriers into so many equal subbands; by default each is its own.
        A subband takes the geometric mean of a user's signal and the mean of its interference,
        so that its Shannon rate is never more than that of its subcarriers.
    """
    given = _array(pathloss[0] if isinstance(pathloss, tuple) else pathloss)
    is_stacked = check_choice("slot_axis", slot_axis, ("symbols", "first")) == "first"
    is_response = given.dtype.kind == "c"
    axes = 6 if is_response else 3
    if given.ndim < axes + is_stacked or set(given.shape[is_stacked:-axes]) - {1} or not given.size:
        names = (
            "users, antennas, APs, antennas, symbols, subcarriers"
            if is_response
            else "users, APs, symbols"
        )
        raise InputError(
            f"pathloss has shape {given.shape}; give ({names}) for one network of the batch, or "
            f'(slots, {names}) with slot_axis="first".'
        )
    given = given.reshape(-1, *given.shape[-axes:])
    gain = (given.real**2 + given.imag**2).mean(axis=(2, 4)) if is_response else _inverse(given)
    gain = gain.mean(axis=3).transpose(0, 3, 2, 1) if is_stacked else gain[0].transpose(2, 3, 1, 0)
    serving_ap = None if association is None else _serving(_array(association), gain.shape[:1:-1])
    p_max_w = check_power("p_max_dbm", watts(_array(p_max_dbm).astype(float)))
    channels = Channels(np.ascontiguousarray(gain), p_max_w, _array(noise_w), serving_ap)
    if not is_response:
        if subbands not in (None, 1):
            raise InputError("A path loss has no subcarriers. Give the frequency response.")
        return replace(channels, gain=channels.gain[:, 0], notes=(_AVERAGED,))
    return channels if subbands is None else _joined(channels, subbands)


def to_sionna(
    decided: Allocation | CellResult, *, subcarriers: int | None = None, symbols: int = 1
) -> tuple[Bools, Floats]:
    """Return Sionna's `is_scheduled` and `tx_power` [W] for one slot, or for each of a result.

    Both are ([num_slots,] symbols, subcarriers, num_users, 1), with one stream for each user. A
    subband's power is spread evenly over its subcarriers, which are by default one for each.
    """
    is_run = isinstance(decided, CellResult)
    users = len(decided.rates if isinstance(decided, CellResult) else decided.rate)
    shape = len(decided.user) if is_run else 1, -1, decided.user.shape[-1]
    user, power_w = decided.user.reshape(shape), decided.power_w.reshape(shape)
    width = _width(user.shape[1] if subcarriers is None else subcarriers, user.shape[1])
    found = np.zeros((len(user), 1, user.shape[1], users, 1), np.float32)
    slot, band, ap = np.nonzero(user >= 0)
    found[slot, 0, band, user[slot, band, ap], 0] = power_w[slot, band, ap] / width
    found = found.repeat(check_count("symbols", symbols), axis=1).repeat(width, axis=2)
    found = found if is_run else found[0]
    return found > 0, found


def _inverse(loss: NDArray[Any]) -> Floats:
    if loss.dtype.kind not in "fiu" or (loss <= 0).any():
        raise InputError("pathloss must be real, linear and above 0, as get_pathloss returns it.")
    if 30 <= loss.min() <= loss.max() <= 250:
        raise InputError("pathloss lies between 30 and 250, as if in dB. Give 10 ** (dB / 10).")
    return np.nan_to_num(1 / loss)[..., None]


def _joined(channels: Channels, subbands: int) -> Channels:
    slots, tones, aps, users = channels.gain.shape
    gain = channels.gain.reshape(slots, -1, _width(tones, subbands), aps, users)
    if (serving := channels.serving_ap) is None:
        serving = strongest_ap(channels.gain[0].mean(axis=0) * channels.snr_per_gain)
    joined, own = gain.mean(axis=2), (..., serving, np.arange(users))
    with np.errstate(divide="ignore"):
        joined[own] = np.exp(np.log(gain[own]).mean(axis=2))
    return replace(channels, gain=joined, serving_ap=serving)


def _width(subcarriers: int, subbands: int) -> int:
    if check_count("subcarriers", subcarriers) % check_count("subbands", subbands):
        raise InputError(
            f"{subcarriers} subcarriers do not make {subbands} equal subbands. Choose a divisor."
        )
    return subcarriers // subbands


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
