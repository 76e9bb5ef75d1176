"""Who the users are, what they ask for and which AP serves them, while they come and go."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import check_min_rate, check_serving
from wavefair.core.errors import InputError
from wavefair.core.lists import places
from wavefair.core.types import Floats, Ints

PerUser: TypeAlias = ArrayLike | Mapping[Any, float] | None
"""One value for all, one for each of the first slot's users, or values by user id."""

_HANDOVER = 10 ** (1 / 10)  # another AP must be this much louder, or a user would go back and forth
_MEMORY_SLOTS = 2000
_FREE = -2  # in place of an AP that was asked for


class Roster:
    """Arrays follow the columns of the latest gains.

    Attributes
    ----------
    serving : (num_users,)
        Each user's AP, or -1 until it has heard that.
    listed_at : (num_users,)
        The slot in which each joined.
    mean_gain : (num_aps, num_users)
        Over the slots so far in which the user was heard. Old slots fade.
    """

    def __init__(
        self, aps: int, ids: Sequence[Hashable], serving_ap: PerUser, min_rate: PerUser
    ) -> None:
        self._aps = aps
        self._asked_aps = _by_id(serving_ap, ids, partial(check_serving, aps=aps))
        self._asked_rates = _by_id(min_rate, ids, check_min_rate)
        is_common = not isinstance(min_rate, Mapping | None) and not np.ndim(min_rate)
        self._common_rate = min_rate if is_common else np.nan
        self.ids: Sequence[Hashable] = ()
        self.serving: Ints = np.empty(0, np.int64)
        self.listed_at: Ints = np.empty(0, np.int64)
        self.mean_gain: Floats = np.empty((aps, 0))
        self._samples: Floats = np.empty(0)

    def enrol(self, ids: Sequence[Hashable], slot: int) -> Ints:
        """Take a new list of users, and return each one's former place, or -1."""
        if len(set(ids)) < len(ids):
            raise InputError("Two users have the same id; give each its own.")
        rates = [self._asked_rates.get(each, self._common_rate) for each in ids]
        min_rate = check_min_rate(rates, len(ids))
        aps = check_serving([self._asked_aps.get(each, -1) for each in ids], self._aps, len(ids))
        self._wanted = np.where([each in self._asked_aps for each in ids], aps, _FREE)
        was_at = places(ids, self.ids)
        self.ids, self.min_rate = ids, min_rate
        self.serving = np.append(self.serving, -1)[was_at]
        self.listed_at = np.append(self.listed_at, slot)[was_at]
        self._samples = np.append(self._samples, 0)[was_at]
        self.mean_gain = np.pad(self.mean_gain, ((0, 0), (0, 1)))[:, was_at]
        return was_at

    def listen(self, gain: Floats, *, reviews: bool) -> bool:
        """Admit the users that hear their AP at last, and say whether any user's AP changed.

        A review also hands users over to the AP that they have heard best on average.
        """
        is_heard = gain.any(axis=0)
        self._samples += is_heard
        self.mean_gain += (gain - self.mean_gain) * (
            is_heard / self._samples.clip(1, _MEMORY_SLOTS)
        )
        if not reviews and self.serving.min(initial=0) >= 0:
            return False
        users, mean = np.arange(len(self.ids)), self.mean_gain
        best = np.where(self._wanted == _FREE, mean.argmax(axis=0), self._wanted)
        present = mean[self.serving, users] * (self.serving >= 0)
        moves = (best >= 0) & (mean[best, users] > _HANDOVER * present) & (reviews | (present == 0))
        self.serving = np.where(moves, best, self.serving)
        return bool(moves.any())


def _by_id(
    values: PerUser, ids: Sequence[Hashable], check: Callable[..., Any]
) -> Mapping[Any, Any]:
    if isinstance(values, Mapping | None):
        return values or {}
    return dict(zip(ids, check(values, users=len(ids)), strict=True))
