"""The units and axis orders that gains come in. Neither is ever guessed from the values."""

from collections.abc import Callable, Sequence

import numpy as np

from wavefair.cells.model.channels import Powers, snr_per_gain
from wavefair.core.errors import InputError, check_choice
from wavefair.core.types import Floats

UNITS = ("gain", "gain-db", "path-loss-db", "rx-dbm", "snr-db")
AXES = ("slot", "subband", "ap", "user")

# A column's or array's name can state its unit; a bare `gain` is taken as in the .npz format.
STATED_UNITS = {
    **dict.fromkeys(("rx_dbm", "rssi_dbm", "rss_dbm", "rsrp_dbm", "signal_dbm", "dbm"), "rx-dbm"),
    **dict.fromkeys(("path_loss_db", "loss_db"), "path-loss-db"),
    "gain_db": "gain-db",
    "snr_db": "snr-db",
    "gain": "gain",
}
VALUE_NAMES: dict[str, tuple[str, ...]] = {
    **{name: (unit,) for name, unit in STATED_UNITS.items()},
    **dict.fromkeys(("rssi", "rss", "rsrp"), ("rx-dbm",)),
    **dict.fromkeys(("path_loss", "loss"), ("path-loss-db",)),
    "snr": ("snr-db",),
    **dict.fromkeys(("gain", "signal", "value"), UNITS),
}
"""The names that values go by, with the units that each can be in."""

# Where each unit's real values lie. Past these stand markers for "not heard", or another unit.
_PLAUSIBLE = {
    "gain": (lambda values: values >= 0, "negative, so probably in dB"),
    "gain-db": (lambda values: values < 0, "not below 0 dB"),
    "path-loss-db": (lambda values: values > 0, "not above 0 dB"),
    "rx-dbm": (lambda values: values < 0, "not below 0 dBm"),
    "snr-db": (lambda values: values < 180, "not below 180 dB"),
}


def require_unit(unit: str | None, values: Floats) -> str:
    if unit is not None:
        return check_choice("unit", unit.strip().lower().replace("_", "-"), UNITS)
    finite = values[np.isfinite(values)]
    seen = f" Its values run from {finite.min():g} to {finite.max():g}." if len(finite) else ""
    raise InputError(f"the file does not state its unit.{seen} Give `unit`: {', '.join(UNITS)}.")


def in_slot_ap_user_order(values: Floats, axes: str | Sequence[str] | None) -> Floats:
    """Return (slots, [subbands,] APs, users) from axes that are named as in ``"user,ap"``.

    Without a slot axis there is one slot. Several user axes, as in a radio map, become one.
    """
    size = " x ".join(map(str, values.shape))
    if values.ndim < 2 or not values.size:
        raise InputError(
            f"the gains have shape {values.shape}; give APs and users, at least one of each."
        )
    if axes is None and values.ndim == 2:
        raise InputError(
            f"the file does not say which way its {size} values lie. "
            "Give `axes='user,ap'` if each row is a user, or `axes='ap,user'` if each row is an AP."
        )
    names = axis_names(axes or ())
    counts = [names.count(name) for name in AXES]
    if not (
        len(names) == sum(counts) == values.ndim and max(counts[:3]) == counts[2] == 1 <= counts[3]
    ):
        example = ",".join(AXES if values.ndim > 3 else ("slot", "ap", "user")[-values.ndim :])
        cause = f"axes is {','.join(names)}, but" if axes else "the file names no axes, and"
        raise InputError(
            f"{cause} the gains are {size}. Name each axis in the file's order, as in "
            f"`axes='{example}'`: ap and user, with slot and subband if they are there. "
            "A map of AP by y by x is ap,user,user."
        )
    values = values.transpose(sorted(range(len(names)), key=lambda axis: AXES.index(names[axis])))
    values = values.reshape(*values.shape[: -counts[3]], -1)
    return values if counts[0] else values[None]


def axis_names(axes: str | Sequence[str]) -> list[str]:
    names = axes.replace(",", " ").split() if isinstance(axes, str) else axes
    return [name.lower().removesuffix("s") for name in names]


def checked(values: Floats, unit: str, missing: float | None, place: Callable[..., str]) -> Floats:
    """Return `values` with NaN for `missing`, or refuse one that `unit` cannot have.

    Parameters
    ----------
    place
        Describes a value's place in the file, from its indices.
    """
    if missing is not None:
        values = np.where(values == missing, np.nan, values)
    is_plausible, problem = _PLAUSIBLE[unit]
    is_bad = ~(is_plausible(values) | np.isnan(values))
    if is_bad.any():
        index = np.unravel_index(is_bad.argmax(), values.shape)
        raise InputError(
            f"{place(*index)}: {unit} {values[index]:g} is {problem}. If it means not heard, "
            f"give `missing={values[index]:g}`; else choose `unit` from {', '.join(UNITS)}."
        )
    return values


def linear_gain(values: Floats, unit: str, p_max_w: Powers, noise_w: Powers) -> Floats:
    """Convert to a power gain. Received powers and SNRs are taken as measured at full power."""
    if unit == "gain":
        return values
    scale = (
        1 / snr_per_gain(p_max_w, {"rx-dbm": 1e-3, "snr-db": noise_w}[unit])
        if unit in ("rx-dbm", "snr-db")
        else 1
    )
    return scale * 10 ** (values.astype(float) / (-10 if unit == "path-loss-db" else 10))
