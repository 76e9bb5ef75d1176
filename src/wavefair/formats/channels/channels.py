"""Channels from any supported file, and to `.npz`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wavefair.cells.model import channels as model
from wavefair.cells.model.channels import Channels, Powers, check_power
from wavefair.core.errors import InputError, check_choice, check_count, check_number
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.core.limits import MAX_SLOTS
from wavefair.core.options import takes
from wavefair.core.types import Floats, Ints
from wavefair.formats.arrays import SUFFIXES, Arrays, read_arrays, write_arrays
from wavefair.formats.channels import gain_units as units
from wavefair.formats.channels.cell_survey import is_rsrp
from wavefair.formats.channels.gain_matrix import gains_of_matrix
from wavefair.formats.channels.gain_rows import gains_of_rows
from wavefair.formats.channels.gain_units import AXES, GainFields, Gains
from wavefair.formats.notes import note
from wavefair.formats.options import ReadChannelsOptions
from wavefair.formats.source import read_bytes
from wavefair.formats.tables.reader import below_header, header_row, read_table, reading

SUBCARRIER_NOISE_DBM = -125.0
"""Thermal noise in 15 kHz, with a noise figure of 7 dB."""

_MOST_SUBCARRIER_NOISE_DBM = -110  # in 240 kHz, with a noise figure of 10 dB
_MOST_POWER_DBM = 300  # either way from 0, so that watts and their ratios stay finite
_UNLIKELY_SNR = 1e10  # 100 dB, for the weakest of all gains
_STATED_AXES = {2: AXES[2:], 3: ("slot", *AXES[2:]), 4: AXES}  # of an array that is named gain
_ENDS = AXES[2:]
_PER_USER = ("serving_ap", "min_rate")
_POSITIONS = ("ap_xy", "user_xy")
_POWERS = ("p_max_w", "p_max_dbm", "noise_w", "noise_dbm")
_NAMES = ("ap_names", "user_names")


@takes(ReadChannelsOptions)
def read_channels(path: FilePath, options: ReadChannelsOptions) -> Channels:
    """Read `.npz`, `.npy`, `.mat` or a table. One matrix is a static channel.

    Returns
    -------
    Channels
        Its `notes` say what was left out or assumed.
    """
    is_matlab = suffix_of(path) == ".mat"
    with reading(path, options.column) as notes:
        gains = _read_gains(
            path, options.unit, options.axes, options.missing, options.variable, options.carrier
        )
        p_max_w = _power(gains, "p_max", options.p_max_dbm, model.P_MAX_DBM, gains.values.shape[-2])
        noise_w = _noise(gains, options.noise_dbm)
        gain = np.ascontiguousarray(units.linear_gain(gains.values, gains.unit, p_max_w, noise_w))
        if gains.unit == "gain":
            _refuse_decibels(gain, np.min(p_max_w) / np.max(noise_w))
        slots = gains.fields.pop("slots", None)
        if gains.is_static or (slots is not None and len(gain) == 1):
            gain = np.broadcast_to(gain, (model.STATIC_SLOTS, *gain.shape[1:]))
        channels = Channels(gain, p_max_w, noise_w, **gains.fields)
        if slots is not None and channels.is_static:
            channels = channels.over(_whole(slots))
        if channels.serving_ap is None:
            note("Each user joins the AP that it has heard best by the first scored slot.")
        elif is_matlab and "serving_ap" in gains.fields:
            _refuse_counting_from_one(channels, channels.serving_ap)
        told = notes.take()
        return replace(channels, notes=told) if told else channels


def write_channels(channels: Channels, path: FilePath) -> None:
    """Write `.npz`. A static channel is written as one slot and `slots`."""
    check_ending(path, "channels")
    names = "gain", "p_max_w", "noise_w", *_PER_USER, *_POSITIONS, *_NAMES
    arrays = {name: getattr(channels, name) for name in names}
    if channels.is_static:
        arrays["gain"] = channels.gain[0 if channels.gain.ndim == 3 else slice(1)]
        arrays["slots"] = channels.num_slots
    write_arrays(path, **arrays)


def _read_gains(
    path: FilePath,
    unit: str | None,
    axes: str | None,
    missing: float | None,
    variable: str | None,
    carrier: str | int | None,
) -> Gains:
    table = None if suffix_of(path) in SUFFIXES else read_table(read_bytes(path), *_ENDS, "gain")
    if table is not None and header_row(table, *_ENDS) is not None:
        return gains_of_rows(below_header(table, *_ENDS), unit, missing, variable, carrier)
    if carrier is not None:
        raise InputError("only a row for each reading names its carrier. Leave out `carrier`.")
    if table is None:
        arrays = read_arrays(path, model.MAX_GAINS)
        return _from_arrays(arrays, unit, axes, missing, variable, suffix_of(path) == ".mat")
    if variable is not None:
        raise InputError("a matrix has no column of values to choose. Leave out `variable`.")
    return gains_of_matrix(table, unit, axes, missing)


def _from_arrays(
    arrays: Arrays,
    unit: str | None,
    axes: str | Sequence[str] | None,
    missing: float | None,
    variable: str | None,
    is_matlab: bool,
) -> Gains:
    name = _gain_array(arrays, variable)
    values = model.real_gain(arrays[name])
    unit = units.chosen_unit(unit, values, name)
    # MATLAB programs mostly put time last, so few slots and many users are not believed.
    has_few_slots = values.ndim > 2 and 1 < len(values) < values.shape[-1]
    is_doubtful = is_matlab and has_few_slots and arrays.keys().isdisjoint(_PER_USER)
    if axes is None and name == "gain" and not is_doubtful:
        axes = _STATED_AXES.get(values.ndim)
        if axes and "version" not in arrays and values.ndim != 3:
            note(f"Took the axes as {','.join(axes)}; `axes` gives another order.")
    values = units.checked(values, unit, missing, lambda *index: f"{name}{list(map(int, index))}")
    fields = _fields_beside_gains(arrays)
    unused = [key for key in arrays if key not in {*fields, name, "version"}]
    if unused:
        note(f"Left out the arrays {', '.join(map(repr, unused))}.")
    is_static = "slot" not in units.axis_names(axes)
    values = units.in_slot_ap_user_order(values, axes)
    return Gains(values, unit, fields, is_static, is_per_subcarrier=is_rsrp(name))


def _fields_beside_gains(arrays: Arrays) -> GainFields:
    fields: GainFields = {}
    for key, array in arrays.items():
        if key in (*_POWERS, *_POSITIONS, "slots"):
            fields[key] = array
        elif key == "min_rate":  # MATLAB has no vectors, only rows and columns
            fields[key] = array.squeeze()
        elif key == "serving_ap":
            fields[key] = np.atleast_1d(array.squeeze())
        elif key in _NAMES:
            fields[key] = list(map(_name, array.ravel().tolist()))
    return fields


def _name(stored: object) -> str:
    return stored.decode(errors="replace") if isinstance(stored, bytes) else str(stored)


def _refuse_decibels(gain: Floats, snr_per_gain: float) -> None:
    """Gains above 1 are fine where the noise is scaled with them, but not at such an SNR."""
    weakest = np.min(gain, where=gain > 0, initial=np.inf)
    if 1 < weakest < np.inf and weakest * snr_per_gain > _UNLIKELY_SNR:
        raise InputError(
            f"every linear gain is at least {weakest:g}, an SNR above 100 dB, so they are probably "
            "in dB. Give `unit='path-loss-db'` or `unit='snr-db'`, "
            "or the `noise_dbm` that goes with them."
        )


def _gain_array(arrays: Arrays, variable: str | None) -> str:
    if variable is not None:
        return check_choice("variable", variable, arrays)
    for name in ("gain", ""):
        if name in arrays:
            return name
    wide = [
        key for key, array in arrays.items() if array.squeeze().ndim > 1 and key not in _POSITIONS
    ]
    if len(wide) != 1:
        held = ", ".join(f"{key} {array.shape}" for key, array in arrays.items()) or "no array"
        raise InputError(f"no array is named gain; it holds {held}. Choose one with `variable`.")
    return wide[0]


def _noise(gains: Gains, option_dbm: float | None) -> Powers:
    """Return the noise [W] in the bandwidth that the values were measured in."""
    users = gains.values.shape[-1]
    if not (gains.is_per_subcarrier and gains.unit == "rx-dbm"):
        return _power(gains, "noise", option_dbm, model.NOISE_DBM, users)
    noise_w = _power(gains, "noise", option_dbm, SUBCARRIER_NOISE_DBM, users)
    if np.min(noise_w) > model.watts(_MOST_SUBCARRIER_NOISE_DBM):
        note(
            "RSRP is the power of one subcarrier, but this noise looks like a whole band's. "
            f"Unless it includes interference, pass `noise_dbm={SUBCARRIER_NOISE_DBM:g}`."
        )
    else:
        note("RSRP is the power of one subcarrier, so the noise is taken as one subcarrier's too.")
    return noise_w


def _power(
    gains: Gains, name: str, option_dbm: float | None, default_dbm: float, count: int
) -> Powers:
    """Return a power [W] from the option, else the file, else the default."""
    file_w = gains.fields.pop(f"{name}_w", None)
    file_dbm = gains.fields.pop(f"{name}_dbm", None)
    if option_dbm is None and file_w is not None:
        return check_power(f"{name}_w", file_w, count)
    if option_dbm is None and file_dbm is None:
        option_dbm = default_dbm
        note(f"Took --{name.replace('_', '-')}-dbm as {option_dbm:g}.")
    levels = np.ravel(file_dbm).tolist() if option_dbm is None else [option_dbm]
    power_dbm = [
        check_number(f"{name}_dbm", each, least=-_MOST_POWER_DBM, most=_MOST_POWER_DBM)
        for each in levels
    ]
    return check_power(f"{name}_dbm", model.watts(np.array(power_dbm)), count)


def _whole(array: Floats | Ints) -> int:
    value: Any = array.item() if array.size == 1 else array  # `check_count` refuses the rest
    is_whole = isinstance(value, float) and value.is_integer()
    return check_count("slots", int(value) if is_whole else value, most=MAX_SLOTS)


def _refuse_counting_from_one(channels: Channels, serving: Ints) -> None:
    best = model.strongest_ap(channels.bands.mean(axis=(0, 1)))
    if serving.min() > 0 and np.mean(serving - 1 == best) > max(0.5, np.mean(serving == best)):
        raise InputError("serving_ap seems to count APs from 1. Subtract 1: they count from 0.")
