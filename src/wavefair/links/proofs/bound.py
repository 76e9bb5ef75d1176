"""A proven upper bound on throughput.

Give each group of links a price. No schedule carries more than the groups' capacities at those
prices, plus what each link is worth beyond its groups' prices. That holds for any prices, so the
proof rests on one sum and not on the solver that suggested them.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from wavefair.core.programs import Program
from wavefair.core.types import Floats
from wavefair.links.model.minimums import relative_weights
from wavefair.links.proofs.capacity import Groups, overloaded_groups, pooled_groups, within_nodes
from wavefair.links.radio.interference import Interference

# Past either size the first-order method takes over, as its time is linear.
_MAX_SIMPLEX_LINKS = 2500
_MAX_SIMPLEX_ENTRIES = 100_000
_SIMPLEX_WORK = 30_000_000  # pivots times entries
_LEAST_GRADIENT_WORK = 20_000_000  # steps times entries, whatever the deadline
_ROUGH = 0.02  # how far the first-order method may be off in a share
# Any prices give a valid bound, so these only trade its tightness for time.
_SIMPLEX_ROUNDS = 25
_GRADIENT_ROUNDS = 3
_GRADIENT_STEPS = 300  # in each round


class Bound(NamedTuple):
    value: float
    multipliers: Floats
    """What each link's minimum costs in throughput, per unit of share."""
    shares: Floats
    """The share of each link at which the bound would be reached."""


def linear_bound(
    interference: Interference,
    groups: Groups,
    weights: Floats,
    shares: Floats,
    *,
    deadline: float = math.inf,
) -> Bound:
    """Bound the mean of `weights` per slot, over all schedules that give each link its share.

    Groups that an answer overloads are added until `deadline`.
    """
    is_small = (
        len(weights) <= _MAX_SIMPLEX_LINKS and len(groups.members.items) <= _MAX_SIMPLEX_ENTRIES
    )
    solve = _simplex if is_small else _primal_dual
    groups, prices, best_shares = solve(interference, groups, weights, shares, deadline)
    members = groups.members
    surplus = weights - np.bincount(members.items, prices[members.owners], len(weights))
    value = prices @ groups.capacity + surplus @ np.where(surplus > 0, interference.usable, shares)
    return Bound(float(value), np.maximum(-surplus, 0), best_shares)


def pooled_bound(interference: Interference, shares: Floats) -> Bound:
    """The same in relative weights, however the links are dealt out to the radios."""
    weights = relative_weights(interference.network.weights)
    return linear_bound(interference, pooled_groups(interference), weights, shares, deadline=0)


def _simplex(
    interference: Interference, groups: Groups, weights: Floats, least: Floats, deadline: float
) -> tuple[Groups, Floats, Floats]:
    """Solve the linear program, adding the groups that each answer overloads."""
    program = Program(weights, least, interference.usable)
    program.add_rows(groups.members, groups.capacity)
    solved: tuple[Groups, Floats, Floats] = groups, np.zeros(groups.size), least
    work = 0
    for _ in range(_SIMPLEX_ROUNDS):
        shares, _, prices = program.solve()
        if shares is None:
            break
        solved = groups, prices, shares
        work += program.pivots * len(groups.members.items)
        if work > _SIMPLEX_WORK or time.monotonic() > deadline:
            break
        overloaded = overloaded_groups(interference, within_nodes(interference, shares))
        overloaded = overloaded.where(overloaded.loads(shares) > 1 + 1e-7)  # the solver's tolerance
        if not overloaded.size:
            break
        program.add_rows(overloaded.members, overloaded.capacity)
        groups = groups.plus(overloaded)
    return solved


def _primal_dual(
    interference: Interference, groups: Groups, weights: Floats, least: Floats, deadline: float
) -> tuple[Groups, Floats, Floats]:
    """The same by Chambolle and Pock's method, whose time is linear in the network's size."""
    shares = least.copy()
    prices = np.zeros(groups.size)
    began_s = time.monotonic()
    for round_ in range(_GRADIENT_ROUNDS):
        if round_ and 2 * time.monotonic() - began_s > deadline:  # the next would not end in time
            break
        if round_:
            near = within_nodes(interference, shares)
            overloaded = overloaded_groups(interference, near, ignored=_ROUGH)
            groups = groups.plus(overloaded.where(overloaded.loads(near) > 1 + _ROUGH / 4))
            prices = np.pad(prices, (0, groups.size - len(prices)))
        rows = groups.members.to_matrix(len(weights))
        columns = rows.T.tocsr()
        # Steps follow the typical weight, so that a few heavy links do not slow the rest.
        balance = max(weights.mean(), 1e-6)
        link_step = 1 / balance / columns.sum(axis=1)
        group_step = balance / groups.members.sizes
        for step in range(_GRADIENT_STEPS):
            if step * rows.nnz > _LEAST_GRADIENT_WORK and time.monotonic() > deadline:
                break
            moved = (shares + link_step * (weights - columns @ prices)).clip(
                least, interference.usable
            )
            excess = rows @ (2 * moved - shares) - groups.capacity
            shares = moved
            prices = np.maximum(prices + group_step * excess, 0)
    return groups, prices, shares
