"""The options of generated channels, and of what is asked of an allocation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from wavefair.core.errors import InputError, check_number
from wavefair.core.options import (
    FLAG,
    POSITIVE,
    SLOTS,
    WAIT,
    Kind,
    Options,
    Seeded,
    number,
    option,
    whole,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from wavefair.cells.model.rates import RateTable
    from wavefair.core.files import FilePath

MAX_RATE = 1000  # bit/s/Hz; more is a rate in bit/s

_DRAWN = "Generated cells"


def check_rate(name: str, rate: object) -> None:
    """Refuse a single rate that no radio has. Those for each user are checked with the users."""
    if isinstance(rate, Real) and not 0 <= float(rate) <= MAX_RATE:
        raise InputError(
            f"{name} is {rate:g}; give 0 to {MAX_RATE} bit/s/Hz "
            "(a rate in bit/s divided by the bandwidth in Hz)."
        )


def _check_speed(name: str, speed: float | None) -> None:
    if speed is not None and speed != math.inf:
        check_number(name, speed, least=0)


RATE = Kind(float, "X", check_rate)
SPEED = Kind(float, "V", _check_speed)
REPORT_DELAY = whole(least=0, most=1000)
REPORT_PERIOD = whole(most=1000)
REPORT_NOISE = number(0, 20)


@dataclass(frozen=True, kw_only=True, eq=False)
class ServiceOptions(Options):
    """What an allocation is held to."""

    min_rate: ArrayLike | None = option(
        None,
        RATE,
        "Each user's minimum mean rate [bit/s/Hz]. Beyond the minimums, the goal is the sum of "
        "rates. While any user has none, it is proportional fairness.",
        job="Minimums",
        in_python="It is one number, or one for each user. A user's own minimum overrides it.",
    )
    max_wait: int | None = option(
        None,
        WAIT,
        "The most slots in a row that a user goes unserved. By default the aim is 100, or 10 for "
        "each user of its AP if that is more, which does not count for the status.",
        job="Minimums",
    )
    rate_table: RateTable | FilePath | None = option(
        None,
        Kind(str, "FILE"),
        "5g-nr, wifi-6, or a table of sinr_db and rate. By default rates are Shannon's.",
        job="Reports and rates",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class GenerateChannelsOptions(Seeded):
    aps: int = option(8, whole(), "Access points.", job=_DRAWN)
    users: int = option(40, whole(), "Users. Every AP has one, if there are enough.", job=_DRAWN)
    slots: int = option(200, SLOTS, "The trace's length.", job=_DRAWN)
    subbands: int | None = option(
        None, whole(), "Each fades on its own. By default there is one band.", job=_DRAWN
    )
    side_m: float | None = option(
        None,
        POSITIVE._replace(metavar="M"),
        "The side of the square area [m]. By default it grows with the APs, from 500 at 8.",
        job=_DRAWN,
    )
    speed_m_s: float | None = option(
        1.0,
        SPEED,
        "Sets the Doppler shift; inf makes the slots independent.",
        job=_DRAWN,
        in_python="None is the same as `static`.",
    )
    static: bool = option(False, FLAG, "No fading.", job=_DRAWN)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.static and self.given().get("speed_m_s") is not None:
            raise InputError("A `static` channel has no fading. Leave out `speed_m_s`.")
