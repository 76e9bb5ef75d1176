"""The resilient multiplier update that drives both problems."""

import math
from dataclasses import dataclass

from wavefair.core.kernel import inlined, kernel
from wavefair.core.types import Floats


@dataclass(frozen=True)
class DualRule:
    """How a policy's multipliers are updated.

    Attributes
    ----------
    slack_cost
        The resilience: at rest, ``multiplier / slack_cost`` of a minimum is given up.
    paced
        Aim at what is still owed over the slots that are left, and add urgency before deadlines.
        Otherwise aim at the minimum itself, as the papers do.
    plans
        Let a planned frame stand behind link minimums that are tight. This needs a coordinator.
    is_local
        Let each link keep its own books, and know nothing of the rest of the network.
    """

    step: float = 0.1
    slack_cost: float = math.inf
    paced: bool = True
    plans: bool = True
    is_local: bool = False


PAPER_RULE = DualRule(step=2.0, slack_cost=20.0, paced=False)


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
