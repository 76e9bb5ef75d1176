"""`myopic-search`: `search` without look-ahead, weighted by what was delivered so far."""

from wavefair.cells.lookahead.outlook import Outlook
from wavefair.cells.lookahead.proposers import SearchProposer
from wavefair.cells.model.state import CellState
from wavefair.cells.online.policies.baselines import fair_weights
from wavefair.core.types import Floats, Ints


class MyopicSearch:
    """Each weight is the utility's slope plus the ledger's multiplier, as in link scheduling."""

    def start(self, state: CellState) -> None:
        self._outlook = Outlook(state.cells, 1)

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        outlook, prices = self._outlook, state.prices
        self.multipliers = prices.multipliers * ~state.is_hopeless
        weights = self.multipliers + (fair_weights(state) if state.fair else 1)
        weights *= prices.chance * ~state.ledger.is_silent
        outlook.space.weights[:] = weights / (weights.max() or 1)
        outlook.load(0, state.snr[None])
        outlook.propose(SearchProposer(), 0, 1, state.rng)
        return outlook.choose(0, prices.urgency)
