"""Channels from Sionna, and allocations back to it. Sionna itself is not imported."""

from dataclasses import replace

import numpy as np

from wavefair.adapters.tensors import TensorLike, as_array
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
    pathloss: TensorLike | tuple[TensorLike, TensorLike],
    *,
    p_max_dbm: TensorLike,
    noise_w: TensorLike,
    association: TensorLike | None = None,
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
        1 where the AP serves the user; or a `serving_ap`, with each user's AP. By default, each
        user joins its strongest AP.
    slot_axis
        ``"symbols"`` makes each symbol a slot. ``"first"`` takes slots stacked along the first
        axis, and averages the gain over each one's symbols. Any other axis must have length 1.
    subbands
        Joins neighbouring subcarriers into so many equal subbands; by default each is its own.
        A subband takes the geometric mean of a user's signal and the mean of its interference,
        so that its Shannon rate is never more than that of its subcarriers.
    """
    given = as_array(pathloss[0] if isinstance(pathloss, tuple) else pathloss)
    is_stacked = check_choice("slot_axis", slot_axis, ("symbols", "first")) == "first"
    is_response = given.dtype.kind == "c"
    given = _by_slot(given, is_response=is_response, is_stacked=is_stacked)
    # As (stacked slots, users, APs, symbols, subcarriers).
    gain = (given.real**2 + given.imag**2).mean(axis=(2, 4)) if is_response else _inverse(given)
    # As (slots, subcarriers, APs, users).
    gain = gain.mean(axis=3).transpose(0, 3, 2, 1) if is_stacked else gain[0].transpose(2, 3, 1, 0)
    num_aps, num_users = gain.shape[2:]
    serving_ap = None if association is None else _serving(association, num_users, num_aps)
    p_max_w = check_power("p_max_dbm", watts(as_array(p_max_dbm).astype(float)))
    channels = Channels(np.ascontiguousarray(gain), p_max_w, as_array(noise_w), serving_ap)
    if not is_response:
        if subbands not in (None, 1):
            raise InputError("A path loss has no subcarriers. Give the frequency response.")
        return replace(channels, gain=channels.gain[:, 0], notes=(_AVERAGED,))
    return channels if subbands is None else _joined(channels, subbands)


def to_sionna(
    decided: Allocation | CellResult,
    *,
    association: TensorLike | None = None,
    subcarriers: int | None = None,
    symbols: int = 1,
    streams: int = 1,
) -> tuple[Bools, Floats]:
    """Return Sionna's `is_scheduled` and `tx_power` for one slot, or for each of a result.

    Parameters
    ----------
    association
        As in `from_sionna`. One slot needs it; a result knows its own.
    subcarriers
        A subband's power is spread evenly over its subcarriers, by default one for each.
    streams
        How many each user gets, at equal power. Sionna's precoders send one to each antenna.

    Returns
    -------
    is_scheduled : ([num_slots,] symbols, subcarriers, num_users, streams)
        As Sionna's schedulers return it.
    tx_power : (num_slots, num_aps, num_streams_per_ap, symbols, subcarriers)
        Power [W] as Sionna's precoders take it, with slots as the batch, even if there is one.
        An AP's streams go to its users in the order of their numbers, as in `StreamManagement`.
        An AP with fewer users than another has zeros after theirs.
    """
    if isinstance(decided, CellResult):
        num_slots = len(decided.user)
        num_users = len(decided.serving_ap)
    else:
        num_slots = 1
        num_users = len(decided.rate)
    num_aps = decided.user.shape[-1]
    served = decided.user.reshape(num_slots, -1, num_aps)
    subbands = served.shape[1]
    width = _width(subbands if subcarriers is None else subcarriers, subbands)
    symbols = check_count("symbols", symbols)
    streams = check_count("streams", streams)

    slot, band, ap = np.nonzero(served >= 0)
    user = served[slot, band, ap]
    power_w = decided.power_w.reshape(served.shape)[slot, band, ap]
    is_member = _cell_members(decided, association, num_users, user, ap)
    place_in_cell = is_member.cumsum(axis=0) - 1

    is_scheduled = np.zeros((num_slots, 1, subbands, num_users, 1), bool)
    is_scheduled[slot, 0, band, user, 0] = power_w > 0
    is_scheduled = is_scheduled.repeat(symbols, 1).repeat(width, 2).repeat(streams, 4)

    tx_power = np.zeros((num_slots, num_aps, place_in_cell.max() + 1, 1, subbands), np.float32)
    tx_power[slot, ap, place_in_cell[user, ap], 0, band] = power_w / (width * streams)
    tx_power = tx_power.repeat(streams, 2).repeat(symbols, 3).repeat(width, 4)
    if isinstance(decided, CellResult):
        return is_scheduled, tx_power
    return is_scheduled[0], tx_power


def _by_slot(given: Floats, *, is_response: bool, is_stacked: bool) -> Floats:
    """Return the array with one leading axis, for the slots if they are stacked."""
    names = ["users", "APs", "symbols"]
    if is_response:
        names = ["users", "antennas", "APs", "antennas", "symbols", "subcarriers"]
    slot_axes = 1 if is_stacked else 0
    batch_shape = given.shape[slot_axes : -len(names)]
    if given.ndim < slot_axes + len(names) or set(batch_shape) - {1} or not given.size:
        wanted = ", ".join(names)
        raise InputError(
            f"pathloss has shape {given.shape}; give ({wanted}) for one network of the batch, or "
            f'(slots, {wanted}) with slot_axis="first".'
        )
    return given.reshape(-1, *given.shape[-len(names) :])


def _cell_members(
    decided: Allocation | CellResult,
    association: TensorLike | None,
    num_users: int,
    user: Ints,
    ap: Ints,
) -> Bools:
    """Return (num_users, num_aps): who has streams where, given that each `ap` served a `user`."""
    aps = np.arange(decided.user.shape[-1])
    if association is None:
        if not isinstance(decided, CellResult):
            raise InputError(
                "One slot does not tell which stream is whose. "
                "Pass `association=allocator.serving_ap`."
            )
        is_member = decided.serving_ap[:, None] == aps
        is_member[user, ap] = True  # a user that was handed over has streams at each of its APs
        return is_member
    serving_ap = _serving(association, num_users, len(aps))
    strays = np.flatnonzero(serving_ap[user] != ap)
    if strays.size:
        raise InputError(
            f"AP {ap[strays[0]]} serves user {user[strays[0]]}, but not in association. "
            "Give the same association to from_sionna, and its `serving_ap` to an Allocator."
        )
    return serving_ap[:, None] == aps


def _inverse(loss: Floats) -> Floats:
    if loss.dtype.kind not in "fiu" or (loss <= 0).any():
        raise InputError("pathloss must be real, linear and above 0, as get_pathloss returns it.")
    if 30 <= loss.min() <= loss.max() <= 250:
        raise InputError("pathloss lies between 30 and 250, as if in dB. Give 10 ** (dB / 10).")
    return np.nan_to_num(1 / loss)[..., None]


def _joined(channels: Channels, subbands: int) -> Channels:
    slots, tones, aps, users = channels.gain.shape
    gain = channels.gain.reshape(slots, -1, _width(tones, subbands), aps, users)
    serving = channels.serving_ap
    if serving is None:
        serving = strongest_ap(channels.gain[0].mean(axis=0) * channels.snr_per_gain)
    joined = gain.mean(axis=2)
    own = (..., serving, np.arange(users))
    with np.errstate(divide="ignore"):
        joined[own] = np.exp(np.log(gain[own]).mean(axis=2))
    return replace(channels, gain=joined, serving_ap=serving)


def _width(subcarriers: int, subbands: int) -> int:
    if check_count("subcarriers", subcarriers) % check_count("subbands", subbands):
        raise InputError(
            f"{subcarriers} subcarriers do not make {subbands} equal subbands. Choose a divisor."
        )
    return subcarriers // subbands


def _serving(association: TensorLike, num_users: int, num_aps: int) -> Ints:
    """Return each user's AP, or -1, from Sionna's matrix or from such a list."""
    given = as_array(association)
    if given.shape == (num_users,) and np.isin(given, range(-1, num_aps)).all():
        return given.astype(int)
    is_matrix = given.shape == (num_users, num_aps) and np.isin(given, (0, 1)).all()
    if not is_matrix or given.sum(axis=1).max() > 1:
        raise InputError(
            f"association has shape {given.shape}; give a 0/1 matrix of shape "
            f"{(num_users, num_aps)}, a row for each user, with at most one AP in a row; "
            f"or each user's AP, from 0 to {num_aps - 1}."
        )
    return np.where(given.any(axis=1), given.argmax(axis=1), -1)
