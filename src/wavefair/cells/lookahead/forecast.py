"""Forecasts of every gain from its own past, with a model fitted to the trace at hand.

One autoregression is shared by all AP-user pairs. It assumes no Doppler shift or fading law,
and reports how far ahead it is worth trusting: not at all, when slots are independent.
"""

import numpy as np

from wavefair.cells.model.state import History
from wavefair.core.kernel import kernel
from wavefair.core.types import Bools, Floats, Ints

MOST_STEPS = 16  # strides ahead; each is a block of the plan

_ORDER = 12  # strides back that a forecast rests on
_CHANGE_PER_STRIDE = 0.085  # mean squared relative change; one block stands for a whole stride
_TRUSTED_ERROR = 0.5  # of the variance of a gain: beyond it, past slots stand in as well
# All pairs share the model, so a sample of them fits it, at a cost that does not grow.
_FITTED_PAIRS = 128
_FITTED_TIMES = 4


class Forecaster:
    """Predicts the SNR matrix 1, 2, 3... strides ahead.

    Attributes
    ----------
    stride
        Slots over which the channel changes a little.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.stride = 1
        self._rng = rng
        self._taps: Floats = np.zeros((0, 1))  # (steps ahead, strides back)
        self._error: Floats = np.zeros(0)
        self._next_fit = 0

    def predict(self, history: History, slots: int, subband: int) -> Floats:
        """Return this slot's SNRs, then the trusted forecasts within the next `slots`.

        The first is of `subband`, and each later one of the next subband.
        """
        if history.slots_seen >= self._next_fit:
            self._fit(history)
            self._next_fit = history.slots_seen + len(history)
        taps = self._taps[: round(slots / self.stride)]
        _, bands, *shape = history.ring.shape
        ring = history.ring.reshape(len(history.ring), bands, -1)
        rows = history.rows(self.stride * np.arange(taps.shape[1]))
        ahead = np.empty((len(taps) + 1, ring.shape[2]), np.float32)
        # A pair that is too new for the taps is taken to stay as it is.
        is_new = history.known_from > history.slots_seen - 1 - self.stride * (len(rows) - 1)
        _extrapolate(ring, rows, subband, taps, self._error, is_new.ravel(), ahead)
        return ahead.reshape(-1, *shape)

    def _fit(self, history: History) -> None:
        rows = history.rows(np.arange(len(history)))[:, None] * history.ring[0].size
        series = history.ring.take(rows + self._some_pairs(history)).astype(float)
        series = series[:, series.any(axis=0)]
        self._taps = np.zeros((0, 1))
        if len(series) < 4 or not series.size:
            return
        series /= series.mean(axis=0)
        self.stride = _stride(series)
        # A small network has few pairs, and makes up for them with more starting times.
        times = max(_FITTED_TIMES, min(len(series) // 2, _FITTED_TIMES * 64 // series.shape[1]))
        order = min(_ORDER, (len(series) - times) // self.stride, times * series.shape[1] // 8)
        if order < 1:
            return
        starts = np.linspace(0, len(series) - 1 - order * self.stride, times).astype(int)
        rows = series[starts + self.stride * np.arange(order + 1)[:, None]].reshape(order + 1, -1)
        coefficients = np.linalg.lstsq(rows[1:].T, rows[0], rcond=1e-10)[0]
        noise = np.square(rows[0] - coefficients @ rows[1:]).sum() / (rows.shape[1] - order)
        taps = _iterated(coefficients)
        # What is not yet known echoes through the same recursion as the latest sample.
        variance = noise * np.cumsum(np.append(1, taps[:-1, 0]) ** 2)
        trusted = variance < _TRUSTED_ERROR * series.var()
        self._taps = taps[trusted]
        self._error = np.sqrt(variance[trusted])

    def _some_pairs(self, history: History) -> Ints:
        is_known = history.known_from <= history.slots_seen - len(history)
        heard = np.flatnonzero(history.ring[history.rows(np.arange(1))] * is_known)
        return self._rng.permutation(heard)[:_FITTED_PAIRS]


@kernel
def _extrapolate(
    ring: Floats,
    rows: Ints,
    subband: int,
    taps: Floats,
    error: Floats,
    is_new: Bools,
    ahead: Floats,
) -> None:
    # The taps are large and alternate in sign, so the sums need 64 bits.
    _, bands, pairs = ring.shape
    mean = np.empty(pairs)
    expected = np.empty(pairs)
    for pair in range(pairs):
        ahead[0, pair] = ring[rows[0], subband % bands, pair]
    for step in range(len(taps)):
        band = (subband + 1 + step) % bands
        for pair in range(pairs):
            mean[pair] = 0
            expected[pair] = 0
        for back in range(len(rows)):
            tap = taps[step, back]
            past = ring[rows[back], band]
            for pair in range(pairs):
                mean[pair] += past[pair] * (1 / len(rows))
                expected[pair] += tap * past[pair]
        latest = ring[rows[0], band]
        for pair in range(pairs):
            # A deep fade is only as certain as the forecast, and no fade gains 20 dB.
            floor = 0.3 * error[step] * mean[pair]
            forecast = min(max(expected[pair], floor), 100 * mean[pair])
            ahead[step + 1, pair] = latest[pair] if is_new[pair] else forecast


def _stride(series: Floats) -> int:
    """Return the longest lag at which the mean squared relative change stays small."""
    # A full order is worth more than a long stride, once the history is long enough for one.
    longest = max(len(series) // (_ORDER + 1), min(len(series) // 6, 5), 1)
    lags = np.arange(1, longest + 1)
    starts = np.linspace(0, len(series) - 1 - lags[-1], _FITTED_TIMES).astype(int)
    later = series[starts]
    earlier = series[starts + lags[:, None]]
    change = np.square((later - earlier) / (later + earlier + 1e-30)).mean(axis=(1, 2))
    return max(1, int(np.count_nonzero(np.maximum.accumulate(change) < _CHANGE_PER_STRIDE)))


def _iterated(coefficients: Floats) -> Floats:
    """Return the taps that predict each of `MOST_STEPS` steps ahead from the same past."""
    order = len(coefficients)
    rows = np.vstack([np.zeros((MOST_STEPS, order)), np.eye(order)])  # the latest time first
    for row in range(MOST_STEPS - 1, -1, -1):
        rows[row] = coefficients @ rows[row + 1 : row + 1 + order]
    return rows[MOST_STEPS - 1 :: -1]
