"""Bounds that price whole slots, for small and dense conflict graphs, where cliques say little.

A linear program shares time among the slots found so far, and its prices show which slot to add.
The best slot at any prices, found exactly, turns those prices into a proven bound.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wavefair.core.lists import Lists, lists_of, no_lists
from wavefair.core.programs import Program
from wavefair.core.progress import report
from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.branching import Branching, is_small_and_dense
from wavefair.links.solvers.greedy import greedy_slot
from wavefair.links.solvers.search import SlotSearch

_QUICK_LINKS = 150  # up to here, a bound takes some tenths of a second


class _Tuning(NamedTuple):
    """A bound holds wherever the search stops, so these only trade its tightness for time."""

    rounds: int = 60
    pivots: int = 12_000  # over all rounds
    new_slots: int = 16  # searched for in each round
    steering: float = 0.8  # a factor on the links of each, so that the next one differs
    proof_every: int = 4  # rounds between exact searches, which are slow and alone give a bound
    proof_work: int = 60_000_000  # steps of all of those; one may take an eighth
    close: float = 0.002  # the gap between the bound and what the slots so far reach


_TUNING = _Tuning()


def is_quick_to_price(interference: Interference) -> bool:
    """Whether a bound takes only some tenths of a second."""
    return interference.network.num_links <= _QUICK_LINKS and is_small_and_dense(interference)


def time_needed(
    interference: Interference, demand: Floats, *, above: float = 0
) -> tuple[float, Ints]:
    """Return a proven bound on the time that serves `demand`, and the links that set it.

    The search stops once it is clear that the bound cannot come out `above` this.
    """
    left = demand.astype(float)
    slots = []
    while (left > 0).any():
        slots.append(
            greedy_slot(interference, left * (1 + 1e-6 * np.arange(len(left)) / len(left)) + 1e-12)
        )
        left[slots[-1] != IDLE] = 0
    best = 0.0
    links = np.empty(0, int)
    for reached, prices, most in _rounds(interference, demand, slots, None):
        if (bound := float(prices @ demand) / most) > best:
            best = bound
            links = np.flatnonzero(prices > 1e-9)
        if -reached <= max(above, best * (1 + _TUNING.close)):
            break
    return best, links


def most_throughput(
    interference: Interference, weights: Floats, shares: Floats, frame: Ints
) -> float:
    """Bound the mean of `weights` for each slot, given a `frame` that has these shares."""
    best = np.inf
    for reached, prices, most in _rounds(interference, shares, list(frame), weights):
        best = min(best, most - float(prices @ shares))
        if best <= reached * (1 + _TUNING.close):
            break
    return best


def _is_worth_adding(slot: Ints, values: Floats, cost: float) -> bool:
    return bool(values @ (slot != IDLE) > cost * (1 + 1e-7))


def _rounds(
    interference: Interference, demand: Floats, slots: list[Ints], weights: Floats | None
) -> Iterator[tuple[float, Floats, float]]:
    """Yield the program's value, the links' prices, and a bound on any slot at those prices.

    With `weights`, the program carries the most in a unit of time; without, it takes least time.
    """
    count = len(demand)
    rng = np.random.default_rng(0)
    program = Program(np.empty(0), 0, 0)
    program.add_rows(no_lists(count + 1), np.append(-demand, np.inf if weights is None else 1))
    search = SlotSearch(interference, rng)
    exact = Branching(interference.contention, _TUNING.proof_work / 8)
    worth = np.zeros(count) if weights is None else weights
    idle = np.full(count, IDLE, np.int8)
    pivots = 0
    for round_ in range(_TUNING.rounds):
        report("pricing whole slots")
        members = lists_of(np.append(np.flatnonzero(slot != IDLE), count) for slot in slots)
        gain = -np.ones(len(slots)) if weights is None else members.sums(np.append(weights, 0))
        program.add_columns(Lists(*members), gain, np.where(members.items < count, -1, 1))
        times, reached, duals = program.solve()
        if times is None:
            return
        pivots += program.pivots
        prices = duals[:count]
        cost = 1 if weights is None else duals[count]
        values = (worth + prices) * interference.usable
        slots = []
        steered = values + 1e-9 * interference.usable
        for _ in range(_TUNING.new_slots):  # each is steered away from those before
            slot = search.improve(idle, steered, effort=1)
            if _is_worth_adding(slot, values, cost):
                slots.append(slot)
            steered = steered * np.where(slot != IDLE, _TUNING.steering, 1)
        is_last = (
            round_ + 1 == _TUNING.rounds
            or pivots > _TUNING.pivots
            or exact.spent > _TUNING.proof_work
        )
        most = np.inf
        if is_last or len(slots) < 2 or round_ % _TUNING.proof_every == _TUNING.proof_every - 1:
            slot, most = exact.solve(values, slots[0] if slots else idle)
            if _is_worth_adding(slot, values, cost):
                slots.append(slot)
        yield reached, prices, max(most, 1e-12)
        if is_last or not slots:
            return
