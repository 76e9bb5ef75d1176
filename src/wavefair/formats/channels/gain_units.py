"""The units and axis orders that gains come in. Neither is ever guessed from the values."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wavefair.cells.model.channels import Powers, snr_per_gain
from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats
from wavefair.formats.channels.cell_survey import is_rsrp
from wavefair.formats.options import checked_unit
from wavefair.formats.tables.roles import fit, words

AXES = ("slot", "subband", "ap", "user")

GainFields: TypeAlias = dict[str, Any]
"""Keywords of `Channels` as the file has them, unchecked, and any `slots` and powers in dBm."""


class _GainUnit(NamedTuple):
    """How to tell a unit.

    Attributes
    ----------
    words
        Those that the name of such values may have.
    cannot_be
        Which values are markers for "not heard", labels, or in another unit.
    problem
        What is wrong with those.
    """

    words: str
    cannot_be: Callable[[Floats], Bools]
    problem: str


_UNITS = {
    "gain": _GainUnit("", lambda values: values < 0, "negative, so probably in dB"),
    "gain-db": _GainUnit("", lambda values: values >= 0, "not below 0 dB"),
    "path-loss-db": _GainUnit("loss", lambda values: values <= 0, "not above 0 dB"),
    "rx-dbm": _GainUnit("rssi rss rsrp dbm", lambda values: values >= 0, "not below 0 dBm"),
    "snr-db": _GainUnit("snr", lambda values: values >= 180, "not below 180 dB"),
}
_LEAST_LOSS_DB = 20  # a hand's width at 2.4 GHz


class Gains(NamedTuple):
    """A file's (slots, [subbands,] num_aps, num_users) values, and what else `Channels` takes."""

    values: Floats
    unit: str
    fields: GainFields
    is_static: bool = True
    is_per_subcarrier: bool = False


def units_named(name: str) -> list[str]:
    """Return the units that values of this name can be in, the likeliest first."""
    said = set(words(name))
    for name_of_unit, unit in _UNITS.items():
        if said & set(unit.words.split()):
            if name_of_unit == "path-loss-db":
                return [name_of_unit, "gain-db"]  # 5G-LENA negates it
            return [name_of_unit]
    return ["gain-db"] if said >= {"gain", "db"} else list(_UNITS)


def chosen_unit(unit: str | None, values: Floats, name: str = "") -> str:
    """Return `unit`, or else the one that the name of the values states in full."""
    if unit is not None:
        return checked_unit("unit", unit)
    unit = units_named(name)[0]
    is_stated = unit.rpartition("-")[2] in words(name) or is_rsrp(name)  # which has no other unit
    if is_stated and fit(" ".join(words(name)), "gain"):
        return unit
    finite = values[np.isfinite(values)]
    seen = f" Its values run from {finite.min():g} to {finite.max():g}." if len(finite) else ""
    raise InputError(f"the file does not state its unit.{seen} Give `unit`: {', '.join(_UNITS)}.")


def is_usual(values: Floats, unit: str) -> Bools:
    """Return which values could be measured between an AP and a user."""
    least = _LEAST_LOSS_DB if unit in ("path-loss-db", "gain-db") else 0
    return (abs(values) >= least) & ~_UNITS[unit].cannot_be(values)


def checked(values: Floats, unit: str, missing: float | None, place: Callable[..., str]) -> Floats:
    """Return `values` with NaN for `missing`, or refuse at the `place` of one that cannot be."""
    if missing is not None:
        values = np.where(values == missing, np.nan, values)
    is_bad = _UNITS[unit].cannot_be(values)
    if is_bad.any():
        index = np.unravel_index(is_bad.argmax(), values.shape)
        # Only one value, among others that are good, can be a marker.
        is_marker = missing is None and (values[is_bad] == values[index]).all() and not is_bad.all()
        value = str(values[index]).removesuffix(".0")  # every digit, or it would match nothing
        advice = f"If it means not heard, give `missing={value}`. " if is_marker else ""
        raise InputError(
            f"{place(*index)}: {unit} {value} is {_UNITS[unit].problem}. {advice}"
            f"Check `unit`, which is one of {', '.join(_UNITS)}."
        )
    return values


def in_slot_ap_user_order(values: Floats, axes: str | Sequence[str] | None) -> Floats:
    """Return (slots, [subbands,] APs, users) from axes that are named as in ``"user,ap"``.

    Without a slot axis there is one slot. Several user axes, as in a radio map, become one.
    """
    size = " x ".join(map(str, values.shape))
    names = axis_names(axes)
    if values.ndim < 2 or not values.size:
        raise InputError(f"the gains have shape {values.shape}; give APs and users, at least one.")
    if axes is None and values.ndim == 2:
        raise InputError(
            f"the file does not say which way its {size} values lie. "
            "Give `axes='user,ap'` if each row is a user, or `axes='ap,user'` if each row is an AP."
        )
    counts = Counter(names)
    is_whole = len(names) == values.ndim and counts.keys() <= set(AXES)
    has_ends = counts["ap"] == 1 and counts["user"] >= 1
    if not (is_whole and has_ends and counts["slot"] <= 1 and counts["subband"] <= 1):
        cause = f"axes is {','.join(names)}, but" if axes else "the file names no axes, and"
        raise InputError(
            f"{cause} the gains are {size}. Name each axis in the file's order with `axes`: ap and "
            "user, and slot and subband if they are there. A trace of AP by user by slot is "
            "ap,user,slot, and a map of AP by y by x is ap,user,user."
        )
    values = values.transpose(sorted(range(len(names)), key=lambda axis: AXES.index(names[axis])))
    values = values.reshape(*values.shape[: -counts["user"]], -1)
    return values if counts["slot"] else values[None]


def axis_names(axes: str | Sequence[str] | None) -> list[str]:
    names = axes.replace(",", " ").split() if isinstance(axes, str) else axes or ()
    return [name.lower().removesuffix("s") for name in names]


def linear_gain(values: Floats, unit: str, p_max_w: Powers, noise_w: Powers) -> Floats:
    """Convert to a power gain. Received powers and SNRs are taken as measured at full power."""
    if unit == "gain":
        return values
    reference_w = {"rx-dbm": 1e-3, "snr-db": noise_w}.get(unit)
    scale = 1 if reference_w is None else 1 / snr_per_gain(p_max_w, reference_w)
    return scale * 10 ** (values.astype(float) / (-10 if unit == "path-loss-db" else 10))
