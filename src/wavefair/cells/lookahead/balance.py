"""Dual descent on a plan: the weights under which the slots to come make up what is owed.

The rates of every column are stored, so trying new weights takes no logarithm, and the weights
can be brought near rest in every slot. The plan's choices are softened, so that the planned
rates respond smoothly.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from wavefair.cells.lookahead.ascent import Workspace
from wavefair.cells.lookahead.columns import CHOICES, Columns
from wavefair.cells.model.rates import F
from wavefair.core.kernel import inlined, simd_kernel
from wavefair.core.types import Floats

# How soft the plan's choices are. Softer ones settle sooner, and stray further from real slots.
_USER_SHARPNESS = 8  # the power of a user's value: three squarings
_COLUMN_SHARPNESS = 30  # a column that is 1/30 below the best gets 1/e of its slots
_COUPLING = 0.2  # the share of a network's APs that one change of column is taken to affect
_DAMPING = 0.8  # below 1, since each user's Newton step ignores those of the others
_MOMENTUM = 0.7  # speeds up the weights that have to move together
_LONGEST_STEP = 0.15  # of a log weight, since the curvature holds only nearby
_USE_KEPT = 0.96  # in each step, so that a column that is no longer used can be replaced
_LIGHTEST = 1e-3  # under fairness a weight is 1 / rate, and no rate is near 1,000
_HEAVIEST = 1e12  # keeps weights and their products finite
# Prices of a whole minimum, in rates.
_DEAREST = 1e5  # where the dearest settles when minimums are out of reach
_APART = 300.0  # a user whose price is far below this is away from the bottleneck, and keeps all
_PULL = 0.05  # how hard the common fraction draws the dearest price to its place


class Goal(NamedTuple):
    """What the weights serve.

    Attributes
    ----------
    window, span
        The slots to come, and those that the mean is taken over, past ones included.
    fades
        Whether the slots to come count less and less, down to 0 at the end of the window.
    target, credit : (num_users,)
        The least mean rate, and the sum of the rates delivered so far.
    chance, trust : (num_users,)
        The part of a rate that arrives, and the part of that which a debt can count on.
    urgency : (num_users,)
        What this slot's decision adds to each weight, as a factor.
    slack_cost
        Infinite when minimums come first: users then get the largest common fraction of them.
    """

    window: int
    fades: bool
    span: float
    target: Floats
    credit: Floats
    chance: Floats
    trust: Floats
    urgency: Floats
    slack_cost: float
    fair: bool


class Duals(NamedTuple):
    """One entry for each user, then scratch space.

    Attributes
    ----------
    weights
        The slope of the user's utility, plus its multiplier.
    planned
        The sum of rates over the plan's slots, as of the last step.
    drift
        How far the log weight has moved since the columns were searched for.
    shares : (num_users, columns)
        The part of its cell's service that the user gets in each column.
    value, slots, swing : (columns,)
        Each column's weighted sum of rates, the slots that it is planned for, and how fast they
        grow with that value.
    cell_best, cell_odds : (columns,)
        The largest value and the sum of the odds among one cell's users.
    """

    weights: Floats
    planned: Floats
    drift: Floats
    velocity: Floats
    shares: Floats
    value: Floats
    slots: Floats
    swing: Floats
    cell_best: Floats
    cell_odds: Floats

    @classmethod
    def start(cls, blocks: int, users: int) -> Self:
        columns = blocks * CHOICES
        return cls(
            weights=np.ones(users),
            planned=np.zeros(users),
            drift=np.zeros(users),
            velocity=np.zeros(users),
            shares=np.zeros((users, columns), F),
            value=np.zeros(columns, F),
            slots=np.zeros(columns, F),
            swing=np.zeros(columns, F),
            cell_best=np.zeros(columns, F),
            cell_odds=np.zeros(columns, F),
        )


@simd_kernel
def balance(
    columns: Columns, space: Workspace, duals: Duals, goal: Goal, searched: int, steps: int
) -> None:
    """Move each weight towards where the user's mean rate is what that weight calls for.

    Parameters
    ----------
    searched
        How many blocks were searched for better columns since the last call.
    """
    start = len(columns.slots)
    stop = 0 * start  # a plain 0 would compile the steps a second time
    for block in range(len(columns.slots)):
        if columns.slots[block] > 0:
            start = min(start, block)
            stop = block + 1
    for user in range(len(duals.weights)):
        duals.drift[user] *= 1 - 0.5 * min(1.0, searched / (stop - start))
        is_paid = goal.credit[user] >= goal.target[user] * goal.span and not goal.fair
        # A weight that only fairness set outlasts idle slots, or each new packet would outbid
        # the long queues.
        is_kept = goal.fair and goal.target[user] == 0
        if is_paid or (goal.chance[user] == 0 and not is_kept):
            duals.weights[user] = 1.0
            duals.drift[user] = 0.0
    for _ in range(steps):
        _share_among_users(columns.rates, space, duals, start * CHOICES, stop * CHOICES)
        _share_among_columns(columns, duals, start, stop)
        _step(columns.rates, space, duals, goal, start * CHOICES, stop * CHOICES)


@inlined
def _common_fraction(duals: Duals, goal: Goal) -> float:
    """Return the part of their targets that the dearest users can all get, or 1 and above."""
    got = 1e-30
    asked = 1e-30
    dearest = 1e-30
    for user in range(len(duals.weights)):
        if goal.target[user] > 0:
            # At rest, rate can be traded among users at the ratio of their weights.
            coming = duals.planned[user] * goal.chance[user] * goal.trust[user]
            got += duals.weights[user] * max(goal.credit[user] + coming, 0.0) / goal.span
            asked += duals.weights[user] * goal.target[user]
            dearest = max(dearest, duals.weights[user] * goal.target[user])
    return got / asked * (_DEAREST / dearest) ** _PULL


@inlined
def _step(rates: Floats, space: Workspace, duals: Duals, goal: Goal, low: int, high: int) -> None:
    """Take a Newton step in the log of each weight, with momentum for those that move together."""
    weights = duals.weights
    velocity = duals.velocity
    drift = duals.drift
    slots = duals.slots[low:high]
    swing = duals.swing[low:high]
    fraction = _common_fraction(duals, goal)
    heaviest = 1e-30
    common = 0.0
    total = 1e-30
    for user in range(len(weights)):
        scaled = space.weights[user]
        rate = rates[user, low:high]
        share = duals.shares[user, low:high]
        planned = F(0)
        response = F(0)
        for column in range(len(rate)):
            got = share[column] * rate[column]
            elasticity = F(_USER_SHARPNESS) * (F(1) - share[column]) + swing[column] * scaled * got
            planned += slots[column] * got
            response += slots[column] * got * elasticity
        duals.planned[user] = planned
        if goal.chance[user] == 0:
            continue
        weight = weights[user]
        to_mean = goal.chance[user] * goal.trust[user] / goal.span
        demand, fall = _demand(weight, goal.target[user], fraction, goal)
        lack = demand - goal.credit[user] / goal.span - planned * to_mean
        # Columns yet to be found will follow the weights; not counting on that would overshoot.
        give = planned * to_mean + max(lack, 0.0)
        lack -= give * drift[user]
        curvature = response * to_mean + give + fall
        step = lack / (curvature / _DAMPING + abs(lack) / _LONGEST_STEP + 1e-30)
        velocity[user] = step + (_MOMENTUM * velocity[user] if step * velocity[user] > 0 else 0)
        moved = weight * (2 + velocity[user]) / (2 - velocity[user])
        moved = min(max(moved, _LIGHTEST if goal.fair else 1.0), _HEAVIEST)
        weights[user] = moved
        drift[user] += 2 * (moved - weight) / (moved + weight)
        common += moved * duals.planned[user] * drift[user]
        total += moved * duals.planned[user]
        heaviest = max(heaviest, moved * goal.chance[user])
    for user in range(len(weights)):
        space.weights[user] = weights[user] * goal.chance[user] / heaviest
        drift[user] -= common / total  # scaling every weight alike changes no column


@inlined
def _share_among_users(rates: Floats, space: Workspace, duals: Duals, low: int, high: int) -> None:
    """Split each column within each cell by a power of weight * rate, and find its `value`."""
    value = duals.value[low:high]
    top = duals.cell_best[low:high]
    total = duals.cell_odds[low:high]
    for column in range(len(value)):
        value[column] = 0
    for ap in range(len(space.first) - 1):
        users = range(space.first[ap], space.first[ap + 1])
        for column in range(len(value)):
            top[column] = 1e-30
            total[column] = 0
        for user in users:
            weight = space.weights[user]
            rate = rates[user, low:high]
            for column in range(len(value)):
                top[column] = max(top[column], weight * rate[column])
        for column in range(len(value)):
            value[column] += top[column]
        for user in users:
            weight = space.weights[user]
            rate = rates[user, low:high]
            share = duals.shares[user, low:high]
            for column in range(len(value)):
                odds = max(weight * rate[column] / top[column], F(0.1))
                odds *= odds
                odds *= odds
                odds *= odds
                share[column] = odds
                total[column] += odds
        for user in users:
            share = duals.shares[user, low:high]
            for column in range(len(value)):
                share[column] /= total[column]


@inlined
def _share_among_columns(columns: Columns, duals: Duals, start: int, stop: int) -> None:
    """Split each block by a softmax of value, and find each column's `slots` and `swing`."""
    value = duals.value
    slots = duals.slots
    swing = duals.swing
    scale = F(_COLUMN_SHARPNESS)
    coupled = F(_COUPLING * columns.power.shape[2])
    for block in range(start, stop):
        first = block * CHOICES
        best = F(1e-30)
        total = F(0)
        for column in range(first, first + CHOICES):
            best = max(best, value[column])
        for column in range(first, first + CHOICES):
            odds = max(F(1) + (value[column] / best - F(1)) * scale / F(16), F(0.3))
            for _ in range(4):  # (1 + x / 16) ** 16 is near enough exp(x), and much faster
                odds *= odds
            slots[column] = odds
            total += odds
        for column in range(first, first + CHOICES):
            chance = slots[column] / total
            slots[column] = chance * columns.slots[block]
            swing[column] = (F(1) - chance) * scale / best * coupled
            use = columns.use[block, column - first] * F(_USE_KEPT)
            columns.use[block, column - first] = max(use, chance)


@inlined
def _demand(weight: float, target: float, fraction: float, goal: Goal) -> tuple[float, float]:
    """Return the rate at which the objective's slope is `weight`, and its fall per log weight."""
    slack_cost = goal.slack_cost
    if slack_cost > 1e300:
        beyond = fraction * _APART / weight
        rate = fraction * target + beyond
        if goal.fair and 1 / weight > min(rate, target):
            return 1 / weight, 1 / weight
        return (rate, beyond) if rate < target else (target, 0.0)
    if not goal.fair:
        return target - (weight - 1) / slack_cost, weight / slack_cost
    if weight * target <= 1:
        return 1 / weight, 1 / weight
    # weight = 1 / rate + slack_cost * (target - rate)
    half = (target - weight / slack_cost) / 2
    root = math.sqrt(half * half + 1 / slack_cost)
    rate = half + root if half > 0 else 1 / (slack_cost * (root - half))
    return rate, weight / (slack_cost + 1 / (rate * rate))
