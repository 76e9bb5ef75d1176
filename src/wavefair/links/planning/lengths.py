"""The search for a frame length that suits the minimums."""

import math
from dataclasses import replace

import numpy as np

from wavefair.core.limits import MAX_LINK_SLOTS, MAX_SLOTS
from wavefair.core.types import Floats
from wavefair.links.model.minimums import required_slots, with_waits
from wavefair.links.planning.covering import cover
from wavefair.links.planning.frames import Brief, Frame
from wavefair.links.proofs.capacity import FULL, fullest_groups

_TRIES, _FRUITLESS_TRIES, _BISECTIONS = 10, 4, 4
_REACH = 1000  # how many lengths are examined for each try
_ROUNDING = 1.05  # how far rounding up may inflate the minimums, if a longer frame avoids it


class Lengths:
    """The lengths that a frame may have. They include its reserved slots."""

    def __init__(self, brief: Brief, shares: Floats, max_wait: int | None = None) -> None:
        self.shares, self.reserved = shares * brief.interference.usable, brief.reserved
        self._needed = with_waits(self.shares, max_wait)
        self.groups = fullest_groups(brief.interference, brief.groups, self._needed)
        self._brief = replace(brief, groups=self.groups)

    def promising(self, least: int = 1) -> tuple[int, bool]:
        """Return the next length at which rounding overloads no group, and whether there is one.

        A group that is overloaded at any length only has to serve each of its links once.
        """
        groups, shares, needed = self.groups, self.shares, self._needed
        once = math.ceil(groups.loads((shares > 0).astype(np.float64)).max())
        slots = max(least, max(once, 1) + self.reserved)
        longest = min(MAX_SLOTS, MAX_LINK_SLOTS // len(shares))
        groups = groups.where(groups.loads(needed) <= FULL)
        rows = groups.members.to_matrix(len(shares))
        first, nearest = 0, (math.inf, min(slots, longest))
        for _ in range(_REACH):
            while math.gcd(slots, self._brief.coprime_with) != 1:
                slots += 1
            if slots > longest or (first and slots > max(2 * first, first + 32)):
                break
            taken = (rows @ required_slots(needed, slots) / groups.capacity).max(initial=0)
            overload = taken + self.reserved - slots
            # Failing a fit: a small overload, but not at any length.
            nearest = min(nearest, (overload / slots + 0.002 * slots, slots))
            if overload <= 0:
                first = first or slots
                # The default minimum of one slot each has no share to round.
                rounded = required_slots(shares, slots) @ (shares > 1e-9)
                if rounded <= _ROUNDING * shares.sum() * slots:
                    return slots, True
            # A longer frame never takes fewer slots, so none fits before these do.
            slots += max(1, math.ceil(overload))
        return first or nearest[1], bool(first)

    def covered_frame(self, least: int = 1) -> Frame:
        """Return a short frame that meets the minimums, or else the one that came closest."""
        tried: list[tuple[int, float, Frame]] = []
        too_short = least - 1
        for attempt in range(_TRIES):
            length, fits = self.promising(least)
            frame = self._covered(length)
            if frame.meets_minimums:
                return self._shortened(frame, too_short) if tried else frame
            too_short = length
            unserved = int(np.count_nonzero(frame.required[frame.counts == 0]))
            shortfall = np.maximum(self._needed - frame.counts / length, 0)
            # A longer frame must be clearly better to be worth its length.
            tried.append((unserved, shortfall @ shortfall * 1.1**attempt, frame))
            is_hopeless = not fits or frame.groups.loads(self._needed).max() > FULL
            is_fruitless = sum(each[0] == 0 for each in tried) >= _FRUITLESS_TRIES
            if not unserved and (is_hopeless or is_fruitless or frame.is_out_of_time):
                break
            fitted = np.minimum(frame.counts, frame.granted).sum() / frame.granted.sum()
            least = max(length + 1, math.ceil(length * max(1 / fitted, 1 + 0.05 * attempt)))
        return min(tried, key=lambda each: each[:2])[2]

    def _shortened(self, frame: Frame, too_short: int) -> Frame:
        """Bisect the last jump in length."""
        for _ in range(_BISECTIONS):
            works = frame.slots + self.reserved
            length = self.promising((too_short + works + 1) // 2)[0]
            if length >= works or frame.is_out_of_time:
                break
            shorter = self._covered(length)
            frame, too_short = (shorter, too_short) if shorter.meets_minimums else (frame, length)
        return frame

    def _covered(self, length: int) -> Frame:
        required, needed = (required_slots(each, length) for each in (self.shares, self._needed))
        return cover(Frame(self._brief, required, length - self.reserved, for_waits=needed))
