"""What a policy may know when it decides: the cells, the goal, this slot and the past."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.rates import RateModel
from wavefair.core.demand import Prices
from wavefair.core.ledger import Ledger
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted
from wavefair.models.arrays import Weights

HISTORY_SLOTS = 160  # what forecasts are fitted to; every slot costs a copy of all gains
AVERAGING = 0.05  # the factor of the moving average in the slides' proportional fairness
_USUAL_WAIT = 100  # slots: the stretch over which proportional fairness is taken
_USUAL_WAIT_PER_USER = 10  # so that the users of a crowded AP can still wait for a good fade


@dataclass(frozen=True, eq=False)
class Cells:
    """The APs that have a user, and the users that have heard their AP, sorted by AP.

    Policies number APs and users by their places here, so they never meet an empty cell.

    Attributes
    ----------
    aps, users : (num_aps,), (num_users,)
        The input's index of each.
    ap_of : (num_users,)
        Each user's AP.
    first : (num_aps + 1,)
        AP ``a`` serves the users ``first[a]`` to ``first[a + 1] - 1``.
    """

    aps: Ints
    users: Ints
    ap_of: Ints
    first: Ints

    @classmethod
    def from_serving(cls, serving_ap: Ints) -> Self:
        """Group users by their AP, leaving out those whose AP is -1."""
        users = np.argsort(serving_ap, kind="stable")[np.count_nonzero(serving_ap < 0) :]
        aps, first, ap_of = np.unique(serving_ap[users], return_index=True, return_inverse=True)
        return cls(aps, users, ap_of, np.append(first, len(users)))

    @cached_property
    def load(self) -> Ints:
        """Each AP's number of users."""
        return np.diff(self.first)

    @cached_property
    def crowd(self) -> Floats:
        """The number of users of each user's AP."""
        return self.load[self.ap_of].astype(float)

    @cached_property
    def most_users(self) -> int:
        return int(self.load.max(initial=0))

    @cached_property
    def membership(self) -> Floats:
        """(num_aps, num_users): 1 where the AP serves the user."""
        return (self.ap_of == np.arange(len(self.aps))[:, None]).astype(np.float32)

    def snr(self, channels: Channels, slot: int) -> Floats:
        """Return a slot's (num_subbands, num_aps, num_users) SNRs for these cells."""
        snr = np.multiply(channels.bands[slot], channels.snr_per_gain, dtype=float)
        return snr[:, self.aps[:, None], self.users].astype(np.float32, order="C")

    def best_users(self, score: Floats) -> Ints:
        """Return each AP's user of highest (num_users,) score."""
        return np.lexsort((-score, self.ap_of))[self.first[:-1]]

    def __repr__(self) -> str:
        return f"Cells({counted(len(self.aps), 'AP')}, {counted(len(self.users), 'user')})"


class History:
    """The latest `HISTORY_SLOTS` SNRs.

    Attributes
    ----------
    ring : (HISTORY_SLOTS, num_subbands, num_aps, num_users)
    known_from : (num_aps, num_users)
        The count of slots at which each pair's record starts. Its first value stands in before.
    """

    def __init__(self, bands: int, aps: int, users: int) -> None:
        self.ring = np.empty((HISTORY_SLOTS, bands, aps, users), np.float32)
        self.known_from = np.zeros((aps, users), np.int64)
        self.slots_seen = 0

    def regrouped(self, aps_were: Ints, users_were: Ints, snr: Floats) -> "History":
        """Return the record for other APs and users, which were at these places or are new: -1."""
        new = History(*snr.shape)
        new.ring[:] = snr
        new.known_from[:] = self.slots_seen
        new.slots_seen = self.slots_seen
        aps, users = np.ix_(aps_were >= 0, users_were >= 0)
        new.ring[:, :, aps, users] = self.ring[:, :, aps_were[aps], users_were[users]]
        new.known_from[aps, users] = self.known_from[aps_were[aps], users_were[users]]
        return new

    def __len__(self) -> int:
        return min(self.slots_seen, HISTORY_SLOTS)

    def __repr__(self) -> str:
        return f"History({counted(len(self), 'slot')})"

    @property
    def next(self) -> Floats:
        """Where the next slot's SNRs go; `slots_seen` then counts it."""
        return self.ring[self.slots_seen % HISTORY_SLOTS]

    def rows(self, ages: Ints) -> Ints:
        """Return the places in `ring` of `ages` slots ago."""
        return (self.slots_seen - 1 - ages) % HISTORY_SLOTS

    def back(self, ages: Ints, subbands: Ints | int = 0) -> Floats:
        """Return the (num_aps, num_users) matrices of `ages` slots ago, each of one subband."""
        return self.ring[self.rows(ages), subbands]


def rate_alone(model: RateModel, snr: Floats) -> Floats:
    """Return rates without interference from (..., num_subbands, num_users) SNRs.

    Power is spread evenly, or put on the best subband if that carries more.
    """
    bands = snr.shape[-2]
    pooled = model.reached(bands * snr.max(axis=-2)) / bands
    return np.maximum(model.reached(snr).mean(axis=-2), pooled)


def hopeless_users(alone: Floats, min_rate: Floats, cells: Cells) -> Bools:
    """Who cannot get its minimum even from all slots at its rate `alone`, without interference.

    Where everyone asks too much, only those count who alone fall behind a typical equal share.
    """
    asks = min_rate > 0
    part = alone / np.where(asks, min_rate, 1) * (1 + 1e-6)  # SNRs have 32 bits
    if not (asks & (part < 1)).any():
        return np.zeros(len(asks), bool)
    return asks & (part < min(1, np.median((part / cells.load[cells.ap_of])[asks])))


def usual_wait(cells: Cells) -> Ints:
    """Return each user's default longest wait [slots]."""
    return np.maximum(_USUAL_WAIT, _USUAL_WAIT_PER_USER * cells.load[cells.ap_of])


@dataclass(eq=False, repr=False, kw_only=True)
class CellState:
    """One slot as a policy sees it. Arrays follow the numbering of `cells`.

    Attributes
    ----------
    min_rate : (num_users,)
        Minimum mean rate [bit/s/Hz]; 0 for none.
    slack_cost
        The cost A of ``A / 2 * shortfall ** 2``; None when minimums come first.
    fair
        Whether the utility is the sum of log rates, rather than of rates.
    snr : (num_aps, num_users)
        The received power over noise at full power, as best known, on the subband to decide.
    subband, subband_snr : int, (num_subbands, num_aps, num_users)
        Which subband that is, and the SNRs of all, with power spread evenly.
    variance : (num_subbands, num_aps, num_users)
        That of the natural log of each SNR; None if they are exact.
    rate_model, usual_variance
        What turns a SINR into a rate, and the variance of the log of recent transmissions' SINRs.
    backlog : (num_users,)
        What waits for each user [bit/s/Hz times slots]; None if all always have data.
    history
        This slot and those before it, warm-up included.
    average : (num_users,)
        Moving average of the rates, warm-up included.
    delivered : (num_users,)
        Sum of the rates over the `elapsed` scored slots before this one.
    recent : (slots, num_users)
        The rates of the latest scored slots, in a ring: slot t is row ``t % slots``.
    user_ids
        They stay the same when other users join or leave.
    remaining
        Slots left, this one included; None without a horizon.
    ledger, prices
        What each user is owed and by when, and what serving it is worth in this slot.
    is_hopeless : (num_users,)
        Whose minimum is out of reach even alone, by the mean gains so far.
    is_faint : (num_users,)
        Who usually receives only if its AP moves power from other subbands to its own.
    """

    cells: Cells
    user_ids: list[Hashable]
    min_rate: Floats
    slack_cost: float | None
    fair: bool
    rng: np.random.Generator
    rate_model: RateModel
    snr: Floats
    subband_snr: Floats
    history: History
    average: Floats
    delivered: Floats
    recent: Floats
    ledger: Ledger
    prices: Prices = field(init=False)
    is_hopeless: Bools = field(init=False)
    is_faint: Bools = field(init=False)
    subband: int = 0
    variance: Floats | None = None
    usual_variance: float = 0.0
    backlog: Floats | None = None
    elapsed: int = 0
    remaining: int | None = None

    def __repr__(self) -> str:
        aps = counted(len(self.cells.aps), "AP")
        users = counted(len(self.cells.users), "user")
        return f"CellState(scored slot {self.elapsed:,}, {aps}, {users})"


def turns_of_the_faint(state: CellState) -> Bools:
    """Which faint users are due. No plan holds them, so they take whole turns."""
    ledger = state.ledger
    is_behind = ledger.owed > ledger.minimum * (ledger.slots_left - state.cells.crowd)
    has_turn = state.fair & (ledger.waited >= state.cells.crowd - 1)
    is_due = np.where(state.min_rate > 0, is_behind, False) | has_turn
    return state.is_faint & is_due & ~(state.is_hopeless | ledger.is_silent)


class CellPolicy(Protocol):
    """Decides one slot. Only `decide` is required: a member that is left out has its default.

    Any object with `decide` will do. A subclass inherits the defaults, which satisfies a type
    checker too.

    Attributes
    ----------
    name
        What results and comparisons call the policy. By default it is the name of its class.
    joins_subbands
        Whether one call of `decide` settles all subbands. Otherwise there is a call for each.
    takes_reports_as_exact
        Whether the policy is shown the latest reports as they are, and has its rates chosen by
        the usual outer loop. Otherwise it is shown predictions, with their variances, and each
        rate is the one that is expected to deliver most. It is read before the first slot.
    report_weights
        The weights of a `learned-reports` model, which then corrects those predictions. They are
        read before the first slot.
    multipliers : (num_users,)
        What each user's minimum adds to its weight. They are only read, to be reported.
    """

    name: str | None = None
    joins_subbands: bool = False
    takes_reports_as_exact: bool = False
    report_weights: Weights | None = None
    multipliers: Floats | float = 0.0

    def start(self, state: CellState) -> None:
        """Prepare for these cells: before the first decision, and when users come, go or move."""
        return

    @abstractmethod
    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        """Return each AP's share of full power, from 0 to 1, and the user that it serves.

        Under `joins_subbands` both are (num_subbands, num_aps), and it is an AP's mean share that
        is at most 1.
        """
