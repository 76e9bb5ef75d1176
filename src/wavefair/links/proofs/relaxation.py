"""What each link is granted when the minimums cannot all be met.

First as many links as possible are served once. Then the sum of squared shortfalls is least.
"""

import numpy as np

from wavefair.core.kernel import lean_kernel
from wavefair.core.lists import Lists, grouped
from wavefair.core.programs import Program
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.proofs.capacity import Groups, overloaded_groups
from wavefair.links.radio.interference import Interference

_MAX_EXACT_LINKS = 3000  # more keep the rounded answer, as the integer program grows slow
_ROUNDS = 10  # of adding the groups that a grant overloads; each fits all grants anew
_REACH = 3  # how many slots the exact step may add to or take from the rounded answer


def grant(
    interference: Interference,
    groups: Groups,
    required: Ints,
    slots: int,
    *,
    claims: Floats | None = None,
    first: Ints | Bools | bool = True,
    is_hurried: bool = False,
) -> tuple[Ints, Groups]:
    """Return the slots granted to each link, and `groups` with those that proved overloaded.

    Parameters
    ----------
    claims : (num_links,)
        For a recurring grant: the larger claim wins where rounding leaves a slot over.
    first : (num_links,)
        The slots that come before all others: by default one for each link.
    """
    wanted = required * interference.usable
    first = np.minimum(wanted, first).astype(np.int64)
    for _ in range(_ROUNDS):
        granted = _fit(groups, wanted, first, slots, claims)
        overloaded = overloaded_groups(interference, granted / slots, is_hurried=is_hurried)
        if not overloaded.size:
            break
        groups = groups.plus(overloaded)
    return granted, groups


def _fit(groups: Groups, wanted: Ints, first: Ints, slots: int, claims: Floats | None) -> Ints:
    # Grants only fall, so the groups that have room for all that is wanted never matter.
    groups = groups.where(groups.members.sums(wanted) > groups.capacity * slots)
    if not groups.size:
        return wanted
    links, renumbered = np.unique(groups.members.items, return_inverse=True)
    rows = Lists(groups.members.start, renumbered.astype(np.int32))
    memberships = rows.transposed(len(links))
    asked = wanted[links]
    room = groups.capacity * slots
    claim = np.zeros(len(links)) if claims is None else claims[links]

    def fill(given: Ints, most: Ints, order: Ints) -> Ints:
        filled = given.copy()
        spare = room - rows.sums(given).astype(np.int64)
        _fill(memberships, order, most, filled, spare)
        return filled

    once = fill(np.zeros_like(asked), first[links], np.lexsort((memberships.sizes, -claim)))
    ideal = asked.astype(np.float64)
    _least_squares(rows, room, once, asked, np.zeros(groups.size), ideal)
    ideal = ideal.clip(once, asked)
    floor = np.floor(ideal + 1e-6).astype(np.int64)
    rounded = fill(once, floor, np.argsort(floor - asked, kind="stable"))
    leftover_order = np.lexsort((memberships.sizes, -claim, (rounded - ideal).round(3)))
    rounded = fill(rounded, asked, leftover_order)
    if claims is None and groups.size > 1 and len(links) <= _MAX_EXACT_LINKS:
        rounded = _polish(rows, room, asked, first[links], rounded)
    granted = wanted.copy()
    granted[links] = rounded
    return granted


def _polish(rows: Lists, room: Ints, asked: Ints, first: Ints, rounded: Ints) -> Ints:
    """Solve the integer problem near `rounded`, with one 0/1 variable for each slot in doubt."""
    least = np.maximum(rounded - _REACH, 0)
    doubts = np.minimum(rounded + _REACH, asked) - least
    link = np.repeat(np.arange(len(asked)), doubts)
    steps = grouped(link, np.arange(len(link)), len(asked))
    held = least[link] + np.arange(len(link)) - steps.start[link]
    gain = 2.0 * (asked[link] - held) - 1
    gain += (held < first[link]) * 100 * gain.max()
    program = Program(gain, 0, 1, whole=True, max_nodes=50)
    columns = steps.take(rows.items)
    program.add_rows(Lists(columns.start[rows.start], columns.items), room - rows.sums(least))
    taken = program.solve(start=held < rounded[link]).values
    return rounded if taken is None else least + steps.sums(taken.round()).astype(np.int64)


@lean_kernel
def _least_squares(
    rows: Lists, room: Ints, least: Ints, most: Ints, prices: Floats, ideal: Floats
) -> None:
    """Project onto the groups by dual ascent: each link gives up its groups' prices."""
    for _ in range(max(100, min(5000, 20_000_000 // len(rows.items)))):
        moved = 0.0
        for row in range(len(room)):
            begin = rows.start[row]
            end = rows.start[row + 1]
            load = 0.0
            for entry in range(begin, end):
                link = rows.items[entry]
                load += min(max(ideal[link], least[link]), most[link])
            change = max((load - room[row]) / (end - begin), -prices[row])
            prices[row] += change
            moved = max(moved, abs(change))
            for entry in range(begin, end):
                ideal[rows.items[entry]] -= change
        if moved < 1e-8:
            break


@lean_kernel
def _fill(memberships: Lists, order: Ints, most: Ints, given: Ints, spare: Ints) -> None:
    """Deal out one slot at a time, in rounds, while a link's groups all have one to spare."""
    dealt = True
    while dealt:
        dealt = False
        for position in range(len(order)):
            link = order[position]
            fits = given[link] < most[link]
            for entry in range(memberships.start[link], memberships.start[link + 1]):
                fits &= spare[memberships.items[entry]] > 0
            if fits:
                dealt = True
                given[link] += 1
                for entry in range(memberships.start[link], memberships.start[link + 1]):
                    spare[memberships.items[entry]] -= 1
