"""Who the users are, what they ask for and which AP serves them, while they come and go."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import check_min_rate, check_power, check_serving, shaped
from wavefair.core.errors import InputError
from wavefair.core.kernel import simd_kernel
from wavefair.core.lists import places, reordered
from wavefair.core.types import Floats, Ints

PerUser: TypeAlias = ArrayLike | Mapping[Any, float] | None
"""One value for all, one for each of the first slot's users, or values by user id."""

_HANDOVER = 10 ** (1 / 10)  # another AP must be this much louder, or a user would go back and forth
_MEMORY_SLOTS = 2000  # of a mean gain: many fades, yet a user that moves is handed over
_FREE = -2  # in place of an AP that was asked for


class Roster:
    """Arrays follow the columns of the latest gains.

    Attributes
    ----------
    serving : (num_users,)
        Each user's AP, or -1 until it has heard that.
    listed_at : (num_users,)
        The slot in which each joined.
    mean_snr : (num_aps, num_users)
        Over the slots so far in which the user was heard. Old slots fade.
    """

    def __init__(
        self,
        aps: int,
        ids: Sequence[Hashable],
        serving_ap: PerUser,
        min_rate: PerUser,
        noise_w: PerUser,
    ) -> None:
        self._aps = aps
        self._asked_aps = _by_id(serving_ap, ids, partial(check_serving, aps=aps))
        self._asked_rates = _by_id(min_rate, ids, check_min_rate)
        self._common_rate = cast(float, min_rate) if _is_common(min_rate) else np.nan
        self._noises_w = noise_w
        if not _is_common(noise_w):
            self._noises_w = _by_id(
                noise_w, ids, lambda given, users: shaped("noise_w", given, (users,))
            )
        self.ids: Sequence[Hashable] = ()
        self.serving: Ints = np.empty(0, np.int64)
        self.listed_at: Ints = np.empty(0, np.int64)
        self.mean_snr: Floats = np.empty((aps, 0))
        self._slots_heard: Floats = np.empty(0)
        self._step: Floats = np.empty(0)  # scratch space

    def noise_w(self, ids: Sequence[Hashable]) -> Floats:
        """Return these users' noise powers."""
        known = self._noises_w
        if not isinstance(known, Mapping):
            return np.full(len(ids), check_power("noise_w", known))  # type: ignore[arg-type]
        for each in ids:
            if each not in known:
                raise InputError(f"noise_w has no value for user {each!r}. Give it by id for all.")
        noise_w = [check_power("noise_w", known[each]) for each in ids]
        return np.array(noise_w, float)

    def enrol(self, ids: Sequence[Hashable], slot: int) -> Ints:
        """Take a new list of users, and return each one's former place, or -1."""
        if len(set(ids)) < len(ids):
            raise InputError("Two users have the same id; give each its own.")
        rates = [self._asked_rates.get(each, self._common_rate) for each in ids]
        min_rate = check_min_rate(rates, len(ids))
        aps = check_serving([self._asked_aps.get(each, -1) for each in ids], self._aps, len(ids))
        self._wanted = np.where([each in self._asked_aps for each in ids], aps, _FREE)
        was_at = places(ids, self.ids)
        self.ids = ids
        self.min_rate = min_rate
        self.serving = reordered(self.serving, was_at, new=-1)
        self.listed_at = reordered(self.listed_at, was_at, new=slot)
        self.mean_snr = reordered(self.mean_snr, was_at)
        self._slots_heard = reordered(self._slots_heard, was_at)
        self._step = np.empty(len(ids))
        self._all_served = False
        return was_at

    def listen(self, snr: Floats, *, reviews: bool) -> bool:
        """Admit the users that hear their AP at last, and say whether any user's AP changed.

        A review also hands users over to the AP that they have heard best on average.
        """
        _average(snr, self.mean_snr, self._slots_heard, self._step)
        if not reviews and self._all_served:
            return False
        users = np.arange(len(self.ids))
        mean = self.mean_snr
        best = np.where(self._wanted == _FREE, mean.argmax(axis=0), self._wanted)
        present = mean[self.serving, users] * (self.serving >= 0)
        moves = (best >= 0) & (mean[best, users] > _HANDOVER * present) & (reviews | (present == 0))
        self.serving = np.where(moves, best, self.serving)
        self._all_served = self.serving.min(initial=0) >= 0
        return bool(moves.any())


@simd_kernel
def _average(snr: Floats, mean: Floats, counts: Floats, steps: Floats) -> None:
    bands, aps, users = snr.shape
    for user in range(users):
        steps[user] = 0
    for band in range(bands):
        for ap in range(aps):
            for user in range(users):
                steps[user] += snr[band, ap, user]
    for user in range(users):
        counts[user] += steps[user] > 0
        steps[user] = (steps[user] > 0) / min(max(counts[user], 1), _MEMORY_SLOTS)
    for ap in range(aps):
        for user in range(users):
            mean[ap, user] *= 1 - steps[user]
        for band in range(bands):
            for user in range(users):
                mean[ap, user] += steps[user] / bands * snr[band, ap, user]


def _is_common(values: PerUser) -> bool:
    return not isinstance(values, Mapping | None) and not np.ndim(values)


def _by_id(
    values: PerUser, ids: Sequence[Hashable], check: Callable[..., Floats | Ints]
) -> Mapping[Hashable, float]:
    if isinstance(values, Mapping | None):
        return values or {}
    return dict(zip(ids, check(values, users=len(ids)), strict=True))
