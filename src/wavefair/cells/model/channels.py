"""Channel gains between access points and users, slot by slot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wavefair.cells.model.options import MAX_RATE, check_rate
from wavefair.core.errors import InputError, check_positive
from wavefair.core.limits import MAX_SLOTS, check_limit
from wavefair.core.options import SLOTS
from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted

Powers: TypeAlias = Any  # a float, or an array with one for each AP or user

# The slides' radio, and the length of their runs.
P_MAX_DBM = 10.0
NOISE_DBM = -104.0
STATIC_SLOTS = 200

MAX_PAIRS = 4_000_000  # an `Allocator` keeps 160 slots of each in 32 bits: 2.6 GB
MAX_GAINS = 500_000_000  # 2 GB in 32 bits
MAX_DECISIONS = 100_000_000  # 2 GB of powers, users and rates
MAX_SNR = 1e18  # 180 dB: beyond any radio, and its square still fits in 32 bits


def watts(power_dbm: Powers) -> Powers:
    """Convert dBm to watts."""
    with np.errstate(over="ignore"):
        return np.power(10.0, (power_dbm - 30) / 10)


@dataclass(frozen=True, eq=False, repr=False)
class Channels:
    """A trace of gains, with the radio's limits.

    Attributes
    ----------
    gain : (num_slots, num_aps, num_users) or (num_slots, num_subbands, num_aps, num_users)
        Linear power gain. NaN or a mask means not heard, and becomes 0. A (num_aps, num_users)
        matrix is a static channel, which lasts `STATIC_SLOTS` slots unless `over` says otherwise.
    p_max_w, noise_w
        The largest power of the APs, and the noise power of the users, over the whole band [W]:
        one number, or one for each.
    serving_ap : (num_users,)
        Each user's AP, or -1 for none. None lets each user follow the AP that it has heard
        best so far.
    min_rate : (num_users,)
        Each user's own minimum [bit/s/Hz]; NaN where the run's `min_rate` applies.
    ap_xy, user_xy : (num_aps, 2), (num_users, 2)
        Positions [m], if known.
    ap_names, user_names
        Labels for messages; empty if there are only indices.
    notes
        What was assumed or dropped on the way in.
    """

    gain: Floats
    p_max_w: Powers
    noise_w: Powers
    serving_ap: Ints | None = None
    min_rate: Floats | None = None
    ap_xy: Floats | None = None
    user_xy: Floats | None = None
    ap_names: Sequence[str] = ()
    user_names: Sequence[str] = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        def keep(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        gain = _with_axes(self.gain)
        keep("p_max_w", check_power("p_max_w", self.p_max_w, gain.shape[-2]))
        keep("noise_w", check_power("noise_w", self.noise_w, gain.shape[-1]))
        keep("gain", _trace(gain, np.max(self.p_max_w) / np.min(self.noise_w)))
        if self.serving_ap is not None:
            keep("serving_ap", check_serving(self.serving_ap, self.num_aps, self.num_users))
        elif self.is_static:
            keep("serving_ap", strongest_ap(self.bands[0].mean(axis=0) * self.snr_per_gain))
        if self.min_rate is not None:
            keep("min_rate", check_min_rate(self.min_rate, self.num_users))
        if self.ap_xy is not None:
            keep("ap_xy", shaped("ap_xy", self.ap_xy, (self.num_aps, 2)))
        keep("ap_names", _names("ap", self.ap_names, self.num_aps))
        if self.user_xy is not None:
            keep("user_xy", shaped("user_xy", self.user_xy, (self.num_users, 2)))
        keep("user_names", _names("user", self.user_names, self.num_users))

    @property
    def num_slots(self) -> int:
        return self.gain.shape[0]

    @property
    def num_aps(self) -> int:
        return self.gain.shape[-2]

    @property
    def num_users(self) -> int:
        return self.gain.shape[-1]

    @property
    def num_subbands(self) -> int:
        return self.bands.shape[1]

    @property
    def bands(self) -> Floats:
        """`gain` with an axis of subbands, also where it has none."""
        return self.gain if self.gain.ndim == 4 else self.gain[:, None]

    @property
    def is_static(self) -> bool:
        """Whether one matrix stands for every slot."""
        return self.gain.strides[0] == 0

    @property
    def snr_per_gain(self) -> Powers:
        """What turns a slot's gains into SNRs at full power, spread evenly over the band."""
        return snr_per_gain(self.p_max_w, self.noise_w)

    def over(self, slots: int) -> Self:
        """Return a static channel that lasts `slots` slots, or a trace's first `slots`."""
        SLOTS.check("slots", slots)
        if self.is_static:
            return replace(self, gain=np.broadcast_to(self.gain[0], (slots, *self.gain.shape[1:])))
        if slots > self.num_slots:
            raise InputError(f"slots is {slots}, but the trace has {self.num_slots}. Give fewer.")
        return replace(self, gain=self.gain[:slots])

    def describe_ap(self, index: int) -> str:
        return self.ap_names[index] if self.ap_names else f"AP {index}"

    def describe_user(self, index: int) -> str:
        return self.user_names[index] if self.user_names else f"user {index}"

    def __repr__(self) -> str:
        parts = [counted(self.num_slots, "slot")]
        if self.gain.ndim == 4:
            parts.append(counted(self.num_subbands, "subband"))
        parts += [counted(self.num_aps, "AP"), counted(self.num_users, "user")]
        return f"Channels({', '.join(parts)})"


def snr_per_gain(p_max_w: Powers, noise_w: Powers) -> Powers:
    return (np.reshape(p_max_w, (-1, 1)) if np.ndim(p_max_w) else p_max_w) / noise_w


def strongest_ap(gain: Floats) -> Ints:
    """Return each user's best AP in a (num_aps, num_users) matrix: the first of equals, or -1."""
    return np.where(gain.any(axis=0), gain.argmax(axis=0), -1)


def check_size(slots: int, *shape: int, stored: bool = True) -> None:
    """Refuse too large a trace of ([subbands,] APs, users)."""
    aps = math.prod(shape[:-1])
    users = shape[-1]
    remedy = "Split the network, or use fewer subbands." if len(shape) > 2 else "Split the network."
    check_limit("AP-user pairs", aps * users, MAX_PAIRS, remedy)
    check_limit("slots", slots, MAX_SLOTS, "Use fewer slots.")
    check_limit("AP-slots", slots * aps, MAX_DECISIONS, "Use fewer slots.")
    if stored:
        remedy = "Use fewer slots, or step an Allocator."
        check_limit("gains", slots * aps * users, MAX_GAINS, remedy)


def check_power(name: str, value: ArrayLike, count: int | None = None) -> Powers:
    """Return one power for all, or one for each of `count`."""
    power = _numbers(name, value).astype(float).squeeze()
    if power.ndim and count is not None:
        shaped(name, power, (count,))
    if power.ndim > 1 or not power.size:
        raise InputError(f"{name} has shape {power.shape}; give one number, or a flat list.")
    if power.min() < 0:
        raise InputError(f"{name} is {power.min():g}, which is probably dBm. Give it in watts.")
    for extreme in power.min(), power.max():
        check_positive(name, float(extreme))
    return power if power.ndim else float(power)


def check_gain(gain: Floats, snr_per_gain: float) -> Floats:
    """Return linear gains with NaN as 0, or refuse what cannot be a gain."""
    if np.isnan(gain.min(initial=0)):
        gain = np.where(np.isnan(gain), 0, gain)
    if gain.min(initial=0) < 0:
        raise InputError(
            f"{_describe(gain, gain.argmin())}, but a linear gain cannot be negative. The values "
            "are probably in dB: give `unit='gain-db'` or rx-dbm, or convert with 10 ** (x / 10)."
        )
    if float(gain.max(initial=0)) * snr_per_gain > MAX_SNR:
        raise InputError(
            f"{_describe(gain, gain.argmax())}, a signal over 180 dB above the noise. "
            "Check the unit, the missing value, and that power and noise are in watts."
        )
    return gain


def check_serving(serving_ap: ArrayLike, aps: int, users: int) -> Ints:
    serving = shaped("serving_ap", serving_ap, (users,))
    bad = np.flatnonzero(~np.isin(serving, np.arange(-1, aps)))
    if len(bad):
        raise InputError(
            f"serving_ap[{bad[0]}] is {serving[bad[0]]:g}, but the APs are 0 to {aps - 1}. "
            "Count APs from 0, and give -1 for a user with none."
        )
    return serving.astype(np.int64)


def check_min_rate(min_rate: ArrayLike, users: int) -> Floats:
    """Return one minimum for each user; NaN stands for none, but only in an array."""
    given = _numbers("min_rate", min_rate)
    rates = np.full(users, given, float) if given.ndim == 0 else shaped("min_rate", given, (users,))
    is_bad = (rates < 0) | (rates > MAX_RATE) | (np.isnan(rates) & (given.ndim == 0))
    if is_bad.any():
        place = f"[{is_bad.argmax()}]" if given.ndim else ""
        check_rate(f"min_rate{place}", float(rates[is_bad][0]))
    return rates


def real_gain(gain: ArrayLike) -> Floats:
    """Return `gain` as floats, without copying floats."""
    values = gain if type(gain) is np.ndarray and gain.dtype.kind == "f" else _numbers("gain", gain)
    return values if values.dtype in (np.float32, np.float64) else values.astype(float)


def _with_axes(gain: ArrayLike) -> Floats:
    values = real_gain(gain)
    if values.ndim not in (2, 3, 4) or values.size == 0:
        raise InputError(
            f"gain has shape {values.shape}; give (slots, APs, users), (slots, subbands, APs, "
            "users), or (APs, users) for a static channel, with at least one of each."
        )
    return values


def _trace(values: Floats, snr_per_gain: float) -> Floats:
    if values.ndim > 2 and values.strides[0]:
        check_size(*values.shape)
        return check_gain(values, snr_per_gain)
    slots = STATIC_SLOTS if values.ndim == 2 else len(values)
    matrix = values if values.ndim == 2 else values[0]
    check_size(slots, *matrix.shape, stored=False)
    matrix = np.ascontiguousarray(check_gain(matrix, snr_per_gain))
    return np.broadcast_to(matrix, (slots, *matrix.shape))


def _names(kind: str, given: object, count: int) -> list[str]:
    names = np.asarray(() if given is None else given, object)
    if names.ndim != 1:
        raise InputError(f"{kind}_names is not a flat list. Give one name for each {kind}.")
    if len(names) not in (0, count):
        raise InputError(f"{kind}_names has {len(names)} names, but gain has {count} {kind}s.")
    return [str(name) for name in names]


def _numbers(name: str, value: ArrayLike) -> NDArray[Any]:
    try:
        # Only numpy.ma keeps the masks of a list of masked arrays.
        values = np.ma.asarray(value) if isinstance(value, list | tuple) else np.asanyarray(value)
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths. Give a full array.") from error
    if values.dtype.kind == "c":
        raise InputError(f"{name} is complex. For a channel h, give the power gain abs(h) ** 2.")
    if values.dtype.kind not in "fiub":
        raise InputError(f"{name} holds something other than numbers. Give numbers only.")
    if np.ma.is_masked(values):
        return np.where(np.ma.getmask(values), np.nan, np.asarray(values))
    return np.asarray(values)


def shaped(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Floats:
    values = _numbers(name, value).astype(float)
    if values.shape != shape:
        raise InputError(
            f"{name} has shape {values.shape}, but gain calls for {shape}. "
            "Check its length, and that gain's axes are (slot, [subband,] AP, user)."
        )
    return values


def _describe(gain: Floats, flat_index: np.intp) -> str:
    place = ", ".join(map(str, np.unravel_index(flat_index, gain.shape)))
    return f"gain[{place}] is {gain.flat[flat_index]:g}"
