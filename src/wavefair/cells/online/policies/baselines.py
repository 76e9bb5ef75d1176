"""The slides' baselines: proportional-fair user selection, then a rule for the powers."""

import numpy as np

from wavefair.cells.model.state import CellPolicy, CellState
from wavefair.core.kernel import kernel
from wavefair.core.types import Bools, Floats, Ints
from wavefair.models.radio import user_rates

ITLINQ_MARGIN = 10 ** (25 / 10)  # 25 dB, with the exponent below as in the ITLinQ baseline
ITLINQ_EXPONENT = 0.5
ITERATIONS = 100  # of WMMSE and FPLinQ, the same for both


def fair_weights(state: CellState) -> Floats:
    """Return the slope of the log of each user's moving average, which may still be 0."""
    weights = 1 / (state.average + 1e-6)
    return weights if state.backlog is None else weights * (state.backlog > 0)


def is_servable(state: CellState) -> Bools:
    """Who could decode on this subband alone, and is not left to rest after a run of losses.

    The average of any other user stays at 0, so proportional fairness would choose it for ever.
    """
    own = state.snr[state.cells.ap_of, np.arange(len(state.average))]
    return (own > state.rate_model.least_sinr) & (state.prices.chance > 0)


def fair_ratios(state: CellState) -> Floats:
    """Return each user's rate with every AP at full power, over its moving average."""
    full = np.ones((1, len(state.snr)), np.float32)
    rates = user_rates(state.snr, state.cells.membership, full)[0]
    return rates * fair_weights(state) * is_servable(state)


def best_that_decode(state: CellState, power: Floats, score: Floats) -> Ints:
    """Return each AP's user of highest score, of those that decode at these powers if any do."""
    least_sinr = state.rate_model.least_sinr
    if not least_sinr:
        return state.cells.best_users(score)
    heard = state.snr * power[:, None]
    signal = (heard * state.cells.membership).sum(axis=0)
    decodes = signal > least_sinr * (1 + heard.sum(axis=0) - signal)
    return state.cells.best_users(np.where(decodes & (score > 0), score, -1 / (1 + score)))


class FullReuse(CellPolicy):
    """Every AP sends at full power."""

    takes_reports_as_exact = True

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        ratios = fair_ratios(state)
        user = state.cells.best_users(ratios)
        snr = np.ascontiguousarray(state.snr[:, user], float)
        is_on = ratios[user] > 0  # an AP with nobody to serve disturbs nobody
        snr *= np.outer(is_on, is_on)
        power = self.powers(snr, ratios[user], fair_weights(state)[user]) * is_on
        return power, best_that_decode(state, power, ratios)

    def powers(self, snr: Floats, ratios: Floats, weights: Floats) -> Floats:
        """Return the powers, where ``snr[a, b]`` runs from AP a to the user that AP b chose."""
        return np.ones(len(snr))


class ItLinQ(FullReuse):
    """In order of ratio, an AP joins if it causes and suffers little enough interference."""

    def powers(self, snr: Floats, ratios: Floats, weights: Floats) -> Floats:
        tolerated = ITLINQ_MARGIN * snr.diagonal() ** ITLINQ_EXPONENT
        power = np.zeros(len(snr))
        worst = np.zeros(len(snr))  # the most interference to or from an AP that is on
        for ap in np.argsort(-ratios, kind="stable"):
            if worst[ap] <= tolerated[ap]:
                power[ap] = 1
                worst = np.maximum(worst, np.maximum(snr[ap], snr[:, ap]))
        return power


class Wmmse(FullReuse):
    """Weighted minimum mean-square error iterations, with proportional-fair weights."""

    def powers(self, snr: Floats, ratios: Floats, weights: Floats) -> Floats:
        power = np.minimum(_best_amplitudes(snr, weights), 1) ** 2
        return np.where(power > 1e-15, power, 0)


class FpLinQ(FullReuse):
    """Fractional programming on relaxed powers, then each AP fully on or off."""

    def powers(self, snr: Floats, ratios: Floats, weights: Floats) -> Floats:
        # The surrogate is a parabola in the amplitude, so "on" wins when its peak is past a half.
        return (_best_amplitudes(snr, weights) > 0.5).astype(float)


@kernel
def _best_amplitudes(snr: Floats, weights: Floats) -> Floats:
    """Iterate from full power, and return each amplitude's last best value before clipping.

    With one antenna, WMMSE and the quadratic transform of FPLinQ take the same steps.
    """
    count = len(weights)
    best = np.empty(count)
    pull = np.empty(count)
    price = np.empty(count)
    interference = np.empty(count)
    for ap in range(count):
        best[ap] = 1.0
    for _ in range(ITERATIONS):
        for ap in range(count):
            interference[ap] = 1.0
        for ap in range(count):
            power = min(best[ap], 1.0) ** 2
            for other in range(count):
                interference[other] += power * snr[ap, other] if other != ap else 0.0
        for ap in range(count):
            amplitude = min(best[ap], 1.0)
            signal = amplitude**2 * snr[ap, ap]
            pull[ap] = weights[ap] * amplitude * snr[ap, ap] / interference[ap]
            price[ap] = weights[ap] * signal / (interference[ap] * (signal + interference[ap]))
        for ap in range(count):
            cost = 1e-300
            for other in range(count):
                cost += price[other] * snr[ap, other]
            best[ap] = max(pull[ap] / cost, 1e-60)  # from exactly 0 it could never recover
    return best
