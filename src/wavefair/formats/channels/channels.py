"""Channels from any supported file, and to `.npz`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavefair.cells.model.channels import (
    NOISE_DBM,
    P_MAX_DBM,
    STATIC_SLOTS,
    Channels,
    Powers,
    check_power,
    real_gain,
    strongest_ap,
    watts,
)
from wavefair.core.errors import InputError, check_choice, check_count, check_number
from wavefair.core.files import FilePath, check_ending, replacing, suffix_of
from wavefair.core.limits import MAX_SLOTS
from wavefair.formats.channels.gain_arrays import SUFFIXES, read_arrays
from wavefair.formats.channels.gain_tables import Gains, read_gain_table
from wavefair.formats.channels.gain_units import (
    AXES,
    STATED_UNITS,
    axis_names,
    checked,
    in_slot_ap_user_order,
    linear_gain,
    require_unit,
)
from wavefair.formats.source import naming

VERSION = 1

_POWERS = {"p_max": P_MAX_DBM, "noise": NOISE_DBM}
_STATED_AXES = {2: AXES[2:], 3: ("slot", *AXES[2:]), 4: AXES}  # of an array that is named gain
_PER_USER = ("serving_ap", "min_rate")
_POSITIONS = ("ap_xy", "user_xy")
_NAMES = ("ap_names", "user_names")


def read_channels(
    path: FilePath,
    *,
    unit: str | None = None,
    axes: str | None = None,
    missing: float | None = None,
    variable: str | None = None,
    p_max_dbm: float | None = None,
    noise_dbm: float | None = None,
) -> Channels:
    """Read `.npz`, `.npy`, `.mat` or a table. One matrix is a static channel.

    Parameters
    ----------
    unit
        `gain` (linear power), `gain-db`, `path-loss-db`, `rx-dbm` or `snr-db`. Required unless
        the name of the array or column states it.
    axes
        The file's axis order, such as ``"user,ap"`` for a row for each user.
    missing
        The value that means not heard, besides NaN and empty cells.
    variable
        Which array or column holds the gains, where its name does not tell.
    p_max_dbm, noise_dbm
        Override the file's. Without either, the slides' values are used, with a note.
    """
    with naming(path):
        if suffix_of(path) in SUFFIXES:
            gains = _from_arrays(path, read_arrays(path), variable, unit, axes, missing)
        else:
            gains = read_gain_table(path, unit, axes, missing, variable)
        p_max_w = _power(gains, "p_max", p_max_dbm, gains.values.shape[-2])
        noise_w = _power(gains, "noise", noise_dbm, gains.values.shape[-1])
        gain = np.ascontiguousarray(linear_gain(gains.values, gains.unit, p_max_w, noise_w))
        if gains.unit == "gain":
            _refuse_decibels(gain, np.min(p_max_w) / np.max(noise_w))
        slots = gains.fields.pop("slots", None)
        if gains.is_static or (slots is not None and len(gain) == 1):
            gain = np.broadcast_to(gain, (STATIC_SLOTS, *gain.shape[1:]))
        channels = Channels(gain, p_max_w, noise_w, **gains.fields)
        if slots is not None and channels.is_static:
            channels = channels.over(_whole("slots", slots))
        if suffix_of(path) == ".mat" and "serving_ap" in gains.fields:
            _refuse_counting_from_one(channels)
    if channels.serving_ap is None:
        gains.notes.append(
            "Each user joins the AP that it has heard best by the first scored slot."
        )
    return replace(channels, notes=tuple(gains.notes)) if gains.notes else channels


def write_channels(channels: Channels, path: FilePath) -> None:
    """Write `.npz`. A static channel is written as one slot and `slots`."""
    check_ending(path, "channels")
    arrays: dict[str, Any] = {"version": VERSION, "gain": channels.gain}
    if channels.is_static:
        arrays |= {
            "gain": channels.gain[0 if channels.gain.ndim == 3 else slice(1)],
            "slots": channels.num_slots,
        }
    for name in ("p_max_w", "noise_w", *_PER_USER, *_POSITIONS, *_NAMES):
        if (value := getattr(channels, name)) is not None and np.size(value):
            arrays[name] = value
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def _from_arrays(
    path: FilePath,
    arrays: dict[str, NDArray[Any]],
    variable: str | None,
    unit: str | None,
    axes: str | Sequence[str] | None,
    missing: float | None,
) -> Gains:
    if _whole("version", arrays.get("version", VERSION)) > VERSION:
        raise InputError("it was written by a newer wavefair. Upgrade to open it.")
    name = _gain_array(arrays, variable)
    values, notes = real_gain(arrays[name]), []
    unit = require_unit(unit or STATED_UNITS.get(name), values)
    if axes is None and name == "gain" and values.ndim in _STATED_AXES:
        axes = _STATED_AXES[values.ndim]
        # MATLAB programs mostly put time last, so few slots and many users are not believed.
        is_doubtful = values.ndim > 2 and 1 < len(values) < values.shape[-1]
        if suffix_of(path) == ".mat" and is_doubtful and arrays.keys().isdisjoint(_PER_USER):
            axes = None
        elif "version" not in arrays and values.ndim != 3:
            notes.append(f"Took the axes as {','.join(axes)}; `axes` gives another order.")
    values = checked(values, unit, missing, lambda *index: f"{name}{list(map(int, index))}")
    scalars = [f"{power}_{suffix}" for power in _POWERS for suffix in ("w", "dbm")]
    fields: dict[str, Any] = {
        key: arrays[key] for key in (*scalars, *_POSITIONS, "slots") if key in arrays
    }
    # MATLAB has no vectors, only rows and columns.
    fields |= {key: arrays[key].squeeze() for key in _PER_USER if key in arrays}
    if "serving_ap" in fields:
        fields["serving_ap"] = np.atleast_1d(fields["serving_ap"])
    fields |= {key: _names(arrays[key]) for key in _NAMES if key in arrays}
    if unused := [key for key in arrays if key not in {*fields, name, "version"}]:
        notes.append(f"Left out the arrays {', '.join(map(repr, unused))}.")
    values = in_slot_ap_user_order(values, axes)
    return Gains(values, unit, fields, notes, is_static="slot" not in axis_names(axes or ()))


def _names(array: NDArray[Any]) -> list[str]:
    names = array.ravel().tolist()
    return [
        name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names
    ]


def _refuse_decibels(gain: NDArray[Any], snr_per_gain: float) -> None:
    """Gains above 1 are fine where the noise is scaled with them, but not at such an SNR."""
    weakest = np.min(gain, where=gain > 0, initial=np.inf)
    if 1 < weakest < np.inf and weakest * snr_per_gain > 1e10:
        raise InputError(
            f"every linear gain is at least {weakest:g}, an SNR above 100 dB, so they are probably "
            "in dB. Give `unit='path-loss-db'` or snr-db, or the `noise_dbm` that goes with them."
        )


def _gain_array(arrays: dict[str, NDArray[Any]], variable: str | None) -> str:
    if variable is not None:
        return check_choice("variable", variable, arrays)
    if "gain" in arrays or "" in arrays:
        return "gain" if "gain" in arrays else ""
    wide = [key for key, a in arrays.items() if a.squeeze().ndim > 1 and key not in _POSITIONS]
    if len(wide) != 1:
        held = ", ".join(f"{key} {array.shape}" for key, array in arrays.items()) or "no array"
        raise InputError(f"no array is named gain; it holds {held}. Choose one with `variable`.")
    return wide[0]


def _power(gains: Gains, name: str, option_dbm: float | None, count: int) -> Powers:
    """Return a power [W] from the option, else the file, else the slides' setting."""
    file_w, file_dbm = gains.fields.pop(f"{name}_w", None), gains.fields.pop(f"{name}_dbm", None)
    if option_dbm is None and file_w is not None:
        return check_power(f"{name}_w", file_w, count)
    if option_dbm is None and file_dbm is None:
        option_dbm = _POWERS[name]
        gains.notes.append(f"Took --{name.replace('_', '-')}-dbm as {option_dbm:g}.")
    levels = np.ravel(file_dbm).tolist() if option_dbm is None else [option_dbm]
    power_dbm = np.array(
        [check_number(f"{name}_dbm", each, least=-300, most=300) for each in levels]
    )
    return check_power(f"{name}_dbm", watts(power_dbm), count)


def _only(array: Any) -> Any:
    return np.asarray(array).item() if np.size(array) == 1 else array


def _whole(name: str, array: Any) -> int:
    value = _only(array)
    is_whole = isinstance(value, float) and value.is_integer()
    return check_count(name, int(value) if is_whole else value, most=MAX_SLOTS)


def _refuse_counting_from_one(channels: Channels) -> None:
    serving, best = channels.serving_ap, strongest_ap(channels.bands.mean(axis=(0, 1)))
    assert serving is not None
    if serving.min() > 0 and np.mean(serving - 1 == best) > max(0.5, np.mean(serving == best)):
        raise InputError("serving_ap seems to count APs from 1. Subtract 1: they count from 0.")
