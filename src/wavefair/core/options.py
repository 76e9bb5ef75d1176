"""The values that each option of a run may have, whatever the network."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from wavefair.core.errors import check_count, check_number, check_positive
from wavefair.core.limits import MAX_CHANNELS, MAX_LINKS, MAX_RADIOS, MAX_SLOTS

_MAX_REPORT_SLOTS = _MAX_ROUNDS = 1000

RANGES: Mapping[str, Callable[[str, Any], Any]] = {
    "seed": partial(check_count, least=0),
    "slots": partial(check_count, most=MAX_SLOTS),
    "warmup": partial(check_count, least=0),
    "max_wait": partial(check_count, least=0, most=MAX_SLOTS),
    "slack_cost": check_positive,
    "channels": partial(check_count, most=MAX_CHANNELS),
    "radios": partial(check_count, most=MAX_RADIOS),
    "interference_range_m": partial(check_number, least=0),
    "sinr_db": partial(check_number, least=-300, most=300),
    "noise_dbm": partial(check_number, least=-300, most=300),
    "local_rounds": partial(check_count, most=_MAX_ROUNDS),
    "message_loss": partial(check_number, least=0, most=0.9),
    "demand": partial(check_number, least=0),
    "downlink": partial(check_number, least=0),
    "deadline": partial(check_count, most=MAX_SLOTS),
    "reliability": partial(check_number, least=0, most=1),
    "queue": partial(check_count, most=2**53),
    "tries": partial(check_count, most=2**53),
    "csi_delay": partial(check_count, least=0, most=_MAX_REPORT_SLOTS),
    "csi_period": partial(check_count, most=_MAX_REPORT_SLOTS),
    "csi_noise_db": partial(check_number, least=0, most=20),
    "links": partial(check_count, most=MAX_LINKS),
    "aps": check_count,
    "users": check_count,
    "subbands": check_count,
    "side_m": check_positive,
    "speed_m_s": lambda name, speed: (
        speed if speed == math.inf else check_number(name, speed, least=0)
    ),
}


def check_option(name: str, value: Any) -> Any:
    """Return `value` if the option may have it."""
    return RANGES[name](name, value)


def check_optional(name: str, value: Any) -> Any:
    """The same, for an option that may be left out as None."""
    return None if value is None else check_option(name, value)
