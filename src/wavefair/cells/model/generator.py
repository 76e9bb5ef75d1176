"""Random networks in the slides' setting: placement, path loss, shadowing and fading."""

import math
from dataclasses import replace

import numpy as np

from wavefair.cells.model.channels import NOISE_DBM, P_MAX_DBM, Channels, check_size, watts
from wavefair.cells.model.options import SPEED, GenerateChannelsOptions
from wavefair.core.errors import InputError
from wavefair.core.options import Seeded, takes
from wavefair.core.types import Floats

# The slides' setting.
AP_SPACING_M = 35.0
USER_SPACING_M = 10.0
SHADOWING_DB = 7.0
DOPPLER_PER_SLOT = 0.008  # cycles at 1 m/s: 8 Hz at 2.4 GHz, over a slot of 1 ms
_AREA_PER_AP_M2 = 500.0**2 / 8

_MOST_SINUSOIDS = 512  # bounds the work for each gain of a long or fast trace
_CHUNK = 2**20  # values worked on at once, which bounds the memory


@takes(GenerateChannelsOptions)
def generate_channels(options: GenerateChannelsOptions) -> Channels:
    """Draw a network of APs and users, and its fading.

    Returns
    -------
    Channels
        The gains by slot, subband, AP and user, with the positions.
    """
    aps = options.aps
    users = options.users
    slots = options.slots
    speed_m_s = None if options.static else options.speed_m_s
    check_size(slots, options.subbands or 1, aps, users, stored=speed_m_s is not None)
    rng = np.random.default_rng(options.seed)
    side_m = options.side_m or math.sqrt(aps * _AREA_PER_AP_M2)
    ap_xy = _place_aps(aps, side_m, rng)
    user_xy, gain = _place_users(users, ap_xy, side_m, rng)
    if options.subbands is not None:
        gain = np.broadcast_to(gain, (slots, options.subbands, aps, users))
    static = Channels(gain, watts(P_MAX_DBM), watts(NOISE_DBM), ap_xy=ap_xy, user_xy=user_xy)
    if speed_m_s is None:
        return static.over(slots)
    return add_fading(static.over(slots), speed_m_s=speed_m_s, seed=options.seed)


def add_fading(channels: Channels, *, speed_m_s: float = 1.0, seed: int = 0) -> Channels:
    """Multiply every gain by unit-power Rayleigh fading; see `generate_channels` for the speed."""
    SPEED.check("speed_m_s", speed_m_s)
    check_size(*channels.gain.shape)
    rng = np.random.default_rng([Seeded(seed=seed).seed, 1])
    pairs = channels.gain[0].size
    fading = _rayleigh(channels.num_slots, pairs, speed_m_s, rng).reshape(channels.gain.shape)
    fading *= channels.gain
    return replace(channels, gain=fading)


def path_loss_db(distance_m: Floats) -> Floats:
    """Return the dual-slope loss: exponent 2 up to 100 m, and 4 beyond."""
    decades = np.log10(distance_m)
    return np.maximum(39 + 20 * decades, 40 * decades - 1)


def _rayleigh(slots: int, pairs: int, speed_m_s: float, rng: np.random.Generator) -> Floats:
    """Return (slots, pairs) powers whose amplitudes have Clarke's autocorrelation, J0.

    All pairs share the sinusoids' frequencies and have Gaussian amplitudes of their own, so the
    sum is one matrix product.
    """
    if speed_m_s == math.inf:
        return rng.standard_exponential((slots, pairs), dtype=np.float32)
    turn = 2 * math.pi * DOPPLER_PER_SLOT * speed_m_s
    # Evenly spaced angles of arrival reproduce J0 up to a lag of 2 * count / turn.
    count = math.ceil(min(0.6 * turn * slots + 12, _MOST_SINUSOIDS))
    turns = turn * np.cos((np.arange(count) + 0.5) * math.pi / count)
    power = np.empty((slots, pairs), np.float32)
    span = min(slots, 1024)
    waves = np.exp(1j * np.outer(np.arange(span), turns)) / math.sqrt(2 * count)
    width = _CHUNK // max(span, count)
    for first in range(0, pairs, width):
        amplitudes = rng.standard_normal((count, 2 * min(width, pairs - first))).view(complex)
        for start in range(0, slots, span):
            field = waves[: slots - start] @ (np.exp(1j * start * turns)[:, None] * amplitudes)
            power[start : start + span, first : first + width] = field.real**2 + field.imag**2
    return power


def _place_aps(count: int, side_m: float, rng: np.random.Generator) -> Floats:
    from scipy.spatial import KDTree

    # Random placement jams at about 0.7 APs for each square of the spacing.
    needed_m = AP_SPACING_M * math.sqrt(2 * count)
    if side_m < needed_m:
        raise InputError(
            f"side_m is {side_m:g}, too small for {count} APs placed at random "
            f"{AP_SPACING_M:g} m apart. Give at least {math.ceil(needed_m)}."
        )
    positions = np.empty((0, 2))
    while len(positions) < count:
        positions = np.vstack([positions, rng.uniform(-side_m / 2, side_m / 2, (count, 2))])
        close = KDTree(positions).query_pairs(AP_SPACING_M, output_type="ndarray")
        positions = np.delete(positions, close[:, 1], axis=0)
    return positions[:count]


def _place_users(
    count: int, ap_xy: Floats, side_m: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the users' positions and their (num_aps, count) large-scale gains."""
    aps = len(ap_xy)
    # Redrawing everyone keeps users uniform, but succeeds only when few cells can be empty.
    for _ in range(20 if aps * math.exp(-0.6 * count / aps) < 2 else 1):
        positions, gain = _draw_users(count, ap_xy, side_m, rng)
        if count < aps or len(np.unique(gain.argmax(axis=0))) == aps:
            return positions, gain
    served, kept = np.unique(gain.argmax(axis=0), return_index=True)
    spare = rng.permutation(np.setdiff1d(np.arange(count), kept))
    empty = np.setdiff1d(np.arange(aps), served)
    while len(empty):
        more_xy, more_gain = _draw_users(max(aps, 32), ap_xy, side_m, rng)
        _, filled, found = np.intersect1d(empty, more_gain.argmax(axis=0), return_indices=True)
        moved, spare = np.split(spare, [len(found)])
        positions[moved] = more_xy[found]
        gain[:, moved] = more_gain[:, found]
        empty = np.delete(empty, filled)
    return positions, gain


def _draw_users(
    count: int, ap_xy: Floats, side_m: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    positions = np.empty((count, 2))
    distance_m = np.empty((len(ap_xy), count))
    unplaced = np.arange(count)
    while len(unplaced):
        drawn = rng.uniform(-side_m / 2, side_m / 2, (len(unplaced), 2))
        positions[unplaced] = drawn
        apart_m = np.hypot(ap_xy[:, :1] - drawn[:, 0], ap_xy[:, 1:] - drawn[:, 1])
        distance_m[:, unplaced] = apart_m
        unplaced = unplaced[apart_m.min(axis=0) < USER_SPACING_M]
    loss_db = path_loss_db(distance_m) + rng.normal(0, SHADOWING_DB, distance_m.shape)
    return positions, 10 ** (-loss_db / 10)
