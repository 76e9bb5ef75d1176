"""`myopic-search`: `search` without look-ahead, weighted by what was delivered so far."""

from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.model.state import CellPolicy, CellState
from wavefair.cells.online.policies.baselines import fair_weights
from wavefair.core.types import Floats, Ints


def weights_so_far(state: CellState) -> tuple[Floats, Floats]:
    """Return the ledger's multipliers, and those plus the utility's slope, over the largest."""
    multipliers = state.prices.multipliers * ~state.is_hopeless
    weights = multipliers + (fair_weights(state) if state.fair else 1)
    weights *= state.prices.chance * ~state.ledger.is_silent
    return multipliers, weights / (weights.max() or 1)


class MyopicSearch(CellPolicy):
    """Searches each slot for the weights that the ledger gives, as in link scheduling."""

    joins_subbands = True

    def start(self, state: CellState) -> None:
        self._outlook = Outlook(state, len(state.subband_snr))

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        outlook = self._outlook
        self.multipliers, outlook.space.weights[:] = weights_so_far(state)
        outlook.space.curve[:] = state.rate_model.curve(state.usual_variance)
        outlook.load(0, state.subband_snr)
        outlook.propose(0, len(state.subband_snr), state.rng)
        return outlook.choose(0, state, state.prices.urgency)
