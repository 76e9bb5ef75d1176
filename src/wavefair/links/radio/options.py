"""The options of interference, which every verb for links takes."""

from __future__ import annotations

from dataclasses import dataclass

from wavefair.core.limits import MAX_CHANNELS, MAX_RADIOS
from wavefair.core.options import Options, choice, number, option, whole

INTERFERENCE_MODELS = ("shared-node", "two-hop", "range", "measured")

_JOB = "Interference"
_DECIBELS = number(-300, 300)  # far past any radio, and still within a float


@dataclass(frozen=True, kw_only=True, eq=False)
class RadioOptions(Options):
    interference: str | None = option(
        None,
        choice(INTERFERENCE_MODELS),
        "shared-node, two-hop, range or measured. By default measured if the network holds RSSI, "
        "else shared-node. A conflict graph has its own conflicts.",
        job=_JOB,
    )
    channels: int = option(
        1,
        whole(most=MAX_CHANNELS),
        "Orthogonal channels. Links that share a radio never share a slot.",
        job=_JOB,
    )
    radios: int | None = option(
        None,
        whole(most=MAX_RADIOS),
        "Radios or sectors at each node that the network gives none; by default 1. Under "
        "shared-node they are independent, and otherwise they conflict on one channel.",
        job=_JOB,
    )
    interference_range_m: float | None = option(
        None, number(least=0), "For range: how far a sender disturbs a receiver [m].", job=_JOB
    )
    sinr_db: float = option(
        3.0, _DECIBELS, "For measured: the ratio that a transmission must clear [dB].", job=_JOB
    )
    noise_dbm: float = option(-100.0, _DECIBELS, "For measured: the noise [dBm].", job=_JOB)
