"""From a policy's powers and users to transmissions with rates, and back from what arrived."""

from collections.abc import Iterator
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wavefair.cells.knowledge.adaptation import Adaptation, OuterLoop
from wavefair.cells.model.rates import RateModel, RateTable, Shannon
from wavefair.cells.model.state import CellState
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints

RateSource: TypeAlias = RateTable | FilePath | None
"""A table, its file, the name of a standard one, or None for Shannon's formula."""

_EXACT = np.empty((0, 0, 0), np.float32)
_ALWAYS_BUSY = np.empty(0)
_OVER_BUDGET = 1 + 1e-6  # by rounding
_USUAL_STEP = 0.05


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

    def __init__(self, power_w: Floats, user: Ints, rate: Floats, sent: Floats) -> None:
        self.power_w, self.user, self.rate, self.sent = power_w, user, rate, sent

    def __iter__(self) -> Iterator[Any]:
        return iter((self.power_w, self.user, self.rate))

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __repr__(self) -> str:
        return f"Allocation({vars(self)})"


class Sending(NamedTuple):
    """A slot's transmissions, numbered as in its cells.

    Attributes
    ----------
    power, user, sent, chance : (num_subbands, num_aps)
    books : (2, num_users)
        What each user was promised, and what is taken to have arrived.
    """

    power: Floats
    user: Ints
    sent: Floats
    chance: Floats
    books: Floats


def rate_model_of(source: RateSource) -> RateModel:
    if source is None or isinstance(source, RateTable):
        return source or Shannon()
    if not isinstance(source, str | PathLike):
        raise InputError("Give rate_table a name, a path, or RateTable(sinr_db, rate).")
    from wavefair.formats.channels.users import read_rate_table

    return read_rate_table(source)


def send(
    state: CellState, adaptation: Adaptation | OuterLoop | None, power: Any, user: Any
) -> Sending:
    """Check a decision, and choose its rates."""
    snr, cells = state.subband_snr, state.cells
    shares, served = np.array(power, float, order="C"), np.array(user, np.int64, order="C")
    sinr, unsure = np.zeros((2, *snr.shape[:2]))
    variance = _EXACT if state.variance is None else state.variance
    backlog = _ALWAYS_BUSY if state.backlog is None else state.backlog
    if not (
        shares.shape == served.shape == sinr.shape and _allow(shares, served, cells.first, backlog)
    ):
        raise InputError(
            f"The policy returned powers {power} and users {user}. Return, for each of the "
            f"{len(cells.aps)} APs, a share of 0 to 1 and one of its own users."
        )
    usual = _predict(snr, variance, shares, served, sinr, unsure)
    if usual >= 0:
        state.usual_variance += (usual - state.usual_variance) * (
            _USUAL_STEP if state.usual_variance else 1
        )
    if adaptation is None:
        sent, chance = state.rate_model.choose(sinr, unsure)
    else:
        sent, chance = adaptation.choose(served, sinr, unsure)
    books = np.zeros((2, len(cells.users)))
    _promise(served, sent, chance, backlog, books)
    return Sending(shares, served, sent, chance, books)


def allocation_of(sending: Sending, state: CellState, p_max_w: Floats, shape: Any) -> Allocation:
    """Number a slot's transmissions as the caller does, whose gains have this shape."""
    bands, cells = len(sending.power), state.cells
    levels, user = np.zeros((2, bands, shape[-2])), np.full((bands, shape[-2]), -1)
    rate = np.zeros(shape[-1])
    _spread(sending[:3], (cells.aps, cells.users, p_max_w), levels, user, rate)
    at = slice(None) if len(shape) == 3 else 0
    return Allocation(levels[0, at], user[at], rate, levels[1, at])


@lean_kernel
def _allow(power: Floats, user: Ints, first: Ints, backlog: Floats) -> bool:
    """Say whether a decision is allowed, and silence the APs whose users are idle."""
    bands, aps = power.shape
    for ap in range(aps):
        total = 0.0
        for band in range(bands):
            level, served = power[band, ap], user[band, ap]
            if not (level == 0 or (level > 0 and first[ap] <= served < first[ap + 1])):
                return False
            total += level
            if level == 0 or (len(backlog) and backlog[served] <= 0):
                power[band, ap], user[band, ap] = 0, -1
        if total > bands * _OVER_BUDGET:
            return False
        for band in range(bands if total > bands else 0):
            power[band, ap] *= bands / total
    return True


@lean_kernel
def _predict(
    snr: Floats, variance: Floats, power: Floats, user: Ints, sinr: Floats, unsure: Floats
) -> float:
    """Write each transmission's SINR and the variance of its log; return their mean, or -1."""
    total, count = 0.0, 0
    for band in range(len(power)):
        for ap in range(power.shape[1]):
            served, interference, spread = user[band, ap], 1.0, 0.0
            if served < 0:
                continue
            for other in range(power.shape[1]):
                heard = power[band, other] * snr[band, other, served] * (other != ap)
                interference += heard
                spread += heard * heard * variance[band, other, served] if len(variance) else 0.0
            sinr[band, ap] = power[band, ap] * snr[band, ap, served] / interference
            if len(variance):
                unsure[band, ap] = variance[band, ap, served] + spread / interference**2
            total, count = total + unsure[band, ap], count + 1
    return total / count if count else -1.0


@lean_kernel
def _promise(user: Ints, sent: Floats, chance: Floats, backlog: Floats, books: Floats) -> None:
    for band in range(len(user)):
        for ap in range(user.shape[1]):
            served = user[band, ap]
            if served < 0:
                sent[band, ap] = 0
            else:
                books[0, served] += sent[band, ap] / len(user)
                books[1, served] += sent[band, ap] / len(user) * chance[band, ap]
    for each in range(len(backlog)):
        if books[0, each] > backlog[each]:
            books[0, each], books[1, each] = (
                backlog[each],
                books[1, each] / books[0, each] * backlog[each],
            )


@lean_kernel
def _spread(
    sending: tuple[Floats, Ints, Floats],
    places: tuple[Ints, Ints, Floats],
    levels: Floats,
    user: Ints,
    rate: Floats,
) -> None:
    (power, served, sent), (aps, users, p_max_w), bands = sending, places, len(user)
    for band in range(bands):
        for index in range(len(aps)):
            if served[band, index] >= 0:
                ap, each = aps[index], users[served[band, index]]
                levels[0, band, ap] = power[band, index] * p_max_w[ap] / bands
                levels[1, band, ap], user[band, ap] = sent[band, index], each
                rate[each] += sent[band, index] / bands
