"""The one place that reads a policy's members, and gives those that it lacks their defaults."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.model.state import CellPolicy, Cells, CellState
from wavefair.cells.online.policies import POLICIES
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.policies import checked_member, make_policy, name_of
from wavefair.core.types import Floats
from wavefair.models.arrays import Weights
from wavefair.models.store import Model


class PolicyDriver:
    """Makes the policy that was chosen, and calls it as `CellPolicy` says."""

    def __init__(self, choice: str | CellPolicy, model: Model | FilePath | None) -> None:
        self.name = name_of(choice)
        self._policy: CellPolicy = make_policy(POLICIES, choice, model=model)
        self._is_built_in = isinstance(choice, str) and choice in POLICIES
        self._started: Cells | None = None  # the cells that the policy knows

    @property
    def takes_reports_as_exact(self) -> bool:
        return getattr(self._policy, "takes_reports_as_exact", CellPolicy.takes_reports_as_exact)

    @property
    def report_weights(self) -> Weights | None:
        weights = getattr(self._policy, "report_weights", CellPolicy.report_weights)
        if weights is not None and not (isinstance(weights, Mapping) and "edge" in weights):
            raise InputError(
                "The policy's report_weights are not those of a learned-reports model. "
                "Load its file with safetensors.numpy.load_file."
            )
        return weights

    def multipliers(self, cells: Cells) -> Floats | float:
        """Return those of the users of `cells`; 0 until the policy has decided for them."""
        if self._started is not cells:
            return 0.0
        found = getattr(self._policy, "multipliers", CellPolicy.multipliers)
        return checked_member("multipliers", found, len(cells.users)) if np.ndim(found) else found

    def decide(self, state: CellState) -> tuple[ArrayLike, ArrayLike]:
        """Return (num_subbands, num_aps) powers and users, which are yet to be checked."""
        snr = state.subband_snr
        if not self._is_built_in:  # it may write to what it is shown
            state.subband_snr = snr.copy()
        state.snr = state.subband_snr[0]
        if self._started is not state.cells:
            if hasattr(self._policy, "start"):
                self._policy.start(state)
            self._started = state.cells
        decision: tuple[ArrayLike, ArrayLike]
        if getattr(self._policy, "joins_subbands", CellPolicy.joins_subbands):
            decision = self._policy.decide(state)
        else:
            decision = self._decide_each_subband(state)
        state.subband_snr = snr
        return decision

    def _decide_each_subband(self, state: CellState) -> tuple[ArrayLike, ArrayLike]:
        powers = []
        users = []
        for subband, snr in enumerate(state.subband_snr):
            state.subband = subband
            state.snr = snr
            power, user = self._policy.decide(state)
            # Copies, since a policy may fill the same arrays for the next subband.
            powers.append(np.array(power))
            users.append(np.array(user))
        return powers, users
