"""The one rate model: what a SINR carries, by Shannon's formula or by a table of rates.

An uncertain SINR is taken as logistic in its log, around the estimate, with a given variance.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError
from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.limits import check_limit
from wavefair.core.types import Floats
from wavefair.core.words import counted
from wavefair.models.radio import shannon

F = np.float32

MAX_TABLE_ROWS = 256  # eight times the rows of 5G's table; a choice may try each
NEPERS_PER_DB = math.log(10) / 10
SLOPE = math.pi / math.sqrt(3)
"""Of a logistic curve whose variance is 1."""

_ROUNDING = 1e-5  # a policy's SNRs have 32 bits, and the scorer's 64
# A float's leading bits are nearly its log, so they index the grid of expected rates. A shift
# keeps that many fewer of the 23 bits after the exponent, whose bias is 127.
_SINR_SHIFT = 18  # 32 steps an octave
_SINR_FIRST = (127 - 18) << 5  # from -54 dB
_SINR_STEPS = 44 << 5  # to 78 dB, which spans all that a table may hold
_VARIANCE_SHIFT = 21  # 4 steps an octave
_VARIANCE_FIRST = (127 - 12) << 2  # from a deviation of 0.07 dB
_VARIANCE_STEPS = 15 << 2  # to one of 12 dB
_SMOOTHED_STEPS = 33  # 3 dB, the usual gap between two rows

# The rows of a `curve`, after its edges.
STEPPED = 1  # the table's own rates
SMOOTH = 2  # a slope through them


class Shannon:
    """Every SINR carries ``log2(1 + SINR)``, so no rate is chosen and none is lost."""

    name = None
    least_sinr = 0.0
    grid = np.empty((0, _SINR_STEPS), F)

    def reached(self, sinr: Floats) -> Floats:
        return shannon(sinr)

    def delivered(self, sinr: Floats, sent: Floats) -> Floats:
        return shannon(sinr)

    def choose(self, sinr: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return shannon(sinr), np.ones_like(sinr)

    def steady_rate(self, sinr: Floats) -> Floats:
        return shannon(sinr).mean(axis=0, dtype=float)

    def curve(self, variance: float) -> Floats:
        return self.grid

    def __repr__(self) -> str:
        return "Shannon()"


@dataclass(frozen=True, eq=False, repr=False)
class RateTable:
    """The rates that a radio can choose from. A rate arrives only if its SINR is reached.

    Attributes
    ----------
    sinr_db, rate : (num_rows,)
        Each row's least SINR [dB] and its rate [bit/s/Hz]. Both rise from row to row.
    """

    sinr_db: ArrayLike
    rate: ArrayLike
    name: str = "your own"

    def __post_init__(self) -> None:
        try:
            rows = np.array([self.sinr_db, self.rate], float)
        except (TypeError, ValueError) as error:
            raise InputError("Give a rate table one sinr_db and one rate for each row.") from error
        if rows.ndim != 2 or not rows.size:
            raise InputError("the rate table has no rows. Give at least one sinr_db and rate.")
        check_limit("rates", rows.shape[1], MAX_TABLE_ROWS, "Keep those that the radio uses.")
        fault = first_fault(*rows)
        if fault:
            row, problem = fault
            raise InputError(f"rate table, row {row + 1}: {problem}")
        object.__setattr__(self, "sinr_db", rows[0])
        object.__setattr__(self, "rate", rows[1])

    def __repr__(self) -> str:
        sinr_db = np.asarray(self.sinr_db)
        rate = np.asarray(self.rate)
        return (
            f"RateTable({self.name!r}, {counted(len(rate), 'row')}: {rate[0]:.3g} to "
            f"{rate[-1]:.3g} bit/s/Hz at {sinr_db[0]:g} to {sinr_db[-1]:g} dB)"
        )

    @property
    def least_sinr(self) -> float:
        """Below this, nothing arrives."""
        return float(self._needs[0])

    def reached(self, sinr: Floats) -> Floats:
        """Return the highest rate that each SINR carries, or 0."""
        return self._rates[self._needs.searchsorted(sinr, "right")]

    def delivered(self, sinr: Floats, sent: Floats) -> Floats:
        """Return what arrives of the rates that were `sent`."""
        return sent * (self.reached(sinr) >= sent)

    def choose(self, sinr: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the rates that are expected to deliver most, and their chances of arriving."""
        rate = np.empty(sinr.size)
        chance = np.empty(sinr.size)
        _choose(self._needs, self._rates[1:], sinr.ravel(), variance.ravel(), rate, chance)
        return rate.reshape(sinr.shape), chance.reshape(sinr.shape)

    def steady_rate(self, sinr: Floats) -> Floats:
        """Return the mean that each user's best fixed row delivers, for (samples, users) SINRs."""
        chances = np.array([(sinr >= need).mean(axis=0) for need in self._needs])
        return (self._rates[1:, None] * chances).max(axis=0)

    def curve(self, variance: float) -> Floats:
        """Return the rates to plan on under this variance, for `to_rates`."""
        return self._curves[variance_step(F(variance))]

    @cached_property
    def grid(self) -> Floats:
        """The edges, then for each variance the rate that is expected to arrive at each SINR."""
        sent, chance = self._choices
        return np.vstack([self._edges, sent * chance]).astype(F)

    @cached_property
    def _needs(self) -> Floats:
        return 10 ** (np.asarray(self.sinr_db) / 10)

    @cached_property
    def _rates(self) -> Floats:
        return np.append(0.0, self.rate)

    @cached_property
    def _choices(self) -> tuple[Floats, Floats]:
        # Each SINR is the lowest of its step, so that an exact one never overrates its row.
        variance = _grid_values(_VARIANCE_FIRST + 0.5, _VARIANCE_STEPS, _VARIANCE_SHIFT)
        variance[0] = 0
        return self.choose(*np.meshgrid(_SINRS, variance))

    @cached_property
    def _edges(self) -> Floats:
        """The SINR within each step of the grid from which the next step's rate holds."""
        edges = np.full(_SINR_STEPS, np.finfo(F).max)
        needs = self._needs / (1 - _ROUNDING)
        edges[_SINRS.searchsorted(needs, "right") - 1] = needs
        return edges

    @cached_property
    def _curves(self) -> Floats:
        sent, chance = self._choices
        expected = sent * chance * (self.reached(_SINRS) > 0)
        # The ledger learns each user's chance, so the plan counts what is sent.
        inside = (self._needs[0] < _SINRS) & (2 * self._needs[-1] >= _SINRS)
        usual_chance = expected[:, inside].sum(axis=1) / sent[:, inside].sum(axis=1)
        planned = np.minimum(expected / usual_chance[:, None], self._rates[-1])
        padded = np.pad(planned, ((0, 0), (_SMOOTHED_STEPS // 2,) * 2), mode="edge")
        smooth = sliding_window_view(padded, _SMOOTHED_STEPS, axis=1).mean(axis=2) * (planned > 0)
        return np.stack(np.broadcast_arrays(self._edges, planned, smooth), axis=1).astype(F)


RateModel: TypeAlias = Shannon | RateTable


def first_fault(sinr_db: Floats, rate: Floats) -> tuple[int, str] | None:
    """Return the first row that a rate table cannot have, with the remedy."""
    for row, (need, carried) in enumerate(zip(sinr_db, rate, strict=True)):
        if not -50 <= need <= 70:
            return row, f"sinr_db is {need:g}; give -50 to 70 dB."
        if not 0 < carried <= 100:
            return row, (
                f"rate is {carried:g}; give above 0 and up to 100 bit/s/Hz "
                "(a rate in bit/s divided by the bandwidth in Hz)."
            )
        if row and need <= sinr_db[row - 1]:
            return row, (
                f"sinr_db is {need:g}, after {sinr_db[row - 1]:g}. "
                "Sort the rows by rising sinr_db, with one row for each."
            )
        if row and carried <= rate[row - 1]:
            return row, (
                f"rate is {carried:g}, after {rate[row - 1]:g}. "
                "A higher SINR must carry a higher rate: correct or delete the row."
            )
    return None


def _grid_values(first: float, steps: int, shift: int) -> Floats:
    return ((first + np.arange(steps)) * 2**shift).astype(np.int32).view(F).astype(float)


_SINRS = _grid_values(_SINR_FIRST, _SINR_STEPS, _SINR_SHIFT)


@lean_kernel
def _choose(
    needs: Floats, rates: Floats, sinr: Floats, variance: Floats, sent: Floats, chances: Floats
) -> None:
    for each in range(len(sinr)):
        estimate = max(sinr[each] * (1 - _ROUNDING), 1e-300)
        steepness = SLOPE / math.sqrt(variance[each] + 1e-300)
        best = -1.0
        for row in range(len(needs) - 1, -1, -1):
            if rates[row] < best:
                break
            chance = 1 / (1 + (needs[row] / estimate) ** steepness)
            if rates[row] * chance >= best:
                best = rates[row] * chance
                sent[each] = rates[row]
                chances[each] = chance


@inlined
def fast_shannon(sinr: np.float32) -> np.float32:
    """Return `shannon` to a relative 1e-4; the library's log does not vectorise."""
    bits = F(sinr + F(1)).view(np.int32)
    octave = np.int32(np.int32(bits >> 23) - 127)
    above = np.int32(np.int32(bits & 0x7FFFFF) | 0x3F800000).view(F) - F(1)
    x = sinr if sinr < F(0.5) else above
    tail = F(0.43662964) + x * (F(-0.21989989) + x * F(0.05631397))
    return F(octave) + x * (F(1.44251057) + x * (F(-0.71555429) + x * tail))


@inlined
def _step_of(grid: Floats, sinr: np.float32) -> np.uint32:
    bits: Any = F(sinr).view(np.int32)
    step = min(max((bits >> _SINR_SHIFT) - _SINR_FIRST, 0), _SINR_STEPS - 1)
    return np.uint32(step + (sinr > grid[0, np.uint32(step)]))


@inlined
def to_rates(curve: Floats, row: int, values: Floats) -> None:
    """Turn SINRs into the rates of one row of a model's `curve`, in place."""
    if len(curve):
        for each in range(len(values)):
            values[each] = curve[row, _step_of(curve, values[each])]
    else:
        for each in range(len(values)):
            values[each] = fast_shannon(values[each])


@inlined
def expected_rate(grid: Floats, sinr: np.float32, variance: np.float32) -> np.float32:
    """Return the rate that is expected to arrive, under the model whose `grid` this is."""
    if not len(grid):
        return fast_shannon(sinr)
    return grid[np.uint32(1 + variance_step(variance)), _step_of(grid, sinr)]


@lean_kernel
def variance_step(variance: np.float32) -> int:
    bits: Any = F(variance).view(np.int32)
    return min(max((bits >> _VARIANCE_SHIFT) - _VARIANCE_FIRST, 0), _VARIANCE_STEPS - 1)
