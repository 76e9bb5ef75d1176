"""SINRs and Shannon's formula, written once for NumPy and PyTorch."""

import math

from wavefair.models.arrays import Array, namespace


def shannon(sinr: Array) -> Array:
    """Return ``log2(1 + sinr)`` [bit/s/Hz]."""
    return namespace(sinr).log1p(sinr) * (1 / math.log(2))


def split(snr: Array, membership: Array) -> tuple[Array, Array]:
    """Return each user's SNR from its own AP, (..., 1, num_users), and `snr` without those.

    Keeping them apart, rather than subtracting the signal from a total, stays exact when gains
    span many decades.

    Parameters
    ----------
    snr : (..., num_aps, num_users)
        Received power over noise when the AP sends at full power.
    membership : (..., num_aps, num_users)
        1 where the AP serves the user, else 0.
    """
    own = snr * membership
    return own.sum(-2)[..., None, :], snr - own


def user_rates(snr: Array, membership: Array, power: Array) -> Array:
    """Return the rate [bit/s/Hz] that each user would get if its AP chose it.

    Parameters
    ----------
    snr, membership : (..., num_aps, num_users)
        As for `split`.
    power : (..., num_choices, num_aps)
        Each AP's share of full power, for any number of alternatives.

    Returns
    -------
    (..., num_choices, num_users)
    """
    direct, cross = split(snr, membership)
    return shannon(direct * (power @ membership) / (1 + power @ cross))
