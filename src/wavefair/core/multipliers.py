"""The resilient multiplier update that drives both problems."""

import math

from wavefair.core.kernel import inlined, kernel
from wavefair.core.types import Floats


@inlined
def stepped(multiplier: float, shortfall: float, step: float, slack_cost: float) -> float:
    """Return one multiplier after a step of dual descent.

    This is equation (22) of the link paper, ``[m + step * (shortfall - m / slack_cost)]+``.
    At rest, the slack that is given up is ``m / slack_cost``. An infinite cost gives none up.
    """
    # A step above the cost would overshoot the resting point and oscillate.
    return max(0.0, multiplier + min(step, slack_cost) * (shortfall - multiplier / slack_cost))


@kernel
def update_multipliers(
    multipliers: Floats, shortfall: Floats, step: float, slack_cost: float = math.inf
) -> None:
    """Step each multiplier in place, given this slot's minimum minus what was delivered."""
    for index in range(len(multipliers)):
        multipliers[index] = stepped(multipliers[index], shortfall[index], step, slack_cost)
