"""The units and axis orders that gains come in. Neither is ever guessed from the values."""

from collections.abc import Callable, Sequence

import numpy as np

from wavefair.core.errors import InputError, check_choice
from wavefair.core.types import Floats

UNITS = ("gain", "gain-db", "path-loss-db", "rx-dbm", "snr-db")
AXES = ("slot", "ap", "user")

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
    """Transpose `values`, whose axes are named as in ``"user,ap"``, to ([slot,] AP, user)."""
    if values.ndim not in (2, 3):
        raise InputError(f"the gains have shape {values.shape}; give 2 axes, or 3 with slots.")
    wanted = AXES[-values.ndim :]
    if axes is None:
        raise InputError(
            f"the file does not say which way its {' x '.join(map(str, values.shape))} values lie. "
            "Give `axes='user,ap'` if each row is a user, or `axes='ap,user'` if each row is an AP."
        )
    names = axis_names(axes)
    if sorted(names) != sorted(wanted):
        raise InputError(
            f"axes is {','.join(names)}, but the gains have shape {values.shape}. "
            f"Give {', '.join(wanted)} once each, in the file's order."
        )
    return values.transpose([names.index(name) for name in wanted])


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


def linear_gain(values: Floats, unit: str, p_max_w: float, noise_w: float) -> Floats:
    """Convert to a power gain. Received powers and SNRs are taken as measured at full power."""
    if unit == "gain":
        return values
    scale = {"rx-dbm": 1e-3 / p_max_w, "snr-db": noise_w / p_max_w}.get(unit, 1.0)
    return scale * 10 ** (values.astype(float) / (-10 if unit == "path-loss-db" else 10))
