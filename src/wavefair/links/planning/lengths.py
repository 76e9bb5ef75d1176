"""The search for a frame length that suits the minimums."""

import math
from dataclasses import dataclass

import numpy as np

from wavefair.core.limits import MAX_LINK_SLOTS, MAX_SLOTS
from wavefair.core.types import Floats
from wavefair.links.model.minimums import required_slots
from wavefair.links.planning.covering import cover
from wavefair.links.planning.frames import Frame
from wavefair.links.proofs.capacity import FULL, Groups, fullest_groups
from wavefair.links.radio.interference import Interference

_TRIES, _FRUITLESS_TRIES, _BISECTIONS = 10, 4, 4
_REACH = 1000  # how many lengths are examined for each try
_ROUNDING = 1.05  # how far rounding up may inflate the minimums, if a longer frame avoids it


@dataclass(frozen=True, eq=False)
class Lengths:
    """The lengths that a frame may have. They include its `reserved` slots."""

    interference: Interference
    groups: Groups
    shares: Floats
    reserved: int = 0
    coprime_with: int = 1

    @classmethod
    def of(
        cls,
        interference: Interference,
        groups: Groups,
        shares: Floats,
        reserved: int,
        coprime_with: int,
    ) -> "Lengths":
        asked = shares * interference.usable
        return cls(
            interference, fullest_groups(interference, groups, asked), asked, reserved, coprime_with
        )

    def promising(self, least: int = 1) -> tuple[int, bool]:
        """Return the next length at which rounding overloads no group, and whether there is one.

        A group that is overloaded at any length only has to serve each of its links once.
        """
        groups, shares = self.groups, self.shares
        once = math.ceil(groups.loads((shares > 0).astype(np.float64)).max())
        least = max(least, max(once, 1) + self.reserved)
        longest = min(MAX_SLOTS, MAX_LINK_SLOTS // len(shares))
        groups = groups.where(groups.loads(shares) <= FULL)
        rows = groups.members.to_matrix(len(shares))
        first, nearest = 0, (math.inf, min(least, longest))
        for slots in range(least, min(least + _REACH, longest + 1)):
            if first and slots > max(2 * first, first + 32):
                break
            if math.gcd(slots, self.coprime_with) != 1:
                continue
            required = required_slots(shares, slots)
            overload = (rows @ required / groups.capacity).max(initial=0) - (slots - self.reserved)
            # Failing a fit: a small overload, but not at any length.
            nearest = min(nearest, (overload / slots + 0.002 * slots, slots))
            if overload <= 0:
                first = first or slots
                # The default minimum of one slot each has no share to round.
                if required @ (shares > 1e-9) <= _ROUNDING * shares.sum() * slots:
                    return slots, True
        return first or nearest[1], bool(first)

    def covered_frame(self, *, least: int = 1, seed: int = 0, deadline: float = math.inf) -> Frame:
        """Return a short frame that meets the minimums, or else the one that came closest."""
        tried: list[tuple[int, float, Frame]] = []
        too_short = least - 1
        for attempt in range(_TRIES):
            length, fits = self.promising(least)
            frame = self._covered(length, seed, deadline)
            if frame.meets_minimums:
                return self._shortened(frame, too_short) if tried else frame
            too_short = length
            unserved = int(np.count_nonzero(frame.required[frame.counts == 0]))
            shortfall = np.maximum(self.shares - frame.counts / length, 0)
            # A longer frame must be clearly better to be worth its length.
            tried.append((unserved, shortfall @ shortfall * 1.1**attempt, frame))
            is_hopeless = not fits or frame.groups.loads(self.shares).max() > FULL
            is_fruitless = sum(each[0] == 0 for each in tried) >= _FRUITLESS_TRIES
            if not unserved and (is_hopeless or is_fruitless or frame.is_late):
                break
            fitted = np.minimum(frame.counts, frame.granted).sum() / frame.granted.sum()
            least = max(length + 1, math.ceil(length * max(1 / fitted, 1 + 0.05 * attempt)))
        return min(tried, key=lambda each: each[:2])[2]

    def _shortened(self, frame: Frame, too_short: int) -> Frame:
        """Bisect the last jump in length."""
        for _ in range(_BISECTIONS):
            works = frame.slots + self.reserved
            length = self.promising((too_short + works + 1) // 2)[0]
            if length >= works or frame.is_late:
                break
            shorter = self._covered(length, frame.seed, frame.deadline)
            frame, too_short = (shorter, too_short) if shorter.meets_minimums else (frame, length)
        return frame

    def _covered(self, length: int, seed: int, deadline: float) -> Frame:
        required, usable = required_slots(self.shares, length), length - self.reserved
        return cover(Frame(self.interference, self.groups, required, usable, seed, deadline))
