"""What is asked of a cell run, as requirements for the one verdict rule. No policy runs here."""

from functools import cached_property, partial

import numpy as np

from wavefair.cells.online.inputs import ENDLESS
from wavefair.cells.results.figures import CellFigures
from wavefair.cells.results.reuse import ReusePlans
from wavefair.cells.results.scoring import OVERLOADED, proven_loads
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.verdict import Proof, Reason, Requirement

_NEARLY = 0.85  # of a reuse plan's rates, which are means: a run meets the fades of its own turns
_ANY_RATE = 1e-100  # what a user has once it was served at all
_DEVIATIONS = 3.0  # of a user's total arrivals: more than a queue that keeps up is left with
_EXCESS_LOAD = 0.1  # a queue that seems overloaded by no more than this has shown that it keeps up


def minimum_rates(result: CellFigures) -> Requirement:
    """Each user's mean rate reaches what it is owed."""
    return Requirement(
        name="rate",
        subject="user",
        fault="fell short",
        asked=result.required,
        delivered=result.rates,
        prove=partial(_prove_minimums, result),
    )


def _prove_minimums(result: CellFigures) -> Proof | None:
    """Those who are not set aside are still owed a turn, and a reuse plan's common fraction."""
    reason: Reason
    if len(result.overloaded_aps) or (result.out_of_range & result.short).any():
        reason = "overloaded"
    elif result.most_users_in_need > _turns_of_an_ap(result):
        reason = "too_few_slots"
    else:
        return None
    asked = result.required * ~(result.hopeless | result.out_of_range)
    possible = _served_once(result, asked > 0)
    if asked.any():
        users = result.cells.users
        plans = ReusePlans(result.setting, result.cells)
        fraction = min(plans.common_factor(asked[users]), 1) * (plans.rate_alone > 0)
        possible[users] = np.maximum(possible[users], _NEARLY * fraction * asked[users])
    return Proof(reason, possible)


def longest_waits(result: CellFigures, max_wait: int) -> Requirement:
    """No reachable user with data goes unserved for more than `max_wait` slots."""
    waits = np.where(np.isfinite(result.longest_wait), result.longest_wait, 0)
    return Requirement(
        name="wait",
        subject="user",
        fault="waited too long",
        asked=np.full(len(waits), float(max_wait)),
        delivered=waits,
        is_ceiling=True,
        # A run may end before the wait of a user that it never served runs out.
        is_undecided=(waits == result.scored_slots) & (waits <= max_wait),
        prove=partial(_prove_waits, result, max_wait),
    )


def _prove_waits(result: CellFigures, max_wait: int) -> Proof | None:
    """A crowd that is too large for the wait is still owed its turns."""
    possible = np.where(result.out_of_range & result.late, np.inf, max_wait)
    if result.setting.arrivals is None:
        users = result.cells.users
        turns = np.ceil(result.cells.crowd / result.channels.num_subbands)
        possible[users] = np.maximum(possible[users], turns * (turns > max_wait + 1))
    if (possible == max_wait).all():
        return None
    return Proof("overloaded", possible)


class Queues:
    """Each user's queue keeps up with its arrivals. An endless backlog is exempt.

    Attributes
    ----------
    offered, backlog : (num_users,)
        What the scored slots had to carry, and what they left [bit/s/Hz times slots].
    """

    def __init__(self, result: CellFigures, arrivals: Floats) -> None:
        self._result = result
        self._arrivals = arrivals
        is_finite = arrivals.max(axis=0) < ENDLESS
        self.backlog = result.backlog * is_finite
        self.offered = (result.rates * result.scored_slots + result.backlog) * is_finite

    def __repr__(self) -> str:
        return f"Queues({self.backlog.sum():.3g} of {self.offered.sum():.3g} left)"

    @cached_property
    def overloaded_aps(self) -> Ints:
        """The APs that could not carry their users' arrivals even with all others silent."""
        result = self._result
        if not self.backlog.any():
            return np.empty(0, int)
        loads = proven_loads(result.setting, result.cells, self.offered / result.scored_slots)
        return np.flatnonzero(loads > OVERLOADED)

    @cached_property
    def requirement(self) -> Requirement:
        """Few arrivals may leave a backlog that is neither small nor more than chance."""
        result = self._result
        # Such a backlog would take that part of the run to clear, at the pace of the busy slots.
        small = _EXCESS_LOAD * self.offered / np.maximum(result.busy_share, 1 / result.scored_slots)
        by_chance = _DEVIATIONS * np.linalg.norm(self._arrivals, axis=0)
        allowed = np.minimum(small, by_chance) * ~self._is_overloaded
        is_undecided = (self.backlog > allowed) & (self.backlog <= by_chance)
        return Requirement(
            name="backlog",
            subject="user",
            fault="had a growing queue",
            asked=allowed,
            delivered=self.backlog,
            is_ceiling=True,
            is_undecided=is_undecided & ~self._is_overloaded.any(),
            prove=self._prove,
        )

    @cached_property
    def _is_overloaded(self) -> Bools:
        """Whose arrivals are proven to be more than can be carried."""
        result = self._result
        is_cut_off = result.out_of_range & (self.backlog > 0)
        return is_cut_off | np.isin(result.serving_ap, self.overloaded_aps)

    def _prove(self) -> Proof | None:
        if not self._is_overloaded.any():
            return None
        result = self._result
        if result.out_of_range[self.offered > 0].all():
            return Proof("overloaded", self.offered)
        owed = _NEARLY * self._carried_by_equal_shares()
        # Beyond minimums the goal is the sum of rates, so only the total is owed.
        has_minimums = not np.isnan(result.setting.min_rate).all()
        if has_minimums and result.rates.sum() * result.scored_slots >= owed.sum():
            return Proof("overloaded", self.offered)
        return Proof("overloaded", self.offered - owed)

    def _carried_by_equal_shares(self) -> Floats:
        """What each user would get in whole turns alone, from the slots that minimums leave."""
        result = self._result
        users = result.cells.users
        plans = ReusePlans(result.setting, result.cells)
        free_slots = float(result.scored_slots)
        if result.required[users].any():
            free_slots *= 1 - 1 / max(plans.common_factor(result.required[users]), 1)
        rates = np.zeros(len(self.offered))
        rates[users] = plans.rate_alone * (free_slots // len(users)) / result.scored_slots
        return _carried_by_line(self._arrivals[result.warmup :], rates) * (self.offered > 0)


def _carried_by_line(arrivals: Floats, rate: Floats) -> Floats:
    """Return what a line of each user's own `rate` carries of (num_slots, num_users) arrivals."""
    excess_from_slot_on = np.cumsum((arrivals - rate)[::-1], axis=0)
    return arrivals.sum(axis=0) - excess_from_slot_on.max(axis=0).clip(0)


def _served_once(result: CellFigures, is_owed: Bools) -> Floats:
    """Return a token rate for these users, as far as their AP has turns that nobody else took."""
    users = np.flatnonzero(is_owed | (result.rates > 0))
    users = users[np.lexsort((-result.rates[users], result.serving_ap[users]))]
    aps = result.serving_ap[users]
    place_at_ap = np.arange(len(users)) - np.searchsorted(aps, aps)
    rates = np.zeros(len(is_owed))
    rates[users[place_at_ap < _turns_of_an_ap(result)]] = _ANY_RATE
    return rates * is_owed


def _turns_of_an_ap(result: CellFigures) -> int:
    return result.scored_slots * result.channels.num_subbands
