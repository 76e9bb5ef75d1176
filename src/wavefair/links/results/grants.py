"""What a schedule still owes each link when the minimums cannot all be met.

It follows from the network and the request alone, so every verb judges a schedule alike.
"""

from typing import NamedTuple

import numpy as np

from wavefair.core.types import Bools, Ints
from wavefair.links.model.minimums import required_slots
from wavefair.links.proofs.capacity import NEARLY, basic_groups
from wavefair.links.proofs.relaxation import grant
from wavefair.links.results.diagnosis import Diagnosis

GIVEN = 0.8
"""A schedule that gives this much of a bound gave what it could, as the bound may be loose."""


class Owed(NamedTuple):
    """(num_links,) each: the slots that are owed, and whether a bottleneck may cut a link."""

    slots: Ints
    is_contested: Bools


def owed_slots(diagnosis: Diagnosis, required: Ints, successes: Ints, *, is_frame: bool) -> Owed:
    """Relax the `required` slots, and then those that the diagnosis adds for waits."""
    assert diagnosis.slots is not None
    interference = diagnosis.interference
    job = diagnosis.job
    free = diagnosis.slots - job.reserved
    needed = required_slots(diagnosis.shares, diagnosis.slots)
    granted, groups = grant(
        interference, basic_groups(interference), required, free, is_hurried=job.is_hurried
    )
    if (needed > required).any():
        granted, groups = grant(interference, groups, needed, free, first=granted)
    is_contested = granted < needed
    is_contested[groups.where(groups.loads(granted / free) >= NEARLY).members.items] = True
    for place in diagnosis.bottlenecks:
        is_contested[place.links] = True
        if place.kind == "group":  # tighter than the groups that the relaxation knows
            fitting = (needed[place.links] / place.load).astype(np.int64)
            granted[place.links] = np.minimum(granted[place.links], fitting)
    if np.minimum(successes, granted).sum() < GIVEN * granted.sum():
        return Owed(granted, is_contested)
    # Rounding may favour either of two rivals, and a short frame may fit no such relaxation.
    least = np.floor(GIVEN * granted).astype(np.int64) if is_frame else granted - 1
    return Owed(np.where(is_contested, least, granted), is_contested)
