"""Minimums with waits: the debts, deadlines and losses of links and users alike."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from wavefair.core.demand import Prices
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.lists import Lists
from wavefair.core.multipliers import DualRule, stepped
from wavefair.core.threads import in_parallel, spans
from wavefair.core.types import Bools, Floats, Ints

MAX_MULTIPLIER = 50.0
_STEPS_PER_QUOTA = 1.5  # a claimant that is owed few slots must rise as fast as one owed many
_CARRIED = 0.5  # of an unpaid debt, into the next period, so that none piles up
_MEMORY = 0.98  # for each try in the estimate of loss, and each slot in that of being up
_CAUTION = 0.3  # deviations by which the pace aims past a debt
_LONGEST_REST = 200  # slots between probes of a claimant that seems dead
_DEVIATIONS = 3.0  # of bad luck, for which a claimant finishes early
_IN_VIEW = 8  # a deadline with more slots to spare than this adds no urgency

LAST_CALL = 64.0
"""The urgency of a deadline with no slot to spare: more than any multiplier."""
# In binary fractions, whose sums are exact: ties are far easier to solve than near ties.
_URGENCIES = np.append(np.round(1024 * LAST_CALL / (1 + 4 * np.arange(_IN_VIEW)) ** 2) / 1024, 0)
_OVERRIDING = 8 * LAST_CALL

# The rows of the books. FAILURES counts tries since the last success, IDLE slots since a try.
# LUMP is what a success typically delivers.
OWED, _MULTIPLIER, WAITED, _CHANCE, _TRIES, _FAILURES, _IDLE, _UPTIME, LUMP = range(9)
_OPENING = np.array([0, 0, 0, 1, 2, 0, 0, 1, 1.0])


class Turns(NamedTuple):
    """Claimants that take turns: at most ``capacity[g]`` of group g's `members` in a slot."""

    members: Lists
    capacity: Ints


class _Claims(NamedTuple):
    forgiven: Floats
    max_wait: Floats
    is_up: Bools


class _Clock(NamedTuple):
    slots_left: int
    elapsed: int
    is_strict: bool  # whether minimums come first
    wait_ends: float  # slots left in which a wait can still run out
    patience: float
    is_whole: bool


@dataclass(frozen=True, kw_only=True)
class Terms:
    """How a problem is booked.

    Attributes
    ----------
    horizon, period
        Minimums fall due at the horizon or, without one, after each period.
    is_whole
        Whether a success delivers exactly 1, so that a debt is a number of slots.
    patience
        A claimant rests between tries once it has failed this many times as often as usual.
    """

    horizon: int | None
    period: int
    is_whole: bool
    patience: float
    rule: DualRule


class Ledger:
    """The `Demand` of claimants that each have a minimum for each slot, and a longest wait.

    Attributes
    ----------
    forgiven
        The part of each debt that is not to be pursued in this period.
    """

    def __init__(self, minimum: Floats, max_wait: Floats, groups: Turns, terms: Terms) -> None:
        self.minimum, self.max_wait, self.groups, self.terms = minimum, max_wait, groups, terms
        self.slots_left = self.period = terms.horizon or terms.period
        self.slack_cost: Any = terms.rule.slack_cost
        """One for all, or one for each claimant."""
        self._is_strict = self.slack_cost == math.inf
        self.forgiven: Floats = np.zeros(len(minimum))
        self.overrun = 0
        """Slots past the horizon in which waits run on, for a schedule that may be repeated."""
        self.books = np.repeat(_OPENING[:, None], len(minimum), axis=1)
        self.books[OWED] = minimum * self.period
        self._pace: Floats = np.zeros(len(minimum))
        self._step, self._spans = np.full(len(minimum), terms.rule.step), spans(len(minimum))
        if terms.rule.paced:
            quota = np.maximum(minimum * self.period, 1)
            self._step = np.maximum(self._step, _STEPS_PER_QUOTA / quota)

    def __repr__(self) -> str:
        return f"Ledger({self.owed.clip(0).sum():.3g} owed, {self.slots_left:,} slots left)"

    @property
    def owed(self) -> Floats:
        """What each claimant still needs by the deadline, the forgiven part included."""
        return self.books[OWED]

    @property
    def waited(self) -> Floats:
        """Slots since each claimant's last success."""
        return self.books[WAITED]

    @property
    def untried(self) -> Floats:
        """Slots since each claimant's last try."""
        return self.books[_IDLE]

    @property
    def chance(self) -> Floats:
        """The part of each claimant's transmissions that has arrived."""
        return self.books[_CHANCE]

    @property
    def is_silent(self) -> Bools:
        """Who seems dead, and is only probed."""
        return is_silent.py_func(self.books, slice(None), self.terms.patience)  # type: ignore[attr-defined]

    def take_over(self, old: Self, was_at: Ints) -> None:
        """Go on with `old`'s period. Claimant i was at ``was_at[i]`` there, or is new if -1."""
        stays, self.slots_left = was_at >= 0, old.slots_left
        self.owed[:] = 0
        self.books[:, stays] = old.books[:, was_at[stays]]
        self.owed[stays] -= old.minimum[was_at[stays]] * self.slots_left
        self.owed[:] += self.minimum * self.slots_left

    def price(self, is_up: Bools, rates: Floats | None = None) -> Prices:
        if self.slots_left == 0:
            self.renew()
        terms, count = self.terms, len(is_up)
        rows, deadlines = np.empty((4, count)), np.empty((3, count), np.int32)
        wait_ends = math.inf if terms.horizon is None else float(self.slots_left + self.overrun)
        clock = _Clock(
            self.slots_left,
            self.period - self.slots_left,
            self._is_strict,
            wait_ends,
            terms.patience,
            terms.is_whole,
        )
        claims = _Claims(self.forgiven, self.max_wait, is_up)
        in_parallel(partial(_price, self.books, claims, clock, rows, deadlines), self._spans)
        prices = Prices(rows[0], rows[1], rows[2], rows[3])
        if not terms.rule.paced:
            prices = prices._replace(multipliers=self.books[_MULTIPLIER].copy(), pace=self.minimum)
        else:
            if not (terms.is_whole and self._is_strict):
                deadlines[_NEEDS] = 0
            scratch = np.zeros(min(count, 4096) + _IN_VIEW)
            _add_urgency(self.groups, deadlines, clock, scratch, prices.urgency)
        self._pace = prices.pace
        return prices

    def book(self, promised: Floats, delivered: Floats) -> None:
        self._book(self.books, promised, delivered)
        self.slots_left -= 1

    def multipliers_after(self, delivered: Floats | None) -> Floats:
        """Return the multipliers as they stand, or as they would after booking this."""
        books = self.books
        if delivered is not None:
            self._book(books := books.copy(), delivered, delivered)
        return books[_MULTIPLIER] * (
            (books[OWED] > self.forgiven + _CRUMB) | (not self.terms.rule.paced)
        )

    def _book(self, books: Floats, promised: Floats, delivered: Floats) -> None:
        # The slack of a whole period is given up in what is left of it.
        part = self.slots_left / self.period if self.terms.rule.paced else 1.0
        cost = np.array(self.slack_cost * part, ndmin=1)
        in_parallel(
            partial(_book, books, promised, delivered, self._pace, self._step, cost), self._spans
        )

    def renew(self) -> None:
        """Start the next period. Rounding carries over, a surplus does not, and arrears fade."""
        owed, rounding = self.owed, float(self.terms.is_whole)
        arrears = np.maximum(owed - np.maximum(self.forgiven, rounding), 0)
        owed[:] = (
            np.minimum(owed, rounding) * (owed > -rounding) + _CARRIED * arrears * self._is_strict
        )
        owed += self.minimum * self.period
        self.slots_left = self.period


# The rows of the deadlines: slots until a claimant must succeed, the tries that it needs in this
# period, and the slots that it wants in hand at the end, or -1 if a success now would not help.
_DUE_IN, _NEEDS, _IN_HAND = range(3)
_NEVER = 2**30
_CRUMB = 1e-9  # a debt this small is rounding error


@inlined
def is_silent(books: Floats, claimant: Any, patience: float) -> Any:
    return books[_FAILURES, claimant] * books[_CHANCE, claimant] >= patience


@lean_kernel
def _book(
    books: Floats,
    promised: Floats,
    delivered: Floats,
    pace: Floats,
    step: Floats,
    cost: Floats,
    span: tuple[int, int],
) -> None:
    for each in range(np.uint32(span[0]), np.uint32(span[1])):
        got, is_try = delivered[each], promised[each] > 0
        multiplier = stepped(
            books[_MULTIPLIER, each],
            pace[each] - got,
            step[each],
            cost[each if len(cost) > 1 else np.uint32(0)],
        )
        books[_MULTIPLIER, each] = min(multiplier, MAX_MULTIPLIER)
        books[OWED, each] -= got
        books[WAITED, each] = (books[WAITED, each] + 1) * (got <= 0)
        books[_IDLE, each] = (books[_IDLE, each] + 1) * (not is_try)
        if is_try and got > 0:
            # Failures count only once a success ends them: until then they may be an outage.
            tries, chance = books[_FAILURES, each] + 1, books[_CHANCE, each]
            books[_TRIES, each] = evidence = min(_MEMORY * books[_TRIES, each] + tries, 50 / chance)
            surprise = min(got / promised[each], 1.0) - tries * chance
            books[_CHANCE, each] = max(chance + surprise / max(evidence, tries), 1e-9)
            books[_FAILURES, each] = 0
            books[LUMP, each] += (got - books[LUMP, each]) / min(evidence, 8)
        elif is_try:
            books[_FAILURES, each] += 1


@lean_kernel
def _price(
    books: Floats,
    claims: _Claims,
    clock: _Clock,
    prices: Floats,
    deadlines: Ints,
    span: tuple[int, int],
) -> None:
    """Write the rows of `Prices` but for urgency, and the deadlines that urgency comes from."""
    left = clock.slots_left
    for each in range(np.uint32(span[0]), np.uint32(span[1])):
        books[_UPTIME, each] += (1 - _MEMORY) * (claims.is_up[each] - books[_UPTIME, each])
        owed = max(books[OWED, each] - claims.forgiven[each] - _CRUMB, 0.0)
        waited, wait, chance = books[WAITED, each], claims.max_wait[each], books[_CHANCE, each]
        sure, lead, in_hand = chance * books[_UPTIME, each], 0.0, 0.0
        if sure < 1:
            # The slots that bad luck may cost: on the way to one success, and to all.
            lead = _DEVIATIONS**2 * (1 - sure) / sure
            in_hand = min(lead + _DEVIATIONS * math.sqrt(owed * (1 - sure)) / sure, left)

        due_in, needs, needs_after = math.inf, owed / chance, (owed - 1) / chance
        if waited + clock.wait_ends > wait:
            due_in = wait - waited - min(lead, wait / 2)
            needs = max(needs, np.floor((min(waited, wait) + left) / (wait + 1)))
            needs_after = max(needs_after, np.floor((left - 1) / (wait + 1)))
        if waited + clock.wait_ends > wait or (waited >= clock.elapsed and wait < math.inf):
            due_in = min(due_in, left - 1 if clock.wait_ends < math.inf else math.inf)
        doubt = books[_FAILURES, each] * chance / clock.patience
        if doubt >= 1:
            chance *= books[_IDLE, each] >= min(doubt**2, _LONGEST_REST)
            due_in, needs = 0.0, 0.0
        if not (claims.is_up[each] and chance > 0):
            chance, due_in, needs = 0.0, math.inf, 0.0

        prices[0, each], prices[1, each], prices[3, each] = books[_MULTIPLIER, each], 0, chance
        prices[0, each] *= owed > 0
        # Service comes in lumps, and strays from its aim as a random walk does.
        lump = books[LUMP, each] * (owed > 0) * clock.is_strict
        margin = lump + _CAUTION * math.sqrt(owed * lump)
        prices[2, each] = (owed + margin) / max(left - in_hand, left / 2)
        deadlines[_DUE_IN, each] = min(max(due_in, 0), _NEVER)
        deadlines[_NEEDS, each] = min(np.ceil(needs), left)
        helps = np.ceil(needs_after) < np.ceil(needs)
        deadlines[_IN_HAND, each] = in_hand if owed > 0 and helps else -1


@inlined
def _urgency(spare: int) -> float:
    return _URGENCIES[np.uint32(min(max(spare, 0), _IN_VIEW))]


@lean_kernel
def _add_urgency(
    groups: Turns, deadlines: Ints, clock: _Clock, by_slot: Floats, urgency: Floats
) -> None:
    """Raise each claimant by how few slots its groups can spare before each of its deadlines."""
    members = groups.members
    # Where debts and waits no longer both fit, debts win only if they cannot be carried over.
    debts_first = _OVERRIDING * (clock.wait_ends < math.inf)
    for group in range(len(groups.capacity)):
        begin, end = np.uint32(members.start[group]), np.uint32(members.start[group + 1])
        capacity, reach = groups.capacity[group], min(end - begin + _IN_VIEW, len(by_slot))
        spare, last, waiting, in_hand = capacity * clock.slots_left, -1, 0, 0
        for entry in range(begin, end):
            member = np.uint32(members.items[entry])
            spare -= deadlines[_NEEDS, member]
            due_in, in_hand = deadlines[_DUE_IN, member], max(in_hand, deadlines[_IN_HAND, member])
            is_near = due_in < reach
            by_slot[np.uint32(due_in * is_near)] += is_near
            last, waiting = max(last, due_in if is_near else -1), waiting + is_near
        # A claimant is in the way of every later deadline too, so the earliest goes first.
        later, is_tight = 0.0, spare - capacity * in_hand < _IN_VIEW
        if last < 0 and not is_tight:
            continue
        for slot in range(last, -1, -1):
            turns = capacity * (slot + 1) - waiting
            # Where one claimant may take a whole slot's capacity, only whole slots are spare.
            turns = turns if clock.is_whole else turns // capacity
            due, waiting = by_slot[slot], waiting - int(by_slot[slot])
            by_slot[slot] = later = later + _urgency(turns) * (due > 0)
        for entry in range(begin, end):
            member = np.uint32(members.items[entry])
            if deadlines[_DUE_IN, member] <= last:
                urgency[member] += by_slot[deadlines[_DUE_IN, member]]
                urgency[member] += (_OVERRIDING - debts_first) * (deadlines[_DUE_IN, member] == 0)
            if is_tight and deadlines[_NEEDS, member] and deadlines[_IN_HAND, member] >= 0:
                urgency[member] += _urgency(spare - capacity * deadlines[_IN_HAND, member])
                urgency[member] += debts_first * (spare < 0)
        for slot in range(last + 1):
            by_slot[slot] = 0
