"""From a policy's powers and users to transmissions with rates, and back from what arrived."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.knowledge.adaptation import Adaptation, OuterLoop
from wavefair.cells.model.rates import RateModel, RateTable, Shannon
from wavefair.cells.model.state import CellState
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted

RateSource: TypeAlias = RateTable | FilePath | None
"""A table, its file, the name of a standard one, or None for Shannon's formula."""

# Kernels take empty arrays in place of None.
_EXACT = np.empty((0, 0, 0), np.float32)
_ALWAYS_BUSY = np.empty(0)
_OVER_BUDGET = 1 + 1e-6  # by rounding
_USUAL_STEP = 0.05  # of the moving average of the variance, as for that of the rates


@dataclass(eq=False, repr=False)
class Allocation:
    """One slot's decision. It unpacks as ``power_w, user, rate``.

    Attributes
    ----------
    power_w, user : ([num_subbands,] num_aps)
        Transmit power [W], and the user that is served; -1 where an AP is silent.
    rate : (num_users,)
        What each user is sent [bit/s/Hz], as a mean over subbands: the chosen row of the rate
        table, or else the Shannon rate that is expected.
    sent : ([num_subbands,] num_aps)
        The same for each transmission.
    """

    power_w: Floats
    user: Ints
    rate: Floats
    sent: Floats

    def __iter__(self) -> Iterator[Any]:
        return iter((self.power_w, self.user, self.rate))

    def __getitem__(self, index: int | slice) -> Any:
        return tuple(self)[index]

    def __repr__(self) -> str:
        sending = np.count_nonzero(np.atleast_2d(self.user).max(axis=0) >= 0)
        return (
            f"Allocation({sending:,} of {counted(self.user.shape[-1], 'AP')} sending, "
            f"{self.power_w.sum():.3g} W, sum rate {self.rate.sum():.3g})"
        )


class Sending(NamedTuple):
    """A slot's transmissions, numbered as in its cells.

    Attributes
    ----------
    power, user, sent, chance : (num_subbands, num_aps)
    promised, delivered : (num_users,)
        What each user was sent, and what is taken to have arrived.
    """

    power: Floats
    user: Ints
    sent: Floats
    chance: Floats
    promised: Floats
    delivered: Floats


def rate_model_of(source: RateSource) -> RateModel:
    if source is None or isinstance(source, RateTable):
        return source or Shannon()
    if not isinstance(source, str | PathLike):
        raise InputError("Give rate_table a name, a path, or RateTable(sinr_db, rate).")
    from wavefair.cells.model.rate_files import read_rate_table  # the parser is slow to load

    return read_rate_table(source)


def send(
    state: CellState, adaptation: Adaptation | OuterLoop | None, power: ArrayLike, user: ArrayLike
) -> Sending:
    """Check a decision, and choose its rates."""
    snr = state.subband_snr
    cells = state.cells
    shares = np.array(power, float, order="C")
    served = np.array(user, np.int64, order="C")
    sinr = np.zeros(snr.shape[:2])
    sinr_variance = np.zeros(sinr.shape)
    variance = _EXACT if state.variance is None else state.variance
    backlog = _ALWAYS_BUSY if state.backlog is None else state.backlog
    has_shape = shares.shape == served.shape == sinr.shape
    if not (has_shape and _allow(shares, served, cells.first, backlog)):
        raise InputError(
            f"The policy returned powers {power!s} and users {user!s}. Return, for each of the "
            f"{len(cells.aps)} APs, a share of 0 to 1 and one of its own users. "
            f"With joins_subbands, give a row for each of the {len(snr)} subbands."
        )
    mean_variance = _predict(snr, variance, shares, served, sinr, sinr_variance)
    if mean_variance >= 0:
        step = _USUAL_STEP if state.usual_variance else 1
        state.usual_variance += (mean_variance - state.usual_variance) * step
    if adaptation is None:
        sent, chance = state.rate_model.choose(sinr, sinr_variance)
    else:
        sent, chance = adaptation.choose(served, sinr, sinr_variance)
    promised = np.zeros(len(cells.users))
    delivered = np.zeros(len(cells.users))
    _promise(served, sent, chance, backlog, promised, delivered)
    return Sending(shares, served, sent, chance, promised, delivered)


def allocation_of(
    sending: Sending, state: CellState, p_max_w: Floats, shape: tuple[int, ...]
) -> Allocation:
    """Number a slot's transmissions as the caller does, whose gains have this shape."""
    by_ap = len(sending.power), shape[-2]
    power_w = np.zeros(by_ap)
    user = np.full(by_ap, -1)
    rate = np.zeros(shape[-1])
    sent = np.zeros(by_ap)
    _renumber(sending, state.cells.aps, state.cells.users, p_max_w, power_w, user, rate, sent)
    if len(shape) == 3:
        return Allocation(power_w, user, rate, sent)
    return Allocation(power_w[0], user[0], rate, sent[0])


@lean_kernel
def _allow(power: Floats, user: Ints, first: Ints, backlog: Floats) -> bool:
    """Say whether a decision is allowed, and silence the APs whose users are idle."""
    bands, aps = power.shape
    for ap in range(aps):
        total = 0.0
        for band in range(bands):
            level = power[band, ap]
            served = user[band, ap]
            if not (level == 0 or (level > 0 and first[ap] <= served < first[ap + 1])):
                return False
            total += level
            if level == 0 or (len(backlog) and backlog[served] <= 0):
                power[band, ap] = 0
                user[band, ap] = -1
        if total > bands * _OVER_BUDGET:
            return False
        if total > bands:
            for band in range(bands):
                power[band, ap] *= bands / total
    return True


@lean_kernel
def _predict(
    snr: Floats, variance: Floats, power: Floats, user: Ints, sinr: Floats, sinr_variance: Floats
) -> float:
    """Write each transmission's SINR and the variance of its log; return their mean, or -1."""
    total = 0.0
    count = 0
    for band in range(len(power)):
        for ap in range(power.shape[1]):
            served = user[band, ap]
            if served < 0:
                continue
            interference = 1.0
            spread = 0.0  # the variance of the interference
            for other in range(power.shape[1]):
                heard = power[band, other] * snr[band, other, served] * (other != ap)
                interference += heard
                if len(variance):
                    spread += heard * heard * variance[band, other, served]
            sinr[band, ap] = power[band, ap] * snr[band, ap, served] / interference
            if len(variance):
                sinr_variance[band, ap] = variance[band, ap, served] + spread / interference**2
            total += sinr_variance[band, ap]
            count += 1
    return total / count if count else -1.0


@lean_kernel
def _promise(
    user: Ints, sent: Floats, chance: Floats, backlog: Floats, promised: Floats, delivered: Floats
) -> None:
    """Sum what each user is sent and is expected to receive, up to its backlog."""
    for band in range(len(user)):
        for ap in range(user.shape[1]):
            served = user[band, ap]
            if served < 0:
                sent[band, ap] = 0
            else:
                promised[served] += sent[band, ap] / len(user)
                delivered[served] += sent[band, ap] / len(user) * chance[band, ap]
    for each in range(len(backlog)):
        if promised[each] > backlog[each]:
            delivered[each] = delivered[each] / promised[each] * backlog[each]
            promised[each] = backlog[each]


@lean_kernel
def _renumber(
    sending: Sending,
    aps: Ints,
    users: Ints,
    p_max_w: Floats,
    power_w: Floats,
    user: Ints,
    rate: Floats,
    sent: Floats,
) -> None:
    """Write the last four, which are the arrays of an `Allocation`."""
    bands = len(user)
    for band in range(bands):
        for cell in range(len(aps)):
            if sending.user[band, cell] < 0:
                continue
            ap = aps[cell]
            served = users[sending.user[band, cell]]
            power_w[band, ap] = sending.power[band, cell] * p_max_w[ap] / bands
            user[band, ap] = served
            sent[band, ap] = sending.sent[band, cell]
            rate[served] += sending.sent[band, cell] / bands
