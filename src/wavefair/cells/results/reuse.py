"""The yardstick for a run that is asked too much: what fixed reuse plans would give.

In such a plan the APs fall into groups, which take turns at full power. A linear program mixes
a few plans, so that users at the edge get turns with less reuse. That takes no reports, so it
depends on the channels alone, and is a fair demand on any policy.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wavefair.cells.model.state import Cells
from wavefair.cells.online.trace import Setting
from wavefair.core.lists import Lists
from wavefair.core.programs import Program
from wavefair.core.types import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_GROUP_COUNTS = 1, 2, 3, 4, 6, 9, 16  # from full reuse to sparse; each adds columns to the program
_SAMPLED_GAINS = 2**22  # bounds the memory; a longer trace is sampled evenly
_LEAST_SAMPLES = 16  # slots, so that even a huge network's rates are means over fades


class _Plan(NamedTuple):
    """Each AP's group, and each user's mean rate in its turns, numbered as in the cells."""

    group: Ints
    rate: Floats


class ReusePlans:
    """Arrays have an entry for each user of the cells.

    Attributes
    ----------
    rate_alone
        The mean rate of a user that has every slot, with all other APs silent.
    """

    def __init__(self, setting: Setting, cells: Cells) -> None:
        self._setting = setting
        self._cells = cells
        self._slots = setting.channels.num_slots - setting.warmup
        snr = self._sampled_snr()  # (samples, num_aps, num_users)
        own = snr[:, cells.ap_of, np.arange(len(cells.users))]
        self.rate_alone = setting.rate_model.steady_rate(own)
        self._plans = [_Plan(np.arange(len(cells.aps)), self.rate_alone)]
        for group in _groupings(snr.mean(axis=0), cells):
            is_rival = (group[:, None] == group[cells.ap_of]) & (cells.membership == 0)
            interference = np.einsum("sau,au->su", snr, is_rival.astype(snr.dtype))
            rate = setting.rate_model.steady_rate(own / (1 + interference))
            self._plans.append(_Plan(group, rate))

    def common_factor(self, asked: Floats) -> float:
        """Return the largest multiple of `asked` that the plans give all users at once.

        Users that no steady rate reaches are left out.
        """
        asked = asked * (self.rate_alone > 0)
        if not asked.any():
            return 0.0
        # Rates are in parts of each user's rate alone, which keeps the program well scaled.
        unit = np.where(self.rate_alone > 0, self.rate_alone, 1)
        plans = [plan._replace(rate=plan.rate / unit) for plan in self._plans]
        needs = asked / unit
        rows, at_most = self._constraints(plans, needs / needs.max())
        is_factor = np.arange(rows.shape[1]) == 0
        program = Program(1.0 * is_factor, 0, 1)
        program.add_rows(Lists(rows.indptr, rows.indices), at_most, rows.data)
        best = program.solve().values
        return 0.0 if best is None else float(best[0] / needs.max())

    def _constraints(self, plans: list[_Plan], needs: Floats) -> tuple["csr_array", Floats]:
        """The columns are the factor, each user's share in each plan, and each group's share."""
        from scipy import sparse

        turns = self._slots * self._setting.channels.num_subbands
        max_wait = self._setting.max_wait
        least_turns = 0 if max_wait is None else self._slots // (max_wait + 1)
        spare_turn = np.min([plan.rate for plan in plans], axis=0) / turns * (needs > 0)
        rate_of_user = sparse.hstack([sparse.diags(plan.rate) for plan in plans])
        share_of_user = sparse.hstack([sparse.identity(len(needs))] * len(plans))
        share_of_ap = sparse.block_diag([sparse.csr_array(self._cells.membership)] * len(plans))
        share_of_group = sparse.block_diag(
            [sparse.identity(plan.group.max() + 1, format="csr")[plan.group] for plan in plans]
        )
        blocks = [
            [needs[:, None], -rate_of_user, None],  # with a turn to spare, since turns come whole
            [None, -share_of_user, None],  # enough turns to keep the wait
            [None, share_of_ap, -share_of_group],
            [None, None, np.ones((1, share_of_group.shape[1]))],
        ]
        at_most = [
            -spare_turn,
            np.full(len(needs), -least_turns / turns),
            np.zeros(share_of_ap.shape[0]),
            np.ones(1),
        ]
        return sparse.bmat(blocks, format="csr"), np.concatenate(at_most)

    def _sampled_snr(self) -> Floats:
        channels = self._setting.channels
        affordable = max(_SAMPLED_GAINS // channels.gain[0].size, _LEAST_SAMPLES)
        samples = 1 if channels.is_static else min(affordable, self._slots)
        slots = np.linspace(self._setting.warmup, channels.num_slots - 1, samples).round()
        return np.concatenate([self._cells.snr(channels, int(slot)) for slot in slots])


def _groupings(mean_snr: Floats, cells: Cells) -> Iterator[Ints]:
    """Yield each AP's group, for a few numbers of groups, with the worst rivals kept apart."""
    own = mean_snr[cells.ap_of, np.arange(len(cells.users))]
    harm = np.add.reduceat(mean_snr / (1 + own), cells.first[:-1], axis=1)
    rivalry = harm + harm.T
    np.fill_diagonal(rivalry, 0)
    order = np.argsort(-rivalry.sum(axis=1), kind="stable")
    for count in _GROUP_COUNTS:
        if count >= len(order):
            return
        group = np.zeros(len(order), int)
        rivalry_with_group = np.zeros((count, len(order)))
        for ap in order:
            group[ap] = rivalry_with_group[:, ap].argmin()
            rivalry_with_group[group[ap]] += rivalry[ap]
        yield group
